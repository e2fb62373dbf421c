#include "backend/cuda/driver.h"

#include "base/error.h"

#include <pthread.h>
#include <string.h>

driver_calls driver;

static pthread_once_t search_once = PTHREAD_ONCE_INIT;
static cudaError_t search_error;
static int device_count;

static void find_call(void *slot, const char *name, unsigned version) {
    void *address = NULL;
    if (search_error) return;
#if CUDART_VERSION >= 12050
    search_error =
        cudaGetDriverEntryPointByVersion(name, &address, version, cudaEnableDefault, NULL);
#else
    (void)version;
    search_error = cudaGetDriverEntryPoint(name, &address, cudaEnableDefault, NULL);
#endif
    if (!search_error && !address) search_error = cudaErrorInsufficientDriver;
    memcpy(slot, &address, sizeof address);
}

static void search(void) {
    search_error = cudaGetDeviceCount(&device_count);
    if (!search_error && device_count == 0) search_error = cudaErrorNoDevice;
    find_call(&driver.get_device, "cuDeviceGet", 12000);
    find_call(&driver.retain_primary, "cuDevicePrimaryCtxRetain", 12000);
    find_call(&driver.release_primary, "cuDevicePrimaryCtxRelease", 12000);
    find_call(&driver.get_current, "cuCtxGetCurrent", 12000);
    find_call(&driver.set_current, "cuCtxSetCurrent", 12000);
    find_call(&driver.context_id, "cuCtxGetId", 12000);
    find_call(&driver.stream_context, "cuStreamGetCtx", 12000);
    find_call(&driver.current_device, "cuCtxGetDevice", 12000);
    find_call(&driver.pointer_attributes, "cuPointerGetAttributes", 12000);
#if CUDART_VERSION >= 12050
    int version = 0;
    if (!cudaDriverGetVersion(&version) && version >= 12050)
        find_call(&driver.record_context, "cuCtxRecordEvent", 12050);
#endif
}

int cuda_device_count(void) {
    pthread_once(&search_once, search);
    return search_error ? 0 : device_count;
}

ferry_status cuda_find_devices(int *count) {
    *count = cuda_device_count();
    if (!search_error) return FERRY_OK;
    if (search_error == cudaErrorInitializationError)
        return FAIL(FERRY_ERROR_DEVICE,
                    "CUDA cannot start (%s); it cannot be used in a process "
                    "forked from one that had started it",
                    cudaGetErrorString(search_error));
    return FAIL(FERRY_ERROR_NO_DEVICE,
                "there is no usable GPU (%s); to run on the CPU, set FERRY_BACKEND=cpu or ask for "
                "FERRY_BACKEND_CPU in the context options",
                cudaGetErrorString(search_error));
}

ferry_status cuda_status(int error, const char *doing) {
    if (error == cudaSuccess) return FERRY_OK;
    ferry_status status = FERRY_ERROR_DEVICE;
    if (error == cudaErrorMemoryAllocation) status = FERRY_ERROR_DEVICE_MEMORY;
    if (error >= cudaErrorStreamCaptureUnsupported && error <= cudaErrorStreamCaptureWrongThread)
        status = FERRY_ERROR_CAPTURE;
    return FAIL(status, "CUDA reported %s while %s: %s%s", cudaGetErrorName((cudaError_t)error),
                doing, cudaGetErrorString((cudaError_t)error),
                error == cudaErrorIllegalAddress ? error_null_pointer_note() : "");
}

/* Asking the legacy stream also reveals a capture of any blocking stream, without spoiling it. */
ferry_status cuda_check_capture(queue *stream, bool *is_captured) {
    bool was_clean = cudaPeekAtLastError() == cudaSuccess;
    enum cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    cudaError_t error = cudaStreamIsCapturing(stream ? stream : cudaStreamLegacy, &capture);
    if (error != cudaErrorStreamCaptureImplicit && capture == cudaStreamCaptureStatusNone)
        return cuda_status(error, "checking the stream");
    if (!error && is_captured && capture == cudaStreamCaptureStatusActive) {
        *is_captured = true;
        return FERRY_OK;
    }
    if (error && was_clean) cudaGetLastError();
    return FAIL(FERRY_ERROR_CAPTURE, "a stream is being captured into a graph, which would not "
                                     "replay Ferry's work on the host: call Ferry outside the "
                                     "capture");
}

ferry_status cuda_choose_device(int *ordinal, queue *stream) {
    int count;
    TRY(cuda_find_devices(&count));
    *ordinal = 0;
    if (count == 1) return FERRY_OK;
    CUcontext owner, callers;
    if (!stream || stream == cudaStreamLegacy || stream == cudaStreamPerThread ||
        driver.stream_context(stream, &owner) || driver.get_current(&callers))
        return cuda_status(cudaGetDevice(ordinal), "finding the current device");
    driver.set_current(owner);
    CUresult result = driver.current_device(ordinal);
    driver.set_current(callers);
    return cuda_status((int)result, "finding the stream's device");
}

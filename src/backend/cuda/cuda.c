/* The CUDA backend: opening a device, and making it current. That goes through the driver's
 * contexts, which restores exactly what the caller had: another device, or none. */
#include "backend/cuda/device.h"
#include "backend/cuda/launchers.h"
#include "base/error.h"
#include "tuning/core.h"

#include <stdlib.h>

enum { SAVED_CONTEXT, SAVED_CAPTURE_MODE };

bool cuda_is_lost(device *self) {
    unsigned long long id;
    return driver.context_id(cuda(self)->context, &id) || id != cuda(self)->context_id;
}

/* Whether the caller made this context on the device, with cuCtxCreate or as a green context. */
static bool is_foreign(device *self, CUcontext context) {
    if (!context || context == cuda(self)->context) return false;
    CUcontext callers = switch_context(context);
    CUdevice owner;
    const bool is_here = !driver.current_device(&owner) && owner == cuda(self)->handle;
    switch_context(callers);
    return is_here;
}

/* A foreign context may stay current: memory and kernels work across the contexts of a device, and
 * the caller's default streams and __device__ variables are those of the current one. */
static void make_current(device *self, bool keeps_foreign, void *saved[3]) {
    CUcontext callers = NULL;
    driver.get_current(&callers);
    const bool stays = keeps_foreign && is_foreign(self, callers);
    if (!stays && callers != cuda(self)->context) driver.set_current(cuda(self)->context);
    /* Another thread's capture would otherwise forbid our allocations. */
    enum cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    cudaThreadExchangeStreamCaptureMode(&mode);
    saved[SAVED_CONTEXT] = callers;
    saved[SAVED_CAPTURE_MODE] = (void *)(uintptr_t)mode;
    saved[SAVED_IS_FOREIGN] = stays ? callers : NULL;
}

static void cuda_leave(device *self, void *saved[3]) {
    enum cudaStreamCaptureMode mode =
        (enum cudaStreamCaptureMode)(uintptr_t)saved[SAVED_CAPTURE_MODE];
    cudaThreadExchangeStreamCaptureMode(&mode);
    if (saved[SAVED_CONTEXT] != cuda(self)->context) driver.set_current(saved[SAVED_CONTEXT]);
}

static ferry_status check_stream(device *self, queue *stream, bool *is_captured) {
    TRY(cuda_check_capture(stream, is_captured));
    CUcontext owner;
    if (!stream || driver.stream_context(stream, &owner) || owner == cuda(self)->context ||
        is_foreign(self, owner))
        return FERRY_OK;
    return FAIL(FERRY_ERROR_ARGUMENT,
                "the stream does not belong to device %d, which the call works on", self->ordinal);
}

static ferry_status cuda_enter(device *self, queue *stream, bool *is_captured, void *saved[3]) {
    if (cuda_is_lost(self))
        return FAIL(FERRY_ERROR_DEVICE,
                    "device %d was reset, which destroyed this context and its arrays",
                    self->ordinal);
    make_current(self, true, saved);
    ferry_status status = check_stream(self, stream, is_captured);
    if (status) cuda_leave(self, saved);
    return status;
}

static ferry_status set_up(cuda_device *self, ferry_memory memory) {
    TRY(cuda_status((int)driver.context_id(self->context, &self->context_id),
                    "opening the device"));
    size_t free_bytes, total_bytes;
    TRY(cuda_status(cudaMemGetInfo(&free_bytes, &total_bytes), "opening the device"));
    self->base.memory_bytes = (int64_t)total_bytes;
    int is_concurrent = 0;
    cudaDeviceGetAttribute(&is_concurrent, cudaDevAttrConcurrentManagedAccess, self->base.ordinal);
    self->base.shares_managed = is_concurrent;
    TRY(cuda_status(preload_core_kernels(), "loading Ferry's kernels"));
    return memory == FERRY_MEMORY_POOL ? cuda_create_pool(self) : FERRY_OK;
}

static void cuda_discard(device *self, void *memory) {
    if (memory && cuda_is_lost(self)) cuda_free_spared(cuda(self), memory);
}

static void cuda_close(device *base) {
    cuda_device *self = cuda(base);
    if (cuda_is_lost(base)) {
        cuda_free_spared(self, NULL);
    } else {
        void *saved[3];
        make_current(base, false, saved);
        if (self->pool) cudaMemPoolDestroy(self->pool);
        if (self->pool_stream) cudaStreamDestroy(self->pool_stream);
        cuda_leave(base, saved);
        driver.release_primary(self->handle);
    }
    free(self);
}

static ferry_status cuda_open(device **opened, const ferry_context_options *options,
                              const workers *pool) {
    int count, ordinal = options->device - FERRY_DEVICE(0);
    TRY(cuda_find_devices(&count));
    if (ordinal < 0) TRY(cuda_choose_device(&ordinal, NULL));
    if (ordinal >= count)
        return FAIL(FERRY_ERROR_NO_DEVICE, "device %d was asked for, but there are only %d",
                    ordinal, count);
    cuda_device *self = malloc(sizeof *self);
    if (!self) return FAIL_HOST_MEMORY("a context");
    *self = (cuda_device){.base = {.backend = &cuda_backend,
                                   .workers = pool,
                                   .ordinal = ordinal,
                                   .cache_bytes = KEPT_DEVICE_BYTES,
                                   .default_queue = cudaStreamLegacy}};
    CUresult result = driver.get_device(&self->handle, ordinal);
    if (!result) result = driver.retain_primary(&self->context, self->handle);
    if (result) {
        free(self);
        return cuda_status((int)result, "opening the device");
    }
    void *saved[3];
    make_current(&self->base, false, saved);
    ferry_status status = set_up(self, options->memory);
    cuda_leave(&self->base, saved);
    if (status)
        cuda_close(&self->base);
    else
        *opened = &self->base;
    return status;
}

const backend cuda_backend = {
    .kind = FERRY_BACKEND_CUDA,
    .open = cuda_open,
    .close = cuda_close,
    .is_lost = cuda_is_lost,
    .discard = cuda_discard,
    .enter = cuda_enter,
    .leave = cuda_leave,
    .trace = cuda_trace,
    .allocate = cuda_allocate,
    .release = cuda_release,
    .trim = cuda_trim,
    .pin = cuda_pin,
    .unpin = cuda_unpin,
    .register_bytes = cuda_register_bytes,
    .unregister_bytes = cuda_unregister_bytes,
    .pinned_end = cuda_pinned_end,
    .classify = cuda_classify,
    .reach = cuda_reach,
    .queue_create = cuda_queue_create,
    .queue_destroy = cuda_queue_destroy,
    .wait = cuda_wait,
    .event_create = cuda_event_create,
    .event_destroy = cuda_event_destroy,
    .event_record = cuda_event_record,
    .event_poll = cuda_event_poll,
    .event_wait = cuda_event_wait,
    .queue_wait = cuda_queue_wait,
    .call = cuda_call,
    .copy = cuda_copy,
    .launch = cuda_launch,
    .record = cuda_record,
    .replay = cuda_replay,
    .recording_destroy = cuda_recording_destroy,
    .capture_id = cuda_capture_id,
    .on_graph_end = cuda_on_graph_end,
};

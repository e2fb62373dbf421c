/* Transforms in CUDA contexts that the program makes and destroys itself, and in their streams. */
#include "samples.h"

#include <cuda.h>
#include <cuda_runtime.h>
#include <dlfcn.h>

#define CHECK_CUDA(call) CHECK_EQUAL(call, 0)

namespace {

/* Looked up at run time, so that the test loads, and skips, where there is no driver. */
template <class... Arguments> void call_driver(const char *name, Arguments... arguments) {
    void *address = dlsym(dlopen("libcuda.so.1", RTLD_LAZY), name);
    CHECK(address != nullptr);
    CHECK_CUDA(reinterpret_cast<CUresult (*)(Arguments...)>(address)(arguments...));
}

CUcontext current_context() {
    CUcontext current;
    call_driver("cuCtxGetCurrent", &current);
    return current;
}

/* The real inverse needs scratch memory, and jagged rows need a transfer too. */
void there_and_back(const samples *data, int dimensions, cudaStream_t stream) {
    CUcontext callers = current_context();
    ferry_options options = {};
    options.stream = stream;
    samples expected = samples_transform(data, dimensions, false);
    ferry_array *real = samples_upload(data, nullptr), *back = samples_create(data, nullptr);
    ferry_array *spectrum;
    CHECK_OK(ferry_fft(&spectrum, real, dimensions, FERRY_FORWARD, &options));
    for (int repeat = 0; repeat < 2; repeat++)
        CHECK_OK(ferry_fft_into(back, spectrum, dimensions, FERRY_INVERSE, &options));
    CHECK(current_context() == callers);
    CHECK_CUDA(cudaStreamSynchronize(stream));
    CHECK_NEAR(spectrum, &expected);
    CHECK_NEAR(back, data);
    CHECK_OK(ferry_free(real));
    CHECK_OK(ferry_free(back));
    CHECK_OK(ferry_free(spectrum));
    CHECK_CUDA(cudaGetLastError());
    samples_free(&expected);
}

void transform_in(cudaStream_t stream) {
    const int64_t extents[] = {131, 67}, rows[] = {5, 0}, lengths[] = {67, 4, 0, 67, 5};
    samples matrix = samples_make(FERRY_FLOAT32, 2, extents, nullptr);
    samples jagged = samples_make(FERRY_FLOAT32, 2, rows, lengths);
    there_and_back(&matrix, 2, stream);
    there_and_back(&jagged, 1, stream);
    samples_free(&matrix);
    samples_free(&jagged);
}

void own_context(CUcontext primary, cudaStream_t of_primary, bool trims) {
    CUcontext own;
    cudaStream_t stream;
    call_driver("cuCtxCreate_v2", &own, 0U, CUdevice{0});
    CHECK_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    transform_in(nullptr);
    transform_in(stream);
    transform_in(of_primary);
    if (trims) CHECK_OK(ferry_trim(nullptr));
    call_driver("cuCtxSetCurrent", primary);
    transform_in(stream);
    call_driver("cuCtxDestroy_v2", own);
}

void green_context() {
#if CUDA_VERSION >= 12050
    CUdevResource all, part;
    CUdevResourceDesc description;
    CUgreenCtx green;
    CUstream stream;
    unsigned groups = 1;
    call_driver("cuDeviceGetDevResource", CUdevice{0}, &all, CU_DEV_RESOURCE_TYPE_SM);
    call_driver("cuDevSmResourceSplitByCount", &part, &groups, &all,
                static_cast<CUdevResource *>(nullptr), 0U, 8U);
    call_driver("cuDevResourceGenerateDesc", &description, &part, 1U);
    call_driver("cuGreenCtxCreate", &green, description, CUdevice{0},
                unsigned{CU_GREEN_CTX_DEFAULT_STREAM});
    call_driver("cuGreenCtxStreamCreate", &stream, green, unsigned{CU_STREAM_NON_BLOCKING}, 0);
    transform_in(stream);
    call_driver("cuStreamDestroy_v2", stream);
    call_driver("cuGreenCtxDestroy", green);
#endif
}

} // namespace

/* The first transforms run in an own context, and later ones find the primary context's plans. */
int main(int argc, char **argv) {
    samples_start(argc, argv);
    cudaStream_t stream;
    CHECK_CUDA(cudaSetDevice(0));
    CHECK_CUDA(cudaStreamCreate(&stream));
    CUcontext primary = current_context();
    for (int round = 0; round < 3; round++) {
        own_context(primary, stream, round == 2);
        transform_in(nullptr);
        transform_in(stream);
    }
    green_context();
    transform_in(stream);
    CHECK_CUDA(cudaStreamDestroy(stream));
    return test_finish();
}

/* Transforms among a caller's streams, captures and resets. */
#include "samples.h"

#include <cuda_runtime.h>

#define CHECK_CUDA(call) CHECK_EQUAL(call, cudaSuccess)

namespace {

/* Copies late, so that a transform out of the stream's order finds zeros. */
__global__ void copy_slowly(float *to, const float *from, int64_t count) {
    for (const long long start = clock64(); clock64() - start < 20000000;) continue;
    for (int64_t i = threadIdx.x; i < count; i += blockDim.x) to[i] = from[i];
}

/* One plan and one pool serve all the streams at once. */
void in_streams(const samples *data, int dimensions) {
    constexpr int STREAMS = 4;
    samples expected = samples_transform(data, dimensions, false);
    ferry_array *source = samples_upload(data, nullptr), *reals[STREAMS], *spectra[STREAMS];
    cudaStream_t streams[STREAMS] = {cudaStreamPerThread, cudaStreamLegacy};
    CHECK_CUDA(cudaStreamCreate(&streams[2]));
    CHECK_CUDA(cudaStreamCreateWithFlags(&streams[3], cudaStreamNonBlocking));
    for (int round = 0; round < 2; round++) {
        for (ferry_array *&real : reals) real = samples_create(data, nullptr);
        for (int i = 0; i < STREAMS; i++) {
            ferry_options options = {};
            options.stream = streams[i];
            copy_slowly<<<1, 256, 0, streams[i]>>>(ferry_pointer(reals[i], float, 1),
                                                   ferry_pointer(source, float, 1),
                                                   ferry_info_of(source).count);
            CHECK_OK(ferry_fft(&spectra[i], reals[i], dimensions, FERRY_FORWARD, &options));
            CHECK_OK(ferry_fft_into(reals[i], spectra[i], dimensions, FERRY_INVERSE, &options));
        }
        for (int i = 0; i < STREAMS; i++) {
            CHECK_NEAR(spectra[i], &expected);
            CHECK_NEAR(reals[i], data);
            CHECK_OK(ferry_free(reals[i]));
            CHECK_OK(ferry_free(spectra[i]));
        }
    }
    for (int i = 2; i < STREAMS; i++) CHECK_CUDA(cudaStreamDestroy(streams[i]));
    CHECK_OK(ferry_free(source));
    samples_free(&expected);
}

/* A graph still holds a plan and scratch memory when the device is reset. */
void through_capture_and_reset(const samples *data) {
    ferry_array *real = samples_upload(data, nullptr), *spectrum;
    CHECK_OK(ferry_fft(&spectrum, real, 2, FERRY_FORWARD, nullptr));
    CHECK_OK(ferry_fft_into(real, spectrum, 2, FERRY_INVERSE, nullptr));
    ferry_options options = {};
    cudaGraph_t graph;
    CHECK_CUDA(cudaStreamCreate(&options.stream));
    CHECK_CUDA(cudaStreamBeginCapture(options.stream, cudaStreamCaptureModeGlobal));
    CHECK_OK(ferry_fft_into(real, spectrum, 2, FERRY_INVERSE, &options));
    CHECK_CUDA(cudaStreamEndCapture(options.stream, &graph));

    CHECK_CUDA(cudaDeviceReset());
    CHECK_FAILS(ferry_fft_into(real, spectrum, 2, FERRY_INVERSE, nullptr), FERRY_ERROR_DEVICE,
                "was reset");
    CHECK_OK(ferry_free(real));
    CHECK_OK(ferry_free(spectrum));
    in_streams(data, 2);
}

} // namespace

int main(int argc, char **argv) {
    samples_start(argc, argv);
    const int64_t extents[] = {131, 67}, rows[] = {5, 0}, lengths[] = {67, 4, 0, 67, 5};
    samples matrix = samples_make(FERRY_FLOAT32, 2, extents, nullptr);
    samples jagged = samples_make(FERRY_FLOAT32, 2, rows, lengths);
    in_streams(&matrix, 2);
    in_streams(&jagged, 1);
    through_capture_and_reset(&matrix);
    samples_free(&matrix);
    samples_free(&jagged);
    return test_finish();
}

/* The shipped library has a CUDA runtime of its own, unlike the other tests' copy of it. A reset
 * through the caller's runtime must reach it, and its failures must not reach the caller's. */
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <cuda_runtime.h>
#include <ferry/ops.h>

#define EXPECT(condition)                                                                          \
    ((condition)                                                                                   \
         ? (void)0                                                                                 \
         : (fprintf(stderr, "line %d: %s (%s)\n", __LINE__, #condition, ferry_last_error()),       \
            exit(1)))

static __global__ void nothing() {}

int main() {
    const ferry_host vast = ferry_dense1(static_cast<char *>(nullptr), int64_t{1} << 47);
    int values[3];
    const ferry_host three = ferry_dense1(&values[0], 3);
    ferry_context_options on_gpu = {};
    on_gpu.backend = FERRY_BACKEND_CUDA;
    EXPECT(!ferry_configure(&on_gpu));
    ferry_array *array, *refused;
    for (int round = 1; round <= 2; round++) {
        const ferry_status status = ferry_create(&array, &three, nullptr);
        if (status == FERRY_ERROR_NO_DEVICE) return 77;
        EXPECT(!status);
        nothing<<<1, 100000>>>();
        const cudaError_t pending = cudaPeekAtLastError();
        EXPECT(ferry_create(&refused, &vast, nullptr) == FERRY_ERROR_DEVICE_MEMORY);
        EXPECT(!ferry_fill_counting(array, round, 1, nullptr));
        EXPECT(!ferry_download(&three, array, nullptr) && values[2] == round + 2);
        EXPECT(pending != cudaSuccess && cudaGetLastError() == pending);
        EXPECT(cudaDeviceReset() == cudaSuccess);
        EXPECT(round == 1 || cudaFree(nullptr) == cudaSuccess);
        EXPECT(ferry_download(&three, array, nullptr) && strstr(ferry_last_error(), "was reset"));
        EXPECT(!ferry_free(array));
    }
    return 0;
}

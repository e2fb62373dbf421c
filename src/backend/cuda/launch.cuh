/* Launching from the library. Never <<< >>> with cudaGetLastError, nor CUB's device-wide calls,
 * which use it: that would swallow an error of the caller's. */
#ifndef BACKEND_CUDA_LAUNCH_CUH
#define BACKEND_CUDA_LAUNCH_CUH

#include "backend/cuda/launchers.h"
#include "base/integer.h"

#include <cuda_runtime.h>
#include <ferry/detail/warp.h>

constexpr int BLOCK_THREADS = 256;
constexpr int64_t MAX_BLOCKS = 1 << 30;

/* The grid may be smaller than `blocks`, so kernels stride by it. */
template <class Job>
static int launch(void (*code)(Job, int64_t), int64_t blocks, const void *job, int64_t count,
                  cudaStream_t stream) {
    void *arguments[] = {const_cast<void *>(job), &count};
    return launch_or_record(reinterpret_cast<const void *>(code),
                            static_cast<unsigned>(clamp64(blocks, 1, MAX_BLOCKS)), BLOCK_THREADS,
                            arguments, stream);
}

static __device__ __forceinline__ int64_t grid_thread() {
    return static_cast<int64_t>(blockIdx.x) * BLOCK_THREADS + threadIdx.x;
}

static __device__ __forceinline__ int64_t grid_threads() {
    return static_cast<int64_t>(gridDim.x) * BLOCK_THREADS;
}

/* Lets a kernel take the address of its job without copying it to local memory. */
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 700
#define IN_PLACE const
#else
#define IN_PLACE const __grid_constant__
#endif

#endif

/* The steps of a chirp transform on CUDA: a thread an item. */
#include "backend/cuda/launch.cuh"
#include "fft/chirp_rule.h"

namespace {

template <chirp_step Step, bool IsDouble>
__global__ void run_step(IN_PLACE chirp_job job, int64_t count) {
    if (grid_thread() < count) chirp_item(&job, Step, IsDouble, grid_thread());
}

template <chirp_step Step> auto kernel_of(const chirp_job &job) {
    return job.is_double ? run_step<Step, true> : run_step<Step, false>;
}

} // namespace

int chirp_on_cuda(const void *argument, int64_t count, cudaStream_t stream) {
    const chirp_job &job = *static_cast<const chirp_job *>(argument);
    void (*const kernels[])(chirp_job, int64_t) = {kernel_of<CHIRP_SPREAD>(job),
                                                   kernel_of<CHIRP_MULTIPLY>(job),
                                                   kernel_of<CHIRP_COLLECT>(job)};
    /* Only this library's copy of the CUDA runtime knows its kernels, so the core cannot launch. */
    void *arguments[] = {const_cast<chirp_job *>(&job), &count};
    return cudaLaunchKernel(reinterpret_cast<const void *>(kernels[job.step]),
                            dim3(static_cast<unsigned>(divide_up(count, BLOCK_THREADS))),
                            dim3(BLOCK_THREADS), arguments, 0, stream);
}

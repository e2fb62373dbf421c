/* The rules of move.h on CUDA. */
#include "backend/cuda/launch.cuh"
#include "fft/move.h"

namespace {

constexpr int VECTOR_BYTES = sizeof(uint4);

template <class Real> __global__ void scale(const scale_job job, int64_t count) {
    constexpr int LANES = VECTOR_BYTES / sizeof(Real);
    constexpr bool IS_DOUBLE = sizeof(Real) == sizeof(double);
    struct alignas(VECTOR_BYTES) vector {
        Real lanes[LANES];
    };
    const bool is_aligned =
        (reinterpret_cast<uintptr_t>(job.to) | reinterpret_cast<uintptr_t>(job.from)) %
            VECTOR_BYTES ==
        0;
    for (int64_t at = grid_thread() * LANES; at < count; at += grid_threads() * LANES) {
        Real *to = static_cast<Real *>(job.to) + at;
        const Real *from = static_cast<const Real *>(job.from) + at;
        if (is_aligned && count - at >= LANES) {
            vector whole = *reinterpret_cast<const vector *>(from);
            scale_reals(whole.lanes, whole.lanes, LANES, job.factor, IS_DOUBLE);
            *reinterpret_cast<vector *>(to) = whole;
        } else {
            scale_reals(to, from, min64(count - at, LANES), job.factor, IS_DOUBLE);
        }
    }
}

__global__ void move(IN_PLACE move_job job, int64_t count) {
    for (int64_t item = grid_thread(); item < count; item += grid_threads())
        move_items(&job, item, item + 1);
}

} // namespace

int scale_on_cuda(const scale_job *job, int64_t count, cudaStream_t stream) {
    const int64_t bytes = count * static_cast<int64_t>(job->is_double ? 8 : 4);
    return launch(job->is_double ? scale<double> : scale<float>,
                  divide_up(bytes, int64_t{VECTOR_BYTES} * BLOCK_THREADS), job, count, stream);
}

int move_on_cuda(const move_job *job, int64_t count, cudaStream_t stream) {
    return launch(move, divide_up(count, BLOCK_THREADS), job, count, stream);
}

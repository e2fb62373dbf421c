#include "backend/cuda/launch.cuh"
#include "collate/rule.h"

namespace {

constexpr int64_t SHARE = COLLATED_ELEMENTS_A_THREAD;

__global__ void collate(IN_PLACE collate_job job, int64_t count) {
    for (int64_t first = grid_thread() * SHARE; first < count; first += grid_threads() * SHARE)
        collate_items(&job, first, min64(first + SHARE, count));
}

} // namespace

int collate_on_cuda(const void *job, int64_t count, cudaStream_t stream) {
    return launch(collate, divide_up(count, SHARE * BLOCK_THREADS), job, count, stream);
}

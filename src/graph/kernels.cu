/* The kernels on CUDA: a thread an item. */
#include "backend/cuda/launch.cuh"
#include "graph/kernels.h"

namespace {

__global__ void pack(IN_PLACE pack_job job, int64_t count) {
    const image_span *near = nullptr;
    for (int64_t item = grid_thread(); item < count; item += grid_threads())
        pack_item(&job, &near, item);
}

__global__ void merge(IN_PLACE merge_job job, int64_t count) {
    const image_span *near = nullptr;
    for (int64_t item = grid_thread(); item < count; item += grid_threads())
        merge_item(&job, &near, item);
}

__global__ void column(IN_PLACE column_job job, int64_t count) {
    const image_span *near = nullptr;
    for (int64_t item = grid_thread(); item < count; item += grid_threads())
        column_item(&job, &near, item);
}

__global__ void relocate(IN_PLACE relocate_job job, int64_t count) {
    for (int64_t item = grid_thread(); item < count; item += grid_threads())
        relocate_item(&job, item);
}

} // namespace

int pack_on_cuda(const void *job, int64_t count, cudaStream_t stream) {
    return launch(pack, divide_up(count, BLOCK_THREADS), job, count, stream);
}

int merge_on_cuda(const void *job, int64_t count, cudaStream_t stream) {
    return launch(merge, divide_up(count, BLOCK_THREADS), job, count, stream);
}

int column_on_cuda(const void *job, int64_t count, cudaStream_t stream) {
    return launch(column, divide_up(count, BLOCK_THREADS), job, count, stream);
}

int relocate_on_cuda(const void *job, int64_t count, cudaStream_t stream) {
    return launch(relocate, divide_up(count, BLOCK_THREADS), job, count, stream);
}

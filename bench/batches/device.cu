#include "device.h"

#include "bench.h"

enum { WARP = 32, BLOCK = 256 };

static unsigned blocks_for(const ferry_array *rows) {
    return (unsigned)(ferry_info_of(rows).rows / (BLOCK / WARP) + 1);
}

/* Calls `visit` with each element, a warp to a row. */
template <class Visit> static __device__ void visit_rows(ferry_shape shape, Visit visit) {
    const int64_t warps = (int64_t)gridDim.x * BLOCK / WARP;
    for (int64_t i = ((int64_t)blockIdx.x * BLOCK + threadIdx.x) / WARP; i < ferry_row_count(shape);
         i += warps)
        for (int64_t j = threadIdx.x % WARP; j < ferry_length(shape, i); j += WARP) visit(i, j);
}

static __global__ void add_up(uint32_t *sum, int **rows, ferry_shape shape, int64_t first_row) {
    uint32_t own = 0;
    visit_rows(shape, [&](int64_t i, int64_t j) {
        own += (uint32_t)rows[i][j] * weight_of(first_row + i, j);
    });
    for (int step = WARP / 2; step; step /= 2) own += __shfl_down_sync(~0U, own, step);
    if (threadIdx.x % WARP == 0) atomicAdd(sum, own);
}

static __global__ void churn(int **rows, ferry_shape shape, int rounds, uint32_t multiplier,
                             uint32_t increment) {
    visit_rows(shape, [&](int64_t i, int64_t j) {
        uint32_t value = (uint32_t)rows[i][j];
        for (int round = 0; round < rounds; round++) value = value * multiplier + increment;
        rows[i][j] = (int)value;
    });
}

void queue_checksum(uint32_t *sum, const ferry_array *rows, int64_t first_row,
                    cudaStream_t stream) {
    add_up<<<blocks_for(rows), BLOCK, 0, stream>>>(sum, ferry_pointer(rows, int, 2),
                                                   ferry_shape_of(rows), first_row);
    BENCH_CHECK(cudaGetLastError() == cudaSuccess);
}

void queue_rounds(const ferry_array *rows, int rounds, cudaStream_t stream) {
    churn<<<blocks_for(rows), BLOCK, 0, stream>>>(ferry_pointer(rows, int, 2), ferry_shape_of(rows),
                                                  rounds, MULTIPLIER, INCREMENT);
    BENCH_CHECK(cudaGetLastError() == cudaSuccess);
}

enum { DUPLEX_BYTES = 256 << 20 };

struct duplex {
    char *pinned, *on_device; /* twice DUPLEX_BYTES each */
    cudaStream_t up, down;
};

static void copy_both_ways(void *user) {
    const duplex *job = static_cast<duplex *>(user);
    cudaMemcpyAsync(job->on_device, job->pinned, DUPLEX_BYTES, cudaMemcpyDefault, job->up);
    cudaMemcpyAsync(job->pinned + DUPLEX_BYTES, job->on_device + DUPLEX_BYTES, DUPLEX_BYTES,
                    cudaMemcpyDefault, job->down);
    BENCH_CHECK(cudaDeviceSynchronize() == cudaSuccess);
}

double duplex_seconds(int64_t bytes) {
    duplex job = {static_cast<char *>(bare_pin((size_t)2 * DUPLEX_BYTES)),
                  static_cast<char *>(bare_allocate((size_t)2 * DUPLEX_BYTES)), nullptr, nullptr};
    BENCH_CHECK(cudaStreamCreate(&job.up) == cudaSuccess);
    BENCH_CHECK(cudaStreamCreate(&job.down) == cudaSuccess);
    const double seconds = bench_time({copy_both_ways, &job, nullptr, nullptr, 0});
    cudaStreamDestroy(job.up);
    cudaStreamDestroy(job.down);
    bare_free(job.on_device);
    bare_unpin(job.pinned);
    return seconds * (double)bytes / DUPLEX_BYTES;
}

int64_t free_device_bytes(void) {
    size_t free_bytes, all_bytes;
    BENCH_CHECK(cudaMemGetInfo(&free_bytes, &all_bytes) == cudaSuccess);
    return (int64_t)free_bytes;
}

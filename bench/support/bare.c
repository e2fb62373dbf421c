/* The device without Ferry. */
#include "bench.h"

#include <stdlib.h>
#include <string.h>

#ifdef BENCH_WITH_CUDA
#include <cuda_runtime_api.h>

/* Makes the call, and is true, if the benchmark runs on the GPU. */
#define ON_GPU(call) (bench_on_gpu() && (BENCH_CHECK((call) == cudaSuccess), true))
#else
#define ON_GPU(call) false
#endif

static void *touched_heap(size_t bytes) {
    void *memory = aligned_alloc(256, bytes / 256 * 256 + 256);
    BENCH_CHECK(memory != NULL);
    return memset(memory, 1, bytes);
}

void *bare_allocate(size_t bytes) {
    void *memory = NULL;
    return ON_GPU(cudaMalloc(&memory, bytes + 1)) ? memory : touched_heap(bytes);
}

void bare_free(void *memory) {
    if (!ON_GPU(cudaFree(memory))) free(memory);
}

void *bare_pin(size_t bytes) {
    void *memory = NULL;
    return ON_GPU(cudaMallocHost(&memory, bytes + 1)) ? memory : touched_heap(bytes);
}

void bare_unpin(void *memory) {
    if (!ON_GPU(cudaFreeHost(memory))) free(memory);
}

void bare_wait(void) {
    (void)ON_GPU(cudaStreamSynchronize(NULL));
}

void bare_start(void) {
#ifdef BENCH_WITH_CUDA
    (void)cudaFree(NULL);
#endif
}

void bare_queue_copy(void *to, const void *from, size_t bytes) {
    if (!ON_GPU(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, NULL))) memcpy(to, from, bytes);
}

void bare_copy(void *to, const void *from, size_t bytes) {
    bare_queue_copy(to, from, bytes);
    bare_wait();
}

void bare_copy_block(void *user) {
    const block_copy *job = user;
    bare_copy(job->to, job->from, job->bytes);
}

/* The rate is flat long before MOST_BYTES, so larger sizes are scaled from it. */
double bare_bus_seconds(size_t bytes, bool uploads) {
    enum { MOST_BYTES = 256 << 20 };
    static void *pinned, *on_device;
    if (!pinned) {
        pinned = bare_pin(MOST_BYTES);
        on_device = bare_allocate(MOST_BYTES);
    }
    const size_t timed = bytes < MOST_BYTES ? bytes : MOST_BYTES;
    block_copy job = {uploads ? on_device : pinned, uploads ? pinned : on_device, timed};
    const double seconds =
        bench_best_time((bench_job){.run = bare_copy_block, .user = &job, .seconds = 0.005});
    return timed < bytes ? seconds * (double)bytes / (double)timed : seconds;
}

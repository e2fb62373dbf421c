/* What the compute benchmarks share. */
#ifndef BENCH_COMPUTE_MEASURE_CUH
#define BENCH_COMPUTE_MEASURE_CUH

#include "bench.h"

#include <cstdio>
#include <utility>

static bool start_on_gpu(const char *suite, int argc, char **argv) {
    bench_start(suite, argc, argv);
    if (!bench_on_gpu()) puts("skipped: these cases need a GPU");
    return bench_on_gpu();
}

/* `before` runs before each run, untimed. */
template <class Run, class Before> double time_of(Run run, Before before) {
    std::pair<Run, Before> calls(run, before);
    using both = decltype(calls);
    return bench_time({[](void *user) { static_cast<both *>(user)->first(); }, &calls,
                       [](void *user) { static_cast<both *>(user)->second(); }, nullptr, 0.01});
}

template <class Run> double time_of(Run run) {
    return time_of(run, [] {});
}

/* For plain kernels with a thread an element. */
constexpr int THREADS = 256;

static __device__ int64_t own_element() {
    return static_cast<int64_t>(blockIdx.x) * blockDim.x + threadIdx.x;
}

static unsigned blocks_for(int64_t count) {
    return static_cast<unsigned>((count + THREADS - 1) / THREADS);
}

#endif

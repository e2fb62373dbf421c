#include "base/simd/simd.h"

#include <stdatomic.h>
#include <stdlib.h>

static const simd_loops *choose(void) {
#ifdef __x86_64__
    const char *cap = getenv("FERRY_SIMD");
    if (cap && !strcmp(cap, portable_loops.name)) return &portable_loops;
    bool capped = cap && !strcmp(cap, avx2_loops.name);
    if (!capped && __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512dq"))
        return &avx512_loops;
    if (__builtin_cpu_supports("avx2")) return &avx2_loops;
#endif
    return &portable_loops;
}

const simd_loops *simd(void) {
    static const simd_loops *_Atomic chosen;
    const simd_loops *loops = atomic_load_explicit(&chosen, memory_order_relaxed);
    if (!loops) atomic_store_explicit(&chosen, loops = choose(), memory_order_relaxed);
    return loops;
}

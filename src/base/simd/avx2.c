#include "base/simd/short.h"

#ifdef __x86_64__
#include <immintrin.h>

#define TARGET __attribute__((target("avx2")))
#define LOOPS avx2_loops
#define LOOPS_NAME "avx2"

static inline TARGET void copy_line(char *to, const char *from, bool streaming) {
    for (int half = 0; half < 2; half++) {
        __m256i bytes = _mm256_loadu_si256((const __m256i_u *)from + half);
        if (streaming)
            _mm256_stream_si256((__m256i *)to + half, bytes);
        else
            _mm256_store_si256((__m256i *)to + half, bytes);
    }
}

static void fence(void) {
    _mm_sfence();
}

#include "base/simd/loops.h"
#endif

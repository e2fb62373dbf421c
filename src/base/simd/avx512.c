#include "base/integer.h"

#ifdef __x86_64__
#include <immintrin.h>

#define TARGET __attribute__((target("avx512f,avx512bw,avx512vl,avx512dq,bmi2,prfchw")))
#define LOOPS avx512_loops
#define LOOPS_NAME "avx512"

static inline TARGET void copy_masked(char *to, const char *from, int64_t bytes) {
    __mmask64 mask = _bzhi_u64(UINT64_MAX, (unsigned)bytes);
    _mm512_mask_storeu_epi8(to, mask, _mm512_maskz_loadu_epi8(mask, from));
}

/* A wide move nearly always straddles two lines, so tiny rows take a narrow one. Above that there
 * is no branch for random lengths to mispredict: up to 64 bytes, the second move repeats the first.
 */
static inline TARGET void copy_short(char *to, const char *from, int64_t bytes) {
    if (bytes <= CACHE_LINE / 2) {
        const __mmask32 mask = _bzhi_u32(UINT32_MAX, (unsigned)bytes);
        _mm256_mask_storeu_epi8(to, mask, _mm256_maskz_loadu_epi8(mask, from));
        return;
    }
    const int64_t second = max64(bytes - CACHE_LINE, 0);
    copy_masked(to, from, bytes);
    copy_masked(to + second, from + second, bytes);
}

static inline TARGET void copy_line(char *to, const char *from, bool streaming) {
    __m512i bytes = _mm512_loadu_si512(from);
    if (streaming)
        _mm512_stream_si512((void *)to, bytes);
    else
        _mm512_store_si512(to, bytes);
}

static void fence(void) {
    _mm_sfence();
}

#include "base/simd/loops.h"
#endif

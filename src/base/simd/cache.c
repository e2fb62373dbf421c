#include "base/simd/simd.h"

#include <stdatomic.h>

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>

/* The answer is kept, as asking costs microseconds in a virtual machine. */
bool cache_can_demote(void) {
    enum { UNKNOWN, NO, YES, CLDEMOTE_BIT = 25 };
    static atomic_int answer;
    if (answer == UNKNOWN) {
        unsigned a, b, c = 0, d;
        __get_cpuid_count(7, 0, &a, &b, &c, &d);
        answer = c >> CLDEMOTE_BIT & 1 ? YES : NO;
    }
    return answer == YES;
}

__attribute__((target("cldemote"))) void cache_demote(char *first, int64_t bytes) {
    for (int64_t at = 0; at < bytes; at += CACHE_LINE) _cldemote(first + at);
}
#else
bool cache_can_demote(void) {
    return false;
}

void cache_demote(char *first, int64_t bytes) {
    (void)first, (void)bytes;
}
#endif

/* Repeats a pattern over device memory. An item is one repeat. */
#ifndef BACKEND_RULES_FILL_H
#define BACKEND_RULES_FILL_H

#include "base/integer.h"

enum { FILL_PATTERN_BYTES = 256, VECTOR_BYTES = 16 };

typedef struct __attribute__((aligned(VECTOR_BYTES), may_alias)) vector16 {
    uint64_t low, high;
} vector16;

typedef struct fill_job {
    vector16 pattern[FILL_PATTERN_BYTES / VECTOR_BYTES];
    char *first;
    int64_t step_bytes;
    int pattern_bytes;
    int unit_bytes; /* a power of two, up to 16, that divides the address and both sizes */
} fill_job;

FOLDED void copy_unit(void *to, const void *from, int bytes) {
    if (bytes == VECTOR_BYTES)
        *(vector16 *)to = *(const vector16 *)from;
    else
        store_unsigned(to, bytes, load_unsigned(from, bytes));
}

FOLDED void fill_item(const fill_job *job, int64_t item) {
    char *to = job->first + item * job->step_bytes;
    for (int at = 0; at < job->pattern_bytes; at += job->unit_bytes)
        copy_unit(to + at, (const char *)job->pattern + at, job->unit_bytes);
}

#endif

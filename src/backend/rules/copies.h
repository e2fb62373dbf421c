/* Copies a short list of blocks within the device. An item is VECTOR_BYTES of one of them. */
#ifndef BACKEND_RULES_COPIES_H
#define BACKEND_RULES_COPIES_H

#include "backend/rules/fill.h"

/* The list travels in the kernel's arguments, which CUDA limits to 4 KiB. */
enum { LISTED_COPIES = 160, LISTED_COPY_BYTES = 64 * MIB };

typedef struct listed_copy {
    char *to;
    const char *from;
    int32_t first_item, bytes; /* up to LISTED_COPY_BYTES */
} listed_copy;

typedef struct copies_job {
    int count;
    listed_copy copies[LISTED_COPIES];
} copies_job;

FOLDED const listed_copy *copy_of_item(const copies_job *job, int64_t item) {
    int found = 0;
    for (int count = job->count; count > 1; count -= count / 2)
        if (job->copies[found + count / 2].first_item <= item) found += count / 2;
    return &job->copies[found];
}

FOLDED void copies_item(const copies_job *job, int64_t item) {
    const listed_copy own = *copy_of_item(job, item);
    const int64_t first = (item - own.first_item) * VECTOR_BYTES;
    const int64_t bytes = min64(VECTOR_BYTES, own.bytes - first);
    const int unit = (int)power_of_two_in((uintptr_t)own.to | (uintptr_t)own.from | (uint64_t)bytes,
                                          VECTOR_BYTES);
    for (int64_t at = first; at < first + bytes; at += unit)
        copy_unit(own.to + at, own.from + at, unit);
}

#endif

/* The kernels of deep copy, which both backends compile. An item is one byte of a mask, and so
 * eight bytes of the image. */
#ifndef GRAPH_KERNELS_H
#define GRAPH_KERNELS_H

#include "backend/kernel.h"
#include "base/integer.h"

/* Part of an image travels in blocks: its bytes, and then a bit for each that is to be written. */
enum {
    MERGE_BLOCK_BYTES = 4096,
    MERGE_ITEMS = 448,
    MERGE_VALUE_BYTES = 8 * MERGE_ITEMS,
};

typedef struct merge_job {
    char *image;
    const char *blocks;
} merge_job;

FOLDED void merge_item(const merge_job *job, int64_t item) {
    const char *block = job->blocks + item / MERGE_ITEMS * MERGE_BLOCK_BYTES;
    const char *from = block + item % MERGE_ITEMS * 8;
    char *to = job->image + item * 8;
    const unsigned bits = (unsigned char)block[MERGE_VALUE_BYTES + item % MERGE_ITEMS];
    if (bits == 0xff && (uintptr_t)to % 8 == 0) {
        STORE_AS(uint64_t, to, LOAD_AS(uint64_t, from));
        return;
    }
    for (int i = 0; bits >> i; i++)
        if (bits >> i & 1) to[i] = from[i];
}

/* Moves the pointers that start at the marked bytes, unless they are NULL. */
typedef struct relocate_job {
    char *image;
    const unsigned char *marks;
    uint64_t distance;
} relocate_job;

FOLDED void relocate_item(const relocate_job *job, int64_t item) {
    const unsigned bits = job->marks[item];
    for (int i = 0; bits >> i; i++) {
        if (!(bits >> i & 1)) continue;
        char *at = job->image + item * 8 + i;
        uint64_t pointer;
        memcpy(&pointer, at, sizeof pointer); /* a packed struct's may be misaligned */
        if (pointer) pointer += job->distance;
        memcpy(at, &pointer, sizeof pointer);
    }
}

#ifdef __cplusplus
extern "C" {
#endif

extern const kernel merge_kernel, relocate_kernel;

int merge_on_cuda(const void *job, int64_t count, struct CUstream_st *stream);
int relocate_on_cuda(const void *job, int64_t count, struct CUstream_st *stream);

#ifdef __cplusplus
}
#endif

#endif

/* The segments that build an array's index, and fill its padding. */
#ifndef ARRAY_INDEX_H
#define ARRAY_INDEX_H

#include "array/array.h"

/* A small index is quicker to build on the host and send along than to build with kernels. */
enum { HOST_INDEX_BYTES = 32 * KIB };

typedef struct lengths_feed {
    const ferry_work *work;
    const level *lengths;
    int64_t *offsets;
    int32_t *offsets32;
} lengths_feed;

/* What the segments point at, so it must outlive their transfer. */
typedef struct index_builder {
    const ferry_work *work;
    const ferry_array *array;
    lengths_feed feeds[FERRY_MAX_RANK];
    _Alignas(CACHE_LINE) char image[HOST_INDEX_BYTES];
} index_builder;

static inline bool index_is_built_on_host(const ferry_array *array) {
    return array->layout.index_bytes <= HOST_INDEX_BYTES;
}

/* Writes the segments, at most FERRY_MAX_RANK + 1, and returns their number. */
int index_segments(segment *segments, index_builder *builder);

/* A step that sets all the array's value slots to its fill. */
segment fill_segment(index_builder *builder);

/* Queues the repeating of a pattern over `count` times its size. */
ferry_status fill_memory(const ferry_work *work, void *first, int64_t count, const void *pattern,
                         size_t pattern_bytes, queue *in);

#endif

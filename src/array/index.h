/* The segments that build an array's index, and fill its padding. */
#ifndef ARRAY_INDEX_H
#define ARRAY_INDEX_H

#include "array/array.h"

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
    /* The array's as they were at the start, since a queued refresh may follow at once. */
    ferry_shape shape;
    outline *lengths;
    lengths_feed feeds[FERRY_MAX_RANK];
    char *image; /* of an index that is built on the host */
} index_builder;

/* Writes the segments that build the index, with `elements` among them, and sets `*count`. They
 * fill the padding, or with `fill_values` every value. Close the builder whatever the status. */
ferry_status index_segments(segment segments[MAX_SEGMENTS], int *count, index_builder *builder,
                            const ferry_work *work, const ferry_array *array,
                            const segment *elements, bool fill_values);
void index_close(index_builder *builder);

/* Queues the repeating of a pattern over `count` times its size. */
ferry_status fill_memory(const ferry_work *work, void *first, int64_t count, const void *pattern,
                         size_t pattern_bytes, queue *in);

#endif

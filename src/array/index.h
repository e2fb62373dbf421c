/* The segments that build an array's index, and fill its padding. */
#ifndef ARRAY_INDEX_H
#define ARRAY_INDEX_H

#include "array/array.h"

typedef struct lengths_feed {
    const ferry_work *work;
    const level *lengths;
    int64_t *offsets;
    int32_t *offsets32;
    segment sent; /* the lengths; or for the first feed, an index that was built on the host */
} lengths_feed;

/* The order is: index_fill, each feed's segment, index_build_tables, and then the elements. The
 * segments point at the builder, so it must outlive their transfer. */
typedef struct index_builder {
    const ferry_work *work;
    const ferry_array *array;
    bool fills, builds_tables; /* whether those two steps have anything to do */
    int64_t unfilled_bytes;    /* at the start of the values */
    int segment_count;
    char *image; /* of an index that is built on the host */
    /* The array's as they were at the start, since a queued refresh may follow at once. */
    outline *lengths;
    ferry_shape shape;
    lengths_feed feeds[FERRY_MAX_RANK];
} index_builder;

/* Whether it has values besides its elements that must hold its fill. */
bool array_has_padding(const ferry_array *array);

/* It will fill the padding, or with `fills_values` every value. Without `sends_offsets`, an array
 * that shares them does that. `is_one_block` says that one copy brings all the elements. Close the
 * builder whatever the status. */
ferry_status index_open(index_builder *builder, const ferry_work *work, const ferry_array *array,
                        bool sends_offsets, bool fills_values, bool is_one_block);
ferry_status index_fill(const index_builder *builder, queue *in);
ferry_status index_build_tables(const index_builder *builder, queue *in);
void index_close(index_builder *builder);

/* Queues the repeating of a pattern over `count` times its size. */
ferry_status fill_memory(const ferry_work *work, void *first, int64_t count, const void *pattern,
                         size_t pattern_bytes, queue *in);

#endif

/* A cutout is the part of the image that a pass crosses the bus with: some spans, and the map whose
 * records say what they hold. A pass does one thing with each tile of a cutout. */
#ifndef GRAPH_CUTOUT_H
#define GRAPH_CUTOUT_H

#include "context/context.h"
#include "graph/kernels.h"
#include "graph/tile.h"

typedef struct span_list {
    image_span *items; /* one more follows them, whose `packed` is the bytes of all */
    int64_t count;
} span_list;

/* The spans of the map's records, or with `is_wanted`, of those of some types. Gaps up to
 * `gap_bytes` are bridged. The items are memory of the heap. */
ferry_status spans_find(span_list *spans, const address_map *map, const bool *is_wanted,
                        int64_t gap_bytes, counted_heap *heap, const workers *pool);

/* The same for the types that have anything to compare. */
ferry_status spans_find_structure(span_list *spans, const address_map *map, int type_count,
                                  int64_t gap_bytes, counted_heap *heap, const workers *pool);

static inline int64_t spans_bytes(span_list self) {
    return self.items[self.count].packed;
}

/* A span list for kernels. Its `scratch` must be returned. */
typedef struct device_spans {
    ferry_scratch *scratch;
    const image_span *items;
} device_spans;

/* Does nothing if the spans have been sent. */
ferry_status spans_send(device_spans *self, span_list spans, const ferry_work *work);

typedef struct cutout {
    const address_map *map;
    span_list spans;
    int64_t first, last;         /* no byte outside this range of the image counts */
    const member_choice *choice; /* NULL if every value does */
    bool packs;                  /* many spans are packed by a kernel, and not copied one by one */

    /* What passes make, and cutout_release frees. */
    char *fetched; /* the packed form, if it is so small that one copy serves every pass */
    device_spans sent;
} cutout;

/* The cutout of one range. It points to `room`, which must have two spans. */
cutout cutout_of_range(const address_map *map, image_span *room, int64_t first, int64_t last);

/* Returns `status`, or else its own error. It leaves the spans alone. */
ferry_status cutout_release(cutout *self, const ferry_work *work, ferry_status status);

/* ---- pass.c ---- */

typedef enum pass_kind {
    PASS_SEND,    /* writes every byte of the cutout on the device */
    PASS_MERGE,   /* writes only its values there */
    PASS_COMPARE, /* fails with FERRY_ERROR_SHAPE if the device's structure is not the host's */
    PASS_SCATTER  /* writes its values to the host */
} pass_kind;

/* `user` is the graph's. */
ferry_status cutout_pass(cutout *self, pass_kind kind, ferry_deep *copy, const ferry_work *work,
                         void *user);

/* Like tile_open, but with no record that lies wholly outside the cutout's range, as the host may
 * have freed that. */
tile cutout_open_tile(const cutout *self, uint64_t base, void *user, int64_t offset, int64_t bytes);

/* Marks the values of one of the cutout's tiles. */
void cutout_mark_values(const cutout *self, const ferry_deep *copy, tile *part, tile_mask *mask);

#endif

/* The deep copy, and what its calls share. */
#ifndef GRAPH_COPY_H
#define GRAPH_COPY_H

#include "context/buffer.h"
#include "graph/tile.h"
#include "graph/walk.h"

struct ferry_deep {
    device_buffer *storage; /* that holds the image */
    char *image;
    int64_t bytes;
    int64_t root_offset, root_size; /* the offset is -1 for a NULL root */
    bool valid;

    /* A copy that was received has no original, and no map. */
    bool has_original;
    int64_t unpacked_bytes;
    uint64_t senders_image;

    ferry_graph original;
    schema kinds;
    int kind_count; /* at the upload */
    int64_t schema_bytes;
    map places;
    walk_summary found;
    ledger books;
};

/* The start of a call that makes a copy: enters the options' context, and makes an empty one. */
ferry_status copy_enter_new(ferry_work *work, ferry_deep **created, const ferry_options *options);
void copy_free_host_side(ferry_deep *self);
ferry_status copy_allocate(ferry_deep *self, const ferry_work *work, int64_t bytes,
                           int64_t alignment);

/* Ends a call that made `*copy`: on failure, frees it and sets it to NULL. */
ferry_status copy_keep(ferry_deep **copy, ferry_status status);

/* Refuses a NULL copy, and an invalid one or one with no original if the caller `needs` that. */
enum { NEEDS_VALUES = 1, NEEDS_ORIGINAL = 2 };
ferry_status copy_check(const ferry_deep *self, unsigned needs);

/* Checks, settles the options, and enters the copy's context. */
ferry_status copy_enter(ferry_work *work, const ferry_deep *self, unsigned needs,
                        const ferry_options **options);

/* Walks a graph and maps it, into a new copy with no device memory yet. */
ferry_status copy_survey(ferry_deep *self, const ferry_work *work, const ferry_graph *graph);

/* Refuses a graph that is not the original, or with `walks` no longer has its structure. */
ferry_status copy_match(const ferry_deep *self, const ferry_work *work, const ferry_graph *graph,
                        bool walks);

typedef enum blame {
    BLAME_DESCRIPTION, /* the device's image is not looked at */
    BLAME_HOST,
    BLAME_DEVICE,
    BLAME_EITHER
} blame;

/* After a failure, walks again, slowly, to give the message a path. If that finds nothing wrong,
 * the message stays. Returns the status. */
ferry_status copy_explain(const ferry_deep *self, const ferry_work *work, const ferry_graph *graph,
                          blame side, ferry_status status);

/* Sends the whole image. */
ferry_status copy_send(const ferry_deep *self, const ferry_work *work, const ferry_graph *graph);

static inline tile copy_tile(const ferry_deep *self, int64_t offset, int64_t bytes) {
    return tile_open(&self->places, (uintptr_t)self->image, offset, bytes);
}

#endif

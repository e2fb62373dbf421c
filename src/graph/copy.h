/* The deep copy, and what its calls share. README.md in this folder explains the whole. */
#ifndef GRAPH_COPY_H
#define GRAPH_COPY_H

#include "context/buffer.h"
#include "graph/traversal.h"
#include "graph/unlisted.h"

struct ferry_deep {
    device_buffer *storage; /* that holds the image */
    char *image;
    int64_t bytes;
    int64_t root_offset, root_size; /* the offset is -1 for a NULL root */
    bool valid;

    /* A copy that was received has no original, and of what follows it, just `map.alignment`. */
    int64_t unpacked_bytes;
    uint64_t senders_image;
    bool has_original;

    const void *host_root;
    int64_t root_count;
    schema types;
    int type_count; /* at the upload; choosers may add more in any later traversal */
    int64_t schema_bytes;
    address_map map;
    traversal_summary found;
    agreed_values agreed;
    counted_heap heap;
};

static inline tile copy_tile(const ferry_deep *self, void *user, int64_t offset, int64_t bytes) {
    return tile_open(&self->map, (uintptr_t)self->image, user, offset, bytes);
}

/* ---- copy.c ---- */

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

/* Checks the copy and the options, and enters the copy's context. */
ferry_status copy_enter(ferry_work *work, const ferry_deep *self, unsigned needs,
                        const ferry_options *options);

/* ---- structure.c ---- */

/* Traverses a graph and maps it, into a new copy with no device memory yet. */
ferry_status copy_map(ferry_deep *self, const ferry_work *work, const ferry_graph *graph);

/* Refuses a graph whose root is not the original's, or with `traverses`, whose structure is not. */
ferry_status copy_match(const ferry_deep *self, const ferry_work *work, const ferry_graph *graph,
                        bool traverses);

/* Where the structure changed, if a failure was that it has. */
typedef enum changed_side {
    CHANGED_NOWHERE,
    CHANGED_ON_HOST,
    CHANGED_ON_DEVICE,
    CHANGED_ON_EITHER
} changed_side;

/* After a failure, traverses again, slowly, to give the message a path. If that finds nothing
 * wrong, the message stays. Returns the status. */
ferry_status copy_explain(const ferry_deep *self, const ferry_work *work, const ferry_graph *graph,
                          changed_side side, ferry_status status);

/* ---- check.c ---- */

/* Refuses the map's objects if a member that is known to be a pointer has no line, and holds an
 * address that kernels cannot use. */
ferry_status copy_refuse_unlisted(const ferry_deep *self, const address_map *map,
                                  const ferry_work *work);

/* ---- selection.c ---- */

typedef struct image_range {
    int64_t first, last;
} image_range;

/* What a refresh or download moves: the values in some ranges of the image, and of those, with any
 * members, only theirs. */
typedef struct selection {
    int member_count, range_count;
    selected_member members[FERRY_MAX_PARTS];
    image_range ranges[FERRY_MAX_PARTS]; /* none is empty */
    bool is_by_range;                    /* or else the one range is the whole image */
} selection;

/* Checks the graph against the copy, with copy_match, and finds its parts there. */
ferry_status copy_select(selection *parts, const ferry_deep *self, const ferry_work *work,
                         const ferry_graph *graph);

/* Whether rows of the type have any value of the selected members. */
bool selection_includes(const selection *self, const row_type *type);

/* ---- transfer.c ---- */

/* Sends the whole image. */
ferry_status copy_send(ferry_deep *self, const ferry_work *work, const ferry_graph *graph);

#endif

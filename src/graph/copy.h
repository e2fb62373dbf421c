/* The deep copy, and what its calls share. README.md in this folder explains the whole. */
#ifndef GRAPH_COPY_H
#define GRAPH_COPY_H

#include "context/buffer.h"
#include "graph/cutout.h"
#include "graph/holding.h"
#include "graph/traversal.h"
#include "graph/unlisted.h"

struct ferry_deep {
    atomic_int owners;      /* the caller, and each pin */
    device_buffer *storage; /* that holds the image, and then any spare room */
    char *image;
    int64_t bytes;
    int64_t root_offset, root_size; /* the offset is -1 for a NULL root */
    bool valid;

    /* The marks of the first `marked_bytes` of the storage, if the map cannot give them. */
    char *marks;
    int64_t marked_bytes;
    counted_heap heap;

    /* A copy that was received has no original, and of what follows it, just `map.alignment`
     * and `types.overhang`. */
    int64_t unpacked_bytes;
    uint64_t senders_image;
    bool has_original;

    pthread_mutex_t lock; /* even a download of a const copy changes what follows */
    const void *host_root;
    int64_t root_count;
    char root_name[64];
    void *user; /* the upload's */
    schema types;
    int type_count; /* at the upload; choosers may add more in any later traversal */
    int64_t schema_bytes;
    address_map map;
    traversal_summary mapped; /* of the structure that the map was made from */
    traversal_summary found;  /* of the host's structure, when it last was the device's too */
    agreed_values agreed;
    int64_t spare_offset, spare_bytes;
    bool has_guards;

    /* The objects that the host still leads to: `map`, or after relinking, `live_submap`. */
    const address_map *live;
    address_map live_submap;
    traversal_summary live_source; /* likewise */
    bool is_live_unsent; /* the host has relinked, and no call has yet made the two sides agree */
    /* An unlinked object may lie within a live one, as past the count of an array member. Until the
     * next whole refresh, its slots on the device are not values. A bit for each byte; or NULL. */
    char *unlinked_slots;
    /* What is known of `live`, once a call has needed it. */
    span_list structure_spans;
    struct column_facts *columns;
    /* Room for a mirror, kept from one relinking download to the next to save its page faults. */
    char *mirror;
};

/* ---- copy.c ---- */

/* The start of a call that makes a copy: enters the options' context, and makes an empty one. */
ferry_status copy_enter_new(ferry_work *work, ferry_deep **created, const ferry_options *options);
/* Drops an owner of all but the storage. */
void copy_release_host_side(ferry_deep *self);
/* `room_bytes` is the image's, and what follows it. */
ferry_status copy_allocate(ferry_deep *self, const ferry_work *work, int64_t room_bytes,
                           int64_t alignment);

/* Ends a call that made `*copy`: on failure, frees it and sets it to NULL. */
ferry_status copy_keep(ferry_deep **copy, ferry_status status);

/* Refuses a NULL copy, and an invalid one or one with no original if the caller `needs` that. */
enum { NEEDS_VALUES = 1, NEEDS_ORIGINAL = 2 };
ferry_status copy_check(const ferry_deep *self, unsigned needs);

/* Checks the copy and the options, enters the copy's context, and takes its lock. */
ferry_status copy_enter(ferry_work *work, const ferry_deep *self, unsigned needs,
                        const ferry_options *options);
ferry_status copy_leave(ferry_work *work, const ferry_deep *self, ferry_status status);

/* Makes `live` the whole map, or a submap that it takes over. */
void copy_set_live(ferry_deep *self, const address_map *submap, traversal_summary source);

/* Marks those of `unlinked_slots` that are in the tile, less the lengths of live objects. */
void copy_mark_unlinked(const ferry_deep *self, const tile *part, tile_mask *mask);

/* The cutout of all that a whole download compares. */
ferry_status copy_structure_cutout(cutout *structure, ferry_deep *self, const ferry_work *work);

/* ---- structure.c ---- */

traversal_job copy_job(const ferry_deep *self, const ferry_work *work, const ferry_graph *graph,
                       counted_heap *heap);

/* Traverses a graph and maps it, into a new copy with no device memory yet. */
ferry_status copy_map(ferry_deep *self, const ferry_work *work, const ferry_graph *graph);

/* Refuses a graph whose root is not the original's. */
ferry_status copy_match_root(const ferry_deep *self, const ferry_work *work,
                             const ferry_graph *graph);

/* Traverses the host's structure, and leaves the copy as it is. */
ferry_status copy_summarise(traversal_summary *now, const ferry_deep *self, const ferry_work *work,
                            const ferry_graph *graph);

/* How far the host's structure may have changed. */
typedef enum relinking_bound {
    NO_RELINKING,
    WITHIN_LIVE, /* for a download: the device has nothing to give any other object */
    WITHIN_MAP
} relinking_bound;

/* Makes it safe to touch all of `live`, or refuses the host's structure. Once the device has that,
 * the caller sets `found` to `*now`, and clears `is_live_unsent`. */
ferry_status copy_match(traversal_summary *now, ferry_deep *self, const ferry_work *work,
                        const ferry_graph *graph, relinking_bound bound);

/* ---- explain.c ---- */

/* Where the structure changed, if a failure was that it has. */
typedef enum changed_side {
    CHANGED_NOWHERE,
    CHANGED_ON_HOST,
    CHANGED_ON_DEVICE,
    CHANGED_ON_EITHER,
    CHANGED_BEYOND_MAP /* on the host, in a call that relinks */
} changed_side;

/* After a failure, traverses again, slowly, to give the message a path. If that finds nothing
 * wrong, the message stays. Returns the status. */
ferry_status copy_explain(const ferry_deep *self, const ferry_work *work, const ferry_graph *graph,
                          changed_side side, ferry_status status);

/* Fails with FERRY_ERROR_SHAPE, the path of a slot of the host's, and then the problem. */
ferry_status copy_refuse_slot(const ferry_deep *self, const ferry_work *work,
                              const ferry_graph *graph, difference found, const char *problem);

/* ---- check.c ---- */

/* Refuses the map's objects if a member that is known to be a pointer has no line, and holds an
 * address that kernels cannot use. */
ferry_status copy_refuse_unlisted(const ferry_deep *self, const address_map *map,
                                  const ferry_work *work);

/* ---- transfer.c ---- */

/* Sends the whole image. */
ferry_status copy_send(ferry_deep *self, const ferry_work *work, const ferry_graph *graph);

/* Writes all the values of the live objects to the host. */
ferry_status copy_receive(ferry_deep *self, const ferry_work *work, const ferry_graph *graph);

/* ---- relink.c ---- */

ferry_status copy_download_relinked(ferry_deep *self, const ferry_work *work,
                                    const ferry_graph *graph);

/* ---- spare.c ---- */

/* Places the spare room after the image, and gives the bytes of both. */
ferry_status spare_place(int64_t *room_bytes, ferry_deep *self, size_t spare_bytes);

/* Zeroes it. In a new copy that may be left in the caller's stream, so as to wait for no kernel. */
ferry_status spare_clear(ferry_deep *self, const ferry_work *work, bool is_new);

/* Gives the bytes of the storage that are in use, or fails if kernels have run out of room. */
ferry_status spare_measure(int64_t *used_bytes, const ferry_deep *self, const ferry_work *work);

/* ---- guards.c ---- */

/* Fills the bytes of a gathered tile that belong to no object. */
void guards_fill(const ferry_deep *self, const tile *part, char *image);

/* Fails if a kernel has written to those, and mends them. `graph` may be NULL. */
ferry_status guards_check(const ferry_deep *self, const ferry_work *work, const ferry_graph *graph);

#endif

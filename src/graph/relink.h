/* A download that relinks. It checks the device's structure in a mirror, writes the values as any
 * download does, and then writes the pointers that differ. */
#ifndef GRAPH_RELINK_H
#define GRAPH_RELINK_H

#include "graph/copy.h"
#include "graph/tile_slots.h"

typedef struct relinking {
    ferry_deep *copy;
    const ferry_work *work;
    const ferry_graph *graph;
    counted_heap heap;
    char *mirror;           /* of at least the image's structure, with no pointer moved */
    const address_map *map; /* of the objects to write: the live ones, and any that are revived */
    bool *has_changed;      /* for each of its records; or NULL, if any may have */
    struct moved_owner *moves;
    int64_t move_count;
} relinking;

/* One thread's view of it. */
typedef struct link_reader {
    const relinking *whole;
    tile part; /* for translating host pointers */
    const region *hint;
} link_reader;

static inline link_reader link_reader_of(const relinking *whole) {
    const ferry_deep *copy = whole->copy;
    return (link_reader){
        whole, {&copy->map, (uintptr_t)copy->image, .user = whole->graph->user}, NULL};
}

/* The mirror's bytes for a host address in a record. */
static inline const char *link_twin(link_reader *self, uint64_t address) {
    return self->whole->mirror + (translate(&self->part, address) - self->part.base);
}

/* The host's form of a device pointer to `start_bytes` before a row; 0 if it has none. */
FOLDED uint64_t link_to_host(link_reader *self, uint64_t pointer, int64_t start_bytes) {
    const uint64_t offset = pointer + (uint64_t)start_bytes - self->part.base;
    const uint64_t first = pointer ? map_host_address(self->part.map, &self->hint, offset) : 0;
    return first ? first - (uint64_t)start_bytes : 0;
}

/* ---- changes.c ---- */

typedef struct change_summary {
    bool has_any;
    bool needs_traversal; /* some change cannot be seen to be sound from its element alone */
    /* What the changes add to the host's summary; unless one was to more than an ordinary row
     * of values, and so may have cut other elements off. */
    traversal_summary sums;
    bool is_beyond_sums;
    difference forbidden; /* a slot that is fixed */
} change_summary;

/* Compares the live objects with the mirror, and sets `has_changed`. */
ferry_status relink_find_changes(change_summary *found, relinking *self);

/* ---- owners.c ---- */

/* Lists the owners that have changed places. It refuses any other change to one, after which the
 * host would free a row twice, or never. */
ferry_status relink_plan_owners(relinking *self);
void relink_move_owners(const relinking *self);

#endif

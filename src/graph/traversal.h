/* Follows a graph's pointers from its root, on many threads, and reads each element once. */
#ifndef GRAPH_TRAVERSAL_H
#define GRAPH_TRAVERSAL_H

#include "graph/path.h"
#include "graph/visited.h"

typedef enum traversal_mode {
    TRAVERSE_SHARED,
    /* Each thread tells the others what it has met a card at a time, and not an element at a time.
     * Two may then read the same element, so meeting one twice ends the traversal. */
    TRAVERSE_UNSHARED,
    /* Does not remember what it has met. A cycle would be endless, so it ends at `most_elements`.
     */
    TRAVERSE_TREE
} traversal_mode;

/* Sees each element before its pointers are followed, and each row that is not read, even if that
 * is empty. `step` is of use only in a traversal that explains. */
typedef ferry_status row_inspector(void *user, const row_type *type, const char *first,
                                   int64_t count, const path_step *step);

/* How a selection narrows a traversal, for one row type. */
typedef struct type_guide {
    const bool *follows; /* for each edge */
    /* Its rows are not read, and are recorded as bytes of type 0. If they prove too short for a
     * column, the traversal ends with FERRY_STOPPED. */
    bool is_leaf;
} type_guide;

typedef struct traversal_job {
    const ferry_graph *graph;
    schema *types;
    counted_heap *heap;
    const workers *pool;
    traversal_mode mode;
    int64_t most_bytes; /* in one row */
    int64_t most_elements;
    int64_t expected_entries; /* of the visited table */
    int64_t gap_bytes;        /* that a record may span: no more than a region of the map may */
    row_inspector *inspect;   /* may be NULL */
    void *user;
    /* The traversal is then breadth first on one thread, and keeps every path, so that an error has
     * the shortest in its message. */
    bool explains;

    /* For a selection. The traversal starts at a part's subtree or objects, if there is a `start`.
     */
    const type_guide *guides;
    int guide_count;
    const ferry_part *start;
    const row_type *start_type;

    /* For a mirror: no row may lie outside it, and its pointers need no follow function. */
    const char *mirror;
    int64_t mirror_bytes;
} traversal_job;

typedef struct traversal_summary {
    /* A hash of every pointer, length and type, whatever order they were met in. */
    uint64_t fingerprint;
    /* A hash of the rows alone, which stays the same when pointers change places. */
    uint64_t contents;
    int64_t elements, entries;
    bool has_repeats, has_misaligned;
    bool is_cut_short; /* the graph does not suit the mode, so the other results are incomplete */
} traversal_summary;

/* `at` is where the pointer to the row lies. */
FOLDED void summary_add_row(traversal_summary *self, const char *at, uint64_t first, int64_t count,
                            const row_type *type) {
    const uint64_t row = fold_hash(record_key(first, type->kin), (uint64_t)count);
    self->contents += row;
    self->fingerprint += fold_hash(row, (uintptr_t)at);
}

/* Part of the structure that is no row of its own, such as a length within a room. */
FOLDED void summary_add_detail(traversal_summary *self, const char *at, uint64_t detail) {
    self->fingerprint += fold_hash((uintptr_t)at, detail);
}

/* Unless `records` is NULL, also makes the sorted records of all that it found. */
ferry_status traverse(traversal_summary *summary, record_list *records, const traversal_job *job);

#endif

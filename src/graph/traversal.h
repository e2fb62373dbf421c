/* Follows a graph's pointers from its root, on many threads, and reads each element once. */
#ifndef GRAPH_TRAVERSAL_H
#define GRAPH_TRAVERSAL_H

#include "graph/path.h"
#include "graph/record.h"

typedef enum traversal_mode {
    TRAVERSE_SHARED,
    /* Each thread tells the others what it has met a card at a time, and not an element at a time.
     * Two may then read the same element, so meeting one twice ends the traversal. */
    TRAVERSE_UNSHARED,
    /* Does not remember what it has met. A cycle would be endless, so it ends at `most_elements`.
     */
    TRAVERSE_TREE
} traversal_mode;

/* Sees each element before its pointers are followed, and each row that is not traversed. */
typedef ferry_status row_inspector(void *user, const row_type *type, const char *first,
                                   int64_t count, const path_step *step);

typedef struct traversal_job {
    const ferry_graph *graph;
    schema *types;
    counted_heap *heap;
    const workers *pool;
    traversal_mode mode;
    int64_t most_bytes; /* in one row */
    int64_t most_elements;
    int64_t expected_entries; /* of the visited table */
    /* With an inspector, the traversal is breadth first on one thread, and keeps every path. An
     * error then has the shortest path in its message. */
    row_inspector *inspect;
    void *user;
} traversal_job;

typedef struct traversal_summary {
    /* A hash of every pointer, length and type, whatever order they were met in. */
    uint64_t fingerprint;
    int64_t elements, entries;
    bool has_repeats, has_misaligned;
    bool is_cut_short; /* by its mode, so that the rest means nothing */
} traversal_summary;

/* Unless `records` is NULL, also makes the sorted records of all that it found. */
ferry_status traverse(traversal_summary *summary, record_list *records, const traversal_job *job);

#endif

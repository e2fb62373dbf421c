/* Walks a graph from its root, on many threads, and reads each element once. */
#ifndef GRAPH_WALK_H
#define GRAPH_WALK_H

#include "graph/path.h"
#include "graph/record.h"

typedef enum walk_mode {
    WALK_SHARED,
    WALK_UNSHARED, /* threads tell each other late what they have met; any repeat ends the walk */
    WALK_TREE      /* keeps no account of what it has met, and ends after `most_elements` */
} walk_mode;

/* Sees each element before the walk follows its pointers, and each row that is not walked. */
typedef ferry_status inspector(void *user, const kind *own, const char *first, int64_t count,
                               const trail *step);

typedef struct walk_job {
    const ferry_graph *graph;
    schema *kinds;
    ledger *books;
    const workers *pool;
    walk_mode mode;
    int64_t most_bytes; /* in one row */
    int64_t most_elements;
    int64_t expected_entries;
    /* With it, the walk explains: it keeps to one thread, and errors have their whole paths. */
    inspector *inspect;
    void *user;
} walk_job;

typedef struct walk_summary {
    /* A hash of every pointer, length and type, whatever order they were met in. */
    uint64_t fingerprint;
    int64_t elements, entries;
    bool has_repeats, has_misaligned;
    bool is_cut_short; /* by its mode, so that the rest means nothing */
} walk_summary;

/* With `records`, also makes the sorted records of all that it found. */
ferry_status walk_graph(walk_summary *summary, record **records, int64_t *record_count,
                        const walk_job *job);

#endif

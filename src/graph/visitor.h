/* A visitor is one thread's part in a traversal. This is what visitors keep, and what they share.
 */
#ifndef GRAPH_VISITOR_H
#define GRAPH_VISITOR_H

#include "graph/traversal.h"
#include "graph/visited.h"

enum { STACK_ROWS = 2 * PACKET_ROWS };

/* Elements that wait to be read. To keep this small, `count` also says what has been claimed:
 *   above 0   that many elements, each of which must be claimed;
 *   0         one element, which has been claimed;
 *   below 0   minus that many elements, which must first be claimed as a whole. */
typedef struct pending_row {
    const char *first;
    const row_type *type;
    const path_step *path;
    int64_t count;
} pending_row;

/* Rows that any visitor may take. */
typedef struct packet {
    struct packet *next;
    int64_t count;
    pending_row rows[PACKET_ROWS];
} packet;

/* One element, whose claim waits while its entry of the visited table is fetched. */
typedef struct pending_claim {
    const char *first;
    const row_type *type;
    const path_step *path;
    visited_entry *guess;
} pending_claim;

typedef struct queued_row {
    struct queued_row *next;
    pending_row row;
} queued_row;

typedef struct visitor {
    struct traversal *shared;
    traversal_mode mode;
    bool keeps_records, keeps_paths;
    bool is_plain;     /* it neither keeps paths, nor is inspected or guided */
    bool is_blocked;   /* until the visited table grows */
    bool is_rereading; /* a table's entry, for another holder */
    int64_t most_bytes;
    uint64_t lowest, highest; /* that a row may start and end at */
    const char *far_count;    /* the last that it has recorded */
    int64_t leaf_surplus;     /* the elements of its leaf rows, less COLUMN_RUN_STRUCTS a row */
    traversal_summary found;
    int64_t quota; /* see visited_find */
    arena records, long_records, scratch;
    queued_row **queue_end; /* set if the traversal explains: new rows then wait in one queue */

    /* The entry that it used last, and in TRAVERSE_UNSHARED the bits that it has yet to set there.
     */
    visited_entry *entry;
    uint64_t unpublished;
    /* Elements met a moment ago. Threads would fight over the entry of one that many point to. */
    uint64_t recent[RECENT_ELEMENTS];

    int64_t depth, claim_count;
    pending_claim claims[BATCH_CLAIMS];
    pending_row stack[STACK_ROWS];
} visitor;

typedef struct traversal {
    traversal_job job;
    edge to_start; /* stands for the way from the root to a selection's `start` */
    visited_table table;
    visitor *visitors[MAX_THREADS];

    _Alignas(CACHE_LINE) atomic_bool must_pause; /* every visitor hands its rows back */
    atomic_bool is_cut_short;
    atomic_int wanted; /* visitors that wait, less the packets that are there */
    first_error error;

    _Alignas(CACHE_LINE) _Atomic int64_t elements;

    _Alignas(CACHE_LINE) atomic_bool is_locked;
    _Atomic(packet *) full, spare;
    _Atomic int64_t unfinished; /* packets, and visitors that hold rows */
    atomic_int next_visitor;
} traversal;

/* ---- edges.c ---- */

ferry_status visitor_start_at_root(visitor *self);

/* Follows the edges of a row's first `count` elements, one edge at a time, but for the links that a
 * plain visitor has followed already. A traversal that inspects or explains takes single elements.
 */
ferry_status visitor_follow_edges(visitor *self, const pending_row *row, int64_t count);

/* For a link that is misaligned, or is no address. */
ferry_status visitor_reach_unusual(visitor *self, const char *first, const row_type *target);

/* A traversal with no paths leaves the naming to the one that explains it afterwards. */
path_text visitor_name_row(const visitor *self, const path_step *step);

static inline bool visitor_can_read(const visitor *self, const void *first, int64_t bytes) {
    return (uintptr_t)first >= self->lowest && (uintptr_t)first <= self->highest &&
           (uint64_t)bytes <= self->highest - (uintptr_t)first;
}

/* Refuses a row that it cannot read. */
ferry_status visitor_refuse_place(const visitor *self, const path_step *step, const void *first);

/* ---- visitor.c ---- */

ferry_status visitor_settle_claims(visitor *self);

/* Does the whole of a traversal that explains. */
ferry_status visitor_explain_all(visitor *self);

/* Reads a batch of its rows. */
ferry_status visitor_advance(visitor *self);

/* Hands back its rows, and lets go of the visited table, so that the table can grow. */
ferry_status visitor_pause(visitor *self);

/* ---- traversal.c ---- */

/* Offers a packet of a visitor's rows to the others: its oldest, to make room; or every other one,
 * to halve its work, since the oldest tend to lead furthest. */
typedef enum shared_rows { OLDEST, EVERY_OTHER } shared_rows;
ferry_status traversal_share(visitor *from, shared_rows which);

/* ---- row_length.c ---- */

typedef struct row_length {
    int64_t count;
    const char *far_count; /* where a FERRY_COUNT_IN found it; or NULL */
} row_length;

/* The length, by one of its edge's rules, of the row that a step leads to. `row` is where its
 * pointer points. */
ferry_status visitor_measure(row_length *length, visitor *self, const path_step *step,
                             const ferry_length_rule *rule, const char *row);

/* Mixes into `name` all that the lengths below a table depend on, besides the table itself. */
void name_lengths(row_name *name, const pending_row *table);

#endif

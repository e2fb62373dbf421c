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
    bool is_blocked;   /* until the visited table grows */
    bool is_rereading; /* a table's entry, for another holder */
    int64_t most_bytes;
    traversal_summary found;
    int64_t quota; /* see visited_find */
    arena records, long_records, scratch;
    queued_row **queue_end; /* set if there is an inspector: new rows then wait in one queue */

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

/* ---- visitor.c ---- */

ferry_status visitor_start_at_root(visitor *self);

/* Does the whole of a traversal that has an inspector. */
ferry_status visitor_inspect_all(visitor *self);

/* Reads a batch of its rows. */
ferry_status visitor_advance(visitor *self);

/* Hands back its rows, and lets go of the visited table, so that the table can grow. */
ferry_status visitor_pause(visitor *self);

/* ---- traversal.c ---- */

/* Offers a packet of a visitor's rows to the others: its oldest, to make room; or every other one,
 * to halve its work, since the oldest tend to lead furthest. */
typedef enum portion { OLDEST, EVERY_OTHER } portion;
ferry_status traversal_share(visitor *from, portion which);

/* ---- row_length.c ---- */

/* The length of the row that a step leads to. `row` is where its pointer points. */
length_fault visitor_measure(visitor *self, const path_step *step, const char *row, int64_t *count);

/* Mixes into `name` all that the lengths below a table depend on, besides the table itself. */
void name_lengths(row_name *name, const pending_row *table);

#endif

/* One thread's part in a walk (lane.c), and what the threads share (walk.c). */
#ifndef DEEP_LANE_H
#define DEEP_LANE_H

#include "deep/visited.h"
#include "deep/walk.h"

enum { PACKET_TASKS = 256, STACK_TASKS = 2 * PACKET_TASKS, QUEUE_TASKS = 32, RECENT_WINDOWS = 64 };

/* Elements to read. A count of 0 means one element, which this lane has claimed already. */
typedef struct task {
    const char *first;
    const kind *kind;
    const trail *trail;
    int64_t count;
} task;

/* Tasks that any lane may take. */
typedef struct packet {
    struct packet *next;
    int64_t count;
    task tasks[PACKET_TASKS];
} packet;

/* Tasks wait in one while the memory that they need is fetched. */
typedef struct task_queue {
    unsigned head, tail;
    task tasks[QUEUE_TASKS];
} task_queue;

typedef struct listed_task {
    struct listed_task *next;
    task row;
} listed_task;

typedef struct recent_window {
    uint64_t key, seen;
    uint64_t untold; /* in WALK_UNSHARED, bits that the table does not have yet */
    visit *entry;
} recent_window;

typedef struct lane {
    struct walk *walk;
    walk_mode mode;
    bool keeps_records, keeps_trails;
    bool is_blocked; /* until the table grows */
    int64_t most_bytes;
    walk_summary found;
    int64_t quota;
    arena records, scratch;
    listed_task **list_end; /* set in a walk that explains, whose tasks wait in one list */

    recent_window recent[RECENT_WINDOWS];

    /* A pointer waits for its table entry, its element goes on the stack if it is new, and from
     * there it waits for its own bytes. */
    task_queue unclaimed, ready;
    int depth;
    task stack[STACK_TASKS];
} lane;

typedef struct walk {
    walk_job job;
    visited table;
    lane *lanes[MAX_THREADS];

    _Alignas(CACHE_LINE) atomic_bool must_pause; /* every lane hands its tasks back */
    atomic_bool is_cut_short;
    atomic_int wanted; /* lanes that wait, less the packets that are there */
    first_error error;

    _Alignas(CACHE_LINE) _Atomic int64_t elements;

    _Alignas(CACHE_LINE) atomic_bool is_locked;
    _Atomic(packet *) full, spare;
    _Atomic int64_t unfinished; /* packets, and lanes that hold tasks */
    atomic_int next_lane;
} walk;

static inline unsigned queue_length(const task_queue *self) {
    return self->tail - self->head;
}

static inline bool lane_is_idle(const lane *self) {
    return !self->depth && !queue_length(&self->unclaimed) && !queue_length(&self->ready);
}

ferry_status lane_start_at_root(lane *self);

/* Does the whole of a walk that explains: breadth first, so that each path is a shortest one. */
ferry_status lane_explain(lane *self);

/* Runs a few tasks. */
ferry_status lane_advance(lane *self);

/* Gives up all its tasks and table entries. */
ferry_status lane_retire(lane *self);

/* Offers a packet of a lane's tasks to the others: its oldest, or to halve its work, every other
 * one, since the oldest tend to lead furthest. */
enum { OLDEST = 1, EVERY_OTHER = 2 };
ferry_status walk_share(lane *from, int stride);

#endif

/* One thread's part in a walk (lane.c), and what the threads share (walk.c). */
#ifndef GRAPH_LANE_H
#define GRAPH_LANE_H

#include "graph/visited.h"
#include "graph/walk.h"

enum {
    BATCH_TASKS = 64,
    MOST_MEETINGS = 128,
    PACKET_TASKS = 384,
    STACK_TASKS = 2 * PACKET_TASKS,
    LATELY_MET = 64
};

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

/* A pointer to one element, which waits while its table entry is fetched. */
typedef struct meeting {
    const char *first;
    const kind *kind;
    const trail *trail;
    visit *home;
} meeting;

typedef struct listed_task {
    struct listed_task *next;
    task row;
} listed_task;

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

    /* The last entry that it used, and in WALK_UNSHARED bits that the table does not have yet. */
    visit *entry;
    uint64_t untold;
    /* Keeps the threads from fighting over the entry of an element that many others point to. */
    uint64_t lately_met[LATELY_MET];

    int64_t depth, meeting_count;
    meeting meetings[MOST_MEETINGS];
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

ferry_status lane_start_at_root(lane *self);

/* Does the whole of a walk that explains: breadth first, so that each path is a shortest one. */
ferry_status lane_explain(lane *self);

/* Runs a batch of tasks. */
ferry_status lane_advance(lane *self);

/* Gives up all its tasks and table entries. */
ferry_status lane_retire(lane *self);

/* Offers a packet of a lane's tasks to the others: its oldest, or to halve its work, every other
 * one, since the oldest tend to lead furthest. */
typedef enum portion { OLDEST, EVERY_OTHER } portion;
ferry_status walk_share(lane *from, portion which);

#endif

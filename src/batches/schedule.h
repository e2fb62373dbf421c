/* Cuts host data into batches, and gives each its place in one device allocation, "the room". */
#ifndef BATCHES_SCHEDULE_H
#define BATCHES_SCHEDULE_H

#include "batches/window.h"

#include <ferry/batches.h>

enum {
    /* Of the room. A batch takes one, unless it is a single row that needs more. */
    SLOTS = 4,
    /* That run at once, each with staging memory of its own. */
    TRANSFERS = 2,
    /* A pinned block takes no threads to move, so two uploads can take turns beside a write-back.
     */
    DIRECT_TRANSFERS = 3
};

typedef struct cut {
    int64_t first_row, rows; /* counted from 0 */
    int64_t host_bytes, device_bytes;
    int64_t first_slot, end_slot; /* counted over all the laps of the room */
    bool shares_with_later;       /* some of its host bytes are also those of a later batch */
} cut;

typedef struct schedule {
    window source;
    const ferry_options *options;
    cut *cuts;
    int64_t count;
    int64_t host_bytes;
    int64_t slot_bytes, room_bytes;
    int transfers;        /* that run at once */
    int64_t ring_bytes;   /* that each transfer may use */
    shared_range *shared; /* see sharing.c */
    int64_t shared_count;
} schedule;

/* Reads every length and pointer, so that whatever is wrong is refused now. Close the schedule
 * whatever the status. */
ferry_status schedule_open(schedule *self, const ferry_work *work, const ferry_host *host,
                           const ferry_batch_job *job, const ferry_options *options);

/* The plan of a batch, with its lengths in `lengths`. One thread at a time, best in order. */
ferry_status schedule_plan(schedule *self, plan *data, outline *lengths, const cut *batch);

/* Finds the host bytes that lie in more than one batch, and marks the cuts that must not write
 * them.
 */
ferry_status schedule_find_sharing(schedule *self);
void schedule_close(schedule *self);

#endif

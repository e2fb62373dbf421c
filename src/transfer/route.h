/* How a piece crosses the bus. A copy engine is the quickest way, but runs at half speed on lines
 * that a core's private cache holds, so the host must first get them out of it. A kernel that reads
 * or writes the ring has enough requests in flight not to care, but needs multiprocessors. */
#ifndef TRANSFER_ROUTE_H
#define TRANSFER_ROUTE_H

#include "transfer/transfer.h"

typedef enum route {
    ROUTE_COPY,     /* a copy engine; an upload is written with streaming stores */
    ROUTE_DEMOTED,  /* a copy engine, and the host moves the lines to the shared cache */
    ROUTE_KERNEL,   /* a kernel, on the bytes as they are */
    ROUTE_NARROWED, /* a kernel, on their narrow form */
} route;

/* Demoting is the quickest way up on some machines and the slowest on others, by where the cores
 * and the GPU sit. So now and then a long upload times two laps of the ring each way. */
enum { TRIAL_LAPS = 4 };

typedef struct route_trial {
    atomic_bool is_on;
    int64_t lap_ends[TRIAL_LAPS]; /* in nanoseconds */
} route_trial;

void route_start_trial(route_trial *trial, const transfer *job);
void route_end_lap(route_trial *trial, const transfer *job, int64_t lap);

/* The route, in some lap of the ring, of a segment's pieces that are not narrowed. */
route route_choose(const transfer *job, const segment *part, bool kernels_run,
                   const route_trial *trial, int64_t lap);

/* Whether narrowing could pay, if the values allow it. */
bool route_may_narrow(const transfer *job, const segment *part);

/* Bytes in the lanes by which kernels move a segment, or 0 if they cannot. */
int route_lane_bytes(const segment *part);

#endif

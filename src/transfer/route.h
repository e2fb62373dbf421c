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
 * and the GPU sit. So long uploads are timed, and take the way that was quicker; now and then one
 * takes the other, in case that has changed. */
bool route_prefers_demoting(const transfer *job);
/* Records the steady rate of an upload whose pieces took one route. */
void route_note_rate(const transfer *job, route way, int64_t bytes, int64_t nanoseconds);

/* The route of a segment's pieces that are not narrowed. */
route route_choose(const transfer *job, const segment *part, bool kernels_run);

/* The bytes worth queueing as a batch, even if the bus stands idle. */
int64_t route_least_batch_bytes(const transfer *job);

/* For cross_job. */
int route_most_blocks(const transfer *job);

/* Whether narrowing could pay, if the values allow it. */
bool route_may_narrow(const transfer *job, const segment *part);

/* Bytes in the lanes by which kernels move a segment, or 0 if they cannot. */
int route_lane_bytes(const segment *part);

#endif

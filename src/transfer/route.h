/* How a piece crosses the bus. A copy engine is the quickest way, but runs at half speed on lines
 * that a core's private cache holds, so the host must first get them out of it. A kernel that reads
 * or writes the ring has enough requests in flight not to care, but needs multiprocessors. */
#ifndef TRANSFER_ROUTE_H
#define TRANSFER_ROUTE_H

#include "transfer/transfer.h"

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

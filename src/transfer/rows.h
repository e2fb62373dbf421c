/* A plan as the host side of a segment: its elements, packed. */
#ifndef TRANSFER_ROWS_H
#define TRANSFER_ROWS_H

#include "plan/plan.h"
#include "transfer/engine.h"

/* A segment's `move`, whose `host` is a plan. The range may start and end at any byte. */
ferry_status rows_move(void *host, const host_range *range);

/* Sets the host side of a segment, having refused any NULL row. With `is_fresh`, an upload's
 * destination is new and nobody can see it, so that check may be left to the transfer itself. */
ferry_status rows_segment(segment *part, const plan *data, direction way, bool is_fresh,
                          const workers *pool);

#endif

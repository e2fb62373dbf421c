/* Puts measured host data into a link. */
#ifndef PINNED_ROWS_H
#define PINNED_ROWS_H

#include "pinned/link.h"
#include "plan/plan.h"

/* Why the device could not serve this data, or should not; NULL if it can. */
const char *rows_obstacle(const plan *data);

/* The most ranges that rows_link will add. */
int64_t rows_range_count(const plan *data);

/* Links the elements to their packed form at `packed`, and watches every pointer and length that
 * leads to them. `owner` goes into the watched runs. */
ferry_status rows_link(pinned_link *target, const plan *data, char *packed, int64_t owner);

/* Covers the whole of each block that a description takes only a part of. */
ferry_status rows_cover_blocks(pinned_link *target, const plan *data);

#endif

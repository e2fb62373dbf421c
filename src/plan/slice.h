/* Ranges of axis 0, taken from measured data without reading its lengths again. */
#ifndef PLAN_SLICE_H
#define PLAN_SLICE_H

#include "plan/plan.h"

/* The lengths under `count` entries from `first`. A view borrows them and has no running sums, so
 * it can be read in order but not searched; its `longest` are those of the whole. */
void outline_view(outline *view, const outline *whole, int rank, int64_t first, int64_t count);

/* Sets an outline to the rows of `count` views, one after another; there is one at least. */
ferry_status outline_join(outline *joined, const outline *views, int count, int rank,
                          const workers *pool);

/* The plan of `count` entries from `first`, with their lengths in `lengths`. Its messages still
 * name the host's own subscripts. */
ferry_status plan_slice(plan *part, outline *lengths, const plan *whole, int64_t first,
                        int64_t count, const workers *pool);

#endif

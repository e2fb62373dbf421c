/* The order and the pace at which a kernel goes through an array. */
#ifndef COMPUTE_ORDER_H
#define COMPUTE_ORDER_H

#include <ferry/kernel.h>
#include <stdbool.h>

/* Lists the first `depth` axes as they are stored, outermost first. Returns whether that is another
 * order than their own. */
bool order_by_storage(int *order, const ferry_shape *shape, int depth);

/* The rectangle that holds those axes, in that order. */
ferry_shape order_as_box(const ferry_shape *shape, const int *order, int depth);

/* `count` adjacent elements, as a single row. */
ferry_shape order_as_row(void *values, int64_t element_size, int64_t count);

/* For a sweep over `entries`; an `element_size` of 0 means that nothing is prefetched. */
ferry_pace_ order_pace(int64_t entries, int element_size);

#endif

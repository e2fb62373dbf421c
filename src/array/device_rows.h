/* Data that is on the device already. Only its rows' addresses cross the bus, and the rearranging
 * kernel gathers or scatters the elements through them. */
#ifndef ARRAY_DEVICE_ROWS_H
#define ARRAY_DEVICE_ROWS_H

#include "array/placement.h"

typedef struct device_rows {
    const plan *data;
    const placement *place;
    uint64_t address_bits; /* those that any address or step has */
    int64_t rows_before;   /* the leaf rows of the array that come before the part's */
} device_rows;

/* Checks that every row is the device's, and makes the segment that uploads their addresses and
 * then moves the elements, in the placement's direction. `whole` has the array's lengths. */
ferry_status device_rows_open(device_rows *self, segment *addresses, const plan *data,
                              const placement *place, const outline *whole);
/* The shape through which a kernel finds the data's leaf rows from `first_row` on, given their
 * addresses on the device. */
ferry_shape device_rows_shape(const device_rows *self, const void *addresses, int64_t first_row);

#endif

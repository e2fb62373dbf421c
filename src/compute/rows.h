/* Any array, seen as the rows of its last axis. */
#ifndef COMPUTE_ROWS_H
#define COMPUTE_ROWS_H

#include "backend/rules/locate.h"

FOLDED const ferry_shape_axis *last_axis(const ferry_shape *shape) {
    return &shape->axes[shape->rank - 1];
}

FOLDED int64_t last_axis_rows(const ferry_shape *shape) {
    return shape->rank > 1 ? shape->axes[shape->rank - 2].total : 1;
}

/* Elements from one in a row to the next. A packed axis of length 1 may have any stride. */
FOLDED int64_t row_stride(const ferry_shape *shape) {
    return shape->packed ? 1 : last_axis(shape)->stride;
}

/* Elements from the values to a row's first. */
FOLDED int64_t row_position(const ferry_shape *shape, int64_t row) {
    if (shape->packed) return ferry_axis_offset(*last_axis(shape), row);
    if (shape->rank == 1) return 0;
    if (shape->starts_axis == shape->rank - 1) return shape->starts[row] * last_axis(shape)->stride;
    if (shape->rank == 2 && shape->starts_axis < 0) return row * shape->axes[0].stride;
    return locate_entry(shape, shape->rank - 2, row).position;
}

#endif

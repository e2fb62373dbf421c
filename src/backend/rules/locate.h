/* From an ordinal to its place in a layout: the inverse of ferry_descend. */
#ifndef BACKEND_RULES_LOCATE_H
#define BACKEND_RULES_LOCATE_H

#include "base/integer.h"

#include <ferry/shape.h>

/* In a shape's `reserved`: its rows are no array's, but lie anywhere. Then `starts` has each row's
 * address, positions and strides are in bytes, and `values` is not an address but has a bit for
 * each that an address or stride has. If it is also `packed`, every element has its own start. */
enum { SHAPE_BY_ADDRESS = 1 };

typedef struct location {
    int64_t position;  /* elements from the values to the entry's first element */
    int64_t remaining; /* entries from this one to the end of its row */
} location;

FERRY_INLINE int64_t rows_of_axis(const ferry_shape *shape, int axis) {
    return axis ? shape->axes[axis - 1].total : 1;
}

FERRY_INLINE int64_t locate_row(const ferry_shape *shape, int axis, int64_t ordinal) {
    return axis ? ferry_axis_row(shape->axes[axis], ordinal, 0, rows_of_axis(shape, axis)) : 0;
}

FERRY_INLINE location locate_in_row(const ferry_shape *shape, int axis, int64_t ordinal,
                                    int64_t row) {
    location found = {0, ferry_axis_offset(shape->axes[axis], row + 1) - ordinal};
    for (;;) {
        const ferry_shape_axis own = shape->axes[axis];
        const int64_t start = axis == shape->starts_axis ? shape->starts[row] : 0;
        const int64_t index = ordinal - ferry_axis_offset(own, row);
        found.position +=
            shape->reserved ? start + index * own.stride : (start + index) * own.stride;
        if (!axis || axis == shape->starts_axis) return found;
        ordinal = row;
        row = locate_row(shape, --axis, ordinal);
    }
}

FERRY_INLINE location locate_entry(const ferry_shape *shape, int axis, int64_t ordinal) {
    return locate_in_row(shape, axis, ordinal, locate_row(shape, axis, ordinal));
}

#endif

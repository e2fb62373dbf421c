/* From an ordinal to its place in a layout: the inverse of ferry_descend. */
#ifndef BACKEND_RULES_LOCATE_H
#define BACKEND_RULES_LOCATE_H

#include "support/integer.h"

#include <ferry/shape.h>

typedef struct location {
    int64_t position;  /* elements from the values to the entry's first element */
    int64_t remaining; /* entries from this one to the end of its row */
} location;

FERRY_INLINE location locate_entry(const ferry_shape *shape, int axis, int64_t ordinal) {
    location found = {0, 0};
    for (int above = axis; above >= 0; above--) {
        const ferry_shape_axis own = shape->axes[above];
        int64_t row = above ? ferry_axis_row(own, ordinal, 0, shape->axes[above - 1].total) : 0;
        int64_t index = ordinal - ferry_axis_offset(own, row);
        if (above == axis) found.remaining = ferry_axis_length(own, row) - index;
        found.position += index * own.stride;
        if (above == shape->starts_axis) {
            found.position += shape->starts[row] * own.stride;
            break;
        }
        ordinal = row;
    }
    return found;
}

#endif

/* Visits a range of entries on the host, a row at a time. */
#ifndef COMPUTE_ROW_ITERATOR_H
#define COMPUTE_ROW_ITERATOR_H

#include "base/integer.h"

#include <ferry/kernel.h>

/* A place among the entries of axis depth - 1. */
typedef struct row_iterator {
    const ferry_shape *shape;
    int depth;
    int64_t ordinals[FERRY_MAX_RANK]; /* of the entry and of those above it */
    int64_t index[FERRY_MAX_RANK];    /* their places in their rows, from 0 */
    int64_t count;                    /* entries from here to the end of the row or of the range */
    int64_t last;
} row_iterator;

static inline void iterator_move_to(row_iterator *self, int64_t ordinal) {
    const ferry_shape_axis *axes = self->shape->axes;
    self->count = self->last - ordinal;
    if (!self->count) return;
    for (int axis = self->depth - 1; axis > 0; axis--) {
        const int64_t row =
            ferry_row_from_(axes[axis], ordinal, self->ordinals[axis - 1], axes[axis - 1].total);
        if (axis == self->depth - 1)
            self->count = min64(self->count, ferry_axis_offset(axes[axis], row + 1) - ordinal);
        self->ordinals[axis] = ordinal;
        self->index[axis] = ordinal - ferry_axis_offset(axes[axis], row);
        ordinal = row;
    }
    self->index[0] = self->ordinals[0] = ordinal;
}

/* for (row_iterator at = iterator_start(...); at.count; iterator_next(&at)) */
static inline row_iterator iterator_start(const ferry_shape *shape, int depth, int64_t first,
                                          int64_t last) {
    row_iterator self = {.shape = shape, .depth = depth, .last = last};
    iterator_move_to(&self, first);
    return self;
}

static inline void iterator_next(row_iterator *self) {
    iterator_move_to(self, self->ordinals[self->depth - 1] + self->count);
}

#endif

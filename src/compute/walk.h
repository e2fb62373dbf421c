/* Visits a range of entries on the host, a row at a time. */
#ifndef COMPUTE_WALK_H
#define COMPUTE_WALK_H

#include "base/integer.h"

#include <ferry/kernel.h>

/* Where a walk over the entries of axis depth - 1 stands. */
typedef struct walk {
    const ferry_shape *shape;
    int depth;
    int64_t ordinals[FERRY_MAX_RANK]; /* of the entry and of those above it */
    int64_t index[FERRY_MAX_RANK];    /* their places in their rows, from 0 */
    int64_t count;                    /* entries from here to the end of the row or of the range */
    int64_t last;
} walk;

static inline void walk_move_to(walk *self, int64_t ordinal) {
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

/* for (walk at = walk_start(...); at.count; walk_next(&at)) */
static inline walk walk_start(const ferry_shape *shape, int depth, int64_t first, int64_t last) {
    walk self = {.shape = shape, .depth = depth, .last = last};
    walk_move_to(&self, first);
    return self;
}

static inline void walk_next(walk *self) {
    walk_move_to(self, self->ordinals[self->depth - 1] + self->count);
}

#endif

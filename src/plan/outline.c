#include "plan/outline.h"

#include "base/error.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

ferry_status outline_create(outline **created) {
    *created = calloc(1, sizeof **created);
    if (!*created) return FAIL_HOST_MEMORY("the rows' lengths");
    atomic_init(&(*created)->owners, 1);
    return FERRY_OK;
}

outline *outline_retain(outline *self) {
    atomic_fetch_add(&self->owners, 1);
    return self;
}

void outline_release(outline *self) {
    if (!self || atomic_fetch_sub(&self->owners, 1) > 1) return;
    for (int axis = 0; axis < FERRY_MAX_RANK; axis++) level_release(&self->levels[axis]);
    free(self);
}

ferry_row_name ferry_name_row(int count, const int64_t *subscripts) {
    ferry_row_name name = {"rows"};
    for (int axis = 0; axis < count; axis++) {
        size_t used = strlen(name.text);
        snprintf(name.text + used, sizeof name.text - used, "[%" PRId64 "]", subscripts[axis]);
    }
    return name;
}

void outline_subscripts(int64_t *subscripts, const outline *self, int axis, int64_t row,
                        const int64_t *lower) {
    while (axis--) {
        row = level_find(&self->levels[axis], row, &subscripts[axis]);
        subscripts[axis] += lower[axis];
    }
}

ferry_row_name outline_name(const outline *self, int axis, int64_t row, const int64_t *lower) {
    int64_t subscripts[FERRY_MAX_RANK];
    outline_subscripts(subscripts, self, axis, row, lower);
    return ferry_name_row(axis, subscripts);
}

outline_difference outline_compare(const outline *part, const outline *whole, int64_t first,
                                   int rank, const workers *pool) {
    for (int axis = 1; axis < rank && (part != whole || first); axis++) {
        const level *a = &part->levels[axis], *b = &whole->levels[axis];
        int64_t row = level_difference(a, 0, b, first, a->rows, pool);
        if (row >= 0)
            return (outline_difference){axis, row, level_length(a, row),
                                        level_length(b, first + row)};
        first = level_offset(b, first);
    }
    return (outline_difference){.axis = -1};
}

int64_t outline_first_element(const outline *self, int rank, int64_t first) {
    for (int axis = 1; axis < rank; axis++) first = level_offset(&self->levels[axis], first);
    return first;
}

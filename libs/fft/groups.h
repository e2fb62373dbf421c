/* One plan has one size, so rows are staged in groups of one length. */
#ifndef FFT_GROUPS_H
#define FFT_GROUPS_H

#include "fft/transform.h"

typedef struct row_group {
    int64_t length, rows;
    int64_t start_bytes; /* in the stage */
} row_group;

/* Its memory only grows, so that grouping the same rows again allocates nothing. */
typedef struct grouping {
    row_group *groups; /* by rising length; empty rows are in none */
    int64_t group_count, group_room;
    int64_t *row_starts; /* bytes into the stage, for each row */
    int64_t row_room;
    int64_t stage_bytes;
} grouping;

/* Groups the rows of the last axis. */
ferry_status grouping_sort(grouping *self, const side *logical);
void grouping_release(grouping *self);

/* A staged row has room for its spectrum, so that it can be transformed in place. */
static inline int64_t staged_row_bytes(const side *logical, int64_t length) {
    const int64_t size = logical->shape.element_size;
    return side_is_real(logical) ? bins_of(length) * 2 * size : length * size;
}

#endif

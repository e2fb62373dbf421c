/* One plan has one size, so jagged rows are staged in groups of one length. */
#ifndef FFT_GROUPS_H
#define FFT_GROUPS_H

#include "fft/transform.h"

typedef struct row_group {
    int64_t length, rows;
    int64_t start;   /* in the stage, in complex numbers */
    bool is_chirped; /* it has no plan of its own; see chirp.h */
} row_group;

/* Its memory only grows, so that grouping the same rows again allocates nothing. */
typedef struct grouping {
    row_group *groups; /* by rising length; empty rows are in none */
    int64_t group_count, group_room;
    int64_t stage_size; /* in complex numbers */

    /* The tables that the device needs, in one block. Each `_at` is a word of it. The first table
     * has the start of each row in the stage, in complex numbers. */
    int64_t *tables;
    int64_t table_words, table_room;
    int64_t real_starts_at;   /* the same starts in reals, if one side is real */
    int64_t group_offsets_at; /* the start of each group in reals, and then the stage's end */
    int64_t group_factors_at; /* 1 / length for each group, as a float or a double */
    int64_t chirp_groups_at, chirp_group_count; /* which chirp_choose_groups adds */
} grouping;

/* Groups the rows of the last axis. */
ferry_status grouping_sort(grouping *self, const side *logical);
ferry_status grouping_resize_tables(grouping *self, int64_t words);
void grouping_release(grouping *self);

/* The complex numbers in a staged row. It has room for its spectrum, so that it can be transformed
 * in place. */
static inline int64_t staged_row_size(const side *logical, int64_t length) {
    return side_is_real(logical) ? bins_of(length) : length;
}

#endif

/* The lengths of one axis's rows, as the host keeps them: in the narrowest type that holds them,
 * with a running sum for each block of rows. That is about a byte a row, and finds any row quickly.
 */
#ifndef PLAN_LEVEL_H
#define PLAN_LEVEL_H

#include "base/integer.h"
#include "base/workers.h"

#include <ferry/ferry.h>

enum { BLOCK_ROWS = 256 };

typedef struct level {
    int64_t rows;
    int64_t total; /* entries in all rows */
    int64_t longest;
    int width;              /* bytes a length; 0 for a fixed axis, whose rows all have `longest` */
    int64_t *block_offsets; /* owns the storage, which is kept for the next measurement */
    char *lengths;
    size_t storage_bytes;
    /* Names these jagged lengths, and is never used for others. Levels that were found equal share
     * one, so that comparing them again costs nothing. 0 if there is none. */
    _Atomic int64_t identity;
} level;

static inline bool level_is_jagged(const level *self) {
    return self->width != 0;
}

FOLDED int64_t level_length(const level *self, int64_t row) {
    if (!self->width) return self->longest;
    return (int64_t)load_unsigned(self->lengths + row * self->width, self->width);
}

/* The ordinal of a row's first entry. `row` may be one past the last. */
int64_t level_offset(const level *self, int64_t row);

/* The row that holds an ordinal, and the ordinal's index within it. */
int64_t level_find(const level *self, int64_t ordinal, int64_t *index);

/* The first row that is longer than `length`, or -1. */
int64_t level_first_longer(const level *self, int64_t length);

/* The first of `count` rows whose lengths differ, counted from the two starts, or -1. */
int64_t level_difference(const level *a, int64_t a_first, const level *b, int64_t b_first,
                         int64_t count, const workers *pool);

ferry_status level_set_fixed(level *self, int64_t rows, int64_t length);

/* Where a jagged level's lengths come from. Both functions run on several threads at once. */
typedef struct length_source {
    /* Writes the lengths of up to BLOCK_ROWS rows. */
    ferry_status (*read)(void *user, int64_t first, int count, int64_t *lengths);
    /* Reports a length below 0 or above `limit`; NULL if `read` gives none. */
    ferry_status (*refuse)(void *user, int64_t row);
    void *user;
    int64_t limit;
    int64_t grain;   /* rows that are worth one thread's while */
    int64_t typical; /* a guess at the longest; a low one costs a second pass over some rows */
} length_source;

ferry_status level_set_jagged(level *self, int64_t rows, const length_source *source,
                              const workers *pool);

void level_release(level *self);

#endif

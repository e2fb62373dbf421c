/* The lengths of every axis. An array keeps its outline on the host, so that checking a download or
 * answering a query needs nothing from the device. Arrays of one shape share an outline, and an
 * array may use only its first axes. A shared outline is never changed. */
#ifndef PLAN_OUTLINE_H
#define PLAN_OUTLINE_H

#include "plan/level.h"

#include "extend.h"

typedef struct outline {
    atomic_int owners;
    level levels[FERRY_MAX_RANK]; /* levels[0] has one row, and is fixed */
} outline;

ferry_status outline_create(outline **created);
outline *outline_retain(outline *self);
void outline_release(outline *self);

/* The subscripts of a row of `axis`, where `lower` has each axis's first. One past the last axis,
 * a "row" is an element. */
void outline_subscripts(int64_t *subscripts, const outline *self, int axis, int64_t row,
                        const int64_t *lower);
ferry_row_name outline_name(const outline *self, int axis, int64_t row, const int64_t *lower);

typedef struct outline_difference {
    int axis; /* -1 if there is none */
    int64_t row;
    int64_t part_length, whole_length;
} outline_difference;

/* Compares the inner axes of `part` with those of `whole` under its entries from `first` on.
 * The row is numbered within `part`. */
outline_difference outline_compare(const outline *part, const outline *whole, int64_t first,
                                   int rank, const workers *pool);

/* The ordinal, `rank` axes down, of the first element under entry `first` of axis 0. */
int64_t outline_first_element(const outline *self, int rank, int64_t first);

#endif

/* How a launch is shared out. The library plans it, and sweep.cuh follows the plan. */
#ifndef FERRY_DETAIL_SWEEP_H
#define FERRY_DETAIL_SWEEP_H

#include "warp.h"

/* These structs are compiled into programs, and the library refuses a kernel of another version. A
 * field that older kernels can ignore goes in `reserved`; any other change needs a new version. */
#define FERRY_SWEEP_VERSION_ 2

/* Each warp takes `span` consecutive entries of the last axis. */
typedef struct ferry_pace_ {
    int span;
    int ahead; /* entries by which its prefetches lead; 0 for none */
} ferry_pace_;

/* A permuted layout is not swept. One axis is chosen, which in a jagged array is the last, and each
 * row of it is shared by n threads: a thread takes every nth entry, which is its "strip". Threads
 * are numbered in storage order, so that neighbouring threads visit neighbouring entries. */
typedef struct ferry_strips_ {
    int64_t threads;                 /* 0 for a sweep */
    int64_t steps[FERRY_MAX_RANK];   /* of each subscript within a strip: 0 but along that axis */
    int64_t extents[FERRY_MAX_RANK]; /* of the box of threads, in storage order */
    int places[FERRY_MAX_RANK];      /* of each axis among those */
} ferry_strips_;

typedef struct ferry_sweep_ {
    ferry_pace_ pace;
    int element_size;
    const void *values; /* to prefetch from; or NULL. In a sweep, entry e lies at values[e] */
    void *const *table; /* to prefetch each row's pointer from; or NULL */
    ferry_strips_ strips;
    ferry_shape_axis axes[FERRY_MAX_RANK];
    uint64_t reserved[4];
} ferry_sweep_;

/* The row that holds an ordinal, given that it is row `low` or not far after it. */
FERRY_INLINE int64_t ferry_row_from_(ferry_shape_axis axis, int64_t ordinal, int64_t low,
                                     int64_t rows) {
    int64_t high = low + 1;
    if (ordinal < ferry_axis_offset(axis, high)) return low;
    for (int64_t step = 1; axis.offsets && high < rows && axis.offsets[high] <= ordinal;
         step *= 2) {
        low = high;
        high = step < rows - high ? high + step : rows;
    }
    return ferry_axis_row(axis, ordinal, low, high);
}

#endif

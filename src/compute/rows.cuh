/* Follows a sweep through an array of any layout. */
#ifndef COMPUTE_ROWS_CUH
#define COMPUTE_ROWS_CUH

#include "backend/cuda/launch.cuh"
#include "compute/rows.h"

#include <ferry/kernel.h>

using namespace ferry::detail;

static_assert(BLOCK_THREADS == SWEEP_THREADS, "a sweep numbers its warps by this");

/* Whether the elements can be read as vectors. */
inline bool is_flat(const ferry_shape &shape) {
    return shape.packed && reinterpret_cast<uintptr_t>(shape.values) % sizeof(uint4) == 0;
}

struct row_tracker {
    int64_t start; /* the position of the row that this lane entered */

    __device__ void enter(const ferry_shape &shape, int64_t row) {
        if (!shape.packed) start = row_position(&shape, row);
    }

    __device__ int64_t position(const ferry_shape &shape, const entry &at) const {
        if (shape.packed) return at.ordinal;
        return from_lane(start, at.holder) + at.index * last_axis(&shape)->stride;
    }
};

#endif

/* What the kernels of spans and of teams share. */
#ifndef COMPUTE_REDUCE_CUH
#define COMPUTE_REDUCE_CUH

#include "compute/reduce_rule.h"
#include "compute/rows.cuh"

/* The type of a kernel that takes any type and layout. The others take flat arrays of their own. */
constexpr ferry_type ANY_ARRAY = FERRY_OPAQUE;

inline ferry_type kernel_type(const reduce_job &job) {
    return is_flat(job.shape) ? job.source.type : ANY_ARRAY;
}

/* Gives each group of `lanes`, a power of two, its lanes' result. The whole warp calls it. */
template <reduce_method Method>
static __device__ __forceinline__ number reduce_across_lanes(number own, int lanes) {
#pragma unroll
    for (int distance = WARP_LANES / 2; distance; distance /= 2)
        if (distance < lanes)
            own = reduce_combine(Method, own,
                                 whole_number(__shfl_xor_sync(ALL_LANES, own.whole, distance)));
    return own;
}

#endif

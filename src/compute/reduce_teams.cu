/* Row reductions on CUDA by teams; see reduce_rule.h. The elements are cut into vectors by their
 * ordinals, and a team's lanes take a row's vectors in turn. So the order of the additions is the
 * same whether a layout lets the vectors be loaded whole or not. */
#include "compute/kernels.h"
#include "compute/reduce.cuh"

namespace {

/* A lane's share of a row. Elements count from the start of the row's first vector. */
struct share {
    int first, end; /* of the row */
    int own, step;  /* of the lane's first vector, and from each of its vectors to the next */
};

/* `elements` is the row's first. */
template <reduce_method Method>
__device__ __forceinline__ number reduce_one_by_one(reduce_source source, const char *elements,
                                                    int64_t step_bytes, share part) {
    const int per_vector = sizeof(uint4) / number_bytes(source.type);
    number partial = reduce_identity(Method);
#pragma unroll 1
    for (int at = part.own; at < part.end; at += part.step) {
        const int first = max(at, part.first), count = min(at + per_vector, part.end) - first;
        partial =
            reduce_combine(Method, partial,
                           reduce_run(Method, source, elements + (first - part.first) * step_bytes,
                                      count, step_bytes));
    }
    return partial;
}

/* `vectors` is the row's first vector, which like its last may hold elements of other rows. */
template <reduce_method Method, ferry_type Type>
__device__ __forceinline__ number reduce_vectors(uint64_t flip, const char *vectors, share part) {
    const int size = number_bytes(Type);
    const unsigned length = part.end - part.first;
    number partial = reduce_identity(Method);
#pragma unroll 1
    for (int start = part.own; start < part.end; start += REDUCE_LANE_VECTORS * part.step) {
        uint4 loaded[REDUCE_LANE_VECTORS];
#pragma unroll
        for (int turn = 0, at = start; turn < REDUCE_LANE_VECTORS; turn++, at += part.step)
            if (at < part.end) loaded[turn] = *reinterpret_cast<const uint4 *>(vectors + at * size);
#pragma unroll
        for (int turn = 0, at = start; turn < REDUCE_LANE_VECTORS; turn++, at += part.step) {
            if (at >= part.end) break;
            const char *bytes = reinterpret_cast<const char *>(&loaded[turn]);
            number within = reduce_identity(Method);
#pragma unroll
            for (int i = 0; i < static_cast<int>(sizeof(uint4)) / size; i++) {
                uint64_t element;
                memcpy(&element, bytes + i * size, size);
                if (static_cast<unsigned>(at + i - part.first) < length)
                    within =
                        reduce_combine(Method, within, reduce_load(Method, Type, flip, &element));
            }
            partial = reduce_combine(Method, partial, within);
        }
    }
    return partial;
}

template <reduce_method Method, ferry_type Type>
__global__ void __launch_bounds__(BLOCK_THREADS)
    reduce_teams(IN_PLACE reduce_job job, int64_t lanes) {
    const reduce_source source = {Type == ANY_ARRAY ? job.source.type : Type, job.source.flip};
    const int size = number_bytes(source.type), per_vector = sizeof(uint4) / size;
    const int team = 1 << job.team_shift, lane = static_cast<int>(threadIdx.x) & (team - 1);
    /* Lanes past the last row repeat it, since the whole warp must reach the shuffles. */
    const int64_t row = min64(grid_thread(), lanes - 1) >> job.team_shift;
    const ferry_shape_axis axis = *last_axis(&job.shape);
    const int64_t first = ferry_axis_offset(axis, row), end = ferry_axis_offset(axis, row + 1);
    const int64_t base = first & -per_vector;
    const share part = {static_cast<int>(first - base), static_cast<int>(end - base),
                        lane * per_vector, team * per_vector};
    const char *values = static_cast<const char *>(job.shape.values);

    number partial = reduce_identity(Method);
    if constexpr (Type == ANY_ARRAY) {
        if (first < end)
            partial =
                reduce_one_by_one<Method>(source, values + row_position(&job.shape, row) * size,
                                          row_stride(&job.shape) * size, part);
    } else if (end > (job.shape.count & -per_vector)) { /* the array ends within a vector */
        partial = reduce_one_by_one<Method>(source, values + first * size, size, part);
    } else {
        partial = reduce_vectors<Method, Type>(source.flip, values + base * size, part);
    }
    partial = reduce_across_lanes<Method>(partial, team);
    if (!lane && grid_thread() < lanes) reduce_finish(&job, Method, source.type, row, partial);
}

template <reduce_method Method> auto choose_teams_kernel(const reduce_job &job) {
#define TEAMS_OF_TYPE(type)                                                                        \
    case type: return reduce_teams<Method, type>;
    switch (kernel_type(job)) {
        ARITHMETIC_TYPES(TEAMS_OF_TYPE)
        SIGNED_TYPES(TEAMS_OF_TYPE)
    default: return reduce_teams<Method, ANY_ARRAY>;
    }
}

} // namespace

int reduce_teams_on_cuda(const void *argument, int64_t count, cudaStream_t stream) {
    const reduce_job &job = *static_cast<const reduce_job *>(argument);
#define TEAMS_KERNEL(method) choose_teams_kernel<method>(job),
    void (*const kernels[])(reduce_job, int64_t) = {REDUCE_METHODS(TEAMS_KERNEL)};
    return launch(kernels[job.method], divide_up(count, BLOCK_THREADS), &job, count, stream);
}

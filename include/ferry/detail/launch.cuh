/* Runs a call over an array's subscripts on CUDA. */
#ifndef FERRY_DETAIL_LAUNCH_CUH
#define FERRY_DETAIL_LAUNCH_CUH

#include "sweep.cuh"

namespace ferry {
namespace detail {

/* Works out each entry's subscripts for sweep_span, and makes the call. */
template <class Call, size_t... Axis> struct caller {
    static constexpr int depth = sizeof...(Axis), last = depth - 1;

    const Call &call;
    const ferry_sweep_ &plan;
    int64_t row_index[depth]; /* of the row that this lane entered, in each axis above the last */
    int64_t ancestors[depth]; /* its row in each of those axes, plus 1; 0 at first */

    __device__ void expect(int64_t from, int n) const {
        prefetch(plan.values, from, n, plan.element_size);
    }

    __device__ void enter(int64_t ordinal) {
        if constexpr (depth > 1)
            if (plan.table) {
                prefetch(plan.table + ordinal);
                prefetch(plan.table + least(ordinal + WARP_LANES, plan.axes[last - 1].total - 1));
            }
#pragma unroll
        for (int axis = last - 1; axis > 0; axis--) {
            const ferry_shape_axis &own = plan.axes[axis];
            const int64_t rows = plan.axes[axis - 1].total;
            const int64_t low = ancestors[axis] ? ancestors[axis] - 1
                                                : search_rows(own, from_lane(ordinal, 0), 0, rows);
            const int64_t row = ferry_row_from_(own, ordinal, low, rows);
            ancestors[axis] = row + 1;
            row_index[axis] = ordinal - ferry_axis_offset(own, row);
            ordinal = row;
        }
        row_index[0] = ordinal;
    }

    template <size_t Which> __device__ int64_t index_of(const entry &at) const {
        if constexpr (Which == last)
            return at.index;
        else if constexpr (depth == 2)
            return at.row;
        else
            return from_lane(row_index[Which], at.holder);
    }

    __device__ void visit(const entry &at) const {
        const int64_t index[] = {index_of<Axis>(at)...};
        if (at.exists) call(index[Axis] + plan.axes[Axis].lower...);
    }
};

template <class Call, size_t... Axis>
static __global__ void __launch_bounds__(SWEEP_THREADS)
    for_each(const Call call, const ferry_sweep_ plan) {
    constexpr int last = sizeof...(Axis) - 1;
    caller<Call, Axis...> visitor = {call, plan, {}, {}};
    if constexpr (last > 0)
        sweep(plan.axes[last], plan.axes[last - 1].total, plan.pace, visitor);
    else
        sweep(plan.axes[last], 1, plan.pace, visitor);
}

/* A subscript that is not a constant would put the array in local memory. */
template <size_t... Axis> static __device__ int64_t pick(const int64_t *values, int place) {
    return ((place == Axis ? values[Axis] : 0) | ...);
}

template <class Call, size_t... Axis>
static __global__ void __launch_bounds__(SWEEP_THREADS)
    for_each_in_strips(const Call call, const ferry_sweep_ plan) {
    constexpr int depth = sizeof...(Axis), last = depth - 1;
    constexpr int ahead = 2; /* entries by which the prefetches lead */
    const ferry_strips_ &strips = plan.strips;
    int64_t stored[depth] = {static_cast<int64_t>(blockIdx.x) * SWEEP_THREADS + threadIdx.x};
    if (stored[0] >= strips.threads) return;
#pragma unroll
    for (int place = last; place > 0; place--) {
        stored[place] = stored[0] % strips.extents[place];
        stored[0] /= strips.extents[place];
    }
    int64_t index[] = {pick<Axis...>(stored, strips.places[Axis])...};
    int64_t row = 0, left = 0;
#pragma unroll
    for (int axis = 0; axis < depth; axis++) {
        const int64_t length = ferry_axis_length(plan.axes[axis], row);
        if (index[axis] >= length) return;
        if (strips.steps[axis]) left = length - index[axis];
        row = ferry_axis_offset(plan.axes[axis], row) + index[axis];
    }

    const int64_t *steps = strips.steps;
    const int64_t step_bytes = ((steps[Axis] * plan.axes[Axis].stride) + ...) * plan.element_size;
    const char *expected = static_cast<const char *>(plan.values) +
                           ((index[Axis] * plan.axes[Axis].stride) + ...) * plan.element_size;
    const int count = static_cast<int>((left - 1) / (steps[Axis] + ...)) + 1;
    const int to_expect = plan.values ? count : 0;
#pragma unroll 1
    for (int turn = -ahead; turn < count; turn++, expected += step_bytes) {
        if (turn + ahead < to_expect) prefetch(expected);
        if (turn < 0) continue;
        call(index[Axis] + plan.axes[Axis].lower...);
        ((index[Axis] += steps[Axis]), ...);
    }
}

template <class Call, size_t... Axis>
static int run_on_cuda(const void *call, const ferry_sweep_ *plan, cudaStream_t stream) {
    constexpr int depth = sizeof...(Axis);
    auto code = for_each<Call, Axis...>;
    int64_t blocks = sweep_blocks(plan->axes[depth - 1].total, plan->pace);
    if constexpr (depth > 1)
        if (plan->strips.threads) {
            code = for_each_in_strips<Call, Axis...>;
            blocks = (plan->strips.threads - 1) / SWEEP_THREADS + 1;
        }
    void *arguments[] = {const_cast<void *>(call), const_cast<ferry_sweep_ *>(plan)};
    return cudaLaunchKernel(reinterpret_cast<const void *>(code),
                            dim3(static_cast<unsigned>(blocks)), dim3(SWEEP_THREADS), arguments, 0,
                            stream);
}

} // namespace detail
} // namespace ferry

#endif

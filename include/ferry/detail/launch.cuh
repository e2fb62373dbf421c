/* Runs a call over an array's subscripts on CUDA. */
#ifndef FERRY_DETAIL_LAUNCH_CUH
#define FERRY_DETAIL_LAUNCH_CUH

#include "sweep.cuh"

namespace ferry {
namespace detail {

/* Works out each entry's subscripts for sweep_span, and makes the call. */
template <bool IsBox, class Call, size_t... Axis> struct caller {
    static constexpr int depth = sizeof...(Axis), last = depth - 1;

    const Call &call;
    const ferry_sweep_ &plan;
    int64_t row_index[depth]; /* of the row that this lane entered, in each axis above the last */
    int64_t ancestors[depth]; /* its row in each of those axes, plus 1; 0 at first */

    __device__ void expect(int64_t from, int n) const {
        prefetch(plan.values, from, n, plan.element_size);
    }

    __device__ void enter(int64_t ordinal) {
        if constexpr (depth > 1 && !IsBox)
            if (plan.table) {
                prefetch(plan.table + ordinal);
                prefetch(plan.table + least(ordinal + WARP_LANES, plan.walked[last - 1].total - 1));
            }
#pragma unroll
        for (int axis = last - 1; axis > 0; axis--) {
            const ferry_shape_axis &own = plan.walked[axis];
            const int64_t rows = plan.walked[axis - 1].total;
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

    /* A subscript that is not a constant would put the array in local memory. */
    static __device__ int64_t pick(const int64_t (&index)[depth], int place) {
        return ((place == Axis ? index[Axis] : 0) | ...);
    }

    __device__ bool is_padding(const int64_t (&index)[depth]) const {
        int64_t row = index[0];
#pragma unroll
        for (int axis = 1; axis < depth; axis++) {
            if (index[axis] >= ferry_axis_length(plan.axes[axis], row)) return true;
            row = ferry_axis_offset(plan.axes[axis], row) + index[axis];
        }
        return false;
    }

    __device__ void visit(const entry &at) const {
        const int64_t walked[] = {index_of<Axis>(at)...};
        const int64_t index[] = {(IsBox ? pick(walked, plan.places[Axis]) : walked[Axis])...};
        if (at.exists && !(IsBox && is_padding(index)))
            call(index[Axis] + plan.axes[Axis].lower...);
    }
};

template <bool IsBox, class Call, size_t... Axis>
static __global__ void __launch_bounds__(SWEEP_THREADS)
    for_each(const Call call, const ferry_sweep_ plan) {
    constexpr int last = sizeof...(Axis) - 1;
    caller<IsBox, Call, Axis...> visitor = {call, plan, {}, {}};
    if constexpr (last > 0)
        sweep(plan.walked[last], plan.walked[last - 1].total, plan.pace, visitor);
    else
        sweep(plan.walked[last], 1, plan.pace, visitor);
}

template <class Call, size_t... Axis>
static ferry_status run_on_cuda(const void *call, const ferry_sweep_ *plan, cudaStream_t stream) {
    constexpr int depth = sizeof...(Axis);
    const auto code =
        plan->is_box ? for_each<(depth > 1), Call, Axis...> : for_each<false, Call, Axis...>;
    void *arguments[] = {const_cast<void *>(call), const_cast<ferry_sweep_ *>(plan)};
    const int64_t blocks = sweep_blocks(plan->walked[depth - 1].total, plan->pace);
    const cudaError_t error =
        cudaLaunchKernel(reinterpret_cast<const void *>(code), dim3(static_cast<unsigned>(blocks)),
                         dim3(SWEEP_THREADS), arguments, 0, stream);
    if (!error) return FERRY_OK;
    return ferry_fail(FERRY_ERROR_DEVICE, "the kernel could not be launched: %s",
                      cudaGetErrorString(error));
}

} // namespace detail
} // namespace ferry

#endif

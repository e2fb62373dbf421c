/* Turns a function object into a ferry_code_. The functions are static, because nvcc and a host
 * compiler make different ones of the same name. */
#ifndef FERRY_DETAIL_LAUNCH_HPP
#define FERRY_DETAIL_LAUNCH_HPP

#include <utility>

namespace ferry {
namespace detail {

/* The fewest subscripts that a call takes. */
template <class Call, class... Subscripts> static constexpr int depth_of() {
    if constexpr (std::is_invocable<const Call &, int64_t, Subscripts...>::value ||
                  sizeof...(Subscripts) == FERRY_MAX_RANK)
        return 1 + sizeof...(Subscripts);
    else
        return depth_of<Call, int64_t, Subscripts...>();
}

template <class Call, size_t... Axis>
static void run_on_host(const void *saved, const int64_t *index, int64_t count) {
    const Call &call = *static_cast<const Call *>(saved);
    const int64_t first[] = {index[Axis]...};
    for (int64_t step = 0; step < count; step++)
        call(first[Axis] + (Axis + 1 == sizeof...(Axis) ? step : 0)...);
}

#ifdef __CUDACC__
template <class Call, size_t... Axis>
static __global__ void for_each(const Call call, const ferry_shape shape) {
    constexpr int DEPTH = sizeof...(Axis);
    const int64_t count = shape.axes[DEPTH - 1].total;
    for (int64_t at = blockIdx.x * 256LL + threadIdx.x; at < count; at += gridDim.x * 256LL) {
        int64_t index[DEPTH], ordinal = at;
        for (int axis = DEPTH - 1; axis >= 0; axis--) {
            const ferry_shape_axis own = shape.axes[axis];
            const int64_t row =
                axis ? ferry_axis_row(own, ordinal, 0, shape.axes[axis - 1].total) : 0;
            index[axis] = ordinal - ferry_axis_offset(own, row) + own.lower;
            ordinal = row;
        }
        call(index[Axis]...);
    }
}

template <class Call, size_t... Axis>
static ferry_status run_on_cuda(const void *call, const ferry_shape *shape, cudaStream_t stream) {
    void *arguments[] = {const_cast<void *>(call), const_cast<ferry_shape *>(shape)};
    const int64_t blocks = (shape->axes[sizeof...(Axis) - 1].total + 255) / 256;
    const cudaError_t error = cudaLaunchKernel(
        reinterpret_cast<const void *>(for_each<Call, Axis...>),
        dim3(blocks < 65536 ? unsigned(blocks) : 65536), dim3(256), arguments, 0, stream);
    if (!error) return FERRY_OK;
    return ferry_fail(FERRY_ERROR_DEVICE, "the kernel could not be launched: %s",
                      cudaGetErrorString(error));
}
#endif

template <class Call, size_t... Axis> static ferry_code_ code_with(std::index_sequence<Axis...>) {
#ifdef __CUDACC__
    return {sizeof...(Axis), run_on_host<Call, Axis...>, run_on_cuda<Call, Axis...>};
#else
    return {sizeof...(Axis), run_on_host<Call, Axis...>, nullptr};
#endif
}

template <class Call> static ferry_code_ code_of() {
    static_assert(depth_of<Call>() <= FERRY_MAX_RANK,
                  "ferry: a launch needs kernel(arguments), or a lambda of 1 to 8 subscripts");
    return code_with<Call>(std::make_index_sequence<depth_of<Call>()>());
}

} // namespace detail
} // namespace ferry

#endif

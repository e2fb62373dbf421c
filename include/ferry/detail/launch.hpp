/* Turns a function object into a ferry_code_. The functions are static, because nvcc and a host
 * compiler make different ones of the same name. */
#ifndef FERRY_DETAIL_LAUNCH_HPP
#define FERRY_DETAIL_LAUNCH_HPP

#include <utility>

#ifdef __CUDACC__
#include "launch.cuh"
#endif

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

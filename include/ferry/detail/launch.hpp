/* Turns a function object into a ferry_code_, and launches it. */
#ifndef FERRY_DETAIL_LAUNCH_HPP
#define FERRY_DETAIL_LAUNCH_HPP

#include <utility>

#ifdef __CUDACC__
#include "launch.cuh"
#endif

namespace ferry {
namespace detail {

/* The fewest subscripts that a call takes. */
template <class Call, class... Subscripts> static constexpr size_t depth_of() {
    if constexpr (std::is_invocable<const Call &, int64_t, Subscripts...>::value ||
                  sizeof...(Subscripts) == FERRY_MAX_RANK)
        return 1 + sizeof...(Subscripts);
    else
        return depth_of<Call, int64_t, Subscripts...>();
}

/* An exception must not unwind through the library while other threads still use its frames. */
template <class Call, size_t... Axis>
/* NOLINTNEXTLINE(bugprone-exception-escape) */
static void run_on_host(const void *saved, const int64_t *index, int64_t count) noexcept {
    const Call &call = *static_cast<const Call *>(saved);
    const int64_t first[] = {index[Axis]...};
    for (int64_t step = 0; step < count; step++)
        call(first[Axis] + (Axis + 1 == sizeof...(Axis) ? step : 0)...);
}

template <class Call, size_t... Axis> static ferry_code_ code_of(std::index_sequence<Axis...>) {
#ifdef __CUDACC__
    return {FERRY_SWEEP_VERSION_, sizeof...(Axis), run_on_host<Call, Axis...>,
            run_on_cuda<Call, Axis...>, sizeof(Call)};
#else
    return {FERRY_SWEEP_VERSION_, sizeof...(Axis), run_on_host<Call, Axis...>, nullptr,
            sizeof(Call)};
#endif
}

/* nvcc and a host compiler make different functions of this, which the linker must not merge. */
#ifdef __CUDACC__
inline namespace with_cuda {
#else
inline namespace without_cuda {
#endif

struct launcher {
    int64_t failures;

    /* `Over` comes from the launch alone, so that its argument is converted as usual. */
    template <class Over, class Call>
    ferry_status
    run(ferry_status (*launch)(Over, ferry_code_, const void *, int64_t, const ferry_options *),
        std::common_type_t<Over> over, const Call &call, const ferry_options *options) const {
        constexpr size_t depth = depth_of<Call>();
        static_assert(depth <= FERRY_MAX_RANK,
                      "ferry: a launch needs kernel(arguments), or a lambda of 1 to 8 subscripts");
        return launch(over, code_of<Call>(std::make_index_sequence<depth>()), &call, failures,
                      options);
    }
};

} // inline namespace
} // namespace detail
} // namespace ferry

#endif

/* ferry_bind and ferry_into. A __device__ variable is known only to the copy of the CUDA runtime
 * that its own file links, so its address is looked up here, in the caller's file. */
#ifndef FERRY_DETAIL_BIND_H
#define FERRY_DETAIL_BIND_H

#define FERRY_NOT_BINDABLE_ "ferry: only a raw pointer variable that is not const can be bound"

#ifdef __cplusplus
extern "C" {
#endif

/* Returns a cudaError_t. */
typedef int (*ferry_symbol_finder_)(void **address, const void *symbol);

/* Stores the array's pointer in `host_variable` on the CPU backend, and in `symbol` on CUDA. */
FERRY_API ferry_status ferry_bind_variable_(void *host_variable, const void *symbol,
                                            ferry_symbol_finder_ find, const ferry_array *array,
                                            ferry_element element, int depth,
                                            const ferry_options *options);

FERRY_API ferry_status ferry_into_variable_(ferry_options *options, const void *symbol,
                                            ferry_symbol_finder_ find, size_t bytes);

#ifdef __cplusplus
}

namespace ferry {
namespace detail {

template <class T> struct pointee {
    using type = T;
    static const int depth = 0;
};
template <class T> struct pointee<T *> {
    using type = typename pointee<bare<T>>::type;
    static const int depth = pointee<bare<T>>::depth + 1;
};

template <class Pointer>
ferry_status bind(Pointer *host_variable, const void *symbol, ferry_symbol_finder_ find,
                  const ferry_array *array, const ferry_options *options) {
    static_assert(std::is_pointer<bare<Pointer>>::value && !std::is_const<Pointer>::value,
                  FERRY_NOT_BINDABLE_);
    using element = typename pointee<bare<Pointer>>::type;
    return ferry_bind_variable_(
        const_cast<void *>(address_in(host_variable)), symbol, find, array,
        ferry_make_element(sizeof(element), alignof(element), type_code<element>::value),
        pointee<bare<Pointer>>::depth, options);
}

#ifdef __CUDACC__
/* A failure is Ferry's to report, and must not be left for the caller's next cudaGetLastError. */
static inline int find_symbol(void **address, const void *symbol) {
    const bool was_clean = cudaPeekAtLastError() == cudaSuccess;
    const cudaError_t error = cudaGetSymbolAddress(address, symbol);
    if (error && was_clean) cudaGetLastError();
    return error;
}

/* What the CPU backend reads in place of a __device__ variable. */
template <class T, T *Variable> struct host_twin { static T value; };
template <class T, T *Variable> T host_twin<T, Variable>::value;
#endif

} // namespace detail
} // namespace ferry
#endif

#if defined(__CUDACC__)

#define FERRY_HOST_TWIN_(variable)                                                                 \
    (::ferry::detail::host_twin<decltype(variable), &variable>::value)
#define ferry_bind(variable, array, options)                                                       \
    ::ferry::detail::bind(&FERRY_HOST_TWIN_(variable), FERRY_ADDRESS_IN_(&(variable)),             \
                          ::ferry::detail::find_symbol, array, options)
#define ferry_into(options, variable)                                                              \
    ferry_into_variable_(options, FERRY_ADDRESS_IN_(&(variable)), ::ferry::detail::find_symbol,    \
                         sizeof(variable))

#elif defined(__cplusplus)

#define ferry_bind(variable, array, options)                                                       \
    ::ferry::detail::bind(&(variable), nullptr, nullptr, array, options)

#else

/* C has no recursion over types, so each level is peeled in turn, up to four stars. A level that is
 * no pointer stays as it is. */
#define FERRY_PEEL_(x) (*__builtin_choose_expr(FERRY_IS_POINTER_(x), (x), (__typeof__(x) *)0))
#define ferry_bind(variable, array, options)                                                       \
    __extension__({                                                                                \
        typedef __typeof__(*(variable)) ferry_level1_;                                             \
        typedef __typeof__(FERRY_PEEL_(*(ferry_level1_ *)0)) ferry_level2_;                        \
        typedef __typeof__(FERRY_PEEL_(*(ferry_level2_ *)0)) ferry_level3_;                        \
        typedef __typeof__(FERRY_PEEL_(*(ferry_level3_ *)0)) ferry_level4_;                        \
        FERRY_REQUIRE_(!FERRY_IS_POINTER_(*(ferry_level4_ *)0),                                    \
                       "ferry: in C, a bound variable has at most four stars");                    \
        FERRY_REQUIRE_(FERRY_IS_POINTER_(variable) && !FERRY_IS_CONST_(variable),                  \
                       FERRY_NOT_BINDABLE_);                                                       \
        ferry_bind_variable_(                                                                      \
            (void *)(uintptr_t) & (variable), NULL, NULL, array, FERRY_ELEMENT(ferry_level4_),     \
            1 + FERRY_IS_POINTER_(*(ferry_level1_ *)0) + FERRY_IS_POINTER_(*(ferry_level2_ *)0) +  \
                FERRY_IS_POINTER_(*(ferry_level3_ *)0),                                            \
            options);                                                                              \
    })

#endif

#endif

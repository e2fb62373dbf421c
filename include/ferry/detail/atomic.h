/* ferry_atomic_add, for each type that it takes. */
#ifndef FERRY_DETAIL_ATOMIC_H
#define FERRY_DETAIL_ATOMIC_H

#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ < 600
/* These GPUs, which CUDA 12 still supports, cannot add doubles atomically. */
static inline __device__ double ferry_device_add_(double *address, double value) {
    unsigned long long *bits = (unsigned long long *)address, seen = *bits, expected;
    do {
        expected = seen;
        seen = atomicCAS(bits, expected, __double_as_longlong(__longlong_as_double(seen) + value));
    } while (seen != expected);
    return __longlong_as_double(seen);
}
static inline __device__ float ferry_device_add_(float *address, float value) {
    return atomicAdd(address, value);
}
#else
#define ferry_device_add_ atomicAdd
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */
#ifdef __CUDA_ARCH__
#define FERRY_ADD_WHOLE_(T, Native) return (T)atomicAdd((Native *)address, (Native)value);
#define FERRY_ADD_REAL_(T, Native) return ferry_device_add_(address, value);
#else
#define FERRY_ADD_WHOLE_(T, Native) return __atomic_fetch_add(address, value, __ATOMIC_RELAXED);
#define FERRY_ADD_REAL_(T, Native)                                                                 \
    T seen, sum;                                                                                   \
    __atomic_load(address, &seen, __ATOMIC_RELAXED);                                               \
    do sum = seen + value;                                                                         \
    while (                                                                                        \
        !__atomic_compare_exchange(address, &seen, &sum, 1, __ATOMIC_RELAXED, __ATOMIC_RELAXED));  \
    return seen;
#endif

/* Each type's tag, the type that CUDA adds it as, and how the host adds it. */
#define FERRY_ATOMIC_TYPES_(X)                                                                     \
    X(int, int, int, FERRY_ADD_WHOLE_)                                                             \
    X(unsigned, unsigned, unsigned, FERRY_ADD_WHOLE_)                                              \
    X(long, long, unsigned long long, FERRY_ADD_WHOLE_)                                            \
    X(unsigned long, unsigned_long, unsigned long long, FERRY_ADD_WHOLE_)                          \
    X(long long, long_long, unsigned long long, FERRY_ADD_WHOLE_)                                  \
    X(unsigned long long, unsigned_long_long, unsigned long long, FERRY_ADD_WHOLE_)                \
    X(float, float, float, FERRY_ADD_REAL_)                                                        \
    X(double, double, double, FERRY_ADD_REAL_)

#ifdef __cplusplus
#define FERRY_ATOMIC_NAME_(tag) ferry_atomic_add
#else
#define FERRY_ATOMIC_NAME_(tag) ferry_atomic_add_##tag##_
#define FERRY_ATOMIC_CHOICE_(T, tag, Native, add) , T * : FERRY_ATOMIC_NAME_(tag)
#define ferry_atomic_add(address, value)                                                           \
    _Generic((address)FERRY_ATOMIC_TYPES_(FERRY_ATOMIC_CHOICE_))(address, value)
#endif

#define FERRY_ATOMIC_FUNCTION_(T, tag, Native, add)                                                \
    FERRY_INLINE T FERRY_ATOMIC_NAME_(tag)(T * address, T value) {                                 \
        add(T, Native)                                                                             \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* NOLINTNEXTLINE(readability-non-const-parameter): the builtins write through it */
FERRY_ATOMIC_TYPES_(FERRY_ATOMIC_FUNCTION_)

#endif

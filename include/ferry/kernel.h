/* Kernels that are written once and run wherever their array is.
 *
 *     FERRY_KERNEL(multiply, (i, j), (int **)a, (int)factor) {
 *         a[i][j] *= factor;
 *     }
 *
 *     if (ferry_for_each(array, multiply(ferry_pointer(array, int, 2), 3), NULL))
 *         die(ferry_last_error());
 *
 * nvcc builds this for both backends, and a C or C++ compiler builds it for the CPU backend. Your
 * own __global__ kernels need nothing from this header. */
#ifndef FERRY_KERNEL_H
#define FERRY_KERNEL_H

#if defined(__cplusplus) && __cplusplus < 201703L
#error "<ferry/kernel.h> needs C11 or C++17: compile with -std=c++17"
#endif

#include "detail/support.h"

#include "detail/atomic.h"
#include "detail/launch.h"

/* FERRY_KERNEL(name, (subscripts), (type)argument, ...) { body } defines a kernel at file scope,
 * with 1 to 8 subscripts, which are int64_t, and up to 16 arguments, which are passed by value.
 * name(arguments) does not run it: it makes a call to hand to one of the launches below.
 * Mark the functions that a body calls with FERRY_INLINE. */
#define FERRY_KERNEL(name, ...) FERRY_KERNEL_(name, FERRY_FIRST_(__VA_ARGS__, ~), __VA_ARGS__)

/* ferry_status ferry_for_each(const ferry_array *array, call, const ferry_options *options)
 *
 * Runs the call once for all the subscripts that the array has, from its lower bounds. On jagged
 * rows, (i) is every row and (i, j) every element. Padding is left out. The runs are parallel and
 * in no order, and each thread gets an equal share of them, whatever the rows' lengths.
 *
 * It is ordered like any other call, so with no stream it is finished when it returns. If a query
 * within `call` fails, such as ferry_pointer or ferry_deep_root, nothing runs, and that error is
 * returned.
 *
 * It can be captured into a CUDA graph. While that graph exists, a refresh cannot change the
 * array's lengths. */
#define ferry_for_each(array, ...) FERRY_LAUNCH_(ferry_for_each_, array, __VA_ARGS__)

/* ferry_status ferry_for_count(int64_t count, call, const ferry_options *options)
 *
 * The same for one subscript from 0 to count - 1, in the context that the options name. */
#define ferry_for_count(count, ...) FERRY_LAUNCH_(ferry_for_count_, count, __VA_ARGS__)

#ifdef __cplusplus
/* In C++ the call may be a lambda, for which nvcc needs --extended-lambda:
 * ferry_for_each(array, FERRY_LAMBDA(int64_t i, int64_t j) { a[i][j] *= 2; }, nullptr) */
#define FERRY_LAMBDA [=] FERRY_BOTH_
#endif

/* ferry_atomic_add(address, value) adds to a 32- or 64-bit integer, a float or a double that other
 * runs may add to as well, and returns what it held before. It orders no other access. */

/* `FERRY_GLOBAL int **rows;` at file scope is a __device__ variable that also works on the CPU
 * backend. Set it with ferry_bind(rows, array, NULL); a kernel reads it as ferry_global(rows). */
#ifdef __CUDACC__
#define FERRY_GLOBAL static __device__
#else
#define FERRY_GLOBAL static
#endif

#if defined(__CUDACC__) && !defined(__CUDA_ARCH__)
#define ferry_global(variable) FERRY_HOST_TWIN_(variable)
#else
#define ferry_global(variable) (variable)
#endif

/* ferry_append(appender, T, row, value) adds a value to a row of ferry_appender_of, whose elements
 * are T. It is 0 if the row was full or T has another size, which ferry_compact then reports. */
#define ferry_append(appender, T, row, ...)                                                        \
    __extension__({                                                                                \
        __typeof__(T) *ferry_slot_ = (__typeof__(T) *)ferry_claim_(appender, row, sizeof(T));      \
        if (ferry_slot_) *ferry_slot_ = (__VA_ARGS__);                                             \
        ferry_slot_ != NULL;                                                                       \
    })

/* A kernel has no status to fail with, so it leaves this as the first row's count. */
#define FERRY_WRONG_APPEND_ (1LL << 47)

FERRY_INLINE void *ferry_claim_(ferry_appender rows, int64_t row, size_t element_size) {
    if ((int64_t)element_size != rows.element_size) {
        rows.counts[0] = FERRY_WRONG_APPEND_;
        return NULL;
    }
    const int64_t slot = (int64_t)ferry_atomic_add(&rows.counts[row], 1);
    if (slot >= rows.width) return NULL;
    return (char *)rows.values + (size_t)(row * rows.width + slot) * element_size;
}

#endif

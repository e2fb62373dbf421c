/* Basic operations on arrays of 8- to 64-bit integers, float or double, in any layout.
 *
 * They are ordered like any other call. With a stream, only ferry_reduce and ferry_print block.
 * Padding is neither read nor written. Integers wrap round on overflow. A number is passed as long
 * double, which holds every value of these types exactly; one that an integer type cannot hold is
 * FERRY_ERROR_RANGE.
 *
 * Those that write to an existing array can be captured into a CUDA graph. While that graph exists,
 * a refresh cannot change the lengths of the call's arrays. */
#ifndef FERRY_OPS_H
#define FERRY_OPS_H

#include "ferry.h"

#include <stdio.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Sets every element to `value`. */
FERRY_API ferry_status ferry_fill(ferry_array *array, long double value,
                                  const ferry_options *options);

/* Sets the elements to first, first + step, first + 2 * step, ... in the order of their subscripts.
 */
FERRY_API ferry_status ferry_fill_counting(ferry_array *array, long double first, long double step,
                                           const ferry_options *options);

/* result = a * factor. `result` has a's type, lengths and lower bounds, and may be `a` itself. */
FERRY_API ferry_status ferry_scale(ferry_array *result, const ferry_array *a, long double factor,
                                   const ferry_options *options);

/* result = a + b, a - b and a * b, element by element. `b` has a's shape, or just its first axes,
 * and so one value a row: result[i][j] = a[i][j] + b[i]. The three have one type and one device,
 * and any layouts. `result` may be `a` or `b`, but must not otherwise overlap them. */
FERRY_API ferry_status ferry_add(ferry_array *result, const ferry_array *a, const ferry_array *b,
                                 const ferry_options *options);
FERRY_API ferry_status ferry_subtract(ferry_array *result, const ferry_array *a,
                                      const ferry_array *b, const ferry_options *options);
FERRY_API ferry_status ferry_multiply(ferry_array *result, const ferry_array *a,
                                      const ferry_array *b, const ferry_options *options);

/* A NaN in a row makes its result NaN. Floats are summed as double, in an order that depends only
 * on the backend, the type and the shape, so a sum is the same from run to run. */
typedef enum ferry_reduction {
    FERRY_SUM,     /* int64 or uint64 for integers; 0 for an empty row */
    FERRY_MINIMUM, /* the type's largest value, or infinity, for an empty row */
    FERRY_MAXIMUM, /* the type's lowest value, or -infinity, for an empty row */
    FERRY_MEAN     /* double for integers; NaN for an empty row */
} ferry_reduction;

/* Makes an array with one value for each row of the last axis. It has the other axes, or a single
 * element if there are none. The options apply to it as they do in ferry_convert. */
FERRY_API ferry_status ferry_reduce_rows(ferry_array **result, const ferry_array *array,
                                         ferry_reduction reduction, const ferry_options *options);

/* The same into an existing array of that shape, in any layout, which must not overlap `array`. If
 * it has another type, the values are converted as in ferry_convert, which may block on a stream.
 */
FERRY_API ferry_status ferry_reduce_rows_into(ferry_array *result, const ferry_array *array,
                                              ferry_reduction reduction,
                                              const ferry_options *options);

/* The same over all the elements, into a number on the host: `result` is a double *, an int *, ...
 * It converts as a download does, and blocks on a stream. Any layout but the packed one is packed
 * into a temporary array first. */
#define ferry_reduce(result, array, reduction, ...)                                                \
    ferry_typed_reduce(result, FERRY_CHECKED_ELEMENT_(*(result)), array, reduction, __VA_ARGS__)
FERRY_API ferry_status ferry_typed_reduce(void *result, ferry_element element,
                                          const ferry_array *array, ferry_reduction reduction,
                                          const ferry_options *options);

/* Writes an array's shape, layout and elements, leaving out the middle of a large one as NumPy
 * does. It takes any element type, fetches only what it shows, and blocks on a stream. */
FERRY_API ferry_status ferry_print(FILE *file, const ferry_array *array,
                                   const ferry_options *options);

#ifdef __cplusplus
}
#endif

#endif

/* What the operations ask of their arguments. `name` is an argument's, for the message. */
#ifndef COMPUTE_CHECK_H
#define COMPUTE_CHECK_H

#include "array/array.h"
#include "compute/numbers.h"

/* Refuses a NULL or invalid array, and one whose elements are no integers, floats or doubles. */
ferry_status check_numeric(const ferry_array *array, const char *name);

/* Refuses an array that does not have the device and type of `a`, and the lengths and lower bounds
 * of its first `rank` axes. */
ferry_status check_alike(const ferry_array *array, const char *name, const ferry_array *a,
                         int rank);

/* Refuses a result that does not have an array's device, and one element for each of its rows. */
ferry_status check_one_a_row(const ferry_array *result, const ferry_array *array);

/* Ends the message of a reduction that was refused in a capture with the call to use instead. */
ferry_status advise_on_capture(ferry_status status);

/* Refuses a value that an integer type cannot hold. */
ferry_status check_number(number *checked, long double value, const char *name, ferry_type type);

#endif

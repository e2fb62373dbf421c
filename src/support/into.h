/* options.into, for calls that make one array from another. */
#ifndef SUPPORT_INTO_H
#define SUPPORT_INTO_H

#include "support/error.h"
#include "support/integer.h"

/* Refuses memory that holds the source, which would be written while it is read. */
static inline ferry_status into_check_apart(const ferry_options *options,
                                            const ferry_array *source) {
    if (!options->into) return FERRY_OK;
    const ferry_shape shape = ferry_shape_of(source);
    const size_t bytes = ferry_info_of(source).value_bytes;
    const uintptr_t into = (uintptr_t)options->into;
    uintptr_t first = (uintptr_t)shape.values;
    for (const ferry_shape_axis *axis = shape.axes; axis < shape.axes + shape.rank; axis++)
        first += (uintptr_t)(min64(axis->stride, 0) * (axis->extent - 1) * shape.element_size);
    if (!bytes || (into < first ? first - into >= options->into_bytes : into - first >= bytes))
        return FERRY_OK;
    return FAIL(FERRY_ERROR_ARGUMENT,
                "options.into overlaps the array that the new one is made from");
}

#endif

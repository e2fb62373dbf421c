#include "compute/check.h"

#include "base/error.h"
#include "describe/element.h"

#include <inttypes.h>

ferry_status check_numeric(const ferry_array *array, const char *name) {
    if (!array) return FAIL(FERRY_ERROR_ARGUMENT, "the argument %s is NULL", name);
    TRY(array_check(array));
    const ferry_element element = array->layout.element;
    if (type_is_integer(element.type) || type_is_real(element.type)) return FERRY_OK;
    return FAIL(FERRY_ERROR_TYPE,
                "the argument %s holds %s, but the operations take integers, float32 and float64",
                name, element_name(element).text);
}

static ferry_status check_device(const ferry_array *array, const char *name, const ferry_array *a) {
    const device *own = array->context->device, *wanted = a->context->device;
    if (own->backend == wanted->backend && own->ordinal == wanted->ordinal) return FERRY_OK;
    return FAIL(FERRY_ERROR_ARGUMENT, "%s is on %s device %d, but a is on %s device %d", name,
                ferry_backend_name(own->backend->kind), own->ordinal,
                ferry_backend_name(wanted->backend->kind), wanted->ordinal);
}

static ferry_status check_lengths(const ferry_array *array, const char *name, const ferry_array *a,
                                  int rank) {
    outline_difference found = {0, 0, array->shape.axes[0].extent, a->shape.axes[0].extent};
    if (found.part_length == found.whole_length)
        found = outline_compare(array->outline, a->outline, 0, rank, a->context->workers);
    if (found.axis < 0) return FERRY_OK;
    return FAIL(FERRY_ERROR_SHAPE, "%s has length %" PRId64 " in %s, but %" PRId64 " in a",
                outline_name(a->outline, found.axis, found.row, a->layout.lower).text,
                found.part_length, name, found.whole_length);
}

ferry_status check_alike(const ferry_array *array, const char *name, const ferry_array *a,
                         int rank) {
    const layout *own = &array->layout, *wanted = &a->layout;
    TRY(check_device(array, name, a));
    if (own->element.type != wanted->element.type)
        return FAIL(FERRY_ERROR_TYPE, "%s holds %s, but a holds %s; ferry_convert changes a type",
                    name, element_name(own->element).text, element_name(wanted->element).text);
    if (own->rank != rank)
        return FAIL(FERRY_ERROR_SHAPE, "%s has %d axes, but a has %d", name, own->rank,
                    wanted->rank);
    for (int axis = 0; axis < rank; axis++)
        if (own->lower[axis] != wanted->lower[axis])
            return FAIL(FERRY_ERROR_SHAPE,
                        "axis %d starts at %" PRId64 " in %s, but at %" PRId64 " in a", axis,
                        own->lower[axis], name, wanted->lower[axis]);
    return check_lengths(array, name, a, rank);
}

ferry_status check_number(number *checked, long double value, const char *name, ferry_type type) {
    if (type_is_real(type)) {
        *checked = real_number((double)value);
        return FERRY_OK;
    }
    if (value >= -0x1p63L && value < 0x1p64L) {
        const bool negative = value < 0;
        uint64_t stored, bits = negative ? (uint64_t)(int64_t)value : (uint64_t)value;
        *checked = whole_number(bits);
        if ((negative ? (long double)(int64_t)bits : (long double)bits) == value &&
            store_whole(&stored, type, bits, negative))
            return FERRY_OK;
    }
    return FAIL(FERRY_ERROR_RANGE, "the %s, %.20Lg, does not fit %s", name, value,
                ferry_type_name(type));
}

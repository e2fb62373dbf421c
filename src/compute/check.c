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

/* An argument, and its name for messages. */
typedef struct named {
    const ferry_array *array;
    const char *name;
} named;

static ferry_status check_device(named one, named model) {
    const device *own = one.array->context->device, *wanted = model.array->context->device;
    if (own->backend == wanted->backend && own->ordinal == wanted->ordinal) return FERRY_OK;
    return FAIL(FERRY_ERROR_ARGUMENT, "%s is on %s device %d, but %s is on %s device %d", one.name,
                ferry_backend_name(own->backend->kind), own->ordinal, model.name,
                ferry_backend_name(wanted->backend->kind), wanted->ordinal);
}

static ferry_status check_lengths(named one, named model, int rank) {
    const ferry_array *own = one.array, *wanted = model.array;
    outline_difference found = {0, 0, own->shape.axes[0].extent, wanted->shape.axes[0].extent};
    if (found.part_length == found.whole_length)
        found = outline_compare(own->outline, wanted->outline, 0, rank, wanted->context->workers);
    if (found.axis < 0) return FERRY_OK;
    return FAIL(FERRY_ERROR_SHAPE, "%s has length %" PRId64 " in %s, but %" PRId64 " in %s",
                outline_name(wanted->outline, found.axis, found.row, wanted->layout.lower).text,
                found.part_length, one.name, found.whole_length, model.name);
}

static ferry_status check_axes(named one, named model, int rank) {
    const layout *own = &one.array->layout, *wanted = &model.array->layout;
    for (int axis = 0; axis < rank; axis++)
        if (own->lower[axis] != wanted->lower[axis])
            return FAIL(FERRY_ERROR_SHAPE,
                        "axis %d starts at %" PRId64 " in %s, but at %" PRId64 " in %s", axis,
                        own->lower[axis], one.name, wanted->lower[axis], model.name);
    return check_lengths(one, model, rank);
}

ferry_status check_alike(const ferry_array *array, const char *name, const ferry_array *a,
                         int rank) {
    const layout *own = &array->layout, *wanted = &a->layout;
    const named one = {array, name}, model = {a, "a"};
    TRY(check_device(one, model));
    if (own->element.type != wanted->element.type)
        return FAIL(FERRY_ERROR_TYPE, "%s holds %s, but a holds %s; ferry_convert changes a type",
                    name, element_name(own->element).text, element_name(wanted->element).text);
    if (own->rank != rank)
        return FAIL(FERRY_ERROR_SHAPE, "%s has %d axes, but a has %d", name, own->rank,
                    wanted->rank);
    return check_axes(one, model, rank);
}

ferry_status check_one_a_row(const ferry_array *result, const ferry_array *array) {
    const named one = {result, "result"}, model = {array, "array"};
    const int rank = array->layout.rank - 1;
    TRY(check_device(one, model));
    if (result->layout.rank != max64(rank, 1))
        return FAIL(FERRY_ERROR_SHAPE, "result has %d axes, but one value for each row makes %d",
                    result->layout.rank, (int)max64(rank, 1));
    if (rank) return check_axes(one, model, rank);
    if (result->shape.count == 1) return FERRY_OK;
    return FAIL(FERRY_ERROR_SHAPE, "result has %" PRId64 " elements, but array is a single row",
                result->shape.count);
}

ferry_status advise_on_capture(ferry_status status) {
    if (status != FERRY_ERROR_CAPTURE) return status;
    return FAIL(status, "%s, or capture ferry_reduce_rows_into", ferry_last_error());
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

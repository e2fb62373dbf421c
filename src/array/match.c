#include "array/match.h"

#include "base/error.h"
#include "describe/element.h"

#include <inttypes.h>

ferry_status match_kind(const ferry_array *array, const plan *data, direction way,
                        const ferry_options *options) {
    const ferry_element own = array->layout.element, host = data->form.element;
    if (data->form.rank != array->layout.rank)
        return FAIL(FERRY_ERROR_SHAPE, "the host data has rank %d, but the array has rank %d",
                    data->form.rank, array->layout.rank);
    if (element_equals(own, host)) return FERRY_OK;
    const ferry_element to = way == UPLOAD ? own : host, from = way == UPLOAD ? host : own;
    if (own.type == FERRY_OPAQUE || host.type == FERRY_OPAQUE ||
        type_is_complex(own.type) != type_is_complex(host.type))
        return FAIL(FERRY_ERROR_TYPE, "the host data holds %s, but the array holds %s",
                    element_name(host).text, element_name(own).text);
    if (host.type == array->host_type || options->type == to.type) return FERRY_OK;
    return FAIL(
        FERRY_ERROR_TYPE,
        "the host data holds %s, but the array holds %s; to convert from %s, set options.type "
        "to %s",
        element_name(host).text, element_name(own).text, element_name(from).text,
        element_name(to).text);
}

ferry_status match_bounds(const ferry_array *array, const plan *data) {
    for (int axis = 0; axis < data->form.rank; axis++)
        if (data->form.axes[axis].lower != array->layout.lower[axis])
            return FAIL(FERRY_ERROR_SHAPE,
                        "axis %d starts at %" PRId64 " on the host, but at %" PRId64
                        " in the array",
                        axis, data->form.axes[axis].lower, array->layout.lower[axis]);
    return FERRY_OK;
}

static ferry_status refuse_length(const plan *data, outline_difference difference) {
    if (!difference.axis)
        return FAIL(FERRY_ERROR_SHAPE,
                    "the host data has %" PRId64 " %s%s, but the array has %" PRId64,
                    difference.part_length, data->form.rank > 1 ? "row" : "element",
                    difference.part_length == 1 ? "" : "s", difference.whole_length);
    int64_t lower[FERRY_MAX_RANK];
    plan_first_subscripts(data, lower);
    return FAIL(FERRY_ERROR_SHAPE,
                "%s has length %" PRId64 " on the host, but %" PRId64 " in the array",
                outline_name(data->outline, difference.axis, difference.row, lower).text,
                difference.part_length, difference.whole_length);
}

ferry_status match_refuse_length(const plan *data, outline_difference difference) {
    const ferry_length_rule *rule = &data->form.axes[difference.axis].rule;
    const ferry_status status = refuse_length(data, difference);
    if (rule->kind != FERRY_LENGTH_FIXED || rule->longest <= rule->count ||
        difference.part_length > difference.whole_length)
        return status;
    return FAIL(status,
                "%s; for a crop, use ferry_download_part, ferry_refresh_part or an item's is_part",
                ferry_last_error());
}

static outline_difference compare_rows(const ferry_array *array, const plan *data, int64_t first) {
    return outline_compare(data->outline, array->outline, first, data->form.rank,
                           array->context->workers);
}

ferry_status match_whole(array_part *part, const ferry_array *array, const plan *data) {
    const int64_t rows = data->outline->levels[0].total, own = array->outline->levels[0].total;
    const outline_difference difference =
        rows == own ? compare_rows(array, data, 0) : (outline_difference){0, 0, rows, own};
    *part = (array_part){.shape = array->shape};
    if (difference.axis < 0) return match_bounds(array, data);
    const ferry_status status = match_refuse_length(data, difference);
    const int64_t lower = array->layout.lower[difference.axis];
    if (lower >= data->form.axes[difference.axis].lower) return status;
    return FAIL(status,
                "%s (from subscript %" PRId64
                "); to leave out ghost cells, use ferry_download_part or an item's is_part",
                ferry_last_error(), lower);
}

static ferry_status check_range(const ferry_array *array, int axis, int64_t origin, int64_t count,
                                int64_t *first) {
    const ferry_shape_axis *own = &array->shape.axes[axis];
    if (!__builtin_sub_overflow(origin, own->lower, first) && *first >= 0 &&
        *first <= own->extent - count)
        return FERRY_OK;
    return FAIL(FERRY_ERROR_SHAPE,
                "the part has %" PRId64 " entries of axis %d from %" PRId64
                " on, but the array's are %" PRId64 " to %" PRId64,
                count, axis, origin, own->lower, own->lower + own->extent - 1);
}

static ferry_status match_box(array_part *part, const ferry_array *array, const plan *data,
                              const int64_t *origin) {
    *part = (array_part){.shape = array->shape};
    ferry_shape *box = &part->shape;
    for (int axis = 0; axis < box->rank; axis++) {
        const level *lengths = &data->outline->levels[axis];
        if (lengths->total != size_product(lengths->rows, lengths->longest))
            return FAIL(FERRY_ERROR_SHAPE, "axis %d is jagged on the host, but not in the array",
                        axis);
        int64_t first;
        TRY(check_range(array, axis, origin[axis], lengths->longest, &first));
        box->axes[axis].extent = lengths->longest;
        box->values = address_plus(box->values, first * box->axes[axis].stride * box->element_size);
    }
    shape_settle(box);
    return FERRY_OK;
}

ferry_status match_part(array_part *part, const ferry_array *array, const plan *data,
                        const int64_t *origin) {
    int64_t own_origin[FERRY_MAX_RANK], first;
    plan_first_subscripts(data, own_origin);
    if (!origin) origin = own_origin;
    if (!array->layout.jagged_axes) return match_box(part, array, data, origin);
    for (int axis = 1; axis < data->form.rank; axis++)
        if (origin[axis] != array->layout.lower[axis])
            return FAIL(
                FERRY_ERROR_UNSUPPORTED,
                "a part of a jagged array is a range of axis 0, but this one starts at %" PRId64
                " on axis %d",
                origin[axis], axis);
    TRY(check_range(array, 0, origin[0], data->outline->levels[0].total, &first));
    const outline_difference difference = compare_rows(array, data, first);
    if (difference.axis >= 0) return refuse_length(data, difference);
    *part = (array_part){array->shape,
                         outline_first_element(array->outline, data->form.rank, first), first};
    return FERRY_OK;
}

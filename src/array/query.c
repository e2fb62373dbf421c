/* Questions about an array. None touches the device. */
#include "array/array.h"
#include "base/error.h"
#include "describe/element.h"

#include <inttypes.h>

static void *array_root(const ferry_array *self, int depth) {
    const layout *stored = &self->layout;
    if (depth > 1)
        return address_plus(self->index + stored->tables_at[0],
                            -stored->lower[0] * (int64_t)sizeof(void *));
    return stored->starts_axis < 0 ? address_plus(self->values, -layout_bias(stored, 0))
                                   : self->values;
}

/* C has no type for some elements, and a struct or array type may stand for a tuple of them. */
static bool can_point_at(const ferry_array *self, ferry_element wanted, int depth) {
    const layout *stored = &self->layout;
    const ferry_element own = stored->element;
    if (element_equals(own, wanted)) return true;
    const bool is_short_float = own.type == FERRY_FLOAT16 || own.type == FERRY_BFLOAT16;
    if (wanted.type == FERRY_UINT16) return is_short_float;
    if (wanted.type != FERRY_OPAQUE) return false;
    if (wanted.size == own.size && (is_short_float || type_is_complex(own.type))) return true;
    const int last = depth > 1 ? depth - 1 : stored->rank - 2;
    for (int axis = depth - 1; axis <= last && axis < stored->rank - 1; axis++)
        if ((int64_t)wanted.size == stored->strides[axis] * (int64_t)own.size &&
            stored->strides[stored->rank - 1] == 1)
            return true;
    return false;
}

static ferry_status refuse_depth(const layout *stored, int depth) {
    const ferry_status status = FERRY_ERROR_UNSUPPORTED;
    if (stored->depth > depth)
        return FAIL(status,
                    "a pointer of depth %d was asked for, but the array's has depth %d, the number "
                    "of its stars",
                    depth, stored->depth);
    if (stored->usual_depth == depth)
        return FAIL(status,
                    "the array has no pointer table of depth %d: in its layout those rows are not "
                    "contiguous, so use ferry_shape_of",
                    depth);
    return FAIL(status,
                "the array has no pointer table of depth %d: ask for one with options.depth = %d "
                "when making it",
                depth, depth);
}

/* A program that takes the values as one block would read the guards as elements. */
static ferry_status check_values(const ferry_array *self) {
    TRY(array_check(self));
    if (!self->layout.guard_bytes) return FERRY_OK;
    return FAIL(FERRY_ERROR_UNSUPPORTED,
                "FERRY_CHECK_OVERRUNS has put guards between this array's rows, so its values are "
                "not one block: make it with options.depth = 1, or unset the variable");
}

static ferry_status check_pointer(const ferry_array *self, ferry_element wanted, int depth) {
    TRY(depth == 1 ? check_values(self) : array_check(self));
    const layout *stored = &self->layout;
    if (depth < 1 || depth > stored->rank)
        return FAIL(FERRY_ERROR_SHAPE,
                    "a pointer of depth %d was asked for, but the array has rank %d", depth,
                    stored->rank);
    if (depth > 1 && depth != stored->depth) return refuse_depth(stored, depth);
    if (can_point_at(self, wanted, depth)) return FERRY_OK;
    return FAIL(FERRY_ERROR_TYPE, "a pointer to %s was asked for, but the array holds %s",
                element_name(wanted).text, element_name(stored->element).text);
}

ferry_status array_typed_root(void **root, const ferry_array *self, ferry_element element,
                              int depth) {
    TRY(check_pointer(self, element, depth));
    *root = array_root(self, depth);
    return FERRY_OK;
}

void *ferry_typed_pointer(const ferry_array *array, ferry_element element, int depth) {
    return error_note_query(check_pointer(array, element, depth)) ? NULL : array_root(array, depth);
}

ferry_shape ferry_shape_of(const ferry_array *array) {
    return error_note_query(array_check(array)) ? (ferry_shape){0} : array->shape;
}

void *ferry_values(const ferry_array *array) {
    return error_note_query(check_values(array)) ? NULL : array->values;
}

static ferry_status check_axis(const ferry_array *self, int axis) {
    TRY(array_check(self));
    if (axis >= 0 && axis < self->layout.rank) return FERRY_OK;
    return FAIL(FERRY_ERROR_ARGUMENT, "there is no axis %d: the array has %d", axis,
                self->layout.rank);
}

static ferry_status check_offsets(const ferry_array *self, int axis, bool of_32_bits) {
    TRY(check_axis(self, axis));
    if (!self->shape.axes[axis].offsets)
        return FAIL(FERRY_ERROR_ARGUMENT, "axis %d has a fixed length, and so no offsets", axis);
    if (!of_32_bits || self->layout.offsets32_at[axis] >= 0) return FERRY_OK;
    return FAIL(FERRY_ERROR_ARGUMENT,
                "the array has no 32-bit offsets: set options.offsets32 when making it");
}

const int64_t *ferry_offsets(const ferry_array *array, int axis) {
    if (error_note_query(check_offsets(array, axis, false))) return NULL;
    return array->shape.axes[axis].offsets;
}

const int32_t *ferry_offsets32(const ferry_array *array, int axis) {
    if (error_note_query(check_offsets(array, axis, true))) return NULL;
    return (const int32_t *)(array->offsets + array->layout.offsets32_at[axis]);
}

ferry_info ferry_info_of(const ferry_array *array) {
    if (!array) return (ferry_info){0};
    const layout *stored = &array->layout;
    const device *target = array->context->device;
    const bool is_batch = stored->starts_axis < 0 && stored->rank > 2;
    return (ferry_info){.element = stored->element,
                        .context = array->context,
                        .backend = target->backend->kind,
                        .device = target->ordinal,
                        .layout = stored->kind,
                        .rank = stored->rank,
                        .depth = stored->depth,
                        .valid = array->valid,
                        .text = array->text,
                        .rows = array->shape.axes[0].extent,
                        .count = array->shape.count,
                        .leading_dimension = stored->leading_dimension,
                        .batch_stride = is_batch ? stored->strides[stored->rank - 3] : 0,
                        .value_bytes = (size_t)layout_value_bytes(stored),
                        .device_bytes = (size_t)array->device_bytes};
}

static int64_t start_of(const ferry_array *self, int64_t row) {
    const layout *stored = &self->layout;
    return level_offset(
        stored->packed ? &self->outline->levels[stored->starts_axis] : &self->starts, row);
}

ferry_status ferry_row_of(ferry_row *row, const ferry_array *array, int count,
                          const int64_t *index) {
    REQUIRE(row);
    *row = (ferry_row){0};
    TRY(check_axis(array, count));
    if (count) REQUIRE(index);
    const layout *stored = &array->layout;
    int64_t number = 0, position = 0;
    /* Below the row asked for, the walk goes on to its first element. */
    for (int axis = 0; axis < stored->rank; axis++) {
        const level *lengths = &array->outline->levels[axis];
        const int64_t length = axis <= count ? level_length(lengths, number) : 0;
        const uint64_t entry =
            axis < count ? (uint64_t)index[axis] - (uint64_t)stored->lower[axis] : 0;
        if (axis < count && entry >= (uint64_t)length)
            return FAIL(FERRY_ERROR_ARGUMENT, "there is no %s: %s has length %" PRId64,
                        ferry_name_row(axis + 1, index).text, ferry_name_row(axis, index).text,
                        length);
        if (axis == count) row->length = length;
        position += ((axis == stored->starts_axis ? start_of(array, number) : 0) + (int64_t)entry) *
                    stored->strides[axis];
        number = level_offset(lengths, number) + (int64_t)entry;
    }
    row->address = address_plus(array->values, position * (int64_t)stored->element.size);
    row->stride = stored->strides[count];
    return FERRY_OK;
}

ferry_status ferry_read_lengths(int64_t *lengths, const ferry_array *array, int axis, int64_t first,
                                int64_t count) {
    TRY(check_axis(array, axis));
    const level *own = &array->outline->levels[axis];
    if (first < 0 || count < 0 || first > own->rows - count)
        return FAIL(FERRY_ERROR_ARGUMENT,
                    "%" PRId64 " rows from row %" PRId64
                    " were asked for, but axis %d has %" PRId64,
                    count, first, axis, own->rows);
    if (count) REQUIRE(lengths);
    for (int64_t i = 0; i < count; i++) lengths[i] = level_length(own, first + i);
    return FERRY_OK;
}

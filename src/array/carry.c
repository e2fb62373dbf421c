#include "array/carry.h"

#include "array/index.h"
#include "base/error.h"
#include "transfer/rows.h"

ferry_status carriage_prepare(carriage *self, const ferry_work *work, const ferry_array *array,
                              const plan *data, direction way, bool is_fresh) {
    self->work = work;
    self->array = array;
    self->data = *data;
    self->place.direction = way;
    self->elements = (segment){0};
    if (array->layout.jagged_axes || !plan_sort_axes(&self->data, &self->sorted, self->order))
        for (int axis = 0; axis < data->form.rank; axis++) self->order[axis] = axis;
    return rows_segment(&self->elements, &self->data, way, is_fresh, work->context->workers);
}

/* The host is read in its own memory order, and the device puts each element in its place. */
static array_part in_host_order(const carriage *self, array_part part) {
    if (self->data.outline != &self->sorted) return part;
    array_part sorted = part;
    for (int axis = 0; axis < part.shape.rank; axis++)
        sorted.shape.axes[axis] = part.shape.axes[self->order[axis]];
    shape_settle(&sorted.shape);
    return sorted;
}

static ferry_row_name name_element(const carriage *self, int64_t ordinal) {
    const int rank = self->data.form.rank;
    int64_t lower[FERRY_MAX_RANK], sorted[FERRY_MAX_RANK], subscripts[FERRY_MAX_RANK];
    plan_first_subscripts(&self->data, lower);
    outline_subscripts(sorted, self->data.outline, rank, ordinal - self->place.part.first_element,
                       lower);
    for (int axis = 0; axis < rank; axis++) subscripts[self->order[axis]] = sorted[axis];
    return ferry_name_row(rank, subscripts);
}

static bool has_padding(const ferry_array *array) {
    const bool is_spare = array->layout.kind == FERRY_PACKED && array->shape.packed;
    return !array->is_wrapped && !is_spare && array->layout.value_slots > array->shape.count;
}

static ferry_status upload_with_index(const ferry_array *array, const ferry_work *work,
                                      const segment *elements, bool fill_values) {
    index_builder builder;
    builder.work = work;
    builder.array = array;
    segment segments[MAX_SEGMENTS];
    int count = 0;
    if (fill_values || has_padding(array)) segments[count++] = fill_segment(&builder);
    /* The index goes first, while the threads start gathering, unless its kernels may have to wait
     * for the caller's. */
    const bool elements_first =
        elements->device && !count && !work->waits && !index_is_built_on_host(array);
    if (elements_first) segments[count++] = *elements;
    count += index_segments(&segments[count], &builder);
    if (!elements_first) segments[count++] = *elements;
    return work_transfer(work, UPLOAD, segments, count);
}

ferry_status carriage_run(carriage *self, array_part part, bool builds_index) {
    placement *place = &self->place;
    const ferry_element own = self->array->layout.element, host = self->data.form.element;
    const bool uploads = place->direction == UPLOAD;
    place->part = in_host_order(self, part);
    TRY(conversion_start(&place->conversion, self->work, uploads ? own : host,
                         uploads ? host : own));
    placement_apply(&self->elements, place);
    ferry_status status = builds_index
                              ? upload_with_index(self->array, self->work, &self->elements, false)
                              : work_transfer(self->work, place->direction, &self->elements, 1);
    int64_t ordinal;
    status = conversion_finish(&place->conversion, status, &ordinal);
    return ordinal < 0 ? status
                       : conversion_report(&place->conversion, name_element(self, ordinal));
}

ferry_status array_initialise(ferry_array *self, const ferry_work *work, bool fill_values) {
    return upload_with_index(self, work, &(segment){0}, fill_values);
}

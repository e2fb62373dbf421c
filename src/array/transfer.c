#include "array/transfer.h"

#include "base/error.h"
#include "transfer/rows.h"

void array_transfer_open(array_transfer *self, const ferry_work *work, array_action action,
                         ferry_array *array) {
    self->work = work;
    self->action = action;
    self->array = array;
    self->lengths = NULL;
    self->builds_index = action == ARRAY_UPLOAD;
    self->is_reshaped = self->is_text = self->has_started = false;
    self->place.direction = array_direction(action);
    self->place.conversion.fault = (fault_word){0};
    self->elements = (segment){0};
}

/* The host is read in its own memory order, and the device puts each element in its place. */
static array_part in_host_order(const array_transfer *self, array_part part) {
    if (self->data.outline != &self->sorted) return part;
    array_part sorted = part;
    for (int axis = 0; axis < part.shape.rank; axis++)
        sorted.shape.axes[axis] = part.shape.axes[self->order[axis]];
    shape_settle(&sorted.shape);
    return sorted;
}

/* The ordinal counts from the start of the host data. */
static ferry_row_name name_element(const array_transfer *self, int64_t ordinal) {
    const int rank = self->data.form.rank;
    int64_t lower[FERRY_MAX_RANK], sorted[FERRY_MAX_RANK], subscripts[FERRY_MAX_RANK];
    plan_first_subscripts(&self->data, lower);
    outline_subscripts(sorted, self->data.outline, rank, ordinal, lower);
    for (int axis = 0; axis < rank; axis++) subscripts[self->order[axis]] = sorted[axis];
    return ferry_name_row(rank, subscripts);
}

/* An earlier queued download may still be bringing the values that are to be checked. */
static ferry_status check_host_values(array_transfer *self) {
    if (!self->place.conversion.fault.lowest) return FERRY_OK;
    if (!self->work->waits && queued_downloads_exist())
        TRY(work_wait(self->work, self->work->stream));
    int64_t ordinal;
    TRY(conversion_check_host(&self->place.conversion, &self->elements, &ordinal));
    return ordinal < 0 ? FERRY_OK
                       : conversion_report(&self->place.conversion, name_element(self, ordinal));
}

ferry_status array_transfer_prepare(array_transfer *self, array_part part, bool is_fresh) {
    const direction way = self->place.direction;
    const ferry_element own = self->array->layout.element, host = self->data.form.element;
    self->place.part = part;
    if (self->array->layout.jagged_axes || !plan_sort_axes(&self->data, &self->sorted, self->order))
        for (int axis = 0; axis < self->data.form.rank; axis++) self->order[axis] = axis;
    TRY(rows_segment(&self->elements, &self->data, way, is_fresh, self->work->context->workers));
    TRY(conversion_start(&self->place.conversion, self->work, way == UPLOAD ? own : host,
                         way == UPLOAD ? host : own));
    return way == UPLOAD && !is_fresh ? check_host_values(self) : FERRY_OK;
}

static void adopt_lengths(ferry_array *array) {
    outline *old = array->outline;
    array->outline = array->spare;
    array->spare = old;
    const level old_starts = array->starts;
    array->starts = array->spare_starts;
    array->spare_starts = old_starts;
    array_update_shape(array);
}

static ferry_status check_device_values(void *user, int64_t offset, int64_t bytes, char *staged,
                                        queue *in) {
    (void)offset, (void)bytes, (void)staged;
    const array_transfer *self = user;
    const placement *place = &self->place;
    return conversion_check(&place->conversion, &place->part.shape, place->part.first_element,
                            self->data.bytes / (int64_t)self->data.form.element.size, in);
}

/* The check has ended before any byte arrives, so a download writes everything or nothing. */
static ferry_status scatter_if_all_fit(void *host, const host_range *range) {
    array_transfer *self = host;
    if (__atomic_load_n(self->place.conversion.fault.is_set, __ATOMIC_RELAXED)) return FERRY_OK;
    return rows_move(&self->data, range);
}

ferry_status array_transfer_segments(array_transfer *self, segment segments[MAX_SEGMENTS],
                                     int *count) {
    ferry_array *array = self->array;
    segment *elements = &self->elements;
    if (self->is_reshaped) {
        adopt_lengths(array);
        self->place.part.shape = array->shape;
    }
    if (self->action == ARRAY_REFRESH) array->text = self->is_text;
    self->has_started = true;
    self->place.part = in_host_order(self, self->place.part);
    placement_apply(elements, &self->place);
    if (self->builds_index)
        return index_segments(segments, count, &self->index, self->work, array, elements, false);
    *count = 0;
    if (self->action == ARRAY_DOWNLOAD && self->place.conversion.fault.lowest) {
        segments[(*count)++] = (segment){.arrange = check_device_values, .user = self};
        elements->block = NULL;
        elements->move = scatter_if_all_fit;
        elements->host = self;
    }
    segments[(*count)++] = *elements;
    return FERRY_OK;
}

ferry_status array_transfer_finish(array_transfer *self, ferry_status status) {
    int64_t ordinal;
    status = conversion_finish(&self->place.conversion, status, &ordinal);
    if (ordinal >= 0)
        conversion_report(&self->place.conversion,
                          name_element(self, ordinal - self->place.part.first_element));
    if (self->has_started && self->builds_index) index_close(&self->index);
    if (self->has_started && self->action == ARRAY_REFRESH) self->array->valid = !status;
    outline_release(self->lengths);
    return status;
}

ferry_status array_transfer_run(array_transfer *self, ferry_status status) {
    segment segments[MAX_SEGMENTS];
    int count;
    if (!status) status = array_transfer_segments(self, segments, &count);
    if (!status) status = work_transfer(self->work, self->place.direction, segments, count);
    return array_transfer_finish(self, status);
}

#include "array/transfer.h"

#include "base/error.h"
#include "describe/element.h"
#include "transfer/rows.h"

void array_transfer_open(array_transfer *self, const ferry_work *work, array_action action,
                         ferry_array *array) {
    memset(self, 0, offsetof(array_transfer, index));
    self->array = array;
    self->action = action;
    self->builds_index = action == ARRAY_UPLOAD;
    self->sends_offsets = true;
    self->work = work;
    self->source = NULL;
    self->gate = NULL;
    self->lengths = NULL;
    self->own_offsets = NULL;
    self->fetched = (fetched_copies){0};
    self->place.direction = array_direction(action);
    self->place.conversion.fault = (fault_word){0};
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

/* Ends a conversion, and names the value that did not fit, if there was one. */
static ferry_status end_conversion(array_transfer *self, ferry_status status) {
    int64_t ordinal;
    status = conversion_finish(&self->place.conversion, status, &ordinal);
    self->place.conversion.fault = (fault_word){0};
    if (ordinal < 0) return status;
    return conversion_report(&self->place.conversion,
                             name_element(self, ordinal - self->place.part.first_element));
}

/* An earlier queued download may still be bringing the values that are to be checked. */
static ferry_status check_host_values(array_transfer *self) {
    if (self->work->is_queued && queued_downloads_exist()) TRY(work_wait_for_earlier(self->work));
    return array_transfer_check_host(self);
}

ferry_status array_transfer_check_host(const array_transfer *self) {
    int64_t ordinal;
    TRY(conversion_check_host(&self->place.conversion, &self->elements, &ordinal));
    return ordinal < 0 ? FERRY_OK
                       : conversion_report(&self->place.conversion, name_element(self, ordinal));
}

static ferry_status check_values_step(void *self, int64_t offset, int64_t bytes, char *staged,
                                      queue *in) {
    (void)offset, (void)bytes, (void)staged;
    return array_transfer_check_values(self, in);
}

/* Values on the device are checked there, which needs the work before them to have ended. */
static ferry_status check_device_values(array_transfer *self) {
    TRY(work_wait_for_earlier(self->work));
    TRY(array_wait_for_tasks(self->array, self->work));
    const ferry_status status = work_transfer(
        self->work, UPLOAD, &(segment){.arrange = check_values_step, .user = self}, 1);
    return status || *self->place.conversion.fault.is_set ? end_conversion(self, status) : FERRY_OK;
}

ferry_status array_transfer_check_values(const array_transfer *self, queue *in) {
    const placement *place = &self->place;
    return conversion_check(&place->conversion, &place->part.shape, place->part.first_element,
                            self->data.bytes / (int64_t)self->data.form.element.size, in);
}

static ferry_status open_host_side(array_transfer *self) {
    if (self->fills_values) return FERRY_OK;
    if (self->source) return self->source->open(&self->elements, &self->data);
    return rows_segment(&self->elements, &self->data, self->place.direction, self->is_fresh,
                        self->work->context->workers);
}

ferry_status array_transfer_prepare(array_transfer *self, array_part part, bool is_fresh) {
    const direction way = self->place.direction;
    const ferry_element own = self->array->layout.element, host = self->data.form.element;
    if (self->array->layout.jagged_axes || self->source ||
        !plan_sort_axes(&self->data, &self->sorted, self->order))
        for (int axis = 0; axis < self->data.form.rank; axis++) self->order[axis] = axis;
    self->place.part = self->action == ARRAY_UPLOAD ? part : in_host_order(self, part);
    self->is_on_device = self->data.is_on_device && !self->fills_values;
    const ferry_element to = way == UPLOAD ? own : host, from = way == UPLOAD ? host : own;
    if (self->gate)
        self->place.conversion = conversion_behind_gate(self->work, to, from, *self->gate);
    else
        TRY(conversion_start(&self->place.conversion, self->work, to, from));
    self->is_fresh =
        is_fresh && !(self->is_deferred && !self->is_on_device && array_transfer_may_not_fit(self));
    if (self->is_on_device)
        TRY(device_rows_open(&self->rows, &self->elements, &self->data, &self->place,
                             self->array->outline));
    else if (!self->is_fresh)
        TRY(open_host_side(self));
    self->is_prepared = true;
    if (!array_transfer_may_not_fit(self) || self->is_fresh || self->gate) return FERRY_OK;
    if (way == UPLOAD && self->is_on_device)
        return FAIL(FERRY_ERROR_UNSUPPORTED,
                    "%s on the device might not fit %s, and can be checked only by an upload with "
                    "no options.into",
                    element_name(host).text, element_name(own).text);
    if (way == UPLOAD) return check_host_values(self);
    /* A queued download cannot wait for its check, so that is left to its transfer. */
    return self->work->is_queued && !self->is_on_device ? FERRY_OK : check_device_values(self);
}

static void adopt_lengths(array_transfer *self) {
    ferry_array *array = self->array;
    outline_release(array->spare);
    array->spare = array->outline;
    array->outline = outline_retain(self->lengths);
    const level old_starts = array->starts;
    array->starts = array->spare_starts;
    array->spare_starts = old_starts;
    if (!self->own_offsets) return;
    /* The new buffer is a child of the old, and holds the share that the array had. */
    array->memory->owners--;
    array->memory = self->own_offsets;
    array->offsets = array->memory->block.address;
    array->offset_sharers = 1;
    array->device_bytes += array->memory->block.bytes;
    self->own_offsets = NULL;
}

/* The check has ended before any byte arrives, so a download writes everything or nothing. */
static ferry_status scatter_if_all_fit(void *host, const host_range *range) {
    array_transfer *self = host;
    if (__atomic_load_n(self->place.conversion.fault.is_set, __ATOMIC_RELAXED)) return FERRY_OK;
    return rows_move(&self->data, range);
}

/* A copy may run on past a whole array's elements, unless its fill, a guard or someone else's
 * memory lies there. */
static const void *allocation_of(const array_transfer *self) {
    const ferry_array *array = self->array;
    const bool is_whole = self->place.part.shape.count == array->shape.count &&
                          self->elements.bytes == array->shape.count * array->shape.element_size;
    return is_whole && !array->made_with.into && !array->is_wrapped && !array->layout.guard_bytes &&
                   !array_has_padding(array)
               ? array->memory
               : NULL;
}

ferry_status array_transfer_commit(array_transfer *self) {
    ferry_array *array = self->array;
    segment *elements = &self->elements;
    /* Only now, so that data too large for the device is refused before any row is looked at. */
    if (self->is_fresh && !self->is_on_device) TRY(open_host_side(self));
    if (self->is_reshaped) adopt_lengths(self);
    if (self->action == ARRAY_UPLOAD) self->sends_offsets = array->offsets == array->index;
    if (self->is_reshaped || self->action == ARRAY_UPLOAD) {
        array_update_shape(array);
        self->place.part = (array_part){.shape = array->shape};
        if (elements->bytes) self->place.part = in_host_order(self, self->place.part);
    }
    /* Several items may be parts of one array. */
    if (self->action == ARRAY_REFRESH)
        __atomic_store_n(&array->text, self->is_text, __ATOMIC_RELAXED);
    self->is_committed = true;
    if (!self->is_on_device) placement_apply(elements, &self->place);
    if (elements->device) elements->allocation = allocation_of(self);
    if (self->action == ARRAY_DOWNLOAD && self->work->is_queued && !self->is_on_device &&
        array_transfer_may_not_fit(self)) {
        elements->block = NULL;
        elements->move = scatter_if_all_fit;
        elements->host = self;
    }
    return self->builds_index ? index_open(&self->index, self->work, array, self->sends_offsets,
                                           self->fills_values, elements->device != NULL)
                              : FERRY_OK;
}

ferry_status array_transfer_conclude(array_transfer *self, ferry_status status) {
    if (array_transfer_may_not_fit(self) && !self->gate) status = end_conversion(self, status);
    if (!self->own_offsets) return status;
    saved_error before;
    error_set_aside(&before);
    buffer_discard(self->own_offsets);
    error_put_back(&before);
    return status;
}

void array_transfer_finish(array_transfer *self, ferry_status status) {
    if (self->is_committed && self->builds_index) index_close(&self->index);
    if (self->is_committed && self->action == ARRAY_REFRESH && !self->gate)
        __atomic_store_n(&self->array->valid, !status, __ATOMIC_RELAXED);
    outline_release(self->lengths);
    fetched_free(&self->fetched);
}

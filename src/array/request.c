/* Measures the data of an upload, refresh or download, and checks it against the array. */
#include "array/guards.h"
#include "array/transfer.h"
#include "backend/rules/convert.h"
#include "base/error.h"
#include "context/hold.h"
#include "describe/element.h"
#include "plan/guards.h"

/* The message is never shown: the calling thread starts the item again. */
static ferry_status require_caller(const preparer *on, bool is_needed) {
    return is_needed && !on->is_caller ? FAIL(FERRY_ERROR_UNSUPPORTED, "left to the caller")
                                       : FERRY_OK;
}

static ferry_status reach(void *user, const void *address, bool *is_on_device) {
    preparer *on = user;
    *is_on_device = false;
    if (memo_classify(&on->addresses, address) == MEMORY_HOST) return FERRY_OK;
    TRY(require_caller(on, true));
    return work_reach_host(on->addresses.work, address, is_on_device);
}

static ferry_status fetch(void *user, void *to, const void *from, int64_t bytes) {
    return array_fetch_lengths(((const preparer *)user)->addresses.work, to, from, bytes);
}

/* A whole refresh measures into the array's spare outline, so that repeating it allocates nothing.
 */
static ferry_status take_outline(array_transfer *self, bool uses_spare) {
    if (!uses_spare) return outline_create(&self->lengths);
    ferry_array *array = self->array;
    if (array->spare && array->spare->owners > 1) {
        outline_release(array->spare);
        array->spare = NULL;
    }
    if (!array->spare) TRY(outline_create(&array->spare));
    self->lengths = outline_retain(array->spare);
    return FERRY_OK;
}

static bool has_axes_of(const array_transfer *previous, unsigned jagged_axes, bool must_match) {
    if (previous->data.outline != previous->lengths) return false;
    for (int axis = 0; must_match && axis < previous->data.form.rank; axis++)
        if (level_is_jagged(&previous->lengths->levels[axis]) != (jagged_axes >> axis & 1))
            return false;
    return true;
}

static ferry_status measure(array_transfer *self, const array_request *request,
                            const array_transfer *previous, preparer *on) {
    const bool is_whole_refresh = self->action == ARRAY_REFRESH && !request->is_part;
    const unsigned jagged_axes = is_whole_refresh ? self->array->layout.jagged_axes : 0;
    TRY(require_caller(on, previous));
    self->follows_previous = previous && has_axes_of(previous, jagged_axes, is_whole_refresh);
    if (self->follows_previous) {
        self->lengths = outline_retain(previous->lengths);
        return plan_of_member(&self->data, &previous->data, request->host);
    }
    TRY(take_outline(self, is_whole_refresh));
    const plan_tools tools = {.workers = self->work->context->workers,
                              .user = on,
                              .reach = reach,
                              .fetch = fetch,
                              .kept = &self->fetched,
                              .shape_only = request->is_reset,
                              .jagged_axes = jagged_axes};
    if (self->source)
        return self->source->measure(&self->data, self->lengths, request->host, &tools);
    return plan_measure(&self->data, self->lengths, request->host, &tools);
}

static ferry_status match_types(const array_transfer *self, const array_request *request) {
    const ferry_options *options = request->options;
    const ferry_element own = self->array->layout.element, host = self->data.form.element;
    const ferry_status status =
        match_kind(self->array, &self->data, self->place.direction, options);
    if (request->is_part && self->data.form.rank < self->array->layout.rank)
        return FAIL(status, "%s; a part has every axis, so give a face one of length 1",
                    ferry_last_error());
    TRY(status);
    if (!options->type || options->type == own.type || options->type == host.type) return FERRY_OK;
    return FAIL(FERRY_ERROR_TYPE,
                "options.type is %s, but the host data holds %s, and the array %s",
                ferry_type_name(options->type), element_name(host).text, element_name(own).text);
}

static bool holds_text(const array_transfer *self) {
    return self->source ? self->source->is_text : form_is_text(&self->data.form);
}

static ferry_status lay_out(array_transfer *self, const ferry_options *options) {
    array_spec spec = array_spec_of_plan(&self->data, self->lengths);
    spec.text = holds_text(self);
    spec.wants_guards = !self->source && guards_are_wanted();
    return array_lay_out(&self->array, self->work, &spec, options);
}

static ferry_status match_download(array_transfer *self, const array_request *request,
                                   array_part *part) {
    if (request->host->read_only || self->source)
        return FAIL(FERRY_ERROR_ARGUMENT,
                    "the host data is const, so nothing can be downloaded to it");
    TRY(match_types(self, request));
    return request->is_part ? match_part(part, self->array, &self->data, request->origin)
                            : match_whole(part, self->array, &self->data);
}

/* An axis that the array has fixed stays so, whatever rule the host gives it. */
static ferry_status keep_fixed_axes(const ferry_array *array, const plan *data, outline *lengths) {
    for (int axis = 1; axis < data->form.rank; axis++) {
        if (layout_is_jagged(&array->layout, axis)) continue;
        level *fresh = &lengths->levels[axis];
        const level fixed = {.longest = array->outline->levels[axis].longest};
        const int64_t row =
            level_difference(fresh, 0, &fixed, 0, fresh->rows, array->context->workers);
        if (row >= 0)
            return match_refuse_length(
                data, (outline_difference){axis, row, level_length(fresh, row), fixed.longest});
        TRY(level_set_fixed(fresh, fresh->rows, fixed.longest));
    }
    return FERRY_OK;
}

static bool has_same_lengths(const ferry_array *array, const plan *data) {
    return data->outline->levels[0].total == array->outline->levels[0].total &&
           outline_compare(data->outline, array->outline, 0, data->form.rank,
                           array->context->workers)
                   .axis < 0;
}

static ferry_status admit_lengths(array_transfer *self) {
    ferry_array *array = self->array;
    array_part unused;
    /* Others rely on these lengths: the owner of wrapped memory, or an appender. */
    if (array->is_wrapped || array->layout.counts_at >= 0 || self->gate)
        return match_whole(&unused, array, &self->data);
    if (array->pins) {
        const ferry_status status = match_whole(&unused, array, &self->data);
        return FAIL(status, "%s; the lengths cannot change while the array is pinned",
                    ferry_last_error());
    }
    if (array->arrow_buffers)
        return FAIL(
            FERRY_ERROR_SHAPE,
            "the lengths cannot change while an Arrow export shares them: release it first");
    if (hold_outlasts_wait(&array->holds))
        return FAIL(FERRY_ERROR_SHAPE,
                    "the lengths cannot change while a graph that was captured with them exists: "
                    "destroy it, refresh, and capture it again");
    TRY(keep_fixed_axes(array, &self->data, self->lengths));
    /* A task may still be sending the starts that are about to be measured over. */
    if (array->layout.starts_at >= 0) TRY(array_wait_for_tasks(array, self->work));
    return layout_admit(&array->layout, &array->spare_starts, self->lengths,
                        array->context->workers);
}

static ferry_status match_refresh(array_transfer *self, const array_request *request,
                                  array_part *part) {
    const ferry_array *array = self->array;
    const plan *data = &self->data;
    TRY(match_types(self, request));
    self->is_text = holds_text(self) && array->layout.element.size == 1;
    if (request->is_part || self->gate) self->is_text &= array->text;
    if (request->is_part) return match_part(part, array, data, request->origin);
    const bool has_gaps = !array->shape.packed || array->layout.value_slots > array->shape.count;
    if (request->is_reset && array->is_wrapped && has_gaps)
        return FAIL(FERRY_ERROR_UNSUPPORTED,
                    "wrapped memory with gaps or in another order cannot be reset: use ferry_fill");
    *part = (array_part){.shape = array->shape};
    TRY(match_bounds(array, data));
    self->is_reshaped = !has_same_lengths(array, data);
    self->fills_values = request->is_reset;
    self->builds_index = self->is_reshaped || self->fills_values || !array->valid;
    self->sends_offsets = self->is_reshaped || !array->valid;
    return self->is_reshaped ? admit_lengths(self) : FERRY_OK;
}

static ferry_status check_request(const array_transfer *self, array_request *request,
                                  const preparer *on) {
    const ferry_array *array = self->array;
    if (self->action == ARRAY_UPLOAD) {
        TRY(options_settle(&request->options, OPTIONS_NEW, NULL));
        return require_caller(on, request->options->into);
    }
    /* A whole refresh is the one call that an invalid array takes. */
    if (!array) return array_check(NULL);
    if (self->action != ARRAY_REFRESH || request->is_part || self->gate) TRY(array_check(array));
    if (array->context != self->work->context)
        return FAIL(FERRY_ERROR_ARGUMENT, "the array is not in the context of the first item's");
    TRY(array_settle(array, &request->options, OPTIONS_TRANSFER));
    TRY(require_caller(on, array->last_task || array->layout.guard_bytes));
    TRY(array_check_guards(array, self->work));
    return self->work->is_queued ? FERRY_OK : array_wait_for_tasks(array, self->work);
}

ferry_status array_transfer_request(array_transfer *self, const array_request *given,
                                    const array_transfer *previous, preparer *on) {
    array_request request = *given;
    self->source = request.source;
    self->gate = request.gate;
    TRY(check_request(self, &request, on));
    TRY(measure(self, &request, previous, on));
    array_part part = {0};
    TRY(self->action == ARRAY_UPLOAD    ? lay_out(self, request.options)
        : self->action == ARRAY_REFRESH ? match_refresh(self, &request, &part)
                                        : match_download(self, &request, &part));
    const ferry_type own = self->array->layout.element.type, host = self->data.form.element.type;
    TRY(require_caller(on, own != host &&
                               (self->action == ARRAY_DOWNLOAD ? conversion_can_fail(host, own)
                                                               : conversion_can_fail(own, host))));
    return array_transfer_prepare(self, part, self->action == ARRAY_UPLOAD && on->is_fresh);
}

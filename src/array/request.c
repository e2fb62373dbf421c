/* Measures the host data of an upload, refresh or download, and checks it against the array. */
#include "array/transfer.h"
#include "base/error.h"
#include "describe/element.h"

static ferry_status measure(array_transfer *self, const ferry_host *host) {
    TRY(outline_create(&self->lengths));
    const plan_tools tools = array_plan_tools(self->work, false);
    return plan_measure(&self->data, self->lengths, host, &tools);
}

static ferry_status match_types(const array_transfer *self, const ferry_options *options) {
    const ferry_element own = self->array->layout.element, host = self->data.form.element;
    TRY(match_kind(self->array, &self->data, self->place.direction, options));
    if (!options->type || options->type == own.type || options->type == host.type) return FERRY_OK;
    return FAIL(FERRY_ERROR_TYPE,
                "options.type is %s, but the host data holds %s, and the array %s",
                ferry_type_name(options->type), element_name(host).text, element_name(own).text);
}

static ferry_status prepare_upload(array_transfer *self, const array_request *request) {
    TRY(measure(self, request->host));
    const array_spec spec = array_spec_of_plan(&self->data, self->lengths);
    TRY(array_new(&self->array, self->work, &spec, request->options));
    return array_transfer_prepare(self, (array_part){self->array->shape, 0},
                                  !request->options->into);
}

static ferry_status prepare_download(array_transfer *self, const array_request *request) {
    TRY(measure(self, request->host));
    if (request->host->read_only)
        return FAIL(FERRY_ERROR_ARGUMENT,
                    "the host data is const, so nothing can be downloaded to it");
    TRY(match_types(self, request->options));
    array_part part;
    TRY(request->is_part ? match_part(&part, self->array, &self->data, request->origin)
                         : match_whole(&part, self->array, &self->data));
    return array_transfer_prepare(self, part, false);
}

/* Measures into the array's spare outline, and so changes nothing that anyone can see. */
static ferry_status measure_again(array_transfer *self, const array_request *request) {
    ferry_array *array = self->array;
    if (array->spare && array->spare->owners > 1) {
        outline_release(array->spare);
        array->spare = NULL;
    }
    if (!array->spare) TRY(outline_create(&array->spare));
    self->lengths = outline_retain(array->spare);
    plan_tools tools = array_plan_tools(self->work, false);
    tools.jagged_axes = request->is_part ? 0 : array->layout.jagged_axes;
    TRY(plan_measure(&self->data, self->lengths, request->host, &tools));
    return match_types(self, request->options);
}

/* An axis that the array has fixed stays so, whatever rule the host gives it. */
static ferry_status keep_fixed_axes(ferry_array *array, const plan *data) {
    for (int axis = 1; axis < data->form.rank; axis++) {
        if (layout_is_jagged(&array->layout, axis)) continue;
        level *fresh = &array->spare->levels[axis];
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

static ferry_status admit_lengths(ferry_array *array, const plan *data, const ferry_work *work) {
    array_part unused;
    /* Others rely on these lengths: the owner of wrapped memory, or an appender. */
    if (array->is_wrapped || array->layout.counts_at >= 0) return match_whole(&unused, array, data);
    if (array->arrow_buffers)
        return FAIL(
            FERRY_ERROR_SHAPE,
            "the lengths cannot change while an Arrow export shares them: release it first");
    TRY(keep_fixed_axes(array, data));
    /* A task may still be sending the starts that are about to be measured over. */
    if (array->layout.starts_at >= 0) TRY(array_wait_for_tasks(array, work));
    return layout_admit(&array->layout, &array->spare_starts, array->spare,
                        array->context->workers);
}

static ferry_status prepare_refresh(array_transfer *self, const array_request *request) {
    ferry_array *array = self->array;
    const plan *data = &self->data;
    TRY(measure_again(self, request));
    array_part part = {array->shape, 0};
    self->is_text = form_is_text(&data->form) && array->layout.element.size == 1;
    if (request->is_part) {
        TRY(match_part(&part, array, data, request->origin));
        self->is_text &= array->text;
    } else {
        TRY(match_bounds(array, data));
        self->is_reshaped = !has_same_lengths(array, data);
        if (self->is_reshaped) TRY(admit_lengths(array, data, self->work));
        self->builds_index = self->is_reshaped || !array->valid;
    }
    return array_transfer_prepare(self, part, false);
}

ferry_status array_transfer_request(array_transfer *self, const ferry_work *work,
                                    const array_request *request) {
    array_transfer_open(self, work, request->action, request->array);
    switch (request->action) {
    case ARRAY_UPLOAD: return prepare_upload(self, request);
    case ARRAY_REFRESH: return prepare_refresh(self, request);
    default: return prepare_download(self, request);
    }
}

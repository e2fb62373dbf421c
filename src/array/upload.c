/* Host data into a new array, or into an existing one. */
#include "array/carry.h"
#include "base/error.h"

static ferry_status upload(ferry_array **array, const ferry_work *work, outline *lengths,
                           const ferry_host *host, const ferry_options *options) {
    const plan_tools tools = array_plan_tools(work, false);
    plan data;
    TRY(plan_measure(&data, lengths, host, &tools));
    const array_spec spec = array_spec_of_plan(&data, lengths);
    TRY(array_new(array, work, &spec, options));
    carriage load;
    TRY(carriage_prepare(&load, work, *array, &data, UPLOAD, !options->into));
    return carriage_run(&load, (array_part){(*array)->shape, 0}, true);
}

ferry_status ferry_upload(ferry_array **array, const ferry_host *host,
                          const ferry_options *options) {
    ferry_work work;
    TRY(array_enter_new(&work, array, NULL, &options, OPTIONS_NEW));
    outline *lengths;
    ferry_status status = outline_create(&lengths);
    if (!status) status = upload(array, &work, lengths, host, options);
    outline_release(lengths);
    return work_leave(&work, array_keep(array, status));
}

/* Measures into the array's spare outline, and so changes nothing that anyone can see. */
static ferry_status measure_again(plan *data, ferry_array *array, const ferry_work *work,
                                  const ferry_host *host, const ferry_options *options,
                                  unsigned jagged_axes) {
    if (array->spare && array->spare->owners > 1) {
        outline_release(array->spare);
        array->spare = NULL;
    }
    if (!array->spare) TRY(outline_create(&array->spare));
    plan_tools tools = array_plan_tools(work, false);
    tools.jagged_axes = jagged_axes;
    TRY(plan_measure(data, array->spare, host, &tools));
    return match_kind(array, data, UPLOAD, options);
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

static ferry_status admit_lengths(ferry_array *array, const plan *data) {
    array_part unused;
    /* Others rely on these lengths: the owner of wrapped memory, or an appender. */
    if (array->is_wrapped || array->layout.counts_at >= 0) return match_whole(&unused, array, data);
    if (array->arrow_buffers)
        return FAIL(
            FERRY_ERROR_SHAPE,
            "the lengths cannot change while an Arrow export shares them: release it first");
    TRY(keep_fixed_axes(array, data));
    return layout_admit(&array->layout, &array->spare_starts, array->spare,
                        array->context->workers);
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

static ferry_status refresh(ferry_array *array, const ferry_work *work, const ferry_host *host,
                            const ferry_options *options) {
    plan data;
    TRY(measure_again(&data, array, work, host, options, array->layout.jagged_axes));
    TRY(match_bounds(array, &data));
    const bool is_reshaped = !has_same_lengths(array, &data);
    if (is_reshaped) TRY(admit_lengths(array, &data));
    carriage load;
    TRY(carriage_prepare(&load, work, array, &data, UPLOAD, false));

    if (is_reshaped) adopt_lengths(array);
    array->text = form_is_text(&data.form) && array->layout.element.size == 1;
    ferry_status status =
        carriage_run(&load, (array_part){array->shape, 0}, is_reshaped || !array->valid);
    array->valid = !status;
    return status;
}

ferry_status ferry_refresh(ferry_array *array, const ferry_host *host,
                           const ferry_options *options) {
    REQUIRE(array);
    TRY(array_settle(array, &options, OPTIONS_TRANSFER));
    ferry_work work;
    TRY(work_enter(&work, array->context, options, STREAM_WAIT));
    return work_leave(&work, refresh(array, &work, host, options));
}

static ferry_status refresh_part(ferry_array *array, const ferry_work *work, const ferry_host *host,
                                 const int64_t *origin, const ferry_options *options) {
    plan data;
    TRY(measure_again(&data, array, work, host, options, 0));
    array_part part;
    TRY(match_part(&part, array, &data, origin));
    carriage load;
    TRY(carriage_prepare(&load, work, array, &data, UPLOAD, false));
    array->text = array->text && form_is_text(&data.form);
    ferry_status status = carriage_run(&load, part, false);
    array->valid = !status;
    return status;
}

ferry_status ferry_refresh_part(ferry_array *array, const ferry_host *host, const int64_t *origin,
                                const ferry_options *options) {
    ferry_work work;
    TRY(array_enter(&work, array, &options, OPTIONS_TRANSFER, STREAM_WAIT));
    return work_leave(&work, refresh_part(array, &work, host, origin, options));
}

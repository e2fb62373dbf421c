/* Arrays that are made on the device, with no upload. */
#include "array/placement.h"
#include "base/error.h"
#include "plan/guards.h"

ferry_status array_new_shaped(ferry_array **created, const ferry_work *work,
                              const ferry_host *shape, const ferry_options *options,
                              spec_adjuster *adjust, void *user) {
    REQUIRE(shape);
    outline *lengths;
    TRY(outline_create(&lengths));
    const plan_tools tools = array_plan_tools(work, true);
    plan data;
    ferry_status status = plan_measure(&data, lengths, shape, &tools);
    if (!status) {
        array_spec spec = array_spec_of_plan(&data, lengths);
        if (adjust) status = adjust(&spec, &data, user);
        if (!status) status = array_new(created, work, &spec, options);
    }
    outline_release(lengths);
    return status;
}

static ferry_status ask_for_guards(array_spec *spec, const plan *data, void *user) {
    (void)data, (void)user;
    spec->wants_guards = guards_are_wanted();
    return FERRY_OK;
}

ferry_status ferry_create(ferry_array **array, const ferry_host *shape,
                          const ferry_options *options) {
    ferry_work work;
    TRY(array_enter_new(&work, array, NULL, &options, OPTIONS_NEW));
    ferry_status status = array_new_shaped(array, &work, shape, options, ask_for_guards, NULL);
    if (!status) status = array_initialise(*array, &work, true);
    return work_leave(&work, array_keep(array, status));
}

/* `name` is the model's in the public call. */
static ferry_status enter_like(ferry_work *work, ferry_array **array, const ferry_array *model,
                               const char *name, const ferry_options **options, bool wants_guards) {
    REQUIRE(array);
    *array = NULL;
    if (!model) return FAIL(FERRY_ERROR_ARGUMENT, "the argument %s is NULL", name);
    TRY(array_check(model));
    TRY(array_enter_new(work, array, model, options, OPTIONS_NEW));
    array_spec spec = array_spec_of(model);
    spec.wants_guards = wants_guards;
    ferry_status status = array_new(array, work, &spec, *options);
    if (!status) status = array_keep(array, ferry_resize_note(*array, model->note_bytes));
    if (status) return work_leave(work, status);
    if (model->note) memcpy((*array)->note, model->note, model->note_bytes);
    return FERRY_OK;
}

ferry_status ferry_create_like(ferry_array **array, const ferry_array *model,
                               const ferry_options *options) {
    ferry_work work;
    TRY(enter_like(&work, array, model, "model", &options, guards_are_wanted()));
    (*array)->text = false;
    return work_leave(&work, array_keep(array, array_initialise(*array, &work, true)));
}

ferry_status array_check_values(const ferry_array *self, const ferry_work *work,
                                const ferry_shape *source, ferry_element element) {
    conversion change;
    TRY(conversion_start(&change, work, self->layout.element, element));
    ferry_status status = conversion_check(&change, source, 0, source->count, work->stream);
    if (!status && change.fault.lowest) status = work_wait(work, work->stream);
    return conversion_finish_in(&change, status, self);
}

ferry_status array_copy_from(ferry_array *self, const ferry_work *work, const ferry_shape *source,
                             ferry_element element) {
    /* Memory of the caller's is not written unless every value fits. */
    if (self->made_with.into) TRY(array_check_values(self, work, source, element));
    TRY(array_initialise(self, work, false));
    conversion change;
    TRY(conversion_start(&change, work, self->layout.element, element));
    const int64_t size = (int64_t)element.size;
    ferry_status status = conversion_queue(&change, &self->shape, source, 0, source->count * size,
                                           size, work->stream);
    if (!status && (work->waits || change.fault.lowest)) status = work_wait(work, work->stream);
    return conversion_finish_in(&change, status, self);
}

ferry_status ferry_convert(ferry_array **array, const ferry_array *source,
                           const ferry_options *options) {
    ferry_work work;
    TRY(enter_like(&work, array, source, "source", &options, false));
    ferry_status status = array_copy_from(*array, &work, &source->shape, source->layout.element);
    return work_leave(&work, array_keep(array, status));
}

static ferry_status measure(size_t *bytes, const ferry_work *work, outline *lengths,
                            const ferry_host *host, const ferry_options *options) {
    const plan_tools tools = array_plan_tools(work, true);
    plan data;
    TRY(plan_measure(&data, lengths, host, &tools));
    const array_spec spec = array_spec_of_plan(&data, lengths);
    layout stored;
    level starts = {0};
    ferry_status status = layout_make(&stored, &starts, &spec, options, work->context->workers);
    level_release(&starts);
    TRY(status);
    if (layout_value_bytes(&stored) > SIZE_LIMIT)
        return FAIL(FERRY_ERROR_ARGUMENT, "the layout's size overflows the limit of 2^48 bytes");
    *bytes = (size_t)layout_value_bytes(&stored);
    return FERRY_OK;
}

ferry_status ferry_measure(size_t *bytes, const ferry_host *host, const ferry_options *options) {
    REQUIRE(bytes);
    *bytes = 0;
    TRY(options_settle(&options, OPTIONS_NEW, NULL));
    ferry_work work;
    TRY(work_enter(&work, NULL, options, STREAM_QUEUE));
    outline *lengths;
    ferry_status status = outline_create(&lengths);
    if (!status) status = measure(bytes, &work, lengths, host, options);
    outline_release(lengths);
    return work_leave(&work, status);
}

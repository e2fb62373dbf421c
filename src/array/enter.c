/* How the calls on arrays start. */
#include "array/guards.h"
#include "base/error.h"

ferry_status array_check(const ferry_array *self) {
    if (!self) return FAIL(FERRY_ERROR_ARGUMENT, "the argument array is NULL");
    if (self->valid) return FERRY_OK;
    return FAIL(FERRY_ERROR_INVALID_ARRAY,
                "the array is invalid, as a refresh failed while writing it: refresh or free it");
}

ferry_status array_settle(const ferry_array *self, const ferry_options **options, option_use use) {
    TRY(options_settle(options, use, &self->made_with));
    return options_check_place(*options, self->context);
}

ferry_status array_enter(ferry_work *work, const ferry_array *self, const ferry_options **options,
                         option_use use, stream_use wait) {
    TRY(array_check(self));
    TRY(array_settle(self, options, use));
    TRY(work_enter(work, self->context, *options, wait));
    const ferry_status status = work->waits           ? array_check_guards(self, work)
                                : wait == STREAM_WAIT ? array_wait_for_tasks(self, work)
                                                      : FERRY_OK;
    return status ? work_leave(work, status) : FERRY_OK;
}

ferry_status array_check_apart(const ferry_options *options, const ferry_array *source) {
    if (!options->into) return FERRY_OK;
    const size_t bytes = (size_t)layout_value_bytes(&source->layout);
    const uintptr_t into = (uintptr_t)options->into;
    const uintptr_t first = (uintptr_t)layout_lowest_value(&source->layout, source->values);
    if (!bytes || (into < first ? first - into >= options->into_bytes : into - first >= bytes))
        return FERRY_OK;
    return FAIL(FERRY_ERROR_ARGUMENT,
                "options.into overlaps the array that the new one is made from");
}

ferry_status array_enter_new(ferry_work *work, ferry_array **created, const ferry_array *model,
                             const ferry_options **options, option_use use) {
    if (!created) return FAIL(FERRY_ERROR_ARGUMENT, "the argument array is NULL");
    *created = NULL;
    TRY(options_settle(options, use, NULL));
    if (model) TRY(options_check_place(*options, model->context));
    if (model) TRY(array_check_apart(*options, model));
    /* The caller's own memory may be in use in the stream. */
    return work_enter(work, model ? model->context : NULL, *options,
                      (*options)->into ? STREAM_WAIT : STREAM_QUEUE);
}

static ferry_status reach(void *user, const void *address, bool *is_on_device) {
    return work_reach_host(user, address, is_on_device);
}

ferry_status array_fetch_lengths(const ferry_work *work, void *to, const void *from,
                                 int64_t bytes) {
    TRY(work_check_reach(work, from, bytes, "an array of lengths or rows"));
    TRY(work_wait_for_earlier(work)); /* a kernel may still be computing them */
    return work_fetch(work, to, from, bytes);
}

static ferry_status fetch(void *user, void *to, const void *from, int64_t bytes) {
    return array_fetch_lengths(user, to, from, bytes);
}

plan_tools array_plan_tools(const ferry_work *work, bool shape_only) {
    return (plan_tools){.workers = work->context->workers,
                        .user = (void *)work,
                        .reach = reach,
                        .fetch = shape_only ? fetch : NULL,
                        .shape_only = shape_only};
}

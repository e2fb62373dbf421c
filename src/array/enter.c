/* How the calls on arrays start. */
#include "array/array.h"
#include "support/into.h"

ferry_status array_check(const ferry_array *self) {
    if (!self) return FAIL(FERRY_ERROR_ARGUMENT, "the argument array is NULL");
    if (self->valid) return FERRY_OK;
    return FAIL(FERRY_ERROR_INVALID_ARRAY,
                "the array is invalid, as a refresh failed while writing it: refresh or free it");
}

ferry_status array_enter(ferry_work *work, const ferry_array *self, const ferry_options **options,
                         stream_use use) {
    TRY(options_settle(options));
    TRY(array_check(self));
    return work_enter(work, self->context, *options, use);
}

/* A copy on another device is not what these calls make, so asking for one must not pass. */
static ferry_status check_same_place(const ferry_array *model, const ferry_options *options) {
    const device *own = model->context->device;
    if (options->context && options->context != model->context)
        return FAIL(FERRY_ERROR_ARGUMENT, "an array made from another stays in its context, "
                                          "but options.context names a different one");
    if (options->device && options->device != FERRY_DEVICE(own->ordinal) && !own->backend->is_host)
        return FAIL(FERRY_ERROR_ARGUMENT,
                    "an array made from another stays on its device, %d, "
                    "but options.device names a different one",
                    own->ordinal);
    return FERRY_OK;
}

ferry_status array_enter_new(ferry_work *work, ferry_array **created, const ferry_array *model,
                             const ferry_options **options, stream_use use) {
    if (!created) return FAIL(FERRY_ERROR_ARGUMENT, "the argument array is NULL");
    *created = NULL;
    TRY(options_settle(options));
    if (model) TRY(check_same_place(model, *options));
    if (model) TRY(into_check_apart(*options, model));
    /* The caller's own memory may be in use in the stream. */
    return work_enter(work, model ? model->context : NULL, *options,
                      (*options)->into ? STREAM_WAIT : use);
}

ferry_status ferry_work_begin(ferry_work *work, const ferry_array *array,
                              const ferry_options *options) {
    REQUIRE(work);
    return array_enter(work, array, &options, STREAM_QUEUE);
}

static bool is_on_device(void *user, const void *address) {
    return work_classify(user, address, 1) >= MEMORY_DEVICE;
}

/* A kernel in the caller's stream may still be computing the lengths. */
static ferry_status fetch(void *user, void *to, const void *from, int64_t bytes) {
    const ferry_work *work = user;
    if (!work->waits) TRY(work_wait(work, work->stream));
    return work_fetch(work, to, from, bytes);
}

plan_tools array_plan_tools(const ferry_work *work, bool shape_only) {
    return (plan_tools){.workers = work->context->workers,
                        .user = (void *)work,
                        .is_on_device = is_on_device,
                        .fetch = shape_only ? fetch : NULL,
                        .shape_only = shape_only};
}

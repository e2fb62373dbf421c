/* Most calls of extend.h, which pass on to what the core uses itself. */
#include "array/placement.h"
#include "base/cores.h"
#include "base/error.h"

#include <stdlib.h>

void ferry_mark_cores(bool *is_given, int count) {
    cpu_set_t cores;
    cores_of_process(&cores);
    /* The set is empty if the system would not say. */
    const bool is_unknown = !CPU_COUNT(&cores);
    for (int core = 0; core < count; core++) is_given[core] = is_unknown || CPU_ISSET(core, &cores);
}

void ferry_run_with_helpers(ferry_context *context, int helpers, void (*lead)(void *),
                            void (*help)(void *), void *user) {
    workers_run(context->workers, helpers, lead, help, user);
}

ferry_status ferry_work_begin(ferry_work *work, const ferry_array *array,
                              const ferry_options *options) {
    REQUIRE(work);
    return array_enter(work, array, &options, OPTIONS_ORDER, STREAM_QUEUE);
}

ferry_status ferry_work_begin_capturable(ferry_work *work, const ferry_array *const *arrays,
                                         int count, const ferry_options *options) {
    TRY(ferry_settle_options(&options, OPTIONS_ORDER, arrays, count));
    TRY(work_enter(work, count ? arrays[0]->context : NULL, options, STREAM_CAPTURE));
    ferry_status status = FERRY_OK;
    for (int i = 0; i < count && !status; i++)
        status = ferry_hold_for_graph(&((ferry_array *)arrays[i])->holds, work);
    return status ? work_leave(work, status) : FERRY_OK;
}

ferry_status ferry_work_wait(const ferry_work *work) {
    return work_wait(work, work->stream);
}

ferry_status ferry_settle_options(const ferry_options **options, option_use use,
                                  const ferry_array *const *arrays, int count) {
    if (!count) return options_settle(options, use, NULL);
    /* Options that suit none of the arrays are refused in terms of the first. */
    const ferry_array *made = arrays[0];
    for (int i = count - 1; *options && i >= 0; i--)
        if (options_fit(*options, use, &arrays[i]->made_with) &&
            (!(*options)->context || (*options)->context == arrays[i]->context))
            made = arrays[i];
    TRY(array_settle(made, options, use));
    return use == OPTIONS_NEW ? array_check_apart(*options, arrays[0]) : FERRY_OK;
}

ferry_status ferry_queue_kernel(const ferry_work *work, const kernel *code, const void *job,
                                int64_t count) {
    return work_launch(work, code, job, count, work->stream);
}

ferry_status ferry_queue_copy(const ferry_work *work, const ferry_shape *to,
                              const ferry_shape *from) {
    const int64_t size = from->element_size;
    return conversion_queue(&(conversion){.work = work}, to, from, 0, from->count * size, size,
                            work->stream);
}

ferry_array *ferry_retain(const ferry_array *array) {
    ferry_array *self = (ferry_array *)array;
    if (!self) return NULL;
    atomic_fetch_add(&self->owners, 1);
    buffer_expose(self->memory);
    return self;
}

void ferry_on_free(ferry_array *array, void (*release)(void *owner), void *owner) {
    if (!array) return;
    array->memory->release = release;
    array->memory->owner = owner;
}

void *ferry_note(const ferry_array *array, size_t *bytes) {
    *bytes = array->note_bytes;
    return array->note;
}

ferry_status ferry_resize_note(ferry_array *array, size_t bytes) {
    if (bytes == array->note_bytes) return FERRY_OK;
    void *note = bytes ? malloc(bytes) : NULL;
    if (bytes && !note) return FAIL_HOST_MEMORY("an array's note");
    free(array->note);
    array->note = note;
    array->note_bytes = bytes;
    return FERRY_OK;
}

static ferry_status borrow_values(array_spec *spec, const plan *data, void *memory) {
    (void)data;
    spec->is_wrapped = true;
    spec->parent = memory;
    return FERRY_OK;
}

ferry_status ferry_create_alias(ferry_array **alias, const ferry_array *owner,
                                const ferry_host *shape, const ferry_options *options) {
    REQUIRE(alias);
    *alias = NULL;
    ferry_work work;
    TRY(array_enter(&work, owner, &options, OPTIONS_NEW, STREAM_QUEUE));
    ferry_options over = *options;
    over.into = owner->values;
    over.row_alignment = (size_t)owner->layout.row_multiple * owner->layout.element.size;
    ferry_status status =
        array_new_shaped(alias, &work, shape, &over, borrow_values, owner->memory);
    if (!status) status = array_keep(alias, array_initialise(*alias, &work, false));
    return work_leave(&work, status);
}

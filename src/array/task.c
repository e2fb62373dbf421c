/* The _async calls: the ordinary ones, on a thread of their own. A caller's stream never reaches
 * that thread, where its handle could name another stream; an event stands in for it. */
#include "array/array.h"
#include "support/cores.h"
#include "support/error.h"

#include <stdlib.h>

typedef enum task_kind { TASK_UPLOAD, TASK_REFRESH, TASK_DOWNLOAD } task_kind;

struct ferry_task {
    task_kind kind;
    ferry_host host;
    ferry_options options; /* its context is retained, and its stream is the task's own or NULL */
    event *start;
    ferry_array *array, **result;
    pthread_t thread;
    atomic_bool done;
    saved_error outcome;
};

static ferry_status wait_for_start(ferry_task *self) {
    if (!self->start) return FERRY_OK;
    ferry_work work;
    TRY(work_enter(&work, NULL, &self->options, STREAM_QUEUE));
    device *target = work_device(&work);
    ferry_status status = FERRY_OK;
    bool reached = false;
    for (int waited = 0; !status && !reached; wait_a_little(&waited))
        status = target->backend->event_poll(target, self->start, &reached);
    return work_leave(&work, status);
}

static ferry_status transfer_now(ferry_task *self) {
    TRY(wait_for_start(self));
    if (self->kind == TASK_UPLOAD) return ferry_upload(&self->array, &self->host, &self->options);
    if (self->kind == TASK_REFRESH) return ferry_refresh(self->array, &self->host, &self->options);
    return ferry_download(&self->host, self->array, &self->options);
}

static void *run_task(void *argument) {
    ferry_task *self = argument;
    error_save(&self->outcome, transfer_now(self));
    atomic_store(&self->done, true);
    return NULL;
}

static void free_task(ferry_task *self) {
    device *target = self->options.context->device;
    if (!target->backend->is_lost(target)) {
        if (self->start) target->backend->event_destroy(target, self->start);
        if (self->options.stream) target->backend->queue_destroy(target, self->options.stream);
    }
    context_release(self->options.context);
    free(self);
}

static ferry_status launch_task(ferry_task *self, queue *stream) {
    device *target = self->options.context->device;
    if (stream && !target->backend->is_host) {
        TRY(target->backend->queue_create(target, &self->options.stream));
        TRY(target->backend->event_create(target, &self->start));
        TRY(target->backend->event_record(target, self->start, stream));
    }
    if (thread_start(&self->thread, run_task, self)) return FERRY_OK;
    return FAIL(FERRY_ERROR_HOST_MEMORY, "a thread for the transfer could not be started");
}

/* Enters the device without work_enter's wait, which is the task's to do. */
static ferry_status launch_on_device(ferry_task *self, queue *stream) {
    device *target = self->options.context->device;
    void *saved[3];
    TRY(target->backend->enter(target, stream, saved));
    ferry_status status = launch_task(self, stream);
    target->backend->leave(target, saved);
    return status;
}

static ferry_status start(ferry_task **task, task_kind kind, ferry_array *array,
                          ferry_array **result, const ferry_host *host,
                          const ferry_options *options) {
    REQUIRE(task);
    *task = NULL;
    if (result) *result = NULL;
    if (!array && !result) return array_check(NULL);
    REQUIRE(host);
    TRY(options_settle(&options));
    ferry_options chosen = *options;
    if (array) chosen = (ferry_options){.context = array->context, .type = options->type};
    ferry_context *context;
    TRY(context_for(&context, &chosen));
    ferry_task *self = calloc(1, sizeof *self);
    if (!self) {
        context_release(context);
        return FAIL_HOST_MEMORY("a task");
    }
    self->kind = kind;
    self->host = *host;
    self->options = chosen;
    self->options.context = context;
    self->options.stream = NULL;
    self->array = array;
    self->result = result;
    /* The task owns the array too, so that freeing it early is harmless. */
    if (array) atomic_fetch_add(&array->owners, 1);
    ferry_status status = launch_on_device(self, options->stream);
    if (status && array) atomic_fetch_sub(&array->owners, 1);
    if (status)
        free_task(self);
    else
        *task = self;
    return status;
}

ferry_status ferry_upload_async(ferry_task **task, ferry_array **array, const ferry_host *host,
                                const ferry_options *options) {
    return start(task, TASK_UPLOAD, NULL, array, host, options);
}

ferry_status ferry_refresh_async(ferry_task **task, ferry_array *array, const ferry_host *host,
                                 const ferry_options *options) {
    return start(task, TASK_REFRESH, array, NULL, host, options);
}

ferry_status ferry_download_async(ferry_task **task, const ferry_host *host,
                                  const ferry_array *array, const ferry_options *options) {
    return start(task, TASK_DOWNLOAD, (ferry_array *)array, NULL, host, options);
}

int ferry_done(const ferry_task *task) {
    return !task || atomic_load(&task->done) || context_refuse_fork();
}

ferry_status ferry_wait(ferry_task *task) {
    REQUIRE(task);
    TRY(context_refuse_fork());
    pthread_join(task->thread, NULL);
    const saved_error outcome = task->outcome;
    if (task->result)
        *task->result = task->array;
    else
        ferry_free(task->array);
    free_task(task);
    return error_restore(&outcome);
}

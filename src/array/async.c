/* The _async calls. They measure and check on the calling thread, as the others do, and then have
 * the engine queue the transfer in the caller's stream. */
#include "array/group.h"
#include "base/error.h"

#include <stdlib.h>

struct ferry_task {
    ferry_work work; /* the transfer points at it. Its context stays retained */
    array_transfer transfer;
    transfer_group group;    /* of that one item */
    queued_transfer *queued; /* NULL if the call was refused */
    saved_error outcome;     /* for ferry_wait to report */
    ferry_array **result;
};

ferry_status array_wait_for_tasks(const ferry_array *array, const ferry_work *work) {
    ferry_array *self = (ferry_array *)array;
    if (!self->last_task) return FERRY_OK;
    device *target = work_device(work);
    pthread_mutex_lock(&self->task_lock);
    const ferry_status status =
        self->last_task ? target->backend->event_wait(target, self->last_task) : FERRY_OK;
    pthread_mutex_unlock(&self->task_lock);
    return status;
}

static ferry_status queue_after_last_task(ferry_task *self, bool has_stream) {
    ferry_array *array = self->transfer.array;
    device *target = work_device(&self->work);
    /* With no stream it follows all earlier work, as every call does. */
    if (!has_stream || array->last_task)
        TRY(target->backend->queue_wait(target, self->work.stream,
                                        has_stream ? array->last_task : NULL));
    TRY(group_commit(&self->group));
    const direction way =
        self->transfer.is_on_device ? UPLOAD : array_direction(self->group.action);
    segment segments[GROUP_SEGMENTS];
    const int count = group_segments(&self->group, way, segments);
    TRY(engine_queue(&self->queued, self->work.context->engine, way, segments, count,
                     self->work.stream));
    array->last_task = queued_end(self->queued);
    /* Later calls in the stream will find it whole. */
    if (self->transfer.action == ARRAY_REFRESH) array->valid = true;
    return FERRY_OK;
}

/* Ends the transfer, inside a call. A new array goes to the caller, or is freed. */
static ferry_status conclude(ferry_task *self, ferry_status status) {
    status = group_finish(&self->group, status);
    if (!self->result) return status;
    *self->result = self->transfer.array;
    return array_keep(self->result, status);
}

static void queue_or_refuse(ferry_task *self, array_action action, const array_request *request) {
    const request_source source = request_alone(request);
    group_open(&self->group, &self->work, action, &self->transfer, 1);
    ferry_status status = group_prepare(&self->group, &source);
    if (!status && action == ARRAY_UPLOAD) status = group_allocate(&self->group, &source);
    if (!status) {
        ferry_array *array = self->transfer.array;
        pthread_mutex_lock(&array->task_lock);
        status = queue_after_last_task(self, request->options->stream);
        pthread_mutex_unlock(&array->task_lock);
    }
    if (status) error_save(&self->outcome, conclude(self, status));
    /* The task owns the array too, so that freeing it early is harmless. */
    else if (request->array)
        request->array->owners++;
}

static ferry_status start(ferry_task **task, array_action action, ferry_array **result,
                          array_request request) {
    REQUIRE(task);
    *task = NULL;
    if (result) *result = NULL;
    if (!request.array && !result) return array_check(NULL);
    const ferry_host *host = request.host;
    REQUIRE(host);
    TRY(result ? options_settle(&request.options, OPTIONS_NEW, NULL)
               : array_settle(request.array, &request.options, OPTIONS_TRANSFER));
    ferry_task *self = malloc(sizeof *self);
    if (!self) return FAIL_HOST_MEMORY("a task");
    const ferry_status status = work_enter(&self->work, result ? NULL : request.array->context,
                                           request.options, STREAM_ALWAYS_QUEUE);
    if (status) {
        free(self);
        return status;
    }
    context_retain(self->work.context);
    self->queued = NULL;
    self->outcome.status = FERRY_OK;
    self->result = result;
    queue_or_refuse(self, action, &request);
    *task = self;
    return work_leave(&self->work, FERRY_OK);
}

ferry_status ferry_upload_async(ferry_task **task, ferry_array **array, const ferry_host *host,
                                const ferry_options *options) {
    return start(task, ARRAY_UPLOAD, array, (array_request){.host = host, .options = options});
}

ferry_status ferry_refresh_async(ferry_task **task, ferry_array *array, const ferry_host *host,
                                 const ferry_options *options) {
    return start(task, ARRAY_REFRESH, NULL,
                 (array_request){.array = array, .host = host, .options = options});
}

ferry_status ferry_download_async(ferry_task **task, const ferry_host *host,
                                  const ferry_array *array, const ferry_options *options) {
    return start(task, ARRAY_DOWNLOAD, NULL,
                 (array_request){.array = (ferry_array *)array, .host = host, .options = options});
}

/* The caller's stream may be gone by now, or be capturing. */
static ferry_status enter_again(ferry_work *work, const ferry_task *self) {
    const ferry_options options = {.stream = queued_own_stream(self->queued)};
    return work_enter(work, self->work.context, &options, STREAM_ALWAYS_QUEUE);
}

int ferry_done(const ferry_task *task) {
    ferry_work work;
    if (!task || !task->queued || enter_again(&work, task)) return true;
    device *target = work_device(&work);
    bool reached;
    const ferry_status status =
        target->backend->event_poll(target, queued_end(task->queued), &reached);
    if (status) error_save(&((ferry_task *)task)->outcome, status);
    return work_leave(&work, status) || reached;
}

static ferry_status finish_queued(ferry_task *self) {
    ferry_array *array = self->transfer.array;
    device *target = work_device(&self->work);
    event *end = queued_end(self->queued);
    ferry_work work;
    const ferry_status lost = enter_again(&work, self);
    first_error error;
    first_error_start(&error);
    first_error_offer(&error, 0, error_restore(&self->outcome));
    first_error_offer(&error, 0, lost ? lost : target->backend->event_wait(target, end));
    pthread_mutex_lock(&array->task_lock);
    if (array->last_task == end) array->last_task = NULL;
    pthread_mutex_unlock(&array->task_lock);
    first_error_offer(&error, 1, queued_close(self->queued, lost));
    const ferry_status status = conclude(self, first_error_finish(&error));
    return lost ? status : work_leave(&work, status);
}

ferry_status ferry_wait(ferry_task *task) {
    REQUIRE(task);
    TRY(context_refuse_fork());
    if (task->queued) {
        error_save(&task->outcome, finish_queued(task));
        if (!task->result) ferry_free(task->transfer.array);
    }
    const saved_error outcome = task->outcome;
    context_release(task->work.context);
    free(task);
    return error_restore(&outcome);
}

/* The _async calls: the ordinary ones, on a thread of their own. A caller's stream never reaches
 * that thread, where its handle could name another stream; an event stands in for it. */
#include "array/array.h"
#include "base/error.h"
#include "base/runner.h"
#include "base/wait.h"

#include <stdlib.h>

typedef enum task_kind { TASK_UPLOAD, TASK_REFRESH, TASK_DOWNLOAD } task_kind;

/* A context's finished tasks, whose threads, streams and events serve the next ones. */
typedef struct task_shelf {
    ferry_annex annex;
    device *device;
    pthread_mutex_t lock;
    ferry_task *first;
} task_shelf;

struct ferry_task {
    task_shelf *shelf;
    ferry_task *next; /* on the shelf */
    runner thread;
    queue *stream; /* these two are made when a caller first gives a stream */
    event *start;

    task_kind kind;
    ferry_host host;
    ferry_options options; /* its context is retained, and its stream is the task's own or NULL */
    ferry_array *array, **result;
    saved_error outcome;
};

static ferry_status wait_for_start(ferry_task *self) {
    if (!self->options.stream) return FERRY_OK;
    ferry_work work;
    TRY(work_enter(&work, NULL, &self->options, STREAM_QUEUE));
    device *target = work_device(&work);
    ferry_status status = FERRY_OK;
    bool reached = false;
    for (int waited = 0; !status && !reached; back_off(&waited))
        status = target->backend->event_poll(target, self->start, &reached);
    return work_leave(&work, status);
}

static ferry_status transfer_now(ferry_task *self) {
    TRY(wait_for_start(self));
    if (self->kind == TASK_UPLOAD) return ferry_upload(&self->array, &self->host, &self->options);
    if (self->kind == TASK_REFRESH) return ferry_refresh(self->array, &self->host, &self->options);
    return ferry_download(&self->host, self->array, &self->options);
}

static void run_task(void *argument) {
    ferry_task *self = argument;
    error_save(&self->outcome, transfer_now(self));
}

/* NULL if the shelf is empty. */
static ferry_task *unshelve_task(task_shelf *shelf) {
    pthread_mutex_lock(&shelf->lock);
    ferry_task *self = shelf->first;
    if (self) shelf->first = self->next;
    pthread_mutex_unlock(&shelf->lock);
    return self;
}

static void shelve_task(ferry_task *self) {
    task_shelf *shelf = self->shelf;
    pthread_mutex_lock(&shelf->lock);
    self->next = shelf->first;
    shelf->first = self;
    pthread_mutex_unlock(&shelf->lock);
}

static void empty_shelf(task_shelf *shelf, bool is_lost) {
    device *target = shelf->device;
    for (ferry_task *each; (each = unshelve_task(shelf)); free(each)) {
        runner_close(&each->thread);
        if (each->start && !is_lost) target->backend->event_destroy(target, each->start);
        if (each->stream && !is_lost) target->backend->queue_destroy(target, each->stream);
    }
}

static void trim_shelf(ferry_annex *annex) {
    empty_shelf((task_shelf *)annex, false);
}

static void close_shelf(ferry_annex *annex, int is_lost) {
    task_shelf *shelf = (task_shelf *)annex;
    empty_shelf(shelf, is_lost);
    pthread_mutex_destroy(&shelf->lock);
    free(shelf);
}

static ferry_status open_shelf(ferry_annex **annex, const ferry_work *work) {
    task_shelf *shelf = calloc(1, sizeof *shelf);
    if (!shelf) return FAIL_HOST_MEMORY("a task");
    shelf->annex.trim = trim_shelf;
    shelf->annex.close = close_shelf;
    shelf->device = work_device(work);
    pthread_mutex_init(&shelf->lock, NULL);
    *annex = &shelf->annex;
    return FERRY_OK;
}

static ferry_status take_task(ferry_task **task, ferry_context *context) {
    ferry_annex *annex;
    TRY(ferry_annex_of(&annex, &(ferry_work){.context = context}, open_shelf));
    task_shelf *shelf = (task_shelf *)annex;
    if ((*task = unshelve_task(shelf))) return FERRY_OK;
    ferry_task *self = calloc(1, sizeof *self);
    if (!self) return FAIL_HOST_MEMORY("a task");
    self->shelf = shelf;
    if (!runner_open(&self->thread, run_task, self)) {
        free(self);
        return FAIL(FERRY_ERROR_HOST_MEMORY, "a thread for the transfer could not be started");
    }
    *task = self;
    return FERRY_OK;
}

/* Enters the device without work_enter's wait, which is the task's to do. */
static ferry_status mark_start(ferry_task *self, queue *stream) {
    device *target = self->shelf->device;
    const backend *calls = target->backend;
    void *saved[3];
    TRY(calls->enter(target, stream, saved));
    ferry_status status = FERRY_OK;
    if (stream && !calls->is_host) {
        if (!self->stream) status = calls->queue_create(target, &self->stream);
        if (!status && !self->start) status = calls->event_create(target, &self->start);
        if (!status) status = calls->event_record(target, self->start, stream);
        self->options.stream = self->stream;
    }
    calls->leave(target, saved);
    return status;
}

/* Takes a task, and gives it options whose context is settled. */
static ferry_status prepare(ferry_task **task, const ferry_options *chosen, queue *stream) {
    ferry_task *self;
    TRY(take_task(&self, chosen->context));
    self->options = *chosen;
    self->options.stream = NULL;
    const ferry_status status = mark_start(self, stream);
    if (status)
        shelve_task(self);
    else
        *task = self;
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
    TRY(array ? array_settle(array, &options, OPTIONS_TRANSFER)
              : options_settle(&options, OPTIONS_NEW, NULL));
    ferry_options chosen = *options;
    if (array) chosen = (ferry_options){.context = array->context, .type = options->type};
    ferry_context *context;
    TRY(context_for(&context, &chosen));
    chosen.context = context;
    const ferry_status status = prepare(task, &chosen, options->stream);
    if (status) {
        context_release(context);
        return status;
    }
    ferry_task *self = *task;
    self->kind = kind;
    self->host = *host;
    self->array = array;
    self->result = result;
    /* The task owns the array too, so that freeing it early is harmless. */
    if (array) atomic_fetch_add(&array->owners, 1);
    runner_post(&self->thread);
    return FERRY_OK;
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
    return !task || runner_is_idle(&task->thread) || context_refuse_fork();
}

ferry_status ferry_wait(ferry_task *task) {
    REQUIRE(task);
    TRY(context_refuse_fork());
    runner_finish(&task->thread);
    const saved_error outcome = task->outcome;
    if (task->result)
        *task->result = task->array;
    else
        ferry_free(task->array);
    ferry_context *context = task->options.context;
    shelve_task(task);
    context_release(context);
    return error_restore(&outcome);
}

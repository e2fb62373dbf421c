/* Runs a schedule. A batch passes three stages, each on threads of its own so that they overlap:
 * uploaders fill it, the calling thread queues the user's work on it, and the finisher waits for
 * that work, writes the batch back and frees its slots. */
#include "array/group.h"
#include "base/error.h"
#include "base/wait.h"
#include "batches/schedule.h"

#include <inttypes.h>

/* Batch k is flight k % SLOTS from its upload until it is finished. */
typedef struct flight {
    plan data;
    outline *lengths; /* the plan's, which a refresh by the function cannot change */
    ferry_array *array;
    event *work_done;
    bool is_uploaded;
} flight;

typedef struct run {
    ferry_work work; /* never says that the device is idle, since the user's kernels may run */
    const ferry_batch_job *job;
    schedule schedule;
    device_buffer *room;
    transfer_limits limits[2]; /* for each direction */
    flight flights[SLOTS];
    first_error error;

    pthread_mutex_t planning; /* held by the uploader that is next, and taken before `lock` */
    int64_t planned;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    int64_t called, finished, reported;
    int64_t end; /* batches from here on are not to be finished */
    int64_t rows_undefined;
} run;

static void empty_flight(flight *self) {
    array_discard(self->array);
    outline_release(self->lengths);
    self->array = NULL;
    self->lengths = NULL;
}

static void publish(run *self) {
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

/* Ends the run before a batch that failed, and returns with the lock held. */
static void lock_after(run *self, int64_t number, ferry_status status) {
    first_error_offer(&self->error, number, status);
    pthread_mutex_lock(&self->lock);
    if (status) self->end = min64(self->end, number);
}

/* Waits until `is_ready`; false if the run ends before that batch. */
static bool await(run *self, int64_t number, bool (*is_ready)(const run *, int64_t)) {
    pthread_mutex_lock(&self->lock);
    while (number < self->end && !is_ready(self, number))
        pthread_cond_wait(&self->changed, &self->lock);
    const bool goes_on = number < self->end;
    pthread_mutex_unlock(&self->lock);
    return goes_on;
}

/* ---- Uploading ---- */

static bool has_room(const run *self, int64_t number) {
    const cut *cuts = self->schedule.cuts;
    return cuts[number].end_slot - cuts[self->finished].first_slot <= SLOTS;
}

static ferry_status make_array(run *self, flight *next, const cut *batch) {
    TRY(outline_create(&next->lengths));
    TRY(schedule_plan(&self->schedule, &next->data, next->lengths, batch));
    array_spec spec = array_spec_of_plan(&next->data, next->lengths);
    spec.text &= spec.rank > 1; /* a piece of one string has no NUL */
    spec.parent = self->room;
    spec.storage =
        self->room->block.address + batch->first_slot % SLOTS * self->schedule.slot_bytes;
    TRY(array_new(&next->array, &self->work, &spec, self->schedule.options));
    if (next->array->device_bytes <= batch->device_bytes) return FERRY_OK;
    return FAIL(FERRY_ERROR_ARGUMENT, "the rows' lengths changed during the run");
}

static ferry_status move_batch(run *self, const flight *batch, array_action action,
                               bool *was_written) {
    array_transfer item;
    array_transfer_open(&item, &self->work, action, batch->array);
    item.data = batch->data;
    ferry_status status = array_transfer_prepare(&item, (array_part){.shape = batch->array->shape},
                                                 action == ARRAY_UPLOAD);
    item.elements.limits = self->limits[array_direction(action)];
    transfer_group group;
    group_open(&group, &self->work, action, &item, 1);
    status = group_run(&group, status);
    *was_written = item.is_committed && status != FERRY_ERROR_RANGE;
    return status;
}

static bool upload_next(run *self) {
    pthread_mutex_lock(&self->planning);
    const int64_t number = self->planned++;
    const bool goes_on = await(self, number, has_room);
    flight *next = &self->flights[number % SLOTS];
    ferry_status status = goes_on ? make_array(self, next, &self->schedule.cuts[number]) : FERRY_OK;
    pthread_mutex_unlock(&self->planning);
    if (!goes_on) return false;
    if (!status) status = move_batch(self, next, ARRAY_UPLOAD, &(bool){false});
    lock_after(self, number, status);
    next->is_uploaded = !status;
    publish(self);
    return true;
}

/* ---- Finishing ---- */

static bool was_called(const run *self, int64_t number) {
    return number < self->called;
}

static ferry_status wait_for_work(const run *self, const flight *last) {
    device *target = work_device(&self->work);
    bool reached = !last->work_done;
    for (int64_t waited = 0; !reached; back_off(&waited))
        TRY(target->backend->event_poll(target, last->work_done, &reached));
    return FERRY_OK;
}

static ferry_status write_back(run *self, flight *last) {
    array_part whole;
    TRY(array_check(last->array));
    TRY(match_whole(&whole, last->array, &last->data));
    bool was_written;
    const ferry_status status = move_batch(self, last, ARRAY_DOWNLOAD, &was_written);
    if (status && was_written) self->rows_undefined = last->array->shape.axes[0].extent;
    return status;
}

static bool finish_next(run *self) {
    const int64_t number = self->finished;
    if (!await(self, number, was_called)) return false;
    flight *last = &self->flights[number % SLOTS];
    ferry_status status = wait_for_work(self, last);
    if (!status && self->job->write_back) status = write_back(self, last);
    empty_flight(last);
    lock_after(self, number, status);
    self->finished += !status;
    publish(self);
    return true;
}

/* ---- The stages' threads ---- */

typedef struct stage {
    run *run;
    bool (*step)(run *self);
    pthread_t thread;
} stage;

static void abandon(run *self, ferry_status status) {
    lock_after(self, 0, status);
    publish(self);
}

static void *serve(void *argument) {
    const stage *self = argument;
    device *target = work_device(&self->run->work);
    void *saved[3];
    const ferry_status status = target->backend->enter(target, NULL, NULL, saved);
    if (status) {
        abandon(self->run, status);
        return NULL;
    }
    while (self->step(self->run)) continue;
    target->backend->leave(target, saved);
    return NULL;
}

/* ---- The calling thread ---- */

static ferry_status call_function(run *self, const flight *next) {
    const form_axis *top = &next->data.form.axes[0];
    queue *stream = self->work.stream;
    const ferry_batch batch = {
        .array = next->array,
        .first_row = top->lower + top->skip,
        .rows = next->array->shape.axes[0].extent,
        .stream = stream,
        .options = &(ferry_options){.stream = stream, .context = self->work.context}};
    const int64_t first = batch.first_row, last = first + batch.rows - 1;
    const ferry_status status = self->job->function(&batch, self->job->user);
    if (status == FERRY_STOPPED)
        return FAIL(status, "the function stopped the run at rows[%" PRId64 "]", first);
    if (status)
        return FAIL(status, "the function failed on rows %" PRId64 " to %" PRId64 ": %s", first,
                    last, ferry_last_error());
    if (next->array->owners > 1 || next->array->memory->owners > 1)
        return FAIL(
            FERRY_ERROR_ARGUMENT,
            "an export or alias of rows %" PRId64 " to %" PRId64 " is still held, but later "
            "batches need its memory: release it in the function, or keep a ferry_convert copy",
            first, last);
    device *target = work_device(&self->work);
    return next->work_done ? target->backend->event_record(target, next->work_done, stream)
                           : FERRY_OK;
}

static void report_next(run *self, ferry_progress *progress) {
    const cut *done = &self->schedule.cuts[self->reported++];
    progress->rows_done += done->rows;
    progress->bytes_done += done->host_bytes;
    if (self->job->progress) self->job->progress(progress, self->job->user);
}

static void lead(run *self, ferry_progress *progress) {
    pthread_mutex_lock(&self->lock);
    while (self->reported < self->end) {
        flight *next = &self->flights[self->called % SLOTS];
        if (self->reported < self->finished) {
            pthread_mutex_unlock(&self->lock);
            report_next(self, progress);
            pthread_mutex_lock(&self->lock);
        } else if (self->called < self->end && next->is_uploaded) {
            next->is_uploaded = false;
            pthread_mutex_unlock(&self->lock);
            const ferry_status status = call_function(self, next);
            lock_after(self, self->called, status);
            self->called += !status;
            pthread_cond_broadcast(&self->changed);
        } else {
            pthread_cond_wait(&self->changed, &self->lock);
        }
    }
    pthread_mutex_unlock(&self->lock);
}

/* Where there is a transfer to spare, two uploads take turns, so that the bus is busy between
 * batches. */
static void run_stages(run *self, ferry_progress *progress) {
    stage stages[] = {{self, finish_next, 0}, {self, upload_next, 0}, {self, upload_next, 0}};
    const int wanted = 1 + self->schedule.transfers - (self->job->write_back != 0);
    int started = 0;
    while (started < wanted && thread_start(&stages[started].thread, serve, &stages[started]))
        started++;
    if (started < wanted)
        abandon(self, FAIL(FERRY_ERROR_HOST_MEMORY, "a thread for the batches could not start"));
    lead(self, progress);
    while (started) pthread_join(stages[--started].thread, NULL);
    while (self->reported < self->finished) report_next(self, progress);
    progress->rows_undefined = self->rows_undefined;
}

/* A transfer keeps its helpers to its end, so the two directions must be given theirs; gathering
 * costs a thread more than scattering does. Two uploads may both ask for most of the threads, as
 * the helpers that one leaves go on to the other. */
static void share_threads(run *self, int all) {
    const int uploading = self->job->write_back ? (all * 9 + 8) / 16 : all - all / 8;
    const int downloading = (int)max64(all - uploading, 1);
    self->limits[UPLOAD] = (transfer_limits){uploading, self->schedule.ring_bytes};
    self->limits[DOWNLOAD] = (transfer_limits){downloading, self->schedule.ring_bytes};
}

static ferry_status prepare(run *self) {
    device *target = work_device(&self->work);
    share_threads(self, target->workers->threads);
    self->end = self->schedule.count;
    for (int i = 0; i < SLOTS && !target->backend->is_host; i++)
        TRY(target->backend->event_create(target, &self->flights[i].work_done));
    const ferry_status status =
        buffer_create(&self->room, &self->work, self->schedule.room_bytes, NULL);
    if (status != FERRY_ERROR_DEVICE_MEMORY) return status;
    return FAIL(status, "%s; lower job.budget_bytes", ferry_last_error());
}

/* Work may still be queued on batches that were dropped. */
static void clean_up(run *self) {
    device *target = work_device(&self->work);
    first_error_offer(&self->error, INT64_MAX - 1, work_wait(&self->work, self->work.stream));
    for (flight *each = self->flights; each < self->flights + SLOTS; each++) {
        empty_flight(each);
        if (each->work_done) target->backend->event_destroy(target, each->work_done);
    }
    first_error_offer(&self->error, INT64_MAX - 1, buffer_discard(self->room));
}

static ferry_status run_schedule(run *self, ferry_progress *progress) {
    progress->rows = self->schedule.source.all_rows;
    progress->bytes = self->schedule.host_bytes;
    if (!self->schedule.count) return FERRY_OK;
    first_error_start(&self->error);
    pthread_mutex_init(&self->planning, NULL);
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->changed, NULL);
    const ferry_status status = prepare(self);
    first_error_offer(&self->error, 0, status);
    if (!status) run_stages(self, progress);
    clean_up(self);
    pthread_cond_destroy(&self->changed);
    pthread_mutex_destroy(&self->lock);
    pthread_mutex_destroy(&self->planning);
    return first_error_finish(&self->error);
}

static ferry_status check_job(const ferry_host *host, const ferry_batch_job *job) {
    REQUIRE(host);
    REQUIRE(job);
    TRY(error_check_reserved(job->reserved, sizeof job->reserved, "ferry_batch_job"));
    const char *problem = NULL;
    if (!job->function) problem = "job.function is NULL";
    if (job->most_rows < 0) problem = "job.most_rows is negative";
    if (job->write_back && host->read_only)
        problem = "the host data is const, so nothing can be written back to it";
    return problem ? FAIL(FERRY_ERROR_ARGUMENT, "%s", problem) : FERRY_OK;
}

ferry_status ferry_for_batches(ferry_progress *outcome, const ferry_host *host,
                               const ferry_batch_job *job, const ferry_options *options) {
    ferry_progress unwanted;
    if (!outcome) outcome = &unwanted;
    *outcome = (ferry_progress){0};
    TRY(options_settle(&options, OPTIONS_BATCHES, NULL));
    TRY(check_job(host, job));
    run self = {.job = job};
    /* A pull or a download in the stream may still be writing the rows. */
    TRY(work_enter(&self.work, NULL, options, STREAM_WAIT));
    self.work.waits = false;
    ferry_status status = schedule_open(&self.schedule, &self.work, host, job, options);
    if (!status) status = run_schedule(&self, outcome);
    schedule_close(&self.schedule);
    return work_leave(&self.work, status);
}

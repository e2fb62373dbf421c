/* Runs that are refused, stopped or broken, and what the caller then learns. */
#include "late_backend.h"
#include "test_rows.h"

#include "extend.h"
#include <ferry/batches.h>
#include <ferry/ops.h>

enum { MB = 1 << 20, ROWS = 1000, BATCH_ROWS = 100 };

typedef struct script {
    int64_t calls;
    int64_t at_row; /* the batch that starts here is special */
    ferry_status (*special)(const ferry_batch *batch);
} script;

static ferry_status triple(const ferry_batch *batch, void *user) {
    script *self = user;
    self->calls++;
    const ferry_status status = ferry_scale(batch->array, batch->array, 3, batch->options);
    return !status && self->special && batch->first_row == self->at_row ? self->special(batch)
                                                                        : status;
}

static ferry_batch_job job_of(script *steps) {
    return (ferry_batch_job){
        .function = triple, .user = steps, .budget_bytes = MB, .write_back = 1};
}

static void check_outcome(const test_rows *rows, ferry_progress outcome) {
    rows_check(rows, 0, outcome.rows_done, 3);
    rows_check(rows, outcome.rows_done + outcome.rows_undefined, rows->count, 1);
}

static void test_refusals(void) {
    test_rows rows = rows_make((row_rule){600, 950, 700}, 0, ROWS);
    ferry_host host = rows_host(&rows);
    script steps = {0};
    const ferry_batch_job job = job_of(&steps);
    const ferry_status wrong = FERRY_ERROR_ARGUMENT;
    CHECK_FAILS(ferry_for_batches(NULL, NULL, &job, NULL), wrong, "host is NULL");
    CHECK_FAILS(ferry_for_batches(NULL, &host, NULL, NULL), wrong, "job is NULL");
    CHECK_FAILS(ferry_for_batches(NULL, &host, &(ferry_batch_job){0}, NULL), wrong, "job.function");
    ferry_batch_job bad = job;
    bad.most_rows = -1;
    CHECK_FAILS(ferry_for_batches(NULL, &host, &bad, NULL), wrong, "job.most_rows is negative");
    bad.reserved[7] = 1;
    CHECK_FAILS(ferry_for_batches(NULL, &host, &bad, NULL), wrong, "FERRY_DEFAULTS");
    CHECK_FAILS(ferry_for_batches(NULL, &host, &job, &(ferry_options){.into = &steps}), wrong,
                "options.into");
    CHECK_FAILS(ferry_for_batches(NULL, &host, &job, &(ferry_options){.width = 650}),
                FERRY_ERROR_CAPACITY, "rows[950] has length 700");
    const ferry_host constant = ferry_jagged((const int **)(void *)rows.data, ROWS, rows.lengths);
    CHECK_FAILS(ferry_for_batches(NULL, &constant, &job, NULL), wrong, "const");

    int *kept = rows.data[950];
    rows.data[950] = NULL;
    CHECK_FAILS(ferry_for_batches(NULL, &host, &job, NULL), wrong,
                "rows[950] is NULL but its length is 700");
    rows.data[950] = kept;
    rows.lengths[950] = -2;
    CHECK_FAILS(ferry_for_batches(NULL, &host, &job, NULL), wrong, "rows[950] has a negative");
    rows.lengths[950] = 700;
    CHECK_EQUAL(steps.calls, 0);
    rows_check(&rows, 0, ROWS, 1);
    rows_free(&rows);
}

static void test_row_over_budget(void) {
    test_rows rows = rows_make((row_rule){600, 987, 700000}, 0, ROWS);
    const ferry_host host = rows_host(&rows);
    script steps = {0};
    ferry_batch_job job = job_of(&steps);
    ferry_progress outcome = {.rows_done = -1};
    CHECK_FAILS(ferry_for_batches(&outcome, &host, &job, NULL), FERRY_ERROR_CAPACITY,
                "rows[987] takes 2800512 bytes");
    CHECK_EQUAL(outcome.rows_done, 0);
    /* The size that it names is the least that will do. */
    job.budget_bytes = (size_t)ferry_last_needed() - 2;
    CHECK_FAILS(ferry_for_batches(NULL, &host, &job, NULL), FERRY_ERROR_CAPACITY, "rows[987]");
    CHECK_EQUAL(steps.calls, 0);
    job.budget_bytes = (size_t)ferry_last_needed();
    CHECK_OK(ferry_for_batches(NULL, &host, &job, NULL));
    rows_check(&rows, 0, ROWS, 3);
    job.budget_bytes = 1;
    CHECK_FAILS(ferry_for_batches(NULL, &host, &job, NULL), FERRY_ERROR_CAPACITY, "rows[0]");
    rows_free(&rows);
}

static ferry_status stop(const ferry_batch *batch) {
    (void)batch;
    return FERRY_STOPPED;
}

static ferry_status fail(const ferry_batch *batch) {
    (void)batch;
    return ferry_fail(FERRY_ERROR_DEVICE, "the launch failed");
}

static ferry_status overflow(const ferry_batch *batch) {
    return ferry_fill(batch->array, 1e12, batch->options);
}

static ferry_status shorten(const ferry_batch *batch) {
    const ferry_host none = ferry_jagged((int **)NULL, 0, (int *)NULL);
    return ferry_refresh(batch->array, &none, batch->options);
}

static void check_ending(ferry_status (*special)(const ferry_batch *), int64_t at_row,
                         ferry_status status, const char *message) {
    test_rows rows = rows_make((row_rule){.longest = 100}, 0, ROWS);
    const ferry_host host = rows_host(&rows);
    script steps = {0, at_row, special};
    ferry_batch_job job = job_of(&steps);
    job.most_rows = BATCH_ROWS;
    ferry_progress outcome;
    CHECK_FAILS(ferry_for_batches(&outcome, &host, &job, &(ferry_options){.type = FERRY_INT64}),
                status, message);
    CHECK_EQUAL(outcome.rows_done, at_row);
    CHECK_EQUAL(outcome.rows_undefined, 0);
    if (special == stop) CHECK_EQUAL(steps.calls, at_row / BATCH_ROWS + 1);
    check_outcome(&rows, outcome);
    rows_free(&rows);
}

static void test_endings(void) {
    check_ending(stop, 0, FERRY_STOPPED, "stopped the run at rows[0]");
    check_ending(stop, 400, FERRY_STOPPED, "stopped the run at rows[400]");
    check_ending(stop, 900, FERRY_STOPPED, "stopped the run at rows[900]");
    check_ending(fail, 500, FERRY_ERROR_DEVICE, "rows 500 to 599: the launch failed");
    check_ending(overflow, 300, FERRY_ERROR_RANGE, "at rows[300][0] does not fit int32");
    check_ending(shorten, 200, FERRY_ERROR_SHAPE, "has 100 rows, but the array has 0");
}

static ferry_array *kept_batch;

static ferry_status keep(const ferry_batch *batch) {
    kept_batch = ferry_retain(batch->array);
    return FERRY_OK;
}

/* The run cannot go on, but whoever holds the batch still has its values. */
static void test_held_batch(void) {
    check_ending(keep, 600, FERRY_ERROR_ARGUMENT, "rows 600 to 699 is still held");
    array_check_rows(kept_batch, (row_rule){.longest = 100}, 600, 3, NULL);
    CHECK(ferry_counters_of(NULL).device_bytes > 0);
    CHECK_OK(ferry_free(kept_batch));
    CHECK_EQUAL(ferry_counters_of(NULL).device_bytes, 0);
}

/* The batches before one that cannot go up are still completed. */
static void test_failed_upload(void) {
    static int values[ROWS];
    for (int i = 0; i < ROWS; i++) values[i] = i == 654 ? 1 << 20 : i;
    const ferry_host host = ferry_dense1(values, ROWS);
    script steps = {0};
    ferry_batch_job job = job_of(&steps);
    job.most_rows = BATCH_ROWS;
    ferry_progress outcome;
    CHECK_FAILS(ferry_for_batches(&outcome, &host, &job, &(ferry_options){.type = FERRY_INT16}),
                FERRY_ERROR_RANGE, "rows[654]");
    CHECK_EQUAL(outcome.rows_done, 600);
    CHECK_EQUAL(outcome.bytes_done, 600 * sizeof(int));
    CHECK_EQUAL(outcome.rows_undefined, 0);
    for (int i = 0; i < 654; i++) CHECK_EQUAL(values[i], i < 600 ? 3 * i : i);
}

static void test_every_device_failure(bool writes_back) {
    for (int64_t call = 1;; call += 1 + call / 64) {
        test_rows rows = rows_make((row_rule){.longest = 600}, 0, 180);
        const ferry_host host = rows_host(&rows);
        const ferry_options options = {.context = test_context(&(ferry_context_options){0})};
        script steps = {0};
        ferry_batch_job job = job_of(&steps);
        job.write_back = writes_back;
        job.budget_bytes = MB / 4;
        ferry_progress outcome;
        late_fail_call(call);
        const ferry_status status = ferry_for_batches(&outcome, &host, &job, &options);
        const bool has_failed = late_has_failed();
        late_fail_call(0);
        CHECK_EQUAL(status != FERRY_OK, has_failed);
        CHECK(!status || strstr(ferry_last_error(), "on purpose"));
        check_outcome(&rows, writes_back ? outcome : (ferry_progress){0});
        CHECK_EQUAL(ferry_counters_of(options.context).device_bytes, 0);
        job.write_back = 0;
        CHECK_OK(ferry_for_batches(NULL, &host, &job, &options));
        ferry_context_destroy(options.context);
        rows_free(&rows);
        if (!has_failed) return;
    }
}

static ferry_status check_stream(const ferry_batch *batch, void *stream) {
    CHECK(batch->stream == stream);
    return triple(batch, &(script){0});
}

static void test_callers_stream(void) {
    test_rows rows = rows_make((row_rule){.longest = 600}, 0, ROWS);
    const ferry_host host = rows_host(&rows);
    struct CUstream_st *stream = late_stream_create();
    const ferry_batch_job job = {
        .function = check_stream, .user = stream, .budget_bytes = MB, .write_back = 1};
    CHECK_OK(ferry_for_batches(NULL, &host, &job, &(ferry_options){.stream = stream}));
    rows_check(&rows, 0, ROWS, 3);
    late_stream_destroy(stream);
    rows_free(&rows);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    test_refusals();
    test_row_over_budget();
    test_endings();
    test_held_batch();
    test_failed_upload();
    if (test_backend_is("late")) {
        test_every_device_failure(true);
        test_every_device_failure(false);
        test_callers_stream();
    }
    return test_finish();
}

/* Calls are ordered after the caller's earlier work: all of it with no stream, or else the
 * stream's. Each case queues a slow write first, so a missing wait gives the wrong edition. */
#include "fixtures.h"

#include <sched.h>

enum { UPLOADED = 1, BY_KERNEL, REFRESHED, STALE };

typedef struct scene {
    int_rows rows;
    ferry_host host;
    size_t bytes;
    struct CUstream_st *stream;
    ferry_options options; /* with or without that stream */
    int *results;          /* what the slow kernel writes */
    ferry_array *array;
} scene;

static void start_kernel(const scene *self) {
    stream_copy_slowly(self->stream, ferry_values(self->array), self->results, self->bytes);
}

static void check_settled(const scene *self, const void *values, int edition) {
    stream_wait(self->stream);
    CHECK(packed_holds(values, &self->rows, edition));
}

static void download_follows(scene *self) {
    start_kernel(self);
    CHECK_OK(ferry_download(&self->host, self->array, &self->options));
    CHECK(rows_hold(&self->rows, BY_KERNEL));
}

static void download_new_follows(scene *self) {
    ferry_array *copy;
    start_kernel(self);
    CHECK_OK(ferry_download_new(&copy, self->array, &self->options));
    CHECK(packed_holds(ferry_values(copy), &self->rows, BY_KERNEL));
    CHECK_OK(ferry_free(copy));
}

/* The host's rows change as soon as the call returns, which must not reach the device. */
static void refresh_follows(scene *self) {
    start_kernel(self);
    rows_write(&self->rows, REFRESHED);
    CHECK_OK(ferry_refresh(self->array, &self->host, &self->options));
    rows_write(&self->rows, STALE);
    check_settled(self, ferry_values(self->array), REFRESHED);
}

static void upload_into_follows(scene *self) {
    ferry_options options = self->options;
    ferry_array *over;
    options.into = ferry_values(self->array);
    options.into_bytes = self->bytes;
    start_kernel(self);
    rows_write(&self->rows, REFRESHED);
    CHECK_OK(ferry_upload(&over, &self->host, &options));
    check_settled(self, options.into, REFRESHED);
    CHECK_OK(ferry_free(over));
}

static void convert_follows(scene *self) {
    ferry_array *copy;
    start_kernel(self);
    CHECK_OK(ferry_convert(&copy, self->array, &self->options));
    if (!self->options.stream) CHECK(packed_holds(ferry_values(copy), &self->rows, BY_KERNEL));
    check_settled(self, ferry_values(copy), BY_KERNEL);
    CHECK_OK(ferry_free(copy));
}

static void memcpy_follows(scene *self) {
    int *plain = host_allocate(self->rows.total, sizeof *plain), *other = gpu_allocate(self->bytes);
    start_kernel(self);
    CHECK_OK(ferry_memcpy(other, ferry_values(self->array), self->bytes, &self->options));
    CHECK_OK(ferry_memcpy(plain, other, self->bytes, &self->options));
    CHECK(packed_holds(plain, &self->rows, BY_KERNEL));

    memset(plain, 0, self->bytes);
    start_kernel(self);
    CHECK_OK(ferry_memcpy(ferry_values(self->array), plain, self->bytes, &self->options));
    stream_wait(self->stream);
    CHECK(device_equals(ferry_values(self->array), plain, self->bytes));
    gpu_free(other);
    free(plain);
}

static void lengths_follow(scene *self) {
    const size_t bytes = (size_t)self->rows.count * sizeof(int);
    int *zeros = host_allocate(self->rows.count, sizeof *zeros);
    int *lengths = device_copy_of(zeros, bytes),
        *computed = device_copy_of(self->rows.lengths, bytes);
    const ferry_host shape = ferry_jagged((int **)NULL, self->rows.count, lengths);
    ferry_array *made;
    stream_copy_slowly(self->stream, lengths, computed, bytes);
    CHECK_OK(ferry_create(&made, &shape, &self->options));
    CHECK_EQUAL(ferry_info_of(made).count, self->rows.total);
    CHECK_OK(ferry_free(made));
    gpu_free(lengths);
    gpu_free(computed);
    free(zeros);
}

/* The kernel reads the array. The next array would take its memory if that were free too early. */
static void free_follows(scene *self) {
    int *seen = gpu_allocate(self->bytes);
    stream_copy_slowly(self->stream, seen, ferry_values(self->array), self->bytes);
    CHECK_OK(ferry_free_on(self->array, self->options.stream));
    rows_write(&self->rows, REFRESHED);
    CHECK_OK(ferry_upload(&self->array, &self->host, &self->options));
    check_settled(self, seen, UPLOADED);
    gpu_free(seen);
}

static void async_download_follows(scene *self) {
    ferry_task *task;
    ferry_host borrowed = self->host;
    start_kernel(self);
    CHECK_OK(ferry_download_async(&task, &borrowed, self->array, &self->options));
    memset(&borrowed, 0, sizeof borrowed);
    /* The task keeps the array alive. */
    CHECK_OK(ferry_free(self->array));
    while (!ferry_done(task)) sched_yield();
    CHECK(rows_hold(&self->rows, BY_KERNEL));
    CHECK_OK(ferry_wait(task));
    self->array = NULL;
}

static void async_refresh_follows(scene *self) {
    ferry_task *task;
    start_kernel(self);
    rows_write(&self->rows, REFRESHED);
    CHECK_OK(ferry_refresh_async(&task, self->array, &self->host, &self->options));
    CHECK_OK(ferry_wait(task));
    check_settled(self, ferry_values(self->array), REFRESHED);
}

static void async_uploads_run_together(scene *self) {
    const ferry_host wrong = ferry_dense1(self->rows.lengths, -3);
    ferry_options narrow = self->options;
    ferry_task *tasks[4];
    ferry_array *made[4];
    narrow.width = 1;
    CHECK_OK(ferry_upload_async(&tasks[0], &made[0], &self->host, &self->options));
    CHECK_OK(ferry_upload_async(&tasks[1], &made[1], &self->host, &self->options));
    CHECK_OK(ferry_upload_async(&tasks[2], &made[2], &wrong, &self->options));
    CHECK_OK(ferry_upload_async(&tasks[3], &made[3], &self->host, &narrow));
    CHECK_FAILS(ferry_wait(tasks[3]), FERRY_ERROR_CAPACITY, "options.width must be at least 60");
    CHECK_EQUAL(ferry_last_needed(), 60);
    CHECK_FAILS(ferry_wait(tasks[2]), FERRY_ERROR_ARGUMENT, "negative length, -3");
    CHECK(!made[2] && !made[3]);
    for (int i = 0; i < 2; i++) {
        CHECK_OK(ferry_wait(tasks[i]));
        CHECK(packed_holds(ferry_values(made[i]), &self->rows, UPLOADED));
        CHECK_OK(ferry_free(made[i]));
    }
}

/* A finished task serves the next, with or without a stream, whichever it had. */
static void tasks_are_reused(scene *self) {
    enum { TASKS = 7 };
    rows_write(&self->rows, 0);
    for (int round = 0; round < 2; round++) {
        ferry_task *tasks[TASKS];
        ferry_array *made[TASKS];
        for (int i = 0; i < TASKS; i++) {
            ferry_options options = self->options;
            if ((i + round) % 2) options.stream = NULL;
            CHECK_OK(ferry_upload_async(&tasks[i], &made[i], &self->host, &options));
        }
        for (int i = 0; i < TASKS; i++) {
            CHECK_OK(ferry_wait(tasks[i]));
            CHECK(packed_holds(ferry_values(made[i]), &self->rows, 0));
            CHECK_OK(ferry_free(made[i]));
        }
    }
}

static void run_cases(scene *self) {
    static void (*const cases[])(scene *) = {download_follows,
                                             download_new_follows,
                                             refresh_follows,
                                             upload_into_follows,
                                             convert_follows,
                                             memcpy_follows,
                                             lengths_follow,
                                             free_follows,
                                             async_download_follows,
                                             async_refresh_follows,
                                             async_uploads_run_together,
                                             tasks_are_reused};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        rows_write(&self->rows, UPLOADED);
        CHECK_OK(ferry_upload(&self->array, &self->host, &self->options));
        cases[i](self);
        CHECK_OK(ferry_free(self->array));
    }
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    for (int64_t count = 400; count <= 4000; count *= 10) {
        scene self = {.rows = rows_make(1, count, 0, 60), .stream = stream_create()};
        self.host = rows_host(&self.rows);
        self.bytes = (size_t)self.rows.total * sizeof(int);
        self.results = rows_on_device(&self.rows, BY_KERNEL);
        run_cases(&self);
        self.options.stream = self.stream;
        run_cases(&self);
        stream_destroy(self.stream);
        gpu_free(self.results);
        rows_free(&self.rows);
    }
    return test_finish();
}

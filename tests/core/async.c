/* The _async calls keep the order of cudaMemcpyAsync: against later work in their stream, and
 * against each other on one array. streams.c has their order against earlier work. */
#include "fixtures.h"

enum { FIRST = 1, SECOND, THIRD };

typedef struct scene {
    int_rows rows, back; /* with the same lengths */
    ferry_host host, back_host;
    ferry_options options;
    ferry_array *array;
    size_t bytes;
} scene;

static void later_work_sees_a_refresh(scene *self) {
    int *seen = gpu_allocate(self->bytes);
    ferry_task *task;
    rows_write(&self->rows, SECOND);
    CHECK_OK(ferry_refresh_async(&task, self->array, &self->host, &self->options));
    CHECK_OK(ferry_memcpy(seen, ferry_values(self->array), self->bytes, &self->options));
    CHECK_OK(ferry_wait(task));
    stream_wait(self->options.stream);
    CHECK(packed_holds(seen, &self->rows, SECOND));
    gpu_free(seen);
}

static void a_download_misses_later_work(scene *self) {
    int *later = rows_on_device(&self->rows, THIRD);
    ferry_task *task;
    CHECK_OK(ferry_download_async(&task, &self->back_host, self->array, &self->options));
    CHECK_OK(ferry_memcpy(ferry_values(self->array), later, self->bytes, &self->options));
    stream_wait(self->options.stream);
    CHECK_OK(ferry_wait(task));
    CHECK(rows_hold(&self->back, FIRST));
    gpu_free(later);
}

static void calls_on_one_array_run_in_order(scene *self) {
    ferry_options elsewhere = {.stream = stream_create()};
    ferry_task *up, *down;
    rows_write(&self->rows, SECOND);
    CHECK_OK(ferry_refresh_async(&up, self->array, &self->host, &self->options));
    CHECK_OK(ferry_download_async(&down, &self->back_host, self->array, &elsewhere));
    CHECK_OK(ferry_wait(down));
    CHECK(rows_hold(&self->back, SECOND));
    CHECK_OK(ferry_wait(up));

    rows_write(&self->rows, THIRD);
    CHECK_OK(ferry_refresh_async(&up, self->array, &self->host, &self->options));
    CHECK_OK(ferry_download(&self->back_host, self->array, &elsewhere));
    CHECK(rows_hold(&self->back, THIRD));
    CHECK_OK(ferry_wait(up));
    stream_destroy(elsewhere.stream);
}

static void an_upload_reads_what_a_download_brings(scene *self) {
    ferry_task *down, *up;
    ferry_array *copy;
    CHECK_OK(ferry_download_async(&down, &self->back_host, self->array, &self->options));
    CHECK_OK(ferry_upload_async(&up, &copy, &self->back_host, &self->options));
    CHECK_OK(ferry_wait(up));
    CHECK_OK(ferry_wait(down));
    CHECK(packed_holds(ferry_values(copy), &self->rows, FIRST));
    CHECK_OK(ferry_free(copy));
}

/* Each refresh changes the lengths under the one before, in every kind of layout. */
static void lengths_change_while_pending(scene *self) {
    enum { TASKS = 6 };
    const ferry_options layouts[] = {
        {0}, {.layout = FERRY_PADDED}, {.row_alignment = 64}, {.type = FERRY_INT64}};
    const ferry_host few = ferry_jagged(self->rows.data + 3, 5, self->rows.lengths + 3);
    for (int i = 0; i < COUNT_OF(layouts); i++) {
        ferry_array *array;
        ferry_task *tasks[TASKS + 1];
        rows_write(&self->back, 0);
        CHECK_OK(ferry_create(&array, &self->host, &layouts[i]));
        for (int k = 0; k < TASKS; k++)
            CHECK_OK(
                ferry_refresh_async(&tasks[k], array, k % 2 ? &self->host : &few, &self->options));
        CHECK_OK(ferry_download_async(&tasks[TASKS], &self->back_host, array, &self->options));
        for (int k = TASKS; k >= 0; k--) CHECK_OK(ferry_wait(tasks[k]));
        CHECK(rows_hold(&self->back, FIRST));
        ferry_row last;
        CHECK_OK(ferry_row_of(&last, array, 1, (int64_t[]){self->rows.count - 1}));
        void *table = ferry_typed_pointer(array, ferry_info_of(array).element, 2);
        CHECK(device_pointer_at(table, self->rows.count - 1) == last.address);
        CHECK_OK(ferry_free(array));
    }
}

/* More streams than rings, and more conversions than one page of fault words. */
static void many_are_pending(scene *self) {
    enum { STREAMS = 6, TASKS = 70 };
    const ferry_host few = ferry_dense1(self->rows.lengths, 20);
    struct CUstream_st *streams[STREAMS];
    ferry_task *tasks[TASKS];
    ferry_array *made[TASKS];
    for (int i = 0; i < STREAMS; i++) streams[i] = stream_create();
    for (int i = 0; i < TASKS; i++)
        CHECK_OK(ferry_upload_async(
            &tasks[i], &made[i], &few,
            &(ferry_options){.stream = streams[i % STREAMS], .type = FERRY_UINT64}));
    for (int i = TASKS - 1; i >= 0; i--) {
        CHECK_OK(ferry_wait(tasks[i]));
        CHECK(device_equals(ferry_values(made[i]), &(uint64_t){(uint64_t)self->rows.lengths[0]},
                            sizeof(uint64_t)));
        CHECK_OK(ferry_free(made[i]));
    }
    for (int i = 0; i < STREAMS; i++) stream_destroy(streams[i]);
}

static void run_cases(scene *self) {
    static void (*const cases[])(scene *) = {
        later_work_sees_a_refresh,       a_download_misses_later_work,
        calls_on_one_array_run_in_order, an_upload_reads_what_a_download_brings,
        lengths_change_while_pending,    many_are_pending};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        rows_write(&self->rows, FIRST);
        rows_write(&self->back, 0);
        CHECK_OK(ferry_upload(&self->array, &self->host, NULL));
        cases[i](self);
        CHECK_OK(ferry_free(self->array));
    }
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    for (int64_t count = 30; count <= 30000; count *= 1000) {
        scene self = {.rows = rows_make(1, count, 1, 60), .back = rows_make(1, count, 1, 60)};
        self.host = rows_host(&self.rows);
        self.back_host = rows_host(&self.back);
        self.bytes = (size_t)self.rows.total * sizeof(int);
        self.options.stream = stream_create();
        run_cases(&self);
        stream_destroy(self.options.stream);
        rows_free(&self.rows);
        rows_free(&self.back);
    }
    return test_finish();
}

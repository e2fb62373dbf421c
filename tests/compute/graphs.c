/* Launches and operations in a caller's graph. nvcc compiles this file if it is there. */
#include "fixtures.h"
#include "late_backend.h"

#include <ferry/kernel.h>
#include <ferry/ops.h>

FERRY_KERNEL(add_column, (i, j), (int **)a) {
    a[i][j] = (int)((unsigned)a[i][j] + (unsigned)j);
}

FERRY_KERNEL(add_one, (i), (int *)values) {
    values[i] = (int)((unsigned)values[i] + 1);
}

/* Rows that are long enough for a reduction to need scratch memory, and arrays to work in. */
typedef struct scene {
    int_rows rows;
    ferry_array *input, *spare, *sums, *real_sums;
    ferry_options in_stream;
} scene;

static scene scene_open(uint64_t seed) {
    scene self;
    memset(&self, 0, sizeof self);
    self.rows = rows_make(seed, 9, 0, 20000);
    const ferry_host host = rows_host(&self.rows), sums = ferry_dense1((int64_t *)NULL, 9);
    ferry_options options = FERRY_DEFAULTS;
    CHECK_OK(ferry_upload(&self.input, &host, NULL));
    CHECK_OK(ferry_create_like(&self.spare, self.input, NULL));
    CHECK_OK(ferry_create(&self.sums, &sums, NULL));
    options.type = FERRY_FLOAT64;
    CHECK_OK(ferry_create(&self.real_sums, &sums, &options));
    self.in_stream.stream = stream_create();
    return self;
}

static void scene_close(scene *self) {
    ferry_array *arrays[] = {self->input, self->spare, self->sums, self->real_sums};
    for (int i = 0; i < COUNT_OF(arrays); i++) CHECK_OK(ferry_free(arrays[i]));
    stream_destroy(self->in_stream.stream);
    rows_free(&self->rows);
}

/* spare[i][j] = 3 * input[i][j] - 5 + j + 1, and its sums. */
static ferry_status queue_step(const scene *self) {
    const ferry_options *options = &self->in_stream;
    ferry_array *spare = self->spare;
    ferry_status status = ferry_fill(spare, 5, options);
    if (!status) status = ferry_subtract(spare, self->input, spare, options);
    for (int i = 0; i < 2 && !status; i++) status = ferry_add(spare, spare, self->input, options);
    if (!status) status = ferry_for_each(spare, add_column(ferry_pointer(spare, int, 2)), options);
    if (!status)
        status = ferry_for_count(self->rows.total, add_one(ferry_pointer(spare, int, 1)), options);
    if (!status) status = ferry_reduce_rows_into(self->sums, spare, FERRY_SUM, options);
    return status ? status : ferry_reduce_rows_into(self->real_sums, spare, FERRY_SUM, options);
}

static struct CUgraphExec_st *capture_step(const scene *self) {
    capture_begin(self->in_stream.stream);
    CHECK_OK(queue_step(self));
    return capture_end(self->in_stream.stream);
}

static void send_edition(const scene *self, int edition) {
    const ferry_host host = rows_host(&self->rows);
    rows_write(&self->rows, edition);
    CHECK_OK(ferry_refresh(self->input, &host, NULL));
}

static void check_step(const scene *self) {
    int64_t sums[9];
    double real_sums[9];
    const ferry_host wholes = ferry_dense1(sums, 9), reals = ferry_dense1(real_sums, 9);
    CHECK_OK(ferry_download(&wholes, self->sums, NULL));
    CHECK_OK(ferry_download(&reals, self->real_sums, NULL));
    for (int i = 0; i < 9; i++) {
        int64_t expected = 0;
        for (int j = 0; j < self->rows.lengths[i]; j++)
            expected += (int)(3 * (unsigned)self->rows.data[i][j] - 4 + (unsigned)j);
        CHECK_EQUAL(sums[i], expected);
        CHECK(real_sums[i] == (double)expected);
    }
}

/* Nothing has run before the capture, and each replay sees new values. */
static void replays(void) {
    scene own = scene_open(1), other = scene_open(2);
    struct CUgraphExec_st *graph = capture_step(&own);
    const int64_t nothing[9] = {0};
    CHECK(device_equals(ferry_values(own.sums), nothing, sizeof nothing));
    for (int edition = 1; edition < 5; edition++) {
        send_edition(&own, edition);
        if (edition % 2) CHECK_OK(ferry_trim(NULL));
        graph_launch(graph, (edition > 2 ? &other : &own)->in_stream.stream);
        CHECK_OK(queue_step(&other));
        check_step(&own);
        check_step(&other);
    }
    graph_destroy(graph);
    scene_close(&own);
    scene_close(&other);
}

static void keeps_lengths(void) {
    scene own = scene_open(3);
    struct CUgraphExec_st *first = capture_step(&own), *second = capture_step(&own);
    graph_destroy(first);
    own.rows.lengths[4]--;
    own.rows.total--;
    const ferry_host shorter = rows_host(&own.rows);
    CHECK_FAILS(ferry_refresh(own.input, &shorter, NULL), FERRY_ERROR_SHAPE,
                "destroy it, refresh, and capture it again");
    own.rows.lengths[4]++;
    graph_launch(second, own.in_stream.stream);
    check_step(&own);

    own.rows.lengths[4]--;
    graph_launch(second, own.in_stream.stream);
    graph_destroy(second);
    CHECK_OK(ferry_refresh(own.input, &shorter, &own.in_stream));
    CHECK_OK(ferry_reset(own.spare, &shorter, NULL));
    first = capture_step(&own);
    graph_launch(first, own.in_stream.stream);
    check_step(&own);
    /* A graph may outlive its arrays and their context. */
    scene_close(&own);
    ferry_shutdown();
    graph_destroy(first);
}

static void refusals_leave_the_capture_whole(void) {
    scene own = scene_open(4);
    const ferry_host shape = ferry_dense1((int *)NULL, 9);
    const ferry_options *options = &own.in_stream;
    ferry_array *narrow, *made;
    int64_t total;
    CHECK_OK(ferry_create(&narrow, &shape, NULL));
    capture_begin(options->stream);
    CHECK_FAILS(ferry_reduce_rows(&made, own.input, FERRY_SUM, options), FERRY_ERROR_CAPTURE,
                "capture ferry_reduce_rows_into");
    CHECK_FAILS(ferry_reduce(&total, own.input, FERRY_SUM, options), FERRY_ERROR_CAPTURE,
                "capture ferry_reduce_rows_into");
    CHECK_FAILS(ferry_print(stdout, own.input, options), FERRY_ERROR_CAPTURE, "captured");
    CHECK_FAILS(ferry_reduce_rows_into(narrow, own.input, FERRY_SUM, options), FERRY_ERROR_CAPTURE,
                "give the reduction a result of int64");
    CHECK_OK(queue_step(&own));
    struct CUgraphExec_st *graph = capture_end(options->stream);
    graph_launch(graph, options->stream);
    graph_destroy(graph);
    check_step(&own);
    CHECK_OK(ferry_free(narrow));
    scene_close(&own);
}

/* A graph's calls share its scratch memory, which is lent again once it has ended. */
static void memory_follows_graphs(void) {
    scene own = scene_open(5);
    CHECK_OK(ferry_trim(NULL));
    const int64_t before = late_device_bytes();
    struct CUgraphExec_st *graph = capture_step(&own);
    const int64_t each = late_device_bytes() - before;
    for (int round = 0; round < 3; round++) {
        graph_destroy(graph);
        capture_begin(own.in_stream.stream);
        for (int step = 0; step < 10; step++) CHECK_OK(queue_step(&own));
        graph = capture_end(own.in_stream.stream);
        CHECK_EQUAL(late_device_bytes(), before + each);
    }
    CHECK_OK(queue_step(&own));
    CHECK(late_device_bytes() > before + each);
    CHECK_OK(ferry_trim(NULL));
    CHECK(each > 0 && late_device_bytes() > before && late_device_bytes() <= before + each);
    graph_destroy(graph);
    CHECK_OK(ferry_trim(NULL));
    CHECK_EQUAL(late_device_bytes(), before);
    scene_close(&own);
}

/* The late backend ends the test if anything waits for a stream that is being captured. */
static void failures_wait_for_nothing(void) {
    scene own = scene_open(6);
    CHECK_OK(ferry_trim(NULL));
    const int64_t objects = late_live_objects();
    for (int64_t call = 0, has_failed = true; has_failed; call++) {
        capture_begin(own.in_stream.stream);
        late_fail_call(call);
        late_limit_memory(call ? 0 : late_device_bytes());
        const ferry_status status = queue_step(&own);
        has_failed = !call || late_has_failed();
        late_fail_call(0);
        CHECK_EQUAL(status != FERRY_OK, has_failed);
        if (!call) CHECK_FAILS(status, FERRY_ERROR_DEVICE_MEMORY, "ferry_trim before the capture");
        graph_destroy(capture_end(own.in_stream.stream));
        CHECK_OK(ferry_trim(NULL));
        CHECK_EQUAL(late_live_objects(), objects);
    }
    scene_close(&own);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    replays();
    keeps_lengths();
    refusals_leave_the_capture_whole();
    if (test_backend_is("late")) memory_follows_graphs();
    if (test_backend_is("late")) failures_wait_for_nothing();
    return test_finish();
}

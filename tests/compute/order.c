/* On the late backend: the operations keep their place in a stream, and a failure leaks nothing. */
#include "late_backend.h"
#include "sample.h"

#include "extend.h"
#include <ferry/kernel.h>
#include <ferry/ops.h>

static const sample_plan plan = {3, {{.shortest = 50}, {.longest = 9}, {.longest = 30}}, 0};

FERRY_KERNEL(increase, (i, j, k), (int ***)a) {
    a[i][j][k]++;
}

static void note(void *has_run) {
    *(bool *)has_run = true;
}

static void check_stream_order(const sample *data, ferry_array *array) {
    const ferry_options options = {.stream = late_stream_create()};
    sample sums = sample_make(&plan, 2, FERRY_INT64);
    ferry_array *reduced;
    bool has_run = false;
    const int64_t allocations = ferry_counters_of(NULL).allocations;
    late_stream_call(options.stream, note, &has_run);
    CHECK_OK(ferry_fill(array, 3, &options));
    CHECK_OK(ferry_multiply(array, array, array, &options));
    CHECK_OK(ferry_reduce_rows(&reduced, array, FERRY_SUM, &options));
    CHECK(!has_run);
    CHECK_EQUAL(ferry_counters_of(NULL).allocations - allocations, 1);
    CHECK_OK(ferry_for_each(array, increase(ferry_pointer(array, int, 3)), &options));
    CHECK_OK(ferry_download(&sums.host, reduced, &options));
    CHECK_OK(ferry_download(&data->host, array, &options));
    for (int64_t row = 0; row < sums.count; row++)
        CHECK_EQUAL(((int64_t *)(void *)sums.values)[row], 9 * data->lengths[2][row]);
    for (int64_t at = 0; at < data->count; at++) CHECK_EQUAL(((int *)(void *)data->values)[at], 10);
    CHECK_OK(ferry_free(reduced));
    late_stream_destroy(options.stream);
    sample_free(&sums);
}

/* A stream reuses its own scratch memory, and never that of work in another which is still queued.
 */
static void check_scratch(const ferry_array *array) {
    const ferry_options first = {.stream = late_stream_create()};
    const ferry_options second = {.stream = late_stream_create()};
    const ferry_options *turns[] = {&first, &first, &second, &first, &second};
    const int expected[] = {0, 0, 1, 0, 1};
    char *memories[5];
    bool has_run;
    for (int i = 0; i < 5; i++) {
        ferry_work work;
        ferry_scratch *scratch;
        CHECK_OK(ferry_work_begin(&work, array, turns[i]));
        CHECK_OK(ferry_scratch_borrow(&scratch, &memories[i], &work, 1000));
        /* The late backend runs a little of a queue whenever it is polled. */
        for (int k = 0; k < 10; k++) late_stream_call(work.stream, note, &has_run);
        CHECK_OK(ferry_work_end(&work, ferry_scratch_return(scratch, &work, FERRY_OK)));
        CHECK_EQUAL(memories[i] != memories[0], expected[i]);
    }
    CHECK(memories[4] == memories[2]);
    const int64_t objects = late_live_objects();
    CHECK_OK(ferry_trim(NULL));
    CHECK(late_live_objects() <= objects - 4); /* two blocks and their events */
    late_stream_destroy(first.stream);
    late_stream_destroy(second.stream);
}

static void check_failures(const ferry_array *array, ferry_options options) {
    const int64_t held = ferry_counters_of(NULL).device_bytes;
    for (int64_t call = 1, has_failed = true; has_failed; call++) {
        ferry_array *reduced;
        late_fail_call(call);
        const ferry_status status = ferry_reduce_rows(&reduced, array, FERRY_SUM, &options);
        has_failed = late_has_failed();
        late_fail_call(0);
        CHECK_EQUAL(status != FERRY_OK, has_failed);
        CHECK_EQUAL(reduced == NULL, has_failed);
        CHECK(!has_failed || strstr(ferry_last_error(), "on purpose"));
        CHECK_OK(ferry_free(reduced));
        CHECK_EQUAL(ferry_counters_of(NULL).device_bytes, held);
    }
}

static void check_total_failures(const sample *data, int layout, ferry_options options) {
    ferry_array *array = sample_upload(data, layout);
    const int64_t held = ferry_counters_of(NULL).device_bytes;
    for (int64_t call = 1, has_failed = true; has_failed; call++) {
        double sum = 0;
        CHECK_OK(ferry_fill(array, call, &options));
        late_fail_call(call);
        const ferry_status status = ferry_reduce(&sum, array, FERRY_SUM, &options);
        has_failed = late_has_failed();
        late_fail_call(0);
        CHECK_EQUAL(status != FERRY_OK, has_failed);
        CHECK(has_failed ? strstr(ferry_last_error(), "on purpose") != NULL
                         : sum == (double)(call * data->count));
        CHECK_EQUAL(ferry_counters_of(NULL).device_bytes, held);
    }
    CHECK_OK(ferry_free(array));
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    sample data = sample_make(&plan, 3, FERRY_INT32);
    ferry_array *array = sample_upload(&data, 0);
    struct CUstream_st *stream = late_stream_create();
    check_stream_order(&data, array);
    check_scratch(array);
    check_failures(array, (ferry_options){0});
    check_failures(array, (ferry_options){.stream = stream});
    check_failures(array, (ferry_options){.stream = stream, .layout = FERRY_PADDED});
    check_total_failures(&data, 0, (ferry_options){0});
    check_total_failures(&data, 0, (ferry_options){.stream = stream});
    check_total_failures(&data, 1, (ferry_options){.stream = stream});
    late_stream_destroy(stream);
    CHECK_OK(ferry_free(array));
    sample_free(&data);
    return test_finish();
}

/* What holds for any host rows: fresh addresses, shared rows, empty rows, failures and threads. */
#include "fixtures.h"
#include "late_backend.h"

#include <pthread.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

static void addresses_are_read_anew(void) {
    int_rows rows = rows_make(1, 50, 7, 7);
    const ferry_host host = rows_host(&rows);
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &host, NULL));
    int *moved_out = rows.data[3], *swapped = rows.data[10];
    rows.data[3] = host_allocate(7, sizeof(int));
    rows.data[10] = rows.data[20];
    rows.data[20] = swapped;
    memset(moved_out, 0, 7 * sizeof(int));
    CHECK_OK(ferry_download(&host, array, NULL));
    CHECK(rows_hold(&rows, 0) && rows.data[20] == swapped && !moved_out[6]);
    CHECK_OK(ferry_free(array));
    free(moved_out);
    rows_free(&rows);
}

typedef struct triple {
    int64_t row, place, check;
} triple;

/* Row i starts i elements into one block, so nearly every element is in every row. */
static void shared_rows(ferry_context *context, int64_t count, int64_t length) {
    triple *block = host_allocate(count + length, sizeof *block);
    triple **rows = host_allocate(count, sizeof(triple *));
    triple *separate = host_allocate(count * length, sizeof *separate);
    for (int64_t i = 0; i < count + length; i++) block[i].place = i;
    for (int64_t i = 0; i < count; i++) rows[i] = block + i;
    const ferry_host host = ferry_rows2(rows, count, length);
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &host, &(ferry_options){.context = context}));
    test_read_device(separate, ferry_values(array), (size_t)(count * length) * sizeof *separate);
    for (int64_t at = 0; at < count * length; at++) {
        CHECK(separate[at].place == at / length + at % length);
        separate[at] = (triple){at / length, at % length, ~at};
    }
    test_write_device(ferry_values(array), separate, (size_t)(count * length) * sizeof *separate);
    CHECK_OK(ferry_download(&host, array, NULL));
    for (int64_t i = 0; i < count + length - 1; i++) {
        CHECK_EQUAL(block[i].row + block[i].place, i);
        CHECK_EQUAL(block[i].check, ~(block[i].row * length + block[i].place));
    }
    CHECK_OK(ferry_free(array));
    free(separate);
    free(rows);
    free(block);
}

static void nothing_to_carry(ferry_host host, int64_t rows) {
    for (ferry_layout layout = FERRY_PACKED; layout <= FERRY_INTERLEAVED; layout++) {
        ferry_array *array, *copy;
        CHECK_OK(ferry_upload(&array, &host, &(ferry_options){.layout = layout}));
        CHECK_EQUAL(ferry_info_of(array).rows, rows);
        CHECK_EQUAL(ferry_info_of(array).count, 0);
        CHECK(ferry_values(array) != NULL);
        if (layout == FERRY_PACKED && host.axes[0].indirect)
            CHECK(ferry_typed_pointer(array, host.element, 2));
        CHECK_OK(ferry_refresh(array, &host, NULL));
        CHECK_OK(ferry_download(&host, array, NULL));
        CHECK_OK(ferry_download_new(&copy, array, NULL));
        CHECK_EQUAL(ferry_row_count(ferry_shape_of(copy)), rows);
        CHECK_OK(ferry_free(copy));
        CHECK_OK(ferry_free(array));
    }
}

static void empty_data_is_ordinary(void) {
    int_rows empty = rows_make(1, 10000, 0, 0);
    nothing_to_carry(rows_host(&empty), 10000);
    nothing_to_carry(ferry_jagged(empty.data, 3, empty.lengths), 3);
    nothing_to_carry(ferry_jagged((int **)NULL, 0, (int *)NULL), 0);
    nothing_to_carry(ferry_csr((int *)NULL, 0, (int *)NULL), 0);
    nothing_to_carry(ferry_csr((int *)NULL, 5, empty.lengths), 5);
    nothing_to_carry(ferry_strings((char **)NULL, 0), 0);
    nothing_to_carry(ferry_dense2((int *)NULL, 4, 0), 4);
    nothing_to_carry(ferry_block((int *)NULL, 2, ((int64_t[]){4, 0}), ((int64_t[]){0, 4})), 4);
    nothing_to_carry(ferry_dense1((int *)NULL, 0), 0);
    rows_free(&empty);
}

/* Returns whether the device call that was to fail was reached. */
static bool survive_failure(const int_rows *rows, int64_t nth) {
    ferry_context *context = test_context(&(ferry_context_options){.ring_bytes = 64 << 10});
    const ferry_options options = {.context = context, .row_alignment = 16};
    const ferry_host host = rows_host(rows);
    ferry_array *array;
    rows_write(rows, 1);
    late_fail_call(nth);
    ferry_status status = ferry_upload(&array, &host, &options);
    CHECK(!status == (array != NULL));
    if (!status) status = ferry_download(&host, array, NULL);
    const bool failed = late_has_failed();
    late_fail_call(0);
    CHECK_EQUAL(status != FERRY_OK, failed);
    if (failed) CHECK(strstr(ferry_last_error(), "on purpose"));

    rows_write(rows, 1);
    if (!array) CHECK_OK(ferry_upload(&array, &host, &options));
    rows_write(rows, 2);
    CHECK_OK(ferry_download(&host, array, NULL));
    CHECK(rows_hold(rows, 1));
    CHECK_OK(ferry_free(array));
    CHECK_EQUAL(ferry_counters_of(context).device_bytes, 0);
    ferry_context_destroy(context);
    return failed;
}

static void a_failure_leaks_nothing(void) {
    int_rows rows = rows_make(3, 3000, 0, 15);
    const int64_t live = late_live_objects();
    int64_t nth = 1;
    while (survive_failure(&rows, nth++)) CHECK_EQUAL(late_live_objects(), live);
    CHECK(nth > 20);
    rows_free(&rows);
}

typedef struct caller {
    pthread_t thread;
    int number;
    ferry_context *context;
} caller;

static void *call_repeatedly(void *argument) {
    const caller *self = argument;
    char message[64];
    int_rows rows = rows_make((uint64_t)self->number, self->number % 2 ? 20 : 1500, 0, 150);
    const ferry_host host = rows_host(&rows), wrong = ferry_dense1(rows.lengths, -1 - self->number);
    snprintf(message, sizeof message, "negative length, %d", -1 - self->number);
    for (int turn = 0; turn < 6; turn++) {
        const ferry_options options = {.context = self->context,
                                       .layout = (ferry_layout)(turn % 3)};
        ferry_array *array;
        CHECK_FAILS(ferry_upload(&array, &wrong, &options), FERRY_ERROR_ARGUMENT, message);
        rows_write(&rows, turn);
        CHECK_OK(ferry_upload(&array, &host, &options));
        rows_write(&rows, -1);
        CHECK_OK(ferry_download(&host, array, NULL));
        CHECK(rows_hold(&rows, turn) && strstr(ferry_last_error(), message));
        CHECK_OK(ferry_free(array));
    }
    rows_free(&rows);
    return NULL;
}

/* More callers than a context has rings, each with its own last error. */
static void many_threads(ferry_context *context) {
    caller callers[9];
    for (int i = 0; i < COUNT_OF(callers); i++) {
        callers[i] = (caller){.number = i, .context = context};
        CHECK(!pthread_create(&callers[i].thread, NULL, call_repeatedly, &callers[i]));
    }
    for (int i = 0; i < COUNT_OF(callers); i++) CHECK(!pthread_join(callers[i].thread, NULL));
}

/* One spinning worker would use as much processor time as passes. */
static void idle_burns_nothing(void) {
    usleep(50000);
    const clock_t start = clock();
    usleep(200000);
    CHECK((double)(clock() - start) / CLOCKS_PER_SEC < 0.02);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    /* First, so that the threads also race to make the default context. */
    many_threads(NULL);
    addresses_are_read_anew();
    empty_data_is_ordinary();
    if (test_backend_is("late")) a_failure_leaks_nothing();

    ferry_context *context = test_context(&(ferry_context_options){.threads = 4});
    shared_rows(context, 3, 5);
    shared_rows(context, 40, 201);
    shared_rows(context, 40, 401);
    shared_rows(context, 40, 3001);
    many_threads(context);
    idle_burns_nothing();
    ferry_context_destroy(context);
    return test_finish();
}

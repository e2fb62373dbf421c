/* As a framework's guest, Ferry frees without waiting, and never reuses memory that is in use. */
#include "check.h"
#include "late_backend.h"

#include "backend/backend.h"
#include "tuning/collate.h"

enum { COUNT = 1000, MOST_BLOCKS = 64 };

/* Like PyTorch's, this allocator hands a freed block out again at once, for the same stream. */
typedef struct lent_block {
    void *memory;
    struct CUstream_st *stream;
    bool is_lent;
} lent_block;

static lent_block blocks[MOST_BLOCKS];
static int lent, rooms_made;
static bool lends, is_full;
static struct CUstream_st *consumer;

static bool has_allocator(void) {
    return lends;
}

static ferry_status allocate(void **memory, void **token, size_t bytes, int ordinal,
                             struct CUstream_st *stream) {
    CHECK(!ordinal && bytes <= COUNT * sizeof(int));
    if (is_full) return FERRY_ERROR_DEVICE_MEMORY;
    lent_block *own = blocks;
    while (own->memory && (own->is_lent || own->stream != stream))
        CHECK(++own < blocks + MOST_BLOCKS);
    if (!own->memory) own->memory = late_allocate(COUNT * sizeof(int), false);
    own->stream = stream;
    own->is_lent = true;
    lent++;
    *memory = own->memory;
    *token = own;
    return FERRY_OK;
}

static void release(void *token) {
    CHECK(((lent_block *)token)->is_lent);
    ((lent_block *)token)->is_lent = false;
    lent--;
}

static void make_room(void) {
    rooms_made++;
    late_limit_memory(0);
}

static int list_streams(struct CUstream_st **streams, int ordinal) {
    (void)ordinal;
    *streams = consumer;
    return 1;
}

static ferry_status upload(ferry_array **array, int value) {
    int values[COUNT];
    for (int i = 0; i < COUNT; i++) values[i] = value;
    const ferry_host host = ferry_dense1(values, COUNT);
    return ferry_upload(array, &host, &(ferry_options){.stream = consumer});
}

/* A kernel that reads an array late. */
typedef struct reading {
    const int *from;
    int seen;
} reading;

static void read_late(void *user) {
    reading *self = user;
    self->seen = self->from[COUNT - 1];
}

static ferry_array *upload_and_read(reading *reader, int value) {
    ferry_array *array;
    CHECK_OK(upload(&array, value));
    *reader = (reading){ferry_values(array), 0};
    late_stream_call(consumer, read_late, reader);
    return array;
}

/* For more rounds than there are queues to borrow for. */
static void test_running_ahead(bool frees_in_stream) {
    reading readers[3 * LOAN_QUEUES];
    for (int round = 0; round < 3 * LOAN_QUEUES; round++) {
        ferry_array *array = upload_and_read(&readers[round], round + 1);
        CHECK_EQUAL(lent, lends);
        CHECK_OK(ferry_free_on(array, frees_in_stream ? consumer : NULL));
        CHECK_EQUAL(lent, 0);
        CHECK(!readers[round].seen);
    }
    CHECK_OK(ferry_trim(NULL));
    for (int round = 0; round < 3 * LOAN_QUEUES; round++)
        CHECK_EQUAL(readers[round].seen, round + 1);
}

static void test_capture(void) {
    ferry_array *array, *other;
    CHECK_OK(upload(&array, 1));
    CHECK_OK(upload(&other, 1));
    late_capture_begin(consumer);
    CHECK_FAILS(ferry_free(array), FERRY_ERROR_CAPTURE, "captured");
    CHECK_EQUAL(lent, 2 * lends);
    late_backend.recording_destroy(NULL, late_capture_end(consumer));
    CHECK_OK(ferry_free(other));
    CHECK_EQUAL(lent, 0);
}

static void count_release(void *count) {
    ++*(int *)count;
}

/* Someone else's memory is let go by a later call, once the device is done with it. */
static void test_wrapped_memory(void) {
    reading reader;
    int releases = 0;
    ferry_array *array = upload_and_read(&reader, 7);
    ferry_on_free(array, count_release, &releases);
    CHECK_OK(ferry_free(array));
    CHECK(!releases || reader.seen);
    CHECK_OK(ferry_trim(NULL));
    CHECK(releases == 1 && reader.seen == 7 && !lent);
}

static void test_no_memory(void) {
    ferry_array *array;
    is_full = true;
    CHECK_FAILS(upload(&array, 1), FERRY_ERROR_DEVICE_MEMORY, "4000 bytes are needed");
    is_full = lends = false;
    late_limit_memory(late_device_bytes() + 1);
    CHECK_OK(upload(&array, 1));
    CHECK_EQUAL(rooms_made, 1);
    CHECK_OK(ferry_free(array));
}

static void test_failures(struct CUstream_st *other) {
    for (int64_t call = 1;; call++) {
        reading reader = {0};
        ferry_array *array, *later;
        ferry_shutdown();
        late_fail_call(call);
        if (!upload(&array, 5)) {
            reader.from = ferry_values(array);
            late_stream_call(consumer, read_late, &reader);
            if (!ferry_mark_ready(array, consumer) && !ferry_await_ready(array, other)) {
                late_stream_wait(other);
                CHECK_EQUAL(reader.seen, 5);
            }
            reader.seen = 0;
            late_stream_call(consumer, read_late, &reader);
            ferry_free_on(array, call % 2 ? consumer : NULL);
        }
        const bool has_failed = late_has_failed();
        late_fail_call(0);
        CHECK_OK(upload(&later, 6));
        CHECK_OK(ferry_free(later));
        CHECK_OK(ferry_trim(NULL));
        CHECK(!lent && (!reader.from || reader.seen == 5));
        if (!has_failed) return;
    }
}

int main(int argc, char **argv) {
    static const ferry_framework calls = {has_allocator, allocate, release, make_room,
                                          list_streams};
    test_start(argc, argv);
    ferry_set_framework(&calls);
    consumer = late_stream_create();
    struct CUstream_st *other = late_stream_create();
    late_stall(true);
    for (int round = 0; round < 2; round++) {
        lends = round;
        test_running_ahead(false);
        test_running_ahead(true);
        test_capture();
        test_wrapped_memory();
        test_failures(other);
    }
    test_no_memory();
    CHECK_OK(ferry_trim(NULL));
    late_stream_destroy(consumer);
    late_stream_destroy(other);
    for (const lent_block *each = blocks; each->memory; each++) late_free(each->memory);
    return test_finish();
}

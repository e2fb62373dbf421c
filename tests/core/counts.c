/* Allocations do not grow with the data, copies grow with bytes and never with rows, and only
 * elements and narrow lengths cross the bus. Large transfers get few threads, so that nothing is
 * narrowed and the bytes are exact. */
#include "fixtures.h"

enum { ONE_COPY_INTS = (256 << 10) / sizeof(int) };

/* Rows cut from one block, each `gap` ints after the last, which is quicker than a malloc each. */
static int_rows cut_rows(int *block, int64_t count, int length, int gap) {
    int_rows rows = {host_allocate(count, sizeof(int *)), host_allocate(count, sizeof(int)), count,
                     count * length};
    for (int64_t i = 0; i < count; i++) {
        rows.data[i] = block + i * (length + gap);
        rows.lengths[i] = length;
    }
    rows_write(&rows, 0);
    return rows;
}

static void free_tables(int_rows *rows) {
    free(rows->data);
    free(rows->lengths);
}

/* Returns the upload's counts, having checked that a refresh and a download allocate nothing. */
static ferry_counters round_trip(const int_rows *rows, ferry_options options, int64_t most_copies) {
    const ferry_host host = rows_host(rows);
    const ferry_counters start = ferry_counters_of(options.context);
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &host, &options));
    const ferry_counters up = counters_since(options.context, start);
    CHECK_EQUAL(up.allocations, 1);
    CHECK_EQUAL(up.device_bytes, ferry_info_of(array).device_bytes);
    CHECK(up.peak_device_bytes >= up.device_bytes);
    CHECK(up.copies >= 1 && up.copies <= most_copies);

    rows_write(rows, 1);
    ferry_counters before = ferry_counters_of(options.context);
    CHECK_OK(ferry_refresh(array, &host, NULL));
    const ferry_counters again = counters_since(options.context, before);
    CHECK(again.copies >= 1 && again.copies <= most_copies);
    CHECK_EQUAL(again.bytes_sent, rows->total * 4);

    rows_write(rows, 2);
    before = ferry_counters_of(options.context);
    CHECK_OK(ferry_download(&host, array, NULL));
    const ferry_counters down = counters_since(options.context, before);
    CHECK(rows_hold(rows, 1));
    CHECK(down.copies >= 1 && down.copies <= most_copies);
    CHECK_EQUAL(down.bytes_received, rows->total * 4);

    CHECK_OK(ferry_free(array));
    const ferry_counters all = counters_since(options.context, start);
    CHECK(all.allocations == 1 && all.frees == 1 && all.device_bytes == 0);
    return up;
}

/* The index may go separately, unless it lies just before the values. */
static void two_copies_in_every_layout(void) {
    const ferry_options layouts[] = {{0},
                                     {.layout = FERRY_PADDED, .fill = -1},
                                     {.layout = FERRY_INTERLEAVED},
                                     {.type = FERRY_INT64},
                                     {.row_alignment = 16, .offsets32 = 1},
                                     {.capacity = 1 << 18, .row_capacity = 10000}};
    int *block = host_allocate((int64_t)2 * ONE_COPY_INTS, sizeof *block);
    for (int64_t count = 1; count <= ONE_COPY_INTS; count *= 16) {
        int_rows rows = cut_rows(block, count, (int)(ONE_COPY_INTS / count), 1);
        for (int i = 0; i < COUNT_OF(layouts); i++) round_trip(&rows, layouts[i], 2);
        free_tables(&rows);
    }
    free(block);

    int_rows ten = rows_make(1, 10, 58, 1211);
    for (int i = 0; i < COUNT_OF(layouts); i++) round_trip(&ten, layouts[i], 2);
    round_trip(&ten, layouts[0], 1);
    rows_free(&ten);
}

/* Learning whether every value fitted costs no copy of its own. */
static void one_copy_with_a_checked_conversion(void) {
    const int lengths[] = {3, 1, 2};
    const ferry_host host = ferry_dense1(lengths, 3);
    const ferry_counters before = ferry_counters_of(NULL);
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &host, &(ferry_options){.type = FERRY_INT16}));
    CHECK_EQUAL(counters_since(NULL, before).copies, 1);
    CHECK(device_equals(ferry_values(array), (int16_t[]){3, 1, 2}, sizeof(int16_t[3])));
    CHECK_OK(ferry_free(array));
}

/* The same 4 MB as 10 rows and as a million. */
static void copies_follow_bytes(ferry_context *context) {
    const ferry_options options = {.context = context};
    const int64_t million = 1000000, most_copies = 5 * million / (32 << 10);
    int *block = host_allocate(2 * million, sizeof *block);
    int_rows few = cut_rows(block, 10, (int)million / 10, 1);
    CHECK(round_trip(&few, options, most_copies).bytes_sent < 4 * million + 4096);
    int_rows many = cut_rows(block, million, 1, 1);
    /* A byte a row; offsets and pointers would be sixteen. */
    CHECK(round_trip(&many, options, most_copies).bytes_sent < 5 * million + million / 100);
    free_tables(&few);
    free_tables(&many);
    free(block);
}

static void padding_stays_off_the_bus(void) {
    int_rows rows = rows_make(2, 3000, 0, 5);
    const ferry_counters up = round_trip(&rows, (ferry_options){.width = 200}, 1);
    CHECK(up.device_bytes >= (int64_t)3000 * 200 * 4 && up.bytes_sent < rows.total * 4 + 4096);
    rows_free(&rows);
}

/* Adjacent rows in pinned memory go straight from there, however large; a gap is noticed. */
static void pinned_memory_needs_no_ring(void) {
    enum { ROWS = 100, LENGTH = 10000 };
    ferry_context *context =
        test_context(&(ferry_context_options){.threads = 2, .ring_bytes = 64 << 10});
    int *block = pinned_allocate(sizeof(int[ROWS][LENGTH + 1]));
    int_rows adjacent = cut_rows(block, ROWS, LENGTH, 0);
    round_trip(&adjacent, (ferry_options){.context = context}, 2);
    adjacent.data[40] = adjacent.data[41];
    adjacent.data[41] -= LENGTH;
    CHECK(round_trip(&adjacent, (ferry_options){.context = context}, 1000).copies > 50);
    int_rows apart = cut_rows(block, ROWS, LENGTH, 1);
    CHECK(round_trip(&apart, (ferry_options){.context = context}, 1000).copies > 50);
    CHECK(ferry_counters_of(context).pinned_bytes <= 65 << 10);
    free_tables(&adjacent);
    free_tables(&apart);
    pinned_free(block);
    ferry_context_destroy(context);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    two_copies_in_every_layout();
    one_copy_with_a_checked_conversion();
    padding_stays_off_the_bus();
    ferry_context *context = test_context(&(ferry_context_options){.threads = 2});
    copies_follow_bytes(context);
    CHECK(ferry_counters_of(context).pinned_bytes <= 128 << 20);
    ferry_context_destroy(context);
    if (!test_backend_is("cpu")) pinned_memory_needs_no_ring();
    return test_finish();
}

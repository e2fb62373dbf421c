/* Pointers, lengths and values that change under a pin are followed or reported. */
#include "pin.h"

/* With a bit of `word` flipped, a queued transfer must move nothing and name the row. */
static void check_reported(ferry_host host, void *word, int *element, const char *row) {
    const one_pin own = pin_open(host, NULL);
    CHECK(has_obstacle(own, NULL));
    const size_t bytes = (size_t)ferry_info_of(own.array).count * sizeof(int);
    void *before = host_copy_of(ferry_values(own.array), bytes);
    const int original = (*element)++;
    char saved;
    memcpy(&saved, word, 1);
    memset(word, saved ^ 4, 1);
    CHECK_FAILS(run_queued(ferry_push, own), FERRY_ERROR_SHAPE, row);
    CHECK(device_equals(ferry_values(own.array), before, bytes));
    CHECK_FAILS(run_queued(ferry_pull, own), FERRY_ERROR_SHAPE, row);
    CHECK_EQUAL(*element, original + 1);
    memset(word, saved, 1);
    CHECK_OK(run_queued(ferry_pull, own));
    CHECK_EQUAL(*element, original);
    free(before);
    pin_close(own);
}

static void every_kind_of_word(void) {
    static int values[12] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
    static int *rows[] = {values, values + 3, values + 6}, **planes[] = {rows, rows + 2};
    static short lengths[] = {3, 2, 1}, counts[] = {2, 1}, *nested[] = {lengths, lengths + 2};
    static long offsets[] = {0, 2, 5}, steps[] = {8, 4};
    static struct {
        int *begin, *end;
        unsigned char count;
    } spans[] = {{values, values + 2, 2}, {values + 4, values + 5, 1}};
    static int headed[] = {2, 7, 7, 1, 8}, *heads[] = {headed, headed + 3};

    check_reported(ferry_jagged(&rows[0], 3, lengths), &rows[2], values, "rows[2] changed");
    check_reported(ferry_jagged(&rows[0], 3, lengths), &lengths[1], values, "rows[1] changed");
    check_reported(ferry_crop(ferry_jagged(&rows[0], 3, lengths), 0, 1, 2), &lengths[2], values + 3,
                   "rows[2] changed");
    const ferry_host volume = ferry_jagged3(&planes[0], 2, counts, &nested[0]);
    check_reported(volume, &planes[1], values, "rows[1] changed");
    check_reported(volume, &rows[2], values, "rows[1][0] changed");
    check_reported(volume, &nested[1], values, "rows[1] changed");
    check_reported(volume, &lengths[1], values, "rows[0][1] changed");
    check_reported(ferry_csr(&values[0], 2, offsets), &offsets[0], values, "rows[0] changed");
    check_reported(ferry_csr(&values[0], 2, offsets), &offsets[2], values, "rows[1] changed");
    check_reported(ferry_struct_rows(&spans[0], 2, begin, count), &spans[1].count, values,
                   "rows[1] changed");
    check_reported(ferry_spans(&spans[0], 2, begin, end), &spans[1].begin, values,
                   "rows[1] changed");
    check_reported(ferry_spans(&spans[0], 2, begin, end), &spans[0].end, values, "rows[0] changed");
    check_reported(ferry_rows(&heads[0], 2, ferry_head_count(int)), &headed[3], headed + 1,
                   "rows[1] changed");
    const ferry_host blocks = ferry_block_steps(
        ferry_blocks(&rows[0], 2, ferry_fixed(1), ferry_lengths(counts)), 2, steps);
    check_reported(blocks, &counts[1], values, "rows[1] changed");
    check_reported(blocks, &steps[0], values, "rows[0] changed");
}

static void with_no_stream_pointers_are_followed(void) {
    int_rows rows = rows_make(1, 200, 5, 5);
    const one_pin own = pin_open(rows_host(&rows), NULL);
    int *replaced = rows.data[7], *swapped = rows.data[0];
    rows.data[7] = host_allocate(5, sizeof(int));
    rows.data[0] = rows.data[199];
    rows.data[199] = swapped;
    rows_write(&rows, 1);
    CHECK_OK(ferry_push(own.pinned, NULL));
    CHECK(packed_holds(ferry_values(own.array), &rows, 1));
    rows_write(&rows, 2);
    CHECK_OK(ferry_pull(own.pinned, NULL));
    CHECK(rows_hold(&rows, 1));

    rows.lengths[3] = 4;
    const ferry_host host = rows_host(&rows);
    CHECK_FAILS(ferry_push(own.pinned, NULL), FERRY_ERROR_SHAPE, "rows[3] has length 4");
    CHECK_FAILS(ferry_refresh(own.array, &host, NULL), FERRY_ERROR_SHAPE,
                "while the array is pinned");
    CHECK_OK(ferry_unpin(own.pinned));
    CHECK_OK(ferry_refresh(own.array, &host, NULL));
    CHECK_OK(ferry_free(own.array));
    free(replaced);
    rows_free(&rows);
}

/* Nobody asks after a graph, so the error must wait for whichever call comes next. */
static void an_error_is_not_lost(void) {
    int_rows rows = rows_make(2, 10, 1, 9);
    const one_pin own = pin_open(rows_host(&rows), NULL);
    const ferry_options options = {.stream = stream_create()};
    for (int round = 0; round < 2; round++) {
        rows.lengths[4]--;
        CHECK_OK(ferry_push(own.pinned, &options));
        stream_wait(options.stream);
        rows.lengths[4]++;
        CHECK_FAILS(round ? ferry_unpin(own.pinned) : ferry_pull(own.pinned, &options),
                    FERRY_ERROR_SHAPE, "rows[4]");
    }
    stream_destroy(options.stream);
    CHECK_OK(ferry_free(own.array));
    rows_free(&rows);
}

static void strings_go_by_the_engine(void) {
    char first[] = "abc", second[] = "de", other[] = "fg", *words[] = {first, second};
    const one_pin own = pin_open(ferry_strings(&words[0], 2), NULL);
    CHECK(has_obstacle(own, "sentinel"));
    words[1] = other;
    CHECK_OK(run_queued(ferry_push, own));
    CHECK(device_equals(ferry_values(own.array), "abc\0fg", 7));
    test_write_device(ferry_values(own.array), "ABCxFGy", 7);
    first[2] = 0;
    CHECK_FAILS(run_queued(ferry_push, own), FERRY_ERROR_SHAPE, "items[0]: rows[0] has length 3");
    CHECK_FAILS(run_queued(ferry_pull, own), FERRY_ERROR_SHAPE, "items[0]: rows[0] has length 3");
    CHECK(!strcmp(other, "fg"));
    first[2] = 'c';
    CHECK_OK(run_queued(ferry_pull, own));
    CHECK(!strcmp(first, "ABC") && !strcmp(other, "FG") && !strcmp(second, "de"));
    pin_close(own);
}

static int64_t two(int axis, const int64_t *index, const void *entry, void *user) {
    (void)axis, (void)index, (void)entry, (void)user;
    return 2;
}

static void values_that_do_not_fit(ferry_length_rule rule) {
    int plain[] = {1, 2}, narrow[] = {3, 4}, wide[] = {5, 6};
    ferry_item items[] = {
        {.host = ferry_nested(&plain[0], rule)},
        {.host = ferry_dense1(&narrow[0], 2), .options = &(ferry_options){.type = FERRY_INT8}},
        {.host = ferry_dense1(&wide[0], 2), .options = &(ferry_options){.type = FERRY_INT64}}};
    one_pin own;
    CHECK_OK(ferry_upload_all(items, 3, NULL));
    narrow[1] = plain[0] = 1000;
    CHECK_OK(ferry_pin(&own.pinned, items, 3, NULL));
    CHECK_FAILS(run_queued(ferry_push, own), FERRY_ERROR_RANGE, "does not fit");
    CHECK_FAILS(ferry_push(own.pinned, NULL), FERRY_ERROR_RANGE, "items[1]: the int32 at rows[1]");
    CHECK(device_equals(ferry_values(items[0].array), (int[]){1, 2}, sizeof plain));
    test_write_device(ferry_values(items[2].array), &(int64_t){INT64_MAX}, sizeof(int64_t));
    CHECK_FAILS(run_queued(ferry_pull, own), FERRY_ERROR_RANGE, "does not fit");
    CHECK(plain[0] == 1000 && narrow[1] == 1000);
    narrow[1] = 9;
    CHECK_OK(run_queued(ferry_push, own));
    CHECK(device_equals(ferry_values(items[1].array), (int8_t[]){3, 9}, 2));
    for (int k = 0; k < 3; k++) CHECK_OK(ferry_free(items[k].array));
    CHECK_OK(ferry_pull(own.pinned, NULL));
    CHECK_OK(ferry_unpin(own.pinned));
}

/* The array was not made from the host's type, so the pin's options must allow the conversion. */
static void either_type_converts_both_ways(ferry_type named) {
    double row[] = {1, 2};
    const ferry_host shape = ferry_dense1((float *)NULL, 2);
    one_pin own;
    CHECK_OK(ferry_create(&own.array, &shape, NULL));
    const ferry_item item = {.host = ferry_dense1(&row[0], 2), .array = own.array};
    CHECK_OK(ferry_pin(&own.pinned, &item, 1, &(ferry_options){.type = named}));
    CHECK_OK(ferry_push(own.pinned, NULL));
    CHECK(device_equals(ferry_values(own.array), (float[]){1, 2}, 2 * sizeof(float)));
    row[1] = 0;
    CHECK_OK(ferry_pull(own.pinned, NULL));
    CHECK(row[1] == 2);
    pin_close(own);
}

/* The outer offsets slide to later rows of the same lengths. A callback is an obstacle. */
static void offsets_that_slide(void) {
    int values[] = {0, 1, 2, 3, 4, 5, 6, 7}, outer[] = {0, 1, 2}, inner[] = {0, 2, 4, 6, 8},
        pair[2] = {0};
    ferry_item items[] = {{.host = ferry_dense3(&values[0], 2, 1, 1)},
                          {.host = ferry_nested(&pair[0], ferry_length_callback(two, NULL))}};
    items->host.axes[1].length = ferry_offset_array(outer);
    items->host.axes[2].length = ferry_offset_array(inner);
    one_pin own;
    CHECK_OK(ferry_upload_all(items, 2, NULL));
    CHECK_OK(ferry_pin(&own.pinned, items, 2, NULL));
    for (int i = 0; i < 3; i++) outer[i] += 2;
    values[0] = 9;
    CHECK_FAILS(run_queued(ferry_pull, own), FERRY_ERROR_SHAPE, "changed after ferry_pin");
    CHECK(values[0] == 9 && values[4] == 4);
    CHECK_OK(ferry_unpin(own.pinned));
    for (int k = 0; k < 2; k++) CHECK_OK(ferry_free(items[k].array));
}

static void wrong_calls(void) {
    static const int constants[] = {1, 2, 3};
    const one_pin own = pin_open(ferry_dense1(&constants[0], 3), NULL);
    CHECK_OK(run_queued(ferry_push, own));
    CHECK_FAILS(ferry_pull(own.pinned, NULL), FERRY_ERROR_ARGUMENT, "const");
    CHECK_FAILS(ferry_push(own.pinned, &(ferry_options){.width = 3}), FERRY_ERROR_ARGUMENT,
                "options.width");
    CHECK_FAILS(ferry_push(NULL, NULL), FERRY_ERROR_ARGUMENT, "pinned is NULL");
    ferry_pinned *other;
    ferry_item item = {.host = ferry_dense1(&constants[0], 2)};
    CHECK_FAILS(ferry_pin(&other, &item, 1, NULL), FERRY_ERROR_ARGUMENT, "array is NULL");
    item.array = own.array;
    CHECK_FAILS(ferry_pin(&other, &item, 1, NULL), FERRY_ERROR_SHAPE,
                "items[0]: the host data has 2 elements");
    item.host = ferry_dense1((int *)ferry_values(own.array), 3);
    if (!test_backend_is("cpu"))
        CHECK_FAILS(ferry_pin(&other, &item, 1, NULL), FERRY_ERROR_UNSUPPORTED, "host memory");
    CHECK(!other);
    CHECK_OK(ferry_pin(&other, NULL, 0, NULL));
    CHECK_OK(ferry_push(other, NULL));
    CHECK_OK(ferry_unpin(other));
    CHECK_OK(ferry_unpin(NULL));
    pin_close(own);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    if (!test_backend_is("cpu")) every_kind_of_word();
    if (!test_backend_is("cpu")) an_error_is_not_lost();
    with_no_stream_pointers_are_followed();
    strings_go_by_the_engine();
    values_that_do_not_fit(ferry_fixed(2));
    values_that_do_not_fit(ferry_length_callback(two, NULL));
    either_type_converts_both_ways(FERRY_FLOAT32);
    either_type_converts_both_ways(FERRY_FLOAT64);
    if (!test_backend_is("cpu")) offsets_that_slide();
    wrong_calls();
    return test_finish();
}

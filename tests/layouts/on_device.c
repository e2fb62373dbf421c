/* Arrays that start on the device: created, wrapped, or appended to. */
#include "fixtures.h"

#define CHECK_VALUES(address, T, ...)                                                              \
    CHECK(device_equals(address, (T[]){__VA_ARGS__}, sizeof((T[]){__VA_ARGS__})))

static void created_arrays_hold_the_fill(void) {
    const ferry_host shape = ferry_rows3((double ***)NULL, 2, 3, 5);
    ferry_array *array, *like;
    CHECK_OK(ferry_create(&array, &shape, &(ferry_options){.fill = 1.5}));
    void *row = device_pointer_at(device_pointer_at(ferry_pointer(array, double, 3), 1), 2);
    CHECK(row == (double *)ferry_values(array) + 25);
    CHECK_VALUES(row, double, 1.5, 1.5, 1.5, 1.5, 1.5);
    CHECK_OK(ferry_create_like(&like, array, &(ferry_options){.type = FERRY_INT16}));
    CHECK(ferry_pointer(like, int16_t, 3) &&
          device_equals(ferry_values(like), (int16_t[30]){0}, 60));
    CHECK_OK(ferry_free(like));
    CHECK_OK(ferry_create_like(&like, array, &(ferry_options){.fill = -0.0}));
    CHECK_VALUES(ferry_values(like), double, -0.0);
    CHECK_OK(ferry_free(like));
    CHECK_OK(ferry_free(array));
}

static void large_elements_are_filled(void) {
    typedef struct record {
        char text[601];
    } record;
    record fill;
    for (int i = 0; i < 601; i++) fill.text[i] = (char)(i % 127);
    const ferry_host shape = ferry_dense1((record *)NULL, 3);
    ferry_array *array;
    CHECK_FAILS(ferry_create(&array, &shape, &(ferry_options){.fill = 1}), FERRY_ERROR_TYPE,
                "the elements are 601-byte structs: use options.fill_element");
    CHECK_OK(ferry_create(&array, &shape, &(ferry_options){.fill_element = &fill}));
    CHECK_VALUES(ferry_values(array), record, fill, fill, fill);
    CHECK_OK(ferry_free(array));
}

static void lengths_from_a_kernel(void) {
    int_rows rows = rows_make(1, 20000, 0, 3);
    int *lengths = device_copy_of(rows.lengths, sizeof(int[20000]));
    ferry_host shape = ferry_jagged((int **)NULL, 20000, lengths);
    const ferry_host host = rows_host(&rows);
    ferry_array *array, *from_offsets;
    CHECK_OK(ferry_create(&array, &shape, NULL));
    shape = ferry_csr((int *)NULL, 20000, ferry_offsets(array, 1));
    CHECK_OK(ferry_create(&from_offsets, &shape, NULL));
    int *results = rows_on_device(&rows, 1);
    CHECK_OK(
        ferry_memcpy(ferry_values(from_offsets), results, (size_t)rows.total * sizeof(int), NULL));
    CHECK_OK(ferry_download(&host, from_offsets, NULL));
    CHECK(rows_hold(&rows, 1));
    CHECK_OK(ferry_free(from_offsets));
    CHECK_OK(ferry_free(array));

    test_write_device(lengths + 1841, &(int){-4}, sizeof(int));
    shape = ferry_jagged((int **)NULL, 20000, lengths);
    CHECK_FAILS(ferry_create(&array, &shape, NULL), FERRY_ERROR_ARGUMENT,
                "rows[1841] has a negative");
    shape = ferry_strings((char **)NULL, 2);
    CHECK_FAILS(ferry_create(&array, &shape, NULL), FERRY_ERROR_ARGUMENT, "the root is NULL");
    gpu_free(results);
    gpu_free(lengths);
    rows_free(&rows);
}

static const int counting[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};

/* Wrapping copies nothing, and a packed copy of the wrapped array has the expected values. */
static ferry_array *wrap(ferry_host memory, ferry_options options, const int *expected) {
    ferry_array *array, *copy;
    CHECK_OK(ferry_wrap(&array, &memory, &options));
    CHECK_OK(ferry_download_new(&copy, array, NULL));
    CHECK(memcmp(ferry_values(copy), expected, (size_t)ferry_info_of(copy).count * sizeof(int)) ==
          0);
    CHECK_OK(ferry_free(copy));
    return array;
}

static void wrapped_blocks(int *block) {
    const ferry_options plain = {0}, tables = {.depth = 2};
    ferry_array *array = wrap(ferry_dense2(block, 3, 4), plain, counting);
    CHECK(ferry_values(array) == block && ferry_info_of(array).device_bytes == 0);
    CHECK_OK(ferry_free(array));
    array = wrap(ferry_strided(block + 8, 3, 2, -16), tables, (int[]){8, 9, 4, 5, 0, 1});
    CHECK(device_pointer_at(ferry_pointer(array, int, 2), 2) == block);
    CHECK_OK(ferry_free(array));
    const ferry_host by_columns = ferry_block(block, 2, ((int64_t[]){2, 3}), ((int64_t[]){4, 16}));
    array = wrap(by_columns, plain, (int[]){0, 4, 8, 1, 5, 9});
    CHECK_EQUAL(ferry_info_of(array).leading_dimension, 4);
    CHECK_OK(ferry_free(array));
    CHECK_FAILS(ferry_wrap(&array, &by_columns, &tables), FERRY_ERROR_UNSUPPORTED,
                "not contiguous");
    /* The step of an axis with one entry says nothing about the order. */
    array = wrap(ferry_block(block, 2, ((int64_t[]){3, 1}), ((int64_t[]){8, 400})), tables,
                 (int[]){0, 2, 4});
    CHECK(device_pointer_at(ferry_pointer(array, int, 2), 2) == block + 4);
    CHECK_OK(ferry_free(array));
    CHECK_OK(ferry_free(wrap(ferry_dense2(block, 3, 0), tables, counting)));

    /* The gaps are the caller's, and so is the shape. */
    const ferry_host fresh = ferry_dense2(counting, 2, 2), shorter = ferry_dense2(counting, 1, 2);
    array = wrap(ferry_crop(ferry_crop(ferry_dense2(block, 3, 4), 0, 1, 2), 1, 1, 2), plain,
                 (int[]){5, 6, 9, 10});
    CHECK_FAILS(ferry_refresh(array, &shorter, NULL), FERRY_ERROR_SHAPE,
                "the host data has 1 row,");
    CHECK_OK(ferry_refresh(array, &fresh, NULL));
    CHECK_OK(ferry_free(array));
    CHECK_VALUES(block, int, 0, 1, 2, 3, 4, 0, 1, 7, 8, 2, 3, 11);
}

static void wrapped_offsets(int *block) {
    int64_t *offsets = device_copy_of((int64_t[]){0, 5, 5, 12}, sizeof(int64_t[4]));
    int32_t *narrow = device_copy_of((int32_t[]){2, 3, 3, 7}, sizeof(int32_t[4]));
    const ferry_options tables = {.depth = 2};
    ferry_array *array = wrap(ferry_csr(block, 3, offsets), tables, counting);
    CHECK(ferry_values(array) == block && ferry_offsets(array, 1) == offsets);
    CHECK(device_pointer_at(ferry_pointer(array, int, 2), 2) == block + 5);
    CHECK_OK(ferry_free(array));
    array = wrap(ferry_csr(block, 3, narrow), tables, counting + 2);
    CHECK_VALUES(ferry_offsets(array, 1), int64_t, 0, 1, 1, 5);
    CHECK(device_pointer_at(ferry_pointer(array, int, 2), 1) == block + 3);
    CHECK_OK(ferry_free(array));
    array = wrap(ferry_crop(ferry_csr(block, 3, offsets), 0, 1, 2), (ferry_options){.offsets32 = 1},
                 counting + 5);
    CHECK_VALUES(ferry_offsets32(array, 1), int32_t, 0, 0, 7);
    CHECK_OK(ferry_free(array));
    gpu_free(offsets);
    gpu_free(narrow);
}

static void wrapped_lists_of_lists(int *block) {
    int32_t *outer = device_copy_of((int32_t[]){1, 3, 4}, sizeof(int32_t[3]));
    int64_t *inner = device_copy_of((int64_t[]){0, 1, 3, 3, 6}, sizeof(int64_t[5]));
    ferry_host memory = ferry_split(ferry_csr(block, 2, outer), 0);
    memory.axes[2].length = ferry_offset_array(inner);
    ferry_array *array = wrap(ferry_split(memory, 2), (ferry_options){.depth = 3}, counting + 2);
    CHECK_EQUAL(ferry_info_of(array).count, 10);
    CHECK_VALUES(ferry_offsets(array, 2), int64_t, 0, 2, 2, 5);
    CHECK(device_pointer_at(device_pointer_at(ferry_pointer(array, int, 3), 1), 0) == block + 6);
    CHECK_OK(ferry_free(array));
    gpu_free(outer);
    gpu_free(inner);
}

static void check_not_wrapped(ferry_host memory, ferry_status status, const char *message) {
    ferry_array *array;
    CHECK_FAILS(ferry_wrap(&array, &memory, NULL), status, message);
    CHECK(!array);
}

static void wrapping(void) {
    int *block = device_copy_of(counting, sizeof counting);
    const ferry_host memory = ferry_dense1(block, 12);
    ferry_array *array;
    check_not_wrapped(ferry_rows2(&block, 1, 2), FERRY_ERROR_UNSUPPORTED, "only one strided block");
    check_not_wrapped(ferry_padded(block, 2, 3, counting), FERRY_ERROR_UNSUPPORTED,
                      "only one strided");
    check_not_wrapped(ferry_strided(block, 2, 1, 6), FERRY_ERROR_UNSUPPORTED, "no whole number");
    check_not_wrapped(ferry_dense1((int *)NULL, 2), FERRY_ERROR_ARGUMENT,
                      "the memory to wrap is NULL");
    if (!test_backend_is("cpu"))
        check_not_wrapped(ferry_dense1(counting, 2), FERRY_ERROR_ARGUMENT,
                          "is not memory of device");
    CHECK_FAILS(ferry_wrap(&array, &memory, &(ferry_options){.type = FERRY_INT8}),
                FERRY_ERROR_ARGUMENT, "use ferry_convert");
    ferry_host packed = ferry_csr(block, 2, ((int[]){0, 2, 4}));
    packed.axes[1].step_bytes = 8;
    check_not_wrapped(packed, FERRY_ERROR_UNSUPPORTED, "adjacent values");
    wrapped_lists_of_lists(block);
    wrapped_offsets(block);
    wrapped_blocks(block);
    gpu_free(block);
}

/* Does what a kernel's ferry_append does: row i gets 100 * i, 100 * i + 1, ... while there is room.
 */
static void append(ferry_appender rows, const unsigned long long *counts) {
    test_write_device(rows.counts, counts, (size_t)rows.rows * sizeof *counts);
    for (int64_t i = 0; i < rows.rows; i++)
        for (int64_t j = 0; j < (int64_t)counts[i] && j < rows.width; j++)
            test_write_device((int *)rows.values + i * rows.width + j, &(int){(int)(100 * i + j)},
                              sizeof(int));
}

static void appendable_rows(void) {
    ferry_array *room, *packed;
    CHECK_OK(ferry_create_appendable(&room, FERRY_ELEMENT(int), 4, 3, NULL));
    const ferry_appender rows = ferry_appender_of(room);
    CHECK(rows.rows == 4 && rows.width == 3);
    CHECK_VALUES(rows.counts, unsigned long long, 0, 0, 0, 0);

    append(rows, (unsigned long long[]){0, 3, 0, 1});
    CHECK_OK(ferry_compact(&packed, room, NULL));
    CHECK_VALUES(ferry_values(packed), int, 100, 101, 102, 300);
    CHECK_VALUES(ferry_offsets(packed, 1), int64_t, 0, 0, 3, 3, 4);
    CHECK(device_pointer_at(ferry_pointer(packed, int, 2), 3) == (int *)ferry_values(packed) + 3);
    CHECK_OK(ferry_free(packed));
    CHECK_OK(ferry_compact(&packed, room, NULL));
    CHECK_VALUES(ferry_offsets(packed, 1), int64_t, 0, 0, 0, 0, 0);
    CHECK_OK(ferry_free(packed));

    append(rows, (unsigned long long[]){1, 2, 0, 1});
    CHECK_FAILS(ferry_compact(&packed, room, &(ferry_options){.type = FERRY_INT8}),
                FERRY_ERROR_RANGE, "rows[3][0] does not fit int8");
    CHECK_OK(ferry_compact(
        &packed, room,
        &(ferry_options){.layout = FERRY_INTERLEAVED, .type = FERRY_FLOAT64, .fill = -1}));
    CHECK_VALUES(ferry_values(packed), double, 0, 100, -1, 300, -1, 101, -1, -1);
    CHECK_OK(ferry_free(packed));

    append(rows, (unsigned long long[]){2, 4, 0, 7});
    CHECK_FAILS(ferry_compact(&packed, room, NULL), FERRY_ERROR_CAPACITY,
                "rows[1] was given 4 elements, but has room for 3; the width must be at least 7");
    CHECK(!packed && ferry_last_needed() == 7);
    CHECK_VALUES(rows.counts, unsigned long long, 2, 4, 0, 7);
    CHECK_OK(ferry_free(room));
}

static void appendable_corners(void) {
    ferry_array *room, *packed;
    const ferry_element element = FERRY_ELEMENT(int);
    CHECK_FAILS(ferry_create_appendable(&room, element, -1, 3, NULL), FERRY_ERROR_ARGUMENT,
                "negative");
    CHECK_FAILS(ferry_create_appendable(&room, element, 1, 3, &(ferry_options){.width = 9}),
                FERRY_ERROR_ARGUMENT, "give these options to ferry_compact");
    for (int64_t rows = 0; rows <= 30000; rows += 30000) {
        CHECK_OK(ferry_create_appendable(&room, element, rows, 0, NULL));
        CHECK_OK(ferry_compact(&packed, room, NULL));
        CHECK(ferry_info_of(packed).rows == rows && ferry_info_of(packed).count == 0);
        CHECK_OK(ferry_free(packed));
        CHECK_OK(ferry_free(room));
    }
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    created_arrays_hold_the_fill();
    large_elements_are_filled();
    lengths_from_a_kernel();
    wrapping();
    appendable_rows();
    appendable_corners();
    return test_finish();
}

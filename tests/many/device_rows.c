/* Rows, tables and lengths that are on the device already. */
#include "fixtures.h"

/* The same rows with an allocation each on the device, behind a table on the host. */
static int_rows copy_to_device(const int_rows *rows) {
    int_rows copy = *rows;
    copy.data = host_allocate(rows->count, sizeof *copy.data);
    for (int64_t i = 0; i < rows->count; i++)
        if (rows->lengths[i])
            copy.data[i] = device_copy_of(rows->data[i], (size_t)rows->lengths[i] * sizeof(int));
    return copy;
}

static void free_copy(int_rows *copy) {
    for (int64_t i = 0; i < copy->count; i++)
        if (copy->data[i]) gpu_free(copy->data[i]);
    free(copy->data);
}

static void check_array(const ferry_array *array, const int_rows *rows, int edition) {
    rows_write(rows, 99);
    const ferry_host host = rows_host(rows);
    CHECK_OK(ferry_download(&host, array, NULL));
    CHECK(rows_hold(rows, edition));
}

static void gather_and_scatter(int64_t count, int longest, ferry_options options) {
    int_rows rows = rows_make(1, count, 0, longest), copy = copy_to_device(&rows);
    const ferry_host on_host = rows_host(&rows), on_device = rows_host(&copy);
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &on_device, &options));
    stream_wait(options.stream);
    check_array(array, &rows, 0);
    rows_write(&rows, 1);
    CHECK_OK(ferry_refresh(array, &on_host, NULL));
    CHECK_OK(ferry_download(&on_device, array, &options));
    stream_wait(options.stream);
    for (int64_t i = 0; i < count; i++)
        CHECK(device_equals(copy.data[i], rows.data[i], (size_t)rows.lengths[i] * sizeof(int)));

    rows_write(&rows, 2);
    CHECK_OK(ferry_refresh(array, &on_host, NULL));
    const ferry_host tail = ferry_crop(on_device, 0, count / 2, count - count / 2);
    CHECK_OK(ferry_refresh_part(array, &tail, NULL, NULL));
    CHECK_OK(ferry_download(&on_host, array, NULL));
    for (int64_t i = 0; i < count; i++)
        for (int j = 0; j < rows.lengths[i]; j++)
            CHECK_EQUAL(rows.data[i][j], rows_value(i, j, i < count / 2 ? 2 : 1));
    CHECK_OK(ferry_free(array));
    free_copy(&copy);
    rows_free(&rows);
}

/* More rows than one piece of addresses holds, with the table and the lengths on the device too. */
static void another_arrays_rows(void) {
    int_rows rows = rows_make(2, 200000, 0, 5);
    const ferry_host on_host = rows_host(&rows);
    ferry_array *spaced, *packed;
    CHECK_OK(ferry_upload(&spaced, &on_host, &(ferry_options){.row_alignment = 32}));
    int *lengths = device_copy_of(rows.lengths, (size_t)rows.count * sizeof(int));
    const ferry_host on_device = ferry_jagged(ferry_pointer(spaced, int, 2), rows.count, lengths);
    CHECK_OK(ferry_upload(&packed, &on_device, NULL));
    CHECK(packed_holds(ferry_values(packed), &rows, 0));
    CHECK_OK(ferry_free(spaced));
    CHECK_OK(ferry_free(packed));
    gpu_free(lengths);
    rows_free(&rows);
}

static void a_strided_block(void) {
    const int grid[3][4] = {{1, 2, 3, 4}, {5, 6, 7, 8}, {9, 10, 11, 12}};
    int *copy = device_copy_of(grid, sizeof grid);
    const ferry_host turned = ferry_block(copy + 1, 2, ((int64_t[]){2, 3}), ((int64_t[]){8, 16}));
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &turned, NULL));
    CHECK(device_equals(ferry_values(array), (int[]){2, 6, 10, 4, 8, 12}, 6 * sizeof(int)));
    const ferry_host first_columns =
        ferry_block(copy, 2, ((int64_t[]){2, 3}), ((int64_t[]){4, 16}));
    CHECK_OK(ferry_download(&first_columns, array, NULL));
    CHECK(device_equals(copy, (int[]){2, 4, 3, 4, 6, 8, 7, 8, 10, 12, 11, 12}, sizeof grid));
    CHECK_OK(ferry_free(array));
    gpu_free(copy);
}

/* As after a kernel that counts what each row will hold. */
static void lengths_alone(void) {
    int_rows before = rows_make(3, 500, 0, 9), after = rows_make(4, 400, 0, 9);
    const ferry_host host = rows_host(&before);
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &host, &(ferry_options){.capacity = 4500, .fill = 6}));
    int *lengths = device_copy_of(after.lengths, (size_t)after.count * sizeof(int));
    const ferry_host counted = ferry_jagged((int **)NULL, after.count, lengths);
    CHECK_FAILS(ferry_refresh(array, &counted, NULL), FERRY_ERROR_ARGUMENT, "rows is NULL");
    CHECK_OK(ferry_reset(array, &counted, NULL));
    const ferry_host landing = rows_host(&after);
    CHECK_OK(ferry_download(&landing, array, NULL));
    for (int64_t i = 0; i < after.count; i++)
        for (int j = 0; j < after.lengths[i]; j++) CHECK_EQUAL(after.data[i][j], 6);
    CHECK_OK(ferry_free(array));
    gpu_free(lengths);
    rows_free(&before);
    rows_free(&after);
}

/* A kernel that followed any of these would end the program's use of the device. */
static void wrong_rows(void) {
    int own[4] = {0}, *copy = device_copy_of(own, sizeof own);
    int *mixed[] = {copy, own}, *missing[] = {copy, NULL}, *twice[] = {copy, copy};
    const struct {
        ferry_host host;
        const char *message;
    } cases[] = {{ferry_rows2(&mixed[0], 2, 4), "rows[1] is not memory of device"},
                 {ferry_rows2(&missing[0], 2, 4), "rows[1] is NULL"},
                 {ferry_jagged(&twice[0], 2, ((int[]){4, 1 << 24})), "rows[1]"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        ferry_array *array;
        CHECK_FAILS(ferry_upload(&array, &cases[i].host, NULL), FERRY_ERROR_ARGUMENT,
                    cases[i].message);
    }
    gpu_free(copy);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    struct CUstream_st *stream = stream_create();
    gather_and_scatter(1, 9, (ferry_options){0});
    gather_and_scatter(300, 40, (ferry_options){.stream = stream});
    gather_and_scatter(300, 40, (ferry_options){.layout = FERRY_PADDED});
    gather_and_scatter(20, 90000, (ferry_options){.row_alignment = 64});
    stream_destroy(stream);
    another_arrays_rows();
    a_strided_block();
    lengths_alone();
    if (!test_backend_is("cpu")) wrong_rows();
    return test_finish();
}

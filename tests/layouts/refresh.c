/* The limits of a refresh: capacity, parts, and what a failure leaves. */
#include "fixtures.h"

static ferry_array *upload(ferry_host host, ferry_options options) {
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &host, &options));
    return array;
}

static ferry_status refresh(ferry_array *array, ferry_host host) {
    return ferry_refresh(array, &host, NULL);
}

static void check_holds(const ferry_array *array, const int_rows *rows) {
    const ferry_host host = rows_host(rows);
    rows_write(rows, 5);
    CHECK_OK(ferry_download(&host, array, NULL));
    CHECK(rows_hold(rows, 0));
}

/* Doing what each refusal says ends with just enough room. */
static void refusals_say_what_is_needed(ferry_options options) {
    int_rows small = rows_make(1, 20, 0, 9), large = rows_make(2, 50, 0, 30);
    ferry_array *array = upload(rows_host(&small), options);
    int refusals = 0;
    for (ferry_status status; (status = refresh(array, rows_host(&large))); refusals++) {
        CHECK(status == FERRY_ERROR_CAPACITY && refusals < 2);
        const char *message = ferry_last_error();
        int64_t *room = strstr(message, "options.row_capacity") ? &options.row_capacity
                        : strstr(message, "options.capacity")   ? &options.capacity
                                                                : &options.width;
        *room = ferry_last_needed() - 1;
        check_holds(array, &small);
        CHECK_OK(ferry_free(array));
        array = upload(rows_host(&small), options);
        CHECK_EQUAL(refresh(array, rows_host(&large)), FERRY_ERROR_CAPACITY);
        CHECK_OK(ferry_free(array));
        ++*room;
        array = upload(rows_host(&small), options);
    }
    CHECK(refusals == 2 && options.row_capacity == 50);
    check_holds(array, &large);

    const ferry_counters before = ferry_counters_of(NULL);
    const int64_t *offsets = ferry_offsets(array, 1);
    CHECK_OK(refresh(array, ferry_jagged(small.data, 0, small.lengths)));
    CHECK_EQUAL(ferry_shape_of(array).count, 0);
    CHECK_OK(refresh(array, rows_host(&small)));
    check_holds(array, &small);
    CHECK(ferry_offsets(array, 1) == offsets && counters_since(NULL, before).allocations == 0);
    CHECK_OK(ferry_free(array));
    rows_free(&small);
    rows_free(&large);
}

static void fixed_axes_stay_fixed(void) {
    int block[12] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, *rows[] = {block + 6, block};
    ferry_array *array = upload(ferry_dense2(block, 2, 3), (ferry_options){.capacity = 9});
    CHECK_FAILS(refresh(array, ferry_dense2(block, 3, 2)), FERRY_ERROR_SHAPE,
                "rows[0] has length 2 on the host, but 3 in the array");
    CHECK_FAILS(refresh(array, ferry_jagged(rows, 2, ((int[]){3, 2}))), FERRY_ERROR_SHAPE,
                "rows[1] has length 2 on the host");
    CHECK_FAILS(refresh(array, ferry_crop(ferry_dense2(block, 2, 3), 1, 1, 2)), FERRY_ERROR_SHAPE,
                "for a crop, use");
    CHECK_FAILS(refresh(array, ferry_dense2(block, 4, 3)), FERRY_ERROR_CAPACITY,
                "options.row_capacity must be at least 4");
    CHECK_OK(refresh(array, ferry_dense2(block, 3, 3)));
    CHECK_OK(refresh(array, ferry_jagged(rows, 2, ((int[]){3, 3}))));
    CHECK(device_equals(ferry_values(array), (int[]){6, 7, 8, 0, 1, 2}, sizeof(int[6])));
    CHECK_OK(ferry_free(array));

    array = upload(ferry_dense1(block, 2), (ferry_options){.capacity = 5});
    CHECK_FAILS(refresh(array, ferry_dense1(block, 6)), FERRY_ERROR_CAPACITY,
                "options.capacity must be at least 6");
    CHECK_OK(refresh(array, ferry_dense1(block + 1, 5)));
    CHECK(device_equals(ferry_values(array), block + 1, sizeof(int[5])));
    CHECK_OK(ferry_free(array));

    array = upload(ferry_jagged(rows, 2, ((int[]){1, 5})), (ferry_options){0});
    CHECK_OK(refresh(array, ferry_rows2(rows, 2, 3)));
    CHECK(device_equals(ferry_offsets(array, 1), (int64_t[]){0, 3, 6}, sizeof(int64_t[3])));
    CHECK_OK(ferry_free(array));
}

static void middle_axes_keep_their_padding(void) {
    int block[] = {1, 2, 3}, *rows[] = {block, block + 1, block + 2}, **planes[] = {rows, rows + 1};
    const int ones[] = {1, 1, 1}, *lengths[] = {ones, ones}, few[] = {1, 1}, more[] = {3, 1};
    ferry_options options = {.layout = FERRY_PADDED, .fill = -1};
    ferry_array *array = upload(ferry_jagged3(planes, 2, few, lengths), options);
    CHECK_FAILS(refresh(array, ferry_jagged3(planes, 2, more, lengths)), FERRY_ERROR_CAPACITY,
                "rows[0] has length 3, but the array pads axis 1 to 1");
    CHECK_EQUAL(ferry_last_needed(), 3);
    CHECK_OK(ferry_free(array));
}

static void a_refresh_leaves_copies_alone(void) {
    int_rows first = rows_make(1, 30, 0, 9), second = rows_make(2, 20, 0, 9);
    ferry_array *array = upload(rows_host(&first), (ferry_options){0}), *copy;
    CHECK_OK(ferry_convert(&copy, array, NULL));
    CHECK_OK(refresh(array, rows_host(&second)));
    CHECK_OK(refresh(array, ferry_jagged(second.data, 5, second.lengths)));
    check_holds(copy, &first);
    CHECK_OK(ferry_free(array));
    CHECK_OK(ferry_free(copy));
    rows_free(&first);
    rows_free(&second);
}

/* A row that turns NULL after the checks is the one failure in flight that any backend can have. */
static const void *lose_later(const void *entry, void *calls_left) {
    return --*(int *)calls_left < 0 ? NULL : *(void *const *)entry;
}

static void failure_in_flight(void) {
    int64_t values[] = {1, 2, 0, 3, 4}, *rows[] = {values, values + 3};
    const ferry_host host = ferry_rows2(rows, 2, 2);
    ferry_array *array, *copy;
    CHECK_OK(ferry_create(&array, &host, &(ferry_options){.width = 3, .fill = 7}));
    ferry_host vanishing = host;
    vanishing.axes[0].follow = lose_later;
    for (int allowed = 0, left; ferry_info_of(array).valid; allowed++) {
        left = allowed;
        vanishing.axes[0].length.user = &left;
        CHECK_FAILS(refresh(array, vanishing), FERRY_ERROR_ARGUMENT, "is NULL");
    }
    CHECK_REFUSED(ferry_values(array), FERRY_ERROR_INVALID_ARRAY, "the array is invalid");
    CHECK_FAILS(ferry_download(&host, array, NULL), FERRY_ERROR_INVALID_ARRAY,
                "refresh or free it");
    CHECK_FAILS(ferry_refresh_part(array, &host, NULL, NULL), FERRY_ERROR_INVALID_ARRAY, "invalid");
    CHECK_FAILS(ferry_convert(&copy, array, NULL), FERRY_ERROR_INVALID_ARRAY, "invalid");
    CHECK_OK(refresh(array, host));
    CHECK(device_equals(ferry_values(array), (int64_t[]){1, 2, 7, 3, 4, 7}, 6 * sizeof(int64_t)));
    CHECK_OK(ferry_free(array));
}

#define CHECK_WRONG_PART(host, origin, status, message)                                            \
    do {                                                                                           \
        const ferry_host part = host;                                                              \
        CHECK_FAILS(ferry_refresh_part(array, &part, origin, NULL), status, message);              \
        CHECK_FAILS(ferry_download_part(&part, array, origin, NULL), status, message);             \
    } while (0)

static void parts_of_jagged_rows(void) {
    int_rows rows = rows_make(1, 1000, 1, 9);
    ferry_array *array = upload(rows_host(&rows), (ferry_options){0});
    const ferry_host range = ferry_crop(rows_host(&rows), 0, 300, 400);
    const int64_t late[] = {601, 0}, shifted[] = {301, 0}, inside[] = {300, 1},
                  far[] = {INT64_MIN, 0};
    rows_write(&rows, 1);
    CHECK_WRONG_PART(range, late, FERRY_ERROR_SHAPE,
                     "400 entries of axis 0 from 601 on, but the array's are 0 to 999");
    CHECK_WRONG_PART(range, far, FERRY_ERROR_SHAPE, "but the array's are 0 to 999");
    CHECK_WRONG_PART(range, shifted, FERRY_ERROR_SHAPE, "on the host, but");
    CHECK_WRONG_PART(range, inside, FERRY_ERROR_UNSUPPORTED, "a range of axis 0");
    CHECK(rows_hold(&rows, 1) && packed_holds(ferry_values(array), &rows, 0));

    CHECK_OK(ferry_refresh_part(array, &range, NULL, NULL));
    const ferry_host host = rows_host(&rows);
    CHECK_OK(ferry_download(&host, array, NULL));
    for (int i = 0; i < 1000; i++)
        CHECK_EQUAL(rows.data[i][0], rows_value(i, 0, i >= 300 && i < 700));
    CHECK_OK(ferry_free(array));
    rows_free(&rows);
}

static void parts_of_a_rectangle(void) {
    int grid[4][4] = {{0}}, patch[] = {1, 2, 3, 4}, *rows[] = {patch, patch + 2};
    const ferry_host ghosted = ferry_ghosts(ferry_dense2(grid[0], 2, 2), 1);
    const ferry_host square = ferry_dense2(patch, 2, 2), corner = ferry_crop(ghosted, 0, -1, 1);
    const int64_t low[] = {-1, 1}, too_low[] = {-2, 0}, too_high[] = {0, 2};
    ferry_array *array = upload(ghosted, (ferry_options){.layout = FERRY_COLUMN_MAJOR});
    CHECK_WRONG_PART(square, too_low, FERRY_ERROR_SHAPE,
                     "axis 0 from -2 on, but the array's are -1 to 2");
    CHECK_WRONG_PART(square, too_high, FERRY_ERROR_SHAPE, "axis 1 from 2 on");
    CHECK_WRONG_PART(ferry_jagged(rows, 2, patch), low, FERRY_ERROR_SHAPE,
                     "axis 1 is jagged on the host");
    CHECK_OK(ferry_refresh_part(array, &square, low, NULL));
    CHECK_OK(ferry_download_part(&corner, array, NULL, NULL));
    CHECK(memcmp(grid, (int[4][4]){{0, 0, 1, 2}}, sizeof grid) == 0);
    CHECK_OK(ferry_free(array));
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    refusals_say_what_is_needed((ferry_options){0});
    refusals_say_what_is_needed((ferry_options){.row_alignment = 16});
    refusals_say_what_is_needed((ferry_options){.layout = FERRY_PADDED});
    refusals_say_what_is_needed((ferry_options){.layout = FERRY_INTERLEAVED});
    fixed_axes_stay_fixed();
    middle_axes_keep_their_padding();
    a_refresh_leaves_copies_alone();
    failure_in_flight();
    parts_of_jagged_rows();
    parts_of_a_rectangle();
    return test_finish();
}

/* Wrong arguments to the operations: each gets its status and message, and changes nothing. */
#include "check.h"

#include <ferry/ops.h>
#include <math.h>

static int values[9] = {1, 2, 3, 4, 5, 6, 7, 8, 9};
static const int offsets[] = {0, 2, 6, 9}, other_offsets[] = {0, 2, 5, 9};

static ferry_array *upload(ferry_host host, ferry_options options) {
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &host, &options));
    return array;
}

/* Refused as `b`, and as the result. */
static void check_unlike(ferry_array *a, ferry_array *other, ferry_status status, const char *as_b,
                         const char *as_result) {
    CHECK_FAILS(ferry_add(a, a, other, NULL), status, as_b);
    CHECK_FAILS(ferry_multiply(other, a, a, NULL), status, as_result);
    CHECK_FAILS(ferry_scale(other, a, 2, NULL), status, as_result);
    CHECK_OK(ferry_free(other));
}

static void check_shapes(ferry_array *a) {
    const ferry_options none = {0};
    const ferry_host same = ferry_csr(values, 3, offsets);
    check_unlike(a, upload(ferry_csr(values, 3, other_offsets), none), FERRY_ERROR_SHAPE,
                 "rows[1] has length 3 in b, but 4 in a",
                 "rows[1] has length 3 in result, but 4 in a");
    check_unlike(a, upload(ferry_dense2(values, 3, 2), none), FERRY_ERROR_SHAPE,
                 "rows[1] has length 2 in b", "rows[1] has length 2 in result");
    check_unlike(a, upload(ferry_dense1(values, 4), none), FERRY_ERROR_SHAPE,
                 "rows has length 4 in b, but 3 in a", "result has 1 axes, but a has 2");
    check_unlike(a, upload(ferry_dense3(values, 3, 3, 1), none), FERRY_ERROR_SHAPE,
                 "b has 3 axes, but a has 2", "result has 3 axes");
    check_unlike(a, upload(ferry_based(ferry_dense2(values, 3, 3), 0, 1), none), FERRY_ERROR_SHAPE,
                 "axis 0 starts at 1 in b, but at 0 in a", "axis 0 starts at 1 in result");
    check_unlike(a, upload(same, (ferry_options){.type = FERRY_UINT32}), FERRY_ERROR_TYPE,
                 "b holds uint32, but a holds int32", "result holds uint32");
    check_unlike(a, upload(same, (ferry_options){.type = FERRY_FLOAT16}), FERRY_ERROR_TYPE,
                 "the argument b holds float16", "the argument result holds float16");
    check_unlike(a, NULL, FERRY_ERROR_ARGUMENT, "the argument b is NULL", "result is NULL");
    if (!test_backend_is("cuda")) return;
    ferry_array *on_host;
    CHECK_OK(ferry_download_new(&on_host, a, NULL));
    check_unlike(a, on_host, FERRY_ERROR_ARGUMENT, "b is on cpu device", "result is on cpu");
}

/* Lengths that were once found equal must be compared again when they change. */
static void check_refreshed(const ferry_array *a) {
    const ferry_host same = ferry_csr(values, 3, offsets);
    const ferry_host other = ferry_csr(values, 3, other_offsets);
    ferry_array *b = upload(same, (ferry_options){0});
    for (int round = 0; round < 3; round++) {
        CHECK_OK(ferry_scale(b, a, 2, NULL));
        CHECK_OK(ferry_refresh(b, &other, NULL));
        CHECK_FAILS(ferry_scale(b, a, 2, NULL), FERRY_ERROR_SHAPE, "rows[1]");
        CHECK_OK(ferry_refresh(b, &other, NULL));
        CHECK_OK(ferry_refresh(b, &same, NULL));
    }
    CHECK_OK(ferry_free(b));
}

static void check_numbers(ferry_array *a) {
    CHECK_FAILS(ferry_fill(a, 0.5, NULL), FERRY_ERROR_RANGE, "the value, 0.5, does not fit int32");
    CHECK_FAILS(ferry_fill(a, 2147483648, NULL), FERRY_ERROR_RANGE, "2147483648");
    CHECK_FAILS(ferry_fill(a, NAN, NULL), FERRY_ERROR_RANGE, "nan");
    CHECK_FAILS(ferry_scale(a, a, -1e30, NULL), FERRY_ERROR_RANGE, "the factor");
    CHECK_FAILS(ferry_fill_counting(a, 1.5, 1, NULL), FERRY_ERROR_RANGE, "the first value, 1.5");
    CHECK_FAILS(ferry_fill_counting(a, 1, 0.25, NULL), FERRY_ERROR_RANGE,
                "the step, 0.25, does not fit int32");
    CHECK_FAILS(ferry_fill(NULL, 1, NULL), FERRY_ERROR_ARGUMENT, "the argument array is NULL");
}

static void check_reductions(ferry_array *a) {
    ferry_array *result = a;
    CHECK_FAILS(ferry_reduce_rows(&result, a, (ferry_reduction)4, NULL), FERRY_ERROR_ARGUMENT,
                "the reduction, 4, is no ferry_reduction");
    CHECK(!result);
    CHECK_FAILS(ferry_reduce_rows(NULL, a, FERRY_SUM, NULL), FERRY_ERROR_ARGUMENT,
                "result is NULL");
    CHECK_FAILS(ferry_reduce_rows(&result, NULL, FERRY_SUM, NULL), FERRY_ERROR_ARGUMENT,
                "array is NULL");
    CHECK_FAILS(ferry_reduce_rows(&result, a, FERRY_MEAN, &(ferry_options){.type = FERRY_INT32}),
                FERRY_ERROR_RANGE, "rows[0]");
    CHECK(!result);
}

static void refuse_result(ferry_array *result, const ferry_array *array, ferry_status status,
                          const char *message) {
    CHECK_FAILS(ferry_reduce_rows_into(result, array, FERRY_MEAN, NULL), status, message);
    CHECK_OK(ferry_free(result));
}

static void check_existing_results(const ferry_array *a) {
    const ferry_options reals = {.type = FERRY_FLOAT64};
    refuse_result(NULL, a, FERRY_ERROR_ARGUMENT, "result is NULL");
    refuse_result(upload(ferry_dense1(values, 4), reals), a, FERRY_ERROR_SHAPE,
                  "rows has length 4 in result, but 3 in array");
    refuse_result(upload(ferry_dense2(values, 3, 1), reals), a, FERRY_ERROR_SHAPE,
                  "result has 2 axes, but one value for each row makes 1");
    ferry_array *row = upload(ferry_dense1(values, 3), (ferry_options){0});
    refuse_result(upload(ferry_dense1(values, 3), reals), row, FERRY_ERROR_SHAPE,
                  "result has 3 elements, but array is a single row");

    /* The means are 1.5, 4.5 and 8. The last would fit, but is not written. */
    int after[3];
    CHECK_FAILS(ferry_reduce_rows_into(row, a, FERRY_MEAN, NULL), FERRY_ERROR_RANGE, "rows[0]");
    test_read_device(after, ferry_values(row), sizeof after);
    CHECK(!memcmp(after, values, sizeof after));
    CHECK_OK(ferry_free(row));
}

/* The options that made any of a call's arrays are accepted, and no other field that it ignores. */
static void check_options(ferry_array *a) {
    ferry_context *other = test_context(&(ferry_context_options){.threads = 1});
    const ferry_options padded = {.width = 7, .fill = -1};
    const ferry_options interleaved = {.layout = FERRY_INTERLEAVED, .context = other};
    const ferry_host rows = ferry_csr(values, 3, offsets);
    ferry_array *b = upload(rows, padded), *result = upload(rows, interleaved);
    CHECK_OK(ferry_scale(result, b, 0, &padded));
    CHECK_OK(ferry_add(result, result, b, &padded));
    CHECK_OK(ferry_add(b, a, result, &interleaved));
    CHECK_FAILS(ferry_add(b, a, a, &interleaved), FERRY_ERROR_ARGUMENT,
                "options.layout does nothing");
    CHECK_FAILS(ferry_scale(b, a, 0, &(ferry_options){.type = FERRY_INT8}), FERRY_ERROR_ARGUMENT,
                "options.type does nothing");
    CHECK_FAILS(ferry_fill(b, 0, &(ferry_options){.context = other}), FERRY_ERROR_ARGUMENT,
                "options.context names another");
    int sum;
    CHECK_FAILS(ferry_reduce(&sum, a, FERRY_SUM, &padded), FERRY_ERROR_ARGUMENT, "options.width");
    CHECK_FAILS(ferry_print(stdout, a, &padded), FERRY_ERROR_ARGUMENT, "options.width");
    CHECK_OK(ferry_reduce(&sum, b, FERRY_SUM, &padded));
    CHECK_EQUAL(sum, 2 * 45);
    CHECK_OK(ferry_free(b));
    CHECK_OK(ferry_free(result));
    ferry_context_destroy(other);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    ferry_array *a = upload(ferry_csr(values, 3, offsets), (ferry_options){0});
    check_shapes(a);
    check_refreshed(a);
    check_numbers(a);
    check_reductions(a);
    check_existing_results(a);
    check_options(a);
    int after[9];
    test_read_device(after, ferry_values(a), sizeof after);
    CHECK(!memcmp(after, values, sizeof after));
    CHECK_OK(ferry_free(a));
    return test_finish();
}

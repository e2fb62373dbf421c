#include "test_rows.h"

int rule_length(row_rule rule, int64_t row) {
    if (rule.giant_length && row == rule.giant_row) return rule.giant_length;
    uint64_t state = (uint64_t)row;
    return (int)test_between(&state, 0, rule.longest);
}

/* Small enough to triple, and to be exact as a float. */
int rule_value(int64_t row, int64_t column) {
    return 1 + (int)((row * 7919 + column * 31) & 0x3fffff);
}

test_rows rows_make(row_rule rule, int64_t first, int64_t count) {
    test_rows rows = {rule,
                      first,
                      count,
                      0,
                      calloc((size_t)count + 1, sizeof(int *)),
                      calloc((size_t)count + 1, sizeof(int))};
    CHECK(rows.data && rows.lengths);
    for (int64_t i = 0; i < count; i++) {
        const int length = rows.lengths[i] = rule_length(rule, first + i);
        rows.elements += length;
        if (!length) continue;
        rows.data[i] = malloc((size_t)length * sizeof(int));
        CHECK(rows.data[i] != NULL);
        for (int j = 0; j < length; j++) rows.data[i][j] = rule_value(first + i, j);
    }
    return rows;
}

void rows_free(test_rows *rows) {
    for (int64_t i = 0; i < rows->count; i++) free(rows->data[i]);
    free(rows->data);
    free(rows->lengths);
}

static void check_row(const int *values, int length, int64_t row, int factor) {
    for (int j = 0; j < length; j++)
        if (values[j] != factor * rule_value(row, j))
            test_fail(__FILE__, __LINE__, "rows[%lld][%d] is %d, not %d", (long long)row, j,
                      values[j], factor * rule_value(row, j));
}

void rows_check(const test_rows *rows, int64_t from, int64_t to, int factor) {
    for (int64_t i = from; i < to; i++)
        check_row(rows->data[i], rows->lengths[i], rows->first + i, factor);
}

void array_check_rows(const ferry_array *array, row_rule rule, int64_t first, int factor,
                      const ferry_options *options) {
    const ferry_options as_ints = {.stream = options ? options->stream : NULL, .type = FERRY_INT32};
    ferry_array *copy;
    CHECK_OK(ferry_download_new(&copy, array, &as_ints));
    const ferry_shape shape = ferry_shape_of(copy);
    int **rows = ferry_pointer(copy, int, 2);
    for (int64_t i = 0; i < ferry_row_count(shape); i++) {
        CHECK_EQUAL(ferry_length(shape, i), rule_length(rule, first + i));
        check_row(rows[i], rule_length(rule, first + i), first + i, factor);
    }
    CHECK_OK(ferry_free(copy));
}

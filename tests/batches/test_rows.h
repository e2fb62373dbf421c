/* Jagged rows whose every length and value follows from its subscripts, so that any range of them
 * can be made or checked alone. The tests of batches and of MPI share them. */
#ifndef TESTS_TEST_ROWS_H
#define TESTS_TEST_ROWS_H

#include "check.h"

/* Lengths run from 0 to `longest`, except that one row may be a giant. */
typedef struct row_rule {
    int longest;
    int64_t giant_row;
    int giant_length; /* 0 for none */
} row_rule;

int rule_length(row_rule rule, int64_t row);
int rule_value(int64_t row, int64_t column);

typedef struct test_rows {
    row_rule rule;
    int64_t first, count, elements;
    int **data; /* one malloc a row; an empty row is NULL */
    int *lengths;
} test_rows;

test_rows rows_make(row_rule rule, int64_t first, int64_t count);
void rows_free(test_rows *rows);

static inline ferry_host rows_host(const test_rows *rows) {
    return ferry_jagged(rows->data, rows->count, rows->lengths);
}

/* Rows `from` to `to` hold their values times `factor`. */
void rows_check(const test_rows *rows, int64_t from, int64_t to, int factor);

/* An array of any layout and type holds exactly the rule's rows from `first`, times `factor`. */
void array_check_rows(const ferry_array *array, row_rule rule, int64_t first, int factor,
                      const ferry_options *options);

#endif

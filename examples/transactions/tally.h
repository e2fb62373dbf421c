/* The Transactions example's host side: a plain count to check the kernels by, and the report. */
#ifndef EXAMPLES_TALLY_H
#define EXAMPLES_TALLY_H

#include "rows_file.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct tally {
    int *items; /* each one once, in rising order */
    int64_t *counts;
    int64_t item_count;
    int *original; /* the rows' values, one row after another */
} tally;

tally tally_make(const rows_file *file);
void tally_free(tally *known);

/* Whether `counts` are right, and the rows now hold each value's place among the items. */
bool tally_agrees(const tally *known, const rows_file *file, const int64_t *counts);

void tally_print_summary(const rows_file *file);

/* Among equally frequent items, the lower comes first. */
void tally_print_most_frequent(const tally *known, const int64_t *counts);

#ifdef __cplusplus
}
#endif

#endif

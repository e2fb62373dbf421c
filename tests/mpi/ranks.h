/* What the parts of the MPI test share. Every rank runs every case. */
#ifndef TESTS_RANKS_H
#define TESTS_RANKS_H

#include "test_rows.h"

#include <ferry/mpi.h>

extern ferry_mpi *team;
extern int rank, ranks;

/* Options with a context on the test's backend, which a team cannot choose for itself. */
extern ferry_options usual;

/* The rows on `root`, and none on the other ranks. */
static inline test_rows rows_on(int root, row_rule rule, int64_t count) {
    return rows_make(rule, 0, rank == root ? count : 0);
}

void test_values(void);
void test_huge_parts(void);
void test_failures(void);

#endif

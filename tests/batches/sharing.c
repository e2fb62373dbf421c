/* With write-back, host memory that several rows share is processed once, whatever the batches. */
#include "check.h"

#include <ferry/batches.h>
#include <ferry/ops.h>

enum { CELLS = 6000, ROWS = 300 };

static int cells[CELLS];

static ferry_status twice(const ferry_batch *batch, void *user) {
    (void)user;
    return ferry_scale(batch->array, batch->array, 2, batch->options);
}

/* `is_used` marks the cells that the host data has. */
static void check_doubled_once(const ferry_host *host, const bool *is_used) {
    for (int most_rows = 1; most_rows < 2 * ROWS; most_rows *= 7) {
        for (int i = 0; i < CELLS; i++) cells[i] = i + 1;
        const ferry_batch_job job = {.function = twice, .most_rows = most_rows, .write_back = 1};
        CHECK_OK(ferry_for_batches(NULL, host, &job, NULL));
        for (int i = 0; i < CELLS; i++) CHECK_EQUAL(cells[i], (i + 1) * (1 + is_used[i]));
    }
}

/* Rows start anywhere, so some are equal, some nest, some overlap and some interleave. */
static void random_rows(uint64_t seed, int longest, int step) {
    int *rows[ROWS], lengths[ROWS];
    bool is_used[CELLS] = {0};
    for (int i = 0; i < ROWS; i++) {
        lengths[i] = (int)test_between(&seed, 0, longest);
        const int64_t first = test_between(&seed, 0, CELLS - longest * step);
        rows[i] = i % 50 == 49 ? rows[i - 49] : cells + first;
        for (int j = 0; j < lengths[i]; j++) is_used[rows[i] - cells + (ptrdiff_t)j * step] = true;
    }
    ferry_host host = ferry_jagged(rows, ROWS, lengths);
    host.axes[1].step_bytes = step * (int64_t)sizeof(int);
    check_doubled_once(&host, is_used);
}

static void block(int64_t columns, int64_t row_step, int64_t column_step) {
    bool is_used[CELLS] = {0};
    for (int64_t i = 0; i < ROWS; i++)
        for (int64_t j = 0; j < columns; j++) is_used[i * row_step + j * column_step] = true;
    const int64_t extents[] = {ROWS, columns}, steps[] = {row_step * 4, column_step * 4};
    const ferry_host host = ferry_block(cells, 2, extents, steps);
    check_doubled_once(&host, is_used);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    random_rows(1, 5, 1);
    random_rows(2, 100, 1);
    random_rows(3, 20, 3);
    block(10, 3, 1);    /* sliding windows */
    block(10, 1, ROWS); /* by columns, which share nothing */
    return test_finish();
}

/* Values and offsets in mapped files. The files are sparse, so they take almost no disk. */
#include "batches/window.h"
#include "check.h"

#include <ferry/batches.h>
#include <ferry/ops.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

static void *map_sparse_file(int64_t bytes) {
    FILE *file = tmpfile();
    CHECK(file != NULL);
    if (ftruncate(fileno(file), bytes)) test_skip("the temporary folder cannot hold a sparse file");
    void *first = mmap(NULL, (size_t)bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(file), 0);
    if (first == MAP_FAILED) test_skip("the address space is too small");
    CHECK(!fclose(file));
    return first;
}

static ferry_status triple_some(const ferry_batch *batch, void *user) {
    if (batch->first_row >= *(int64_t *)user) return FERRY_STOPPED;
    return ferry_scale(batch->array, batch->array, 3, batch->options);
}

static int64_t pages_in_memory(const void *first, int64_t bytes) {
    const int64_t pages = bytes / sysconf(_SC_PAGESIZE);
    unsigned char *marks = malloc((size_t)pages);
    CHECK(marks && !mincore((void *)first, (size_t)bytes, marks));
    int64_t count = 0;
    for (int64_t page = 0; page < pages; page++) count += marks[page] & 1;
    free(marks);
    return count;
}

/* The whole file is checked and cut at the start, but elements are touched only batch by batch. */
static void test_larger_than_memory(void) {
    enum { ROW_LENGTH = 1 << 18, ROW_BYTES = ROW_LENGTH * 4, WANTED_ROWS = 20 };
    struct sysinfo system;
    CHECK(!sysinfo(&system));
    const int64_t rows = (int64_t)(system.totalram * system.mem_unit) / ROW_BYTES * 5 / 4;
    const int64_t bytes = rows * ROW_BYTES;
    int *values = map_sparse_file(bytes);
    int64_t *offsets = map_sparse_file((rows + 1) * 8);
    for (int64_t i = 0; i <= rows; i++)
        offsets[i] = i * ROW_LENGTH - (i % 2 && i < rows ? 1000 : 0);
    for (int i = 0; i < 2 * WANTED_ROWS; i++) values[offsets[i] + 5] = i;

    const ferry_host host = ferry_csr(values, rows, offsets);
    const ferry_batch_job job = {.function = triple_some,
                                 .user = &(int64_t){WANTED_ROWS},
                                 .budget_bytes = (size_t)16 * MIB,
                                 .write_back = 1};
    ferry_progress outcome;
    CHECK_FAILS(ferry_for_batches(&outcome, &host, &job, NULL), FERRY_STOPPED, "stopped");
    CHECK_EQUAL(outcome.bytes, bytes);
    CHECK(outcome.rows_done >= WANTED_ROWS && outcome.rows_done < WANTED_ROWS + 4);
    for (int i = 0; i < 2 * WANTED_ROWS; i++)
        CHECK_EQUAL(values[offsets[i] + 5], i < outcome.rows_done ? 3 * i : i);
    /* Some sandboxes call every page resident, as the last stretch then shows. */
    const int64_t stretch = (int64_t)256 * MIB;
    char *middle = (char *)values + bytes / 2 / stretch * stretch;
    char *untouched = map_sparse_file(stretch);
    CHECK_EQUAL(pages_in_memory(middle, stretch), pages_in_memory(untouched, stretch));
    CHECK(!munmap(untouched, (size_t)stretch) && !munmap(values, (size_t)bytes));
    CHECK(!munmap(offsets, (size_t)(rows + 1) * 8));
}

/* Rows on both sides of a window's edge, among very many empty ones. */
static void test_more_rows_than_a_window(void) {
    enum { ROWS = WINDOW_ROWS + 1000, FIRST_FULL = WINDOW_ROWS - 1000, LENGTH = 3 };
    static int values[(ROWS - FIRST_FULL) * LENGTH];
    int16_t *offsets = map_sparse_file((ROWS + 1) * sizeof *offsets);
    for (int i = FIRST_FULL; i <= ROWS; i++) offsets[i] = (int16_t)((i - FIRST_FULL) * LENGTH);
    for (int at = 0; at < offsets[ROWS]; at++) values[at] = at;
    const ferry_host host = ferry_csr(values, ROWS, offsets);
    const ferry_batch_job job = {.function = triple_some,
                                 .user = &(int64_t){ROWS},
                                 .budget_bytes = (size_t)32 * MIB,
                                 .write_back = 1};

    offsets[ROWS - 7] = 0;
    CHECK_FAILS(ferry_for_batches(NULL, &host, &job, NULL), FERRY_ERROR_ARGUMENT,
                "rows[16778208] has a negative length");
    offsets[ROWS - 7] = (int16_t)(offsets[ROWS - 8] + LENGTH);
    ferry_progress outcome;
    CHECK_OK(ferry_for_batches(&outcome, &host, &job, NULL));
    CHECK_EQUAL(outcome.rows_done, ROWS);
    for (int at = 0; at < offsets[ROWS]; at++) CHECK_EQUAL(values[at], 3 * at);
    CHECK(!munmap(offsets, (ROWS + 1) * sizeof *offsets));
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    test_more_rows_than_a_window();
    test_larger_than_memory();
    return test_finish();
}

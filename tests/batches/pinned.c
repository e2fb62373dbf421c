/* Rows that follow each other in one pinned block, with write-back. */
#include "fixtures.h"
#include "tuning/compute.h"

#include <ferry/batches.h>
#include <ferry/ops.h>

enum { ROWS = 60000, BUDGET_BYTES = 4 << 20 };

typedef struct block_rows {
    int *values;
    int64_t offsets[ROWS + 1];
    int64_t batches, aligned_batches, full_batches;
} block_rows;

static ferry_status triple(const ferry_batch *batch, void *user) {
    block_rows *rows = user;
    rows->batches++;
    rows->aligned_batches += (uintptr_t)(rows->values + rows->offsets[batch->first_row]) % 256 == 0;
    rows->full_batches += batch->rows == ROWS / 20;
    return ferry_scale(batch->array, batch->array, 3, batch->options);
}

/* Every element is tripled once, and the run stays within its budget. */
static void run(block_rows *rows, size_t budget_bytes, int64_t most_rows, ferry_layout layout) {
    ferry_context *context = test_context(&(ferry_context_options){.threads = 2});
    for (int i = 0; i < rows->offsets[ROWS]; i++) rows->values[i] = i;
    rows->batches = rows->aligned_batches = rows->full_batches = 0;
    const ferry_host host = ferry_csr(rows->values, ROWS, &rows->offsets[0]);
    const ferry_batch_job job = {.function = triple,
                                 .user = rows,
                                 .budget_bytes = budget_bytes,
                                 .most_rows = most_rows,
                                 .write_back = 1};
    CHECK_OK(ferry_for_batches(NULL, &host, &job,
                               &(ferry_options){.context = context, .layout = layout}));
    for (int i = 0; i < rows->offsets[ROWS]; i++) CHECK_EQUAL(rows->values[i], 3 * i);
    const ferry_counters used = ferry_counters_of(context);
    CHECK(used.peak_device_bytes + used.staging_bytes <= (int64_t)budget_bytes);
    ferry_context_destroy(context);
}

static ferry_status count_batch(const ferry_batch *batch, void *count) {
    *(int *)count += batch->rows > 0;
    return FERRY_OK;
}

/* A block that would fit one batch is still cut, unless the job says how. */
static void batches_stay_small(void) {
    enum { ROW_BYTES = 4096, MANY = 2 * BATCH_TWO_WAY_BYTES / ROW_BYTES };
    char *block = memset(pinned_allocate((size_t)MANY * ROW_BYTES), 1, (size_t)MANY * ROW_BYTES);
    const ferry_host host = ferry_dense2(block, MANY, ROW_BYTES);
    for (int most_rows = 0; most_rows <= MANY; most_rows += MANY) {
        int count = 0;
        const ferry_batch_job job = {
            .function = count_batch, .user = &count, .most_rows = most_rows, .write_back = 1};
        CHECK_OK(ferry_for_batches(NULL, &host, &job, NULL));
        CHECK(most_rows ? count == 1 : count >= 2);
    }
    pinned_free(block);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    static block_rows rows;
    uint64_t seed = 1;
    for (int i = 0; i < ROWS; i++)
        rows.offsets[i + 1] = rows.offsets[i] + test_between(&seed, 0, 40);
    rows.values = pinned_allocate((size_t)rows.offsets[ROWS] * sizeof(int));

    run(&rows, BUDGET_BYTES, 0, FERRY_PACKED);
    CHECK(rows.batches > 4 && rows.aligned_batches == rows.batches);
    run(&rows, BUDGET_BYTES, ROWS / 20, FERRY_PACKED);
    CHECK_EQUAL(rows.full_batches, 20);
    run(&rows, BUDGET_BYTES, 0, FERRY_PADDED);
    run(&rows, BUDGET_BYTES / 8, 0, FERRY_PACKED);
    pinned_free(rows.values);
    batches_stay_small();
    return test_finish();
}

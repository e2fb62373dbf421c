/* Runs that succeed: every form, layout and budget gives each row once, in order. */
#include "test_rows.h"

#include <ferry/batches.h>
#include <ferry/ops.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

enum { KB = 1024, MB = 1024 * KB };

typedef struct witness {
    const test_rows *rows; /* to check each batch against; may be NULL */
    bool triples;
    int64_t next_row, batches, most_rows, reports;
    ferry_progress last;
    pthread_t thread;
} witness;

static ferry_status watch_batch(const ferry_batch *batch, void *user) {
    witness *seen = user;
    CHECK(pthread_equal(pthread_self(), seen->thread));
    CHECK_EQUAL(batch->first_row, seen->next_row);
    CHECK(batch->rows > 0 && batch->rows == ferry_info_of(batch->array).rows);
    CHECK(batch->options->stream == batch->stream);
    seen->next_row += batch->rows;
    seen->batches++;
    if (batch->rows > seen->most_rows) seen->most_rows = batch->rows;
    if (seen->rows)
        array_check_rows(batch->array, seen->rows->rule, batch->first_row, 1, batch->options);
    return seen->triples ? ferry_scale(batch->array, batch->array, 3, batch->options) : FERRY_OK;
}

static void watch_progress(const ferry_progress *progress, void *user) {
    witness *seen = user;
    CHECK(pthread_equal(pthread_self(), seen->thread));
    CHECK(progress->rows_done > seen->last.rows_done && progress->rows_done <= progress->rows);
    CHECK(progress->bytes_done >= seen->last.bytes_done);
    if (seen->rows && seen->triples)
        rows_check(seen->rows, seen->last.rows_done, progress->rows_done, 3);
    seen->last = *progress;
    seen->reports++;
}

static witness run(const ferry_host *host, witness seen, ferry_batch_job job,
                   const ferry_options *options) {
    seen.thread = pthread_self();
    job.function = watch_batch;
    job.progress = watch_progress;
    job.user = &seen;
    job.write_back = seen.triples;
    ferry_progress outcome;
    CHECK_OK(ferry_for_batches(&outcome, host, &job, options));
    CHECK_EQUAL(seen.reports, seen.batches);
    CHECK_EQUAL(outcome.rows_done, outcome.rows);
    CHECK_EQUAL(outcome.bytes_done, outcome.bytes);
    CHECK_EQUAL(outcome.rows_undefined, 0);
    CHECK_EQUAL(seen.last.rows_done, outcome.rows);
    return seen;
}

/* The same run, in a context of its own, whose counters show all that it took. */
static int64_t run_within_budget(row_rule rule, int64_t count, size_t budget_bytes,
                                 ferry_options options, bool triples) {
    test_rows rows = rows_make(rule, 0, count);
    const ferry_host host = rows_host(&rows);
    options.context = test_context(&(ferry_context_options){.threads = 4});
    const witness seen = run(&host, (witness){.triples = triples},
                             (ferry_batch_job){.budget_bytes = budget_bytes}, &options);
    CHECK_EQUAL(seen.next_row, count);
    CHECK_EQUAL(seen.last.bytes, rows.elements * 4);
    rows_check(&rows, 0, count, triples ? 3 : 1);
    const ferry_counters used = ferry_counters_of(options.context);
    CHECK(used.peak_device_bytes + used.staging_bytes <= (int64_t)budget_bytes);
    CHECK_EQUAL(used.allocations, count > 0);
    CHECK_EQUAL(used.device_bytes, 0);
    CHECK(triples || !used.bytes_received);
    ferry_context_destroy(options.context);
    rows_free(&rows);
    return seen.batches;
}

static void test_budgets(void) {
    const ferry_options packed = {0};
    const row_rule usual = {.longest = 600};
    /* 6 MB, in batches that nearly fill their quarter of the budget. */
    const int64_t batches = run_within_budget(usual, 5000, MB, packed, true);
    CHECK(batches >= 23 && batches <= 33);
    run_within_budget(usual, 5000, MB, packed, false);
    run_within_budget(usual, 10000, (size_t)8 * MB, packed, true);
    run_within_budget((row_rule){.longest = 3}, 200000, MB, packed, true);
    run_within_budget(usual, 300, (size_t)160 * KB, packed, true);
    CHECK_EQUAL(run_within_budget(usual, 100, (size_t)1024 * MB, packed, true), 1);
    CHECK_EQUAL(run_within_budget(usual, 0, MB, packed, true), 0);
    CHECK(run_within_budget((row_rule){0}, 100000, MB, packed, true) > 6);
}

/* A row may take several slots, up to the whole room, wherever it falls in a lap. */
static void test_giant_rows(void) {
    for (int64_t giant_row = 0; giant_row < 700; giant_row += 199)
        for (int length = 80000; length <= 220000; length += 70000)
            run_within_budget((row_rule){600, giant_row, length}, 598, MB, (ferry_options){0},
                              true);
}

static void test_layouts(void) {
    const ferry_options choices[] = {{0},
                                     {.layout = FERRY_PADDED},
                                     {.layout = FERRY_INTERLEAVED},
                                     {.width = 9000},
                                     {.row_alignment = 512},
                                     {.type = FERRY_FLOAT64, .offsets32 = 1},
                                     {.type = FERRY_FLOAT32, .layout = FERRY_FFT}};
    for (size_t i = 0; i < sizeof choices / sizeof *choices; i++) {
        const row_rule rule = {100, 333, 9000};
        const int64_t count = choices[i].width ? 400 : 3000;
        run_within_budget(rule, count, MB, choices[i], true);
        test_rows rows = rows_make(rule, 0, count);
        const ferry_host host = rows_host(&rows);
        run(&host, (witness){.rows = &rows, .triples = true}, (ferry_batch_job){.budget_bytes = MB},
            &choices[i]);
        rows_free(&rows);
    }
}

static void test_crop_and_most_rows(void) {
    test_rows rows = rows_make((row_rule){.longest = 40}, 0, 1000);
    const ferry_host host = ferry_crop(rows_host(&rows), 0, 100, 805);
    const witness seen = run(&host, (witness){.triples = true, .next_row = 100},
                             (ferry_batch_job){.most_rows = 50}, NULL);
    CHECK_EQUAL(seen.batches, 17);
    CHECK_EQUAL(seen.most_rows, 50);
    rows_check(&rows, 0, 100, 1);
    rows_check(&rows, 100, 905, 3);
    rows_check(&rows, 905, 1000, 1);
    rows_free(&rows);
}

enum { BLOCK_COUNT = 60000 };

/* Runs over a description of some of `block`, and checks that just the elements it names tripled.
 */
static void check_block_form(int *block, ferry_host host, bool (*is_named)(int at)) {
    for (int at = 0; at < BLOCK_COUNT; at++) block[at] = at;
    const witness start = {.triples = true, .next_row = host.axes[0].lower};
    const witness seen = run(&host, start, (ferry_batch_job){.most_rows = 7}, NULL);
    CHECK(seen.batches > 1);
    for (int at = 0; at < BLOCK_COUNT; at++) CHECK_EQUAL(block[at], is_named(at) ? 3 * at : at);
}

static bool is_first_thousand(int at) {
    return at < 1000;
}

static bool is_left_of_gap(int at) {
    return at % 1000 < 900;
}

static bool is_past_five(int at) {
    return at >= 5 && at < 1005;
}

static void test_block_forms(void) {
    static int block[BLOCK_COUNT];
    check_block_form(block, ferry_dense1(block, 1000), is_first_thousand);
    check_block_form(block, ferry_based(ferry_dense3(block, 50, 4, 5), 0, -3), is_first_thousand);
    check_block_form(block, ferry_strided(block, 60, 900, 4000), is_left_of_gap);
    check_block_form(block, ferry_strided(block + 59000, 60, 900, -4000), is_left_of_gap);
    ferry_host columns = ferry_strided(block, 50, 20, sizeof(int));
    columns.axes[1].step_bytes = 50 * sizeof(int);
    check_block_form(block, columns, is_first_thousand);

    /* Three levels: 100 rows of 1 or 3 groups of 2 to 8 elements, as offsets of offsets. */
    uint16_t groups[101] = {2};
    int64_t offsets[203] = {0, 0, 5};
    for (int i = 0; i < 100; i++) groups[i + 1] = (uint16_t)(groups[i] + 1 + i % 2 * 2);
    for (int k = 0; k < 200; k++) offsets[k + 3] = offsets[k + 2] + (int64_t)(1 + k % 4) * 2;
    check_block_form(block, ferry_csr(block, 200, offsets + 2), is_past_five);
    ferry_host nested = ferry_dense3(block, 100, 0, 0);
    nested.axes[1].length = ferry_offset_array(groups);
    nested.axes[2].length = ferry_offset_array(offsets);
    check_block_form(block, nested, is_past_five);
}

static ferry_status check_words(const ferry_batch *batch, void *user) {
    char **words = user;
    CHECK(ferry_info_of(batch->array).text);
    char text[256];
    test_read_device(text, ferry_values(batch->array), (size_t)ferry_info_of(batch->array).count);
    const char *next = text;
    for (int64_t i = 0; i < batch->rows; i++, next += strlen(next) + 1)
        CHECK(strcmp(next, words[batch->first_row + i]) == 0);
    return FERRY_OK;
}

static void test_strings(void) {
    char *words[] = {"ferry", "", "carries", "nested", "", "", "data", "there and back"};
    const ferry_host host = ferry_strings(words, 8);
    ferry_progress outcome;
    CHECK_OK(ferry_for_batches(
        &outcome, &host, &(ferry_batch_job){.function = check_words, .user = words, .most_rows = 3},
        NULL));
    CHECK_EQUAL(outcome.bytes_done, 44);
}

typedef struct overlap {
    ferry_context *context;
    int64_t batch_bytes;
} overlap;

/* It returns only once, behind its back, the batch before has come down and the next has gone up.
 */
static ferry_status await_neighbours(const ferry_batch *batch, void *user) {
    const overlap *self = user;
    if (batch->first_row != 3) return FERRY_OK;
    for (int waited = 0;; waited++) {
        const ferry_counters moved = ferry_counters_of(self->context);
        if (moved.bytes_received >= 3 * self->batch_bytes &&
            moved.bytes_sent >= 6 * self->batch_bytes)
            return FERRY_OK;
        CHECK(waited < 60000);
        usleep(1000);
    }
}

static void test_stages_overlap(void) {
    enum { ROWS = 10, LENGTH = 10000 };
    static int block[ROWS * LENGTH];
    const ferry_host host = ferry_dense2(block, ROWS, LENGTH);
    overlap state = {test_context(&(ferry_context_options){0}), LENGTH * sizeof(int)};
    const ferry_batch_job job = {
        .function = await_neighbours, .user = &state, .most_rows = 1, .write_back = 1};
    CHECK_OK(ferry_for_batches(NULL, &host, &job, &(ferry_options){.context = state.context}));
    ferry_context_destroy(state.context);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    test_budgets();
    test_giant_rows();
    test_layouts();
    test_crop_and_most_rows();
    test_block_forms();
    test_strings();
    test_stages_overlap();
    return test_finish();
}

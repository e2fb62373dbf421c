/* Runs every trial at sizes that reach every kernel of the library, for compute-sanitizer to watch.
 */
#include "trial.h"

#include <ferry/ops.h>

static void run_trials(int elements, unsigned traits) {
    scene stage;
    scene_open(&stage, elements);
    for (int i = 0; i < trial_count(); i++)
        if ((trial_at(i)->traits & traits) == traits) trial_run(trial_at(i), &stage);
    CHECK_OK(scene_close(&stage));
}

/* Ones, summed: reductions pick their kernels by the rows' lengths. */
static void reduce_ones(ferry_type type, ferry_layout layout, int rows, int length, int longest) {
    int *lengths = calloc((size_t)rows, sizeof *lengths),
        *sums = calloc((size_t)rows, sizeof *sums);
    CHECK(lengths && sums);
    for (int i = 0; i < rows; i++) lengths[i] = i == rows / 2 ? longest : length + i % 3;
    const ferry_host shape = ferry_jagged((int **)NULL, rows, lengths);
    const ferry_host landing = ferry_dense1(sums, rows);
    ferry_array *ones, *reduced;
    CHECK_OK(ferry_create(&ones, &shape, &(ferry_options){.type = type, .layout = layout}));
    CHECK_OK(ferry_fill(ones, 1, NULL));
    CHECK_OK(ferry_reduce_rows(&reduced, ones, FERRY_SUM, NULL));
    CHECK_OK(ferry_download(&landing, reduced, &(ferry_options){.type = FERRY_INT32}));
    CHECK(memcmp(sums, lengths, (size_t)rows * sizeof *sums) == 0);
    drop(&ones);
    drop(&reduced);
    free(lengths);
    free(sums);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    /* Narrowing needs eight threads. Plain memory gives each array bounds of its own. */
    CHECK_OK(ferry_configure(&(ferry_context_options){.threads = 8, .memory = FERRY_MEMORY_PLAIN}));
    run_trials(SMALL_SCENE, 0);
    run_trials(LARGE_SCENE, MOVES_BYTES);
    const ferry_type types[] = {FERRY_INT8, FERRY_INT32, FERRY_FLOAT32, FERRY_FLOAT64};
    for (int i = 0; i < COUNT(types); i++) {
        reduce_ones(types[i], FERRY_PACKED, 5000, 0, 70000);
        reduce_ones(types[i], FERRY_PACKED, 40, 600, 0);
        reduce_ones(types[i], FERRY_INTERLEAVED, 40, 30, 100);
    }
    return test_finish();
}

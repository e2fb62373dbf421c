/* Uploads and downloads of rows, beside the bus and the ways to do it by hand. Ferry's time is the
 * whole call: lengths, allocation, tables and the wait. Values are full-range unless a case says
 * so. */
#include "race.h"

#include <stdlib.h>
#include <string.h>

static const targets LONG_ROWS = {
    .bus_up = 0.9, .bus_down = 0.85, .expert_up = 2, .flatten_up = 10};

static void time_recipe(const char *name, recipe how, race settings) {
    if (!bench_case("%s", name)) return;
    sample rows = sample_make(how);
    settings.rows = &rows;
    settings.host = sample_host(&rows);
    race_run(settings);
    sample_free(&rows);
}

static recipe usual_rows(int64_t bytes) {
    return (recipe){.bytes = bytes, .shortest = 58, .longest = 1211};
}

static recipe narrow_rows(size_t size, int value_bits) {
    recipe how = usual_rows(LARGE_BYTES);
    how.size = size;
    how.value_bits = value_bits;
    return how;
}

static void time_large(void) {
    time_recipe("256 MB, rows of 58 to 1211", usual_rows(LARGE_BYTES),
                (race){.goals = LONG_ROWS, .with_per_row = true});
    time_recipe("256 MB, 1024 equal rows",
                (recipe){.rows = 1024, .shortest = 62500, .longest = 62500},
                (race){.goals = LONG_ROWS, .with_per_row = true});
    time_recipe("256 MB, rows of 64", (recipe){.bytes = LARGE_BYTES, .shortest = 64, .longest = 64},
                (race){.goals = LONG_ROWS});
    recipe brief = {.bytes = LARGE_BYTES, .shortest = 1, .longest = 19};
    time_recipe("256 MB, rows of 1 to 19", brief,
                (race){.goals = {.expert_up = 2.5, .expert_down = 2}, .with_per_row = true});
    brief.storage = SHUFFLED_ROWS;
    time_recipe("256 MB, shuffled rows of 1 to 19", brief,
                (race){.goals = {.expert_up = 1.8, .expert_down = 1.8}, .without_flatten = true});
    time_recipe("256 MB, ints that fit 16 bits", narrow_rows(4, 16),
                (race){.goals = {.bus_up = 1.6, .bus_down = 1.2}, .without_flatten = true});
    time_recipe("256 MB, ints that fit 8 bits", narrow_rows(4, 8),
                (race){.goals = {.bus_up = 1.9}, .without_flatten = true});
    time_recipe("256 MB, int64 that fit 16 bits", narrow_rows(8, 16),
                (race){.goals = {.bus_up = 1.9}, .without_flatten = true});
}

static void time_shapes(void) {
    recipe how = usual_rows(LARGE_BYTES);
    how.storage = SHUFFLED_ROWS;
    const race long_rows = {.goals = LONG_ROWS, .without_flatten = true};
    time_recipe("shape: shuffled rows of 58 to 1211", how, long_rows);
    time_recipe("shape: 1-byte elements", narrow_rows(1, 0), long_rows);
    time_recipe("shape: 24-byte elements", narrow_rows(24, 0), long_rows);
    how.size = 24;
    time_recipe("shape: 24-byte elements, shuffled", how, long_rows);
    time_recipe("shape: 95% empty rows",
                (recipe){.bytes = 64 * MB, .shortest = 1, .longest = 99, .empty_percent = 95},
                (race){0});
    time_recipe("small: 10 KB, rows of 1 to 8",
                (recipe){.bytes = 10000, .shortest = 1, .longest = 8}, (race){0});
    time_recipe("small: 30 KB, 95% empty rows",
                (recipe){.bytes = 30000, .shortest = 1, .longest = 99, .empty_percent = 95},
                (race){0});
}

static void time_sizes(void) {
    static const struct {
        const char *name;
        int64_t bytes;
        double expert_up;
    } sizes[] = {{"size: 1 KB", 1000, 0},       {"size: 10 KB", 10000, 0},
                 {"size: 100 KB", 100000, 0},   {"size: 300 KB", 300000, 0},
                 {"size: 1 MB", MB, 1.2},       {"size: 4 MB", 4 * MB, 0},
                 {"size: 16 MB", 16 * MB, 1.7}, {"size: 64 MB", 64 * MB, 0}};
    time_recipe("size: 100 B", (recipe){.bytes = 100, .shortest = 1, .longest = 9},
                (race){.with_per_row = true});
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        recipe how = usual_rows(sizes[i].bytes);
        if (how.bytes < 10000) how.longest = 99;
        time_recipe(sizes[i].name, how,
                    (race){.goals.expert_up = sizes[i].expert_up, .with_per_row = true});
    }
    if (!bench_is_full()) return;
    time_recipe("size: 1 GB", usual_rows(1000 * MB),
                (race){.goals = LONG_ROWS, .with_per_row = true});
    time_recipe("size: 8 GB", usual_rows(8000 * MB),
                (race){.goals = LONG_ROWS, .without_flatten = true, .without_expert = true});
}

typedef struct small_job {
    ferry_host host;
    ferry_array *array;
} small_job;

static void upload_and_free(void *user) {
    small_job *job = user;
    ferry_array *array;
    BENCH_OK(ferry_upload(&array, &job->host, NULL));
    BENCH_OK(ferry_free(array));
}

static void refresh(void *user) {
    small_job *job = user;
    BENCH_OK(ferry_refresh(job->array, &job->host, NULL));
}

static void time_ten_rows(void) {
    if (!bench_case("10 rows of 58 to 1211")) return;
    sample rows = sample_make((recipe){.rows = 10, .shortest = 58, .longest = 1211});
    small_job job = {sample_host(&rows), NULL};
    race_run((race){.rows = &rows, .host = job.host, .with_per_row = true});
    BENCH_OK(ferry_create(&job.array, &job.host, NULL));
    const double both = bench_report("ferry up and free", rows.bytes,
                                     bench_time((bench_job){.run = upload_and_free, .user = &job}));
    const double again = bench_report("ferry refresh", rows.bytes,
                                      bench_time((bench_job){.run = refresh, .user = &job}));
    sample_check_device(&rows, ferry_values(job.array));
    const double bus = bare_bus_seconds((size_t)rows.bytes, true);
    bench_at_most("up and free, in bare copies", both / bus, 2);
    bench_at_most("refresh, in bare copies", again / bus, 2.5);
    BENCH_OK(ferry_free(job.array));
    sample_free(&rows);
}

static void copy_by_ferry(void *user) {
    const block_copy *job = user;
    BENCH_OK(ferry_memcpy(job->to, job->from, job->bytes, NULL));
}

static void time_memcpy(const sample *rows, double target) {
    const int64_t bytes = rows->bytes;
    const uint64_t checksum = sample_checksum(rows);
    block_copy up = {bare_allocate((size_t)bytes), rows->block, (size_t)bytes},
               down = {rows->block, up.to, up.bytes};
    let_threads_rest();
    const double ferry_up =
        bench_report("ferry_memcpy up", bytes,
                     bench_time((bench_job){.run = copy_by_ferry, .user = &up, .seconds = 0.02}));
    sample_check_device(rows, up.to);
    sample_wipe(rows);
    let_threads_rest();
    const double ferry_down =
        bench_report("ferry_memcpy down", bytes,
                     bench_time((bench_job){.run = copy_by_ferry, .user = &down, .seconds = 0.02}));
    BENCH_CHECK(sample_checksum(rows) == checksum);
    const double cuda_up =
        bench_report("cudaMemcpy up", bytes,
                     bench_time((bench_job){.run = bare_copy_block, .user = &up, .seconds = 0.02}));
    const double cuda_down = bench_report(
        "cudaMemcpy down", bytes,
        bench_time((bench_job){.run = bare_copy_block, .user = &down, .seconds = 0.02}));
    bench_at_least("ferry_memcpy up, over cudaMemcpy", cuda_up / ferry_up, target);
    bench_at_least("ferry_memcpy down, over cudaMemcpy", cuda_down / ferry_down, NO_SLOWER);
    bare_free(up.to);
}

static void time_blocks(void) {
    if (bench_case("256 MB, one malloc block")) {
        sample rows = sample_make(
            (recipe){.rows = 1024, .shortest = 62500, .longest = 62500, .storage = ONE_BLOCK});
        race_run((race){.rows = &rows,
                        .host = ferry_dense2((int *)rows.block, 1024, 62500),
                        .goals = LONG_ROWS});
        time_memcpy(&rows, 4);
        sample_free(&rows);
    }
    for (int ints = 25; ints <= 2500000; ints *= 10) {
        if (!bench_case("block: %d bytes", ints * 4)) continue;
        sample rows = sample_make(
            (recipe){.rows = 1, .shortest = ints, .longest = ints, .storage = ONE_BLOCK});
        time_memcpy(&rows, NO_SLOWER);
        sample_free(&rows);
    }
}

int main(int argc, char **argv) {
    bench_start("transfer", argc, argv);
    /* The first microsecond timings would otherwise meet an idle GPU's slow clocks. */
    for (int i = 0; i < 8; i++) bare_bus_seconds(MB, true);
    time_ten_rows();
    time_sizes();
    time_large();
    time_blocks();
    time_shapes();
    time_files();
    time_forms();
    time_layouts();
    time_conditions();
    if (bench_on_gpu() && bench_case("host memory"))
        bench_at_most("MiB pinned", (double)ferry_counters_of(NULL).pinned_bytes / (1 << 20), 128);
    return bench_finish();
}

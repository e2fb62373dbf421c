/* The same rows under other conditions: few cores, sleeping workers, several callers, fresh pages.
 */
#include "race.h"

#include <omp.h>
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

static sample usual_rows(int64_t bytes) {
    return sample_make((recipe){.bytes = bytes, .shortest = 58, .longest = 1211});
}

static void allow_cores(int count) {
    let_threads_rest();
    ferry_shutdown();
    omp_set_num_threads(bench_allow_cores(count));
}

static void time_with_cores(int count) {
    static const struct {
        const char *name;
        recipe how;
    } cases[] = {{"300 KB", {.bytes = 300000, .shortest = 58, .longest = 1211}},
                 {"1 MB", {.bytes = MB, .shortest = 58, .longest = 1211}},
                 {"64 MB", {.bytes = 64 * MB, .shortest = 58, .longest = 1211}},
                 {"16 MB of short rows", {.bytes = 16 * MB, .shortest = 1, .longest = 19}}};
    if (bench_allow_cores(0) < count) return;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        if (!bench_case("cores: %d, %s", count, cases[i].name)) continue;
        sample rows = sample_make(cases[i].how);
        allow_cores(count);
        race_run((race){.rows = &rows, .host = sample_host(&rows)});
        allow_cores(0);
        sample_free(&rows);
    }
}

typedef struct caller {
    ferry_host host;
    ferry_array *array;
} caller;

static void upload(void *user) {
    caller *self = user;
    BENCH_OK(ferry_upload(&self->array, &self->host, NULL));
}

static void free_array(void *user) {
    caller *self = user;
    BENCH_OK(ferry_free(self->array));
    self->array = NULL;
}

static void free_and_rest(void *user) {
    free_array(user);
    usleep(50000);
}

static void time_spaced(int megabytes) {
    if (!bench_case("spaced 50 ms apart: %d MB", megabytes)) return;
    sample rows = usual_rows(megabytes * MB);
    caller job = {sample_host(&rows), NULL};
    const double ferry = bench_report(
        "ferry up", rows.bytes, bench_time((bench_job){upload, &job, free_and_rest, NULL, 0.22}));
    sample_check_device(&rows, ferry_values(job.array));
    free_array(&job);
    pause_before_baselines(50000);
    const double flatten = bench_report("flatten up", rows.bytes, flatten_seconds(&rows, true));
    const double expert = bench_report("expert up", rows.bytes, expert_seconds(&rows, true, NULL));
    pause_before_baselines(0);
    bench_at_least("up, over flatten", flatten / ferry, NO_SLOWER);
    bench_at_least("up, over expert", expert / ferry, 0);
    sample_free(&rows);
}

enum { CALLERS = 4, CALLS_EACH = 4 };

static void *call_repeatedly(void *user) {
    for (int call = 0; call < CALLS_EACH; call++) {
        free_array(user);
        upload(user);
    }
    return NULL;
}

static void run_callers(void *user) {
    pthread_t threads[CALLERS];
    for (int i = 0; i < CALLERS; i++)
        BENCH_CHECK(!pthread_create(&threads[i], NULL, call_repeatedly, (caller *)user + i));
    for (int i = 0; i < CALLERS; i++) pthread_join(threads[i], NULL);
}

static void time_callers(void) {
    if (!bench_case("four calling threads, 64 MB each")) return;
    sample rows[CALLERS];
    caller callers[CALLERS];
    for (int i = 0; i < CALLERS; i++) {
        rows[i] = usual_rows(64 * MB);
        callers[i] = (caller){sample_host(&rows[i]), NULL};
    }
    let_threads_rest();
    const int64_t bytes = rows[0].bytes * CALLERS * CALLS_EACH;
    const double ferry = bench_report("ferry up and free", bytes,
                                      bench_time((bench_job){.run = run_callers, .user = callers}));
    if (bench_on_gpu())
        bench_at_least("up, over the bus", bare_bus_seconds((size_t)bytes, true) / ferry, 0);
    for (int i = 0; i < CALLERS; i++) {
        sample_check_device(&rows[i], ferry_values(callers[i].array));
        free_array(&callers[i]);
        sample_free(&rows[i]);
    }
}

typedef struct fresh_block {
    const sample *rows;
    ferry_array *array;
    char *block;
} fresh_block;

static void renew_block(void *user) {
    fresh_block *job = user;
    free(job->block);
    job->block = malloc((size_t)job->rows->bytes);
    BENCH_CHECK(job->block != NULL);
}

static void download_by_ferry(void *user) {
    const fresh_block *job = user;
    const ferry_host host = ferry_csr((int *)job->block, job->rows->rows, job->rows->offsets);
    BENCH_OK(ferry_download(&host, job->array, NULL));
}

static void download_by_cuda(void *user) {
    const fresh_block *job = user;
    bare_copy(job->block, ferry_values(job->array), (size_t)job->rows->bytes);
}

static void time_first_touch(void) {
    if (!bench_case("download to untouched memory, 256 MB")) return;
    sample rows = usual_rows(LARGE_BYTES);
    const ferry_host host = sample_host(&rows);
    fresh_block job = {&rows, NULL, NULL};
    BENCH_OK(ferry_upload(&job.array, &host, NULL));
    let_threads_rest();
    const double ferry = bench_report(
        "ferry down", rows.bytes,
        bench_time((bench_job){.run = download_by_ferry, .user = &job, .before = renew_block}));
    sample_check_device(&rows, job.block);
    const double cuda = bench_report(
        "cudaMemcpy down", rows.bytes,
        bench_time((bench_job){.run = download_by_cuda, .user = &job, .before = renew_block}));
    bench_at_least("down, over cudaMemcpy", cuda / ferry, NO_SLOWER);
    free(job.block);
    BENCH_OK(ferry_free(job.array));
    sample_free(&rows);
}

void time_conditions(void) {
    time_with_cores(1);
    time_with_cores(4);
    time_spaced(1);
    time_spaced(16);
    time_first_touch();
    time_callers();
}

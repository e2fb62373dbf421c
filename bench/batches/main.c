/* Rows through a small budget of device memory: up alone, and up, through a kernel and back. The
 * values are full-range, so narrowing gives no help. */
#include "../transfer/sample.h"
#include "device.h"

#include "extend.h"
#include <ferry/batches.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define BUDGET_BYTES (512 * MB)

typedef struct trial {
    sample rows;
    ferry_options options;
    int rounds;                 /* of the kernel; with none, the rows only go up */
    uint32_t checksum, weights; /* that the host's rows should have; and the sum of their weights */
    uint32_t *device_sum;
    const ferry_array *resident;
    int64_t least_free_bytes;
    double bus_both_ways, rows_both_ways; /* seconds */
} trial;

static uint32_t checksum_of(const sample *rows, uint32_t *weights) {
    uint32_t sum = 0, weight_sum = 0;
#pragma omp parallel for reduction(+ : sum, weight_sum)
    for (int64_t i = 0; i < rows->rows; i++) {
        const uint32_t *row = (const uint32_t *)(void *)rows->data[i];
        for (int j = 0; j < rows->lengths[i]; j++) {
            sum += row[j] * weight_of(i, j);
            weight_sum += weight_of(i, j);
        }
    }
    *weights = weight_sum;
    return sum;
}

static ferry_status queue_work(const ferry_batch *batch, void *user) {
    const trial *self = user;
    if (self->rounds)
        queue_rounds(batch->array, self->rounds, batch->stream);
    else
        queue_checksum(self->device_sum, batch->array, batch->first_row, batch->stream);
    return FERRY_OK;
}

static void watch_memory(const ferry_progress *progress, void *user) {
    (void)progress;
    trial *self = user;
    const int64_t free_bytes = free_device_bytes();
    if (free_bytes < self->least_free_bytes) self->least_free_bytes = free_bytes;
}

static void run(void *user) {
    trial *self = user;
    const ferry_host host = sample_host(&self->rows);
    const ferry_batch_job job = {.function = queue_work,
                                 .progress = self->least_free_bytes ? watch_memory : NULL,
                                 .user = self,
                                 .budget_bytes = BUDGET_BYTES,
                                 .write_back = self->rounds != 0};
    BENCH_OK(ferry_for_batches(NULL, &host, &job, &self->options));
}

static void clear_sum(void *user) {
    bare_copy(((trial *)user)->device_sum, &(uint32_t){0}, sizeof(uint32_t));
}

static void check_run(void *user) {
    trial *self = user;
    uint32_t sum;
    for (int round = 0; round < self->rounds; round++)
        self->checksum = self->checksum * MULTIPLIER + self->weights * INCREMENT;
    if (self->rounds)
        sum = checksum_of(&self->rows, &self->weights);
    else
        bare_copy(&sum, self->device_sum, sizeof sum);
    BENCH_CHECK(sum == self->checksum);
}

static double time_batches(trial *self, int rounds) {
    self->rounds = rounds;
    const bench_job job = {run, self, clear_sum, check_run, .seconds = 0.5};
    return bench_report("ferry_for_batches", self->rows.bytes, bench_time(job));
}

static void run_resident(void *user) {
    const trial *self = user;
    queue_rounds(self->resident, self->rounds, NULL);
    bare_wait();
}

/* The kernel alone, scaled from an array that stays on the device. */
static double kernel_seconds(trial *self, int rounds) {
    const int64_t rows = self->rows.rows / 16;
    const ferry_host part = ferry_crop(sample_host(&self->rows), 0, 0, rows);
    ferry_array *resident;
    BENCH_OK(ferry_upload(&resident, &part, NULL));
    self->resident = resident;
    self->rounds = rounds;
    const double seconds = bench_time((bench_job){.run = run_resident, .user = self});
    BENCH_OK(ferry_free(resident));
    return seconds * (double)self->rows.count / (double)self->rows.offsets[rows];
}

typedef struct host_copy {
    const sample *rows;
    int64_t count; /* of the rows that it copies */
    int *block;
    bool gathers;
} host_copy;

static void copy_on_host(void *user) {
    const host_copy *job = user;
#pragma omp parallel for schedule(dynamic, 256)
    for (int64_t i = 0; i < job->count; i++) {
        void *row = job->rows->data[i], *packed = job->block + job->rows->offsets[i];
        memcpy(job->gathers ? packed : row, job->gathers ? row : packed,
               (size_t)job->rows->lengths[i] * sizeof(int));
    }
}

/* What all the cores can copy with no GPU at all, which a run with write-back must do both of. */
static void time_host(const sample *rows) {
    host_copy job = {rows, rows->rows / 8, NULL, true};
    const int64_t bytes = rows->offsets[job.count] * (int64_t)sizeof(int);
    job.block = malloc((size_t)bytes);
    BENCH_CHECK(job.block != NULL);
    const bench_job timed = {.run = copy_on_host, .user = &job};
    const double gathering = bench_report("memcpy rows to a block", bytes, bench_time(timed));
    job.gathers = false;
    const double scattering = bench_report("memcpy them back", bytes, bench_time(timed));
    bench_report("both", bytes, gathering + scattering);
    free(job.block);
}

static void time_upload(trial *self, double target) {
    const int64_t bytes = self->rows.bytes;
    const double bus = bench_report("bus", bytes, bare_bus_seconds((size_t)bytes, true));
    bench_at_least("share of the bus", bus / time_batches(self, 0), target);
}

typedef struct two_ways {
    ferry_host hosts[2];
    ferry_array *arrays[2];
} two_ways;

static void run_two_ways(void *user) {
    two_ways *self = user;
    ferry_task *upload;
    BENCH_OK(ferry_refresh_async(&upload, self->arrays[0], &self->hosts[0], NULL));
    BENCH_OK(ferry_download(&self->hosts[1], self->arrays[1], NULL));
    BENCH_OK(ferry_wait(upload));
}

/* One long upload beside one long download, with no batches and no kernel. They divide the cores as
 * batches do. The rows come back unchanged, which the next checksum confirms. */
static double two_ways_seconds(const sample *rows) {
    const int cores = ferry_core_count() < 16 ? ferry_core_count() : 16;
    const int uploading = (cores * 9 + 8) / 16;
    const int threads[2] = {uploading, cores > uploading ? cores - uploading : 1};
    const int64_t count = rows->rows / 8;
    two_ways job;
    for (int way = 0; way < 2; way++) {
        ferry_options options = {0};
        BENCH_OK(ferry_context_create(&options.context,
                                      &(ferry_context_options){.threads = threads[way]}));
        job.hosts[way] = ferry_crop(sample_host(rows), 0, way * count, count);
        BENCH_OK(ferry_upload(&job.arrays[way], &job.hosts[way], &options));
        ferry_context_destroy(options.context);
    }
    const double seconds =
        bench_time((bench_job){.run = run_two_ways, .user = &job, .seconds = 0.15});
    for (int way = 0; way < 2; way++) BENCH_OK(ferry_free(job.arrays[way]));
    return seconds * (double)rows->count / (double)rows->offsets[count];
}

/* Both directions at once give two limits: that of the bus, on pinned memory, and that of the cores
 * that gather and scatter ordinary rows. */
static void time_all_three(trial *self, int rounds, double target) {
    const int64_t bytes = self->rows.bytes;
    const double bus = bench_report("bus, both ways at once", bytes, self->bus_both_ways);
    const double own = bench_report("refresh and download at once", bytes, self->rows_both_ways);
    const double kernel = bench_report("kernel alone", bytes, kernel_seconds(self, rounds));
    const double seconds = time_batches(self, rounds);
    bench_at_most("over the longer of kernel and bus", seconds / fmax(bus, kernel), target);
    bench_at_most("over the longer of kernel and transfers", seconds / fmax(own, kernel), target);
}

/* A new context, so that all that it takes shows. */
static void measure_memory(trial *self) {
    kernel_seconds(self, 1);
    BENCH_OK(ferry_context_create(&self->options.context, NULL));
    const int64_t free_before = self->least_free_bytes = free_device_bytes();
    run(self);
    check_run(self);
    const ferry_counters used = ferry_counters_of(self->options.context);
    bench_at_most("by Ferry's counters, over the budget",
                  (double)(used.peak_device_bytes + used.staging_bytes) / BUDGET_BYTES, 1);
    bench_at_most("by cudaMemGetInfo, over the budget",
                  (double)(free_before - self->least_free_bytes) / BUDGET_BYTES, 1);
    ferry_context_destroy(self->options.context);
    self->options.context = NULL;
    self->least_free_bytes = 0;
}

/* Gaps between the rows, as malloc leaves, but one block that many threads can fault in. */
static void time_rows(const char *name, recipe how, bool has_targets) {
    if (!bench_wants(name)) return;
    how.storage = ONE_BLOCK;
    how.spare_bytes = 16;
    trial self = {.rows = sample_make(how), .device_sum = bare_allocate(sizeof(uint32_t))};
    self.checksum = checksum_of(&self.rows, &self.weights);
    self.bus_both_ways = duplex_seconds(self.rows.bytes);
    self.rows_both_ways = two_ways_seconds(&self.rows);
    if (bench_case("%s: the host alone", name)) time_host(&self.rows);
    if (bench_case("%s: upload only", name)) time_upload(&self, has_targets ? 0.8 : 0);
    if (bench_case("%s: light kernel and write-back", name))
        time_all_three(&self, 1, has_targets ? 1.25 : 0);
    if (has_targets && bench_case("%s: kernel as long as the transfers, and write-back", name)) {
        enum { TRIAL_ROUNDS = 1000 };
        const double rounds =
            TRIAL_ROUNDS * self.rows_both_ways / kernel_seconds(&self, TRIAL_ROUNDS);
        time_all_three(&self, (int)ceil(rounds), 1.25);
    }
    if (has_targets && bench_case("%s: device memory", name)) measure_memory(&self);
    bare_free(self.device_sum);
    sample_free(&self.rows);
}

int main(int argc, char **argv) {
    bench_start("batches", argc, argv);
    if (!bench_on_gpu()) {
        puts("skipped: this benchmark needs a GPU");
        return bench_finish();
    }
    time_rows("8 GB of long rows in 512 MB",
              (recipe){.bytes = 8000 * MB, .shortest = 58, .longest = 1211}, true);
    if (bench_is_full())
        time_rows("1 GB of short rows in 512 MB",
                  (recipe){.bytes = 1000 * MB, .shortest = 1, .longest = 19}, false);
    return bench_finish();
}

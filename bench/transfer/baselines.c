#include "baselines.h"

#include <omp.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct by_hand {
    const sample *rows;
    bool uploads;
    length_finder find_length;
    int *lengths;
    char *packed, *device_values;
    int64_t *offsets, *device_offsets;
} by_hand;

static unsigned pause_microseconds;

void pause_before_baselines(unsigned microseconds) {
    pause_microseconds = microseconds;
}

static void pause_first(void *user) {
    (void)user;
    if (pause_microseconds) usleep(pause_microseconds);
}

void let_threads_rest(void) {
    omp_pause_resource_all(omp_pause_soft);
}

static char *ready_device(int64_t bytes) {
    static char *memory;
    static int64_t size;
    if (bytes <= size && memory) return memory;
    if (memory) bare_free(memory);
    return memory = bare_allocate((size_t)(size = bytes));
}

static char *ready_heap(int64_t bytes) {
    static char *memory;
    static int64_t size;
    if (bytes <= size && memory) return memory;
    free(memory);
    memory = malloc((size_t)(size = bytes > LARGE_BYTES ? bytes + bytes / 4 : bytes));
    BENCH_CHECK(memory != NULL);
    return memory;
}

static int64_t offsets_bytes(const sample *rows) {
    return (rows->rows + 1) * (int64_t)sizeof(int64_t);
}

static by_hand set_up(const sample *rows, bool uploads, char *(*host_buffer)(int64_t)) {
    const int64_t values = rows->bytes / 256 * 256 + 256, bytes = values + offsets_bytes(rows);
    char *on_device = ready_device(bytes),
         *on_host = bench_on_gpu() ? host_buffer(bytes) : on_device;
    return (by_hand){.rows = rows,
                     .uploads = uploads,
                     .lengths = rows->lengths,
                     .packed = on_host,
                     .offsets = (int64_t *)(on_host + values),
                     .device_values = on_device,
                     .device_offsets = (int64_t *)(on_device + values)};
}

static void cross_the_bus(const by_hand *job) {
    if (!bench_on_gpu()) return;
    if (!job->uploads) {
        bare_copy(job->packed, job->device_values, (size_t)job->rows->bytes);
        return;
    }
    bare_queue_copy(job->device_values, job->packed, (size_t)job->rows->bytes);
    bare_copy(job->device_offsets, job->offsets, (size_t)offsets_bytes(job->rows));
}

/* Packs or unpacks some rows, whose first element has the ordinal `offset`. */
static void move_rows(const by_hand *job, int64_t first, int64_t last, int64_t offset) {
    char *const *data = job->rows->data;
    const size_t size = job->rows->size;
    for (int64_t i = first; i < last; offset += job->lengths[i++]) {
        if (job->uploads) job->offsets[i + 1] = offset + job->lengths[i];
        if (!job->lengths[i]) continue;
        char *packed = job->packed + (size_t)offset * size;
        memcpy(job->uploads ? packed : data[i], job->uploads ? data[i] : packed,
               (size_t)job->lengths[i] * size);
    }
}

static void flatten(void *user) {
    const by_hand *job = user;
    job->offsets[0] = 0;
    if (!job->uploads) cross_the_bus(job);
    move_rows(job, 0, job->rows->rows, 0);
    if (job->uploads) cross_the_bus(job);
}

static void expert(void *user) {
    enum { MOST_THREADS = 16, SERIAL_BYTES = 128 << 10 };
    const by_hand *job = user;
    /* NOLINTNEXTLINE(clang-analyzer-deadcode.DeadStores): the pragma reads it */
    const int threads = job->rows->bytes < SERIAL_BYTES        ? 1
                        : omp_get_max_threads() < MOST_THREADS ? omp_get_max_threads()
                                                               : MOST_THREADS;
    int64_t sums[MOST_THREADS];
    job->offsets[0] = 0;
    if (!job->uploads) cross_the_bus(job);
#pragma omp parallel num_threads(threads)
    {
        const int team = omp_get_num_threads(), self = omp_get_thread_num();
        const int64_t first = job->rows->rows * self / team,
                      last = job->rows->rows * (self + 1) / team;
        int64_t sum = 0, offset = 0;
        for (int64_t i = first; job->find_length && i < last; i++)
            job->lengths[i] = job->find_length(job->rows->data[i]);
        for (int64_t i = first; i < last; i++) sum += job->lengths[i];
        sums[self] = sum;
#pragma omp barrier
        for (int before = 0; before < self; before++) offset += sums[before];
        move_rows(job, first, last, offset);
    }
    if (job->uploads) cross_the_bus(job);
}

/* A download is timed on what the upload before it left on the device. */
static double time_and_check(by_hand *job, void (*method)(void *)) {
    const uint64_t checksum = sample_checksum(job->rows);
    if (!job->uploads) sample_wipe(job->rows);
    const bench_job timed = {.run = method, .user = job, .before = pause_first, .seconds = 0.02};
    /* New OpenMP threads can share one core for their first runs. */
    const double seconds = method == expert ? bench_best_time(timed) : bench_time(timed);
    if (job->uploads) sample_check_device(job->rows, job->device_values);
    BENCH_CHECK(sample_checksum(job->rows) == checksum);
    return seconds;
}

double flatten_seconds(const sample *rows, bool uploads) {
    by_hand job = set_up(rows, uploads, ready_heap);
    return time_and_check(&job, flatten);
}

double expert_seconds(const sample *rows, bool uploads, length_finder find_length) {
    by_hand job = set_up(rows, uploads, ready_pinned);
    job.find_length = find_length;
    return time_and_check(&job, expert);
}

static void copy_each_row(void *user) {
    const by_hand *job = user;
    const sample *rows = job->rows;
    for (int64_t i = 0; i < rows->rows; i++)
        if (rows->lengths[i])
            bare_queue_copy(job->device_values + (size_t)rows->offsets[i] * rows->size,
                            rows->data[i], (size_t)rows->lengths[i] * rows->size);
    bare_wait();
}

double per_row_seconds(const sample *rows) {
    enum { MOST_ROWS = 1000 };
    sample part = *rows;
    while (part.rows > MOST_ROWS || (part.rows > 1 && part.bytes > 32 * MB)) {
        part.rows = (part.rows + 1) / 2;
        part.count = rows->offsets[part.rows];
        part.bytes = part.count * (int64_t)rows->size;
    }
    by_hand job = set_up(&part, true, ready_heap);
    return time_and_check(&job, copy_each_row) * (double)rows->rows / (double)part.rows;
}

typedef struct reading {
    const sample *rows;
    uint64_t sum; /* so that the reads have a use */
} reading;

static void read_rows(void *user) {
    enum { LINE_BYTES = 64, AHEAD_BYTES = 2048 };
    reading *job = user;
    const sample *rows = job->rows;
    uint64_t sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int64_t i = 0; i < rows->rows; i++)
        for (size_t at = 0; at < (size_t)rows->lengths[i] * rows->size; at += LINE_BYTES) {
            __builtin_prefetch((const void *)((uintptr_t)rows->data[i] + at + AHEAD_BYTES), 0, 2);
            sum += (unsigned char)rows->data[i][at];
        }
    job->sum = sum;
}

double reading_seconds(const sample *rows) {
    return bench_time((bench_job){.run = read_rows, .user = &(reading){rows, 0}, .seconds = 0.02});
}

#include "transfer/route.h"

#include "base/simd/simd.h"

enum {
    /* With fewer threads, gathering is the limit and not the bus; with fewer bytes, latency. */
    FILLING_THREADS = 8,
    NARROWING_BYTES = 2 * MIB,
    /* Demoting takes a third of a thread's time, so it needs threads to spare. */
    DEMOTING_THREADS = 12,
    /* Below this, the quicker start of a copy counts for more than the memory traffic of streaming.
     */
    LONG_TRANSFER_BYTES = 8 * MIB,
    /* A smaller batch would cross the bus in less time than it takes to queue. */
    SMALLEST_BATCH_BYTES = 256 * KIB,
    /* Timing is only good to a batch. */
    TIMED_BYTES = 128 * MIB
};

static int threads_of(const transfer *job) {
    return (int)min64(job->share.threads, job->device->workers->threads);
}

static bool can_fill_bus(const transfer *job) {
    return threads_of(job) >= FILLING_THREADS;
}

/* Bytes, and structs of odd sizes, are judged four at a time, which still finds constant blocks. */
int route_lane_bytes(const segment *part) {
    if (!part->element_bytes || (uintptr_t)part->device % 16) return 0;
    return part->element_bytes == 2 ? 2 : part->element_bytes % 8 ? 4 : 8;
}

bool route_may_narrow(const transfer *job, const segment *part) {
    return route_lane_bytes(part) && can_fill_bus(job) && part->bytes >= NARROWING_BYTES;
}

static bool may_demote_upload(const transfer *job, const segment *part) {
    return cache_can_demote() && !part->is_costly && threads_of(job) >= DEMOTING_THREADS;
}

bool route_prefers_demoting(const transfer *job) {
    enum { FIRST_TRIAL = 2 };
    const route_record *record = &job->engine->record;
    const int64_t demoted = record->demoted_rate, by_kernel = record->kernel_rate;
    /* A trial costs little when the two are close, and then one timing may well be wrong. */
    const int64_t uploads_a_trial = abs64(demoted - by_kernel) * 8 < by_kernel ? 8 : 32;
    const bool is_trial =
        job->bytes >= TIMED_BYTES && record->uploads % uploads_a_trial == FIRST_TRIAL;
    return (demoted > by_kernel) != is_trial;
}

/* One slow upload says little on a busy machine, so the kernel's rate only sinks slowly. */
void route_note_rate(const transfer *job, route way, int64_t bytes, int64_t nanoseconds) {
    route_record *record = &job->engine->record;
    if (job->direction != UPLOAD || job->bytes < TIMED_BYTES) return;
    const int64_t rate = bytes * 1000 / max64(nanoseconds, 1);
    if (way == ROUTE_DEMOTED) record->demoted_rate = rate;
    if (way == ROUTE_KERNEL)
        record->kernel_rate = max64(rate, record->kernel_rate - record->kernel_rate / 64);
    record->uploads++;
}

route route_choose(const transfer *job, const segment *part, bool kernels_run) {
    const bool is_long = job->bytes >= LONG_TRANSFER_BYTES;
    const bool by_kernel = kernels_run && route_lane_bytes(part);
    if (job->direction == DOWNLOAD)
        return by_kernel                       ? ROUTE_KERNEL
               : is_long && cache_can_demote() ? ROUTE_DEMOTED
                                               : ROUTE_COPY;
    /* Streaming stores save a thread from reading the ring's lines, but short rows cannot use them.
     */
    if (!is_long || (!can_fill_bus(job) && !part->is_costly)) return ROUTE_COPY;
    if (may_demote_upload(job, part) && (job->prefers_demoting || !by_kernel)) return ROUTE_DEMOTED;
    return by_kernel ? ROUTE_KERNEL : ROUTE_COPY;
}

/* Where the threads are the limit, queueing a batch takes their time and the last batch is not
 * overlapped. The sum of the two is least at the geometric mean of the sizes. */
int64_t route_least_batch_bytes(const transfer *job) {
    int64_t bytes = SMALLEST_BATCH_BYTES;
    while (!can_fill_bus(job) &&
           2 * bytes / SMALLEST_BATCH_BYTES * bytes * threads_of(job) <= job->bytes)
        bytes *= 2;
    return bytes;
}

/* Kernels that flood the bus both ways take turns at it. With few requests in flight they overlap.
 */
int route_most_blocks(const transfer *job) {
    enum { READING_BLOCKS = 8, WRITING_BLOCKS = 2 };
    const bool uploads = job->direction == UPLOAD;
    if (!job->engine->pipelines[uploads ? DOWNLOAD : UPLOAD]) return 0;
    return uploads ? READING_BLOCKS : WRITING_BLOCKS;
}

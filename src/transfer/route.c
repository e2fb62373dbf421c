#include "transfer/route.h"
#include "base/simd/simd.h"

static int threads_of(const transfer *job) {
    return (int)min64(job->limits.threads, job->device->workers->threads);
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

/* Beside a kernel that fills the GPU, demoting doubles a download's rate, and adds a quarter to an
 * upload's. It takes a third of a thread's time, so an upload needs threads to spare. */
static route route_by_copy(const transfer *job, const segment *part) {
    const bool has_spare_threads = threads_of(job) >= DEMOTING_THREADS && !part->is_costly;
    const bool pays =
        job->bytes >= LONG_TRANSFER_BYTES && (job->direction == DOWNLOAD || has_spare_threads);
    return pays && cache_can_demote() ? ROUTE_DEMOTED : ROUTE_COPY;
}

route route_choose(const transfer *job, const segment *part, bool kernels_run) {
    if (!kernels_run || !route_lane_bytes(part)) return route_by_copy(job, part);
    if (job->direction == DOWNLOAD) return ROUTE_KERNEL;
    /* Streaming stores save a thread from reading the ring's lines, which counts where the threads
     * are the limit. Short rows cannot use them. */
    const bool streams = !can_fill_bus(job) && !part->is_costly;
    return job->bytes < LONG_TRANSFER_BYTES || streams ? ROUTE_COPY : ROUTE_KERNEL;
}

/* Where the threads are the limit, small batches cost them many calls to queue, and a large last
 * batch leaves them idle. The loss is least at about the geometric mean of the smallest batch and a
 * thread's share of the transfer. */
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
    const bool uploads = job->direction == UPLOAD;
    if (!job->engine->pipelines[uploads ? DOWNLOAD : UPLOAD]) return 0;
    return uploads ? READING_BLOCKS : WRITING_BLOCKS;
}

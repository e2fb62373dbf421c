/* Chooses how a transfer runs. */
#include "base/simd/simd.h"
#include "transfer/transfer.h"

#include <stdlib.h>

enum { DEFAULT_RING_BYTES = 16 * MIB, DIRECT_BYTES = 16 * KIB };

engine *engine_create(device *target, int64_t ring_bytes) {
    engine *self = calloc(1, sizeof *self);
    if (!self) return NULL;
    self->device = target;
    /* A power of two divides into pieces and batches evenly. */
    self->ring_bytes = ring_bytes ? power_of_two_at_most(ring_bytes) : DEFAULT_RING_BYTES;
    pthread_mutex_init(&self->lock, NULL);
    pthread_cond_init(&self->ring_freed, NULL);
    return self;
}

void engine_destroy(engine *self, bool is_lost) {
    if (!self) return;
    for (ring *each = self->rings; each < self->rings + MAX_RINGS; each++) {
        if (is_lost)
            self->device->backend->discard(self->device, each->staging);
        else
            ring_destroy(self, each);
    }
    pthread_cond_destroy(&self->ring_freed);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

void engine_count(const engine *self, ferry_counters *counters) {
    counters->copies += self->copies;
    counters->bytes_sent += self->bus_bytes[UPLOAD];
    counters->bytes_received += self->bus_bytes[DOWNLOAD];
    counters->pinned_bytes += self->pinned_bytes;
    counters->staging_bytes += self->staging_bytes;
}

ferry_status segment_move(const segment *part, const host_range *range) {
    if (!part->block) return part->move(part->host, range);
    char *host = part->block + range->offset;
    if (range->direction == UPLOAD)
        simd()->copy(range->buffer, host, range->bytes, range->streaming);
    else
        simd()->copy(host, range->buffer, range->bytes, range->streaming);
    return FERRY_OK;
}

ferry_status transfer_copy(transfer *self, char *on_device, char *on_host, int64_t bytes,
                           queue *in) {
    const bool uploads = self->direction == UPLOAD;
    engine_count_copy(self->engine, self->direction, 1, bytes);
    return self->device->backend->copy(self->device, uploads ? on_device : on_host,
                                       uploads ? on_host : on_device, (size_t)bytes, in);
}

/* A pinned block needs no ring. Small ones still take it if that saves a copy, and so do
 * those that must follow a step. */
static bool goes_directly(const transfer *self, const segment *part) {
    const int64_t least = part->bytes == self->bytes ? DIRECT_BYTES : ONE_COPY_BYTES + 1;
    return part->block && part->device && part->bytes >= least && self->segments[0].bytes &&
           self->device->backend->classify(self->device, part->block, (size_t)part->bytes) ==
               MEMORY_PINNED;
}

static bool fits_one_copy(const transfer *self) {
    for (int i = 0; i < self->count; i++)
        if (self->segments[i].bytes > ONE_COPY_BYTES + RANGE_ALIGNMENT) return false;
    return one_copy_bytes(self) <= self->share.ring_bytes;
}

static ferry_status run_with_ring(transfer *self, const segment *direct, int direct_count) {
    for (int i = 0; i < direct_count; i++)
        TRY(transfer_copy(self, direct[i].device, direct[i].block, direct[i].bytes,
                          self->ring->queues[0]));
    return fits_one_copy(self) ? transfer_in_one_copy(self) : transfer_in_pipeline(self);
}

static ferry_status run_over_bus(transfer *self) {
    segment direct[MAX_SEGMENTS];
    int direct_count = 0, kept = 0;
    for (int i = 0; i < self->count; i++) {
        if (goes_directly(self, &self->segments[i]))
            direct[direct_count++] = self->segments[i];
        else
            self->segments[kept++] = self->segments[i];
    }
    self->count = kept;
    for (int i = 0; i < direct_count; i++) self->bytes -= direct[i].bytes;

    const bool is_inline = transfer_is_inline(self);
    TRY(ring_acquire(self->engine, &self->ring,
                     is_inline ? 0 : min64(one_copy_bytes(self), self->share.ring_bytes)));
    self->share.ring_bytes =
        min64(self->share.ring_bytes, is_inline ? INLINE_BYTES : self->ring->bytes);
    ferry_status status = run_with_ring(self, direct, direct_count);
    /* After a failure too: the ring and the array must be out of use before anyone frees them. */
    saved_error failure;
    if (status) error_save(&failure, status);
    ferry_status waited = self->is_finished
                              ? FERRY_OK
                              : self->device->backend->wait(self->device, self->ring->queues[0]);
    if (waited && !status) error_save(&failure, status = waited);
    if (status) self->device->backend->wait(self->device, self->ring->queues[0]);
    if (status && self->ring->queues[1])
        self->device->backend->wait(self->device, self->ring->queues[1]);
    ring_release(self->engine, self->ring);
    return status ? error_restore(&failure) : FERRY_OK;
}

ferry_status engine_run(engine *self, direction way, const segment *segments, int count,
                        bool device_is_idle) {
    transfer job;
    job.engine = self;
    job.device = self->device;
    job.direction = way;
    job.device_is_idle = device_is_idle;
    job.is_finished = false;
    job.count = 0;
    job.bytes = 0;
    job.share = (transfer_share){MAX_THREADS, self->ring_bytes};
    for (int i = 0; i < count; i++) {
        if (segments[i].share.threads) job.share.threads = segments[i].share.threads;
        if (segments[i].share.ring_bytes) job.share.ring_bytes = segments[i].share.ring_bytes;
        if (!segments[i].bytes && !segments[i].arrange) continue;
        job.segments[job.count++] = segments[i];
        job.bytes += segments[i].bytes;
    }
    if (!job.count) return FERRY_OK;
    const backend *calls = self->device->backend;
    if (calls->trace) calls->trace(way == UPLOAD ? "ferry upload" : "ferry download", job.bytes);
    ferry_status status = calls->is_host ? transfer_on_host(&job) : run_over_bus(&job);
    if (calls->trace) calls->trace(NULL, 0);
    return status;
}

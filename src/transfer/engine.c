/* Chooses how a transfer runs. */
#include "base/wait.h"
#include "transfer/transfer.h"

#include <stdlib.h>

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
    for (ring *each = self->rings; each < self->rings + (ptrdiff_t)2 * MAX_RINGS; each++) {
        if (is_lost)
            self->device->backend->discard(self->device, each->staging);
        else
            ring_destroy(self, each);
        free(each->inline_bytes);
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

bool engine_shares_device(const engine *self) {
    return self->shared_until && clock_nanoseconds() < self->shared_until;
}

ferry_status transfer_copy(transfer *self, char *on_device, char *on_host, int64_t bytes,
                           queue *in) {
    const bool uploads = self->direction == UPLOAD;
    engine_count_copy(self->engine, self->direction, 1, bytes);
    return self->device->backend->copy(self->device, uploads ? on_device : on_host,
                                       uploads ? on_host : on_device, (size_t)bytes, in);
}

bool transfer_needs_staging(const transfer *self) {
    for (int i = 0; i < self->count; i++)
        if (self->segments[i].bytes && !self->segments[i].device) return true;
    return false;
}

bool segment_is_pinned(const segment *part, device *target) {
    return part->block && part->device &&
           target->backend->classify(target, part->block, (size_t)part->bytes) == MEMORY_PINNED;
}

/* A pinned block needs no ring. Small ones still take it if that saves a copy, and so do those that
 * must follow a step. */
static bool goes_directly(const transfer *self, const segment *part) {
    const int64_t least = part->bytes == self->bytes ? DIRECT_BYTES : ONE_COPY_BYTES + 1;
    return part->bytes >= least && self->segments[0].bytes && segment_is_pinned(part, self->device);
}

static bool fits_one_copy(const transfer *self) {
    for (int i = 0; i < self->count; i++)
        if (self->segments[i].bytes > ONE_COPY_BYTES + RANGE_ALIGNMENT) return false;
    return one_copy_bytes(self) <= self->limits.ring_bytes;
}

static ferry_status run_with_ring(transfer *self, const segment *segments, unsigned direct) {
    for (; direct; direct &= direct - 1) {
        const segment *part = &segments[__builtin_ctz(direct)];
        TRY(transfer_copy(self, part->device, part->block, part->bytes, self->ring->queues[0]));
    }
    return fits_one_copy(self) ? transfer_in_one_copy(self) : transfer_in_pipeline(self);
}

/* Takes out the segments that go directly, and returns a bit for each of the caller's that does. */
static unsigned take_direct(transfer *self, const segment *segments, int count) {
    unsigned direct = 0;
    for (int i = 0; i < count; i++) direct |= (unsigned)goes_directly(self, &segments[i]) << i;
    if (!direct) return 0;
    self->count = 0;
    for (int i = 0; i < count; i++) {
        if (direct >> i & 1)
            self->bytes -= segments[i].bytes;
        else if (segments[i].bytes || segments[i].arrange)
            self->segments[self->count++] = segments[i];
    }
    return direct;
}

static ferry_status run_over_bus(transfer *self, const segment *segments, int count) {
    const unsigned direct = take_direct(self, segments, count);
    const bool is_inline = transfer_is_inline(self);
    TRY(ring_acquire(self->engine, &self->ring,
                     is_inline ? 0 : min64(one_copy_bytes(self), self->limits.ring_bytes)));
    self->limits.ring_bytes =
        min64(self->limits.ring_bytes, is_inline ? INLINE_BYTES : self->ring->bytes);
    ferry_status status = run_with_ring(self, segments, direct);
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

void transfer_start(transfer *self, engine *owner, direction way, const segment *segments,
                    int count) {
    self->engine = owner;
    self->device = owner->device;
    self->ring = NULL;
    self->direction = way;
    self->callers_queue = NULL;
    self->is_finished = false;
    self->count = 0;
    self->bytes = 0;
    self->limits = (transfer_limits){MAX_THREADS, owner->ring_bytes};
    for (const segment *part = segments; part < segments + count; part++) {
        if (part->limits.threads) self->limits.threads = part->limits.threads;
        if (part->limits.ring_bytes) self->limits.ring_bytes = part->limits.ring_bytes;
        if (!part->bytes && !part->arrange) continue;
        self->segments[self->count++] = *part;
        self->bytes += part->bytes;
    }
}

ferry_status engine_run(engine *self, direction way, const segment *segments, int count,
                        queue *callers_queue) {
    transfer job;
    transfer_start(&job, self, way, segments, count);
    job.callers_queue = callers_queue;
    if (!job.count) return FERRY_OK;
    const backend *calls = self->device->backend;
    if (calls->trace) calls->trace(way == UPLOAD ? "ferry upload" : "ferry download", job.bytes);
    ferry_status status =
        calls->is_host ? transfer_on_host(&job) : run_over_bus(&job, segments, count);
    if (calls->trace) calls->trace(NULL, 0);
    return status;
}

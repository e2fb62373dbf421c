/* Transfers that are queued whole, and then need no thread of the caller's. A segment is cut into
 * chunks, and each has a copy and a host function. Chunks take turns in two lanes: the caller's
 * stream and one of the ring's. A lane has two quarters of the ring, so the pool can gather or
 * scatter one chunk while the lane's other one is on the bus. The host functions only start that
 * work and see it finished.
 *
 * Every CUDA call is made up front. A thread that made them later could be locked out by a call of
 * the program's, such as cudaFree, that in turn waits for this transfer. */
#include "base/simd/simd.h"
#include "transfer/route.h"

#include <stdlib.h>

enum { LANES = 2, CHUNKS_IN_RING = 2 * LANES };

typedef struct lane {
    parallel_move move;
    segment host_side; /* of the chunk that is moving */
    bool is_moving;
} lane;

typedef struct chunk {
    queued_transfer *whole;
    const segment *part;
    host_range range;
    lane *lane;
    const struct chunk *next; /* of its segment in its lane; or NULL */
    workers share;
    bool demotes;
} chunk;

struct queued_transfer {
    lane lanes[LANES];
    transfer job;
    ring own_ring; /* of one that is kept */
    event *end;
    first_error error;
    /* A small upload is gathered at once, which saves waking CUDA's thread for host functions. */
    bool gathers_now;
    chunk *chunks, *chunks_end;
};

static _Atomic int64_t queued_downloads;

bool queued_downloads_exist(void) {
    return queued_downloads;
}

void queued_downloads_add(int count) {
    queued_downloads += count;
}

/* ---- The host functions ---- */

static void run_on_host(void *user) {
    queued_transfer *self = user;
    first_error_offer(&self->error, 0, transfer_on_host(&self->job));
}

static ferry_status move_and_demote(void *user, const host_range *range) {
    const chunk *self = user;
    TRY(segment_move(self->part, range));
    if (self->demotes) cache_demote(range->buffer, range->bytes);
    return FERRY_OK;
}

static void start_moving(const chunk *self) {
    lane *own = self->lane;
    if (self->whole->error.failed) return;
    own->host_side = *self->part;
    own->host_side.block = NULL;
    own->host_side.move = move_and_demote;
    own->host_side.host = (void *)self;
    own->is_moving = true;
    parallel_move_start(&own->move, &own->host_side, &self->range, &self->share);
}

static void finish_moving(queued_transfer *whole, lane *own) {
    if (own->is_moving) first_error_offer(&whole->error, 0, parallel_move_finish(&own->move));
    own->is_moving = false;
}

/* Before the chunk's copy. */
static void gather_chunk(void *user) {
    const chunk *self = user;
    if (!self->lane->is_moving) start_moving(self);
    finish_moving(self->whole, self->lane);
    if (self->next) start_moving(self->next);
}

/* After the chunk's copy. */
static void scatter_chunk(void *user) {
    const chunk *self = user;
    finish_moving(self->whole, self->lane);
    start_moving(self);
    if (!self->next) finish_moving(self->whole, self->lane);
}

/* ---- Cutting it into chunks ---- */

static int64_t chunk_bytes_of(const transfer *job, const segment *part) {
    const int64_t wanted =
        max64(power_of_two_at_most(part->bytes / CHUNKS_WANTED), SMALLEST_CHUNK_BYTES);
    const bool is_one = part->bytes <= min64(wanted, job->ring->bytes);
    return is_one ? max64(part->bytes, 1) : min64(wanted, job->ring->bytes / CHUNKS_IN_RING);
}

static void cut_segment(queued_transfer *self, const segment *part, int64_t ring_offset) {
    const transfer *job = &self->job;
    const int64_t size = chunk_bytes_of(job, part), count = divide_up(part->bytes, size);
    const int lanes = count > 1 && !part->one_thread ? LANES : 1;
    /* A core is left to the caller, or a worker would be descheduled in the middle of its share. */
    const workers share = {(int)max64(job->device->workers->threads - 1, 1)};
    const bool demotes =
        job->direction == DOWNLOAD && route_choose(job, part, false) == ROUTE_DEMOTED;
    const bool streams = job->direction == UPLOAD || part->bytes >= STREAMING_BYTES;
    for (int64_t i = 0; i < count; i++, self->chunks_end++) {
        const host_range range = {i * size, min64(size, part->bytes - i * size),
                                  job->ring->slots + ring_offset + i % CHUNKS_IN_RING * size,
                                  job->direction, streams};
        *self->chunks_end = (chunk){self,
                                    part,
                                    range,
                                    &self->lanes[i % lanes],
                                    i + lanes < count ? self->chunks_end + lanes : NULL,
                                    share,
                                    demotes};
    }
}

static ferry_status cut_into_chunks(queued_transfer *self, queue *in) {
    const transfer *job = &self->job;
    const segment *const end = job->segments + job->count;
    int64_t count = 1, ring_offset = 0;
    for (const segment *part = job->segments; part < end; part++) {
        count += divide_up(part->bytes, chunk_bytes_of(job, part));
    }
    self->chunks_end = self->chunks = malloc((size_t)count * sizeof *self->chunks);
    if (!self->chunks) return FAIL_HOST_MEMORY("a task");
    for (const segment *part = job->segments; part < end; part++) {
        if (!segment_is_pinned(part, job->device)) cut_segment(self, part, ring_offset);
        if (self->gathers_now) ring_offset += round_up(part->bytes, DEVICE_ALIGNMENT);
    }
    return transfer_needs_staging(job)
               ? ring_need_staging(job->engine, job->ring, job->ring->bytes, in)
               : FERRY_OK;
}

/* ---- Queueing it ---- */

static ferry_status queue_chunk(queued_transfer *self, chunk *next, queue *in) {
    transfer *job = &self->job;
    device *target = job->device;
    const segment *part = next->part;
    const host_range range = next->range;
    const bool uploads = job->direction == UPLOAD;
    char *on_device = part->device ? part->device + range.offset
                                   : job->ring->staging + (range.buffer - job->ring->slots);
    if (uploads)
        TRY(self->gathers_now ? segment_move_parallel(part, &range, target->workers)
                              : target->backend->call(target, gather_chunk, next, in));
    if (!uploads && !part->device)
        TRY(part->arrange(part->user, range.offset, range.bytes, on_device, in));
    TRY(transfer_copy(job, on_device, range.buffer, range.bytes, in));
    if (uploads && !part->device)
        TRY(part->arrange(part->user, range.offset, range.bytes, on_device, in));
    return uploads ? FERRY_OK : target->backend->call(target, scatter_chunk, next, in);
}

static ferry_status order_after(const queued_transfer *self, queue *later, queue *earlier) {
    device *target = self->job.device;
    TRY(target->backend->event_record(target, self->end, earlier));
    return target->backend->queue_wait(target, later, self->end);
}

static ferry_status queue_chunks(queued_transfer *self, chunk *first, const chunk *end, queue *in) {
    const bool forks = end - first > 1 && first[1].lane != first->lane;
    queue *second = self->job.ring->queues[0];
    if (forks) TRY(order_after(self, second, in));
    for (chunk *each = first; each < end; each++)
        TRY(queue_chunk(self, each, each->lane == first->lane ? in : second));
    return forks ? order_after(self, in, second) : FERRY_OK;
}

ferry_status queued_repeat(queued_transfer *self, queue *in) {
    transfer *job = &self->job;
    chunk *next = self->chunks;
    for (const segment *part = job->segments; part < job->segments + job->count; part++) {
        chunk *const first = next;
        while (next < self->chunks_end && next->part == part) next++;
        TRY(!part->bytes    ? part->arrange(part->user, 0, 0, NULL, in)
            : next == first ? transfer_copy(job, part->device, part->block, part->bytes, in)
                            : queue_chunks(self, first, next, in));
    }
    return FERRY_OK;
}

/* What was queued before a failure points at the transfer, so it must run before that is freed. */
static ferry_status drain_after(queued_transfer *self, ferry_status status, queue *in) {
    device *target = self->job.device;
    saved_error failure;
    error_save(&failure, status);
    target->backend->wait(target, in);
    if (self->job.ring) target->backend->wait(target, self->job.ring->queues[0]);
    for (int i = 0; i < LANES; i++) finish_moving(self, &self->lanes[i]);
    return error_restore(&failure);
}

static ferry_status queue_over_bus(queued_transfer *self, queue *in) {
    transfer *job = &self->job;
    const backend *calls = job->device->backend;
    bool is_idle;
    TRY(ring_acquire_queued(job->engine, &job->ring, max64(one_copy_bytes(job), 1), in, &is_idle));
    self->gathers_now = job->direction == UPLOAD && is_idle && !queued_downloads &&
                        one_copy_bytes(job) <= min64(ONE_COPY_BYTES, job->ring->bytes);
    ferry_status status = cut_into_chunks(self, in);
    if (!status) status = queued_repeat(self, in);
    if (!status) status = calls->event_record(job->device, job->ring->last_use, in);
    if (status) drain_after(self, status, in);
    ring_release(job->engine, job->ring);
    return status;
}

static ferry_status queue_all(queued_transfer *self, queue *in) {
    device *target = self->job.device;
    const backend *calls = target->backend;
    TRY(calls->is_host ? calls->call(target, run_on_host, self, in) : queue_over_bus(self, in));
    const ferry_status status = calls->event_record(target, self->end, in);
    return status ? drain_after(self, status, in) : FERRY_OK;
}

static ferry_status keep(queued_transfer *self, queue *unused) {
    (void)unused;
    transfer *job = &self->job;
    TRY(ring_grow(job->engine, job->ring = &self->own_ring, max64(one_copy_bytes(job), 1)));
    return cut_into_chunks(self, NULL);
}

/* ---- Its life ---- */

ferry_status queued_take_status(queued_transfer *self) {
    if (!self->error.failed) return FERRY_OK;
    const ferry_status status = first_error_finish(&self->error);
    first_error_start(&self->error);
    return status;
}

ferry_status queued_close(queued_transfer *self, bool is_lost) {
    device *target = self->job.device;
    /* After a device error, CUDA calls no further host function. */
    for (int i = 0; i < LANES; i++) finish_moving(self, &self->lanes[i]);
    if (self->end && !is_lost) target->backend->event_destroy(target, self->end);
    if (self->job.ring == &self->own_ring && !is_lost)
        ring_destroy(self->job.engine, &self->own_ring);
    queued_downloads -= self->job.direction == DOWNLOAD;
    const ferry_status status = first_error_finish(&self->error);
    free(self->chunks);
    free(self);
    return status;
}

static ferry_status make(queued_transfer **made, engine *owner, direction way,
                         const segment *segments, int count,
                         ferry_status (*set_up)(queued_transfer *, queue *), queue *in) {
    *made = NULL;
    queued_transfer *self = aligned_alloc(CACHE_LINE, sizeof *self);
    if (!self) return FAIL_HOST_MEMORY("a task");
    memset(self, 0, sizeof *self);
    transfer_start(&self->job, owner, way, segments, count);
    first_error_start(&self->error);
    queued_downloads += way == DOWNLOAD;
    ferry_status status = owner->device->backend->event_create(owner->device, &self->end);
    if (!status) status = set_up(self, in);
    if (status) {
        first_error_offer(&self->error, -1, status);
        return queued_close(self, false);
    }
    *made = self;
    return FERRY_OK;
}

ferry_status engine_queue(queued_transfer **queued, engine *self, direction way,
                          const segment *segments, int count, queue *in) {
    return make(queued, self, way, segments, count, queue_all, in);
}

ferry_status engine_keep(queued_transfer **kept, engine *self, direction way,
                         const segment *segments, int count) {
    return make(kept, self, way, segments, count, keep, NULL);
}

event *queued_end(const queued_transfer *self) {
    return self->end;
}

queue *queued_own_stream(const queued_transfer *self) {
    return self->job.ring ? self->job.ring->queues[0] : NULL;
}

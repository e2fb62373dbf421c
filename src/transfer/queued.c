/* Transfers that are queued whole, and then need no thread of the caller's. Each chunk is a host
 * function that gathers or scatters it, and a copy. Chunks take turns in the caller's stream and in
 * one of the ring's, each with half the ring, so that one is copied while the next is gathered.
 *
 * Every CUDA call is made up front. A thread that made them later could be locked out by a call of
 * the program's, such as cudaFree, that in turn waits for this transfer. */
#include "base/simd/simd.h"
#include "transfer/route.h"

#include <stdlib.h>

typedef struct chunk {
    queued_transfer *whole;
    const segment *part;
    host_range range;
    bool demotes;
} chunk;

struct queued_transfer {
    transfer job;
    event *end;
    first_error error;
    int64_t chunk_bytes;
    /* A small upload is gathered at once into `used_bytes` of the ring, which saves waking CUDA's
     * thread for host functions. */
    bool gathers_now;
    int64_t used_bytes;
    chunk *chunks, *next_chunk;
};

static _Atomic int64_t queued_downloads;

bool queued_downloads_exist(void) {
    return queued_downloads;
}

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

static void move_chunk(void *user) {
    chunk *self = user;
    queued_transfer *whole = self->whole;
    if (whole->error.failed) return;
    segment part = *self->part;
    part.block = NULL;
    part.move = move_and_demote;
    part.host = self;
    /* One core is left to the caller, or a worker would be descheduled in the middle of its share.
     */
    const workers fewer = {(int)max64(whole->job.device->workers->threads - 1, 1)};
    first_error_offer(&whole->error, 0, segment_move_parallel(&part, &self->range, &fewer));
}

static ferry_status queue_host_stage(chunk *self, queue *in) {
    device *target = self->whole->job.device;
    if (self->whole->gathers_now)
        return segment_move_parallel(self->part, &self->range, target->workers);
    return target->backend->call(target, move_chunk, self, in);
}

static ferry_status queue_chunk(queued_transfer *self, const segment *part, int64_t offset,
                                int64_t ring_offset, queue *in) {
    transfer *job = &self->job;
    const bool uploads = job->direction == UPLOAD;
    const int64_t bytes = min64(self->chunk_bytes, part->bytes - offset);
    char *on_host = job->ring->slots + ring_offset;
    char *on_device = part->device ? part->device + offset : job->ring->staging + ring_offset;
    chunk *next = self->next_chunk++;
    const bool demotes = route_choose(job, part, false) == ROUTE_DEMOTED;
    const bool streams = uploads ? !demotes : part->bytes >= STREAMING_BYTES;
    *next = (chunk){self, part, {offset, bytes, on_host, job->direction, streams}, demotes};
    if (uploads) TRY(queue_host_stage(next, in));
    if (!uploads && !part->device) TRY(part->arrange(part->user, offset, bytes, on_device, in));
    TRY(transfer_copy(job, on_device, on_host, bytes, in));
    if (uploads && !part->device) TRY(part->arrange(part->user, offset, bytes, on_device, in));
    return uploads ? FERRY_OK : queue_host_stage(next, in);
}

static ferry_status order_after(const queued_transfer *self, queue *later, queue *earlier) {
    device *target = self->job.device;
    TRY(target->backend->event_record(target, self->end, earlier));
    return target->backend->queue_wait(target, later, self->end);
}

static ferry_status queue_segment(queued_transfer *self, const segment *part, queue *in) {
    transfer *job = &self->job;
    if (!part->bytes) return part->arrange(part->user, 0, 0, NULL, in);
    if (segment_is_pinned(part, job->device))
        return transfer_copy(job, part->device, part->block, part->bytes, in);
    if (self->gathers_now) {
        TRY(queue_chunk(self, part, 0, self->used_bytes, in));
        self->used_bytes += round_up(part->bytes, DEVICE_ALIGNMENT);
        return FERRY_OK;
    }
    queue *second =
        part->bytes > self->chunk_bytes && !part->one_thread ? job->ring->queues[0] : in;
    if (second != in) TRY(order_after(self, second, in));
    for (int64_t at = 0, turn = 0; at < part->bytes; at += self->chunk_bytes, turn = !turn)
        TRY(queue_chunk(self, part, at, turn * (job->ring->bytes / 2), turn ? second : in));
    return second != in ? order_after(self, in, second) : FERRY_OK;
}

static ferry_status cut_into_chunks(queued_transfer *self, bool ring_is_idle, queue *in) {
    const transfer *job = &self->job;
    self->gathers_now = job->direction == UPLOAD && ring_is_idle && !queued_downloads &&
                        one_copy_bytes(job) <= min64(ONE_COPY_BYTES, job->ring->bytes);
    const int64_t wanted =
        max64(power_of_two_at_most(job->bytes / CHUNKS_WANTED), SMALLEST_CHUNK_BYTES);
    self->chunk_bytes = self->gathers_now ? ONE_COPY_BYTES : min64(wanted, job->ring->bytes / 2);
    const int64_t count = job->bytes / self->chunk_bytes + job->count;
    self->next_chunk = self->chunks = malloc((size_t)(count + 1) * sizeof *self->chunks);
    if (!self->chunks) return FAIL_HOST_MEMORY("a task");
    for (const segment *part = job->segments; part < job->segments + job->count; part++)
        if (part->bytes && !part->device)
            return ring_need_staging(job->engine, job->ring, job->ring->bytes, in);
    return FERRY_OK;
}

/* What was queued before a failure points at the transfer, so it must run before that is freed. */
static ferry_status drain_after(const queued_transfer *self, ferry_status status, queue *in) {
    device *target = self->job.device;
    saved_error failure;
    error_save(&failure, status);
    target->backend->wait(target, in);
    if (self->job.ring) target->backend->wait(target, self->job.ring->queues[0]);
    return error_restore(&failure);
}

static ferry_status queue_over_bus(queued_transfer *self, queue *in) {
    transfer *job = &self->job;
    const backend *calls = job->device->backend;
    bool is_idle;
    TRY(ring_acquire_queued(job->engine, &job->ring, max64(one_copy_bytes(job), 1), in, &is_idle));
    ferry_status status = cut_into_chunks(self, is_idle, in);
    for (int i = 0; i < job->count && !status; i++)
        status = queue_segment(self, &job->segments[i], in);
    if (!status) status = calls->event_record(job->device, job->ring->last_use, in);
    if (status) drain_after(self, status, in);
    ring_release(job->engine, job->ring);
    return status;
}

static ferry_status queue_all(queued_transfer *self, queue *in) {
    device *target = self->job.device;
    const backend *calls = target->backend;
    TRY(calls->event_create(target, &self->end));
    TRY(calls->is_host ? calls->call(target, run_on_host, self, in) : queue_over_bus(self, in));
    const ferry_status status = calls->event_record(target, self->end, in);
    return status ? drain_after(self, status, in) : FERRY_OK;
}

ferry_status queued_close(queued_transfer *self, bool is_lost) {
    device *target = self->job.device;
    if (self->end && !is_lost) target->backend->event_destroy(target, self->end);
    queued_downloads -= self->job.direction == DOWNLOAD;
    const ferry_status status = first_error_finish(&self->error);
    free(self->chunks);
    free(self);
    return status;
}

ferry_status engine_queue(queued_transfer **queued, engine *self, direction way,
                          const segment *segments, int count, queue *in) {
    *queued = NULL;
    queued_transfer *made = calloc(1, sizeof *made);
    if (!made) return FAIL_HOST_MEMORY("a task");
    transfer_start(&made->job, self, way, segments, count);
    first_error_start(&made->error);
    queued_downloads += way == DOWNLOAD;
    const ferry_status status = queue_all(made, in);
    if (status) {
        first_error_offer(&made->error, -1, status);
        return queued_close(made, false);
    }
    *queued = made;
    return FERRY_OK;
}

event *queued_end(const queued_transfer *self) {
    return self->end;
}

queue *queued_own_stream(const queued_transfer *self) {
    return self->job.ring ? self->job.ring->queues[0] : NULL;
}

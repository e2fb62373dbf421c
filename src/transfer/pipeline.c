/* Drives a pipeline: hands pieces to threads, and queues the bus stage in batches. */
#include "transfer/pipeline.h"

#include "backend/rules/cross.h"
#include "base/wait.h"

#include <stdlib.h>

/* The calling thread's own state. */
typedef struct dispatcher {
    pipeline shared;
    int64_t batch_pieces, least_pieces;
    int64_t host_done; /* pieces before it have had their host stage */
    int64_t queued;    /* pieces before it have had their bus stage queued */
    int next_step;     /* the first segment whose step, if it is one, has not been queued */
    int64_t batches_queued, batches_done;
    int64_t batch_ends[RING_EVENTS];
    int64_t next_probe; /* the piece at which a download next tries narrowing */
    bool waits_for_probe;
    int64_t oldest_since; /* when the oldest batch in flight became that */
    _Alignas(CACHE_LINE) char scratch[SCRATCH_BYTES]; /* last, as it needs no clearing */
} dispatcher;

static int64_t piece_count(const pipeline *self) {
    return self->first_piece[self->transfer->count];
}

/* An upload's piece needs its slot free; a download's needs its bytes. */
static bool is_ready_for_host(pipeline *self, int64_t number) {
    return number < atomic_load_explicit(&self->bus_done, memory_order_acquire) +
                        (self->transfer->direction == UPLOAD ? self->slot_count : 0);
}

/* A thread takes only a piece that it need not wait for, as it may lose its core in a wait. */
static bool try_piece(pipeline *self, char *scratch) {
    int64_t number = atomic_load(&self->next_piece);
    do {
        if (number >= piece_count(self) || !is_ready_for_host(self, number)) return false;
    } while (!atomic_compare_exchange_weak(&self->next_piece, &number, number + 1));
    piece_run(self, number, scratch);
    return true;
}

static void help(void *user) {
    pipeline *self = &((dispatcher *)user)->shared;
    _Alignas(CACHE_LINE) char scratch[SCRATCH_BYTES]; /* the pool's threads have large stacks */
    for (int64_t idle_since = 0; !self->error.failed && self->next_piece < piece_count(self);) {
        const bool has_worked = try_piece(self, scratch);
        if (has_worked) idle_since = 0;
        if (worker_must_pause(has_worked ? NULL : &idle_since)) return;
        spin_pause();
    }
}

static ferry_status queue_steps(dispatcher *self, int before_segment) {
    const transfer *job = self->shared.transfer;
    for (; self->next_step < before_segment; self->next_step++) {
        const segment *step = &job->segments[self->next_step];
        if (!step->bytes) TRY(step->arrange(step->user, 0, 0, NULL, job->ring->queues[0]));
    }
    return FERRY_OK;
}

/* Queue 0 keeps the segments in order. The other is only for elements, and only once a batch of
 * them, and so all that came before them, is done. */
static queue *queue_for(const dispatcher *self, const piece *first) {
    const pipeline *shared = &self->shared;
    const transfer *job = shared->transfer;
    const bool is_free =
        first->part->element_bytes &&
        (!first->segment_number || shared->bus_done > shared->first_piece[first->segment_number]);
    return job->ring->queues[is_free ? self->batches_queued % RING_QUEUES : 0];
}

static ferry_status queue_crossing(const pipeline *self, const piece *batch, char *on_device,
                                   route way, int64_t bus_bytes, queue *in) {
    transfer *job = self->transfer;
    char *on_host = job->ring->slots + batch->ring_offset;
    if (way < ROUTE_KERNEL || (way == ROUTE_KERNEL && !self->kernels_run))
        return transfer_copy(job, on_device, on_host, batch->bytes, in);
    const backend *calls = job->device->backend;
    const int64_t count = divide_up(batch->bytes, NARROW_BLOCK_BYTES);
    const bool uploads = job->direction == UPLOAD;
    if (way == ROUTE_KERNEL) {
        const cross_job plain = {uploads ? on_device : on_host, uploads ? on_host : on_device,
                                 batch->bytes, route_most_blocks(job)};
        engine_count_copy(job->engine, job->direction, 1, batch->bytes);
        return calls->launch(job->device, &cross_kernel, &plain, count, in);
    }
    const narrow_job blocks = {on_device, on_host,
                               job->ring->headers + batch->ring_offset / NARROW_BLOCK_BYTES,
                               batch->bytes, route_lane_bytes(batch->part)};
    /* Only the threads that widen a download learn its size. */
    engine_count_copy(job->engine, job->direction, 1,
                      uploads ? bus_bytes + count * (int64_t)sizeof(narrow_header) : 0);
    return calls->launch(job->device, uploads ? &widen_kernel : &narrow_kernel, &blocks, count, in);
}

static route route_of_download(dispatcher *self, const segment *part) {
    const pipeline *shared = &self->shared;
    const bool kernels_run = shared->kernels_run, is_due = self->queued >= self->next_probe;
    if (!kernels_run || !route_may_narrow(shared->transfer, part) ||
        !(shared->narrowing_pays || is_due))
        return route_choose(shared->transfer, part, kernels_run);
    self->next_probe = self->queued + PIECES_BETWEEN_PROBES;
    return ROUTE_NARROWED;
}

static ferry_status queue_batch(dispatcher *self, piece batch, int64_t count) {
    pipeline *shared = &self->shared;
    const transfer *job = shared->transfer;
    const segment *part = batch.part;
    const bool uploads = job->direction == UPLOAD;
    slot *states = &shared->slots[self->queued % shared->slot_count];
    const route way = uploads ? states->route : route_of_download(self, part);
    job->engine->batches[way]++;
    int64_t bus_bytes = 0;
    for (int64_t i = 0; i < count; i++) {
        if (uploads) bus_bytes += states[i].bus_bytes;
        states[i].route = way;
    }
    batch.bytes = min64(count * shared->piece_bytes, part->bytes - batch.offset);

    TRY(queue_steps(self, batch.segment_number));
    queue *in = queue_for(self, &batch);
    char *on_device =
        part->device ? part->device + batch.offset : job->ring->staging + batch.ring_offset;
    if (!uploads && !part->device)
        TRY(part->arrange(part->user, batch.offset, batch.bytes, on_device, in));
    TRY(queue_crossing(shared, &batch, on_device, way, bus_bytes, in));
    if (uploads && !part->device)
        TRY(part->arrange(part->user, batch.offset, batch.bytes, on_device, in));

    if (self->batches_done == self->batches_queued) self->oldest_since = clock_nanoseconds();
    const int64_t turn = self->batches_queued++ % RING_EVENTS;
    self->batch_ends[turn] = self->queued += count;
    return job->device->backend->event_record(job->device, job->ring->events[turn], in);
}

/* A batch lies within one segment and one lap of the ring, on one route. Small ones go only while
 * the bus would otherwise stand idle. */
static ferry_status try_batch(dispatcher *self, bool *progress) {
    pipeline *shared = &self->shared;
    const bool uploads = shared->transfer->direction == UPLOAD;
    const int64_t in_flight = self->batches_queued - self->batches_done;
    if (self->queued == piece_count(shared) || in_flight == RING_EVENTS) return FERRY_OK;
    const piece first = pipeline_piece(shared, self->queued);
    const int64_t first_slot = self->queued % shared->slot_count;
    const int64_t to_end = shared->first_piece[first.segment_number + 1] - self->queued;
    int64_t most = min64(min64(self->batch_pieces, shared->slot_count - first_slot), to_end);
    /* A download starts and ends with small batches, as those are not overlapped by the host. */
    if (!uploads) most = min64(most, max64(self->least_pieces, min64(self->queued, to_end / 2)));
    const int64_t ready =
        min64(most, self->host_done + (uploads ? 0 : shared->slot_count) - self->queued);

    const slot *states = &shared->slots[first_slot];
    for (int64_t i = 1; uploads && i < ready; i++)
        if (states[i].route != states[0].route) most = min64(most, i);
    const int64_t count = min64(ready, most);
    if (count < most && (in_flight >= RING_QUEUES || count < self->least_pieces)) return FERRY_OK;
    *progress = true;
    /* The last piece may be short, and must not go alone; see INLINE_BYTES. */
    return queue_batch(self, first, count - (uploads && count > 1 && to_end == count + 1));
}

/* The oldest batch had not crossed at `now`. If that is late, and no work of the caller's can be
 * the cause, another process is using the GPU. */
static void watch_for_sharing(dispatcher *self, int64_t now) {
    pipeline *shared = &self->shared;
    const transfer *job = shared->transfer;
    const int64_t pieces = self->batch_ends[self->batches_done % RING_EVENTS] - shared->bus_done;
    const int64_t allowed =
        LATE_NANOSECONDS + pieces * shared->piece_bytes / SLOWEST_BYTES_A_NANOSECOND;
    if (!shared->kernels_run || job->engine->ignores_sharing || now - self->oldest_since < allowed)
        return;
    shared->kernels_run = false;
    if (!job->callers_queue) job->engine->shared_until = now + SHARED_FOR_NANOSECONDS;
}

static ferry_status poll_device(dispatcher *self, bool *progress) {
    pipeline *shared = &self->shared;
    const transfer *job = shared->transfer;
    bool reached = false;
    if (self->waits_for_probe) {
        TRY(job->device->backend->event_poll(job->device, job->ring->probe, &reached));
        if (reached) shared->kernels_run = true;
        self->waits_for_probe = !reached;
    }
    while (self->batches_done < self->batches_queued) {
        const int64_t turn = self->batches_done % RING_EVENTS, now = clock_nanoseconds();
        TRY(job->device->backend->event_poll(job->device, job->ring->events[turn], &reached));
        if (!reached) {
            watch_for_sharing(self, now);
            break;
        }
        self->oldest_since = clock_nanoseconds();
        self->batches_done++;
        atomic_store_explicit(&shared->bus_done, self->batch_ends[turn], memory_order_release);
        *progress = true;
    }
    return FERRY_OK;
}

static void poll_host(dispatcher *self, bool *progress) {
    pipeline *shared = &self->shared;
    while (atomic_load_explicit(&shared->slots[self->host_done % shared->slot_count].host_done,
                                memory_order_acquire) == self->host_done + 1) {
        self->host_done++;
        *progress = true;
    }
}

/* Beside a kernel of the caller's that fills the device, ours would not run, while plain copies do.
 * So an empty kernel goes into the caller's stream, and pieces go by kernel only once that has run.
 */
static ferry_status probe_device(dispatcher *self) {
    const transfer *job = self->shared.transfer;
    if (engine_shares_device(job->engine)) return FERRY_OK;
    self->shared.kernels_run = !job->callers_queue;
    if (!job->callers_queue || job->bytes < PROBED_BYTES) return FERRY_OK;
    self->waits_for_probe = true;
    const backend *calls = job->device->backend;
    TRY(calls->launch(job->device, &cross_kernel, &(cross_job){0}, 1, job->callers_queue));
    return calls->event_record(job->device, job->ring->probe, job->callers_queue);
}

static ferry_status dispatch(dispatcher *self) {
    pipeline *shared = &self->shared;
    const int64_t pieces = piece_count(shared);
    int64_t waited = 0;
    while ((self->host_done < pieces || shared->bus_done < pieces) && !shared->error.failed) {
        bool progress = false;
        poll_host(self, &progress);
        TRY(try_batch(self, &progress));
        if (self->queued == pieces) TRY(queue_steps(self, shared->transfer->count));
        TRY(poll_device(self, &progress));
        if (progress || try_piece(shared, self->scratch))
            waited = 0;
        else
            back_off(&waited);
    }
    return FERRY_OK;
}

static void lead(void *user) {
    dispatcher *self = user;
    first_error_offer(&self->shared.error, INT64_MAX - 1, dispatch(self));
}

static void cut_into_pieces(dispatcher *self, transfer *job) {
    pipeline *shared = &self->shared;
    const int64_t ring_bytes = job->limits.ring_bytes;
    int64_t bytes = SMALLEST_PIECE_BYTES;
    while (bytes < LARGEST_PIECE_BYTES && bytes * PIECES_WANTED < job->bytes) bytes *= 2;
    shared->piece_bytes = clamp64(bytes, ring_bytes / MAX_SLOTS, ring_bytes / FEWEST_SLOTS);
    shared->slot_count = ring_bytes / shared->piece_bytes;
    for (int i = 0; i < job->count; i++)
        shared->first_piece[i + 1] =
            shared->first_piece[i] + divide_up(job->segments[i].bytes, shared->piece_bytes);
    self->batch_pieces = shared->slot_count / BATCHES_A_LAP;
    self->least_pieces =
        clamp64(route_least_batch_bytes(job) / shared->piece_bytes, 1, self->batch_pieces);
}

static ferry_status run(dispatcher *self, int threads) {
    transfer *job = self->shared.transfer;
    cut_into_pieces(self, job);
    TRY(probe_device(self));
    first_error_start(&self->shared.error);
    job->engine->pipelines[job->direction]++;
    workers_run(job->device->workers, min64(piece_count(&self->shared) / 2, threads - 1), lead,
                help, self);
    job->engine->pipelines[job->direction]--;
    return first_error_finish(&self->shared.error);
}

ferry_status transfer_in_pipeline(transfer *self) {
    bool one_thread = false;
    for (int i = 0; i < self->count; i++) one_thread |= self->segments[i].one_thread;
    TRY(ring_need_pipeline(self->engine, self->ring));
    if (transfer_needs_staging(self))
        TRY(ring_need_staging(self->engine, self->ring, self->limits.ring_bytes, NULL));

    dispatcher *work = aligned_alloc(CACHE_LINE, sizeof *work);
    if (!work) return FAIL_HOST_MEMORY("a transfer");
    memset(work, 0, offsetof(dispatcher, scratch));
    work->shared.transfer = self;
    const ferry_status status = run(work, one_thread ? 1 : self->limits.threads);
    free(work);
    return status;
}

/* The host stage of one piece: gathering or scattering it, and narrowing or widening in the same
 * pass, while it is in the thread's first cache. */
#include "base/simd/simd.h"
#include "transfer/pipeline.h"

piece pipeline_piece(const pipeline *self, int64_t number) {
    int at = 0;
    while (number >= self->first_piece[at + 1]) at++;
    const segment *part = &self->transfer->segments[at];
    const int64_t offset = (number - self->first_piece[at]) * self->piece_bytes;
    return (piece){part, at, offset, min64(self->piece_bytes, part->bytes - offset),
                   number % self->slot_count * self->piece_bytes};
}

static bool is_worth_narrowing(int64_t narrow, int64_t wide) {
    return narrow * 4 <= wide * 3;
}

static narrow_header *headers_of(const pipeline *self, const piece *work, int64_t at) {
    return self->transfer->ring->headers + (work->ring_offset + at) / NARROW_BLOCK_BYTES;
}

static char *buffer_of(const pipeline *self, const piece *work, int64_t at) {
    return self->transfer->ring->slots + work->ring_offset + at;
}

static bool streams_to_host(const piece *work) {
    return work->part->bytes >= STREAMING_BYTES;
}

/* Moves the piece from byte `from` on. */
static ferry_status move_plain(const pipeline *self, const piece *work, int64_t from, route way) {
    const direction towards = self->transfer->direction;
    const host_range range = {work->offset + from, work->bytes - from, buffer_of(self, work, from),
                              towards,
                              towards == UPLOAD ? way == ROUTE_COPY : streams_to_host(work)};
    if (range.bytes) TRY(segment_move(work->part, &range));
    if (way == ROUTE_DEMOTED) cache_demote(buffer_of(self, work, 0), work->bytes);
    return FERRY_OK;
}

/* Sets `*done` to the bytes that it gathered: all, or just a first stretch that did not narrow. */
static ferry_status gather_narrow(pipeline *self, const piece *work, slot *state, int64_t *done,
                                  char *scratch) {
    const int lane_bytes = route_lane_bytes(work->part);
    int64_t sent = 0;
    for (int64_t at = 0; at < work->bytes; at = *done) {
        const int64_t bytes = min64(SCRATCH_BYTES, work->bytes - at);
        TRY(segment_move(work->part,
                         &(host_range){work->offset + at, bytes, scratch, UPLOAD, false}));
        sent += simd()->narrow(buffer_of(self, work, at), headers_of(self, work, at), scratch,
                               bytes, lane_bytes);
        *done = at + bytes;
        if (sent == *done) return FERRY_OK;
    }
    state->route = ROUTE_NARROWED;
    state->bus_bytes = (int32_t)sent;
    return FERRY_OK;
}

/* One piece that does not narrow costs nothing further, and a run of them soon stops the trying. */
static void space_tries(pipeline *self, int64_t number, bool paid) {
    const int64_t spacing = self->try_spacing;
    if (spacing || !paid)
        self->try_spacing = paid ? 0 : min64(2 * spacing + 1, MOST_PIECES_BETWEEN_TRIES);
    if (!paid) atomic_raise(&self->plain_until, number + spacing);
}

static ferry_status gather(pipeline *self, int64_t number, const piece *work, slot *state,
                           char *scratch) {
    const bool kernels_run = self->kernels_run;
    int64_t done = 0;
    state->route = route_choose(self->transfer, work->part, kernels_run);
    state->bus_bytes = (int32_t)work->bytes;
    if (kernels_run && number >= self->plain_until &&
        route_may_narrow(self->transfer, work->part)) {
        TRY(gather_narrow(self, work, state, &done, scratch));
        space_tries(self, number, is_worth_narrowing(state->bus_bytes, work->bytes));
    }
    return move_plain(self, work, done, state->route);
}

static ferry_status scatter_narrow(pipeline *self, const piece *work, char *scratch) {
    const int lane_bytes = route_lane_bytes(work->part);
    int64_t received = 0, blocks = 0;
    for (int64_t at = 0; at < work->bytes; at += NARROW_BLOCK_BYTES, blocks++)
        received += narrow_bytes(min64(NARROW_BLOCK_BYTES, work->bytes - at), lane_bytes,
                                 headers_of(self, work, at)->width);
    engine_count_copy(self->transfer->engine, DOWNLOAD, 0,
                      received + blocks * (int64_t)sizeof(narrow_header));
    const bool pays = is_worth_narrowing(received, work->bytes);
    if (pays != self->narrowing_pays) self->narrowing_pays = pays;
    if (received == work->bytes) return move_plain(self, work, 0, ROUTE_KERNEL);

    for (int64_t at = 0; at < work->bytes; at += SCRATCH_BYTES) {
        const int64_t bytes = min64(SCRATCH_BYTES, work->bytes - at);
        simd()->widen(scratch, buffer_of(self, work, at), headers_of(self, work, at), bytes,
                      lane_bytes);
        TRY(segment_move(work->part, &(host_range){work->offset + at, bytes, scratch, DOWNLOAD,
                                                   streams_to_host(work)}));
    }
    return FERRY_OK;
}

void piece_run(pipeline *self, int64_t number, char *scratch) {
    const piece work = pipeline_piece(self, number);
    slot *state = &self->slots[number % self->slot_count];
    ferry_status status;
    if (self->transfer->direction == UPLOAD)
        status = gather(self, number, &work, state, scratch);
    else if (state->route == ROUTE_NARROWED)
        status = scatter_narrow(self, &work, scratch);
    else
        status = move_plain(self, &work, 0, state->route);
    simd()->fence();
    if (status)
        first_error_offer(&self->error, number, status);
    else
        atomic_store_explicit(&state->host_done, number + 1, memory_order_release);
}

/* The host stage of one piece: gathering or scattering it, and narrowing or widening in the same
 * pass, while it is in the thread's first cache. */
#include "simd/simd.h"
#include "transfer/pipeline.h"

enum { PIECES_BETWEEN_TRIES = 32 };

piece pipeline_piece(const pipeline *self, int64_t number) {
    int at = 0;
    while (number >= self->first_piece[at + 1]) at++;
    const segment *part = &self->transfer->segments[at];
    const int64_t offset = (number - self->first_piece[at]) * self->piece_bytes;
    return (piece){part, at, offset, min64(self->piece_bytes, part->bytes - offset),
                   number % self->slot_count * self->piece_bytes};
}

/* Bytes, and structs of odd sizes, are judged four at a time, which still finds constant blocks. */
int segment_lane_bytes(const segment *part) {
    if (!part->element_bytes || (uintptr_t)part->device % 16) return 0;
    return part->element_bytes == 2 ? 2 : part->element_bytes % 8 ? 4 : 8;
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

static ferry_status move_plain(const pipeline *self, const piece *work, int64_t from) {
    if (tuning.scratch && self->transfer->direction == UPLOAD) { /* TUNE */
        _Alignas(CACHE_LINE) char scratch[SCRATCH_BYTES];
        for (int64_t at = from; at < work->bytes; at += SCRATCH_BYTES) {
            const int64_t bytes = min64(SCRATCH_BYTES, work->bytes - at);
            TRY(segment_move(work->part,
                             &(host_range){work->offset + at, bytes, scratch, UPLOAD, false}));
            simd()->copy(buffer_of(self, work, at), scratch, bytes, self->streaming);
        }
        return FERRY_OK;
    }
    if (from == work->bytes) return FERRY_OK;
    return segment_move(work->part, &(host_range){work->offset + from, work->bytes - from,
                                                  buffer_of(self, work, from),
                                                  self->transfer->direction, self->streaming});
}

/* Sets `*done` to the bytes that it gathered: all, or just a first stretch that did not narrow. */
static ferry_status gather_narrow(pipeline *self, const piece *work, slot *state, int64_t *done) {
    _Alignas(CACHE_LINE) char scratch[SCRATCH_BYTES];
    const int lane_bytes = segment_lane_bytes(work->part);
    int64_t sent = 0;
    for (int64_t at = 0; at < work->bytes; at = *done) {
        const int64_t bytes = min64(SCRATCH_BYTES, work->bytes - at);
        TRY(segment_move(work->part,
                         &(host_range){work->offset + at, bytes, scratch, UPLOAD, false}));
        sent += simd()->narrow(buffer_of(self, work, at), headers_of(self, work, at), scratch,
                               bytes, lane_bytes, self->streaming);
        *done = at + bytes;
        if (sent == *done && bytes == SCRATCH_BYTES) return FERRY_OK;
    }
    state->narrowed = sent < work->bytes;
    state->bus_bytes = (int32_t)sent;
    return FERRY_OK;
}

static ferry_status gather(pipeline *self, int64_t number, const piece *work, slot *state) {
    const int lane_bytes = segment_lane_bytes(work->part);
    int64_t done = 0;
    state->narrowed = false;
    state->bus_bytes = (int32_t)work->bytes;
    if (lane_bytes && self->may_narrow && number >= self->plain_until) {
        TRY(gather_narrow(self, work, state, &done));
        if (!is_worth_narrowing(state->bus_bytes, work->bytes))
            atomic_raise(&self->plain_until, number + PIECES_BETWEEN_TRIES);
    }
    return move_plain(self, work, done);
}

static ferry_status scatter_narrow(pipeline *self, const piece *work) {
    _Alignas(CACHE_LINE) char scratch[SCRATCH_BYTES];
    const int lane_bytes = segment_lane_bytes(work->part);
    int64_t received = 0;
    for (int64_t at = 0; at < work->bytes; at += NARROW_BLOCK_BYTES)
        received += narrow_bytes(min64(NARROW_BLOCK_BYTES, work->bytes - at), lane_bytes,
                                 headers_of(self, work, at)->width);
    engine_count_copy(self->transfer->engine, DOWNLOAD, 0,
                      received + divide_up(work->bytes, NARROW_BLOCK_BYTES) *
                                     (int64_t)sizeof(narrow_header));
    const bool pays = is_worth_narrowing(received, work->bytes);
    if (pays != self->narrowing_pays) self->narrowing_pays = pays;
    if (received == work->bytes) return move_plain(self, work, 0);

    for (int64_t at = 0; at < work->bytes; at += SCRATCH_BYTES) {
        const int64_t bytes = min64(SCRATCH_BYTES, work->bytes - at);
        simd()->widen(scratch, buffer_of(self, work, at), headers_of(self, work, at), bytes,
                      lane_bytes);
        TRY(segment_move(work->part, &(host_range){work->offset + at, bytes, scratch, DOWNLOAD,
                                                   self->streaming}));
    }
    return FERRY_OK;
}

void piece_run(pipeline *self, int64_t number) {
    const piece work = pipeline_piece(self, number);
    slot *state = &self->slots[number % self->slot_count];
    ferry_status status = self->transfer->direction == UPLOAD ? gather(self, number, &work, state)
                          : state->narrowed                   ? scatter_narrow(self, &work)
                                                              : move_plain(self, &work, 0);
    { /* TUNE */
        int64_t how = self->transfer->direction == UPLOAD ? tuning.evict_up : tuning.evict_down;
        char *p = buffer_of(self, &work, 0);
        if (!state->narrowed) for (int64_t at = 0; how && at < work.bytes; at += 64) {
            if (how == 1) __asm__ volatile("cldemote %0" ::"m"(p[at]));
            if (how == 2) __asm__ volatile("clflushopt %0" ::"m"(p[at]));
            if (how == 3) __asm__ volatile("clwb %0" ::"m"(p[at]));
        }
    }
    simd()->fence();
    if (status)
        first_error_offer(&self->error, number, status);
    else
        atomic_store_explicit(&state->host_done, number + 1, memory_order_release);
}

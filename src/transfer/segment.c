/* Moving a segment with the host's threads. That is all of a transfer on the CPU backend, where
 * there is no bus to cross. */
#include "base/simd/simd.h"
#include "transfer/transfer.h"

#include <stdlib.h>

ferry_status segment_move(const segment *part, const host_range *range) {
    if (!part->block) return part->move(part->host, range);
    char *host = part->block + range->offset;
    if (range->direction == UPLOAD)
        simd()->copy(range->buffer, host, range->bytes, range->streaming);
    else
        simd()->copy(host, range->buffer, range->bytes, range->streaming);
    return FERRY_OK;
}

static ferry_status move_through(const segment *part, host_range range, int64_t last) {
    for (const int64_t room = range.bytes; range.offset < last; range.offset += room) {
        range.bytes = min64(room, last - range.offset);
        if (range.direction == UPLOAD) TRY(segment_move(part, &range));
        TRY(part->arrange(part->user, range.offset, range.bytes, range.buffer, NULL));
        if (range.direction == DOWNLOAD) TRY(segment_move(part, &range));
    }
    return FERRY_OK;
}

static ferry_status move_staged(const segment *part, host_range range) {
    const int64_t last = range.offset + range.bytes;
    range.bytes =
        range.bytes < LONG_SCRATCH_BYTES ? min64(range.bytes, SCRATCH_BYTES) : LONG_SCRATCH_BYTES;
    range.buffer = aligned_alloc(CACHE_LINE, (size_t)round_up(range.bytes, CACHE_LINE));
    range.streaming = false;
    if (!range.buffer) return FAIL_HOST_MEMORY("changing a layout");
    const ferry_status status = move_through(part, range, last);
    free(range.buffer);
    return status;
}

static void move_share(void *user, int64_t first, int64_t last) {
    parallel_move *job = user;
    host_range share = job->range;
    share.offset += first;
    share.bytes = last - first;
    if (share.buffer) share.buffer += first;
    const ferry_status status =
        share.buffer ? segment_move(job->part, &share) : move_staged(job->part, share);
    if (share.streaming) simd()->fence();
    first_error_offer(&job->error, first, status);
}

void parallel_move_start(parallel_move *self, const segment *part, const host_range *range,
                         const workers *pool) {
    self->part = part;
    self->range = *range;
    first_error_start(&self->error);
    const int64_t grain_bytes = part->is_costly ? COSTLY_GRAIN_BYTES : MOVE_GRAIN_BYTES;
    const int64_t grains_alone =
        range->direction == DOWNLOAD && !part->is_costly ? DOWNLOADED_GRAINS_ALONE : GRAINS_ALONE;
    const bool alone =
        part->one_thread || pool->threads == 1 || range->bytes <= grains_alone * grain_bytes;
    loop_start(&self->loop, pool, range->bytes, alone ? max64(range->bytes, 1) : grain_bytes,
               move_share, self);
}

ferry_status parallel_move_finish(parallel_move *self) {
    loop_finish(&self->loop);
    return first_error_finish(&self->error);
}

ferry_status segment_move_parallel(const segment *part, const host_range *range,
                                   const workers *pool) {
    parallel_move job;
    parallel_move_start(&job, part, range, pool);
    return parallel_move_finish(&job);
}

ferry_status transfer_on_host(transfer *self) {
    if (self->bytes) engine_count_copy(self->engine, self->direction, 1, self->bytes);
    for (const segment *part = self->segments; part < self->segments + self->count; part++) {
        const host_range whole = {0, part->bytes, part->device, self->direction,
                                  part->bytes >= HOST_STREAMING_BYTES};
        TRY(part->bytes ? segment_move_parallel(part, &whole, self->device->workers)
                        : part->arrange(part->user, 0, 0, NULL, NULL));
    }
    return FERRY_OK;
}

/* Moving a whole segment with the host's threads. That is all of a transfer on the CPU backend,
 * where there is no bus to cross. */
#include "base/simd/simd.h"
#include "transfer/transfer.h"

#include <stdlib.h>

enum {
    /* A grain is a microsecond or two of a thread's time, and sharing out a job costs a few. */
    GRAIN_BYTES = 16 * KIB,
    COSTLY_GRAIN_BYTES = 8 * KIB,
    GRAINS_ALONE = 4,
    /* The caller would then have to fetch its rows from other cores' caches. */
    DOWNLOADED_GRAINS_ALONE = 16,
    /* The program's kernels will read the copy from these same caches, if it fits. */
    HOST_STREAMING_BYTES = 32 * MIB
};

typedef struct segment_job {
    const segment *part;
    direction direction;
    char *buffer; /* NULL: the segment arranges each range itself */
    bool streaming;
    first_error error;
} segment_job;

static ferry_status move_through(const segment_job *job, int64_t first, int64_t last, char *scratch,
                                 int64_t scratch_bytes) {
    const segment *part = job->part;
    for (int64_t at = first; at < last; at += scratch_bytes) {
        const host_range range = {at, min64(scratch_bytes, last - at), scratch, job->direction,
                                  false};
        if (job->direction == UPLOAD) TRY(segment_move(part, &range));
        TRY(part->arrange(part->user, at, range.bytes, scratch, NULL));
        if (job->direction == DOWNLOAD) TRY(segment_move(part, &range));
    }
    return FERRY_OK;
}

/* A long stretch is staged many rows at a time, which a transposition needs to be quick. */
static ferry_status move_staged(const segment_job *job, int64_t first, int64_t last) {
    enum { LONG_SCRATCH_BYTES = 512 * KIB };
    if (last - first < LONG_SCRATCH_BYTES) {
        _Alignas(CACHE_LINE) char scratch[SCRATCH_BYTES];
        return move_through(job, first, last, scratch, sizeof scratch);
    }
    char *scratch = aligned_alloc(CACHE_LINE, LONG_SCRATCH_BYTES);
    if (!scratch) return FAIL_HOST_MEMORY("changing a layout");
    const ferry_status status = move_through(job, first, last, scratch, LONG_SCRATCH_BYTES);
    free(scratch);
    return status;
}

static void move_share(void *user, int64_t first, int64_t last) {
    segment_job *job = user;
    const ferry_status status =
        job->buffer
            ? segment_move(job->part, &(host_range){first, last - first, job->buffer + first,
                                                    job->direction, job->streaming})
            : move_staged(job, first, last);
    if (job->streaming) simd()->fence();
    first_error_offer(&job->error, first, status);
}

ferry_status transfer_move_whole(const transfer *self, const segment *part, char *buffer,
                                 bool streaming) {
    segment_job job;
    job.part = part;
    job.direction = self->direction;
    job.buffer = buffer;
    job.streaming = streaming;
    first_error_start(&job.error);
    const int64_t grain_bytes = part->is_costly ? COSTLY_GRAIN_BYTES : GRAIN_BYTES;
    const int64_t grains_alone =
        self->direction == DOWNLOAD && !part->is_costly ? DOWNLOADED_GRAINS_ALONE : GRAINS_ALONE;
    const bool alone = part->one_thread || part->bytes <= grains_alone * grain_bytes;
    workers_for(self->device->workers, part->bytes, alone ? part->bytes : grain_bytes, move_share,
                &job);
    return first_error_finish(&job.error);
}

ferry_status transfer_on_host(transfer *self) {
    if (self->bytes) engine_count_copy(self->engine, self->direction, 1, self->bytes);
    for (const segment *part = self->segments; part < self->segments + self->count; part++)
        TRY(part->bytes
                ? transfer_move_whole(self, part, part->device, part->bytes >= HOST_STREAMING_BYTES)
                : part->arrange(part->user, 0, 0, NULL, NULL));
    return FERRY_OK;
}

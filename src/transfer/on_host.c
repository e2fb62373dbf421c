/* Transfers on the CPU backend: with no bus to cross, threads move each segment in place. */
#include "simd/simd.h"
#include "transfer/transfer.h"

enum { GRAIN_BYTES = 128 * KIB };

typedef struct segment_job {
    const segment *part;
    direction direction;
    first_error error;
} segment_job;

static ferry_status move_staged(const segment_job *job, int64_t first, int64_t last) {
    const segment *part = job->part;
    _Alignas(CACHE_LINE) char scratch[2 * SCRATCH_BYTES];
    for (int64_t at = first; at < last; at += (int64_t)sizeof scratch) {
        const host_range range = {at, min64((int64_t)sizeof scratch, last - at), scratch,
                                  job->direction, false};
        if (job->direction == UPLOAD) TRY(segment_move(part, &range));
        TRY(part->arrange(part->user, at, range.bytes, scratch, NULL));
        if (job->direction == DOWNLOAD) TRY(segment_move(part, &range));
    }
    return FERRY_OK;
}

static void move_share(void *user, int64_t first, int64_t last) {
    segment_job *job = user;
    const segment *part = job->part;
    ferry_status status;
    if (part->device) {
        status = segment_move(part, &(host_range){first, last - first, part->device + first,
                                                  job->direction, part->bytes >= STREAMING_BYTES});
        simd()->fence();
    } else {
        status = move_staged(job, first, last);
    }
    first_error_offer(&job->error, first, status);
}

ferry_status transfer_on_host(transfer *self) {
    if (self->bytes) engine_count_copy(self->engine, self->direction, 1, self->bytes);
    for (const segment *part = self->segments; part < self->segments + self->count; part++) {
        if (!part->bytes) {
            TRY(part->arrange(part->user, 0, 0, NULL, NULL));
            continue;
        }
        segment_job job;
        job.part = part;
        job.direction = self->direction;
        first_error_start(&job.error);
        const bool alone = part->one_thread || part->bytes <= ONE_COPY_BYTES;
        workers_for(self->device->workers, part->bytes, alone ? part->bytes : GRAIN_BYTES,
                    move_share, &job);
        TRY(first_error_finish(&job.error));
    }
    return FERRY_OK;
}

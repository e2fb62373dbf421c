/* Uploads whose kernels wait their turn in the caller's stream. The bytes that those will arrange
 * cross the bus now, into device memory that is freed in that stream after them. */
#include "transfer/transfer.h"

static int64_t staged_bytes(const segment *part) {
    return part->device ? 0 : round_up(part->bytes, DEVICE_ALIGNMENT);
}

static ferry_status send_then_arrange(engine *self, const segment *segments, int count,
                                      char *staged, queue *in) {
    segment sent[MAX_SEGMENTS];
    char *next = staged;
    for (int i = 0; i < count; i++) {
        sent[i] = segments[i];
        sent[i].arrange = NULL;
        if (!sent[i].device) sent[i].device = next;
        next = address_plus(next, staged_bytes(&segments[i]));
    }
    TRY(engine_run(self, UPLOAD, sent, count, in));
    for (int i = 0; i < count; i++)
        if (!segments[i].device && segments[i].arrange)
            TRY(segments[i].arrange(segments[i].user, 0, segments[i].bytes, sent[i].device, in));
    return FERRY_OK;
}

ferry_status engine_run_deferred(engine *self, const segment *segments, int count, queue *in) {
    device *target = self->device;
    int64_t bytes = 0;
    for (int i = 0; i < count; i++) bytes += staged_bytes(&segments[i]);
    if (bytes && !target->frees_in_order) return engine_run(self, UPLOAD, segments, count, in);
    void *staged = NULL;
    ferry_status status =
        bytes ? target->backend->allocate(target, &staged, (size_t)bytes) : FERRY_OK;
    /* The ring's own staging is far smaller, so waiting for kernels may still get the job done. */
    if (status == FERRY_ERROR_DEVICE_MEMORY) return engine_run(self, UPLOAD, segments, count, in);
    TRY(status);
    first_error error;
    first_error_start(&error);
    first_error_offer(&error, 0, send_then_arrange(self, segments, count, staged, in));
    if (staged) first_error_offer(&error, 1, target->backend->release(target, staged, in));
    if (error.failed) target->backend->wait(target, in);
    return first_error_finish(&error);
}

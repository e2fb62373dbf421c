/* Counts the memory that was freed in a stream whose work has not finished. The pool cannot reuse
 * it yet, so a host that runs ahead of the device would fill the device with it. */
#ifndef CONTEXT_PENDING_H
#define CONTEXT_PENDING_H

#include "backend/backend.h"

#include <pthread.h>

typedef struct pending_frees {
    device *device;
    pthread_mutex_t lock;
    struct pending_mark *oldest, **end;
    _Atomic int64_t marked_bytes;
    _Atomic int64_t unmarked_bytes; /* of small frees, which the next event will stand for */
    /* The range of the bytes in use since the first mark: what one round of a loop takes. */
    int64_t least_held, most_held;
} pending_frees;

void pending_open(pending_frees *self, device *target);
void pending_close(pending_frees *self, bool is_lost);
/* Notes a free that was just queued, after which `held_bytes` are in use. */
ferry_status pending_add(pending_frees *self, int64_t bytes, int64_t held_bytes, queue *in);
/* Before an allocation: waits until no more than a few rounds' worth is pending. */
ferry_status pending_limit(pending_frees *self);
/* Waits for all of it. */
ferry_status pending_drain(pending_frees *self);

#endif

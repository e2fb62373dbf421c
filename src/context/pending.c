#include "context/pending.h"

#include "base/error.h"
#include "tuning/core.h"

#include <stdlib.h>

typedef struct pending_mark {
    struct pending_mark *next;
    event *done;
    int64_t bytes;
} pending_mark;

void pending_open(pending_frees *self, device *target) {
    self->device = target;
    self->end = &self->oldest;
    pthread_mutex_init(&self->lock, NULL);
}

static pending_mark *unlink_mark(pending_frees *self, pending_mark **link) {
    pending_mark *mark = *link;
    if (!(*link = mark->next)) self->end = link;
    self->marked_bytes -= mark->bytes;
    return mark;
}

static void free_mark(const pending_frees *self, pending_mark *mark) {
    if (mark->done) self->device->backend->event_destroy(self->device, mark->done);
    free(mark);
}

void pending_close(pending_frees *self, bool is_lost) {
    while (self->oldest) {
        if (is_lost) self->oldest->done = NULL;
        free_mark(self, unlink_mark(self, &self->oldest));
    }
    pthread_mutex_destroy(&self->lock);
}

ferry_status pending_add(pending_frees *self, int64_t bytes, int64_t held_bytes, queue *in) {
    if (atomic_fetch_add(&self->unmarked_bytes, bytes) + bytes < PENDING_EVENT_BYTES)
        return FERRY_OK;
    device *target = self->device;
    pending_mark *mark = calloc(1, sizeof *mark);
    if (!mark) return target->backend->wait(target, in);
    ferry_status status = target->backend->event_create(target, &mark->done);
    if (!status) status = target->backend->event_record(target, mark->done, in);
    if (status) {
        free_mark(self, mark);
        return status;
    }
    pthread_mutex_lock(&self->lock);
    if (!self->oldest) self->least_held = self->most_held = held_bytes;
    self->least_held = min64(self->least_held, held_bytes);
    self->most_held = max64(self->most_held, held_bytes + bytes);
    self->marked_bytes += mark->bytes = atomic_exchange(&self->unmarked_bytes, 0);
    *self->end = mark;
    self->end = &mark->next;
    pthread_mutex_unlock(&self->lock);
    return FERRY_OK;
}

static bool is_over_limit(const pending_frees *self) {
    return self->marked_bytes >
           max64(PENDING_FLOOR_BYTES, PENDING_ROUNDS * (self->most_held - self->least_held));
}

/* Streams finish in any order, but only a list that is over the limit is worth searching. */
static ferry_status drop_finished(pending_frees *self) {
    for (pending_mark **link = &self->oldest; *link;) {
        bool is_done;
        TRY(self->device->backend->event_poll(self->device, (*link)->done, &is_done));
        if (is_done)
            free_mark(self, unlink_mark(self, link));
        else if (is_over_limit(self))
            link = &(*link)->next;
        else
            break;
    }
    return FERRY_OK;
}

/* The waiting is outside the lock, so that it holds up no other thread's free. */
static ferry_status wait_for_marks(pending_frees *self, bool for_all) {
    while (self->marked_bytes) {
        pthread_mutex_lock(&self->lock);
        ferry_status status = drop_finished(self);
        const bool must_wait = !status && self->oldest && (for_all || is_over_limit(self));
        pending_mark *mark = must_wait ? unlink_mark(self, &self->oldest) : NULL;
        pthread_mutex_unlock(&self->lock);
        if (!mark) return status;
        status = self->device->backend->event_wait(self->device, mark->done);
        free_mark(self, mark);
        TRY(status);
    }
    return FERRY_OK;
}

ferry_status pending_limit(pending_frees *self) {
    return wait_for_marks(self, false);
}

ferry_status pending_drain(pending_frees *self) {
    TRY(wait_for_marks(self, true));
    if (!atomic_exchange(&self->unmarked_bytes, 0)) return FERRY_OK;
    return self->device->backend->wait(self->device, NULL);
}

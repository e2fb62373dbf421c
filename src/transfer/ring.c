/* The engine's rings. Pinning is slow, so a ring starts small, grows on demand and is kept. */
#include "transfer/transfer.h"

#include <stdlib.h>

static int64_t size_for(const engine *owner, int64_t bytes) {
    static const int64_t steps[RING_SIZES - 1] = {ONE_COPY_BYTES, MIDDLE_RING_BYTES};
    for (int i = 0; i < RING_SIZES - 1; i++)
        if (bytes <= steps[i]) return min64(steps[i], owner->ring_bytes);
    return owner->ring_bytes;
}

ferry_status ring_grow(engine *owner, ring *self, int64_t bytes) {
    device *target = owner->device;
    if (!self->queues[0]) TRY(target->backend->queue_create(target, &self->queues[0]));
    if (!bytes && !self->inline_bytes &&
        !(self->inline_bytes = aligned_alloc(CACHE_LINE, INLINE_BYTES)))
        return FAIL_HOST_MEMORY("a transfer");
    if (!bytes || (bytes = size_for(owner, bytes)) <= self->bytes) return FERRY_OK;
    const int64_t total = bytes + bytes / NARROW_BLOCK_BYTES * (int64_t)sizeof(narrow_header);
    void *memory;
    TRY(target->backend->pin(target, &memory, (size_t)total));
    self->pinned_bytes += total;
    self->slots = self->pinned[self->pinned_count++] = memory;
    self->headers = (narrow_header *)(self->slots + bytes);
    self->bytes = bytes;
    owner->pinned_bytes += total;
    return FERRY_OK;
}

static ring *largest_free(engine *owner) {
    ring *best = NULL;
    for (ring *each = owner->rings; each < owner->rings + MAX_RINGS; each++)
        if (!each->busy && (!best || each->bytes > best->bytes)) best = each;
    return best;
}

ferry_status ring_acquire(engine *owner, ring **acquired, int64_t bytes) {
    pthread_mutex_lock(&owner->lock);
    while (!(*acquired = largest_free(owner))) pthread_cond_wait(&owner->ring_freed, &owner->lock);
    (*acquired)->busy = true;
    pthread_mutex_unlock(&owner->lock);
    ferry_status status = ring_grow(owner, *acquired, bytes);
    if (status) ring_release(owner, *acquired);
    return status;
}

/* A stream that shares another's ring must wait for that stream too, so it is the last resort. The
 * choice is NULL if other threads are queueing in every ring. */
static ferry_status choose_for_stream(engine *owner, ring **chosen, queue *in) {
    device *target = owner->device;
    ring *const first = owner->rings + MAX_RINGS, *const end = first + MAX_RINGS;
    for (*chosen = first; *chosen < end; ++*chosen)
        if (!(*chosen)->busy && (*chosen)->last_stream == in) return FERRY_OK;
    for (*chosen = first; *chosen < end; ++*chosen) {
        bool is_free = !(*chosen)->busy;
        if (is_free && (*chosen)->last_use)
            TRY(target->backend->event_poll(target, (*chosen)->last_use, &is_free));
        if (is_free) return FERRY_OK;
    }
    for (int tries = 0; tries < MAX_RINGS; tries++) {
        owner->next_shared = (owner->next_shared + 1) % MAX_RINGS;
        if (!(*chosen = &first[owner->next_shared])->busy) return FERRY_OK;
    }
    *chosen = NULL;
    return FERRY_OK;
}

static ferry_status follow_last_use(engine *owner, ring *self, queue *in, bool *is_idle) {
    device *target = owner->device;
    self->last_stream = in;
    *is_idle = !self->last_use;
    if (*is_idle) return target->backend->event_create(target, &self->last_use);
    TRY(target->backend->event_poll(target, self->last_use, is_idle));
    return *is_idle ? FERRY_OK : target->backend->queue_wait(target, in, self->last_use);
}

ferry_status ring_acquire_queued(engine *owner, ring **acquired, int64_t bytes, queue *in,
                                 bool *is_idle) {
    pthread_mutex_lock(&owner->lock);
    ferry_status status;
    while (!(status = choose_for_stream(owner, acquired, in)) && !*acquired)
        pthread_cond_wait(&owner->ring_freed, &owner->lock);
    if (!status) (*acquired)->busy = true;
    pthread_mutex_unlock(&owner->lock);
    TRY(status);
    status = ring_grow(owner, *acquired, bytes);
    if (!status) status = follow_last_use(owner, *acquired, in, is_idle);
    if (status) ring_release(owner, *acquired);
    return status;
}

void ring_release(engine *owner, ring *self) {
    pthread_mutex_lock(&owner->lock);
    self->busy = false;
    pthread_cond_broadcast(&owner->ring_freed);
    pthread_mutex_unlock(&owner->lock);
}

static ferry_status drop_staging(engine *owner, ring *self, queue *after) {
    char *staging = self->staging;
    owner->staging_bytes -= self->staging_bytes;
    self->staging = NULL;
    self->staging_bytes = 0;
    return staging ? owner->device->backend->release(owner->device, staging, after) : FERRY_OK;
}

ferry_status ring_need_staging(engine *owner, ring *self, int64_t bytes, queue *after) {
    if (self->staging_bytes >= bytes) return FERRY_OK;
    TRY(drop_staging(owner, self, after));
    void *memory;
    TRY(device_allocate(owner->device, &memory, (size_t)bytes));
    self->staging = memory;
    self->staging_bytes = bytes;
    owner->staging_bytes += bytes;
    return FERRY_OK;
}

ferry_status ring_need_pipeline(engine *owner, ring *self) {
    device *target = owner->device;
    const backend *calls = target->backend;
    for (int i = 0; i < RING_QUEUES; i++)
        if (!self->queues[i]) TRY(calls->queue_create(target, &self->queues[i]));
    for (int i = 0; i < RING_EVENTS; i++)
        if (!self->events[i]) TRY(calls->event_create(target, &self->events[i]));
    return self->probe ? FERRY_OK : calls->event_create(target, &self->probe);
}

void ring_destroy(engine *owner, ring *self) {
    device *target = owner->device;
    const backend *calls = target->backend;
    drop_staging(owner, self, NULL);
    owner->pinned_bytes -= self->pinned_bytes;
    if (self->last_use) calls->event_destroy(target, self->last_use);
    for (int i = 0; i < RING_EVENTS; i++)
        if (self->events[i]) calls->event_destroy(target, self->events[i]);
    if (self->probe) calls->event_destroy(target, self->probe);
    for (int i = 0; i < RING_QUEUES; i++)
        if (self->queues[i]) calls->queue_destroy(target, self->queues[i]);
    for (int i = 0; i < self->pinned_count; i++) calls->unpin(target, self->pinned[i]);
}

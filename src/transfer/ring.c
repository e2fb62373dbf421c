/* The engine's rings. Pinning is slow, so a ring starts small, grows on demand and is kept. */
#include "transfer/transfer.h"

static int64_t size_for(const engine *owner, int64_t bytes) {
    static const int64_t steps[RING_SIZES - 1] = {(int64_t)512 * KIB, (int64_t)2 * MIB};
    for (int i = 0; i < RING_SIZES - 1; i++)
        if (bytes <= steps[i]) return min64(steps[i], owner->ring_bytes);
    return owner->ring_bytes;
}

static ferry_status grow(engine *owner, ring *self, int64_t bytes) {
    device *target = owner->device;
    if (!self->queues[0]) TRY(target->backend->queue_create(target, &self->queues[0]));
    if (!bytes || (bytes = size_for(owner, bytes)) <= self->bytes) return FERRY_OK;
    const int64_t total = bytes + bytes / NARROW_BLOCK_BYTES * (int64_t)sizeof(narrow_header);
    void *memory;
    TRY(target->backend->pin(target, &memory, (size_t)total));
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
    ferry_status status = grow(owner, *acquired, bytes);
    if (status) ring_release(owner, *acquired);
    return status;
}

void ring_release(engine *owner, ring *self) {
    pthread_mutex_lock(&owner->lock);
    self->busy = false;
    pthread_cond_signal(&owner->ring_freed);
    pthread_mutex_unlock(&owner->lock);
}

static ferry_status drop_staging(engine *owner, ring *self) {
    char *staging = self->staging;
    owner->staging_bytes -= self->staging_bytes;
    self->staging = NULL;
    self->staging_bytes = 0;
    return staging ? owner->device->backend->release(owner->device, staging, NULL) : FERRY_OK;
}

ferry_status ring_need_staging(engine *owner, ring *self, int64_t bytes) {
    if (self->staging_bytes >= bytes) return FERRY_OK;
    TRY(drop_staging(owner, self));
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
    if (!self->probe_queue) TRY(calls->queue_create(target, &self->probe_queue));
    return self->probe ? FERRY_OK : calls->event_create(target, &self->probe);
}

void ring_destroy(engine *owner, ring *self) {
    device *target = owner->device;
    const backend *calls = target->backend;
    drop_staging(owner, self);
    for (int i = 0; i < RING_EVENTS; i++)
        if (self->events[i]) calls->event_destroy(target, self->events[i]);
    if (self->probe) calls->event_destroy(target, self->probe);
    for (int i = 0; i < RING_QUEUES; i++)
        if (self->queues[i]) calls->queue_destroy(target, self->queues[i]);
    if (self->probe_queue) calls->queue_destroy(target, self->probe_queue);
    for (int i = 0; i < self->pinned_count; i++) calls->unpin(target, self->pinned[i]);
}

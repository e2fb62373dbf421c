#include "context/buffer.h"

#include "base/error.h"
#include "base/wait.h"

#include <stdlib.h>

enum { BUSY_NOWHERE, BUSY_ANYWHERE };

ferry_status buffer_create(device_buffer **created, const ferry_work *work, int64_t bytes,
                           device_buffer *parent) {
    *created = NULL;
    device_buffer *self = calloc(1, sizeof *self);
    if (!self) return FAIL_HOST_MEMORY("a device buffer");
    const ferry_status status =
        bytes ? memory_allocate(&work->context->memory, &self->block, bytes) : FERRY_OK;
    if (status) {
        free(self);
        return status;
    }
    atomic_init(&self->owners, 1);
    self->context = context_retain(work->context);
    self->parent = parent ? buffer_retain(parent) : NULL;
    *created = self;
    return FERRY_OK;
}

device_buffer *buffer_retain(device_buffer *self) {
    atomic_fetch_add(&self->owners, 1);
    return self;
}

void buffer_expose(device_buffer *self) {
    self->busy_in = BUSY_ANYWHERE;
}

static ferry_status record_in(device *target, event **mark, queue *in) {
    event *created;
    TRY(target->backend->event_create(target, &created));
    const ferry_status status = target->backend->event_record(target, created, in);
    if (status)
        target->backend->event_destroy(target, created);
    else
        *mark = created;
    return status;
}

ferry_status buffer_mark_ready(device_buffer *self, const ferry_work *work) {
    return record_in(work_device(work), &self->ready, work->stream);
}

/* A handle such as cudaStreamPerThread names another stream on each thread. */
static void note_work_in(device_buffer *self, queue *stream) {
    const uintptr_t place = stream ? (uintptr_t)stream ^ (uintptr_t)pthread_self() : BUSY_ANYWHERE;
    uintptr_t earlier = BUSY_NOWHERE;
    if (!atomic_compare_exchange_strong(&self->busy_in, &earlier, place) && earlier != place)
        buffer_expose(self);
}

/* Returns the parent, whose share the caller now holds. */
static device_buffer *free_host_side(device_buffer *self) {
    device_buffer *parent = self->parent;
    if (self->release) self->release(self->owner);
    context_release(self->context);
    free(self);
    return parent;
}

static ferry_status release_after(device_buffer *self, queue *after) {
    device *target = self->context->device;
    if (self->ready) target->backend->event_destroy(target, self->ready);
    if (self->last_use) target->backend->event_destroy(target, self->last_use);
    return memory_release(&self->context->memory, self->block, after);
}

/* Someone else's memory cannot be freed in a queue's order, so the buffer lives on until the device
 * has passed the fence. On an idle device that is worth a moment's wait. */
static ferry_status await_last_use(device_buffer *self, bool *is_over) {
    device *target = self->context->device;
    int64_t deadline = 0;
    if (!self->last_use) {
        queue *fenced;
        TRY(memory_fence(&self->context->memory, &fenced, self->block));
        TRY(record_in(target, &self->last_use, fenced));
        deadline = clock_nanoseconds() + IDLE_FENCE_NANOSECONDS;
    }
    do {
        TRY(target->backend->event_poll(target, self->last_use, is_over));
    } while (!*is_over && clock_nanoseconds() < deadline);
    return FERRY_OK;
}

/* Sets `is_ended` if it got as far as freeing. */
static ferry_status free_without_waiting(device_buffer *self, bool *is_ended) {
    ferry_work work;
    TRY(work_enter(&work, self->context, &(ferry_options){0}, STREAM_ALWAYS_QUEUE));
    queue *after = NULL;
    bool is_over = true;
    ferry_status status = FERRY_OK;
    if (self->release)
        status = await_last_use(self, &is_over);
    else if (self->block.address)
        status = memory_fence(&self->context->memory, &after, self->block);
    *is_ended = !status && is_over;
    return work_leave(&work, *is_ended ? release_after(self, after) : status);
}

static ferry_status free_in_turn(device_buffer *self, queue *stream, bool *is_ended) {
    const bool must_wait = self->release != NULL;
    ferry_work work;
    TRY(work_enter(&work, self->context, &(ferry_options){.stream = stream},
                   must_wait ? STREAM_WAIT : STREAM_QUEUE));
    *is_ended = true;
    return work_leave(&work, release_after(self, work.waits || must_wait ? NULL : stream));
}

/* Leaves `is_ended` false, having freed nothing, if it cannot free yet. */
static ferry_status free_device_side(device_buffer *self, queue *stream, bool *is_ended) {
    memory_store *memory = &self->context->memory;
    if (memory->device->backend->is_lost(memory->device)) {
        memory->device->backend->discard(memory->device, self->block.address);
        memory_forget(memory, self->block);
        *is_ended = true;
        return FERRY_OK;
    }
    const ferry_status status = !stream && memory_can_fence(memory)
                                    ? free_without_waiting(self, is_ended)
                                    : free_in_turn(self, stream, is_ended);
    if (*is_ended || !status || status == FERRY_ERROR_CAPTURE) return status;

    /* The stream was wrong, or a kernel has failed. The memory still goes back if it can. */
    saved_error failure;
    error_save(&failure, status);
    free_in_turn(self, NULL, is_ended);
    if (!*is_ended) memory_forget(memory, self->block);
    *is_ended = true;
    return error_restore(&failure);
}

/* A destructor or a deleter cannot try again later, so Ferry does that for it. */
static void postpone(device_buffer *self) {
    /* Once the buffer is in the list, another thread may end it. */
    ferry_context *context = context_retain(self->context);
    self->next_postponed = context->postponed;
    while (!atomic_compare_exchange_weak(&context->postponed, &self->next_postponed, self))
        continue;
    context_defer(context);
    context_release(context);
}

static ferry_status drop_owner(device_buffer *self, queue *stream);

static ferry_status end_or_postpone(device_buffer *self, queue *stream) {
    bool is_ended = false;
    const ferry_status status = free_device_side(self, stream, &is_ended);
    if (!is_ended) {
        postpone(self);
        return status;
    }
    device_buffer *parent = free_host_side(self);
    if (!parent) return status;
    if (stream) note_work_in(parent, status ? NULL : stream);
    const ferry_status of_parent = drop_owner(parent, stream);
    return of_parent ? of_parent : status;
}

void buffer_end_postponed(ferry_context *context) {
    if (!context->postponed) return;
    for (device_buffer *each = atomic_exchange(&context->postponed, NULL), *next; each;
         each = next) {
        next = each->next_postponed;
        end_or_postpone(each, NULL);
    }
}

static ferry_status drop_owner(device_buffer *self, queue *stream) {
    if (atomic_fetch_sub(&self->owners, 1) > 1) return FERRY_OK;
    if (self->busy_in == BUSY_ANYWHERE) stream = NULL;
    /* Only a free that follows the whole device shows that no capture is under way. */
    ferry_context *owing =
        !stream && self->context->postponed ? context_retain(self->context) : NULL;
    const ferry_status status = end_or_postpone(self, stream);
    if (owing && !status) buffer_end_postponed(owing);
    context_release(owing);
    return status;
}

ferry_status buffer_free(device_buffer *self, queue *stream) {
    note_work_in(self, stream);
    return drop_owner(self, stream);
}

ferry_status buffer_discard(device_buffer *self) {
    if (!self || atomic_fetch_sub(&self->owners, 1) > 1) return FERRY_OK;
    if (self->busy_in != BUSY_NOWHERE) return end_or_postpone(self, NULL);
    const ferry_status status = release_after(self, NULL);
    const ferry_status of_parent = buffer_discard(free_host_side(self));
    return of_parent ? of_parent : status;
}

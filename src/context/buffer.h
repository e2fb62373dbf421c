/* Device memory with a count of owners. Arrays, deep copies and batches all keep theirs in one, and
 * several may share one. It alone knows when memory may go back: after the work that uses it, never
 * during a capture, and not at all after a reset. */
#ifndef CONTEXT_BUFFER_H
#define CONTEXT_BUFFER_H

#include "context/context.h"

typedef struct device_buffer {
    atomic_int owners;
    ferry_context *context;
    memory_block block;           /* its own allocation, which may be empty */
    struct device_buffer *parent; /* whose memory it uses too; or NULL */
    /* Called when it ends and no work uses it, to let go of memory that is someone else's. */
    void (*release)(void *owner);
    void *owner;
    /* Where the owners that have let go may still have work: nowhere, one stream, or anywhere. */
    _Atomic uintptr_t busy_in;
    event *ready;    /* see ferry_mark_ready; or NULL */
    event *last_use; /* after which `release` is called, once a guest has freed it; or NULL */
    struct device_buffer *next_postponed;
} device_buffer;

/* Makes a buffer of `bytes`, which may be 0, that is usable at once in any queue. It retains
 * `parent`, which may be NULL. */
ferry_status buffer_create(device_buffer **created, const ferry_work *work, int64_t bytes,
                           device_buffer *parent);
device_buffer *buffer_retain(device_buffer *self);
/* Says that work in any stream may use it, so that its end must wait for the whole device. */
void buffer_expose(device_buffer *self);

/* ferry_mark_ready, for the work's stream. */
ferry_status buffer_mark_ready(device_buffer *self, const ferry_work *work);

/* Drops an owner whose work is in `stream`, or with NULL anywhere on the device. The owner is gone
 * whatever the status. Call it outside a ferry_work. */
ferry_status buffer_free(device_buffer *self, queue *stream);
/* Drops an owner that has no work left on the device, inside a ferry_work. NULL is ignored. */
ferry_status buffer_discard(device_buffer *self);
/* Ends those that it can of the buffers that were freed during a capture, or by a guest before
 * their last use. They keep their context alive. */
void buffer_end_postponed(ferry_context *context);

#endif

/* Scratch memory: device blocks that a context lends to one call at a time and keeps in between, so
 * that repeating a call allocates nothing. A block whose last work is still queued is lent again
 * only in that same stream, so no stream waits for another. There are therefore at most as many
 * blocks as there were streams busy at once.
 *
 * A graph may replay at any time and in any stream, so a block that captured work has used is lent
 * again only to later calls in that stream of that capture, until the graph's hold on it ends. */
#include "array/index.h"
#include "base/error.h"
#include "context/hold.h"

#include <inttypes.h>
#include <stdlib.h>

typedef struct scratch_pool {
    ferry_annex annex;
    device *device;
    pthread_mutex_t lock;
    ferry_scratch *first; /* of the blocks that are not lent */
} scratch_pool;

struct ferry_scratch {
    scratch_pool *pool;
    ferry_scratch *next;
    void *memory;
    int64_t bytes;
    uintptr_t busy_in; /* the stream_key of its last work, or 0 if that is known to be done */
    event *done;       /* recorded after that work, unless it was captured */
    ferry_hold *holds; /* of the one graph that it was captured into; or NULL */
};

/* The `busy_in` of a graph's table, which not even that graph's later calls may write. */
enum { NO_STREAM_KEY = 1 };

/* Mostly tells streams apart: cudaStreamPerThread names another one on each thread. */
static uintptr_t stream_key(const ferry_work *work) {
    return (uintptr_t)work->stream ^ (uintptr_t)pthread_self();
}

static ferry_status poll_block(ferry_scratch *block) {
    device *target = block->pool->device;
    bool is_done = true;
    if (block->holds)
        is_done = !ferry_is_held(&block->holds);
    else if (block->busy_in)
        TRY(target->backend->event_poll(target, block->done, &is_done));
    if (is_done) block->busy_in = 0;
    return FERRY_OK;
}

/* Frees after the work now in `after`; with NULL, nothing uses the block any more. */
static ferry_status free_block(ferry_scratch *block, queue *after) {
    device *target = block->pool->device;
    if (block->done) target->backend->event_destroy(target, block->done);
    const ferry_status status = target->backend->release(target, block->memory, after);
    free(block);
    return status;
}

static void keep_block(ferry_scratch *block) {
    scratch_pool *pool = block->pool;
    pthread_mutex_lock(&pool->lock);
    block->next = pool->first;
    pool->first = block;
    pthread_mutex_unlock(&pool->lock);
}

static void trim_pool(ferry_annex *annex) {
    scratch_pool *self = (scratch_pool *)annex;
    ferry_scratch *unheld = NULL;
    pthread_mutex_lock(&self->lock);
    for (ferry_scratch **link = &self->first, *block; (block = *link);) {
        if (block->holds) poll_block(block);
        if (block->holds) {
            link = &block->next;
            continue;
        }
        *link = block->next;
        block->next = unheld;
        unheld = block;
    }
    pthread_mutex_unlock(&self->lock);
    for (ferry_scratch *block = unheld, *next; block; block = next) {
        next = block->next;
        /* Its stream may have been destroyed, so only the event can tell when the work is done. */
        if (block->busy_in) self->device->backend->event_wait(self->device, block->done);
        free_block(block, NULL);
    }
}

/* A context outlives its arrays, so a graph that still holds a block may not be launched again. But
 * a replay may be under way. */
static void close_pool(ferry_annex *annex, int is_lost) {
    scratch_pool *self = (scratch_pool *)annex;
    if (!is_lost) trim_pool(annex);
    if (!is_lost && self->first) self->device->backend->wait(self->device, NULL);
    for (ferry_scratch *block = self->first, *next; block; block = next) {
        next = block->next;
        ferry_drop_holds(&block->holds);
        if (!is_lost) {
            free_block(block, NULL);
            continue;
        }
        self->device->backend->discard(self->device, block->memory);
        free(block);
    }
    pthread_mutex_destroy(&self->lock);
    free(self);
}

static ferry_status open_pool(ferry_annex **annex, const ferry_work *work) {
    scratch_pool *self = calloc(1, sizeof *self);
    if (!self) return FAIL_HOST_MEMORY("scratch memory");
    self->annex = (ferry_annex){.trim = trim_pool, .close = close_pool};
    self->device = work_device(work);
    pthread_mutex_init(&self->lock, NULL);
    *annex = &self->annex;
    return FERRY_OK;
}

/* Whether work in the stream that has this key would run after all the block's earlier work. */
static ferry_status is_next_in_line(bool *is_next, ferry_scratch *block, const ferry_work *work,
                                    uintptr_t key) {
    *is_next = block->busy_in == key && key != NO_STREAM_KEY && !block->holds == !work->is_captured;
    return *is_next && block->holds ? hold_find(is_next, &block->holds, work) : FERRY_OK;
}

/* Takes a block that the work may use out of the pool: one of `bytes` or more if there is one, or
 * else a smaller one, or NULL. Captured work cannot free a block that is too small, and would keep
 * one that is much too large from the calls that need it. */
static ferry_status take_block(ferry_scratch **taken, scratch_pool *self, const ferry_work *work,
                               int64_t bytes, uintptr_t key) {
    ferry_status status = FERRY_OK;
    ferry_scratch **found = NULL;
    pthread_mutex_lock(&self->lock);
    for (ferry_scratch **link = &self->first; *link && !status; link = &(*link)->next) {
        ferry_scratch *block = *link;
        bool is_next;
        status = is_next_in_line(&is_next, block, work, key);
        if (!status && !is_next) status = poll_block(block);
        if (!is_next && block->busy_in) continue;
        if (work->is_captured && (block->bytes < bytes || (!is_next && block->bytes > 2 * bytes)))
            continue;
        found = link;
        if (block->bytes >= bytes) break;
    }
    *taken = found && !status ? *found : NULL;
    if (*taken) *found = (*taken)->next;
    pthread_mutex_unlock(&self->lock);
    return status;
}

static ferry_status create_block(ferry_scratch **created, scratch_pool *self,
                                 const ferry_work *work, int64_t bytes) {
    ferry_scratch *block = calloc(1, sizeof *block);
    if (!block) return FAIL_HOST_MEMORY("scratch memory");
    *block = (ferry_scratch){.pool = self, .bytes = bytes};
    /* Making room waits for the device, which would spoil a capture. */
    ferry_status status =
        work->is_captured
            ? self->device->backend->allocate(self->device, &block->memory, (size_t)bytes)
            : device_allocate(self->device, &block->memory, (size_t)bytes);
    if (status == FERRY_ERROR_DEVICE_MEMORY)
        status = FAIL(status, "out of device memory: %" PRId64 " bytes of scratch are needed%s",
                      bytes, work->is_captured ? "; call ferry_trim before the capture" : "");
    if (status) {
        free(block);
        return status;
    }
    *created = block;
    if (self->device->backend->is_host || work->is_captured) return FERRY_OK;
    /* cuFFT loads the padding after a real row, though it ignores it. compute-sanitizer would
     * report that as a read of uninitialised memory. */
    return fill_memory(work, block->memory, bytes, "", 1, work->stream);
}

static ferry_status borrow(ferry_scratch **scratch, const ferry_work *work, int64_t bytes,
                           uintptr_t key) {
    *scratch = NULL;
    ferry_annex *annex;
    ferry_scratch *block;
    TRY(ferry_annex_of(&annex, work, open_pool));
    TRY(take_block(&block, (scratch_pool *)annex, work, bytes, key));
    /* A new stream, or one of another CUDA context, may have the key of the block's last one. */
    device *target = work_device(work);
    ferry_status status = block && block->busy_in && !work->is_captured
                              ? target->backend->queue_wait(target, work->stream, block->done)
                              : FERRY_OK;
    if (!status && block && block->bytes < bytes) {
        TRY(free_block(block, block->busy_in ? work->stream : NULL));
        block = NULL;
    }
    if (!block) status = create_block(&block, (scratch_pool *)annex, work, bytes);
    if (!status) status = ferry_hold_for_graph(&block->holds, work);
    if (block && block->holds) block->busy_in = key;
    if (status)
        ferry_scratch_return(block, work, status);
    else
        *scratch = block;
    return status;
}

ferry_status ferry_scratch_borrow(ferry_scratch **scratch, char **memory, const ferry_work *work,
                                  int64_t bytes) {
    TRY(borrow(scratch, work, bytes, stream_key(work)));
    *memory = (*scratch)->memory;
    return FERRY_OK;
}

static ferry_status mark_busy(ferry_scratch *block, const ferry_work *work) {
    device *target = block->pool->device;
    if (!block->done) TRY(target->backend->event_create(target, &block->done));
    TRY(target->backend->event_record(target, block->done, work->stream));
    block->busy_in = stream_key(work);
    return FERRY_OK;
}

static ferry_status mark_or_wait(ferry_scratch *block, const ferry_work *work,
                                 ferry_status status) {
    block->busy_in = 0;
    if (!status && !work->waits) status = mark_busy(block, work);
    if (block->busy_in) return status;
    saved_error failure;
    if (status) error_save(&failure, status);
    const ferry_status waited = work_wait(work, work->stream);
    return status ? error_restore(&failure) : waited;
}

ferry_status ferry_scratch_return(ferry_scratch *scratch, const ferry_work *work,
                                  ferry_status status) {
    if (!scratch) return status;
    if (!work->is_captured) status = mark_or_wait(scratch, work, status);
    keep_block(scratch);
    return status;
}

static ferry_status send_in(queue *stream, char *place, const ferry_work *work, const void *table,
                            int64_t bytes) {
    return ferry_memcpy(place, table, (size_t)bytes,
                        &(ferry_options){.stream = stream, .context = work->context});
}

static ferry_status send_outside_capture(char *place, const ferry_work *work, const void *table,
                                         int64_t bytes) {
    device *target = work_device(work);
    queue *own;
    TRY(target->backend->queue_create(target, &own));
    ferry_status status = send_in(own, place, work, table, bytes);
    if (!status) status = work_wait(work, own);
    target->backend->queue_destroy(target, own);
    return status;
}

ferry_status ferry_scratch_send(char **place, const ferry_work *work, const void *table,
                                int64_t bytes) {
    if (!work->is_captured) return send_in(work->stream, *place, work, table, bytes);
    ferry_scratch *block;
    TRY(borrow(&block, work, bytes, NO_STREAM_KEY));
    *place = block->memory;
    return ferry_scratch_return(block, work, send_outside_capture(*place, work, table, bytes));
}

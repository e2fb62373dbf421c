/* Scratch memory: device blocks that a context lends to one call at a time and keeps in between, so
 * that repeating a call allocates nothing. A block whose last work is still queued is lent again
 * only in that same stream, so no stream waits for another. There are therefore at most as many
 * blocks as there were streams busy at once. */
#include "array/index.h"
#include "base/error.h"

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
    event *done;       /* recorded after that work */
};

/* Mostly tells streams apart: cudaStreamPerThread names another one on each thread. */
static uintptr_t stream_key(const ferry_work *work) {
    return (uintptr_t)work->stream ^ (uintptr_t)pthread_self();
}

static ferry_status poll_block(ferry_scratch *block) {
    device *target = block->pool->device;
    bool is_done = true;
    if (block->busy_in) TRY(target->backend->event_poll(target, block->done, &is_done));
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

static void empty_pool(scratch_pool *self, bool is_lost) {
    pthread_mutex_lock(&self->lock);
    ferry_scratch *first = self->first;
    self->first = NULL;
    pthread_mutex_unlock(&self->lock);
    for (ferry_scratch *block = first, *next; block; block = next) {
        next = block->next;
        if (is_lost) {
            self->device->backend->discard(self->device, block->memory);
            free(block);
            continue;
        }
        /* Its stream may have been destroyed, so only the event can tell when the work is done. */
        if (block->busy_in) self->device->backend->event_wait(self->device, block->done);
        free_block(block, NULL);
    }
}

static void trim_pool(ferry_annex *annex) {
    empty_pool((scratch_pool *)annex, false);
}

static void close_pool(ferry_annex *annex, int is_lost) {
    scratch_pool *self = (scratch_pool *)annex;
    empty_pool(self, is_lost);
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

/* Takes a block that the work may use out of the pool: one of `bytes` or more if there is one, or
 * else a smaller one, or NULL. */
static ferry_status take_block(ferry_scratch **taken, scratch_pool *self, const ferry_work *work,
                               int64_t bytes) {
    ferry_status status = FERRY_OK;
    ferry_scratch **found = NULL;
    pthread_mutex_lock(&self->lock);
    for (ferry_scratch **link = &self->first; *link && !status; link = &(*link)->next) {
        const bool is_ordered = (*link)->busy_in == stream_key(work);
        if (!is_ordered) status = poll_block(*link);
        if (!is_ordered && (*link)->busy_in) continue;
        found = link;
        if ((*link)->bytes >= bytes) break;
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
    ferry_status status = device_allocate(self->device, &block->memory, (size_t)bytes);
    if (status == FERRY_ERROR_DEVICE_MEMORY)
        status =
            FAIL(status, "out of device memory: %" PRId64 " bytes of scratch are needed", bytes);
    if (status) {
        free(block);
        return status;
    }
    *created = block;
    if (self->device->backend->is_host) return FERRY_OK;
    /* cuFFT loads the padding after a real row, though it ignores it. compute-sanitizer would
     * report that as a read of uninitialised memory. */
    return fill_memory(work, block->memory, bytes, "", 1, work->stream);
}

ferry_status ferry_scratch_borrow(ferry_scratch **scratch, char **memory, const ferry_work *work,
                                  int64_t bytes) {
    *scratch = NULL;
    ferry_annex *annex;
    ferry_scratch *block;
    TRY(ferry_annex_of(&annex, work, open_pool));
    TRY(take_block(&block, (scratch_pool *)annex, work, bytes));
    /* A new stream, or one of another CUDA context, may have the key of the block's last one. */
    device *target = work_device(work);
    ferry_status status = block && block->busy_in
                              ? target->backend->queue_wait(target, work->stream, block->done)
                              : FERRY_OK;
    if (!status && block && block->bytes < bytes) {
        TRY(free_block(block, block->busy_in ? work->stream : NULL));
        block = NULL;
    }
    if (!block) status = create_block(&block, (scratch_pool *)annex, work, bytes);
    if (status) return ferry_scratch_return(block, work, status);
    *scratch = block;
    *memory = block->memory;
    return FERRY_OK;
}

static ferry_status mark_busy(ferry_scratch *block, const ferry_work *work) {
    device *target = block->pool->device;
    if (!block->done) TRY(target->backend->event_create(target, &block->done));
    TRY(target->backend->event_record(target, block->done, work->stream));
    block->busy_in = stream_key(work);
    return FERRY_OK;
}

ferry_status ferry_scratch_return(ferry_scratch *scratch, const ferry_work *work,
                                  ferry_status status) {
    if (!scratch) return status;
    scratch->busy_in = 0;
    if (!status && !work->waits) status = mark_busy(scratch, work);
    if (!scratch->busy_in) {
        saved_error failure;
        if (status) error_save(&failure, status);
        const ferry_status waited = work_wait(work, work->stream);
        status = status ? error_restore(&failure) : waited;
    }
    scratch_pool *pool = scratch->pool;
    pthread_mutex_lock(&pool->lock);
    scratch->next = pool->first;
    pool->first = scratch;
    pthread_mutex_unlock(&pool->lock);
    return status;
}

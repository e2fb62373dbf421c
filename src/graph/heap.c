#include "graph/heap.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { HEADER_BYTES = CACHE_LINE, HUGE_PAGE_BYTES = 2 * MIB };

/* Faulting in small pages would take longer than the traversal that fills them. */
void *heap_allocate(counted_heap *self, int64_t bytes) {
    bytes += HEADER_BYTES;
    const bool is_huge = bytes >= HUGE_PAGE_BYTES;
    void *block;
    if (posix_memalign(&block, is_huge ? HUGE_PAGE_BYTES : CACHE_LINE, (size_t)bytes)) return NULL;
    if (is_huge) madvise(block, (size_t)bytes, MADV_HUGEPAGE);
    *(int64_t *)block = bytes;
    atomic_raise(&self->peak_bytes, atomic_fetch_add(&self->held_bytes, bytes) + bytes);
    return (char *)block + HEADER_BYTES;
}

static void touch_pages(void *memory, int64_t first, int64_t last) {
    for (int64_t page = first; page < last; page++) ((char *)memory)[page * HUGE_PAGE_BYTES] = 0;
}

/* Each thread faults in pages of its own first. Otherwise all would write to the same new huge
 * page, and wait while one of them has it cleared. */
void heap_fault_in(void *first, int64_t bytes, const workers *pool) {
    workers_for(pool, divide_up(bytes, HUGE_PAGE_BYTES), 1, touch_pages, first);
}

void *heap_allocate_shared(counted_heap *self, int64_t bytes, const workers *pool) {
    void *memory = heap_allocate(self, bytes);
    if (memory) heap_fault_in(memory, bytes, pool);
    return memory;
}

void heap_free(counted_heap *self, void *memory) {
    if (!memory) return;
    void *block = (char *)memory - HEADER_BYTES;
    self->held_bytes -= *(int64_t *)block;
    free(block);
}

bool arena_grow(arena *self, int64_t bytes) {
    const int64_t overhead = HEADER_BYTES + (int64_t)sizeof(arena_chunk);
    const int64_t usual = clamp64(self->total_bytes, FIRST_CHUNK_BYTES, HUGE_PAGE_BYTES);
    const int64_t room = max64(bytes, usual - overhead);
    arena_chunk *added = heap_allocate(self->heap, (int64_t)sizeof *added + room);
    if (!added) return false;
    *added = (arena_chunk){self->newest, 0};
    self->newest = added;
    self->room_bytes = room;
    self->total_bytes += room + overhead;
    return true;
}

void arena_adopt(arena *self, arena *other) {
    arena_chunk **end = &self->newest;
    while (*end) end = &(*end)->older;
    *end = other->newest;
    *other = (arena){.heap = other->heap};
}

void arena_free(arena *self) {
    for (arena_chunk *chunk = self->newest, *older; chunk; chunk = older) {
        older = chunk->older;
        heap_free(self->heap, chunk);
    }
    *self = (arena){.heap = self->heap};
}

typedef struct collection {
    collect_job job;
    int64_t *counts; /* of each share's items, and then of those before it */
    char *items;
} collection;

static void produce_shares(void *user, int64_t first, int64_t last) {
    const collection *self = user;
    const collect_job *job = &self->job;
    for (int64_t share = first; share < last; share++) {
        char *items = self->items ? self->items + self->counts[share] * job->item_bytes : NULL;
        const int64_t count = job->produce(items, job->user, share * job->share,
                                           min64((share + 1) * job->share, job->inputs));
        if (!items) self->counts[share] = count;
    }
}

ferry_status heap_collect(counted_heap *self, void **items, int64_t *count, collect_job job,
                          const workers *pool) {
    const int64_t shares = divide_up(job.inputs, job.share);
    collection work = {job, heap_allocate(self, shares * (int64_t)sizeof(int64_t)), NULL};
    if (!work.counts) return FAIL_BOOKKEEPING();
    workers_for(pool, shares, 1, produce_shares, &work);
    *count = 0;
    for (int64_t share = 0; share < shares; share++) {
        const int64_t own = work.counts[share];
        work.counts[share] = *count;
        *count += own;
    }
    *items = work.items = heap_allocate_shared(self, (*count + 1) * job.item_bytes, pool);
    if (work.items) workers_for(pool, shares, 1, produce_shares, &work);
    heap_free(self, work.counts);
    return work.items ? FERRY_OK : FAIL_BOOKKEEPING();
}

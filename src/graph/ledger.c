#include "graph/ledger.h"

#include "base/error.h"

#include <stdlib.h>
#include <sys/mman.h>

enum { HEADER_BYTES = CACHE_LINE, HUGE_PAGE_BYTES = 2 * MIB, SMALLEST_CHUNK_BYTES = 4 * KIB };

/* Faulting in small pages would take longer than the walk that fills them. */
void *ledger_allocate(ledger *self, int64_t bytes) {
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

/* Threads that start on neighbouring bytes would all wait for each page in turn. */
void *ledger_allocate_shared(ledger *self, int64_t bytes, const workers *pool) {
    void *memory = ledger_allocate(self, bytes);
    if (memory) workers_for(pool, divide_up(bytes, HUGE_PAGE_BYTES), 1, touch_pages, memory);
    return memory;
}

void ledger_free(ledger *self, void *memory) {
    if (!memory) return;
    void *block = (char *)memory - HEADER_BYTES;
    self->held_bytes -= *(int64_t *)block;
    free(block);
}

bool arena_grow(arena *self, int64_t bytes) {
    const int64_t overhead = HEADER_BYTES + (int64_t)sizeof(arena_chunk);
    const int64_t usual = clamp64(self->total_bytes, SMALLEST_CHUNK_BYTES, HUGE_PAGE_BYTES);
    const int64_t room = max64(bytes, usual - overhead);
    arena_chunk *added = ledger_allocate(self->ledger, (int64_t)sizeof *added + room);
    if (!added) return false;
    *added = (arena_chunk){self->newest, 0};
    self->newest = added;
    self->room_bytes = room;
    self->total_bytes += room + overhead;
    return true;
}

void arena_free(arena *self) {
    for (arena_chunk *chunk = self->newest, *older; chunk; chunk = older) {
        older = chunk->older;
        ledger_free(self->ledger, chunk);
    }
    *self = (arena){.ledger = self->ledger};
}

typedef struct collection {
    production job;
    int64_t *counts; /* of each share's items, and then of those before it */
    char *items;
} collection;

static void produce_shares(void *user, int64_t first, int64_t last) {
    const collection *self = user;
    const production *job = &self->job;
    for (int64_t share = first; share < last; share++) {
        char *items = self->items ? self->items + self->counts[share] * job->item_bytes : NULL;
        const int64_t count = job->produce(items, job->user, share * job->share,
                                           min64((share + 1) * job->share, job->inputs));
        if (!items) self->counts[share] = count;
    }
}

ferry_status ledger_collect(ledger *self, void **items, int64_t *count, production job,
                            const workers *pool) {
    const int64_t shares = divide_up(job.inputs, job.share);
    collection work = {job, ledger_allocate(self, shares * (int64_t)sizeof(int64_t)), NULL};
    if (!work.counts) return FAIL_BOOKKEEPING();
    workers_for(pool, shares, 1, produce_shares, &work);
    *count = 0;
    for (int64_t share = 0; share < shares; share++) {
        const int64_t own = work.counts[share];
        work.counts[share] = *count;
        *count += own;
    }
    *items = work.items = ledger_allocate_shared(self, (*count + 1) * job.item_bytes, pool);
    if (work.items) workers_for(pool, shares, 1, produce_shares, &work);
    ledger_free(self, work.counts);
    return work.items ? FERRY_OK : FAIL_BOOKKEEPING();
}

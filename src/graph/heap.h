/* The host memory of a deep copy's bookkeeping, all of which is counted. */
#ifndef GRAPH_HEAP_H
#define GRAPH_HEAP_H

#include "base/error.h"
#include "base/workers.h"
#include "tuning/graph.h"

typedef struct counted_heap {
    _Atomic int64_t held_bytes, peak_bytes;
} counted_heap;

/* NULL if out of memory. */
void *heap_allocate(counted_heap *self, int64_t bytes);
/* For an array that many threads will fill. */
void *heap_allocate_shared(counted_heap *self, int64_t bytes, const workers *pool);
/* Does that for part of a block from heap_allocate, whose bytes it may change. */
void heap_fault_in(void *first, int64_t bytes, const workers *pool);
void heap_free(counted_heap *self, void *memory);

#define FAIL_BOOKKEEPING() FAIL_HOST_MEMORY("a deep copy's bookkeeping")

/* Memory that one thread takes piece by piece, and that is freed all at once. */
typedef struct arena_chunk {
    struct arena_chunk *older;
    int64_t used_bytes;
    char data[];
} arena_chunk;

typedef struct arena {
    counted_heap *heap;
    arena_chunk *newest;
    int64_t room_bytes; /* in the newest */
    int64_t total_bytes;
} arena;

bool arena_grow(arena *self, int64_t bytes);
/* Takes over all of `other`, which is left empty. */
void arena_adopt(arena *self, arena *other);
void arena_free(arena *self);

/* `bytes` is a multiple of 8. NULL if out of memory. */
static inline void *arena_take(arena *self, int64_t bytes) {
    if (self->room_bytes < bytes && !arena_grow(self, bytes)) return NULL;
    self->room_bytes -= bytes;
    self->newest->used_bytes += bytes;
    return self->newest->data + self->newest->used_bytes - bytes;
}

/* Turns inputs `first` to `last` into items, and returns how many. With NULL it only counts. */
typedef int64_t producer(void *items, const void *user, int64_t first, int64_t last);

typedef struct collect_job {
    producer *produce;
    const void *user;
    int64_t inputs, share; /* each call gets one share of the inputs */
    int64_t item_bytes;
} collect_job;

/* Runs a producer on many threads into one array, in order, with room for one more item. */
ferry_status heap_collect(counted_heap *self, void **items, int64_t *count, collect_job job,
                          const workers *pool);

#endif

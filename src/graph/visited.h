/* The elements that a walk has met: an open-addressing table that threads share, with an entry for
 * each kind and window. It grows only while no thread is in it. */
#ifndef GRAPH_VISITED_H
#define GRAPH_VISITED_H

#include "graph/record.h"

/* In a key's kind: the entry is for a long row, and holds the most elements met at that address. */
enum { VISITED_ROW = 1 << (KIND_BITS - 1) };

enum { PROBE_STEP = 9 }; /* past the page's other windows; odd, so that it reaches every entry */

typedef struct visit {
    _Atomic uint64_t key, bits;
} visit;

typedef struct visited {
    visit *entries;
    int64_t capacity; /* a power of two */
    int64_t most_entries;
    _Alignas(CACHE_LINE) _Atomic int64_t promised; /* entries that threads may add, or have */
} visited;

/* Makes more room, and for at least `entries` in all. The `elements` that those stand for say how
 * much memory it can afford. */
ferry_status visited_grow(visited *self, int64_t entries, int64_t elements, ledger *books,
                          const workers *pool);

FOLDED uint64_t fold_hash(uint64_t a, uint64_t b) {
    __extension__ const unsigned __int128 product =
        (unsigned __int128)(a ^ 0x9e3779b97f4a7c15) * (b ^ 0xd6e8feb86659fd93);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* Elements that are not aligned get windows of their own, which are misaligned alike. */
static inline uint64_t visited_key(uintptr_t address, int kind_number) {
    return record_key(address & ~(uintptr_t)(WINDOW_BYTES - BIT_BYTES), kind_number);
}

static inline uint64_t visited_bit(uintptr_t address) {
    return (uint64_t)1 << address % WINDOW_BYTES / BIT_BYTES;
}

/* The windows of a page get neighbouring entries, since neighbours are met together. */
static inline int64_t visited_home(const visited *self, uint64_t key) {
    const uint64_t window_bits = (uint64_t)7 * WINDOW_BYTES << KIND_BITS;
    const uint64_t page = fold_hash(key & ~window_bits, 0);
    return (int64_t)(page + (key & window_bits) / ((uint64_t)WINDOW_BYTES << KIND_BITS)) &
           (self->capacity - 1);
}

/* For writing, or taking the line from another core would stall the claim. Compilers emit this
 * instruction only for a named processor, but every x86-64 accepts it. */
static inline visit *visited_fetch(const visited *self, int64_t at) {
    visit *entry = &self->entries[at];
#ifdef __x86_64__
    __asm__("prefetchw %0" : : "m"(*(char *)entry));
#else
    __builtin_prefetch(entry, 1);
#endif
    return entry;
}

/* Fetches the likeliest entry, and returns it. */
static inline visit *visited_prefetch(const visited *self, uint64_t key) {
    return visited_fetch(self, visited_home(self, key));
}

/* The same again, once `guess` has arrived: the next entry to probe, if another key has that one.
 */
static inline visit *visited_guess_again(const visited *self, uint64_t key, const visit *guess) {
    const uint64_t found = atomic_load_explicit(&guess->key, memory_order_relaxed);
    const int64_t step = PROBE_STEP & -(int64_t)((found != key) & (found != 0));
    return visited_fetch(self, (guess - self->entries + step) & (self->capacity - 1));
}

/* Finds or adds an entry. `*quota` is the thread's own, and starts at 0. NULL if the table must
 * grow first. */
visit *visited_find(visited *self, uint64_t key, int64_t *quota);

/* The windows as records, which are cut wherever elements lie far apart. */
ferry_status visited_records(record **records, int64_t *count, const visited *self,
                             const schema *kinds, ledger *books, const workers *pool);

#endif

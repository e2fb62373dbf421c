/* What a traversal has met: an open-addressing table that its threads share. It grows only while no
 * thread is using it. Its entries are of three sorts:
 *
 *   a card       the key is its address and a type; the value has a bit for each element met in it
 *   a row        that was claimed as a whole; the key and the value are the halves of its row_name
 *   a checkpoint of a search for a sentinel; the key is its address, and the value the sentinel's
 */
#ifndef GRAPH_VISITED_H
#define GRAPH_VISITED_H

#include "graph/record.h"

/* Bits of a key that no type's number has. */
enum { VISITED_ROW = 1 << (TYPE_BITS - 1), VISITED_CHECKPOINT = 1 << (TYPE_BITS - 2) };
_Static_assert((TYPE_PAGES * TYPES_PER_PAGE) <= VISITED_CHECKPOINT, "types have too many bits");

enum { PROBE_STEP = 9 }; /* past the page's other cards; odd, so that it reaches every entry */

typedef struct visited_entry {
    _Atomic uint64_t key, value;
} visited_entry;

typedef struct visited_table {
    visited_entry *entries;
    int64_t capacity; /* a power of two */
    int64_t most_entries;
    _Alignas(CACHE_LINE) _Atomic int64_t promised; /* entries that threads may add, or have */
} visited_table;

/* Makes more room, and for at least `entries` in all. The more `elements` the traversal has read,
 * the more spare room the table may take. */
ferry_status visited_grow(visited_table *self, int64_t entries, int64_t elements,
                          counted_heap *heap, const workers *pool);

FOLDED uint64_t fold_hash(uint64_t a, uint64_t b) {
    __extension__ const unsigned __int128 product =
        (unsigned __int128)(a ^ 0x9e3779b97f4a7c15) * (b ^ 0xd6e8feb86659fd93);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

/* What tells one row from another is more than a key holds, so its name is a hash of 128 bits. */
typedef struct row_name {
    uint64_t key, check;
} row_name;

static inline void row_name_add(row_name *self, uint64_t value) {
    self->key = fold_hash(self->key, value);
    self->check = fold_hash(value, ~self->check);
}

/* The key keeps an address's lowest bits, so misaligned elements get cards of their own. */
static inline uint64_t card_key(uintptr_t address, int type_number) {
    return record_key(address & ~(uintptr_t)(CARD_BYTES - BIT_BYTES), type_number);
}

static inline uint64_t card_bit(uintptr_t address) {
    return (uint64_t)1 << address % CARD_BYTES / BIT_BYTES;
}

/* The cards of a page get neighbouring entries, since neighbours are met together. */
static inline int64_t visited_home(const visited_table *self, uint64_t key) {
    const uint64_t card_bits = (uint64_t)7 * CARD_BYTES << TYPE_BITS;
    const uint64_t page = fold_hash(key & ~card_bits, 0);
    return (int64_t)(page + (key & card_bits) / ((uint64_t)CARD_BYTES << TYPE_BITS)) &
           (self->capacity - 1);
}

/* Fetches an entry for writing, since a claim would otherwise stall while another core gives up the
 * cache line. Compilers emit prefetchw only for a named processor, but every x86-64 accepts it. */
static inline visited_entry *visited_fetch(const visited_table *self, int64_t at) {
    visited_entry *entry = &self->entries[at];
#ifdef __x86_64__
    __asm__("prefetchw %0" : : "m"(*(char *)entry));
#else
    __builtin_prefetch(entry, 1);
#endif
    return entry;
}

/* Fetches the likeliest entry, and returns it. */
static inline visited_entry *visited_guess(const visited_table *self, uint64_t key) {
    return visited_fetch(self, visited_home(self, key));
}

/* Once `guess` has arrived: if another key has it, fetches and returns the next entry to probe. */
static inline visited_entry *visited_guess_again(const visited_table *self, uint64_t key,
                                                 const visited_entry *guess) {
    const uint64_t found = atomic_load_explicit(&guess->key, memory_order_relaxed);
    const int64_t step = PROBE_STEP & -(int64_t)((found != key) & (found != 0));
    return visited_fetch(self, (guess - self->entries + step) & (self->capacity - 1));
}

/* Finds or adds an entry. `*quota` counts the entries that this thread has reserved, and starts
 * at 0. NULL if the table must grow first. */
visited_entry *visited_find(visited_table *self, uint64_t key, int64_t *quota);

/* The cards as records, which are cut wherever elements lie over `gap_bytes` apart. */
ferry_status visited_records(record_list *records, const visited_table *self, const schema *types,
                             int64_t gap_bytes, counted_heap *heap, const workers *pool);

#endif

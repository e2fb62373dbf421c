/* Records say what a traversal found. A row that it did not read is one record, of any length. The
 * elements that it did read are recorded by the card, or 512 bytes of host memory, that they start
 * in, a bit each. So a heap full of small nodes takes one record for many of them. */
#ifndef GRAPH_RECORD_H
#define GRAPH_RECORD_H

#include "base/sort.h"
#include "graph/heap.h"
#include "graph/schema.h"

enum {
    TYPE_BITS = 16,
    ADDRESS_BITS = 64 - TYPE_BITS,
    LOWEST_ADDRESS = 4096,
    /* A card is a 64-bit mask over host memory, with a bit for every 8 bytes. */
    BIT_BYTES = 8,
    CARD_BYTES = 64 * BIT_BYTES,
    /* Objects that lie this close on the host stay so on the device, with zeros between them. A
     * heap then moves as a few blocks, whose pointers all change by the same amount. */
    KEPT_GAP_BYTES = 64
};

/* Its key is the first element's address, then its type. Its value is, for a traversed type, a bit
 * for each element, BIT_BYTES apart; and for any other, the bytes. */
typedef sort_item record;

typedef struct record_list {
    record *items;
    int64_t count;
} record_list;

static inline uint64_t record_key(uintptr_t address, int type_number) {
    return (uint64_t)address << TYPE_BITS | (uint64_t)type_number;
}

static inline uintptr_t record_address(record self) {
    return self.key >> TYPE_BITS;
}

static inline const row_type *record_type(record self, const schema *types) {
    return schema_type(types, (uint16_t)self.key);
}

static inline int64_t record_bytes(record self, const row_type *own) {
    if (!own->is_traversed) return (int64_t)self.value;
    return (int64_t)(63 - __builtin_clzll(self.value)) * BIT_BYTES + own->size;
}

static inline ferry_status record_keep(arena *records, record item) {
    record *kept = arena_take(records, sizeof *kept);
    if (!kept) return FAIL_BOOKKEEPING();
    *kept = item;
    return FERRY_OK;
}

/* Unsorted records: an array, and the chunks of an arena. */
typedef struct record_source {
    sort_run array;
    const arena_chunk *chunks;
} record_source;

/* Sorts by address, into memory of the heap. Most rows of one type that overlap become one, and
 * leave empty records behind. */
ferry_status records_sort(record_list *sorted, record_source source, const schema *types,
                          counted_heap *heap, const workers *pool);

/* Adds the records of `long_rows` to `kept`, with every overlap merged. Otherwise a row that a
 * million structs share would be copied many times. */
ferry_status records_merge_long(arena *kept, const arena *long_rows, const schema *types,
                                const workers *pool);

#endif

/* What a walk finds. A row that it does not read is one record of any length. The elements that it
 * does read are recorded by the window of host memory they start in, a bit each, so that a heap
 * full of small nodes takes one record for many of them. */
#ifndef GRAPH_RECORD_H
#define GRAPH_RECORD_H

#include "base/sort.h"
#include "graph/ledger.h"
#include "graph/schema.h"

enum {
    KIND_BITS = 16,
    ADDRESS_BITS = 64 - KIND_BITS,
    BIT_BYTES = 8,
    WINDOW_BYTES = 64 * BIT_BYTES,
    /* Objects that lie this close on the host stay so on the device, with zeros between them. A
     * heap then moves as a few blocks, whose pointers all change by the same amount. */
    KEPT_GAP_BYTES = 64
};

/* Its key is the first element's address, then its kind. Its value is, for a walked kind, a bit for
 * each element, BIT_BYTES apart; and for any other, the bytes. */
typedef sort_item record;

static inline uint64_t record_key(uintptr_t address, int kind_number) {
    return (uint64_t)address << KIND_BITS | (uint64_t)kind_number;
}

static inline uintptr_t record_address(record self) {
    return self.key >> KIND_BITS;
}

static inline const kind *record_kind(record self, const schema *kinds) {
    return schema_kind(kinds, (uint16_t)self.key);
}

static inline int64_t record_bytes(record self, const kind *own) {
    if (!own->is_walked) return (int64_t)self.value;
    return (int64_t)(63 - __builtin_clzll(self.value)) * BIT_BYTES + own->size;
}

/* Sorts runs of records by address into one array of the ledger's. Rows of one kind that overlap
 * become one, and leave empty records behind. */
ferry_status records_sort(record **sorted, const sort_run *runs, int64_t run_count,
                          const schema *kinds, ledger *books, const workers *pool);

#endif

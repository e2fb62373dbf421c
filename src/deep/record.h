/* What a walk finds. A row that it does not read is one record of any length. The elements that it
 * does read are recorded by the window of host memory they start in, a bit each, so that a heap
 * full of small nodes takes one record for many of them. */
#ifndef DEEP_RECORD_H
#define DEEP_RECORD_H

#include "deep/ledger.h"
#include "deep/schema.h"

enum {
    KIND_BITS = 16,
    ADDRESS_BITS = 64 - KIND_BITS,
    BIT_BYTES = 8,
    WINDOW_BYTES = 64 * BIT_BYTES,
    /* Objects that lie this close on the host stay so on the device, with zeros between them. A
     * heap then moves as a few blocks, whose pointers all change by the same amount. */
    KEPT_GAP_BYTES = 64
};

typedef struct record {
    uint64_t key; /* the first element's address, then its kind */
    /* For a walked kind, a bit for each element, BIT_BYTES apart. For any other, the bytes. */
    uint64_t shape;
} record;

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
    if (!own->is_walked) return (int64_t)self.shape;
    return (int64_t)(63 - __builtin_clzll(self.shape)) * BIT_BYTES + own->size;
}

typedef struct record_run {
    const record *first;
    int64_t count;
} record_run;

/* Sorts runs of records by address into one array of the ledger's. Rows of one kind that overlap
 * become one, and leave empty records behind. */
ferry_status records_sort(record **sorted, const record_run *runs, int64_t run_count,
                          const schema *kinds, ledger *books, workers *pool);

/* The last of `count` rising keys, `stride` words apart, that is at most `value`; 0 if none is. */
static inline int64_t last_at_most(const uint64_t *keys, int64_t stride, int64_t count,
                                   uint64_t value) {
    int64_t found = 0;
    for (int64_t half; (half = count / 2); count -= half)
        found += keys[(found + half) * stride] <= value ? half : 0;
    return found;
}

#endif

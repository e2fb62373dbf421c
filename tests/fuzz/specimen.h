/* Host data in a form that the fuzzer's bytes choose, with a valid description of it. Each row
 * behind a pointer is a heap block of its exact size, so that a sanitizer sees any stray access. */
#ifndef TESTS_FUZZ_SPECIMEN_H
#define TESTS_FUZZ_SPECIMEN_H

#include "fuzz.h"

typedef struct heap_block {
    char *first;
    size_t bytes;
} heap_block;

typedef struct specimen_axis {
    int64_t rows, *offsets;   /* the running sums of its lengths */
    int64_t step_bytes, room; /* `room` is in entries, for a row that lies inline */
    size_t field_at;          /* in the entry: the next axis's length or end pointer */
} specimen_axis;

typedef struct specimen {
    ferry_host host;
    specimen_axis axes[FERRY_MAX_RANK];
    int64_t count;
    char **elements;   /* by ordinal; element e holds specimen_value(e) */
    char *row_pointer; /* an entry's pointer to some row that has elements, or NULL */
    heap_block *blocks;
    int64_t block_count;
} specimen;

/* It must stay where it is, as its description points at it. */
void specimen_make(specimen *self, fuzz_input *input);
void specimen_free(specimen *self);

/* Writes the value of an ordinal, which every type can hold. */
void specimen_value(void *to, ferry_element element, int64_t ordinal);
void specimen_subscripts(const specimen *self, int64_t *subscripts, int64_t ordinal);

/* Of every byte that it owns. */
uint64_t specimen_hash(const specimen *self);

#endif

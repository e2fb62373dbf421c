/* An output: an array that the kernel fills from a packed source. It is a field in its final
 * arrangement, or an extra. */
#ifndef COLLATE_OUTPUT_H
#define COLLATE_OUTPUT_H

#include "array/array.h"
#include "collate/rule.h"

/* It starts as zeros. */
typedef struct output {
    /* The caller sets these. */
    ferry_array *source;
    const ferry_arrangement *arrangement;
    const ferry_array *counted; /* whose offsets are added to the elements; or NULL */
    ferry_extra *extra;         /* or NULL */
    int64_t item;

    ferry_array *array;
    int64_t widths[FERRY_MAX_RANK]; /* of the source's axes, once padded */
} output;

/* Checks it, and lays out its array, which has no memory yet. An extra of no type gets none. */
ferry_status output_lay_out(output *self, const ferry_work *work);

/* The memory that it needs beside its source's: none if only its shape is new. */
int64_t output_bytes(const output *self);

/* Puts it at `values`, in the allocation that its source has by now. */
void output_place(output *self, char *values);

/* Returns the number of elements to write. */
int64_t output_describe(const output *self, collate_task *task);

#endif

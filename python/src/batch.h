/* The rows of an upload, collected under the GIL so that they can be read without it. */
#ifndef PYTHON_BATCH_H
#define PYTHON_BATCH_H

#include "roster.h"
#include "row.h"

/* A growing array. */
typedef struct column {
    int64_t *items;
    int64_t count, capacity;
} column;

/* A row whose elements are not adjacent, as `strided` holds it. */
typedef struct strided_row {
    int64_t number;
    int64_t packed_at; /* bytes into `packed` */
    int64_t step_bytes[];
} strided_row;

/* It starts as zeros, and batch_release ends it. */
typedef struct batch {
    int depth;                      /* lists above each row; 0 for one array by itself */
    column offsets[FERRY_MAX_RANK]; /* of axes 1 to depth - 1, which count lists' items */
    roster rows;

    row model; /* the first row that has a type, which the others must match; its rank is else 0 */
    int64_t element_bytes;
    int64_t model_index[FERRY_MAX_RANK], index[FERRY_MAX_RANK];
    row_reader reader;

    /* Ferry follows any steps that all rows share. If they differ, the strided rows are packed. */
    int64_t shared_steps[FERRY_MAX_RANK]; /* 0 until a row has shown one */
    bool steps_differ;
    column strided;
    int64_t strided_bytes;
    char *packed;
} batch;

/* `type` is what the rows will be converted to, if anything. */
bool batch_collect(batch *self, PyObject *rows, ferry_type type);

/* Makes the rows ready to be described. It releases the GIL. */
bool batch_pack(batch *self);

ferry_host batch_describe(const batch *self);

void batch_release(batch *self);

static inline int64_t strided_row_items(const batch *self) {
    return (int64_t)(sizeof(strided_row) / sizeof(int64_t)) + self->model.rank;
}

#endif

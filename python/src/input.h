/* The input of an upload, collected under the GIL so that it can be read without the GIL. */
#ifndef PYTHON_INPUT_H
#define PYTHON_INPUT_H

#include "row.h"

typedef struct int_vector {
    int64_t *items;
    int64_t count, capacity;
} int_vector;

/* A row whose elements are not adjacent. input.strided holds these one after another. */
typedef struct strided_row {
    int64_t number;
    int64_t packed_at; /* bytes into input.packed */
    int64_t step_bytes[];
} strided_row;

/* It starts as zeros, and input_release ends it. */
typedef struct input {
    int depth;                          /* lists above each row; 0 for one array by itself */
    int_vector offsets[FERRY_MAX_RANK]; /* of axes 1 to depth - 1, which count lists' items */
    row_list rows;
    row_reader reader;
    int64_t index[FERRY_MAX_RANK]; /* the subscripts of the row being read */

    row model; /* the first row that has a type, which the others must match; until then, rank 0 */
    int64_t model_index[FERRY_MAX_RANK];
    int64_t element_bytes;

    /* Ferry follows any steps that all rows share. If they differ, the strided rows are packed. */
    int64_t shared_steps[FERRY_MAX_RANK]; /* 0 until a row has shown one */
    bool steps_differ;
    int_vector strided;
    int64_t strided_bytes;
    char *packed;

    ferry_array *copy; /* if not NULL, all the rows in host memory, to be read in their place */
} input;

/* `type` is what the rows will be converted to, if anything. Afterwards, other threads may change
 * or drop the lists and their rows. */
bool input_collect(input *self, PyObject *rows, ferry_type type);

void input_release(input *self);

/* ---- describe.c ---- */

/* The last step of input_collect: holds or copies the rows, and packs those whose steps differ. */
bool input_secure(input *self);

ferry_host input_describe(const input *self);

static inline int64_t strided_row_items(const input *self) {
    return (int64_t)(sizeof(strided_row) / sizeof(int64_t)) + self->model.rank;
}

#endif

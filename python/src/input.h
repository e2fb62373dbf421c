/* The rows of an upload or download, collected under the GIL so that they can be read or written
 * without it.
 *
 * input_collect walks the lists and reads each row as a block. input_describe then gives a
 * ferry_host over the rows where they lie. Where no ferry_host can describe them, or they are on
 * another device than the call's, input_stage first gathers them into an array, and the description
 * is of that. */
#ifndef PYTHON_INPUT_H
#define PYTHON_INPUT_H

#include "block.h"
#include "row_list.h"
#include "vector.h"

/* For input.ragged_axes: those in which the rows differ, or axis 0 if they differ in none. */
enum { AXES_THAT_DIFFER = -1 };

/* A row with gaps, or whose shape differs from the model's below axis 0. `input.irregular` holds
 * these one after another. */
typedef struct irregular_row {
    int64_t number;
    struct {
        int64_t extent, step_bytes;
    } axes[];
} irregular_row;

/* How the rows of ferry.collate differ from those of an upload. */
typedef struct sample_rules {
    bool applies;     /* rows of one shape stack, and a row may be nested lists */
    bool keeps_rows;  /* but rows of one dimension stay ragged */
    bool needs_axes;  /* rows of more must have their ragged axes named */
    int64_t truncate; /* entries to keep of the last ragged axis: its last if negative; 0 for all */
} sample_rules;

/* It starts as zeros, and input_release ends it. */
typedef struct input {
    /* The caller sets these, and reader.use. */
    ferry_type type; /* what the rows will be converted to, if anything */
    int ragged_axes; /* a bit for each axis of a row in which rows may differ */
    sample_rules samples;
    PyObject *form; /* NULL, or a ferry._inputs.FormSource, for rows that are nothing but lists */
    bool is_for_packing; /* so nothing is staged, which a forked process could not do */

    int depth;                      /* lists above each row; 0 for one array by itself */
    vector offsets[FERRY_MAX_RANK]; /* int64_t, of axes 1 to depth - 1, which count lists' items */
    row_list rows;
    block_reader reader;
    int64_t index[FERRY_MAX_RANK]; /* the subscripts of the row being read */

    block model; /* the first row that has a type, which the others must match */
    int64_t model_index[FERRY_MAX_RANK];

    int64_t shared_steps[FERRY_MAX_RANK]; /* 0 until a row has shown one */
    bool steps_differ, has_gaps;
    int differing_axes; /* a bit for each below axis 0 */
    vector irregular;

    /* NULL unless the rows are described as ferry_blocks. Then, for each axis, a value a row. */
    int64_t *extents, *steps_bytes;

    ferry_array *without_gaps; /* if not NULL, copies of the irregular rows, now in their place */
    ferry_array *staged; /* if not NULL, the rows one after another, to be used in their place */
} input;

/* Afterwards, other threads may change or drop the lists and their rows. */
bool input_collect(input *self, PyObject *rows);

void input_release(input *self);

/* Whether the rows are ragged in an axis other than their first. */
static inline bool input_has_ragged_blocks(const input *self) {
    return self->ragged_axes > 1;
}

/* A row's length in one of its own axes, once the input is collected. */
static inline int64_t input_extent(const input *self, int64_t row, int axis) {
    if (!axis) return self->rows.lengths[row];
    return self->extents ? self->extents[axis * self->rows.count + row] : self->model.shape[axis];
}

static inline size_t irregular_row_bytes(const input *self) {
    return sizeof(irregular_row) + (size_t)self->model.rank * 2 * sizeof(int64_t);
}

/* ---- describe.c ---- */

/* The last step of input_collect: settles the ragged axes, and holds or copies the rows. */
bool input_settle(input *self);

/* Stages the rows if they need it. `call` has the place and stream of the call that will take the
 * description. */
bool input_stage(input *self, const ferry_options *call);

ferry_host input_describe(const input *self);

/* Where a row of an input that `is_for_packing` lies. The block has no owner. */
block input_row(const input *self, int64_t row);

/* Refuses rows that are views of the array that they are to be copied to or from. */
bool input_check_apart(const input *self, const ferry_array *array);

/* After a download into the description: takes what was staged on to the rows themselves. */
bool input_unstage(const input *self, const ferry_options *call);

/* For ragged blocks, a NumPy array with the shape of each. */
PyObject *input_shapes(const input *self);

#endif

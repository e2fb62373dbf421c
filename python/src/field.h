/* A field: the data of one array of an upload, with its settings. This is the one way from Python
 * objects to a ferry_item. ferry._fields.Field is the tuple that it is read from. */
#ifndef PYTHON_FIELD_H
#define PYTHON_FIELD_H

#include "array.h"
#include "input.h"
#include "shared_block.h"

/* It starts as zeros, must not move, and field_release ends it. It borrows from its tuple. */
typedef struct field {
    /* Either rows or one array, */
    input rows;
    PyObject *offsets; /* a tuple of int64 arrays that split one array into rows, outermost first */
    PyObject *lengths; /* if not None, there is one array of offsets, and it holds the starts */
    int is_padded;     /* then within each entry of the array's first axis */
    char **addresses;  /* of those rows */

    /* or one that a worker has packed, */
    const shared_block *shared;
    const packed_field *packed;

    /* or else a column of Arrow data. */
    const ferry_table *table;
    Py_ssize_t column;
    PyObject *indices; /* None, or an int64 array of the rows to take */

    ferry_options options;
    PyObject *fill;
    uint64_t fill_bits;
    int has_pointers;
    int is_one_of_many;            /* so settings for jagged axes may be meant for the others */
    PyObject *out_shape;           /* None, or a tuple that gives the width if `options` do not */
    array_object *out;             /* to be refreshed; or NULL */
    ferry_arrangement arrangement; /* for ferry.collate */
} field;

bool field_read(field *self, PyObject *tuple);

/* `call` has the place and the stream of the upload. The item points into the field. */
bool field_describe(ferry_item *item, field *self, const ferry_options *call);

/* After the transfer. It takes over a new array, even when it fails. */
array_object *field_result(const field *self, ferry_array *array);

void field_release(field *self);

/* ---- table.c ---- */

PyObject *open_table(PyObject *module, PyObject *arguments);

/* Borrowed from a capsule that open_table made. */
const ferry_table *table_of(PyObject *capsule);

#endif

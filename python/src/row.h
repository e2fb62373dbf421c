/* One row of the input: where its elements lie, whatever kind of object it is. */
#ifndef PYTHON_ROW_H
#define PYTHON_ROW_H

#include "row_list.h"

typedef struct row {
    PyObject *owner; /* keeps the elements where they are */
    char *first;
    ferry_type type; /* FERRY_OPAQUE for an empty list, which suits any */
    bool is_text;
    int rank;
    int64_t shape[FERRY_MAX_RANK], step_bytes[FERRY_MAX_RANK];
} row;

/* Rows are mostly alike, so what was learned about one is kept for the next. It starts as zeros,
 * and the caller drops its references. */
typedef struct row_reader {
    int numpy_number;
    ferry_type numpy_type;
    DLDataType dlpack_type;
    ferry_type tensor_type;

    PyObject *last_class;
    PyObject *converter; /* what ferry._inputs.converter_for gave for that class */
    bool has_dlpack;
    int (*view_tensor)(void *object, DLTensor *view); /* NULL unless it is PyTorch's */
    bool converts_tensors; /* a tensor was lazily negated or conjugated, so none is read in place */

    int number_kind;        /* lists of numbers are read as the widest kind seen so far */
    bool unsigned_integers; /* set by the caller */

    bool must_restart; /* the rows so far were read wrongly, so the caller reads them again */
} row_reader;

/* The row gets a reference to its owner. The exceptions leave it to the caller to name the row. */
bool row_read(row *self, PyObject *object, row_reader *reader);

/* Follows the last row, and may set must_restart. */
bool row_reader_finish(row_reader *reader, const row_list *rows);

bool is_number(PyObject *object);
bool is_real_number(PyObject *object);

/* Copies a list or tuple of numbers. */
bool row_read_numbers(row *self, PyObject *list, row_reader *reader);

/* `type` is FERRY_INT64 or FERRY_UINT64. */
bool store_integer(void *to, ferry_type type, PyObject *number);

static inline bool is_list(PyObject *object) {
    return PyList_Check(object) || PyTuple_Check(object);
}

static inline bool is_exact_list(PyObject *object) {
    return PyList_CheckExact(object) || PyTuple_CheckExact(object);
}

/* Makes it a row of adjacent elements, and takes over the reference to `owner`. */
static inline void row_set_flat(row *self, PyObject *owner, const char *first, ferry_type type,
                                int64_t length) {
    self->owner = owner;
    self->first = (char *)first;
    self->type = type;
    self->rank = 1;
    self->shape[0] = length;
    self->step_bytes[0] = (int64_t)ferry_element_of(type).size;
}

#endif

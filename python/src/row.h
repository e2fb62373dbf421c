/* One row of the input: where its elements lie, whatever kind of object it is. */
#ifndef PYTHON_ROW_H
#define PYTHON_ROW_H

#include "module.h"

typedef struct row {
    PyObject *owner; /* keeps the elements where they are */
    char *first;
    ferry_type type; /* FERRY_OPAQUE for an empty list, which suits any */
    bool is_text;
    int rank;
    int64_t shape[FERRY_MAX_RANK], step_bytes[FERRY_MAX_RANK];
} row;

/* Rows are mostly alike, so what was learned about one is kept for the next. It starts as zeros. */
typedef struct row_reader {
    int numpy_number;
    ferry_type numpy_type;
    PyTypeObject *tensor_class; /* a reference, which the caller drops */
    int (*view_tensor)(void *object, DLTensor *view);
    DLDataType dlpack_type;
    ferry_type tensor_type;

    /* Lists of numbers are read as the widest kind of number seen so far. */
    int number_kind;
    bool has_widened;       /* so the lists before this one must be read again */
    bool unsigned_integers; /* set by the caller */
} row_reader;

/* The messages of its exceptions leave it to the caller to name the row. */
bool row_read(row *self, PyObject *object, row_reader *reader);

/* Whether the object offers its own memory as one array of numbers. */
bool is_array(PyObject *object);

bool is_number(PyObject *object);

/* Copies a list or tuple of numbers. */
bool row_read_numbers(row *self, PyObject *list, row_reader *reader);

/* `type` is FERRY_INT64 or FERRY_UINT64. */
bool store_integer(void *to, ferry_type type, PyObject *number);

static inline bool is_list(PyObject *object) {
    return PyList_Check(object) || PyTuple_Check(object);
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

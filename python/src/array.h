/* ferry.Array, which owns a ferry_array, and ferry.Tensor, a rectangular view into one. */
#ifndef PYTHON_ARRAY_H
#define PYTHON_ARRAY_H

#include "module.h"

typedef struct array_object {
    PyObject ob_base;
    ferry_array *array;
    DLManagedTensorVersioned *values; /* an export of `array`, which keeps it alive */
    int last_jagged;                  /* the last jagged axis, or 0 */
    bool offsets32, has_pointers;
    bool pads_left;        /* `array` does not know, so read its rows through array_readable */
    bool may_be_read_only; /* the values are shared with a producer that could not say */
    PyObject *fill;        /* NULL unless the rows are padded */
    PyObject *shapes;      /* NULL unless the rows are ragged blocks; then one for each */
    struct CUstream_st *pending; /* where the values are still being computed; or NULL */
} array_object;

typedef struct tensor_object {
    PyObject ob_base;
    array_object *owner;
    int axis;             /* it views the offsets of this axis, or with 0 the values */
    int64_t offset_bytes; /* where in them it starts */
    ferry_type type;
    int rank; /* may be 0 */
    int64_t shape[FERRY_MAX_RANK], strides[FERRY_MAX_RANK];
} tensor_object;

extern PyTypeObject array_class, tensor_class;

/* Takes over the array, even when it fails. */
array_object *array_adopt(ferry_array *array, bool offsets32);

/* After a refresh, which may have changed the lengths. */
bool array_update(array_object *self);

/* Makes sure that work queued in `stream`, or with NULL in any, sees the finished values. */
bool array_wait_ready(array_object *self, struct CUstream_st *stream);

/* Itself, or a packed copy if it pads on the left, with values that work in `stream` sees. */
array_object *array_readable(array_object *self, struct CUstream_st *stream);

/* FERRY_DEVICE(k), or 0 for the host. */
int array_device(const array_object *self);

/* A bit for each. */
int array_jagged_axes(const array_object *self);

/* The axis at which the rows that Python sees as tensors start. Above it are lists. */
static inline int array_row_axis(const array_object *self) {
    return self->shapes ? 1 : self->last_jagged;
}

/* The shape of a row of an array of ragged blocks. */
static inline const int64_t *array_block_shape(const array_object *self, int64_t row) {
    return PyArray_GETPTR1((PyArrayObject *)self->shapes, row);
}

/* A view of all the values (axis 0), or of an axis's offsets. */
tensor_object *tensor_of(array_object *owner, int axis);

/* A new object with the same fields. `view` need not be an object itself. */
tensor_object *tensor_copy_view(const tensor_object *view);

/* The module's function `view`. */
PyObject *view_tensor(PyObject *module, PyObject *arguments);

/* Gives a view the strides of a C array of its shape. */
void tensor_set_dense(tensor_object *self);

/* The signature of the methods that call parse_dtype_and_stream, for their docstrings. */
#define DTYPE_AND_STREAM "($self, /, *, dtype=None, stream=None)\n--\n\n"

/* ---- upload.c ---- */

PyObject *upload_all(PyObject *module, PyObject *arguments);
PyObject *from_dlpack(PyObject *module, PyObject *arguments, PyObject *keywords);

/* ---- tensor_export.c ---- */

DLManagedTensorVersioned *tensor_export(const tensor_object *self);

/* A rectangular array over the view's memory, to be used in `stream`. It has at least one axis. */
array_object *tensor_as_array(const tensor_object *self, struct CUstream_st *stream);

PyObject *tensor_dlpack(tensor_object *self, PyObject *arguments, PyObject *keywords);
PyObject *tensor_dlpack_device(PyObject *self, PyObject *Py_UNUSED(none));
PyObject *tensor_cuda_interface(PyObject *object, void *Py_UNUSED(closure));
PyObject *tensor_to_torch(PyObject *object, PyObject *Py_UNUSED(none));

/* ---- indexing.c ---- */

extern PySequenceMethods array_as_sequence, tensor_as_sequence;
extern PyMappingMethods array_as_mapping, tensor_as_mapping;

/* ---- download.c ---- */

/* A packed copy in host memory. */
array_object *array_on_host(array_object *self, const ferry_options *options);

PyObject *tensor_download(const tensor_object *self, ferry_options options);

/* The method `download` of both classes. */
PyObject *download(PyObject *self, PyObject *arguments, PyObject *keywords);
#define DOWNLOAD_SIGNATURE "download($self, /, *, dtype=None, stream=None, out=None)\n--\n\n"

PyObject *decode_text(const char *first, int64_t bytes);

/* ---- arrow.c ---- */

PyObject *array_to_arrow(array_object *self, PyObject *arguments, PyObject *keywords);
PyObject *array_to_arrow_device(array_object *self, PyObject *arguments, PyObject *keywords);

#endif

/* Downloads. All the rows come in one block, and each NumPy array is a view that keeps it alive. */
#include "array.h"

array_object *array_on_host(array_object *self, const ferry_options *options) {
    ferry_array *rows;
    if (!array_wait_ready(self, options->stream) ||
        !WITHOUT_GIL(ferry_download_new(&rows, self->array, options)))
        return NULL;
    return array_adopt(rows, self->offsets32);
}

PyObject *decode_text(const char *first, int64_t bytes) {
    /* A kernel may have written bytes that are not UTF-8. They come back as surrogates. */
    return PyUnicode_DecodeUTF8(first, bytes, "surrogateescape");
}

typedef struct host_rows {
    array_object *block;
    ferry_shape shape;
    PyArray_Descr *descriptor; /* NULL for strings */
    int rank;                  /* of one row */
    npy_intp extents[FERRY_MAX_RANK];
    int64_t entry_bytes;
} host_rows;

static PyObject *innermost_row(host_rows *self, int64_t first, int64_t length) {
    char *address = (char *)self->shape.values + first * self->entry_bytes;
    if (!self->descriptor) return decode_text(address, length - 1);
    self->extents[0] = length;
    Py_INCREF(self->descriptor);
    PyObject *view = PyArray_NewFromDescr(&PyArray_Type, self->descriptor, self->rank,
                                          self->extents, NULL, address, NPY_ARRAY_CARRAY, NULL);
    if (view && PyArray_SetBaseObject((PyArrayObject *)view, Py_NewRef(self->block)) < 0)
        Py_CLEAR(view);
    return view;
}

static PyObject *row_of(host_rows *self, int axis, int64_t row) {
    const int64_t first = ferry_axis_offset(self->shape.axes[axis], row);
    const int64_t length = ferry_axis_length(self->shape.axes[axis], row);
    if (axis == self->block->last_jagged) return innermost_row(self, first, length);
    PyObject *list = PyList_New(length);
    for (int64_t i = 0; list && i < length; i++) {
        PyObject *item = row_of(self, axis + 1, first + i);
        PyList_SET_ITEM(list, i, item);
        if (!item) Py_CLEAR(list);
    }
    return list;
}

static PyObject *rows_of(array_object *block, bool as_text) {
    host_rows self = {.block = block, .shape = ferry_shape_of(block->array)};
    self.rank = self.shape.rank - block->last_jagged;
    self.entry_bytes = self.shape.element_size;
    for (int axis = 1; axis < self.rank; axis++) {
        self.extents[axis] = self.shape.axes[block->last_jagged + axis].extent;
        self.entry_bytes *= self.extents[axis];
    }
    if (!as_text) self.descriptor = descriptor_of(ferry_info_of(block->array).element.type);
    PyObject *rows = as_text || self.descriptor ? row_of(&self, 0, 0) : NULL;
    Py_XDECREF(self.descriptor);
    return rows;
}

PyObject *array_download(array_object *self, ferry_options options) {
    const ferry_info info = ferry_info_of(self->array);
    const bool as_text = info.text && !options.type;
    if (!options.type && info.element.type == FERRY_BFLOAT16) options.type = FERRY_FLOAT32;
    array_object *block = array_on_host(self, &options);
    PyObject *rows = block ? rows_of(block, as_text) : NULL;
    Py_XDECREF(block);
    return rows;
}

PyObject *tensor_download(const tensor_object *self, ferry_options options) {
    array_object *source = tensor_as_array(self, options.stream);
    PyObject *copy = source ? array_download(source, options) : NULL;
    Py_XDECREF(source);
    return copy;
}

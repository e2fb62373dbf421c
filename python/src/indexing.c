/* len and subscripts. They give views and touch no device, except to fetch a number or a string. */
#include "array.h"

/* Counts a negative subscript from the end. */
static bool normalise_index(int64_t *index, int64_t length) {
    if (*index < -length || *index >= length)
        return REFUSE(PyExc_IndexError, "index %lld is out of range for a length of %lld",
                      (long long)*index, (long long)length);
    if (*index < 0) *index += length;
    return true;
}

static bool parse_index(int64_t *index, PyObject *key) {
    *index = PyNumber_AsSsize_t(key, PyExc_IndexError);
    return *index != -1 || !PyErr_Occurred();
}

typedef struct range {
    Py_ssize_t first, step, count;
} range;

static bool parse_slice(range *self, PyObject *slice, Py_ssize_t length) {
    Py_ssize_t stop;
    if (PySlice_Unpack(slice, &self->first, &stop, &self->step) < 0) return false;
    self->count = PySlice_AdjustIndices(length, &self->first, &stop, self->step);
    if (self->count < 2) self->step = 1;
    return true;
}

/* ---- Tensor ---- */

static tensor_object *narrowed(const tensor_object *self, range kept) {
    tensor_object *view = tensor_copy_view(self);
    if (!view) return NULL;
    const int64_t step_bytes = self->strides[0] * (int64_t)ferry_element_of(self->type).size;
    view->offset_bytes += kept.count ? kept.first * step_bytes : 0;
    view->shape[0] = kept.count;
    view->strides[0] *= kept.step;
    return view;
}

static void drop_axes(tensor_object *self, int count) {
    self->rank -= count;
    memmove(self->shape, self->shape + count, (size_t)self->rank * sizeof *self->shape);
    memmove(self->strides, self->strides + count, (size_t)self->rank * sizeof *self->strides);
}

static Py_ssize_t tensor_length(PyObject *self) {
    if (((tensor_object *)self)->rank) return ((tensor_object *)self)->shape[0];
    PyErr_SetString(PyExc_TypeError,
                    "a Tensor of 0 dimensions has no length or items; download it");
    return -1;
}

static PyObject *tensor_item(PyObject *self, Py_ssize_t subscript) {
    int64_t index = subscript;
    if (tensor_length(self) < 0 || !normalise_index(&index, tensor_length(self))) return NULL;
    tensor_object *view = narrowed((tensor_object *)self, (range){index, 1, 1});
    if (!view) return NULL;
    if (view->rank > 1) {
        drop_axes(view, 1);
        return (PyObject *)view;
    }
    PyObject *number = tensor_download(view, (ferry_options){0});
    if (number) Py_SETREF(number, PySequence_GetItem(number, 0));
    Py_DECREF(view);
    return number;
}

static PyObject *tensor_subscript(PyObject *self, PyObject *key) {
    int64_t index;
    range kept;
    if (!PySlice_Check(key)) return parse_index(&index, key) ? tensor_item(self, index) : NULL;
    if (tensor_length(self) < 0 || !parse_slice(&kept, key, tensor_length(self))) return NULL;
    /* PyTorch ends the process when it is given a negative stride. */
    if (kept.step < 0) return PyErr_Format(PyExc_ValueError, "a slice's step must be positive");
    return (PyObject *)narrowed((tensor_object *)self, kept);
}

/* ---- Array ---- */

static PyObject *block_at(array_object *self, int64_t row, ferry_row found) {
    tensor_object *view = tensor_of(self, 0);
    if (!view) return NULL;
    if (self->fill) drop_axes(view, 1);
    view->rank = ferry_info_of(self->array).rank - 1;
    memcpy(view->shape, array_block_shape(self, row), (size_t)view->rank * sizeof *view->shape);
    if (!self->fill) tensor_set_dense(view);
    view->offset_bytes = (char *)found.address - (char *)ferry_shape_of(self->array).values;
    return (PyObject *)view;
}

static PyObject *innermost_row(array_object *self, ferry_row found) {
    tensor_object *view = tensor_of(self, 0);
    if (!view) return NULL;
    const ferry_info info = ferry_info_of(self->array);
    drop_axes(view, view->rank - (info.rank - self->last_jagged));
    const int64_t skipped = self->pads_left ? view->shape[0] - found.length : 0;
    view->shape[0] = found.length - info.text;
    view->offset_bytes = (char *)found.address - (char *)ferry_shape_of(self->array).values +
                         skipped * view->strides[0] * (int64_t)info.element.size;
    if (!info.text) return (PyObject *)view;
    PyObject *text = tensor_download(view, (ferry_options){0});
    if (text) Py_SETREF(text, decode_text(PyArray_DATA((PyArrayObject *)text), view->shape[0]));
    Py_DECREF(view);
    return text;
}

static PyObject *row_at(array_object *self, int64_t *index, int count);

static PyObject *list_of_rows(array_object *self, int64_t *index, int count, range kept) {
    PyObject *list = PyList_New(kept.count);
    for (Py_ssize_t i = 0; list && i < kept.count; i++) {
        index[count] = kept.first + i * kept.step;
        PyObject *item = row_at(self, index, count + 1);
        PyList_SET_ITEM(list, i, item);
        if (!item) Py_CLEAR(list);
    }
    return list;
}

/* self[index[0]]...[index[count - 1]], down to the innermost rows at most. */
static PyObject *row_at(array_object *self, int64_t *index, int count) {
    ferry_row found;
    if (!succeeded(ferry_row_of(&found, self->array, count, index))) return NULL;
    if (count == array_row_axis(self))
        return self->shapes ? block_at(self, *index, found) : innermost_row(self, found);
    return list_of_rows(self, index, count, (range){0, 1, found.length});
}

static PyObject *follow_subscripts(array_object *self, PyObject *const *keys, Py_ssize_t count) {
    int64_t index[FERRY_MAX_RANK];
    int axis = 0;
    for (ferry_row above; axis < array_row_axis(self) && axis < count; axis++)
        if (!parse_index(&index[axis], keys[axis]) ||
            !succeeded(ferry_row_of(&above, self->array, axis, index)) ||
            !normalise_index(&index[axis], above.length))
            return NULL;
    if (count > ferry_info_of(self->array).rank)
        return PyErr_Format(PyExc_IndexError, "there are more subscripts than axes");
    PyObject *item = row_at(self, index, axis);
    for (; item && axis < count; axis++) {
        int64_t unused;
        /* After a slice, the next subscript would go to the wrong axis. */
        const bool is_usable = axis == count - 1 || parse_index(&unused, keys[axis]);
        Py_SETREF(item, is_usable ? PyObject_GetItem(item, keys[axis]) : NULL);
    }
    return item;
}

static Py_ssize_t array_length(PyObject *self) {
    return ferry_info_of(((array_object *)self)->array).rows;
}

static PyObject *array_subscript(PyObject *object, PyObject *key) {
    array_object *self = (array_object *)object;
    if (PyTuple_Check(key))
        return follow_subscripts(self, PySequence_Fast_ITEMS(key), PyTuple_GET_SIZE(key));
    if (!PySlice_Check(key) || !self->last_jagged) return follow_subscripts(self, &key, 1);
    int64_t index[FERRY_MAX_RANK];
    range kept;
    if (!parse_slice(&kept, key, array_length(object))) return NULL;
    return list_of_rows(self, index, 0, kept);
}

static PyObject *array_item(PyObject *self, Py_ssize_t index) {
    PyObject *item = PyLong_FromSsize_t(index);
    if (item) Py_SETREF(item, array_subscript(self, item));
    return item;
}

PySequenceMethods tensor_as_sequence = {.sq_length = tensor_length, .sq_item = tensor_item};
PyMappingMethods tensor_as_mapping = {.mp_subscript = tensor_subscript};
PySequenceMethods array_as_sequence = {.sq_length = array_length, .sq_item = array_item};
PyMappingMethods array_as_mapping = {.mp_subscript = array_subscript};

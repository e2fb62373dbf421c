/* Downloads. New rows come in one array on the host, and each NumPy array is a view that keeps
 * it alive. */
#include "array.h"
#include "input.h"

array_object *array_on_host(array_object *self, const ferry_options *options) {
    ferry_array *rows;
    array_object *source = array_readable(self, options->stream);
    const bool is_fetched =
        source && WITHOUT_GIL(ferry_download_new(&rows, source->array, options));
    Py_XDECREF(source);
    array_object *copy = is_fetched ? array_adopt(rows, self->offsets32) : NULL;
    if (copy) copy->shapes = Py_XNewRef(self->shapes);
    return copy;
}

PyObject *decode_text(const char *first, int64_t bytes) {
    /* A kernel may have written bytes that are not UTF-8. They come back as surrogates. */
    return PyUnicode_DecodeUTF8(first, bytes, "surrogateescape");
}

typedef struct host_rows {
    array_object *owner;
    ferry_shape shape;
    PyArray_Descr *descriptor; /* NULL for strings */
    int rank;                  /* of one row */
    int64_t extents[FERRY_MAX_RANK];
    char *next; /* the rows are packed, and are made in order */
} host_rows;

static PyObject *next_row(host_rows *self, const int64_t *extents) {
    char *address = self->next;
    int64_t bytes = self->shape.element_size;
    for (int axis = 0; axis < self->rank; axis++) bytes *= extents[axis];
    self->next += bytes;
    if (!self->descriptor) return decode_text(address, bytes - 1);
    Py_INCREF(self->descriptor);
    PyObject *view = PyArray_NewFromDescr(&PyArray_Type, self->descriptor, self->rank, extents,
                                          NULL, address, NPY_ARRAY_CARRAY, NULL);
    if (view && PyArray_SetBaseObject((PyArrayObject *)view, Py_NewRef(self->owner)) < 0)
        Py_CLEAR(view);
    return view;
}

static PyObject *row_of(host_rows *self, int axis, int64_t row) {
    if (axis && self->owner->shapes) return next_row(self, array_block_shape(self->owner, row));
    const int64_t first = ferry_axis_offset(self->shape.axes[axis], row);
    const int64_t length = self->extents[0] = ferry_axis_length(self->shape.axes[axis], row);
    if (axis == self->owner->last_jagged) return next_row(self, self->extents);
    PyObject *list = PyList_New(length);
    for (int64_t i = 0; list && i < length; i++) {
        PyObject *item = row_of(self, axis + 1, first + i);
        PyList_SET_ITEM(list, i, item);
        if (!item) Py_CLEAR(list);
    }
    return list;
}

static PyObject *rows_of(array_object *owner, bool as_text) {
    host_rows self = {.owner = owner, .shape = ferry_shape_of(owner->array)};
    self.next = self.shape.values;
    self.rank = self.shape.rank - array_row_axis(owner);
    for (int axis = 1; axis < self.rank; axis++)
        self.extents[axis] = self.shape.axes[array_row_axis(owner) + axis].extent;
    if (!as_text) self.descriptor = descriptor_of(ferry_info_of(owner->array).element.type);
    PyObject *rows = as_text || self.descriptor ? row_of(&self, 0, 0) : NULL;
    Py_XDECREF(self.descriptor);
    return rows;
}

/* Nested lists of NumPy arrays or of strings; one NumPy array if no axis is jagged. */
static PyObject *array_download(array_object *self, ferry_options options) {
    const ferry_info info = ferry_info_of(self->array);
    const bool as_text = info.text && !options.type;
    if (!options.type && info.element.type == FERRY_BFLOAT16) options.type = FERRY_FLOAT32;
    array_object *copy = array_on_host(self, &options);
    PyObject *rows = copy ? rows_of(copy, as_text) : NULL;
    Py_XDECREF(copy);
    return rows;
}

PyObject *tensor_download(const tensor_object *self, ferry_options options) {
    array_object *source = tensor_as_array(self, options.stream);
    PyObject *copy = source ? array_download(source, options) : NULL;
    Py_XDECREF(source);
    if (copy && !self->rank) Py_SETREF(copy, PyObject_CallMethod(copy, "reshape", "(())"));
    return copy;
}

/* ---- Into existing rows ---- */

static bool check_rows(const input *rows, const array_object *self, const ferry_options *options) {
    const block *model = &rows->model;
    if (model->device && model->device != options->device)
        return REFUSE(PyExc_ValueError, "out is on %s, but the array is on %s",
                      name_device(model->device).text, name_device(options->device).text);
    const ferry_type type = options->type ? options->type : ferry_info_of(self->array).element.type;
    return model->type == type ||
           REFUSE(PyExc_TypeError, "out has dtype %s, but the data has dtype %s",
                  block_type_name(model), ferry_type_name(type));
}

static bool download_into_rows(array_object *self, PyObject *out, ferry_options options) {
    input rows = {.type = options.type ? options.type : ferry_info_of(self->array).element.type,
                  .ragged_axes = self->shapes ? array_jagged_axes(self) >> 1 : AXES_THAT_DIFFER,
                  .form = (PyObject *)self,
                  .reader = {.use = BLOCK_WRITTEN}};
    options.device = array_device(self);
    array_object *source = NULL;
    bool is_done = input_collect(&rows, out) && check_rows(&rows, self, &options) &&
                   input_stage(&rows, &options) && input_check_apart(&rows, self->array) &&
                   (source = array_readable(self, options.stream)) &&
                   block_reader_announce_writes(&rows.reader);
    if (is_done) {
        const ferry_host host = input_describe(&rows);
        is_done = WITHOUT_GIL(ferry_download(&host, source->array, &options)) &&
                  input_unstage(&rows, &options);
    }
    Py_XDECREF(source);
    input_release(&rows);
    return is_done;
}

PyObject *download(PyObject *self, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"dtype", "stream", "out", NULL};
    PyObject *dtype = Py_None, *stream = Py_None, *out = Py_None;
    ferry_options options = {0};
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|$OOO:download", names, &dtype, &stream,
                                     &out) ||
        !parse_dtype(dtype, &options.type) || !parse_stream(stream, &options.stream))
        return NULL;
    const bool is_array = Py_IS_TYPE(self, &array_class);
    if (out == Py_None)
        return is_array ? array_download((array_object *)self, options)
                        : tensor_download((tensor_object *)self, options);
    if (is_array && is_list(out))
        return download_into_rows((array_object *)self, out, options) ? Py_NewRef(out) : NULL;
    PyObject *request = PyTuple_Pack(4, self, out, dtype, stream);
    if (request) Py_SETREF(request, call_python(METHODS, "download_into", request));
    return request;
}

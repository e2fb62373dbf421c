/* The class ferry.Array. */
#include "array.h"

#include <ferry/ops.h>

/* Given a stream, an export waits for nothing. */
static DLManagedTensorVersioned *export_values(const ferry_array *array) {
    DLManagedTensorVersioned *values;
    succeeded(ferry_to_dlpack(&values, array, &(ferry_options){.stream = LEGACY_STREAM}));
    return values;
}

array_object *array_adopt(ferry_array *array, bool offsets32) {
    DLManagedTensorVersioned *values = export_values(array);
    ferry_free(array);
    array_object *self = values ? (void *)PyType_GenericAlloc(&array_class, 0) : NULL;
    if (!self) {
        dlpack_delete(values);
        return NULL;
    }
    self->array = array;
    self->values = values;
    self->offsets32 = offsets32;
    for (int axes = array_jagged_axes(self); axes > 1; axes >>= 1) self->last_jagged++;
    return self;
}

bool array_update(array_object *self) {
    DLManagedTensorVersioned *values = export_values(self->array), *old = self->values;
    if (!values) return false;
    self->values = values;
    dlpack_delete(old);
    return true;
}

int array_jagged_axes(const array_object *self) {
    const ferry_shape shape = ferry_shape_of(self->array);
    int axes = 0;
    for (int axis = 1; axis < shape.rank; axis++)
        axes |= (shape.axes[axis].offsets != NULL) << axis;
    return axes;
}

static void destroy(PyObject *object) {
    array_object *self = (array_object *)object;
    dlpack_delete(self->values);
    Py_XDECREF(self->fill);
    Py_XDECREF(self->shapes);
    Py_TYPE(object)->tp_free(object);
}

bool array_wait_ready(array_object *self, struct CUstream_st *stream) {
    if (!self->pending || (stream == self->pending && stream != PER_THREAD_STREAM)) return true;
    if (!WITHOUT_GIL(ferry_await_ready(self->array, stream))) return false;
    if (!stream) self->pending = NULL;
    return true;
}

array_object *array_readable(array_object *self, struct CUstream_st *stream) {
    array_object *rows = self->pads_left
                             ? (array_object *)call_python_with(
                                   METHODS, "without_left_padding", "(ON)", self,
                                   stream ? PyLong_FromVoidPtr(stream) : Py_NewRef(Py_None))
                             : (array_object *)Py_NewRef(self);
    if (rows && !array_wait_ready(rows, stream)) Py_CLEAR(rows);
    return rows;
}

/* ---- Attributes ---- */

static bool require_jagged(const array_object *self) {
    return self->last_jagged || REFUSE(PyExc_ValueError, "the array has no jagged axis");
}

static PyObject *get_values(PyObject *self, void *Py_UNUSED(closure)) {
    return (PyObject *)tensor_of((array_object *)self, 0);
}

static PyObject *get_offsets(PyObject *object, void *Py_UNUSED(closure)) {
    array_object *self = (array_object *)object;
    return require_jagged(self) ? (PyObject *)tensor_of(self, self->last_jagged) : NULL;
}

static PyObject *get_nested_offsets(PyObject *object, void *Py_UNUSED(closure)) {
    array_object *self = (array_object *)object;
    const int axes = array_jagged_axes(self);
    PyObject *all = PyTuple_New(__builtin_popcount((unsigned)axes));
    for (int axis = 1, count = 0; all && axis <= self->last_jagged; axis++) {
        if (!(axes >> axis & 1)) continue;
        PyObject *offsets = (PyObject *)tensor_of(self, axis);
        PyTuple_SET_ITEM(all, count++, offsets);
        if (!offsets) Py_CLEAR(all);
    }
    return all;
}

/* The table lies in the array's allocation too, so a view of the values can reach it. */
static PyObject *get_pointers(PyObject *object, void *Py_UNUSED(closure)) {
    array_object *self = (array_object *)object;
    const ferry_info info = ferry_info_of(self->array);
    if (!self->has_pointers)
        return PyErr_Format(PyExc_ValueError,
                            info.rank < 2 ? "an array of one axis has no rows to point at"
                                          : "the array has no pointers: upload with pointers=True");
    const void *table = ferry_typed_pointer(self->array, info.element, info.depth);
    tensor_object *view = table || succeeded(ferry_last_status()) ? tensor_of(self, 0) : NULL;
    if (!view) return NULL;
    view->offset_bytes =
        (int64_t)((uintptr_t)table - (uintptr_t)ferry_shape_of(self->array).values);
    view->type = FERRY_INT64;
    view->rank = 1;
    view->shape[0] = info.rows;
    tensor_set_dense(view);
    return (PyObject *)view;
}

static PyObject *get_shapes(PyObject *object, void *Py_UNUSED(closure)) {
    PyObject *shapes = ((array_object *)object)->shapes;
    return shapes ? PyArray_NewCopy((PyArrayObject *)shapes, NPY_CORDER)
                  : call_python(METHODS, "shapes_of_rows", object);
}

static PyObject *get_lengths(PyObject *object, void *Py_UNUSED(closure)) {
    const array_object *self = (array_object *)object;
    if (!require_jagged(self)) return NULL;
    const npy_intp count = ferry_shape_of(self->array).axes[self->last_jagged - 1].total;
    PyObject *lengths = PyArray_SimpleNew(1, &count, NPY_INT64);
    if (lengths && !succeeded(ferry_read_lengths(PyArray_DATA((PyArrayObject *)lengths),
                                                 self->array, self->last_jagged, 0, count)))
        Py_CLEAR(lengths);
    return lengths;
}

static PyObject *get_shape(PyObject *object, void *Py_UNUSED(closure)) {
    const array_object *self = (array_object *)object;
    const ferry_shape shape = ferry_shape_of(self->array);
    int64_t extents[FERRY_MAX_RANK];
    for (int axis = 0; axis < shape.rank; axis++) extents[axis] = shape.axes[axis].extent;
    PyObject *tuple = tuple_of(extents, shape.rank);
    for (int axis = 1; tuple && axis <= self->last_jagged; axis++)
        if (shape.axes[axis].offsets) PyTuple_SetItem(tuple, axis, Py_NewRef(Py_None));
    return tuple;
}

static PyObject *get_ragged(PyObject *object, void *Py_UNUSED(closure)) {
    const array_object *self = (array_object *)object;
    int64_t axes[FERRY_MAX_RANK];
    int count = 0;
    for (int axis = 0, jagged = array_jagged_axes(self) >> array_row_axis(self); jagged >> axis;
         axis++)
        if (jagged >> axis & 1) axes[count++] = axis;
    return tuple_of(axes, count);
}

static PyObject *get_is_text(PyObject *self, void *Py_UNUSED(closure)) {
    return PyBool_FromLong(ferry_info_of(((array_object *)self)->array).text);
}

static PyObject *get_has_pointers(PyObject *self, void *Py_UNUSED(closure)) {
    return PyBool_FromLong(((array_object *)self)->has_pointers);
}

static PyObject *get_pads_left(PyObject *self, void *Py_UNUSED(closure)) {
    return PyBool_FromLong(((array_object *)self)->pads_left);
}

static PyObject *get_dtype(PyObject *self, void *Py_UNUSED(closure)) {
    return dtype_of(ferry_info_of(((array_object *)self)->array).element.type);
}

int array_device(const array_object *self) {
    const DLDevice place = self->values->dl_tensor.device;
    return place.device_type == kDLCPU ? 0 : FERRY_DEVICE(place.device_id);
}

static PyObject *get_device(PyObject *self, void *Py_UNUSED(closure)) {
    return PyUnicode_FromString(name_device(array_device((array_object *)self)).text);
}

static PyObject *get_fill(PyObject *self, void *Py_UNUSED(closure)) {
    PyObject *fill = ((array_object *)self)->fill;
    return Py_NewRef(fill ? fill : Py_None);
}

/* ---- Methods ---- */

static PyObject *cpu(array_object *self, PyObject *arguments, PyObject *keywords) {
    ferry_options options = {0};
    if (!parse_dtype_and_stream(&options, arguments, keywords)) return NULL;
    return (PyObject *)array_on_host(self, &options);
}

static PyObject *reduce_rows(array_object *self, ferry_reduction reduction, PyObject *arguments,
                             PyObject *keywords) {
    ferry_options options = {.depth = 1, .offsets32 = self->offsets32};
    ferry_array *reduced;
    if (!parse_dtype_and_stream(&options, arguments, keywords)) return NULL;
    array_object *rows = array_readable(self, options.stream);
    const bool is_reduced =
        rows && WITHOUT_GIL(ferry_reduce_rows(&reduced, rows->array, reduction, &options));
    Py_XDECREF(rows);
    array_object *result = is_reduced ? array_adopt(reduced, self->offsets32) : NULL;
    if (result && options.stream && array_device(result)) {
        result->pending = options.stream;
        if (!succeeded(ferry_mark_ready(result->array, options.stream))) Py_CLEAR(result);
    }
    if (!result) return NULL;
    if (self->shapes && result->last_jagged > 1) {
        result->shapes = call_python(METHODS, "without_last_axis", self->shapes);
        if (!result->shapes) Py_CLEAR(result);
    }
    if (!result || result->last_jagged) return (PyObject *)result;
    tensor_object *values = tensor_of(result, 0);
    Py_DECREF(result);
    return (PyObject *)values;
}

static PyObject *sum(array_object *self, PyObject *arguments, PyObject *keywords) {
    return reduce_rows(self, FERRY_SUM, arguments, keywords);
}

static PyObject *minimum(array_object *self, PyObject *arguments, PyObject *keywords) {
    return reduce_rows(self, FERRY_MINIMUM, arguments, keywords);
}

static PyObject *maximum(array_object *self, PyObject *arguments, PyObject *keywords) {
    return reduce_rows(self, FERRY_MAXIMUM, arguments, keywords);
}

static PyObject *mean(array_object *self, PyObject *arguments, PyObject *keywords) {
    return reduce_rows(self, FERRY_MEAN, arguments, keywords);
}

static PyObject *to_torch(PyObject *object, PyObject *Py_UNUSED(none)) {
    array_object *self = (array_object *)object;
    if (self->last_jagged && !self->fill) return call_python(METHODS, "to_nested", object);
    PyObject *values = (PyObject *)tensor_of(self, 0);
    if (values) Py_SETREF(values, tensor_to_torch(values, NULL));
    return values;
}

static PyMethodDef methods[] = {
    WITH_KEYWORDS("download", download,
                  DOWNLOAD_SIGNATURE
                  "The rows as a list of NumPy arrays or strings, nested as they were uploaded."),
    WITH_KEYWORDS("cpu", cpu, "cpu" DTYPE_AND_STREAM "A packed copy in host memory."),
    WITH_KEYWORDS("sum", sum, "sum" DTYPE_AND_STREAM "The sums along the last axis."),
    WITH_KEYWORDS("min", minimum, "min" DTYPE_AND_STREAM "The minima along the last axis."),
    WITH_KEYWORDS("max", maximum, "max" DTYPE_AND_STREAM "The maxima along the last axis."),
    WITH_KEYWORDS("mean", mean, "mean" DTYPE_AND_STREAM "The means along the last axis."),
    {"to_torch", to_torch, METH_NOARGS,
     "to_torch($self, /)\n--\n\n"
     "A PyTorch jagged nested tensor, or for padded rows a plain tensor, with no copy."},
    WITH_KEYWORDS("__arrow_c_array__", array_to_arrow,
                  "__arrow_c_array__($self, /, requested_schema=None)\n--\n\n"
                  "Arrow capsules of the rows, in host memory."),
    WITH_KEYWORDS("__arrow_c_device_array__", array_to_arrow_device,
                  "__arrow_c_device_array__($self, /, requested_schema=None, **kwargs)\n--\n\n"
                  "Arrow capsules of the rows, on their device."),
    {"__reduce__", pickle_by_download, METH_NOARGS, NULL},
    {0}};

static PyGetSetDef attributes[] = {
    {"values", get_values, NULL, "The elements: row after row, or a padded rectangle.", NULL},
    {"offsets", get_offsets, NULL, "The running sums of the innermost rows' lengths.", NULL},
    {"nested_offsets", get_nested_offsets, NULL, "Each jagged axis's, outermost first.", NULL},
    {"lengths", get_lengths, NULL, "The innermost rows' lengths, as a NumPy array.", NULL},
    {"shapes", get_shapes, NULL, "The shape of each row, as a NumPy array.", NULL},
    {"pointers", get_pointers, NULL, "The address of each row, for a[i][j] in a kernel.", NULL},
    {"shape", get_shape, NULL, "The length of each axis, or None where it varies.", NULL},
    {"ragged", get_ragged, NULL, "The axes of a row in which the rows may differ.", NULL},
    {"is_text", get_is_text, NULL, "Whether the rows are strings, each with its NUL.", NULL},
    {"has_pointers", get_has_pointers, NULL, "Whether it has `pointers`.", NULL},
    {"dtype", get_dtype, NULL, "A NumPy dtype, or 'bfloat16'.", NULL},
    {"device", get_device, NULL, "'cpu' or 'cuda:N'.", NULL},
    {"pads_left", get_pads_left, NULL, "Whether the padding comes before each row.", NULL},
    {"fill", get_fill, NULL, "The value of the padding; None if there is none.", NULL},
    {0}};

PyTypeObject array_class = {.ob_base = {PyObject_HEAD_INIT(NULL) 0},
                            .tp_name = "ferry.Array",
                            .tp_doc =
                                "Rows of varying length on a device, as ferry.upload makes them.",
                            .tp_basicsize = sizeof(array_object),
                            .tp_flags = Py_TPFLAGS_DEFAULT,
                            .tp_dealloc = destroy,
                            .tp_repr = represent,
                            .tp_iter = PySeqIter_New,
                            .tp_as_sequence = &array_as_sequence,
                            .tp_as_mapping = &array_as_mapping,
                            .tp_methods = methods,
                            .tp_getset = attributes};

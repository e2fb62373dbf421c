/* The class ferry.Tensor. */
#include "array.h"

tensor_object *tensor_of(array_object *owner, int axis) {
    tensor_object *self = (tensor_object *)PyType_GenericAlloc(&tensor_class, 0);
    if (!self) return NULL;
    self->owner = (array_object *)Py_NewRef(owner);
    self->axis = axis;
    if (axis) {
        self->type = owner->offsets32 ? FERRY_INT32 : FERRY_INT64;
        self->rank = 1;
        self->shape[0] = ferry_shape_of(owner->array).axes[axis - 1].total + 1;
        self->strides[0] = 1;
        return self;
    }
    const DLTensor *values = &owner->values->dl_tensor;
    self->type = ferry_info_of(owner->array).element.type;
    self->rank = values->ndim;
    memcpy(self->shape, values->shape, (size_t)self->rank * sizeof *self->shape);
    memcpy(self->strides, values->strides, (size_t)self->rank * sizeof *self->strides);
    return self;
}

void tensor_set_dense(tensor_object *self) {
    for (int64_t axis = self->rank - 1, stride = 1; axis >= 0; stride *= self->shape[axis--])
        self->strides[axis] = stride;
}

tensor_object *tensor_copy_view(const tensor_object *view) {
    tensor_object *self = (tensor_object *)PyType_GenericAlloc(&tensor_class, 0);
    if (!self) return NULL;
    const PyObject head = self->ob_base;
    *self = *view;
    self->ob_base = head;
    Py_INCREF(self->owner);
    return self;
}

static int parse_axes(int64_t *numbers, PyObject *tuple) {
    const int count = (int)Py_MIN(PyTuple_GET_SIZE(tuple), FERRY_MAX_RANK);
    for (int axis = 0; axis < count; axis++)
        numbers[axis] = PyLong_AsLongLong(PyTuple_GET_ITEM(tuple, axis));
    return count;
}

PyObject *view_tensor(PyObject *Py_UNUSED(module), PyObject *arguments) {
    tensor_object *base;
    long long offset_bytes;
    ferry_type type = FERRY_UINT8;
    PyObject *shape, *strides;
    if (!PyArg_ParseTuple(arguments, "O!LO&O!O!", &tensor_class, &base, &offset_bytes, parse_dtype,
                          &type, &PyTuple_Type, &shape, &PyTuple_Type, &strides))
        return NULL;
    tensor_object *self = tensor_copy_view(base);
    if (!self) return NULL;
    self->offset_bytes += offset_bytes;
    self->type = type;
    self->rank = parse_axes(self->shape, shape);
    if (!parse_axes(self->strides, strides)) tensor_set_dense(self);
    if (PyErr_Occurred()) Py_CLEAR(self);
    return (PyObject *)self;
}

static void destroy(PyObject *self) {
    Py_DECREF(((tensor_object *)self)->owner);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *get_shape(PyObject *object, void *Py_UNUSED(closure)) {
    const tensor_object *self = (tensor_object *)object;
    return tuple_of(self->shape, self->rank);
}

static PyObject *get_dtype(PyObject *self, void *Py_UNUSED(closure)) {
    return dtype_of(((tensor_object *)self)->type);
}

static PyObject *get_device(PyObject *self, void *Py_UNUSED(closure)) {
    return PyUnicode_FromString(name_device(array_device(((tensor_object *)self)->owner)).text);
}

/* The conversion to `dtype` is NumPy's, as its caller expects. */
static PyObject *as_numpy(tensor_object *self, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"dtype", "copy", NULL};
    PyObject *dtype = Py_None;
    int may_copy = 1;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|OO&", names, &dtype, parse_truth,
                                     &may_copy))
        return NULL;
    if (!may_copy)
        return PyErr_Format(PyExc_ValueError,
                            "a download is a copy; numpy.from_dlpack shares host memory");
    PyObject *array = tensor_download(self, (ferry_options){0});
    if (array && dtype != Py_None)
        Py_SETREF(array, PyObject_CallMethod(array, "astype", "(O)", dtype));
    return array;
}

static PyObject *as_jax(PyObject *self, PyObject *Py_UNUSED(none)) {
    return call_python(METHODS, "to_jax", self);
}

static PyObject *iterate(PyObject *self) {
    return PyObject_Length(self) < 0 ? NULL : PySeqIter_New(self);
}

static PyMethodDef methods[] = {
    WITH_KEYWORDS("download", download, DOWNLOAD_SIGNATURE "A copy, as a NumPy array."),
    {"to_torch", tensor_to_torch, METH_NOARGS,
     "to_torch($self, /)\n--\n\nWhat torch.from_dlpack gives, in less time."},
    WITH_KEYWORDS("__array__", as_numpy, "__array__($self, /, dtype=None, copy=None)\n--\n\n"),
    WITH_KEYWORDS("__dlpack__", tensor_dlpack,
                  "__dlpack__($self, /, *, stream=None, max_version=None, dl_device=None, "
                  "copy=None)\n--\n\n"),
    {"__jax_array__", as_jax, METH_NOARGS, NULL},
    {"__dlpack_device__", tensor_dlpack_device, METH_NOARGS, NULL},
    {"__reduce__", pickle_by_download, METH_NOARGS, NULL},
    {0}};

static PyGetSetDef attributes[] = {
    {"shape", get_shape, NULL, "The length of each axis.", NULL},
    {"dtype", get_dtype, NULL, "A NumPy dtype, or 'bfloat16'.", NULL},
    {"device", get_device, NULL, "'cpu' or 'cuda:N'.", NULL},
    {"__cuda_array_interface__", tensor_cuda_interface, NULL, NULL, NULL},
    {0}};

PyTypeObject tensor_class = {
    .ob_base = {PyObject_HEAD_INIT(NULL) 0},
    .tp_name = "ferry.Tensor",
    .tp_doc = "A rectangular view into an Array, which other libraries take through DLPack.",
    .tp_basicsize = sizeof(tensor_object),
    .tp_flags = Py_TPFLAGS_DEFAULT,
    .tp_dealloc = destroy,
    .tp_repr = represent,
    .tp_iter = iterate,
    .tp_as_sequence = &tensor_as_sequence,
    .tp_as_mapping = &tensor_as_mapping,
    .tp_methods = methods,
    .tp_getset = attributes};

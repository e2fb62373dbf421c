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
    return array_device(((tensor_object *)self)->owner);
}

static PyObject *download(tensor_object *self, PyObject *arguments, PyObject *keywords) {
    ferry_options options = {0};
    if (!parse_dtype_and_stream(&options, arguments, keywords)) return NULL;
    return tensor_download(self, options);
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

static PyMethodDef methods[] = {
    WITH_KEYWORDS("download", download, "download" DTYPE_AND_STREAM "A copy, as a NumPy array."),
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
    .tp_iter = PySeqIter_New,
    .tp_as_sequence = &tensor_as_sequence,
    .tp_as_mapping = &tensor_as_mapping,
    .tp_methods = methods,
    .tp_getset = attributes};

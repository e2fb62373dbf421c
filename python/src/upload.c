/* ferry.upload and ferry.from_dlpack. */
#include "array.h"
#include "batch.h"

static int parse_width(PyObject *object, void *width) {
    if (object == Py_None) return true;
    const Py_ssize_t value = PyNumber_AsSsize_t(object, PyExc_OverflowError);
    *(int64_t *)width = value;
    if (value == -1 && PyErr_Occurred()) return false;
    return value > 0 || REFUSE(PyExc_ValueError, "width must be positive, not %zd", value);
}

/* A double cannot hold every 64-bit integer, so those go through `bits`. */
static bool set_fill(ferry_options *options, uint64_t *bits, PyObject *fill, ferry_type type) {
    if (!PyIndex_Check(fill) || (type != FERRY_INT64 && type != FERRY_UINT64)) {
        options->fill = PyFloat_AsDouble(fill);
        if (!PyErr_Occurred()) return true;
        PyErr_Clear();
        return REFUSE(PyExc_TypeError, "fill must be a real number, not %R", fill);
    }
    options->fill_element = bits;
    if (store_integer(bits, type, fill)) return true;
    PyErr_Clear();
    return REFUSE(PyExc_ValueError, "fill, %S, does not fit %s", fill, ferry_type_name(type));
}

static ferry_array *upload_rows(PyObject *object, PyObject *fill, ferry_options options) {
    batch rows = {0};
    ferry_array *array = NULL;
    uint64_t fill_bits;
    if (batch_collect(&rows, object, options.type) && batch_pack(&rows) &&
        (!fill ||
         set_fill(&options, &fill_bits, fill, options.type ? options.type : rows.model.type))) {
        const ferry_host host = batch_describe(&rows);
        if (!rows.depth && options.width)
            PyErr_SetString(PyExc_ValueError, "width needs a list of rows, not one array");
        else
            WITHOUT_GIL(ferry_upload(&array, &host, &options));
    }
    batch_release(&rows);
    return array;
}

PyObject *upload(PyObject *Py_UNUSED(module), PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"rows",   "pad",    "width",     "fill", "dtype",
                            "device", "stream", "offsets32", NULL};
    PyObject *rows, *fill = NULL, *device = Py_None;
    ferry_options options = {.depth = 1};
    int pads = 0;
    bool wants_gpu;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O|$pO&OO&OO&p:upload", names, &rows,
                                     &pads, parse_width, &options.width, &fill, parse_dtype,
                                     &options.type, &device, parse_stream, &options.stream,
                                     &options.offsets32) ||
        !refuse_forked_loader() || !parse_device(&options, &wants_gpu, device))
        return NULL;
    if (pads || options.width) options.layout = FERRY_PADDED;
    if (fill == Py_None) fill = NULL;
    if (fill && !options.layout)
        return PyErr_Format(PyExc_ValueError, "fill needs pad=True or a width");
    ferry_array *array = upload_rows(rows, fill, options);
    array_object *self = array ? array_adopt(array, options.offsets32) : NULL;
    if (!self) return NULL;
    if (options.layout && self->last_jagged)
        self->fill = fill ? Py_NewRef(fill) : PyLong_FromLong(0);
    if (!wants_gpu || ferry_info_of(array).backend == FERRY_BACKEND_CUDA) return (PyObject *)self;
    Py_DECREF(self);
    return PyErr_Format(PyExc_RuntimeError,
                        "device=%R names a GPU, but FERRY_BACKEND is cpu or Ferry was built "
                        "without CUDA",
                        device);
}

/* PyTorch ends the process when it is given such a tensor, so no Array may export one. */
static bool refuse_negative_strides(const DLTensor *values) {
    for (int axis = 0; values->strides && axis < values->ndim; axis++)
        if (values->strides[axis] < 0 && values->shape[axis] > 1)
            return REFUSE(PyExc_ValueError, "axis %d of the values has a negative stride", axis);
    return true;
}

PyObject *from_dlpack(PyObject *Py_UNUSED(module), PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"values", "offsets", NULL};
    PyObject *values_object, *offsets_object = Py_None;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O|O:from_dlpack", names, &values_object,
                                     &offsets_object) ||
        !refuse_forked_loader())
        return NULL;
    DLManagedTensorVersioned *values = dlpack_take(values_object), *offsets = NULL;
    if (values && offsets_object != Py_None) offsets = dlpack_take(offsets_object);
    const ferry_options options = {.offsets32 = offsets && offsets->dl_tensor.dtype.bits == 32};
    ferry_array *array;
    if (values && !PyErr_Occurred() && refuse_negative_strides(&values->dl_tensor) &&
        WITHOUT_GIL(ferry_from_dlpack(&array, values, offsets, &options)))
        return (PyObject *)array_adopt(array, options.offsets32);
    dlpack_delete(values);
    dlpack_delete(offsets);
    return NULL;
}

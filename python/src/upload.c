/* ferry.upload and ferry.from_dlpack. */
#include "array.h"
#include "input.h"

static int parse_width(PyObject *object, void *width) {
    if (object == Py_None) return true;
    if (PyBool_Check(object) || !PyIndex_Check(object))
        return REFUSE(PyExc_TypeError, "width must be an integer, not %R", object);
    const Py_ssize_t value = PyNumber_AsSsize_t(object, PyExc_OverflowError);
    *(int64_t *)width = value;
    if (value == -1 && PyErr_Occurred()) return false;
    return value > 0 || REFUSE(PyExc_ValueError, "width must be positive, not %zd", value);
}

static int parse_fill(PyObject *object, void *fill) {
    if (object == Py_None) return true;
    *(PyObject **)fill = object;
    return is_real_number(object) ||
           REFUSE(PyExc_TypeError, "fill must be a real number, not %R", object);
}

/* A double cannot hold every 64-bit integer, so those go through `bits`. */
static bool set_fill(ferry_options *options, uint64_t *bits, PyObject *fill, ferry_type type) {
    if (PyIndex_Check(fill) && (type == FERRY_INT64 || type == FERRY_UINT64)) {
        options->fill_element = bits;
        store_integer(bits, type, fill);
    } else {
        options->fill = PyFloat_AsDouble(fill);
    }
    if (!PyErr_Occurred()) return true;
    PyErr_Clear();
    return REFUSE(PyExc_ValueError, "fill, %S, does not fit %s", fill, ferry_type_name(type));
}

/* One array by itself has no jagged axis for these keywords to act on. */
static bool refuse_row_keywords(const ferry_options *options) {
    const char *name = options->width ? "width" : options->layout ? "pad" : "offsets32";
    return (!options->layout && !options->offsets32) ||
           REFUSE(PyExc_ValueError, "%s needs a list of rows, not one array", name);
}

static ferry_array *upload_rows(PyObject *object, PyObject *fill, ferry_options options) {
    input rows = {0};
    ferry_array *array = NULL;
    uint64_t fill_bits;
    if (input_collect(&rows, object, options.type) &&
        (rows.depth || refuse_row_keywords(&options)) &&
        (!fill ||
         set_fill(&options, &fill_bits, fill, options.type ? options.type : rows.model.type))) {
        const ferry_host host = input_describe(&rows);
        WITHOUT_GIL(ferry_upload(&array, &host, &options));
    }
    input_release(&rows);
    return array;
}

PyObject *upload(PyObject *Py_UNUSED(module), PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"rows",   "pad",    "width",     "fill", "dtype",
                            "device", "stream", "offsets32", NULL};
    PyObject *rows, *fill = NULL, *pad = Py_None, *device = Py_None, *offsets32 = Py_None;
    ferry_options options = {.depth = 1};
    int pads = 0;
    bool wants_gpu;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O|$OO&O&O&OO&O:upload", names, &rows,
                                     &pad, parse_width, &options.width, parse_fill, &fill,
                                     parse_dtype, &options.type, &device, parse_stream,
                                     &options.stream, &offsets32) ||
        !parse_flag(&pads, "pad", pad) || !parse_flag(&options.offsets32, "offsets32", offsets32) ||
        !refuse_forked_loader() || !parse_device(&options, &wants_gpu, device))
        return NULL;
    if (pads || options.width) options.layout = FERRY_PADDED;
    if (fill && !options.layout)
        return PyErr_Format(PyExc_ValueError, "fill needs pad=True or a width");
    ferry_array *array = upload_rows(rows, fill, options);
    array_object *self = array ? array_adopt(array, options.offsets32) : NULL;
    if (!self) return NULL;
    if (options.layout) self->fill = fill ? Py_NewRef(fill) : PyLong_FromLong(0);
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

static DLManagedTensorVersioned *take_shared(PyObject *producer) {
    return call_check("check_shareable", producer) ? dlpack_take(producer) : NULL;
}

PyObject *from_dlpack(PyObject *Py_UNUSED(module), PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"values", "offsets", NULL};
    PyObject *values_object, *offsets_object = Py_None;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O|O:from_dlpack", names, &values_object,
                                     &offsets_object) ||
        !refuse_forked_loader())
        return NULL;
    DLManagedTensorVersioned *values = take_shared(values_object), *offsets = NULL;
    if (values && offsets_object != Py_None) offsets = take_shared(offsets_object);
    /* Offsets that may be read-only are then copied. */
    if (offsets && dlpack_is_legacy(offsets)) offsets->flags |= DLPACK_FLAG_BITMASK_READ_ONLY;
    const ferry_options options = {.offsets32 = offsets && offsets->dl_tensor.dtype.bits == 32};
    ferry_array *array;
    if (!values || PyErr_Occurred() || !refuse_negative_strides(&values->dl_tensor) ||
        !WITHOUT_GIL(ferry_from_dlpack(&array, values, offsets, &options))) {
        dlpack_delete(values);
        dlpack_delete(offsets);
        return NULL;
    }
    const bool is_legacy = dlpack_is_legacy(values);
    array_object *self = array_adopt(array, options.offsets32);
    if (self) self->may_be_read_only = is_legacy;
    return (PyObject *)self;
}

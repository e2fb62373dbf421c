/* Keywords into ferry_options. Objects of PyTorch and CuPy are known by their attributes or their
 * text, so that neither library is imported. */
#include "module.h"

static bool has_type_named(PyObject *object, const char *name) {
    return strcmp(Py_TYPE(object)->tp_name, name) == 0;
}

static ferry_type type_named(PyObject *object) {
    PyObject *text = PyObject_Str(object);
    const char *name = text ? PyUnicode_AsUTF8(text) : NULL;
    if (name && strncmp(name, "torch.", strlen("torch.")) == 0) name += strlen("torch.");
    ferry_type type = name ? FERRY_COMPLEX128 : FERRY_OPAQUE;
    while (type && strcmp(name, ferry_type_name(type)) != 0) type--;
    Py_XDECREF(text);
    return type;
}

int parse_dtype(PyObject *object, void *type) {
    ferry_type found = FERRY_OPAQUE;
    if (object == Py_None) return true;
    if (PyUnicode_Check(object) || has_type_named(object, "torch.dtype"))
        found = type_named(object);
    PyArray_Descr *descriptor;
    if (!found && !PyErr_Occurred() && PyArray_DescrConverter(object, &descriptor)) {
        found = type_of_descriptor(descriptor);
        Py_DECREF(descriptor);
    }
    *(ferry_type *)type = found;
    if (found) return true;
    PyErr_Clear();
    return REFUSE(PyExc_TypeError, "dtype must be a numeric type, not %R", object);
}

static PyObject *stream_handle(PyObject *object) {
    if (PyIndex_Check(object)) return PyNumber_Index(object);
    if (PyObject_HasAttrString(object, "cuda_stream"))
        return PyObject_GetAttrString(object, "cuda_stream");
    if (PyObject_HasAttrString(object, "__cuda_stream__")) {
        PyObject *pair = PyObject_CallMethod(object, "__cuda_stream__", NULL);
        if (pair) Py_SETREF(pair, PySequence_GetItem(pair, 1));
        return pair;
    }
    /* Older CuPy. Pointers to memory have a `ptr` too. */
    if (PyObject_HasAttrString(object, "ptr") && PyObject_HasAttrString(object, "wait_event"))
        return PyObject_GetAttrString(object, "ptr");
    return PyErr_Format(PyExc_TypeError, "stream must be a CUDA stream or its handle, not %R",
                        object);
}

int parse_stream(PyObject *object, void *stream) {
    enum { FIRST_ADDRESS = 4096 };
    if (object == Py_None) return true;
    PyObject *number = stream_handle(object);
    const long long handle = number ? PyLong_AsLongLong(number) : -1;
    Py_XDECREF(number);
    if (handle == -1 && PyErr_Occurred()) return false;
    if (handle < 0 || (handle > (intptr_t)PER_THREAD_STREAM && handle < FIRST_ADDRESS))
        return REFUSE(PyExc_ValueError, "%lld is not the handle of a CUDA stream", handle);
    *(struct CUstream_st **)stream =
        handle ? (struct CUstream_st *)(intptr_t)handle : LEGACY_STREAM;
    return true;
}

bool parse_dtype_and_stream(ferry_options *options, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"dtype", "stream", NULL};
    return PyArg_ParseTupleAndKeywords(arguments, keywords, "|$O&O&", names, parse_dtype,
                                       &options->type, parse_stream, &options->stream);
}

ferry_context *host_context(void) {
    static ferry_context *context;
    const ferry_context_options options = {.backend = FERRY_BACKEND_CPU};
    return context || succeeded(ferry_context_create(&context, &options)) ? context : NULL;
}

static bool parse_device_name(ferry_options *options, bool *wants_gpu, const char *name) {
    enum { MOST_DIGITS = 6 };
    *wants_gpu = strcmp(name, "cpu") != 0;
    if (!*wants_gpu) return (options->context = host_context()) != NULL;
    if (strcmp(name, "cuda") == 0) return true;
    const char *ordinal = name;
    if (strncmp(name, "cuda:", strlen("cuda:")) == 0) ordinal += strlen("cuda:");
    const size_t digits = strspn(ordinal, "0123456789");
    if (!digits || digits > MOST_DIGITS || ordinal[digits])
        return REFUSE(PyExc_ValueError,
                      "device must be 'cpu', 'cuda', 'cuda:N' or a GPU's number, not '%s'", name);
    options->device = FERRY_DEVICE((int)strtol(ordinal, NULL, 10));
    return true;
}

bool parse_device(ferry_options *options, bool *wants_gpu, PyObject *object) {
    *wants_gpu = false;
    if (object == Py_None) return true;
    /* CuPy's devices are numbers in all but their text. */
    PyObject *text = has_type_named(object, "cupy.cuda.device.Device") ? PyNumber_Long(object)
                                                                       : Py_NewRef(object);
    if (text) Py_SETREF(text, PyObject_Str(text));
    const char *name = text ? PyUnicode_AsUTF8(text) : NULL;
    const bool is_parsed = name && parse_device_name(options, wants_gpu, name);
    Py_XDECREF(text);
    return is_parsed;
}

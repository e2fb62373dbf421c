/* Keywords into ferry_options. Objects of PyTorch and CuPy are recognised by their attributes or
 * names, so that neither library is imported. */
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

static bool is_bool(PyObject *object) {
    return PyBool_Check(object) || PyArray_IsScalar(object, Bool);
}

int parse_truth(PyObject *object, void *truth) {
    return object == Py_None || (*(int *)truth = PyObject_IsTrue(object)) >= 0;
}

bool parse_flag(int *flag, const char *name, PyObject *object) {
    if (object == Py_None || is_bool(object)) return parse_truth(object, flag);
    return REFUSE(PyExc_TypeError, "%s must be True or False, not %R", name, object);
}

/* The usual kinds of stream need no call to Python. */
static PyObject *stream_handle(PyObject *object) {
    if (PyIndex_Check(object) && !is_bool(object)) return PyNumber_Index(object);
    if (PyObject_HasAttrString(object, "cuda_stream"))
        return PyObject_GetAttrString(object, "cuda_stream");
    return call_python(INPUTS, "stream_handle", object);
}

int parse_stream(PyObject *object, void *stream) {
    enum { FIRST_ADDRESS = 4096 };
    if (object == Py_None) return true;
    PyObject *number = stream_handle(object);
    const bool is_none = number == Py_None;
    const long long handle = number && !is_none ? PyLong_AsLongLong(number) : -1;
    Py_XDECREF(number);
    if (is_none) return true;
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
    if (!context)
        ferry_context_create(&context, &(ferry_context_options){.backend = FERRY_BACKEND_CPU});
    return context;
}

bool use_host_context(ferry_options *options) {
    options->context = host_context();
    return options->context || succeeded(ferry_last_status());
}

/* Only an array can tell what a default context is. This gives its device, or 0 for the CPU. */
static bool find_device(int *device, const ferry_options *options) {
    const ferry_host nothing = ferry_dense1((char *)NULL, 0);
    const ferry_options place = {.stream = options->stream ? options->stream : LEGACY_STREAM,
                                 .device = options->device};
    ferry_array *array;
    if (!WITHOUT_GIL(ferry_upload(&array, &nothing, &place))) {
        /* Opening a GPU takes a little memory that no framework can lend. */
        if (!PyErr_ExceptionMatches(PyExc_MemoryError)) return false;
        PyErr_Clear();
        framework_make_room();
        if (!WITHOUT_GIL(ferry_upload(&array, &nothing, &place))) return false;
    }
    const ferry_info info = ferry_info_of(array);
    *device = info.backend == FERRY_BACKEND_CUDA ? FERRY_DEVICE(info.device) : 0;
    free_array(array, place.stream);
    return true;
}

enum { UNKNOWN = -1 };
static int some_gpu = UNKNOWN; /* all the default contexts have the same backend */

void forget_backend(void) {
    some_gpu = UNKNOWN;
}

static bool ask_if_gpu(bool *is_gpu, const ferry_options *options) {
    framework_notice();
    const bool must_ask = some_gpu == UNKNOWN || (!some_gpu && options->device);
    if (must_ask && !find_device(&some_gpu, options)) return false;
    *is_gpu = some_gpu;
    return true;
}

bool follow_framework(framework_place *place, ferry_options *options) {
    bool is_gpu = false;
    *place = (framework_place){0};
    if (options->context) return true;
    if (!ask_if_gpu(&is_gpu, options)) return false;
    if (!is_gpu || options->stream) return true;
    if (!framework_find_place(place, options->device)) return false;
    options->device = place->device;
    return true;
}

bool require_gpu(const ferry_options *options) {
    bool is_gpu;
    if (!ask_if_gpu(&is_gpu, options)) return false;
    return is_gpu || REFUSE(PyExc_RuntimeError,
                            "the device or the data names a GPU, but FERRY_BACKEND is cpu or "
                            "Ferry was built without CUDA");
}

static bool parse_device_name(ferry_options *options, const char *name) {
    enum { MOST_DIGITS = 6 };
    if (strcmp(name, "cpu") == 0 || strcmp(name, "cpu:0") == 0) return use_host_context(options);
    if (strcmp(name, "cuda") == 0) return require_gpu(options);
    const char *ordinal = name;
    if (strncmp(name, "cuda:", strlen("cuda:")) == 0) ordinal += strlen("cuda:");
    const size_t digits = strspn(ordinal, "0123456789");
    if (!digits || digits > MOST_DIGITS || ordinal[digits])
        return REFUSE(PyExc_ValueError,
                      "device must be 'cpu', 'cuda', 'cuda:N' or a GPU's number, not '%s'", name);
    options->device = FERRY_DEVICE((int)strtol(ordinal, NULL, 10));
    return require_gpu(options);
}

bool parse_device(ferry_options *options, PyObject *object) {
    if (object == Py_None) return true;
    /* A CuPy device gives its ordinal to int(), but not to str(). */
    PyObject *text = has_type_named(object, "cupy.cuda.device.Device") ? PyNumber_Long(object)
                                                                       : Py_NewRef(object);
    if (text) Py_SETREF(text, PyObject_Str(text));
    const char *name = text ? PyUnicode_AsUTF8(text) : NULL;
    const bool is_parsed = name && parse_device_name(options, name);
    Py_XDECREF(text);
    return is_parsed;
}

device_name name_device(int device) {
    device_name name = {"cpu"};
    if (device) snprintf(name.text, sizeof name.text, "cuda:%d", device - FERRY_DEVICE(0));
    return name;
}

PyObject *resolve_device(PyObject *Py_UNUSED(module), PyObject *object) {
    ferry_options options = {0};
    framework_place place;
    if (!refuse_forked_loader() || !parse_device(&options, object) ||
        (!options.device && !follow_framework(&place, &options)))
        return NULL;
    if (!options.context && !options.device && !find_device(&options.device, &options)) return NULL;
    return PyUnicode_FromString(name_device(options.device).text);
}

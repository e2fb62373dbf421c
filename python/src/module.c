/* The module ferry._ferry. */
#define DEFINES_NUMPY_API
#include "array.h"

PyObject *call_python(python_module module, const char *function, PyObject *argument) {
    static const char *const names[] = {[METHODS] = "ferry._methods", [INPUTS] = "ferry._inputs"};
    static PyObject *modules[sizeof names / sizeof *names];
    if (!modules[module]) modules[module] = PyImport_ImportModule(names[module]);
    return modules[module] ? PyObject_CallMethod(modules[module], function, "(O)", argument) : NULL;
}

bool call_check(const char *function, PyObject *argument) {
    PyObject *result = call_python(INPUTS, function, argument);
    Py_XDECREF(result);
    return result != NULL;
}

PyObject *represent(PyObject *self) {
    return call_python(METHODS, "represent", self);
}

PyObject *pickle_by_download(PyObject *self, PyObject *Py_UNUSED(none)) {
    return call_python(METHODS, "reduce", self);
}

PyObject *tuple_of(const int64_t *numbers, int count) {
    PyObject *tuple = PyTuple_New(count);
    for (int i = 0; tuple && i < count; i++) {
        PyObject *number = PyLong_FromLongLong(numbers[i]);
        PyTuple_SET_ITEM(tuple, i, number);
        if (!number) Py_CLEAR(tuple);
    }
    return tuple;
}

static PyObject *trim(PyObject *Py_UNUSED(module), PyObject *Py_UNUSED(none)) {
    ferry_options on_host = {0};
    if (!use_host_context(&on_host) || !WITHOUT_GIL(ferry_trim(on_host.context)) ||
        !WITHOUT_GIL(ferry_trim(NULL)))
        return NULL;
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    WITH_KEYWORDS(
        "upload", upload,
        "upload($module, /, rows, *, pad=False, width=None, fill=None, dtype=None, device=None, "
        "stream=None, offsets32=False)\n--\n\n"
        "Copies a list of rows, or nested lists of them, to the GPU as one Array.\n\n"
        "A row is a NumPy array, CPU tensor, buffer, string or list of numbers. Rows may differ\n"
        "in their first dimension and their strides. They are packed one after another, or with\n"
        "`pad` or `width` padded to a rectangle with `fill`, or 0. Without a `stream`, the call\n"
        "first waits for the device. The data is in place when it returns."),
    WITH_KEYWORDS("from_dlpack", from_dlpack,
                  "from_dlpack($module, /, values, offsets=None)\n--\n\n"
                  "An Array over another library's tensors, with no copy.\n\n"
                  "Row i is values[offsets[i]:offsets[i + 1]]."),
    {"trim", trim, METH_NOARGS,
     "trim($module, /)\n--\n\nGives back the memory that Ferry keeps for its next arrays."},
    {0}};

static PyModuleDef definition = {.m_base = PyModuleDef_HEAD_INIT,
                                 .m_name = "ferry._ferry",
                                 .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__ferry(void) {
    if (PyArray_ImportNumPyAPI() < 0) return NULL;
    watch_for_fork();
    PyObject *module = PyModule_Create(&definition);
    if (module && (PyModule_AddType(module, &array_class) < 0 ||
                   PyModule_AddType(module, &tensor_class) < 0 ||
                   PyModule_AddStringConstant(module, "__version__", FERRY_VERSION) < 0))
        Py_CLEAR(module);
    return module;
}

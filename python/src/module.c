/* The module ferry._ferry. */
#define DEFINES_NUMPY_API
#include "array.h"
#include "copy.h"
#include "field.h"

PyObject *call_python_with(python_module module, const char *function, const char *format, ...) {
    static const char *const names[] = {[METHODS] = "ferry._methods",
                                        [INPUTS] = "ferry._inputs",
                                        [FRAMEWORKS] = "ferry._frameworks"};
    static PyObject *modules[sizeof names / sizeof *names];
    if (!modules[module]) modules[module] = PyImport_ImportModule(names[module]);
    PyObject *callable = modules[module] ? PyObject_GetAttrString(modules[module], function) : NULL;
    if (!callable) return NULL;
    va_list values;
    va_start(values, format);
    PyObject *arguments = Py_VaBuildValue(format, values);
    va_end(values);
    PyObject *result = arguments ? PyObject_Call(callable, arguments, NULL) : NULL;
    Py_XDECREF(arguments);
    Py_DECREF(callable);
    return result;
}

PyObject *call_python(python_module module, const char *function, PyObject *argument) {
    return call_python_with(module, function, "(O)", argument);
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

void free_array(ferry_array *array, struct CUstream_st *stream) {
    if (!array) return;
    PyThreadState *thread = PyEval_SaveThread();
    ferry_free_on(array, stream);
    PyEval_RestoreThread(thread);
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
    trim_numbers();
    if (!use_host_context(&on_host) || !WITHOUT_GIL(ferry_trim(on_host.context)) ||
        !WITHOUT_GIL(ferry_trim(NULL)))
        return NULL;
    Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
    WITH_KEYWORDS("from_dlpack", from_dlpack,
                  "from_dlpack($module, /, values, offsets=None)\n--\n\n"
                  "An Array over another library's tensors, with no copy.\n\n"
                  "Row i is values[offsets[i]:offsets[i + 1]]."),
    {"trim", trim, METH_NOARGS,
     "trim($module, /)\n--\n\nGives back the memory that Ferry keeps for its next arrays."},
    /* The rest serve the package's own modules, and _ferry.pyi describes them. */
    {"upload_all", upload_all, METH_VARARGS, NULL},
    {"columns_of", columns_of, METH_VARARGS, NULL},
    {"pack", pack, METH_VARARGS, NULL},
    {"open_table", open_table, METH_VARARGS, NULL},
    WITH_KEYWORDS("copy_all", copy_all, NULL),
    {"survey", survey, METH_VARARGS, NULL},
    {"layout_of", layout_of, METH_VARARGS, NULL},
    {"resolve_device", resolve_device, METH_O, NULL},
    {"allocate", allocate, METH_VARARGS, NULL},
    {"empty_in_slabs", empty_in_slabs, METH_VARARGS, NULL},
    {"view", view_tensor, METH_VARARGS, NULL},
    {0}};

static PyModuleDef definition = {.m_base = PyModuleDef_HEAD_INIT,
                                 .m_name = "ferry._ferry",
                                 .m_size = -1,
                                 .m_methods = functions};

PyMODINIT_FUNC PyInit__ferry(void) {
    if (PyArray_ImportNumPyAPI() < 0) return NULL;
    watch_for_fork();
    framework_start();
    PyObject *module = PyModule_Create(&definition);
    if (module && (PyModule_AddType(module, &array_class) < 0 ||
                   PyModule_AddType(module, &tensor_class) < 0 ||
                   PyModule_AddType(module, &shared_block_class) < 0 ||
                   PyModule_AddStringConstant(module, "__version__", FERRY_VERSION) < 0))
        Py_CLEAR(module);
    return module;
}

/* Ferry's statuses as Python exceptions. */
#include "module.h"

#include <pthread.h>

static bool is_forked;

static const char loader_advice[] =
    "use ferry.torch.DataLoader, whose workers leave the upload to the main process";

static PyObject *exception_for(ferry_status status) {
    switch (status) {
    case FERRY_ERROR_TYPE: return PyExc_TypeError;
    case FERRY_ERROR_ARGUMENT:
    case FERRY_ERROR_SHAPE:
    case FERRY_ERROR_CAPACITY:
    case FERRY_ERROR_RANGE:
    case FERRY_ERROR_UNSUPPORTED: return PyExc_ValueError;
    case FERRY_ERROR_HOST_MEMORY:
    case FERRY_ERROR_DEVICE_MEMORY: return PyExc_MemoryError;
    default: return PyExc_RuntimeError;
    }
}

/* Python has no keywords for spare room. */
static PyObject *with_advice_for_out(const char *text, const char *end) {
    PyObject *cause = PyUnicode_DecodeUTF8(text, end - text, "replace");
    if (cause) Py_SETREF(cause, PyUnicode_FromFormat("%U; make out from the largest batch", cause));
    return cause;
}

static PyObject *message_for(ferry_status status, const char *text) {
    const char *advice = strstr(text, "; options.row_capacity must");
    if (!advice) advice = strstr(text, "; options.capacity must");
    if (advice) return with_advice_for_out(text, advice);
    if (status == FERRY_ERROR_FORKED) return PyUnicode_FromFormat("%s; %s", text, loader_advice);
    if (is_forked && (status == FERRY_ERROR_DEVICE || status == FERRY_ERROR_NO_DEVICE))
        return PyUnicode_FromFormat("%s; this process was forked, and cannot use CUDA if its "
                                    "parent had started it: %s",
                                    text, loader_advice);
    return PyUnicode_FromFormat("%s", text);
}

static bool raise_status(ferry_status status, const char *text) {
    if (PyErr_Occurred()) return false; /* from the framework's allocator */
    PyObject *message = message_for(status, text);
    /* What the message calls options.width is the keyword width here, and options.type is dtype. */
    static const char *const keywords[][2] = {{"options.type", "dtype"}, {"options.", ""}};
    for (size_t i = 0; message && i < sizeof keywords / sizeof *keywords; i++)
        Py_SETREF(message,
                  PyObject_CallMethod(message, "replace", "ss", keywords[i][0], keywords[i][1]));
    if (message) PyErr_SetObject(exception_for(status), message);
    Py_XDECREF(message);
    return false;
}

bool succeeded(ferry_status status) {
    return !status || raise_status(status, ferry_last_error());
}

bool succeeded_on_items(ferry_status status, PyObject *name_of) {
    static const char start[] = "items[", end[] = "]: ";
    if (!status) return true;
    const char *text = ferry_last_error();
    if (strncmp(text, start, strlen(start)) != 0) return raise_status(status, text);
    char *rest;
    const long long number = strtoll(text + strlen(start), &rest, 10);
    raise_status(status, rest + strlen(end));
    return blame_item(name_of, number);
}

/* Either `name` is given, or `name_of` is asked for that of item `number`. */
static bool name_exception(const char *name, PyObject *name_of, int64_t number) {
    if (!PyErr_ExceptionMatches(PyExc_Exception) || PyErr_ExceptionMatches(PyExc_MemoryError))
        return false;
    PyObject *kind = PyErr_ExceptionMatches(PyExc_OverflowError)  ? PyExc_OverflowError
                     : PyErr_ExceptionMatches(PyExc_ValueError)   ? PyExc_ValueError
                     : PyErr_ExceptionMatches(PyExc_RuntimeError) ? PyExc_RuntimeError
                                                                  : PyExc_TypeError;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    PyObject *text =
        name ? PyUnicode_FromString(name) : PyObject_CallFunction(name_of, "L", (long long)number);
    PyObject *message = text ? PyObject_Str(value) : NULL;
    const char *start = message ? PyUnicode_AsUTF8(message) : NULL;
    /* Ferry has named an Arrow column already. */
    if (start && strncmp(start, "column \"", strlen("column \"")) == 0)
        PyErr_SetObject(kind, message);
    else if (start)
        PyErr_Format(kind, "%S: %U", text, message);
    Py_XDECREF(message);
    Py_XDECREF(text);
    Py_XDECREF(type);
    Py_XDECREF(value);
    Py_XDECREF(traceback);
    return false;
}

bool blame(const char *name) {
    return name_exception(name, NULL, 0);
}

bool blame_item(PyObject *name_of, int64_t number) {
    return name_of != Py_None && name_exception(NULL, name_of, number);
}

static void mark_child(void) {
    is_forked = true;
    forget_backend();
}

void watch_for_fork(void) {
    pthread_atfork(NULL, NULL, mark_child);
}

/* A DataLoader forks new workers for each epoch. The first ones could use CUDA if the parent had
 * not started it yet, but later ones could not, so all are refused from the start. */
bool refuse_forked_loader(void) {
    if (!is_forked) return true;
    PyObject *loaders = PyDict_GetItemString(PyImport_GetModuleDict(), "torch.utils.data");
    if (!loaders) return true;
    PyObject *worker = PyObject_CallMethod(loaders, "get_worker_info", NULL);
    if (!worker) return false;
    const bool is_worker = worker != Py_None;
    Py_DECREF(worker);
    return !is_worker ||
           REFUSE(PyExc_RuntimeError, "Ferry cannot be used in a forked worker: %s", loader_advice);
}

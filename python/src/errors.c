/* Ferry's statuses as Python exceptions. */
#include "module.h"

#include <pthread.h>

static bool is_forked;

static const char loader_advice[] =
    "with a DataLoader, let the workers return lists of rows and call ferry.upload in the main "
    "process";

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

static PyObject *message_for(ferry_status status) {
    const char *text = ferry_last_error();
    if (status == FERRY_ERROR_FORKED) return PyUnicode_FromFormat("%s; %s", text, loader_advice);
    if (is_forked && (status == FERRY_ERROR_DEVICE || status == FERRY_ERROR_NO_DEVICE))
        return PyUnicode_FromFormat("%s; this process was forked, and cannot use CUDA if its "
                                    "parent had started it: %s",
                                    text, loader_advice);
    return PyUnicode_FromFormat("%s", text);
}

bool succeeded(ferry_status status) {
    if (!status) return true;
    PyObject *message = message_for(status);
    /* What the message calls options.width is the keyword width here. */
    if (message) Py_SETREF(message, PyObject_CallMethod(message, "replace", "ss", "options.", ""));
    if (message) PyErr_SetObject(exception_for(status), message);
    Py_XDECREF(message);
    return false;
}

static void mark_child(void) {
    is_forked = true;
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

/* The loop over the samples of ferry.collate, for the plainest kinds of container. */
#include "module.h"

/* Borrowed. NULL, perhaps with an exception, if it is not like the first sample. */
static PyObject *item_of(PyObject *sample, PyTypeObject *class, PyObject *keys, Py_ssize_t at) {
    const Py_ssize_t count = PyTuple_GET_SIZE(keys);
    if (!Py_IS_TYPE(sample, class)) return NULL;
    if (class != &PyDict_Type)
        return Py_SIZE(sample) == count ? PySequence_Fast_GET_ITEM(sample, at) : NULL;
    return PyDict_GET_SIZE(sample) == count
               ? PyDict_GetItemWithError(sample, PyTuple_GET_ITEM(keys, at))
               : NULL;
}

static bool fill_columns(PyObject *columns, PyObject *samples, PyObject *keys) {
    PyTypeObject *class = Py_TYPE(PyTuple_GET_ITEM(samples, 0));
    if (class != &PyDict_Type && class != &PyTuple_Type && class != &PyList_Type) return false;
    for (Py_ssize_t at = 0; at < PyTuple_GET_SIZE(keys); at++) {
        PyObject *column = PyList_New(PyTuple_GET_SIZE(samples));
        if (!column) return false;
        PyList_SET_ITEM(columns, at, column);
        for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(samples); i++) {
            PyObject *item = item_of(PyTuple_GET_ITEM(samples, i), class, keys, at);
            if (!item) return false;
            PyList_SET_ITEM(column, i, Py_NewRef(item));
        }
    }
    return true;
}

PyObject *columns_of(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *samples, *keys;
    if (!PyArg_ParseTuple(arguments, "O!O!", &PyTuple_Type, &samples, &PyTuple_Type, &keys))
        return NULL;
    if (!PyTuple_GET_SIZE(samples) || !PyTuple_GET_SIZE(keys)) Py_RETURN_NONE;
    PyObject *columns = PyList_New(PyTuple_GET_SIZE(keys));
    if (columns && !fill_columns(columns, samples, keys))
        Py_SETREF(columns, PyErr_Occurred() ? NULL : Py_NewRef(Py_None));
    return columns;
}

/* An Array as the capsules of the Arrow protocol. */
#include "array.h"

static void destroy_schema(PyObject *capsule) {
    struct ArrowSchema *schema = PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule));
    if (schema->release) schema->release(schema);
    free(schema);
}

/* An ArrowDeviceArray starts with its ArrowArray, so this serves both. */
static void destroy_data(PyObject *capsule) {
    struct ArrowArray *data = PyCapsule_GetPointer(capsule, PyCapsule_GetName(capsule));
    if (data->release) data->release(data);
    free(data);
}

static PyObject *empty_capsule(size_t bytes, const char *name, PyCapsule_Destructor destroy) {
    void *contents = calloc(1, bytes);
    PyObject *capsule = contents ? PyCapsule_New(contents, name, destroy) : PyErr_NoMemory();
    if (!capsule) free(contents);
    return capsule;
}

/* Of a requested schema, Ferry can honour the width of the offsets. The consumer casts the rest. */
static bool choose_offsets(int *offsets32, PyObject *requested) {
    if (requested == Py_None) return true;
    const struct ArrowSchema *schema = PyCapsule_GetPointer(requested, "arrow_schema");
    if (!schema) return false;
    if (!schema->release) return REFUSE(PyExc_ValueError, "the requested schema was released");
    if (strcmp(schema->format, "+s") == 0)
        return REFUSE(PyExc_ValueError,
                      "the requested schema is a struct, but an Array has no fields");
    if (strcmp(schema->format, "+l") == 0 || strcmp(schema->format, "u") == 0) *offsets32 = 1;
    if (strcmp(schema->format, "+L") == 0 || strcmp(schema->format, "U") == 0) *offsets32 = 0;
    return true;
}

static PyObject *export_capsules(array_object *self, PyObject *requested, bool on_device) {
    ferry_options options = {.offsets32 = self->offsets32};
    if (!choose_offsets(&options.offsets32, requested)) return NULL;
    const char *name = on_device ? "arrow_device_array" : "arrow_array";
    PyObject *pair = Py_BuildValue(
        "(NN)", empty_capsule(sizeof(struct ArrowSchema), "arrow_schema", destroy_schema),
        empty_capsule(sizeof(struct ArrowDeviceArray), name, destroy_data));
    if (!pair) return NULL;
    struct ArrowSchema *schema = PyCapsule_GetPointer(PyTuple_GET_ITEM(pair, 0), "arrow_schema");
    struct ArrowDeviceArray *data = PyCapsule_GetPointer(PyTuple_GET_ITEM(pair, 1), name);
    array_object *rows = array_readable(self, NULL);
    if (!rows ||
        !WITHOUT_GIL(on_device ? ferry_to_arrow_device(schema, data, rows->array, &options)
                               : ferry_to_arrow(schema, &data->array, rows->array, &options)))
        Py_CLEAR(pair);
    Py_XDECREF(rows);
    return pair;
}

PyObject *array_to_arrow(array_object *self, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"requested_schema", NULL};
    PyObject *requested = Py_None;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|O", names, &requested)) return NULL;
    return export_capsules(self, requested, false);
}

/* The protocol may gain keywords, each with a default of None. */
PyObject *array_to_arrow_device(array_object *self, PyObject *arguments, PyObject *keywords) {
    PyObject *requested = Py_None, *name, *value;
    if (!PyArg_ParseTuple(arguments, "|O", &requested)) return NULL;
    for (Py_ssize_t at = 0; keywords && PyDict_Next(keywords, &at, &name, &value);) {
        if (PyUnicode_CompareWithASCIIString(name, "requested_schema") == 0)
            requested = value;
        else if (value != Py_None)
            return PyErr_Format(PyExc_NotImplementedError, "the keyword %R is not known", name);
    }
    return export_capsules(self, requested, true);
}

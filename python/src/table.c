/* Arrow data that other libraries hand in, as a capsule that owns a ferry_table. */
#include "field.h"

static const char table_name[] = "ferry_table";

static void close_table(PyObject *capsule) {
    ferry_table_close(PyCapsule_GetPointer(capsule, table_name));
}

const ferry_table *table_of(PyObject *capsule) {
    return PyCapsule_GetPointer(capsule, table_name);
}

static ferry_table *take_capsules(PyObject *first, PyObject *second) {
    ferry_table *table = NULL;
    if (!second) {
        struct ArrowArrayStream *stream = PyCapsule_GetPointer(first, "arrow_array_stream");
        return stream && WITHOUT_GIL(ferry_table_open_stream(&table, stream)) ? table : NULL;
    }
    struct ArrowSchema *schema = PyCapsule_GetPointer(first, "arrow_schema");
    struct ArrowArray *data = schema ? PyCapsule_GetPointer(second, "arrow_array") : NULL;
    return data && succeeded(ferry_table_open(&table, schema, data)) ? table : NULL;
}

static PyObject *name_columns(const ferry_table *table) {
    const ferry_table_info info = ferry_table_info_of(table);
    if (!info.has_fields) Py_RETURN_NONE;
    PyObject *names = PyList_New(info.columns);
    for (int64_t i = 0; names && i < info.columns; i++) {
        PyObject *name = PyUnicode_FromString(ferry_table_column(table, i).name);
        PyList_SET_ITEM(names, i, name);
        if (!name) Py_CLEAR(names);
    }
    return names;
}

PyObject *open_table(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *first, *second = NULL;
    if (!PyArg_ParseTuple(arguments, "O|O", &first, &second)) return NULL;
    ferry_table *table = take_capsules(first, second);
    PyObject *capsule = table ? PyCapsule_New(table, table_name, close_table) : NULL;
    if (!capsule) {
        ferry_table_close(table);
        return NULL;
    }
    return Py_BuildValue("(NLN)", capsule, (long long)ferry_table_info_of(table).rows,
                         name_columns(table));
}

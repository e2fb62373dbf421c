/* Rows that are lists of Python or NumPy numbers. */
#include "block.h"

/* Each kind can hold the values of those before it. */
enum { BOOLEAN, INTEGER, REAL, COMPLEX, NO_NUMBER };

static int kind_of(PyObject *object) {
    if (PyLong_Check(object)) return PyBool_Check(object) ? BOOLEAN : INTEGER;
    if (PyFloat_CheckExact(object)) return REAL;
    /* NumPy counts these as numbers, but they would lose their precision or their unit. */
    if (PyArray_IsScalar(object, LongDouble) || PyArray_IsScalar(object, CLongDouble) ||
        PyArray_IsScalar(object, Timedelta))
        return NO_NUMBER;
    if (PyComplex_Check(object) || PyArray_IsScalar(object, ComplexFloating)) return COMPLEX;
    if (PyFloat_Check(object) || PyArray_IsScalar(object, Floating)) return REAL;
    if (PyArray_IsScalar(object, Integer)) return INTEGER;
    return PyArray_IsScalar(object, Bool) ? BOOLEAN : NO_NUMBER;
}

bool is_real_number(PyObject *object) {
    return kind_of(object) <= REAL;
}

bool is_number(PyObject *object) {
    return kind_of(object) != NO_NUMBER;
}

static ferry_type type_of_kind(const block_reader *reader) {
    static const ferry_type types[] = {FERRY_BOOL, FERRY_INT64, FERRY_FLOAT64, FERRY_COMPLEX128};
    const ferry_type type = types[reader->number_kind];
    return type == FERRY_INT64 && reader->unsigned_integers ? FERRY_UINT64 : type;
}

bool store_integer(void *to, ferry_type type, PyObject *number) {
    PyObject *integer = PyLong_Check(number) ? Py_NewRef(number) : PyNumber_Long(number);
    if (!integer) return false;
    const uint64_t bits = type == FERRY_UINT64 ? PyLong_AsUnsignedLongLong(integer)
                                               : (uint64_t)PyLong_AsLongLong(integer);
    Py_DECREF(integer);
    memcpy(to, &bits, sizeof bits);
    return bits != UINT64_MAX || !PyErr_Occurred();
}

static bool store_number(char *to, ferry_type type, PyObject *number) {
    if (type == FERRY_INT64 || type == FERRY_UINT64) return store_integer(to, type, number);
    if (type == FERRY_BOOL) {
        *to = (char)(PyObject_IsTrue(number) > 0);
    } else if (type == FERRY_FLOAT64) {
        const double value = PyFloat_AsDouble(number);
        memcpy(to, &value, sizeof value);
        if (value != -1) return true;
    } else {
        const Py_complex value = PyComplex_AsCComplex(number);
        memcpy(to, &value, sizeof value);
    }
    return !PyErr_Occurred();
}

static bool widen_for(block_reader *reader, PyObject *list) {
    for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(list); i++) {
        PyObject *item = PySequence_Fast_GET_ITEM(list, i);
        const int kind = kind_of(item);
        if (kind == NO_NUMBER)
            return REFUSE(PyExc_TypeError,
                          "item %zd is of type %s, but the other rows' depth calls for a number", i,
                          Py_TYPE(item)->tp_name);
        if (kind <= reader->number_kind) continue;
        reader->number_kind = kind;
        reader->must_restart = true;
    }
    return true;
}

bool block_read_numbers(block *self, PyObject *list, block_reader *reader) {
    const Py_ssize_t length = PySequence_Fast_GET_SIZE(list);
    if (!widen_for(reader, list)) return false;
    const ferry_type type = length ? type_of_kind(reader) : FERRY_OPAQUE;
    const Py_ssize_t size = (Py_ssize_t)ferry_element_of(type).size;
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, length * size);
    if (!bytes) return false;
    block_set_flat(self, bytes, PyBytes_AS_STRING(bytes), type, length);
    for (Py_ssize_t i = 0; i < length; i++) {
        /* A subclass of a number can run any code when it is converted. */
        if (PySequence_Fast_GET_SIZE(list) != length)
            return REFUSE(PyExc_ValueError, "the list changed while it was being read");
        PyObject *item = Py_NewRef(PySequence_Fast_GET_ITEM(list, i));
        const bool is_stored = store_number(self->first + i * size, type, item);
        Py_DECREF(item);
        if (!is_stored) return false;
    }
    return true;
}

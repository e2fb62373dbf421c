/* Rows that are lists of Python or NumPy numbers. */
#include "block.h"

#include "base/integer.h"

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
        reader->number_kind = Py_MAX(reader->number_kind, kind);
    }
    return true;
}

/* ---- Plain ints and floats, in one pass that runs no Python code ---- */

static inline bool read_plain_integer(int64_t *value, PyObject *object) {
    if (!PyLong_CheckExact(object)) return false;
    const PyLongObject *integer = (PyLongObject *)object;
#if PY_VERSION_HEX >= 0x030c0000
    const bool has_one_digit = PyUnstable_Long_IsCompact(integer);
    if (has_one_digit) *value = PyUnstable_Long_CompactValue(integer);
#else
    const bool has_one_digit = (size_t)(Py_SIZE(object) + 1) <= 2;
    if (has_one_digit)
        *value = Py_SIZE(object) ? Py_SIZE(object) * (int64_t)integer->ob_digit[0] : 0;
#endif
    int overflow = 0;
    if (!has_one_digit) *value = PyLong_AsLongLongAndOverflow(object, &overflow);
    return !overflow;
}

/* Returns false, with no exception, at the first item that is not plainly of the type. */
static bool store_plain(char *to, ferry_type type, PyObject *const *items, Py_ssize_t count) {
    enum { AHEAD = 32 };
    int64_t *integers = (int64_t *)to, value = 0;
    double *reals = (double *)to;
    for (Py_ssize_t i = 0; type == FERRY_INT64 && i < count; i++) {
        __builtin_prefetch(items[Py_MIN(i + AHEAD, count - 1)]);
        if (!read_plain_integer(&integers[i], items[i])) return false;
    }
    for (Py_ssize_t i = 0; type == FERRY_FLOAT64 && i < count; i++) {
        __builtin_prefetch(items[Py_MIN(i + AHEAD, count - 1)]);
        const bool is_float = PyFloat_CheckExact(items[i]);
        if (!is_float && !read_plain_integer(&value, items[i])) return false;
        reals[i] = is_float ? PyFloat_AS_DOUBLE(items[i]) : (double)value;
    }
    return type == FERRY_INT64 || type == FERRY_FLOAT64;
}

/* ---- Memory for the copies ----
 *
 * Fresh pages cost more than reading numbers into them does. So the rows share one bytes object,
 * which is used again once they have all let go of it. */

enum { SMALLEST_ARENA_BYTES = 64 * KIB, LARGEST_ARENA_BYTES = 16 * MIB, NUMBER_ALIGNMENT = 16 };

static PyObject *arena;
static int64_t arena_used_bytes;

void trim_numbers(void) {
    Py_CLEAR(arena);
}

static bool find_room(block *self, int64_t bytes) {
    if (bytes > LARGEST_ARENA_BYTES / 4) {
        self->owner = PyBytes_FromStringAndSize(NULL, bytes);
        self->first = self->owner ? PyBytes_AS_STRING(self->owner) : NULL;
        return self->owner != NULL;
    }
    if (arena && Py_REFCNT(arena) == 1) arena_used_bytes = 0;
    const int64_t room = arena ? PyBytes_GET_SIZE(arena) : 0;
    if (!arena || arena_used_bytes + bytes > room) {
        const int64_t wanted =
            clamp64(2 * max64(room, bytes), SMALLEST_ARENA_BYTES, LARGEST_ARENA_BYTES);
        Py_XSETREF(arena, PyBytes_FromStringAndSize(NULL, wanted));
        arena_used_bytes = 0;
        if (!arena) return false;
    }
    self->owner = Py_NewRef(arena);
    self->first = PyBytes_AS_STRING(arena) + arena_used_bytes;
    arena_used_bytes += round_up(bytes, NUMBER_ALIGNMENT);
    return true;
}

/* ---- Lists ---- */

static bool refuse_change(void) {
    return REFUSE(PyExc_ValueError, "the list changed while it was being read");
}

/* It stores nothing if the list needs a wider kind than the block has. */
static bool store_row(char *to, const block *self, PyObject *list, block_reader *reader) {
    const Py_ssize_t length = PySequence_Fast_GET_SIZE(list);
    if (store_plain(to, self->type, PySequence_Fast_ITEMS(list), length)) return true;
    if (!widen_for(reader, list)) return false;
    for (Py_ssize_t i = 0; i < length && type_of_kind(reader) == self->type; i++) {
        /* A subclass of a number can run any code when it is converted. */
        if (PySequence_Fast_GET_SIZE(list) != length) return refuse_change();
        PyObject *item = Py_NewRef(PySequence_Fast_GET_ITEM(list, i));
        const bool is_stored = store_number(to + i * self->element_bytes, self->type, item);
        Py_DECREF(item);
        if (!is_stored) return false;
    }
    return true;
}

static bool store_axis(char *to, const block *self, int axis, PyObject *list,
                       block_reader *reader) {
    if (axis && (!is_exact_list(list) || PySequence_Fast_GET_SIZE(list) != self->shape[axis])) {
        reader->reads_nested_lists = false;
        reader->must_restart = true;
        return true;
    }
    if (axis == self->rank - 1) return store_row(to, self, list, reader);
    for (Py_ssize_t i = 0; i < self->shape[axis] && !reader->must_restart; i++) {
        if (PySequence_Fast_GET_SIZE(list) != self->shape[axis]) return refuse_change();
        PyObject *item = Py_NewRef(PySequence_Fast_GET_ITEM(list, i));
        const bool is_stored =
            store_axis(to + i * self->step_bytes[axis], self, axis + 1, item, reader);
        Py_DECREF(item);
        if (!is_stored) return false;
    }
    return true;
}

/* Goes by the first item at each level, and returns the kind of the first number. */
static int guess_shape(block *self, PyObject *item, const block_reader *reader) {
    self->rank = 0;
    do {
        const Py_ssize_t length = self->shape[self->rank++] = PySequence_Fast_GET_SIZE(item);
        if (!length) return self->rank > 1 ? INTEGER : NO_NUMBER;
        item = PySequence_Fast_GET_ITEM(item, 0);
    } while (reader->reads_nested_lists && is_exact_list(item) && self->rank < FERRY_MAX_RANK);
    return kind_of(item);
}

static bool read_as_present_kind(block *self, PyObject *list, block_reader *reader) {
    self->type = type_of_kind(reader);
    int64_t bytes = self->element_bytes = (int64_t)ferry_element_of(self->type).size;
    for (int axis = 0; axis < self->rank; axis++) bytes = size_product(bytes, self->shape[axis]);
    block_set_dense(self);
    return find_room(self, bytes) && store_axis(self->first, self, 0, list, reader);
}

bool block_read_numbers(block *self, PyObject *list, block_reader *reader) {
    if (!PySequence_Fast_GET_SIZE(list)) {
        /* Among strings, a row is read up to its NUL, whatever its length here. */
        static _Alignas(NUMBER_ALIGNMENT) const char nothing[] = "";
        block_set_flat(self, Py_NewRef(list), nothing, FERRY_OPAQUE, 0);
        return true;
    }
    const int earlier_kind = reader->number_kind;
    do {
        const int kind = guess_shape(self, list, reader);
        if (kind != NO_NUMBER) reader->number_kind = Py_MAX(reader->number_kind, kind);
        Py_CLEAR(self->owner);
        if (!read_as_present_kind(self, list, reader)) return false;
    } while (self->type != type_of_kind(reader) && !reader->must_restart);
    reader->must_restart |= reader->has_read_numbers && reader->number_kind != earlier_kind;
    reader->has_read_numbers = true;
    return true;
}

/* Walks nested lists down to their rows, and checks that the rows are alike. */
#include "input.h"

static bool reserve(int_vector *self, int64_t more) {
    if (self->count + more <= self->capacity) return true;
    const int64_t capacity = Py_MAX(self->count + more, 2 * self->capacity);
    void *items = realloc(self->items, (size_t)capacity * sizeof(int64_t));
    if (!items) return REFUSE_MEMORY();
    self->items = items;
    self->capacity = capacity;
    return true;
}

/* Room must have been reserved. */
static void push(int_vector *self, int64_t value) {
    self->items[self->count++] = value;
}

static void forget_rows(input *self) {
    row_list_clear(&self->rows);
    free(self->strided.items);
    for (int axis = 0; axis < FERRY_MAX_RANK; axis++) free(self->offsets[axis].items);
    free(self->packed);
    ferry_free(self->copy);
    *self = (input){.depth = self->depth, .reader = self->reader};
}

void input_release(input *self) {
    forget_rows(self);
    Py_CLEAR(self->reader.last_class);
    Py_CLEAR(self->reader.converter);
}

/* ---- Messages ---- */

/* Puts the name of the row or list, which has `count` subscripts, before the exception's message.
 */
static bool blame(const input *self, int count) {
    PyObject *kind = PyErr_ExceptionMatches(PyExc_OverflowError) ? PyExc_OverflowError
                     : PyErr_ExceptionMatches(PyExc_ValueError)  ? PyExc_ValueError
                                                                 : PyExc_TypeError;
    if (!PyErr_ExceptionMatches(PyExc_Exception) || PyErr_ExceptionMatches(PyExc_MemoryError))
        return false;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    PyErr_Format(kind, "%s: %S", ferry_name_row(count, self->index).text, value);
    Py_XDECREF(type);
    Py_XDECREF(value);
    Py_XDECREF(traceback);
    return false;
}

static const char *type_name(const row *own) {
    return own->is_text ? "str" : ferry_type_name(own->type);
}

static bool refuse_unlike(const input *self, const row *own) {
    const row *model = &self->model;
    const ferry_row_name name = ferry_name_row(self->depth, self->index),
                         model_name = ferry_name_row(self->depth, self->model_index);
    if (own->type != model->type || own->is_text != model->is_text)
        return REFUSE(PyExc_TypeError, "%s has dtype %s, but %s has dtype %s", name.text,
                      type_name(own), model_name.text, type_name(model));
    PyObject *shape = tuple_of(own->shape, own->rank);
    PyObject *model_shape = shape ? tuple_of(model->shape, model->rank) : NULL;
    if (model_shape)
        PyErr_Format(PyExc_ValueError,
                     "%s has shape %R, but %s has shape %R: only the first dimension may differ",
                     name.text, shape, model_name.text, model_shape);
    Py_XDECREF(shape);
    Py_XDECREF(model_shape);
    return false;
}

/* ---- Rows ---- */

static bool adopt_model(input *self, const row *own) {
    if (self->depth + own->rank > FERRY_MAX_RANK)
        return REFUSE(PyExc_ValueError, "with the %d dimensions of %s there are more than %d axes",
                      own->rank, ferry_name_row(self->depth, self->index).text, FERRY_MAX_RANK);
    self->model = *own;
    self->element_bytes = (int64_t)ferry_element_of(own->type).size;
    memcpy(self->model_index, self->index, sizeof self->index);
    return true;
}

static bool is_like(const row *own, const row *model) {
    bool is_same =
        own->type == model->type && own->is_text == model->is_text && own->rank == model->rank;
    for (int axis = 1; is_same && axis < own->rank; axis++)
        is_same = own->shape[axis] == model->shape[axis];
    return is_same;
}

/* Finds out whether the rows still share their steps, and lists this one if it has gaps. */
static bool note_steps(input *self, const row *own) {
    int64_t bytes = self->element_bytes;
    bool is_adjacent = true;
    for (int axis = own->rank - 1; axis >= 0; axis--) {
        if (own->shape[axis] == 0) return true;
        if (own->shape[axis] == 1) continue;
        const int64_t step = own->step_bytes[axis];
        if (!self->shared_steps[axis]) self->shared_steps[axis] = step;
        self->steps_differ |= !step || step != self->shared_steps[axis];
        is_adjacent &= step == bytes;
        if (__builtin_mul_overflow(bytes, own->shape[axis], &bytes) || bytes < 0)
            return REFUSE_MEMORY();
    }
    if (is_adjacent) return true;
    if (!reserve(&self->strided, strided_row_items(self))) return false;
    push(&self->strided, self->rows.count - 1);
    push(&self->strided, self->strided_bytes);
    for (int axis = 0; axis < own->rank; axis++) push(&self->strided, own->step_bytes[axis]);
    /* A broadcast row may be far larger than memory. */
    if (!__builtin_add_overflow(self->strided_bytes, bytes, &self->strided_bytes)) return true;
    return REFUSE_MEMORY();
}

/* Room must have been reserved. */
static bool add_row(input *self, PyObject *object) {
    /* Reading anything else may run Python code. */
    if (!PyArray_CheckExact(object)) row_list_hold(&self->rows);
    row own;
    if (!row_read(&own, object, &self->reader)) return blame(self, self->depth);
    row_list_add(&self->rows, own.owner, own.first, own.shape[0]);
    Py_DECREF(own.owner);
    if (!own.type || self->reader.must_restart) return true;
    if (!self->model.rank && !adopt_model(self, &own)) return false;
    return is_like(&own, &self->model) ? note_steps(self, &own) : refuse_unlike(self, &own);
}

/* A contiguous array with several entries shows note_steps all its steps. The arrays after it that
 * differ in length alone then need not go through add_row. */
static bool can_start_run(PyObject *object) {
    PyArrayObject *array = (PyArrayObject *)object;
    return PyArray_CheckExact(object) && PyArray_IS_C_CONTIGUOUS(array) && PyArray_NDIM(array) &&
           PyArray_DIM(array, 0) > 1;
}

/* ---- Lists ---- */

static bool add_list(input *self, PyObject *list, int axis);

static bool check_list_class(input *self, PyObject *list, int axis) {
    if (is_exact_list(list)) return true;
    row_list_hold(&self->rows);
    return call_check("converter_for", (PyObject *)Py_TYPE(list)) || blame(self, axis);
}

static bool add_inner_list(input *self, PyObject *list, int axis) {
    if (!is_list(list))
        return REFUSE(PyExc_TypeError,
                      "%s is of type %s, but the other rows' depth calls for a list",
                      ferry_name_row(axis, self->index).text, Py_TYPE(list)->tp_name);
    Py_INCREF(list);
    const bool is_added = check_list_class(self, list, axis) && add_list(self, list, axis);
    Py_DECREF(list);
    int_vector *offsets = &self->offsets[axis];
    if (!is_added || !reserve(offsets, 1)) return false;
    const int64_t before = offsets->items[offsets->count - 1];
    push(offsets, before + self->index[axis]);
    return true;
}

/* Leaves index[axis] at the list's length. */
static bool add_list(input *self, PyObject *list, int axis) {
    const Py_ssize_t length = PySequence_Fast_GET_SIZE(list);
    const bool holds_rows = axis == self->depth - 1;
    if (holds_rows && !row_list_reserve(&self->rows, length)) return false;
    for (Py_ssize_t i = 0; (self->index[axis] = i) < length && !self->reader.must_restart; i++) {
        if (PySequence_Fast_GET_SIZE(list) != length)
            return REFUSE(PyExc_ValueError, "%s changed while it was being read",
                          ferry_name_row(axis, self->index).text);
        PyObject **item = PySequence_Fast_ITEMS(list) + i;
        if (i + OBJECTS_AHEAD < length) prefetch_rows(item);
        const bool starts_run = holds_rows && can_start_run(*item);
        if (!(holds_rows ? add_row(self, *item) : add_inner_list(self, *item, axis + 1)))
            return false;
        if (starts_run) i += row_list_add_alike(&self->rows, item + 1, length - i - 1);
    }
    return true;
}

/* Looks for the first item that is no list, and returns whether there is one. If it is a number,
 * its list is a row; else it is a row itself. With no such item, the deepest lists are the rows. */
static bool find_depth(int *depth, PyObject *list, int level) {
    if (level > FERRY_MAX_RANK) {
        *depth = level;
        return true;
    }
    *depth = Py_MAX(*depth, level - 1);
    for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(list); i++) {
        PyObject *item = PySequence_Fast_GET_ITEM(list, i);
        if (is_list(item) && !find_depth(depth, item, level + 1)) continue;
        if (!is_list(item)) *depth = is_number(item) ? level - 1 : level;
        return true;
    }
    return false;
}

static bool collect_once(input *self, PyObject *rows) {
    forget_rows(self);
    self->reader.must_restart = false;
    for (int axis = 1; axis < self->depth; axis++) {
        if (!reserve(&self->offsets[axis], 1)) return false;
        push(&self->offsets[axis], 0);
    }
    if (!row_list_reserve(&self->rows, 1)) return false;
    return self->depth ? add_list(self, rows, 0) : add_row(self, rows);
}

static bool collect(input *self, PyObject *rows) {
    self->depth = is_list(rows);
    if (self->depth) find_depth(&self->depth, rows, 1);
    if (self->depth >= FERRY_MAX_RANK)
        return REFUSE(PyExc_ValueError, "the lists are nested too deeply: at most %d axes fit",
                      FERRY_MAX_RANK);
    do {
        if (!collect_once(self, rows) || !row_reader_finish(&self->reader, &self->rows))
            return false;
    } while (self->reader.must_restart);
    return true;
}

bool input_collect(input *self, PyObject *rows, ferry_type type) {
    self->reader.unsigned_integers = type == FERRY_UINT64;
    const bool is_plain = is_exact_list(rows) ||
                          (PyArray_CheckExact(rows) && PyArray_ISNUMBER((PyArrayObject *)rows));
    PyObject *plain = is_plain ? Py_NewRef(rows) : call_python(INPUTS, "plain_rows", rows);
    bool is_collected = plain && collect(self, plain);
    if (!self->model.rank) self->model = (row){.type = type ? type : FERRY_FLOAT64, .rank = 1};
    is_collected = is_collected && input_secure(self);
    Py_XDECREF(plain);
    return is_collected;
}

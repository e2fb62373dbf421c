/* Walks nested lists down to their rows, and checks that the rows are alike. */
#include "input.h"

#include "base/integer.h"

static void forget_rows(input *self) {
    row_list_clear(&self->rows);
    free(self->irregular.items);
    for (int axis = 0; axis < FERRY_MAX_RANK; axis++) free(self->offsets[axis].items);
    *self = (input){.type = self->type,
                    .ragged_axes = self->ragged_axes,
                    .samples = self->samples,
                    .form = self->form,
                    .is_for_packing = self->is_for_packing,
                    .depth = self->depth,
                    .reader = self->reader};
}

void input_release(input *self) {
    free(self->extents);
    free_array(self->without_gaps, NULL);
    free_array(self->staged, NULL);
    forget_rows(self);
    block_reader_release(&self->reader);
}

/* ---- Messages ---- */

/* The name of the row or list that has the first `count` of these subscripts. */
static ferry_row_name name_of(const input *self, int count, const int64_t *index) {
    ferry_row_name name = ferry_name_row(count, index);
    if (self->reader.use == BLOCK_WRITTEN)
        snprintf(name.text, sizeof name.text, "out%.170s",
                 ferry_name_row(count, index).text + strlen("rows"));
    return name;
}

static bool blame_row(const input *self, int count) {
    return blame(name_of(self, count, self->index).text);
}

static bool refuse_unlike(const input *self, const block *own) {
    const block *model = &self->model;
    const ferry_row_name name = name_of(self, self->depth, self->index),
                         model_name = name_of(self, self->depth, self->model_index);
    if (own->type != model->type || own->is_text != model->is_text)
        return REFUSE(PyExc_TypeError, "%s has dtype %s, but %s has dtype %s", name.text,
                      block_type_name(own), model_name.text, block_type_name(model));
    if (own->device != model->device)
        return REFUSE(PyExc_ValueError, "%s is on %s, but %s is on %s", name.text,
                      name_device(own->device).text, model_name.text,
                      name_device(model->device).text);
    const char *reason = own->rank != model->rank ? "their numbers of dimensions must agree"
                         : self->depth > 1 ? "in nested lists, only the first dimension may differ"
                                           : "they may differ only in the axes that are ragged";
    PyObject *shape = tuple_of(own->shape, own->rank);
    PyObject *model_shape = shape ? tuple_of(model->shape, model->rank) : NULL;
    if (model_shape)
        PyErr_Format(PyExc_ValueError, "%s has shape %R, but %s has shape %R: %s", name.text, shape,
                     model_name.text, model_shape, reason);
    Py_XDECREF(shape);
    Py_XDECREF(model_shape);
    return false;
}

/* ---- Rows ---- */

/* Settings for all of a sample's fields leave its scalars alone. */
static bool names_ragged_axes(const input *self, const block *own) {
    const bool is_ignored = self->samples.applies && (self->depth != 1 || !own->rank);
    return self->ragged_axes != AXES_THAT_DIFFER && !is_ignored;
}

static void truncate_row(block *own, const input *self) {
    const int64_t kept = abs64(self->samples.truncate);
    const bool is_named = names_ragged_axes(self, own);
    if (!self->depth || (is_named && !self->ragged_axes)) return;
    const int axis = is_named ? 31 - __builtin_clz((unsigned)self->ragged_axes) : 0;
    if (axis >= own->rank || own->shape[axis] <= kept) return;
    if (self->samples.truncate < 0) own->first += (own->shape[axis] - kept) * own->step_bytes[axis];
    own->shape[axis] = kept;
}

static bool adopt_model(input *self, const block *own) {
    if (self->samples.needs_axes && self->ragged_axes == AXES_THAT_DIFFER &&
        self->depth + own->rank > 2)
        return REFUSE(PyExc_ValueError,
                      "its rows have %d dimensions, so its settings need `ragged` to name the axes "
                      "that may differ, or to be () if none may",
                      self->depth + own->rank - 1);
    if (!names_ragged_axes(self, own)) self->ragged_axes = AXES_THAT_DIFFER;
    if (self->depth + own->rank > FERRY_MAX_RANK)
        return REFUSE(PyExc_ValueError, "with the %d dimensions of %s there are more than %d axes",
                      own->rank, name_of(self, self->depth, self->index).text, FERRY_MAX_RANK);
    if (self->ragged_axes != AXES_THAT_DIFFER && self->ragged_axes >> own->rank)
        return REFUSE(PyExc_ValueError, "%s has %d dimensions, too few for the ragged axes",
                      name_of(self, self->depth, self->index).text, own->rank);
    self->model = *own;
    memcpy(self->model_index, self->index, sizeof self->index);
    return true;
}

/* Sets a bit for each axis in which the row differs from the model. */
static bool compare_with_model(int *differing_axes, const input *self, const block *own) {
    const block *model = &self->model;
    if (own->type != model->type || own->is_text != model->is_text || own->rank != model->rank ||
        own->device != model->device)
        return refuse_unlike(self, own);
    for (int axis = 0; axis < own->rank; axis++)
        *differing_axes |= (own->shape[axis] != model->shape[axis]) << axis;
    const int allowed = self->depth > 1 ? self->ragged_axes & 1 : self->ragged_axes;
    return !(*differing_axes & ~allowed) || refuse_unlike(self, own);
}

/* Finds out whether the rows still share their steps, and returns whether this one has gaps. */
static bool note_steps(input *self, const block *own) {
    if (block_is_empty(own)) return false;
    for (int axis = 0; axis < own->rank; axis++) {
        if (own->shape[axis] == 1) continue;
        const int64_t step = own->step_bytes[axis];
        if (!self->shared_steps[axis]) self->shared_steps[axis] = step;
        self->steps_differ |= !step || step != self->shared_steps[axis];
    }
    const bool has_gaps = block_has_gaps(own);
    self->has_gaps |= has_gaps;
    return has_gaps;
}

static bool add_irregular(input *self, const block *own) {
    irregular_row *added = vector_add(&self->irregular, irregular_row_bytes(self));
    if (!added) return false;
    added->number = self->rows.count - 1;
    for (int axis = 0; axis < own->rank; axis++) {
        added->axes[axis].extent = own->shape[axis];
        added->axes[axis].step_bytes = own->step_bytes[axis];
    }
    return true;
}

/* Following each row's own steps takes up to two axes more than the row has. */
static bool needs_too_many_axes(const input *self, const block *own) {
    return own->rank + 2 > FERRY_MAX_RANK && (self->depth || block_is_broadcast(own)) &&
           !own->device && self->reader.use == BLOCK_READ;
}

/* Room must have been reserved. */
static bool add_row(input *self, PyObject *object) {
    /* Reading anything else may run Python code. */
    if (!PyArray_CheckExact(object)) row_list_hold(&self->rows);
    block own;
    if (!block_read(&own, object, &self->reader)) return blame_row(self, self->depth);
    if (self->samples.truncate) truncate_row(&own, self);
    if (needs_too_many_axes(self, &own)) {
        row_list_hold(&self->rows);
        if (!block_make_contiguous(&own)) return false;
    }
    row_list_add(&self->rows, own.owner, own.first, own.rank ? own.shape[0] : 1);
    Py_DECREF(own.owner);
    if (!own.element_bytes || self->reader.must_restart) return true;
    if (!own.type)
        return REFUSE(PyExc_TypeError, "%s: an Array has no type for its elements; use ferry.to",
                      name_of(self, self->depth, self->index).text);
    if (self->reader.use == BLOCK_WRITTEN && block_is_broadcast(&own))
        return REFUSE(PyExc_ValueError, "%s: it is broadcast, so its elements share their memory",
                      name_of(self, self->depth, self->index).text);
    int differing_axes = 0;
    if ((!self->model.type && !adopt_model(self, &own)) ||
        !compare_with_model(&differing_axes, self, &own))
        return false;
    self->differing_axes |= differing_axes;
    const bool has_gaps = note_steps(self, &own);
    return (!has_gaps && differing_axes <= 1) || add_irregular(self, &own);
}

/* A contiguous array with several entries shows note_steps all its steps. The arrays after it that
 * differ in length alone then need not go through add_row, while no row has differed otherwise. */
static bool can_start_run(const input *self, PyObject *object) {
    PyArrayObject *array = (PyArrayObject *)object;
    return PyArray_CheckExact(object) && PyArray_IS_C_CONTIGUOUS(array) && PyArray_NDIM(array) &&
           PyArray_NDIM(array) + 2 <= FERRY_MAX_RANK && PyArray_DIM(array, 0) > 1 &&
           self->ragged_axes & 1 && self->reader.use == BLOCK_READ && !self->samples.truncate;
}

/* ---- Lists ---- */

static bool add_list(input *self, PyObject *list, int axis);

static bool add_offset(input *self, int axis, int64_t length) {
    vector *offsets = &self->offsets[axis];
    int64_t *added = vector_add(offsets, sizeof *added);
    if (added) *added = offsets->count > 1 ? added[-1] + length : 0;
    return added != NULL;
}

static bool check_list_class(input *self, PyObject *list, int axis) {
    if (is_exact_list(list)) return true;
    row_list_hold(&self->rows);
    return call_check("converter_for", (PyObject *)Py_TYPE(list)) || blame_row(self, axis);
}

static bool add_inner_list(input *self, PyObject *list, int axis) {
    if (!is_list(list))
        return REFUSE(PyExc_TypeError,
                      "%s is of type %s, but the other rows' depth calls for a list",
                      name_of(self, axis, self->index).text, Py_TYPE(list)->tp_name);
    Py_INCREF(list);
    const bool is_added = check_list_class(self, list, axis) && add_list(self, list, axis);
    Py_DECREF(list);
    return is_added && add_offset(self, axis, self->index[axis]);
}

/* Leaves index[axis] at the list's length. */
static bool add_list(input *self, PyObject *list, int axis) {
    const Py_ssize_t length = PySequence_Fast_GET_SIZE(list);
    const bool holds_rows = axis == self->depth - 1;
    if (holds_rows && !row_list_reserve(&self->rows, length)) return false;
    for (Py_ssize_t i = 0; (self->index[axis] = i) < length && !self->reader.must_restart; i++) {
        if (PySequence_Fast_GET_SIZE(list) != length)
            return REFUSE(PyExc_ValueError, "%s changed while it was being read",
                          name_of(self, axis, self->index).text);
        PyObject **item = PySequence_Fast_ITEMS(list) + i;
        if (i + OBJECTS_AHEAD < length) prefetch_rows(item);
        const bool starts_run = holds_rows && can_start_run(self, *item);
        if (!(holds_rows ? add_row(self, *item) : add_inner_list(self, *item, axis + 1)))
            return false;
        if (starts_run && self->differing_axes <= 1)
            i += row_list_add_alike(&self->rows, item + 1, length - i - 1);
    }
    return true;
}

/* Looks for the first item that is no list, and returns it, borrowed. If it is a number, its list
 * is a row; else it is a row itself. With no such item, the deepest lists are the rows. */
static PyObject *find_depth(int *depth, PyObject *list, int level) {
    if (level > FERRY_MAX_RANK) {
        *depth = level;
        return list;
    }
    *depth = Py_MAX(*depth, level - 1);
    for (Py_ssize_t i = 0; i < PySequence_Fast_GET_SIZE(list); i++) {
        PyObject *item = PySequence_Fast_GET_ITEM(list, i);
        if (!is_list(item)) *depth = is_number(item) ? level - 1 : level;
        PyObject *found = is_list(item) ? find_depth(depth, item, level + 1) : item;
        if (found) return found;
    }
    return NULL;
}

/* A copy of `depth` levels of lists, which shares their rows. */
static PyObject *copy_lists(PyObject *list, int depth) {
    if (!is_exact_list(list)) return Py_NewRef(list);
    PyObject *copy = PySequence_List(list);
    for (Py_ssize_t i = 0; copy && depth > 1 && i < PyList_GET_SIZE(copy); i++) {
        PyObject *item = copy_lists(PyList_GET_ITEM(copy, i), depth - 1);
        if (!item || PyList_SetItem(copy, i, item)) Py_CLEAR(copy);
    }
    return copy;
}

static bool collect_once(input *self, PyObject *rows) {
    forget_rows(self);
    self->reader.must_restart = false;
    for (int axis = 1; axis < self->depth; axis++)
        if (!add_offset(self, axis, 0)) return false;
    if (!row_list_reserve(&self->rows, 1)) return false;
    return self->depth ? add_list(self, rows, 0) : add_row(self, rows);
}

/* Sets the depth and gives a model, unless the lists or the ragged axes contradict the form. */
static bool read_form(block *model, input *self, PyObject *form) {
    int depth, is_text;
    ferry_type type = FERRY_OPAQUE;
    PyObject *shape;
    if (!PyArg_ParseTuple(form, "ipO&O!", &depth, &is_text, parse_dtype, &type, &PyTuple_Type,
                          &shape))
        return false;
    const int rank = (int)PyTuple_GET_SIZE(shape);
    if (depth < self->depth || depth + rank > FERRY_MAX_RANK || self->ragged_axes >= 1 << rank)
        return true;
    self->depth = depth;
    block_set_flat(model, NULL, NULL, self->type && !is_text ? self->type : type, 0);
    model->is_text = is_text;
    model->rank = rank;
    for (int axis = 0; axis < rank; axis++)
        model->shape[axis] = PyLong_AsLongLong(PyTuple_GET_ITEM(shape, axis));
    return !PyErr_Occurred();
}

static bool ask_for_form(block *model, input *self) {
    PyObject *form = call_python_with(INPUTS, "form_from", "(Oi)", self->form, self->depth);
    const bool is_read = form && (form == Py_None || read_form(model, self, form));
    Py_XDECREF(form);
    return is_read;
}

/* May replace `*rows` by a copy. */
static bool collect(input *self, PyObject **rows) {
    self->depth = is_list(*rows);
    PyObject *first = self->depth ? find_depth(&self->depth, *rows, 1) : NULL;
    if (self->depth >= FERRY_MAX_RANK)
        return REFUSE(PyExc_ValueError, "the lists are nested too deeply: at most %d axes fit",
                      FERRY_MAX_RANK);
    block model = {0};
    if (self->depth && !first && self->form && !ask_for_form(&model, self)) return false;
    /* Reading a tensor lets other threads run, and they may change the caller's lists. */
    if (self->depth && first && !PyArray_CheckExact(first) && !is_number(first) &&
        !PyUnicode_Check(first) && !PyBytes_Check(first))
        Py_SETREF(*rows, copy_lists(*rows, self->depth));
    const int depth = self->depth, ragged_axes = self->ragged_axes;
    self->reader.reads_nested_lists =
        self->samples.applies && depth > 1 && (!first || is_number(first));
    do {
        self->depth = self->reader.reads_nested_lists ? 1 : depth;
        self->ragged_axes = ragged_axes;
        if (!*rows || !collect_once(self, *rows)) return false;
    } while (self->reader.must_restart);
    if (!self->model.type) self->model = model;
    return true;
}

bool input_collect(input *self, PyObject *rows) {
    self->reader.unsigned_integers = self->type == FERRY_UINT64;
    Py_INCREF(rows);
    const bool is_collected = collect(self, &rows) && input_settle(self);
    Py_XDECREF(rows);
    return is_collected;
}

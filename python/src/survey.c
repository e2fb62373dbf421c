/* What Python needs to know about thousands of arrays before it copies them, found in one pass. */
#include "copy.h"

/* The addresses from a block's lowest byte to just past its highest. */
typedef struct span {
    uintptr_t low, end;
    int device;
    Py_ssize_t number;
} span;

static span span_of(const block *own, Py_ssize_t number) {
    span found = {(uintptr_t)own->first, (uintptr_t)own->first, own->device, number};
    if (block_is_empty(own)) return found;
    found.end += (uintptr_t)own->element_bytes;
    for (int axis = 0; axis < own->rank; axis++)
        *(own->step_bytes[axis] < 0 ? &found.low : &found.end) +=
            (uintptr_t)(own->shape[axis] - 1) * (uintptr_t)own->step_bytes[axis];
    return found;
}

static int compare_spans(const void *first, const void *second) {
    const span *a = first, *b = second;
    if (a->device != b->device) return a->device - b->device;
    if (a->low != b->low) return a->low < b->low ? -1 : 1;
    return a->number < b->number ? -1 : 1;
}

static bool append_number(PyObject *list, Py_ssize_t number) {
    PyObject *item = PyLong_FromSsize_t(number);
    const bool is_added = item && !PyList_Append(list, item);
    Py_XDECREF(item);
    return is_added;
}

static bool append_group(PyObject *groups, const span *first, const span *end) {
    PyObject *group = PyList_New(0);
    bool is_added = group && !PyList_Append(groups, group);
    for (; is_added && first < end; first++) is_added = append_number(group, first->number);
    Py_XDECREF(group);
    return is_added;
}

static bool find_overlaps(PyObject *groups, span *spans, int64_t count) {
    qsort(spans, (size_t)count, sizeof *spans, compare_spans);
    for (const span *first = spans, *next; first < spans + count; first = next) {
        uintptr_t end = first->end;
        for (next = first + 1;
             next < spans + count && next->device == first->device && next->low < end; next++)
            end = Py_MAX(end, next->end);
        if (next - first > 1 && !append_group(groups, first, next)) return false;
    }
    return true;
}

typedef struct findings {
    PyObject *unread, *settled, *overlaps;
} findings;

static bool look_at_all(const findings *found, span *spans, PyObject *objects, int settled_device) {
    block_reader reader = {.use = BLOCK_IN_PLACE};
    int64_t count = 0;
    bool is_going = true;
    for (Py_ssize_t i = 0; is_going && i < PyTuple_GET_SIZE(objects); i++) {
        block own;
        if (!block_read(&own, PyTuple_GET_ITEM(objects, i), &reader)) {
            is_going = PyErr_ExceptionMatches(PyExc_Exception);
            if (is_going) PyErr_Clear();
            is_going = is_going && append_number(found->unread, i);
            continue;
        }
        Py_DECREF(own.owner);
        if (own.device == settled_device)
            is_going = append_number(found->settled, i);
        else if (!block_is_empty(&own))
            spans[count++] = span_of(&own, i);
    }
    block_reader_release(&reader);
    return is_going && find_overlaps(found->overlaps, spans, count);
}

PyObject *survey(PyObject *Py_UNUSED(module), PyObject *arguments) {
    enum { NOWHERE = -1 };
    PyObject *objects, *device;
    ferry_options place = {0};
    if (!PyArg_ParseTuple(arguments, "O!O", &PyTuple_Type, &objects, &device) ||
        !parse_device(&place, device))
        return NULL;
    span *spans = malloc((size_t)PyTuple_GET_SIZE(objects) * sizeof *spans + 1);
    if (!spans) return PyErr_NoMemory();
    const findings found = {PyList_New(0), PyList_New(0), PyList_New(0)};
    PyObject *result = Py_BuildValue("(NNN)", found.unread, found.settled, found.overlaps);
    if (result && !look_at_all(&found, spans, objects, device == Py_None ? NOWHERE : place.device))
        Py_CLEAR(result);
    free(spans);
    return result;
}

PyObject *layout_of(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *object;
    int may_copy;
    if (!PyArg_ParseTuple(arguments, "Op", &object, &may_copy)) return NULL;
    block_reader reader = {.use = may_copy ? BLOCK_READ : BLOCK_IN_PLACE};
    block own;
    const bool is_read = block_read(&own, object, &reader);
    block_reader_release(&reader);
    if (!is_read) return NULL;
    Py_DECREF(own.owner);
    const span reach = span_of(&own, 0);
    return Py_BuildValue("(sKKKLNN)", name_device(own.device).text,
                         (unsigned long long)(uintptr_t)own.first, (unsigned long long)reach.low,
                         (unsigned long long)reach.end, (long long)own.element_bytes,
                         tuple_of(own.shape, own.rank), tuple_of(own.step_bytes, own.rank));
}

/* The rows of an upload: where each lies, its length, and the object that keeps it there.
 *
 * The list starts out borrowing those objects from the caller's lists. That is safe only while this
 * thread keeps the GIL and runs no Python code, so call row_list_hold before either changes. */
#ifndef PYTHON_ROW_LIST_H
#define PYTHON_ROW_LIST_H

#include "module.h"

/* With fewer rows than this, waking Ferry's threads costs about what they save. */
enum { THREADED_ROWS = 16384 };

/* It starts as zeros. */
typedef struct row_list {
    char **addresses;
    int64_t *lengths;
    PyObject **owners;
    int64_t count, capacity;
    uint64_t total_length; /* an estimate: it may count rows twice, or wrap round */
    bool is_holding;       /* the list has a reference to each owner */
} row_list;

bool row_list_reserve(row_list *self, int64_t more);

/* Takes a reference to each owner, and to each that is added from now on. */
void row_list_hold(row_list *self);

/* Room must have been reserved. */
static inline void row_list_add(row_list *self, PyObject *owner, char *first, int64_t length) {
    self->addresses[self->count] = first;
    self->lengths[self->count] = length;
    self->owners[self->count++] = self->is_holding ? Py_NewRef(owner) : owner;
    self->total_length += (uint64_t)length;
}

/* The last row must be a NumPy array, and room must have been reserved. Adds `objects` for as long
 * as they are contiguous arrays that differ from that row in length alone, and returns how many. */
int64_t row_list_add_alike(row_list *self, PyObject *const *objects, int64_t count);

/* Drops any references, and leaves the list as zeros. */
void row_list_clear(row_list *self);

/* How many objects ahead a loop prefetches, and then the shapes that those point at. */
enum { OBJECTS_AHEAD = 16, SHAPES_AHEAD = 8 };

/* Unless these two are inlined, gcc drops them as having no effect. */
static inline __attribute__((always_inline)) void prefetch_owner(const row_list *self, int64_t i) {
    if (i + OBJECTS_AHEAD < self->count) __builtin_prefetch(self->owners[i + OBJECTS_AHEAD], 1);
}

static inline __attribute__((always_inline)) void prefetch_rows(PyObject *const *objects) {
    __builtin_prefetch(objects[OBJECTS_AHEAD]);
    __builtin_prefetch((const char *)objects[OBJECTS_AHEAD] + 64); /* an array has two lines */
    if (PyArray_CheckExact(objects[SHAPES_AHEAD]))
        __builtin_prefetch(PyArray_DIMS((PyArrayObject *)objects[SHAPES_AHEAD]));
}

#endif

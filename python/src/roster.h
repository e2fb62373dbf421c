/* The rows of a batch so far: where each lies, its length, and a reference that keeps it there.
 *
 * Reading a row's object is little more than waiting for memory, and takes one thread longer than
 * the bus takes for thousands of bytes. So Ferry's threads share that work for long lists. The
 * caller keeps the GIL meanwhile, which stops every other use of the objects. */
#ifndef PYTHON_ROSTER_H
#define PYTHON_ROSTER_H

#include "module.h"

/* It starts as zeros. */
typedef struct roster {
    char **addresses;
    int64_t *lengths;
    PyObject **owners;
    int64_t count, capacity;
    ferry_context *threads; /* NULL while there are too few rows for them */
} roster;

bool roster_reserve(roster *self, int64_t more);

/* There is room for it already. It takes over the reference. */
static inline void roster_add(roster *self, PyObject *owner, char *first, int64_t length) {
    self->addresses[self->count] = first;
    self->lengths[self->count] = length;
    self->owners[self->count++] = owner;
}

/* The last row is a NumPy array. Adds as many of the next `count` objects as are contiguous arrays
 * that differ from it in length alone, and returns how many. There is room for them already. */
int64_t roster_add_alike(roster *self, PyObject *const *objects, int64_t count);

/* Drops the references, and leaves it as zeros. */
void roster_clear(roster *self);

/* Rows ahead to prefetch. */
enum { OBJECTS_AHEAD = 16, SHAPES_AHEAD = 8 };

/* Unless it is inlined, gcc drops it as having no effect. */
static inline __attribute__((always_inline)) void prefetch_arrays(PyObject *const *ahead) {
    __builtin_prefetch(ahead[OBJECTS_AHEAD], 1);
    __builtin_prefetch((const char *)ahead[OBJECTS_AHEAD] + offsetof(PyArrayObject_fields, flags));
    if (PyArray_CheckExact(ahead[SHAPES_AHEAD]))
        __builtin_prefetch(PyArray_DIMS((PyArrayObject *)ahead[SHAPES_AHEAD]));
}

#endif

/* A growing array of items of one size. It starts as zeros, and its owner frees `items`. */
#ifndef PYTHON_VECTOR_H
#define PYTHON_VECTOR_H

#include "module.h"

typedef struct vector {
    void *items;
    int64_t count, capacity;
} vector;

/* Adds an item for the caller to fill in. The earlier ones may move. */
static inline void *vector_add(vector *self, size_t item_bytes) {
    if (self->count == self->capacity) {
        const int64_t capacity = Py_MAX(4, 2 * self->capacity);
        void *items = realloc(self->items, (size_t)capacity * item_bytes);
        if (!items) return PyErr_NoMemory(), NULL;
        self->items = items;
        self->capacity = capacity;
    }
    return (char *)self->items + (size_t)self->count++ * item_bytes;
}

#endif

#include "row_list.h"

#include <stdatomic.h>

enum { GRAIN_ROWS = 512 };

/* The three arrays share one allocation. glibc keeps free memory up to twice the largest block that
 * it has seen, so it would return three separate ones to the system after each upload. */
bool row_list_reserve(row_list *self, int64_t more) {
    if (self->count + more <= self->capacity) return true;
    const int64_t capacity = Py_MAX(self->count + more, 2 * self->capacity);
    char **addresses = malloc((size_t)capacity * (2 * sizeof(void *) + sizeof(int64_t)));
    if (!addresses) return REFUSE_MEMORY();
    PyObject **owners = (PyObject **)(addresses + capacity);
    int64_t *lengths = (int64_t *)(owners + capacity);
    if (self->count) {
        memcpy(addresses, self->addresses, (size_t)self->count * sizeof *addresses);
        memcpy(owners, self->owners, (size_t)self->count * sizeof *owners);
        memcpy(lengths, self->lengths, (size_t)self->count * sizeof *lengths);
    }
    free(self->addresses);
    self->addresses = addresses;
    self->owners = owners;
    self->lengths = lengths;
    self->capacity = capacity;
    return true;
}

static void hold_from(const row_list *self, int64_t first) {
    for (int64_t i = first; i < self->count; i++) {
        prefetch_owner(self, i);
        Py_INCREF(self->owners[i]);
    }
}

void row_list_hold(row_list *self) {
    if (!self->is_holding) hold_from(self, 0);
    self->is_holding = true;
}

void row_list_clear(row_list *self) {
    for (int64_t i = 0; self->is_holding && i < self->count; i++) {
        prefetch_owner(self, i);
        Py_DECREF(self->owners[i]);
    }
    free(self->addresses);
    *self = (row_list){0};
}

/* ---- Runs of like NumPy arrays ----
 *
 * Reading an array object is mostly waiting for memory, so Ferry's threads share a long run. They
 * only read the objects, which cannot change because the calling thread keeps the GIL. */

typedef struct array_scan {
    const row_list *rows; /* objects[i] becomes row rows->count + i */
    PyObject *const *objects;
    const PyArrayObject *pattern;
    _Atomic int64_t first_unlike;
    _Atomic uint64_t total_length;
} array_scan;

static bool is_alike(PyObject *object, const PyArrayObject *pattern) {
    const PyArrayObject *array = (PyArrayObject *)object;
    if (!PyArray_CheckExact(object) || !PyArray_IS_C_CONTIGUOUS(array) ||
        PyArray_NDIM(array) != PyArray_NDIM(pattern) ||
        PyArray_TYPE(array) != PyArray_TYPE(pattern) || !PyArray_ISNOTSWAPPED(array))
        return false;
    for (int axis = 1; axis < PyArray_NDIM(pattern); axis++)
        if (PyArray_DIM(array, axis) != PyArray_DIM(pattern, axis)) return false;
    return true;
}

static void scan_arrays(void *user, int64_t first, int64_t last) {
    array_scan *self = user;
    if (first > self->first_unlike) return;
    const row_list rows = *self->rows;
    PyObject *const *objects = self->objects;
    uint64_t total_length = 0;
    int64_t i = first;
    for (; i < last && is_alike(objects[i], self->pattern); i++) {
        if (i + OBJECTS_AHEAD < last) prefetch_rows(objects + i);
        PyArrayObject *array = (PyArrayObject *)objects[i];
        total_length += (uint64_t)PyArray_DIM(array, 0);
        rows.lengths[rows.count + i] = PyArray_DIM(array, 0);
        rows.addresses[rows.count + i] = PyArray_DATA(array);
        rows.owners[rows.count + i] = objects[i];
    }
    self->total_length += total_length;
    for (int64_t seen = self->first_unlike; i < last && i < seen;)
        if (atomic_compare_exchange_weak(&self->first_unlike, &seen, i)) return;
}

static int64_t add_run(row_list *self, PyObject *const *objects, int64_t count) {
    array_scan scan = {.rows = self,
                       .objects = objects,
                       .pattern = (PyArrayObject *)self->owners[self->count - 1],
                       .first_unlike = count};
    ferry_context *threads = count < THREADED_ROWS ? NULL : host_context();
    ferry_parallel_for_(threads, count, GRAIN_ROWS, scan_arrays, &scan);
    self->count += scan.first_unlike;
    self->total_length += scan.total_length;
    if (self->is_holding) hold_from(self, self->count - scan.first_unlike);
    return scan.first_unlike;
}

/* The first few are read by this thread, so that a list of mixed rows does not keep waking more. */
int64_t row_list_add_alike(row_list *self, PyObject *const *objects, int64_t count) {
    if (!count || !is_alike(objects[0], (PyArrayObject *)self->owners[self->count - 1])) return 0;
    const int64_t added = add_run(self, objects, Py_MIN(count, GRAIN_ROWS));
    return added < GRAIN_ROWS ? added : added + add_run(self, objects + added, count - added);
}

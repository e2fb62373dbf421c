#include "roster.h"

#include <stdatomic.h>

enum {
    THREADED_ROWS = 16384, /* with fewer, waking the threads costs about what they save */
    GRAIN_ROWS = 512
};

/* The columns share one allocation. glibc keeps up to twice the largest block that it has seen
 * freed, so it would give three separate ones back, and each upload would fault them in anew. */
bool roster_reserve(roster *self, int64_t more) {
    if (self->count + more <= self->capacity) return true;
    const int64_t capacity = Py_MAX(self->count + more, 2 * self->capacity);
    if (capacity >= THREADED_ROWS && !(self->threads = host_context())) return false;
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
    *self = (roster){addresses, lengths, owners, self->count, capacity, self->threads};
    return true;
}

/* ---- References ---- */

static inline __attribute__((always_inline)) void prefetch_owner(PyObject *const *owners, int64_t i,
                                                                 int64_t last) {
    if (i + OBJECTS_AHEAD < last) __builtin_prefetch(owners[i + OBJECTS_AHEAD], 1);
}

/* These builds keep more than one plain count. */
#if defined(Py_GIL_DISABLED) || defined(Py_REF_DEBUG)
static bool try_to_count(PyObject *Py_UNUSED(object), int Py_UNUSED(change)) {
    return false;
}
#else
/* Changes a reference count from any thread; one object may be many rows. It leaves to Python's own
 * macros an object that would end, and one whose huge count may mean that it is immortal. */
static bool try_to_count(PyObject *object, int change) {
    enum { MOST_REFERENCES = 1 << 28 };
    __typeof__(object->ob_refcnt) count = __atomic_load_n(&object->ob_refcnt, __ATOMIC_RELAXED);
    while (count < MOST_REFERENCES && count + change > 0)
        if (__atomic_compare_exchange_n(&object->ob_refcnt, &count, count + change, true,
                                        __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            return true;
    return false;
}
#endif

/* Rows that threads work on together. */
typedef struct stretch {
    roster rows;
    PyObject *const *objects;
    const PyArrayObject *pattern;
    _Atomic int64_t alike;     /* the rows before the first that differs from the pattern */
    atomic_bool is_unfinished; /* some references are left for the calling thread to count */
} stretch;

static void hold_objects(void *user, int64_t first, int64_t last) {
    stretch *self = user;
    for (int64_t i = first; i < last; i++) {
        prefetch_owner(self->objects, i, last);
        const bool is_held = try_to_count(self->objects[i], 1);
        self->rows.owners[i] = is_held ? self->objects[i] : NULL;
        if (!is_held) self->is_unfinished = true;
    }
}

static void drop_owners(void *user, int64_t first, int64_t last) {
    stretch *self = user;
    PyObject **owners = self->rows.owners;
    bool is_finished = true;
    for (int64_t i = first; i < last; i++) {
        prefetch_owner(owners, i, last);
        if (try_to_count(owners[i], -1))
            owners[i] = NULL;
        else
            is_finished = false;
    }
    if (!is_finished) self->is_unfinished = true;
}

void roster_clear(roster *self) {
    const bool is_threaded = self->count >= THREADED_ROWS;
    stretch all = {.rows = *self, .is_unfinished = !is_threaded};
    if (is_threaded) ferry_parallel_for_(self->threads, self->count, GRAIN_ROWS, drop_owners, &all);
    for (int64_t i = 0, left = all.is_unfinished ? self->count : 0; i < left; i++) {
        prefetch_owner(self->owners, i, left);
        Py_XDECREF(self->owners[i]);
    }
    free(self->addresses);
    *self = (roster){0};
}

/* ---- Runs of NumPy arrays ---- */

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

static void read_arrays(void *user, int64_t first, int64_t last) {
    stretch *self = user;
    if (first > self->alike) return;
    int64_t i = first;
    for (; i < last && is_alike(self->objects[i], self->pattern); i++) {
        if (i + OBJECTS_AHEAD < last) prefetch_arrays(self->objects + i);
        self->rows.addresses[i] = PyArray_DATA((PyArrayObject *)self->objects[i]);
        self->rows.lengths[i] = PyArray_DIM((PyArrayObject *)self->objects[i], 0);
    }
    for (int64_t alike = self->alike; i < last && i < alike;)
        if (atomic_compare_exchange_weak(&self->alike, &alike, i)) return;
}

static int64_t add_stretch(roster *self, const PyArrayObject *pattern, PyObject *const *objects,
                           int64_t count) {
    const bool is_threaded = count >= THREADED_ROWS;
    stretch next = {.rows = {.addresses = self->addresses + self->count,
                             .lengths = self->lengths + self->count,
                             .owners = self->owners + self->count},
                    .objects = objects,
                    .pattern = pattern,
                    .alike = count};
    ferry_parallel_for_(is_threaded ? self->threads : NULL, count, GRAIN_ROWS, read_arrays, &next);
    const int64_t alike = next.alike;
    if (is_threaded) ferry_parallel_for_(self->threads, alike, GRAIN_ROWS, hold_objects, &next);
    for (int64_t i = 0, left = !is_threaded || next.is_unfinished ? alike : 0; i < left; i++)
        if (!is_threaded || !next.rows.owners[i]) next.rows.owners[i] = Py_NewRef(objects[i]);
    self->count += alike;
    return alike;
}

/* The first few are tried alone, so that a list of mixed rows does not keep waking the threads. */
int64_t roster_add_alike(roster *self, PyObject *const *objects, int64_t count) {
    const PyArrayObject *pattern = (PyArrayObject *)self->owners[self->count - 1];
    if (!count || !is_alike(objects[0], pattern)) return 0;
    const int64_t added = add_stretch(self, pattern, objects, Py_MIN(count, GRAIN_ROWS));
    if (added < GRAIN_ROWS) return added;
    return added + add_stretch(self, pattern, objects + added, count - added);
}

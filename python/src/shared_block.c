/* The class SharedBlock. Its memory has no name, so it ends with the last process that has it,
 * however that ends, and it does not count against the size of /dev/shm. */
#include "shared_block.h"

#include <sys/mman.h>
#include <unistd.h>

static bool is_own(const shared_block *self) {
    return self->header && self->process == getpid();
}

static void close_descriptor(shared_block *self) {
    if (self->descriptor >= 0) close(self->descriptor);
    self->descriptor = -1;
}

static void destroy(PyObject *object) {
    shared_block *self = (shared_block *)object;
    close_descriptor(self);
    if (is_own(self)) {
        /* Freeing the pages takes milliseconds. */
        PyThreadState *thread = PyEval_SaveThread();
        munmap(self->header, (size_t)self->bytes);
        PyEval_RestoreThread(thread);
    }
    Py_TYPE(object)->tp_free(object);
}

/* Workers that are forked later must not keep the memory alive. */
static bool map(shared_block *self) {
    const size_t bytes = (size_t)self->bytes;
    void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, self->descriptor, 0);
    if (memory == MAP_FAILED) return false;
    madvise(memory, bytes, MADV_DONTFORK);
    self->header = memory;
    self->process = getpid();
    return true;
}

static bool open_new(shared_block *self) {
    self->descriptor = memfd_create("ferry batch", MFD_CLOEXEC);
    return self->descriptor >= 0 && !ftruncate(self->descriptor, self->bytes);
}

static PyObject *create(PyTypeObject *class, PyObject *arguments, PyObject *Py_UNUSED(keywords)) {
    Py_ssize_t bytes;
    int given = -1;
    if (!PyArg_ParseTuple(arguments, "n|i", &bytes, &given)) return NULL;
    shared_block *self = (shared_block *)PyType_GenericAlloc(class, 0);
    if (!self) return NULL;
    self->bytes = bytes;
    self->descriptor = given;
    if ((given < 0 && !open_new(self)) || !map(self)) {
        PyErr_SetFromErrno(PyExc_OSError);
        Py_CLEAR(self);
    } else if (given >= 0) {
        close_descriptor(self);
    }
    return (PyObject *)self;
}

static PyObject *get_size(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromSsize_t(((shared_block *)self)->bytes);
}

static PyObject *get_descriptor(PyObject *self, void *Py_UNUSED(closure)) {
    return PyLong_FromLong(((shared_block *)self)->descriptor);
}

static PyObject *get_is_busy(PyObject *object, void *Py_UNUSED(closure)) {
    const shared_block *self = (shared_block *)object;
    return PyBool_FromLong(!is_own(self) || self->header->is_busy);
}

static PyObject *release(PyObject *object, PyObject *Py_UNUSED(none)) {
    shared_block *self = (shared_block *)object;
    if (is_own(self)) self->header->is_busy = false;
    Py_RETURN_NONE;
}

static PyMethodDef methods[] = {{"release", release, METH_NOARGS, NULL}, {0}};

static PyGetSetDef attributes[] = {{"size", get_size, NULL, NULL, NULL},
                                   {"descriptor", get_descriptor, NULL, NULL, NULL},
                                   {"is_busy", get_is_busy, NULL, NULL, NULL},
                                   {0}};

PyTypeObject shared_block_class = {.ob_base = {PyObject_HEAD_INIT(NULL) 0},
                                   .tp_name = "ferry._ferry.SharedBlock",
                                   .tp_basicsize = sizeof(shared_block),
                                   .tp_flags = Py_TPFLAGS_DEFAULT,
                                   .tp_new = create,
                                   .tp_dealloc = destroy,
                                   .tp_methods = methods,
                                   .tp_getset = attributes};

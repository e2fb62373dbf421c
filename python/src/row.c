#include "row.h"

static bool set_rank(row *self, int rank) {
    self->rank = rank;
    if (rank >= 1 && rank <= FERRY_MAX_RANK) return true;
    return REFUSE(PyExc_ValueError, "it has %d dimensions, where 1 to %d are possible", rank,
                  FERRY_MAX_RANK);
}

/* The buffer protocol would do, but for each array it allocates and formats a description. */
static bool read_numpy(row *self, PyArrayObject *array, row_reader *reader) {
    PyArray_Descr *descriptor = PyArray_DESCR(array);
    if (!reader->numpy_type || descriptor->type_num != reader->numpy_number ||
        !PyArray_ISNBO(descriptor->byteorder)) {
        reader->numpy_number = descriptor->type_num;
        reader->numpy_type = type_of_descriptor(descriptor);
    }
    self->type = reader->numpy_type;
    if (!self->type)
        return REFUSE(PyExc_TypeError, "its dtype, %S, is no numeric type in native byte order",
                      descriptor);
    if (!set_rank(self, PyArray_NDIM(array))) return false;
    for (int axis = 0; axis < self->rank; axis++) {
        self->shape[axis] = PyArray_DIM(array, axis);
        self->step_bytes[axis] = PyArray_STRIDE(array, axis);
    }
    self->first = PyArray_DATA(array);
    self->owner = Py_NewRef(array);
    return true;
}

static bool read_numpy_subclass(row *self, PyObject *object, row_reader *reader) {
    if (PyObject_HasAttrString(object, "_mask"))
        return REFUSE(PyExc_TypeError, "its mask would be lost; call its filled() first");
    return read_numpy(self, (PyArrayObject *)object, reader);
}

static bool read_string(row *self, PyObject *string) {
    Py_ssize_t length;
    const char *text = PyUnicode_AsUTF8AndSize(string, &length);
    if (!text) return false;
    if (memchr(text, 0, (size_t)length))
        return REFUSE(PyExc_ValueError, "the string holds a NUL; encode it, and upload the bytes");
    row_set_flat(self, Py_NewRef(string), text, FERRY_UINT8, length + 1);
    self->is_text = true;
    return true;
}

/* The view also stops the object, a bytearray say, from being resized. */
static bool read_buffer(row *self, PyObject *object) {
    self->owner = PyMemoryView_FromObject(object);
    if (!self->owner) return false;
    const Py_buffer *view = PyMemoryView_GET_BUFFER(self->owner);
    self->type = view->suboffsets ? FERRY_OPAQUE : type_of_format(view->format, view->itemsize);
    if (!self->type)
        return REFUSE(PyExc_TypeError, "its format, '%s', is no numeric type in native byte order",
                      view->format);
    if (!set_rank(self, view->ndim)) return false;
    for (int axis = 0; axis < self->rank; axis++) {
        self->shape[axis] = view->shape[axis];
        self->step_bytes[axis] = view->strides[axis];
    }
    self->first = view->buf;
    return true;
}

static bool read_tensor(row *self, const DLTensor *tensor, row_reader *reader) {
    if (tensor->device.device_type != kDLCPU && tensor->device.device_type != kDLCUDAHost)
        return REFUSE(PyExc_TypeError, "it is on a device, and rows must be in host memory");
    if (memcmp(&tensor->dtype, &reader->dlpack_type, sizeof tensor->dtype) != 0) {
        reader->dlpack_type = tensor->dtype;
        reader->tensor_type = ferry_dlpack_type(tensor->dtype);
    }
    self->type = reader->tensor_type;
    if (!self->type) return REFUSE(PyExc_TypeError, "Ferry has no type for its elements");
    if (!set_rank(self, tensor->ndim)) return false;
    const int64_t size = tensor->dtype.bits / 8;
    for (int64_t axis = self->rank - 1, stride = 1; axis >= 0; stride *= tensor->shape[axis--]) {
        self->shape[axis] = tensor->shape[axis];
        self->step_bytes[axis] = (tensor->strides ? tensor->strides[axis] : stride) * size;
    }
    self->first = (char *)((uintptr_t)tensor->data + tensor->byte_offset);
    return true;
}

static bool read_by_capsule(row *self, PyObject *object, row_reader *reader) {
    DLManagedTensorVersioned *tensor = dlpack_take(object);
    self->owner = tensor ? dlpack_capsule(tensor, true) : NULL;
    return self->owner && read_tensor(self, &tensor->dl_tensor, reader);
}

/* DLPack's C exchange table, from version 1.3. It describes a tensor with no Python call and no
 * allocation, a hundred times faster than __dlpack__. */
typedef struct exchange_table {
    DLPackVersion version;
    void *older_table;
    void (*unused[3])(void);
    int (*view_tensor)(void *object, DLTensor *view);
} exchange_table;

static bool has_exchange_table(PyObject *object, row_reader *reader) {
    static const char name[] = "dlpack_exchange_api";
    if (Py_TYPE(object) == reader->tensor_class) return reader->view_tensor != NULL;
    PyObject *capsule =
        PyObject_GetAttrString((PyObject *)Py_TYPE(object), "__dlpack_c_exchange_api__");
    if (!capsule) PyErr_Clear();
    const exchange_table *table =
        PyCapsule_IsValid(capsule, name) ? PyCapsule_GetPointer(capsule, name) : NULL;
    Py_XDECREF(capsule);
    Py_XSETREF(reader->tensor_class, (PyTypeObject *)Py_NewRef(Py_TYPE(object)));
    reader->view_tensor =
        table && table->version.major == DLPACK_MAJOR_VERSION ? table->view_tensor : NULL;
    return reader->view_tensor != NULL;
}

/* PyTorch conjugates lazily, with a flag that DLPack does not carry. That leaves the memory of a
 * complex tensor unchanged, and that of its imaginary part, whose stride is never 1. */
static bool may_be_lazy(const DLTensor *view) {
    return view->dtype.code == kDLComplex || (view->dtype.code == kDLFloat && view->ndim &&
                                              view->strides && view->strides[view->ndim - 1] != 1);
}

static bool read_by_exchange(row *self, PyObject *object, row_reader *reader) {
    DLTensor view;
    if (reader->view_tensor(object, &view)) return false;
    self->owner = Py_NewRef(object);
    if (may_be_lazy(&view) && PyObject_HasAttrString(object, "resolve_neg")) {
        Py_SETREF(self->owner, PyObject_CallMethod(object, "resolve_neg", NULL));
        if (self->owner)
            Py_SETREF(self->owner, PyObject_CallMethod(self->owner, "resolve_conj", NULL));
        if (!self->owner) return false;
        if (!has_exchange_table(self->owner, reader))
            return REFUSE(PyExc_TypeError, "resolving its conjugation gave no tensor");
        if (reader->view_tensor(self->owner, &view)) return false;
    }
    return read_tensor(self, &view, reader);
}

static bool read_by_conversion(row *self, PyObject *object, row_reader *reader) {
    PyObject *array = PyArray_FROM_O(object);
    const bool is_read = array && read_numpy_subclass(self, array, reader);
    Py_XDECREF(array);
    return is_read;
}

static bool read_any(row *self, PyObject *object, row_reader *reader) {
    if (PyUnicode_Check(object)) return read_string(self, object);
    if (is_list(object)) return row_read_numbers(self, object, reader);
    if (PyBytes_Check(object)) {
        row_set_flat(self, Py_NewRef(object), PyBytes_AS_STRING(object), FERRY_UINT8,
                     PyBytes_GET_SIZE(object));
        return true;
    }
    if (has_exchange_table(object, reader)) return read_by_exchange(self, object, reader);
    if (PyArray_Check(object)) return read_numpy_subclass(self, object, reader);
    if (!is_number(object)) {
        if (PyObject_CheckBuffer(object)) return read_buffer(self, object);
        if (PyObject_HasAttrString(object, "__dlpack__"))
            return read_by_capsule(self, object, reader);
        if (PyObject_HasAttrString(object, "__array__"))
            return read_by_conversion(self, object, reader);
    }
    return REFUSE(PyExc_TypeError,
                  "a row must be an array, tensor, buffer, string or list of numbers, not %s",
                  Py_TYPE(object)->tp_name);
}

bool row_read(row *self, PyObject *object, row_reader *reader) {
    self->owner = NULL;
    self->is_text = false;
    if (PyArray_CheckExact(object)) return read_numpy(self, (PyArrayObject *)object, reader);
    /* Reading may run Python code, which may take the object out of its list. */
    Py_INCREF(object);
    const bool is_read = read_any(self, object, reader);
    Py_DECREF(object);
    if (!is_read) Py_CLEAR(self->owner);
    return is_read;
}

bool is_array(PyObject *object) {
    if (!PyArray_Check(object))
        return PyObject_CheckBuffer(object) || PyObject_HasAttrString(object, "__dlpack__");
    const char kind = PyArray_DESCR((PyArrayObject *)object)->kind;
    return kind != 'O' && kind != 'U' && kind != 'S' && kind != 'T';
}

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

/* The owner is a memoryview, which also stops its object, a bytearray say, from being resized. */
static bool read_buffer(row *self) {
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
        return REFUSE(PyExc_TypeError,
                      "it is in a device's memory, and rows must be in the host's; "
                      "ferry.from_dlpack takes device and managed memory");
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
    for (int axis = 0; !tensor->data && axis < self->rank; axis++)
        if (!self->shape[axis]) return true;
    return tensor->data || REFUSE(PyExc_ValueError, "it has elements, but no memory for them");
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

static bool learn_class(row_reader *reader, PyObject *class) {
    static const char name[] = "dlpack_exchange_api";
    if (class == reader->last_class) return true;
    Py_XSETREF(reader->last_class, Py_NewRef(class));
    Py_XSETREF(reader->converter, call_python(INPUTS, "converter_for", class));
    if (!reader->converter) return false;
    reader->has_dlpack = PyObject_HasAttrString(class, "__dlpack__");
    const bool is_torch = reader->converter != Py_None && PyObject_HasAttrString(class, "is_neg");
    PyObject *capsule =
        is_torch ? PyObject_GetAttrString(class, "__dlpack_c_exchange_api__") : NULL;
    PyErr_Clear();
    const exchange_table *table =
        PyCapsule_IsValid(capsule, name) ? PyCapsule_GetPointer(capsule, name) : NULL;
    Py_XDECREF(capsule);
    reader->view_tensor =
        table && table->version.major == DLPACK_MAJOR_VERSION ? table->view_tensor : NULL;
    return true;
}

/* Sets `is_lazy` if the method of that name, which PyTorch's tensors have, says so of any owner. */
static bool ask_tensors(bool *is_lazy, const char *name, const row_list *rows) {
    PyTypeObject *class = NULL;
    PyObject *method = NULL;
    bool is_asked = true;
    for (int64_t i = 0; i < rows->count && is_asked && !*is_lazy; i++) {
        prefetch_owner(rows, i);
        if (Py_TYPE(rows->owners[i]) != class) {
            class = Py_TYPE(rows->owners[i]);
            Py_XSETREF(method, PyObject_GetAttrString((PyObject *)class, name));
            PyErr_Clear();
        }
        if (!method) continue;
        PyObject *answer = PyObject_CallOneArg(method, rows->owners[i]);
        is_asked = answer != NULL;
        *is_lazy = answer == Py_True;
        Py_XDECREF(answer);
    }
    Py_XDECREF(method);
    return is_asked;
}

/* PyTorch conjugates a complex tensor, and negates its imaginary part, by setting a flag that
 * DLPack does not carry. Asking about the flag releases the GIL, so it waits until every row is
 * held. */
bool row_reader_finish(row_reader *reader, const row_list *rows) {
    const int code = reader->dlpack_type.code;
    if (reader->must_restart || reader->converts_tensors || !reader->tensor_type ||
        code == kDLInt || code == kDLUInt || code == kDLBool)
        return true;
    if (!ask_tensors(&reader->converts_tensors, "is_neg", rows) ||
        (code == kDLComplex && !ask_tensors(&reader->converts_tensors, "is_conj", rows)))
        return false;
    reader->must_restart = reader->converts_tensors;
    return true;
}

static bool refuse_class(PyObject *object) {
    return REFUSE(PyExc_TypeError,
                  "a row must be an array, tensor, buffer, string or list of numbers, not %s",
                  Py_TYPE(object)->tp_name);
}

/* For an object that ferry._inputs has accepted, or made. */
static bool read_by_protocol(row *self, PyObject *object, row_reader *reader) {
    if (is_list(object)) return row_read_numbers(self, object, reader);
    if (PyArray_Check(object)) return read_numpy(self, (PyArrayObject *)object, reader);
    if (PyArray_IsScalar(object, Generic)) return refuse_class(object);
    if (PyObject_CheckBuffer(object)) {
        self->owner = PyMemoryView_FromObject(object);
        if (self->owner) return read_buffer(self);
        /* JAX and CuPy give no buffer for bfloat16 or a device's memory. */
        if (!reader->has_dlpack) return false;
        PyErr_Clear();
    }
    if (PyObject_HasAttrString(object, "__dlpack__")) return read_by_capsule(self, object, reader);
    return refuse_class(object);
}

static bool read_any(row *self, PyObject *object, row_reader *reader) {
    if (PyUnicode_Check(object)) return read_string(self, object);
    if (is_exact_list(object)) return row_read_numbers(self, object, reader);
    if (PyBytes_Check(object)) {
        row_set_flat(self, Py_NewRef(object), PyBytes_AS_STRING(object), FERRY_UINT8,
                     PyBytes_GET_SIZE(object));
        return true;
    }
    if (!learn_class(reader, (PyObject *)Py_TYPE(object))) return false;
    if (reader->converter == Py_None) return read_by_protocol(self, object, reader);
    if (reader->view_tensor && !reader->converts_tensors) {
        DLTensor view;
        if (!reader->view_tensor(object, &view)) {
            self->owner = Py_NewRef(object);
            return read_tensor(self, &view, reader);
        }
        PyErr_Clear(); /* the converter says what is wrong more plainly */
    }
    PyObject *converted = PyObject_CallOneArg(reader->converter, object);
    const bool is_read = converted && read_by_protocol(self, converted, reader);
    Py_XDECREF(converted);
    return is_read;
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

#include "block.h"

#include "array.h"

static bool set_rank(block *self, int rank) {
    self->rank = rank;
    return (rank >= 0 && rank <= FERRY_MAX_RANK) ||
           REFUSE(PyExc_ValueError, "it has %d dimensions, where at most %d are possible", rank,
                  FERRY_MAX_RANK);
}

static bool check_writable(const block_reader *reader, bool is_writable) {
    return is_writable || reader->use != BLOCK_WRITTEN ||
           REFUSE(PyExc_ValueError, "it is read-only, or does not say that it can be written");
}

/* The buffer protocol would do, but for each array it allocates and formats a description. */
static bool read_numpy(block *self, PyArrayObject *array, block_reader *reader) {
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
    if (!set_rank(self, PyArray_NDIM(array)) || !check_writable(reader, PyArray_ISWRITEABLE(array)))
        return false;
    for (int axis = 0; axis < self->rank; axis++) {
        self->shape[axis] = PyArray_DIM(array, axis);
        self->step_bytes[axis] = PyArray_STRIDE(array, axis);
    }
    self->element_bytes = PyArray_ITEMSIZE(array);
    self->first = PyArray_DATA(array);
    self->owner = Py_NewRef(array);
    return true;
}

static bool read_own_tensor(block *self, tensor_object *tensor, block_reader *reader) {
    if (!check_writable(reader, !tensor->axis && !tensor->owner->may_be_read_only) ||
        !array_wait_ready(tensor->owner, NULL))
        return false;
    DLManagedTensorVersioned *exported = tensor_export(tensor);
    self->owner = exported ? dlpack_capsule(exported, true) : NULL;
    return self->owner && block_set_dlpack(self, &exported->dl_tensor, reader);
}

static bool read_string(block *self, PyObject *string) {
    Py_ssize_t length;
    const char *text = PyUnicode_AsUTF8AndSize(string, &length);
    if (!text) return false;
    if (memchr(text, 0, (size_t)length))
        return REFUSE(PyExc_ValueError, "the string holds a NUL; encode it, and upload the bytes");
    block_set_flat(self, Py_NewRef(string), text, FERRY_UINT8, length + 1);
    self->is_text = true;
    return true;
}

/* The owner is a memoryview, which also stops its object, a bytearray say, from being resized. */
static bool read_buffer(block *self, const block_reader *reader) {
    const Py_buffer *view = PyMemoryView_GET_BUFFER(self->owner);
    self->type = view->suboffsets ? FERRY_OPAQUE : type_of_format(view->format, view->itemsize);
    if (!self->type)
        return REFUSE(PyExc_TypeError, "its format, '%s', is no numeric type in native byte order",
                      view->format);
    if (!set_rank(self, view->ndim) || !check_writable(reader, !view->readonly)) return false;
    for (int axis = 0; axis < self->rank; axis++) {
        self->shape[axis] = view->shape[axis];
        self->step_bytes[axis] = view->strides[axis];
    }
    self->element_bytes = view->itemsize;
    self->first = view->buf;
    return true;
}

static bool set_device(block *self, DLDevice place) {
    if (place.device_type == kDLCPU || place.device_type == kDLCUDAHost) return true;
    if (place.device_type != kDLCUDA && place.device_type != kDLCUDAManaged)
        return REFUSE(PyExc_TypeError,
                      "it is on DLPack device type %d, which is neither the CPU nor CUDA",
                      (int)place.device_type);
    self->device = FERRY_DEVICE(Py_MAX(place.device_id, 0));
    return true;
}

bool block_set_dlpack(block *self, const DLTensor *tensor, block_reader *reader) {
    if (memcmp(&tensor->dtype, &reader->dlpack_type, sizeof tensor->dtype) != 0) {
        reader->dlpack_type = tensor->dtype;
        reader->tensor_type = ferry_dlpack_type(tensor->dtype);
    }
    const int64_t bits = (int64_t)tensor->dtype.bits * tensor->dtype.lanes, size = bits / 8;
    if (!size || bits % 8) return REFUSE(PyExc_TypeError, "its elements are no whole bytes");
    if (!set_device(self, tensor->device) || !set_rank(self, tensor->ndim)) return false;
    self->type = reader->tensor_type;
    self->dlpack_code = self->type ? 0 : tensor->dtype.code;
    self->element_bytes = size;
    for (int64_t axis = self->rank - 1, stride = 1; axis >= 0; stride *= tensor->shape[axis--]) {
        self->shape[axis] = tensor->shape[axis];
        self->step_bytes[axis] = (tensor->strides ? tensor->strides[axis] : stride) * size;
    }
    self->first = (char *)((uintptr_t)tensor->data + tensor->byte_offset);
    return tensor->data || block_is_empty(self) ||
           REFUSE(PyExc_ValueError, "it has elements, but no memory for them");
}

static bool read_by_capsule(block *self, PyObject *object, block_reader *reader) {
    DLManagedTensorVersioned *tensor = dlpack_take(object);
    self->owner = tensor ? dlpack_capsule(tensor, true) : NULL;
    if (!self->owner) return false;
    const bool is_writable = reader->is_torch || (!dlpack_is_legacy(tensor) && !tensor->flags);
    return check_writable(reader, is_writable) &&
           block_set_dlpack(self, &tensor->dl_tensor, reader);
}

static bool learn_class(block_reader *reader, PyObject *class) {
    if (class == reader->last_class) return true;
    Py_CLEAR(reader->last_class);
    Py_XSETREF(reader->converter, call_python(INPUTS, "converter_for", class));
    if (!reader->converter) return false;
    reader->has_dlpack = PyObject_HasAttrString(class, "__dlpack__");
    reader->is_torch = reader->converter != Py_None && PyObject_HasAttrString(class, "is_neg");
    if (reader->is_torch && !torch_learn_class(reader, class)) return false;
    reader->last_class = Py_NewRef(class);
    return true;
}

static bool needs_own_memory(const block_reader *reader) {
    return reader->use == BLOCK_IN_PLACE || reader->use == BLOCK_WRITTEN;
}

static bool refuse_class(PyObject *object, const block_reader *reader) {
    return REFUSE(PyExc_TypeError,
                  needs_own_memory(reader)
                      ? "it must be an array, tensor or buffer, not %s"
                      : "a row must be an array, tensor, buffer, string or list of numbers, not %s",
                  Py_TYPE(object)->tp_name);
}

/* For an object that ferry._inputs has accepted, or made. */
static bool read_by_protocol(block *self, PyObject *object, block_reader *reader) {
    if (is_list(object)) return block_read_numbers(self, object, reader);
    if (PyArray_Check(object)) return read_numpy(self, (PyArrayObject *)object, reader);
    if (PyArray_IsScalar(object, Generic)) return refuse_class(object, reader);
    if (PyObject_CheckBuffer(object)) {
        self->owner = PyMemoryView_FromObject(object);
        if (self->owner) return read_buffer(self, reader);
        /* JAX and CuPy give no buffer for bfloat16 or a device's memory. */
        if (!reader->has_dlpack) return false;
        PyErr_Clear();
    }
    if (PyObject_HasAttrString(object, "__dlpack__")) return read_by_capsule(self, object, reader);
    return refuse_class(object, reader);
}

static bool read_by_class(block *self, PyObject *object, block_reader *reader) {
    if (!learn_class(reader, (PyObject *)Py_TYPE(object))) return false;
    if (reader->converter == Py_None) return read_by_protocol(self, object, reader);
    if (reader->is_torch && !torch_read(self, object, reader)) return false;
    if (needs_own_memory(reader)) {
        /* Converting may copy, but never a tensor whose memory can be shared. */
        if (!reader->is_torch) return refuse_class(object, reader);
        if (!self->owner && !call_check("check_shareable", object)) return false;
    }
    if (reader->use == BLOCK_WRITTEN && !torch_note_written(object, reader)) return false;
    if (self->owner) return true;
    PyObject *converted = PyObject_CallOneArg(reader->converter, object);
    const bool is_read = converted && read_by_protocol(self, converted, reader);
    Py_XDECREF(converted);
    return is_read;
}

static bool read_any(block *self, PyObject *object, block_reader *reader) {
    const bool is_constant = PyUnicode_Check(object) || PyBytes_Check(object) || is_list(object);
    if (is_constant && needs_own_memory(reader)) return refuse_class(object, reader);
    if (PyUnicode_Check(object)) return read_string(self, object);
    if (is_exact_list(object)) return block_read_numbers(self, object, reader);
    if (PyBytes_Check(object)) {
        block_set_flat(self, Py_NewRef(object), PyBytes_AS_STRING(object), FERRY_UINT8,
                       PyBytes_GET_SIZE(object));
        return true;
    }
    if (Py_IS_TYPE(object, &tensor_class))
        return read_own_tensor(self, (tensor_object *)object, reader);
    return read_by_class(self, object, reader);
}

bool block_read(block *self, PyObject *object, block_reader *reader) {
    self->owner = NULL;
    self->device = self->dlpack_code = 0;
    self->is_text = false;
    if (PyArray_CheckExact(object)) return read_numpy(self, (PyArrayObject *)object, reader);
    /* Reading may run Python code, which may take the object out of its list. */
    Py_INCREF(object);
    const bool is_read = read_any(self, object, reader);
    /* Only torch_read leaves an object on a GPU as its own owner. */
    reader->has_seen_other_streams |= self->device && self->owner != object;
    Py_DECREF(object);
    if (!is_read) Py_CLEAR(self->owner);
    return is_read;
}

static PyObject *view_of(const block *self, char *first, const int64_t *step_bytes) {
    return PyArray_New(&PyArray_Type, self->rank, self->shape, NPY_VOID, step_bytes, first,
                       (int)self->element_bytes, NPY_ARRAY_WRITEABLE, NULL);
}

bool block_copy_to(char *to, const block *self) {
    PyObject *source = view_of(self, self->first, self->step_bytes);
    PyObject *target = source ? view_of(self, to, NULL) : NULL;
    const bool is_copied = target && !PyArray_CopyInto((void *)target, (void *)source);
    Py_XDECREF(source);
    Py_XDECREF(target);
    return is_copied;
}

bool block_make_contiguous(block *self) {
    PyArrayObject *copy = (void *)PyArray_New(&PyArray_Type, self->rank, self->shape, NPY_VOID,
                                              NULL, NULL, (int)self->element_bytes, 0, NULL);
    if (copy && !block_copy_to(PyArray_DATA(copy), self)) Py_CLEAR(copy);
    Py_SETREF(self->owner, (PyObject *)copy);
    if (!copy) return false;
    self->first = PyArray_DATA(copy);
    block_set_dense(self);
    return true;
}

void block_reader_release(block_reader *reader) {
    Py_CLEAR(reader->last_class);
    Py_CLEAR(reader->converter);
    Py_CLEAR(reader->is_neg);
    Py_CLEAR(reader->is_conj);
    Py_CLEAR(reader->written_tensors);
}

const char *block_type_name(const block *self) {
    return self->is_text ? "str" : ferry_type_name(self->type);
}

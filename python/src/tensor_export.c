/* The protocols by which other libraries take a Tensor. */
#include "array.h"
#include "block.h"

static DLDevice device_of(const tensor_object *self) {
    return self->owner->values->dl_tensor.device;
}

static bool may_be_read_only(const tensor_object *self) {
    return !self->axis && self->owner->may_be_read_only;
}

/* Exports all the values or offsets, and turns that into the view. An export has room for
 * FERRY_MAX_RANK axes. */
DLManagedTensorVersioned *tensor_export(const tensor_object *self) {
    const ferry_array *array = self->owner->array;
    const ferry_options options = {.stream = LEGACY_STREAM, .offsets32 = self->owner->offsets32};
    DLManagedTensorVersioned *managed;
    if (array_device(self->owner)) framework_notice();
    if (!succeeded(self->axis ? ferry_offsets_to_dlpack(&managed, array, self->axis, &options)
                              : ferry_to_dlpack(&managed, array, &options)))
        return NULL;
    DLTensor *view = &managed->dl_tensor;
    view->ndim = self->rank;
    view->dtype = dlpack_type_of(self->type);
    const void *start = self->axis ? view->data : ferry_shape_of(array).values;
    view->data = (void *)((uintptr_t)start + (uintptr_t)self->offset_bytes);
    for (int axis = 0; axis < self->rank; axis++) {
        view->shape[axis] = self->shape[axis];
        view->strides[axis] = self->strides[axis];
        if (!self->shape[axis]) view->data = NULL;
    }
    return managed;
}

array_object *tensor_as_array(const tensor_object *self, struct CUstream_st *stream) {
    DLManagedTensorVersioned *managed =
        array_wait_ready(self->owner, stream) ? tensor_export(self) : NULL;
    if (managed && !self->rank) {
        DLTensor *view = &managed->dl_tensor;
        view->shape[0] = view->strides[0] = view->ndim = 1;
    }
    const ferry_options options = {.stream = stream,
                                   .context = ferry_info_of(self->owner->array).context};
    ferry_array *array;
    if (managed && WITHOUT_GIL(ferry_from_dlpack(&array, managed, NULL, &options)))
        return array_adopt(array, false);
    dlpack_delete(managed);
    return NULL;
}

static DLManagedTensorVersioned *export_copy(const tensor_object *self, bool to_host) {
    array_object *source = tensor_as_array(self, NULL);
    if (!source) return NULL;
    ferry_array *copy = NULL;
    DLManagedTensorVersioned *managed = NULL;
    if (WITHOUT_GIL((to_host ? ferry_download_new : ferry_convert)(&copy, source->array, NULL)) &&
        WITHOUT_GIL(ferry_to_dlpack(&managed, copy, NULL))) {
        managed->flags |= DLPACK_FLAG_BITMASK_IS_COPIED;
        managed->dl_tensor.ndim = self->rank;
    }
    ferry_free(copy);
    Py_DECREF(source);
    return managed;
}

/* `stream` is the consumer's: None means the legacy stream, and -1 asks for no waiting. */
static bool wait_for_consumer(const tensor_object *self, PyObject *stream) {
    if (stream == Py_None) return array_wait_ready(self->owner, LEGACY_STREAM);
    const long long handle = PyLong_AsLongLong(stream);
    if (handle == -1) return !PyErr_Occurred();
    if (handle <= 0)
        return REFUSE(PyExc_BufferError, "DLPack does not allow a stream of %lld", handle);
    return array_wait_ready(self->owner, (struct CUstream_st *)(intptr_t)handle);
}

/* JAX cannot take a view with gaps. It does take one that starts at any address, but its GPU
 * kernels then fail. DLPack does not name the consumer, so this looks at the calling module. */
static bool jax_needs_copy(const tensor_object *self, const DLTensor *view) {
    enum { JAX_ALIGNMENT = 16 };
    int64_t count = 1, span = 1;
    for (int axis = 0; axis < self->rank; axis++) {
        count *= self->shape[axis];
        span += (self->shape[axis] - 1) * self->strides[axis];
    }
    if (!count || (count == span && (uintptr_t)view->data % JAX_ALIGNMENT == 0)) return false;
    PyObject *globals = PyEval_GetGlobals();
    PyObject *module = globals ? PyDict_GetItemString(globals, "__name__") : NULL;
    const char *name = module ? PyUnicode_AsUTF8(module) : NULL;
    PyErr_Clear();
    return name && strncmp(name, "jax.", strlen("jax.")) == 0;
}

static int parse_pair(PyObject *object, void *pair) {
    int32_t *numbers = pair;
    return object == Py_None || PyArg_Parse(object, "(ii)", &numbers[0], &numbers[1]);
}

PyObject *tensor_dlpack(tensor_object *self, PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"stream", "max_version", "dl_device", "copy", NULL};
    const DLDevice own = device_of(self);
    enum { NEVER, ALWAYS, IF_NEEDED };
    int copy = IF_NEEDED;
    PyObject *stream = Py_None;
    int32_t version[2] = {0, 0}, place[2] = {own.device_type, own.device_id};
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "|$OO&O&O&", names, &stream, parse_pair,
                                     version, parse_pair, place, parse_truth, &copy))
        return NULL;
    const bool moves = place[0] != own.device_type || place[1] != own.device_id;
    if (moves && (place[0] != kDLCPU || copy == NEVER))
        return PyErr_Format(PyExc_BufferError,
                            "the tensor is on DLPack device (%d, %d), and can move only to the "
                            "host, as a copy",
                            (int)own.device_type, (int)own.device_id);
    if (!wait_for_consumer(self, stream)) return NULL;
    DLManagedTensorVersioned *managed = tensor_export(self);
    if (!managed) return NULL;
    const bool copies =
        moves || copy == ALWAYS || (copy == IF_NEEDED && jax_needs_copy(self, &managed->dl_tensor));
    if (copies) {
        dlpack_delete(managed);
        managed = export_copy(self, moves);
    }
    /* A versioned capsule would have to say whether the memory is writable. */
    const bool is_versioned =
        version[0] >= DLPACK_MAJOR_VERSION && (copies || !may_be_read_only(self));
    return managed ? dlpack_capsule(managed, is_versioned) : NULL;
}

PyObject *tensor_dlpack_device(PyObject *self, PyObject *Py_UNUSED(none)) {
    const DLDevice own = device_of((tensor_object *)self);
    return Py_BuildValue("(ii)", own.device_type, own.device_id);
}

PyObject *tensor_to_torch(PyObject *object, PyObject *Py_UNUSED(none)) {
    const tensor_object *self = (tensor_object *)object;
    if (self->owner->pending) {
        struct CUstream_st *stream = torch_current_stream(array_device(self->owner));
        if (!stream || !array_wait_ready(self->owner, stream)) return NULL;
    }
    DLManagedTensorVersioned *managed = tensor_export(self);
    return managed ? torch_make(managed) : NULL;
}

/* Not every consumer of this interface waits for a stream, so the values are finished first. */
PyObject *tensor_cuda_interface(PyObject *object, void *Py_UNUSED(closure)) {
    const tensor_object *self = (tensor_object *)object;
    if (device_of(self).device_type != kDLCUDA || self->type == FERRY_BFLOAT16)
        return PyErr_Format(PyExc_AttributeError,
                            "only a tensor on a GPU, of a NumPy type, has a CUDA array interface");
    DLManagedTensorVersioned *managed =
        array_wait_ready(self->owner, NULL) ? tensor_export(self) : NULL;
    if (!managed) return NULL;
    void *first = managed->dl_tensor.data;
    dlpack_delete(managed);
    int64_t steps[FERRY_MAX_RANK];
    for (int axis = 0; axis < self->rank; axis++)
        steps[axis] = self->strides[axis] * (int64_t)ferry_element_of(self->type).size;
    PyObject *name = dtype_of(self->type);
    if (name) Py_SETREF(name, PyObject_GetAttrString(name, "str"));
    return Py_BuildValue("{sNsNsNs(NO)si}", "shape", tuple_of(self->shape, self->rank), "strides",
                         tuple_of(steps, self->rank), "typestr", name, "data",
                         PyLong_FromVoidPtr(first), may_be_read_only(self) ? Py_True : Py_False,
                         "version", 3);
}

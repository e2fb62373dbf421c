/* What ferry.upload is built on, and ferry.from_dlpack. */
#include "field.h"

/* Arrays that are refreshed decide the place. Otherwise, rows that are on a GPU stay there unless
 * another place is named. */
static bool choose_place(ferry_options *call, const field *fields, Py_ssize_t count) {
    if (count && fields->out) {
        const int own = array_device(fields->out);
        if (call->context ? own != 0 : call->device && call->device != own)
            return REFUSE(PyExc_ValueError, "out is on %s, which is not the device that was named",
                          name_device(own).text);
        call->context = ferry_info_of(fields->out->array).context;
        call->device = own;
    }
    for (Py_ssize_t i = 0; i < count && !call->context && !call->device; i++) {
        call->device = fields[i].rows.model.device;
        if (call->device && !require_gpu(call)) return false;
    }
    return true;
}

static PyObject *results_of(const field *fields, const ferry_item *items, Py_ssize_t count) {
    PyObject *results = PyList_New(count);
    for (Py_ssize_t i = 0; i < count; i++) {
        PyObject *result = results ? (PyObject *)field_result(&fields[i], items[i].array) : NULL;
        if (!results && !fields[i].out) ferry_free(items[i].array);
        if (result)
            PyList_SET_ITEM(results, i, result);
        else
            Py_CLEAR(results);
    }
    return results;
}

static bool upload_fields(field *fields, ferry_item *items, PyObject *tuples, PyObject *name_of,
                          ferry_options call) {
    const Py_ssize_t count = PyTuple_GET_SIZE(tuples);
    for (Py_ssize_t i = 0; i < count; i++)
        if (!field_read(&fields[i], PyTuple_GET_ITEM(tuples, i))) return blame_item(name_of, i);
    for (Py_ssize_t i = 1; i < count; i++)
        if (!fields[i].out != !fields->out)
            return REFUSE(PyExc_TypeError, "either all of out are Arrays, or none");
    if (!choose_place(&call, fields, count)) return false;
    for (Py_ssize_t i = 0; i < count; i++)
        if (!field_describe(&items[i], &fields[i], &call)) return blame_item(name_of, i);
    PyThreadState *thread = PyEval_SaveThread();
    const ferry_status status = count && fields->out ? ferry_refresh_all(items, count, &call)
                                                     : ferry_upload_all(items, count, &call);
    PyEval_RestoreThread(thread);
    return succeeded_on_items(status, name_of);
}

PyObject *upload_all(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *tuples, *name_of, *device, *results = NULL;
    ferry_options call = {0};
    if (!PyArg_ParseTuple(arguments, "O!OOO&", &PyTuple_Type, &tuples, &name_of, &device,
                          parse_stream, &call.stream) ||
        !refuse_forked_loader() || !parse_device(&call, device))
        return NULL;
    const Py_ssize_t count = PyTuple_GET_SIZE(tuples);
    field *fields = calloc((size_t)count + 1, sizeof *fields);
    ferry_item *items = malloc((size_t)count * sizeof *items + 1);
    if (!fields || !items)
        PyErr_NoMemory();
    else if (upload_fields(fields, items, tuples, name_of, call))
        results = results_of(fields, items, count);
    for (Py_ssize_t i = 0; fields && i < count; i++) field_release(&fields[i]);
    free(fields);
    free(items);
    return results;
}

/* PyTorch ends the process when it is given such a tensor, so no Array may export one. */
static bool refuse_negative_strides(const DLTensor *values) {
    for (int axis = 0; values->strides && axis < values->ndim; axis++)
        if (values->strides[axis] < 0 && values->shape[axis] > 1)
            return REFUSE(PyExc_ValueError, "axis %d of the values has a negative stride", axis);
    return true;
}

static DLManagedTensorVersioned *take_shared(PyObject *producer) {
    return call_check("check_shareable", producer) ? dlpack_take(producer) : NULL;
}

PyObject *from_dlpack(PyObject *Py_UNUSED(module), PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"values", "offsets", NULL};
    PyObject *values_object, *offsets_object = Py_None;
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O|O:from_dlpack", names, &values_object,
                                     &offsets_object) ||
        !refuse_forked_loader())
        return NULL;
    DLManagedTensorVersioned *values = take_shared(values_object), *offsets = NULL;
    if (values && offsets_object != Py_None) offsets = take_shared(offsets_object);
    /* Offsets that may be read-only are then copied. */
    if (offsets && dlpack_is_legacy(offsets)) offsets->flags |= DLPACK_FLAG_BITMASK_READ_ONLY;
    const ferry_options options = {.offsets32 = offsets && offsets->dl_tensor.dtype.bits == 32};
    ferry_array *array;
    if (!values || PyErr_Occurred() || !refuse_negative_strides(&values->dl_tensor) ||
        !WITHOUT_GIL(ferry_from_dlpack(&array, values, offsets, &options))) {
        dlpack_delete(values);
        dlpack_delete(offsets);
        return NULL;
    }
    const bool is_legacy = dlpack_is_legacy(values);
    array_object *self = array_adopt(array, options.offsets32);
    if (self) self->may_be_read_only = is_legacy;
    return (PyObject *)self;
}

/* What ferry.upload and ferry.collate are built on, and ferry.from_dlpack. */
#include "field.h"

typedef struct upload_job {
    field *fields;
    ferry_collation batch; /* its arrangements are NULL unless the fields are samples' */
    ferry_options call;
    bool may_queue; /* with no stream too, it need not be finished when it returns */
    PyObject *name_of;
} upload_job;

/* Rows on a GPU may come from any stream, unless they are PyTorch's and so is the stream. */
static bool choose_stream(upload_job *job) {
    framework_place place;
    if (!follow_framework(&place, &job->call)) return false;
    for (const field *own = job->fields; own < job->fields + job->batch.count; own++) {
        const int device = own->rows.model.device;
        if (own->rows.reader.has_seen_other_streams ||
            (device && (!place.is_torch || device != place.device)))
            return true;
    }
    if (place.stream) job->call.stream = place.stream;
    job->batch.waits = place.stream && !job->may_queue;
    return true;
}

/* Arrays that are refreshed decide the place. Otherwise, rows that are on a GPU stay there unless
 * another place is named. */
static bool choose_place(upload_job *job) {
    ferry_options *call = &job->call;
    const array_object *out = job->fields->out;
    if (out) {
        const int own = array_device(out);
        if (call->context ? own != 0 : call->device && call->device != own)
            return REFUSE(PyExc_ValueError, "out is on %s, which is not the device that was named",
                          name_device(own).text);
        call->context = ferry_info_of(out->array).context;
        call->device = own;
        return true;
    }
    for (int64_t i = 0; i < job->batch.count && !call->context && !call->device; i++) {
        call->device = job->fields[i].rows.model.device;
        if (call->device && !require_gpu(call)) return false;
    }
    return choose_stream(job);
}

static bool read_extras(ferry_extra *extras, PyObject *tuples) {
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(tuples); i++) {
        int kind;
        long long item;
        if (!PyArg_ParseTuple(PyTuple_GET_ITEM(tuples, i), "iLO&", &kind, &item, parse_dtype,
                              &extras[i].type))
            return false;
        extras[i].kind = (ferry_extra_kind)kind;
        extras[i].item = item;
    }
    return true;
}

static bool upload_fields(upload_job *job, PyObject *tuples, ferry_arrangement *arrangements) {
    field *fields = job->fields;
    ferry_collation *batch = &job->batch;
    for (int64_t i = 0; i < batch->count; i++)
        if (!field_read(&fields[i], PyTuple_GET_ITEM(tuples, i)))
            return blame_item(job->name_of, i);
    for (int64_t i = 1; i < batch->count; i++)
        if (!fields[i].out != !fields->out)
            return REFUSE(PyExc_TypeError, "either all of out are Arrays, or none");
    if (!choose_place(job)) return false;
    for (int64_t i = 0; i < batch->count; i++) {
        if (!field_describe(&batch->items[i], &fields[i], &job->call))
            return blame_item(job->name_of, i);
        arrangements[i] = fields[i].arrangement;
    }
    if (fields->rows.samples.applies) batch->arrangements = arrangements;
    PyThreadState *thread = PyEval_SaveThread();
    const ferry_status status = fields->out
                                    ? ferry_refresh_all(batch->items, batch->count, &job->call)
                                    : ferry_collate(batch, &job->call);
    PyEval_RestoreThread(thread);
    return succeeded_on_items(status, job->name_of);
}

/* It takes over a new array, even when it fails. */
static PyObject *result_at(const upload_job *job, int64_t number) {
    const ferry_collation *batch = &job->batch;
    const ferry_extra *extra = number < batch->count ? NULL : &batch->extras[number - batch->count];
    if (extra && !extra->array) return PyLong_FromLongLong(extra->largest);
    array_object *result =
        extra ? array_adopt(extra->array, job->fields[extra->item].options.offsets32)
              : field_result(&job->fields[number], batch->items[number].array);
    if (result && !job->fields->out && !batch->waits && array_device(result))
        result->pending = job->call.stream;
    return (PyObject *)result;
}

static PyObject *results_of(const upload_job *job) {
    const ferry_collation *batch = &job->batch;
    PyObject *results = PyList_New(batch->count + batch->extra_count);
    for (int64_t i = 0; i < batch->count + batch->extra_count; i++) {
        PyObject *result = results ? result_at(job, i) : NULL;
        if (!results && !job->fields->out)
            free_array(i < batch->count ? batch->items[i].array
                                        : batch->extras[i - batch->count].array,
                       NULL);
        if (result)
            PyList_SET_ITEM(results, i, result);
        else
            Py_CLEAR(results);
    }
    return results;
}

PyObject *upload_all(PyObject *Py_UNUSED(module), PyObject *arguments) {
    PyObject *tuples, *device, *extras = NULL, *results = NULL;
    upload_job job = {0};
    if (!PyArg_ParseTuple(arguments, "O!OOO&|O!", &PyTuple_Type, &tuples, &job.name_of, &device,
                          parse_stream, &job.call.stream, &PyTuple_Type, &extras) ||
        !refuse_forked_loader() || !parse_device(&job.call, device))
        return NULL;
    ferry_collation *batch = &job.batch;
    batch->count = PyTuple_GET_SIZE(tuples);
    batch->extra_count = extras ? PyTuple_GET_SIZE(extras) : 0;
    job.may_queue = extras != NULL;
    job.fields = calloc((size_t)batch->count + 1, sizeof *job.fields);
    batch->items = calloc((size_t)batch->count + 1, sizeof *batch->items);
    batch->extras = calloc((size_t)batch->extra_count + 1, sizeof *batch->extras);
    ferry_arrangement *arrangements = malloc((size_t)batch->count * sizeof *arrangements + 1);
    if (!job.fields || !batch->items || !batch->extras || !arrangements)
        PyErr_NoMemory();
    else if ((!extras || read_extras(batch->extras, extras)) &&
             upload_fields(&job, tuples, arrangements))
        results = results_of(&job);
    for (int64_t i = 0; job.fields && i < batch->count; i++) field_release(&job.fields[i]);
    free(job.fields);
    free(batch->items);
    free(batch->extras);
    free(arrangements);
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
    framework_notice();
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

/* New, empty results for many small arrays. An allocation costs more than a small array's copy, so
 * they share "slabs". A slab goes with the last of its results, which is why it is kept small. */
#include "copy.h"

#include "array.h"
#include "base/integer.h"

enum {
    SLAB_BYTES = 16 << 20,
    ALIGNMENT = 256,
    /* PyTorch takes as long to allocate a tensor as the bus does to carry this much. */
    SMALL_TENSOR_BYTES = 128 << 10,
    /* With fewer, the gain is too small to give up PyTorch's own allocator for. */
    MANY_TENSORS = 256
};

typedef struct slab_job {
    PyObject *sources;
    bool is_torch;
    ferry_options options;
    block_reader reader;
    int64_t *room; /* for each source; -1 if it is left out */
    int64_t count; /* of the others */
} slab_job;

static array_object *create_bytes(int64_t bytes, const ferry_options *options) {
    const ferry_host shape = ferry_dense1((uint8_t *)NULL, bytes);
    ferry_array *array;
    return WITHOUT_GIL(ferry_create(&array, &shape, options)) ? array_adopt(array, false) : NULL;
}

/* copy_all then writes the new memory in that same stream. */
static bool follow_torch(ferry_options *options, bool is_for_torch) {
    framework_place place;
    if (!options->device) return true;
    if (is_for_torch) return (options->stream = torch_current_stream(options->device)) != NULL;
    if (!framework_find_place(&place, options->device)) return false;
    if (place.is_torch) options->stream = place.stream;
    return true;
}

PyObject *allocate(PyObject *Py_UNUSED(module), PyObject *arguments) {
    long long bytes;
    PyObject *device;
    ferry_options options = {0};
    if (!PyArg_ParseTuple(arguments, "LO", &bytes, &device) || !parse_device(&options, device))
        return NULL;
    array_object *owner = create_bytes(bytes, &options);
    tensor_object *self = owner ? tensor_of(owner, 0) : NULL;
    Py_XDECREF(owner);
    return (PyObject *)self;
}

static int64_t room_for(const block *own, bool is_torch) {
    int64_t bytes = own->element_bytes;
    bool is_contiguous = true;
    for (int axis = own->rank - 1; axis >= 0; axis--) {
        is_contiguous &= own->step_bytes[axis] == bytes;
        bytes = size_product(bytes, own->shape[axis]);
    }
    const bool is_left_out = is_torch && (!is_contiguous || !bytes || bytes > SMALL_TENSOR_BYTES);
    return is_left_out ? -1 : round_up(bytes, ALIGNMENT);
}

static bool read_source(block *own, slab_job *job, Py_ssize_t number) {
    if (!block_read(own, PyTuple_GET_ITEM(job->sources, number), &job->reader)) return false;
    Py_DECREF(own->owner);
    return true;
}

static bool measure(slab_job *job) {
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(job->sources); i++) {
        block own;
        if (!read_source(&own, job, i)) return false;
        job->room[i] = job->is_torch && !job->reader.exchange ? -1 : room_for(&own, job->is_torch);
        job->count += job->room[i] >= 0;
    }
    return true;
}

static PyObject *make_result(slab_job *job, Py_ssize_t number, array_object *slab, int64_t at) {
    block own;
    if (!read_source(&own, job, number)) return NULL;
    if (room_for(&own, job->is_torch) != job->room[number])
        return PyErr_Format(PyExc_ValueError, "an array was resized while it was being read");
    tensor_object view = {.owner = slab, .offset_bytes = at, .type = FERRY_UINT8, .rank = own.rank};
    memcpy(view.shape, own.shape, sizeof view.shape);
    tensor_set_dense(&view);
    if (job->is_torch)
        return torch_make_like(PyTuple_GET_ITEM(job->sources, number), tensor_export(&view),
                               &job->reader);
    view.type = own.type;
    return (PyObject *)tensor_copy_view(&view);
}

/* Fills one slab, with the sources from `*next` on. */
static bool fill_slab(PyObject *results, slab_job *job, Py_ssize_t *next) {
    const Py_ssize_t first = *next;
    int64_t bytes = job->room[first];
    while (++*next < PyTuple_GET_SIZE(job->sources) && bytes + job->room[*next] <= SLAB_BYTES)
        bytes += Py_MAX(job->room[*next], 0);
    array_object *slab = create_bytes(bytes, &job->options);
    bool is_filled = slab != NULL;
    for (int64_t i = first, at = 0; is_filled && i < *next; i++) {
        if (job->room[i] < 0) continue;
        PyObject *result = make_result(job, i, slab, at);
        is_filled = result && !PyList_SetItem(results, i, result);
        at += job->room[i];
    }
    Py_XDECREF(slab);
    return is_filled;
}

static PyObject *make_results(slab_job *job) {
    const Py_ssize_t count = PyTuple_GET_SIZE(job->sources);
    const bool are_few = job->is_torch && count < MANY_TENSORS;
    PyObject *results = are_few || measure(job) ? PyList_New(count) : NULL;
    for (Py_ssize_t i = 0; results && i < count; i++)
        PyList_SET_ITEM(results, i, Py_NewRef(Py_None));
    if (!results || are_few || (job->is_torch && job->count < MANY_TENSORS)) return results;
    if (!follow_torch(&job->options, job->is_torch)) Py_CLEAR(results);
    for (Py_ssize_t next = 0; results && next < count;)
        if (job->room[next] < 0)
            next++;
        else if (!fill_slab(results, job, &next))
            Py_CLEAR(results);
    return results;
}

PyObject *empty_in_slabs(PyObject *Py_UNUSED(module), PyObject *arguments) {
    slab_job job = {.reader = {.use = BLOCK_CHECKED}};
    PyObject *device;
    int is_torch;
    if (!PyArg_ParseTuple(arguments, "O!Op", &PyTuple_Type, &job.sources, &device, &is_torch) ||
        !parse_device(&job.options, device))
        return NULL;
    job.is_torch = is_torch;
    job.room = malloc((size_t)PyTuple_GET_SIZE(job.sources) * sizeof *job.room + 1);
    PyObject *results = job.room ? make_results(&job) : PyErr_NoMemory();
    free(job.room);
    block_reader_release(&job.reader);
    return results;
}

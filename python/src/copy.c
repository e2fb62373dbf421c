/* Copies between pairs of blocks of the same shape, in any direction and with any strides.
 *
 * A pair whose blocks lie alike and have no gaps is a "run", and all the runs of a device are one
 * ferry_memcpy_all. Of any other pair, one block is wrapped as an array, and the other is the host
 * data of a refresh or a download. */
#include "copy.h"

#include "array.h"
#include "vector.h"

/* The pairs that one device copies, or with a device of 0 the host. */
typedef struct batch {
    ferry_options options;
    vector runs;     /* of ferry_copy */
    vector items[2]; /* of ferry_item, to refresh and to download */
} batch;

/* What an item points at. */
typedef struct strided_pair {
    struct strided_pair *next;
    block to, from;
    int64_t number;
} strided_pair;

enum { ANYWHERE = -1 };

typedef struct copy_job {
    block_reader targets, sources;
    struct CUstream_st *stream;
    int device;       /* where every target must be; or ANYWHERE */
    PyObject *owners; /* a list of those that are not the caller's objects themselves */
    vector batches;
    strided_pair *strided, **strided_end;
} copy_job;

/* ---- Pairs ---- */

static bool check_pair(const block *to, const block *from) {
    if (to->type != from->type || to->dlpack_code != from->dlpack_code ||
        to->element_bytes != from->element_bytes)
        return REFUSE(PyExc_TypeError, "out has dtype %s, but the data has %s %s",
                      block_type_name(to), to->type == from->type ? "another that is" : "dtype",
                      block_type_name(from));
    if (to->rank == from->rank &&
        !memcmp(to->shape, from->shape, (size_t)to->rank * sizeof *to->shape))
        return true;
    PyObject *shapes =
        Py_BuildValue("(NN)", tuple_of(to->shape, to->rank), tuple_of(from->shape, from->rank));
    if (shapes)
        PyErr_Format(PyExc_ValueError, "out has shape %R, but the data has shape %R",
                     PyTuple_GET_ITEM(shapes, 0), PyTuple_GET_ITEM(shapes, 1));
    Py_XDECREF(shapes);
    return false;
}

typedef struct pair_axis {
    int64_t extent, to_step, from_step;
} pair_axis;

/* Lists the axes that matter, with the target's steps positive and falling. */
static int sort_axes(pair_axis *axes, block *to, block *from) {
    int count = 0;
    for (int axis = 0; axis < to->rank; axis++) {
        pair_axis own = {to->shape[axis], to->step_bytes[axis], from->step_bytes[axis]};
        if (own.extent == 1) continue;
        if (own.to_step < 0) {
            to->first += (own.extent - 1) * own.to_step;
            from->first += (own.extent - 1) * own.from_step;
            own = (pair_axis){own.extent, -own.to_step, -own.from_step};
        }
        int at = count++;
        for (; at && axes[at - 1].to_step < own.to_step; at--) axes[at] = axes[at - 1];
        axes[at] = own;
    }
    return count;
}

/* Rewrites both blocks with the fewest axes, in the order of the target's memory. */
static void simplify(block *to, block *from) {
    pair_axis axes[FERRY_MAX_RANK];
    const int count = sort_axes(axes, to, from);
    int rank = 0;
    for (const pair_axis *own = axes; own < axes + count; own++) {
        const bool joins = rank && to->step_bytes[rank - 1] == own->extent * own->to_step &&
                           from->step_bytes[rank - 1] == own->extent * own->from_step;
        const int axis = joins ? rank - 1 : rank++;
        to->shape[axis] = from->shape[axis] = own->extent * (joins ? to->shape[axis] : 1);
        to->step_bytes[axis] = own->to_step;
        from->step_bytes[axis] = own->from_step;
    }
    to->rank = from->rank = rank;
}

static bool is_run(const block *to, const block *from) {
    return !to->rank || (to->rank == 1 && to->step_bytes[0] == to->element_bytes &&
                         from->step_bytes[0] == to->element_bytes);
}

/* ---- Strided pairs ---- */

static uint64_t address_bits(const block *self) {
    uint64_t bits = (uintptr_t)self->first | (uint64_t)self->element_bytes;
    for (int axis = 0; axis < self->rank; axis++) bits |= (uint64_t)self->step_bytes[axis];
    return bits;
}

/* An array's elements are aligned, so those of a packed record, say, are copied in parts. */
static void split_elements(block *self, int64_t part_bytes) {
    self->shape[self->rank] = self->element_bytes / part_bytes;
    self->step_bytes[self->rank++] = self->element_bytes = part_bytes;
}

/* To a ferry_host a step of 0 means adjacent entries, except in ferry_block_steps. So with
 * `in_list`, the block is the one entry of an added first axis. */
static ferry_host describe(const block *self, bool in_list) {
    const size_t size = (size_t)self->element_bytes;
    const bool needs_steps = block_is_broadcast(self);
    ferry_host host = {.root = needs_steps ? (const void *)&self->first : self->first,
                       .element = ferry_make_element(size, Py_MIN(size, 8), FERRY_OPAQUE),
                       .rank = self->rank + in_list,
                       .has_blocks = needs_steps};
    host.axes[0] = (ferry_axis){.length = ferry_fixed(1), .indirect = needs_steps};
    for (int axis = 0; axis < self->rank; axis++) {
        ferry_axis *own = &host.axes[axis + in_list];
        own->length = ferry_fixed(self->shape[axis]);
        own->step_bytes = self->step_bytes[axis];
        if (needs_steps) own->steps_bytes = &self->step_bytes[axis];
    }
    return host;
}

static bool add_item(batch *own, strided_pair *pair) {
    block *to = &pair->to, *from = &pair->from;
    const uint64_t bits = address_bits(to) | address_bits(from);
    const int64_t alignment = (int64_t)(bits & -bits);
    const bool splits = alignment < to->element_bytes;
    const bool in_list = block_is_broadcast(from), downloads = from->device && !to->device;
    if (to->rank + splits + in_list > FERRY_MAX_RANK)
        return REFUSE(PyExc_ValueError, "its strides need too many axes; make it contiguous");
    if (splits) split_elements(to, alignment), split_elements(from, alignment);

    const ferry_host wrapped = describe(downloads ? from : to, in_list);
    ferry_options options = own->options;
    options.depth = 1;
    ferry_array *array;
    if (!WITHOUT_GIL((wrapped.has_blocks ? ferry_upload : ferry_wrap)(&array, &wrapped, &options)))
        return false;
    ferry_item *item = vector_add(&own->items[downloads], sizeof *item);
    if (item)
        *item = (ferry_item){.host = describe(downloads ? to : from, in_list), .array = array};
    else
        free_array(array, own->options.stream);
    return item != NULL;
}

static bool add_strided(copy_job *job, const block *to, const block *from, int64_t number) {
    if (block_is_broadcast(to))
        return REFUSE(PyExc_ValueError, "out is broadcast, so its elements share their memory");
    if (to->device && from->device && to->device != from->device)
        return REFUSE(PyExc_ValueError, "between two GPUs, both sides must be contiguous");
    strided_pair *pair = malloc(sizeof *pair);
    if (!pair) return REFUSE_MEMORY();
    *pair = (strided_pair){NULL, *to, *from, number};
    *job->strided_end = pair;
    job->strided_end = &pair->next;
    return true;
}

/* ---- Batches ---- */

static batch *batch_of(copy_job *job, int device) {
    batch *all = job->batches.items;
    for (int64_t i = 0; i < job->batches.count; i++)
        if (all[i].options.device == device) return &all[i];
    ferry_options options = {.device = device};
    if (!(device ? require_gpu(&options) : use_host_context(&options))) return NULL;
    batch *added = vector_add(&job->batches, sizeof *added);
    if (added) *added = (batch){.options = options};
    return added;
}

static int device_of_pair(const block *to, const block *from) {
    return to->device ? to->device : from->device;
}

static bool add_pair(copy_job *job, block *to, block *from, int64_t number) {
    if (job->device != ANYWHERE && to->device != job->device)
        return REFUSE(PyExc_ValueError, "out is on %s, not on %s", name_device(to->device).text,
                      name_device(job->device).text);
    if (!check_pair(to, from)) return false;
    if (block_is_empty(to)) return true;
    simplify(to, from);
    const bool is_same =
        to->first == from->first && to->device == from->device &&
        !memcmp(to->step_bytes, from->step_bytes, (size_t)to->rank * sizeof(int64_t));
    if (is_same) return true;
    /* A peer's batch may be empty. It is there to be waited for. */
    if (from->device && !batch_of(job, from->device)) return false;
    batch *own = batch_of(job, device_of_pair(to, from));
    if (!own) return false;
    if (!is_run(to, from)) return add_strided(job, to, from, number);
    ferry_copy *run = vector_add(&own->runs, sizeof *run);
    const int64_t bytes = to->element_bytes * (to->rank ? to->shape[0] : 1);
    if (run) *run = (ferry_copy){to->first, from->first, (size_t)bytes};
    return run != NULL;
}

static bool read_end(block *self, PyObject *object, block_reader *reader, PyObject *owners) {
    if (!block_read(self, object, reader)) return false;
    const bool is_kept = self->owner == object || !PyList_Append(owners, self->owner);
    Py_DECREF(self->owner);
    return is_kept;
}

static bool read_pairs(copy_job *job, PyObject *targets, PyObject *sources, PyObject *name_of) {
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(targets); i++) {
        block to, from;
        if (!(read_end(&to, PyTuple_GET_ITEM(targets, i), &job->targets, job->owners) ||
              blame("out")) ||
            !read_end(&from, PyTuple_GET_ITEM(sources, i), &job->sources, job->owners) ||
            !add_pair(job, &to, &from, i))
            return blame_item(name_of, i);
    }
    return true;
}

/* PyTorch's current stream orders the copies if the GPU's tensors are all PyTorch's, or new ones in
 * a PyTorch program. Otherwise they wait for the device first. */
static bool choose_stream(ferry_options *options, const copy_job *job) {
    framework_place place;
    options->stream = job->stream;
    if (job->stream || job->sources.has_seen_other_streams) return true;
    if (!job->targets.has_seen_other_streams)
        return (options->stream = torch_current_stream(options->device)) != NULL;
    if (job->targets.use != BLOCK_CHECKED) return true;
    if (!framework_find_place(&place, options->device)) return false;
    if (place.is_torch) options->stream = place.stream;
    return true;
}

/* Copies between several GPUs wait for every one of them first. */
static bool choose_streams(copy_job *job) {
    batch *all = job->batches.items, *on_gpu = NULL;
    int gpus = 0;
    for (int64_t i = 0; i < job->batches.count; i++)
        if (all[i].options.device) on_gpu = &all[i], gpus++;
    if (gpus == 1 && !choose_stream(&on_gpu->options, job)) return false;
    for (int64_t i = 0; gpus > 1 && i < job->batches.count; i++)
        if (!WITHOUT_GIL(ferry_memcpy_all(NULL, 0, &all[i].options))) return false;
    return true;
}

static ferry_status run_batch(const batch *self) {
    const vector *runs = &self->runs, *refreshes = &self->items[0], *downloads = &self->items[1];
    ferry_status status = FERRY_OK;
    if (refreshes->count)
        status = ferry_refresh_all(refreshes->items, refreshes->count, &self->options);
    if (downloads->count && !status)
        status = ferry_download_all(downloads->items, downloads->count, &self->options);
    if (runs->count && !status) status = ferry_memcpy_all(runs->items, runs->count, &self->options);
    return status;
}

static bool run(copy_job *job, PyObject *name_of) {
    if (!choose_streams(job)) return false;
    for (strided_pair *pair = job->strided; pair; pair = pair->next)
        if (!add_item(batch_of(job, device_of_pair(&pair->to, &pair->from)), pair))
            return blame_item(name_of, pair->number);
    if (!block_reader_announce_writes(&job->targets)) return false;
    for (int64_t i = 0; i < job->batches.count; i++)
        if (!WITHOUT_GIL(run_batch((batch *)job->batches.items + i))) return false;
    return true;
}

static void release(copy_job *job) {
    for (int64_t i = 0; i < job->batches.count; i++) {
        const batch *own = (batch *)job->batches.items + i;
        for (const vector *items = own->items; items < own->items + 2; items++) {
            for (int64_t k = 0; k < items->count; k++)
                free_array(((ferry_item *)items->items)[k].array, own->options.stream);
            free(items->items);
        }
        free(own->runs.items);
    }
    free(job->batches.items);
    for (strided_pair *pair = job->strided, *next; pair; pair = next) {
        next = pair->next;
        free(pair);
    }
    block_reader_release(&job->targets);
    block_reader_release(&job->sources);
    Py_XDECREF(job->owners);
}

PyObject *copy_all(PyObject *Py_UNUSED(module), PyObject *arguments, PyObject *keywords) {
    static char *names[] = {"",  "", "", "device", "stream", "is_surveyed", "is_new", "only_checks",
                            NULL};
    PyObject *targets, *sources, *name_of, *device = Py_None;
    int is_surveyed = 0, is_new = 0, only_checks = 0;
    ferry_options place = {0};
    copy_job job = {.strided_end = &job.strided};
    if (!PyArg_ParseTupleAndKeywords(arguments, keywords, "O!O!O|$OO&ppp", names, &PyTuple_Type,
                                     &targets, &PyTuple_Type, &sources, &name_of, &device,
                                     parse_stream, &job.stream, &is_surveyed, &is_new,
                                     &only_checks) ||
        !refuse_forked_loader() || !parse_device(&place, device))
        return NULL;
    if (PyTuple_GET_SIZE(targets) != PyTuple_GET_SIZE(sources))
        return PyErr_Format(PyExc_ValueError, "each source needs one target");
    job.device = device == Py_None ? ANYWHERE : place.device;
    job.targets.use = is_new ? BLOCK_CHECKED : BLOCK_WRITTEN;
    job.sources.use = is_surveyed ? BLOCK_CHECKED : BLOCK_READ;
    job.owners = PyList_New(0);
    const bool is_copied = job.owners && read_pairs(&job, targets, sources, name_of) &&
                           (only_checks || run(&job, name_of));
    release(&job);
    return is_copied ? Py_NewRef(Py_None) : NULL;
}

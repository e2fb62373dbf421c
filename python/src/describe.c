/* Makes a collected input safe to use without the GIL, and describes it as a ferry_host. */
#include "input.h"

/* With `is_flat`, as one list of all the rows, each with at least one axis. */
static ferry_host describe(const input *self, bool is_flat) {
    const block *model = &self->model;
    const int depth = is_flat ? 1 : self->depth, rank = Py_MAX(model->rank, is_flat);
    const int64_t count = self->rows.count;
    ferry_host host = {.root = self->rows.addresses,
                       .element = ferry_element_of(model->type),
                       .rank = depth + rank,
                       .read_only = self->reader.use != BLOCK_WRITTEN};
    host.axes[0].length = ferry_fixed(is_flat ? count : self->index[0]);
    for (int axis = 1; axis < depth; axis++)
        host.axes[axis].length = ferry_offset_array((const int64_t *)self->offsets[axis].items);
    const bool is_staged = self->staged && !is_flat;
    for (int axis = 0; axis < rank; axis++) {
        ferry_axis *own = &host.axes[depth + axis];
        if (!(self->ragged_axes >> axis & 1))
            own->length = ferry_fixed(model->rank ? model->shape[axis] : 1);
        else if (is_staged)
            own->length = ferry_offset_array(ferry_offsets(self->staged, 1 + axis));
        else
            own->length = ferry_lengths(axis ? self->extents + axis * count : self->rows.lengths);
        if (is_staged) continue;
        if (!self->extents) own->step_bytes = self->shared_steps[axis];
        if (self->steps_bytes) own->steps_bytes = self->steps_bytes + axis * count;
    }
    if (is_staged || !depth) {
        host.root = is_staged ? ferry_values(self->staged) : self->rows.addresses[0];
        return host;
    }
    /* The lists' axes share one table of the rows' addresses, which their offsets index. */
    host.axes[depth - 1].indirect = 1;
    host.has_blocks = self->extents != NULL;
    /* Ferry knows an array for text by the rule of a kept NUL. */
    if (model->is_text) host.axes[depth].length = ferry_keep_end(ferry_until(uint8_t, 0));
    return host;
}

ferry_host input_describe(const input *self) {
    return describe(self, false);
}

block input_row(const input *self, int64_t row) {
    block own = self->model;
    own.owner = NULL;
    own.first = self->rows.addresses[row];
    for (int axis = 0; axis < own.rank; axis++) own.shape[axis] = input_extent(self, row, axis);
    block_set_dense(&own);
    for (int axis = 0; self->steps_bytes && axis < own.rank; axis++)
        own.step_bytes[axis] = self->steps_bytes[axis * self->rows.count + row];
    return own;
}

/* ---- Settling ---- */

/* An empty list takes the type and the trailing shape of the other rows, and has length 0. */
static bool check_empty_lists(const input *self) {
    const block *model = &self->model;
    if (self->ragged_axes & 1 || !self->depth) return true;
    for (int64_t i = 0; i < self->rows.count; i++)
        if (self->rows.lengths[i] != (model->rank ? model->shape[0] : 1))
            return REFUSE(PyExc_ValueError,
                          "row %lld is an empty list, but the others have a fixed shape",
                          (long long)i);
    return true;
}

static void choose_ragged_axes(input *self) {
    if (self->ragged_axes != AXES_THAT_DIFFER) return;
    self->ragged_axes =
        self->differing_axes > 1 ? self->differing_axes : self->depth && self->model.rank;
    const bool may_stack = self->ragged_axes == 1 && self->samples.applies && self->depth == 1 &&
                           !(self->samples.keeps_rows && self->model.rank == 1);
    if (!may_stack && self->ragged_axes <= 1) return;
    self->ragged_axes &= ~1;
    for (int64_t i = 0; i < self->rows.count; i++)
        self->ragged_axes |= self->rows.lengths[i] != self->model.shape[0];
}

static irregular_row *irregular_at(const input *self, int64_t i) {
    return (void *)((char *)self->irregular.items + (size_t)i * irregular_row_bytes(self));
}

/* An empty tensor has no address, but a block of shape (2, 0) has two rows, which need one. */
static void place_empty_blocks(const row_list *rows) {
    char *other = NULL;
    for (int64_t i = 0; i < rows->count && !other; i++) other = rows->addresses[i];
    for (int64_t i = 0; i < rows->count; i++)
        if (!rows->addresses[i]) rows->addresses[i] = other ? other : (char *)rows->addresses;
}

/* Gives every row the model's shape with no gaps, and then the irregular rows their own. */
static bool list_blocks(input *self) {
    const int64_t count = self->rows.count, rank = self->model.rank, values = count * rank;
    self->extents = malloc((size_t)(self->has_gaps ? 2 * values : values) * sizeof(int64_t) + 1);
    if (!self->extents) return REFUSE_MEMORY();
    place_empty_blocks(&self->rows);
    if (self->has_gaps) self->steps_bytes = self->extents + values;
    uint64_t step = (uint64_t)self->model.element_bytes;
    for (int64_t axis = rank - 1; axis >= 0; step *= (uint64_t)self->model.shape[axis--])
        for (int64_t i = 0; i < count; i++) {
            self->extents[axis * count + i] =
                axis ? self->model.shape[axis] : self->rows.lengths[i];
            if (self->has_gaps) self->steps_bytes[axis * count + i] = (int64_t)step;
        }
    for (int64_t i = 0; i < self->irregular.count; i++) {
        const irregular_row *own = irregular_at(self, i);
        for (int64_t axis = 0, at = own->number; axis < rank; axis++, at += count) {
            self->extents[at] = own->axes[axis].extent;
            if (self->has_gaps) self->steps_bytes[at] = own->axes[axis].step_bytes;
        }
    }
    return true;
}

/* One row whose last step differs makes Ferry take every row an element at a time, which is over
 * ten times slower. So a few such rows are gathered by themselves first. */
static bool has_few_rows_with_gaps(const input *self) {
    return self->steps_differ && !input_has_ragged_blocks(self) && !self->model.device &&
           self->reader.use != BLOCK_WRITTEN && 2 * self->irregular.count < self->rows.count;
}

static bool gather_listed(ferry_array **gathered, input *few, const input *self) {
    if (!row_list_reserve(&few->rows, self->irregular.count)) return false;
    for (int64_t i = 0; i < self->irregular.count; i++) {
        const irregular_row *own = irregular_at(self, i);
        irregular_row *copy = vector_add(&few->irregular, irregular_row_bytes(self));
        if (!copy) return false;
        memcpy(copy, own, irregular_row_bytes(self));
        copy->number = i;
        row_list_add(&few->rows, self->rows.owners[own->number], self->rows.addresses[own->number],
                     own->axes[0].extent);
    }
    ferry_options options = {.depth = 1};
    if (!list_blocks(few) || !use_host_context(&options)) return false;
    const ferry_host rows = describe(few, true);
    return WITHOUT_GIL(ferry_upload(gathered, &rows, &options));
}

static bool close_gaps(input *self) {
    input few = {.ragged_axes = 1, .model = self->model, .has_gaps = true};
    row_list_hold(&self->rows);
    const bool is_gathered = gather_listed(&self->without_gaps, &few, self);
    input_release(&few);
    if (!is_gathered) return false;
    for (int64_t i = 0; i < self->irregular.count; i++) {
        ferry_row found;
        if (!succeeded(ferry_row_of(&found, self->without_gaps, 1, &i))) return false;
        self->rows.addresses[irregular_at(self, i)->number] = found.address;
    }
    memset(self->shared_steps, 0, sizeof self->shared_steps);
    self->steps_differ = false;
    return true;
}

/* Only the thread with the GIL may take and drop references, while all of Ferry's can copy. In the
 * time that a row's reference takes, each of them copies about BYTES_PER_REFERENCE. */
static bool is_quicker_to_copy(const input *self) {
    enum { BYTES_PER_REFERENCE = 16, MOST_THREADS = 16 };
    if (self->rows.is_holding || self->rows.count < THREADED_ROWS || self->extents ||
        self->reader.use == BLOCK_WRITTEN)
        return false;
    double row_bytes = (double)self->rows.total_length / (double)self->rows.count;
    for (int axis = 1; axis < self->model.rank; axis++)
        row_bytes *= (double)self->model.shape[axis];
    const int cores = ferry_core_count();
    return row_bytes * (double)self->model.element_bytes <=
           BYTES_PER_REFERENCE * Py_MIN(cores, MOST_THREADS);
}

/* It keeps the GIL, which is safe because the CPU backend never waits for a device. */
static bool copy_rows(input *self) {
    const ferry_host rows = describe(self, true);
    ferry_options options = {.depth = 1};
    return use_host_context(&options) && succeeded(ferry_upload(&self->staged, &rows, &options));
}

/* With no row to go by, the rows have as many axes as the ragged ones call for. */
static void invent_model(input *self) {
    block_set_flat(&self->model, NULL, NULL, self->type ? self->type : FERRY_FLOAT64, 0);
    while (self->ragged_axes > 0 && self->ragged_axes >> self->model.rank) self->model.rank++;
}

bool input_settle(input *self) {
    if (!self->model.type) invent_model(self);
    if (!self->depth && !self->model.rank)
        return REFUSE(PyExc_ValueError, "an Array needs an axis, and this has 0 dimensions; "
                                        "put it in a list, or use ferry.to");
    if (self->ragged_axes != AXES_THAT_DIFFER && (self->depth != 1 || self->model.is_text))
        return REFUSE(PyExc_ValueError, "ragged blocks need one list of arrays");
    choose_ragged_axes(self);
    const bool may_stage = !self->is_for_packing;
    if (!check_empty_lists(self) ||
        (may_stage && has_few_rows_with_gaps(self) && !close_gaps(self)))
        return false;
    const bool needs_steps = may_stage ? self->steps_differ : self->has_gaps;
    if ((needs_steps || input_has_ragged_blocks(self)) && !list_blocks(self)) return false;
    if (may_stage && is_quicker_to_copy(self)) return copy_rows(self);
    row_list_hold(&self->rows);
    return true;
}

PyObject *input_shapes(const input *self) {
    const int64_t count = self->rows.count, rank = self->model.rank;
    PyObject *shapes = PyArray_SimpleNew(2, ((npy_intp[]){count, rank}), NPY_INT64);
    if (!shapes) return NULL;
    int64_t *extents = PyArray_DATA((PyArrayObject *)shapes);
    for (int64_t i = 0; i < count; i++)
        for (int64_t axis = 0; axis < rank; axis++) *extents++ = self->extents[axis * count + i];
    return shapes;
}

/* ---- Staging ---- */

/* A ferry_host cannot end in pointers, and has its blocks in one list. */
static bool has_description(const input *self) {
    return self->model.rank && (!self->extents || self->depth == 1);
}

static bool place_beside_rows(ferry_options *options, const input *self,
                              const ferry_options *call) {
    const bool is_local = self->model.device == call->device;
    *options = (ferry_options){.device = self->model.device};
    if (!self->model.device) return use_host_context(options);
    /* A call on the host may still name the stream in which the rows are ready. */
    if (is_local || !call->device) options->stream = call->stream;
    return require_gpu(options);
}

bool input_stage(input *self, const ferry_options *call) {
    const bool is_remote = self->model.device && self->model.device != call->device;
    if (self->staged || (has_description(self) && !is_remote)) return true;
    if (self->model.rank == FERRY_MAX_RANK)
        return REFUSE(PyExc_ValueError, "it can be gathered only with fewer than %d axes",
                      FERRY_MAX_RANK);
    ferry_options options;
    if (!place_beside_rows(&options, self, call)) return false;
    options.depth = 1;
    const ferry_host rows = describe(self, true);
    if (!WITHOUT_GIL(ferry_upload(&self->staged, &rows, &options))) return false;
    if (!is_remote) return true;
    ferry_array *gathered = self->staged;
    const bool is_fetched = WITHOUT_GIL(
        ferry_download_new(&self->staged, gathered, &(ferry_options){.stream = options.stream}));
    free_array(gathered, options.stream);
    return is_fetched;
}

bool input_check_apart(const input *self, const ferry_array *array) {
    const uintptr_t first = (uintptr_t)ferry_shape_of(array).values,
                    bytes = ferry_info_of(array).value_bytes;
    for (int64_t i = 0; !self->staged && i < self->rows.count; i++)
        if ((uintptr_t)self->rows.addresses[i] - first < bytes && self->rows.lengths[i])
            return REFUSE(PyExc_ValueError,
                          "row %lld lies in the array's own memory; copy it first", (long long)i);
    return true;
}

bool input_unstage(const input *self, const ferry_options *call) {
    if (!self->staged) return true;
    ferry_options options;
    if (!place_beside_rows(&options, self, call)) return false;
    const ferry_host rows = describe(self, true);
    return WITHOUT_GIL(ferry_download(&rows, self->staged, &options));
}

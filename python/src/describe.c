/* Makes a collected input safe to read without the GIL, and describes it as a ferry_host. */
#include "input.h"

static inline char *copy_elements(char *to, const char *from, int64_t count, int64_t step,
                                  size_t size) {
    for (int64_t i = 0; i < count; i++) memcpy(to + i * (int64_t)size, from + i * step, size);
    return to + count * (int64_t)size;
}

/* Returns the end of what it wrote. */
static char *pack_axes(char *to, const char *from, const int64_t *shape, const int64_t *steps,
                       int rank, int64_t size) {
    if (rank > 1) {
        for (int64_t i = 0; i < *shape; i++)
            to = pack_axes(to, from + i * *steps, shape + 1, steps + 1, rank - 1, size);
        return to;
    }
    if (*steps == size) return copy_elements(to, from, 1, 0, (size_t)(*shape * size));
    switch (size) {
    case 1: return copy_elements(to, from, *shape, *steps, 1);
    case 2: return copy_elements(to, from, *shape, *steps, 2);
    case 4: return copy_elements(to, from, *shape, *steps, 4);
    case 8: return copy_elements(to, from, *shape, *steps, 8);
    default: return copy_elements(to, from, *shape, *steps, (size_t)size);
    }
}

static void pack_rows(void *user, int64_t first, int64_t last) {
    const input *self = user;
    char **addresses = self->rows.addresses;
    int64_t shape[FERRY_MAX_RANK];
    memcpy(shape, self->model.shape, sizeof shape);
    for (int64_t i = first; i < last; i++) {
        const strided_row *own =
            (const strided_row *)(self->strided.items + i * strided_row_items(self));
        shape[0] = self->rows.lengths[own->number];
        pack_axes(self->packed + own->packed_at, addresses[own->number], shape, own->step_bytes,
                  self->model.rank, self->element_bytes);
        addresses[own->number] = self->packed + own->packed_at;
    }
}

static bool pack_strided_rows(input *self) {
    enum { GRAIN_BYTES = 64 * 1024 };
    self->packed = malloc((size_t)self->strided_bytes);
    if (!self->packed) return REFUSE_MEMORY();
    const int64_t count = self->strided.count / strided_row_items(self);
    const int64_t grain = 1 + GRAIN_BYTES / (self->strided_bytes / count);
    ferry_context *threads = host_context();
    PyThreadState *thread = PyEval_SaveThread();
    ferry_parallel_for_(threads, count, grain, pack_rows, self);
    PyEval_RestoreThread(thread);
    return true;
}

/* Only the thread with the GIL may take and drop references, while all of Ferry's can copy. In the
 * time that a row's reference takes, each of them copies about BYTES_PER_REFERENCE. */
static bool is_quicker_to_copy(const input *self) {
    enum { BYTES_PER_REFERENCE = 16, MOST_THREADS = 16 };
    if (self->rows.is_holding || self->rows.count < THREADED_ROWS || self->steps_differ)
        return false;
    double row_bytes = (double)self->rows.total_length / (double)self->rows.count;
    for (int axis = 1; axis < self->model.rank; axis++)
        row_bytes *= (double)self->model.shape[axis];
    const int cores = ferry_core_count();
    return row_bytes * (double)self->element_bytes <=
           BYTES_PER_REFERENCE * Py_MIN(cores, MOST_THREADS);
}

/* It keeps the GIL, which is safe because the CPU backend never waits for a device. */
static bool copy_rows(input *self) {
    const ferry_host rows = input_describe(self);
    ferry_options options = {.depth = 1};
    return use_host_context(&options) && succeeded(ferry_upload(&self->copy, &rows, &options));
}

bool input_secure(input *self) {
    if (is_quicker_to_copy(self)) return copy_rows(self);
    row_list_hold(&self->rows);
    return !self->steps_differ || !self->strided.count || pack_strided_rows(self);
}

ferry_host input_describe(const input *self) {
    const row *model = &self->model;
    const int depth = self->depth;
    ferry_host host = {
        .element = ferry_element_of(model->type), .rank = depth + model->rank, .read_only = 1};
    const bool is_packed = self->steps_differ || self->copy;
    for (int axis = 0; axis < model->rank; axis++) {
        host.axes[depth + axis].length = ferry_fixed(model->shape[axis]);
        host.axes[depth + axis].step_bytes = is_packed ? 0 : self->shared_steps[axis];
    }
    if (!depth) {
        host.root = self->rows.addresses[0];
        return host;
    }
    host.axes[0].length = ferry_fixed(self->index[0]);
    for (int axis = 1; axis < depth; axis++)
        host.axes[axis].length = ferry_offset_array(self->offsets[axis].items);
    if (self->copy) {
        host.root = ferry_values(self->copy);
        host.axes[depth].length = ferry_offset_array(ferry_offsets(self->copy, depth));
        return host;
    }
    /* The lists' axes share one table of the rows' addresses, which their offsets index. */
    host.root = self->rows.addresses;
    host.axes[depth - 1].indirect = 1;
    /* Ferry knows an array for text by the rule of a kept NUL. */
    host.axes[depth].length = model->is_text ? ferry_keep_end(ferry_until(uint8_t, 0))
                                             : ferry_lengths(self->rows.lengths);
    return host;
}

/* A collected batch as a ferry_host. */
#include "batch.h"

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
    const batch *self = user;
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

bool batch_pack(batch *self) {
    enum { SHARE_BYTES = 64 * 1024 };
    if (!self->steps_differ || !self->strided.count) return true;
    ferry_context *threads = host_context();
    if (!threads) return false;
    self->packed = malloc((size_t)self->strided_bytes);
    if (!self->packed) return REFUSE_MEMORY();
    const int64_t count = self->strided.count / strided_row_items(self);
    const int64_t grain = 1 + SHARE_BYTES / (self->strided_bytes / count);
    PyThreadState *thread = PyEval_SaveThread();
    ferry_parallel_for_(threads, count, grain, pack_rows, self);
    PyEval_RestoreThread(thread);
    return true;
}

/* The lists' axes share one table of the rows' addresses, which their offsets index. */
ferry_host batch_describe(const batch *self) {
    const row *model = &self->model;
    const int depth = self->depth;
    const int64_t *lengths = self->rows.lengths;
    ferry_host host = {.root = depth ? (void *)self->rows.addresses : *self->rows.addresses,
                       .element = ferry_element_of(model->type),
                       .rank = depth + model->rank,
                       .read_only = 1};
    for (int axis = 0; axis < model->rank; axis++) {
        host.axes[depth + axis].length = ferry_fixed(model->shape[axis]);
        if (!self->steps_differ) host.axes[depth + axis].step_bytes = self->shared_steps[axis];
    }
    if (!depth) return host;
    host.axes[0].length = ferry_fixed(self->index[0]);
    for (int axis = 1; axis < depth; axis++)
        host.axes[axis].length = ferry_offset_array(self->offsets[axis].items);
    host.axes[depth - 1].indirect = 1;
    /* This rule is what marks an array as text. */
    host.axes[depth].length =
        model->is_text ? ferry_keep_end(ferry_until(uint8_t, 0)) : ferry_lengths(lengths);
    return host;
}

#include "transfer/copy_list.h"

#include "base/error.h"

void copy_list_open(copy_list *self, device *target, queue *in) {
    self->device = target;
    self->in = in;
    self->items = self->job.count = 0;
}

ferry_status copy_list_add(copy_list *self, char *to, const char *from, int64_t bytes) {
    for (int64_t at = 0; at < bytes; at += LISTED_COPY_BYTES) {
        if (self->job.count == LISTED_COPIES) TRY(copy_list_flush(self));
        const int32_t part = (int32_t)min64(bytes - at, LISTED_COPY_BYTES);
        self->job.copies[self->job.count++] =
            (listed_copy){to + at, from + at, (int32_t)self->items, part};
        self->items += divide_up(part, VECTOR_BYTES);
    }
    return FERRY_OK;
}

ferry_status copy_list_flush(copy_list *self) {
    if (!self->items) return FERRY_OK;
    const ferry_status status = self->device->backend->launch(self->device, &copies_kernel,
                                                              &self->job, self->items, self->in);
    self->items = self->job.count = 0;
    return status;
}

#include "array/guards.h"

#include "array/index.h"
#include "base/error.h"
#include "plan/guards.h"
#include "transfer/copy_list.h"

#include <inttypes.h>

static const level *guarded_rows(const ferry_array *self) {
    return &self->outline->levels[self->layout.guard_axis];
}

/* Where a row's guard starts, in bytes from the values. */
static int64_t guard_offset(const ferry_array *self, int64_t row) {
    const layout *stored = &self->layout;
    const int64_t stride = stored->strides[stored->guard_axis];
    const int64_t start = stored->starts_axis >= 0 ? level_offset(&self->starts, row) * stride
                                                   : row * stored->strides[stored->guard_axis - 1];
    return (start + level_length(guarded_rows(self), row) * stride) * (int64_t)stored->element.size;
}

ferry_status array_queue_guards(const ferry_array *self, const ferry_work *work, queue *in) {
    const int64_t bytes = self->layout.guard_bytes, rows = bytes ? guarded_rows(self)->rows : 0;
    if (!rows) return FERRY_OK;
    char *first = self->values + guard_offset(self, 0);
    TRY(fill_memory(work, first, bytes, &(unsigned char){GUARD_BYTE}, 1, in));
    copy_list copies;
    copy_list_open(&copies, work_device(work), in);
    for (int64_t row = 1; row < rows; row++)
        TRY(copy_list_add(&copies, self->values + guard_offset(self, row), first, bytes));
    return copy_list_flush(&copies);
}

/* A change that starts nearer to the next row than to its own is taken for that row's. */
static ferry_status find_overrun(const ferry_array *self, const unsigned char *values) {
    const layout *stored = &self->layout;
    const level *rows = guarded_rows(self);
    for (int64_t row = 0; row < rows->rows; row++) {
        const unsigned char *guard = values + guard_offset(self, row);
        int64_t at = 0;
        while (at < stored->guard_bytes && guard[at] == GUARD_BYTE) at++;
        if (at == stored->guard_bytes) continue;
        const bool is_before = 2 * at >= stored->guard_bytes && row + 1 < rows->rows;
        return FAIL(
            FERRY_ERROR_RANGE, "a kernel wrote %s %s, which has length %" PRId64,
            is_before ? "before the start of" : "past the end of",
            outline_name(self->outline, stored->guard_axis, row + is_before, stored->lower).text,
            level_length(rows, row + is_before));
    }
    return FERRY_OK;
}

typedef struct mending {
    const ferry_array *array;
    const ferry_work *work;
} mending;

static ferry_status mend(void *user, int64_t offset, int64_t bytes, char *staged, queue *in) {
    (void)offset, (void)bytes, (void)staged;
    const mending *self = user;
    return array_queue_guards(self->array, self->work, in);
}

static ferry_status check(const ferry_array *self, const ferry_work *work, unsigned char *values) {
    TRY(array_wait_for_tasks(self, work));
    TRY(work_wait(work, work->stream));
    TRY(work_fetch(work, values, self->values, layout_value_bytes(&self->layout)));
    const ferry_status overrun = find_overrun(self, values);
    if (overrun)
        TRY(work_transfer(work, UPLOAD, &(segment){.arrange = mend, .user = &(mending){self, work}},
                          1));
    return overrun;
}

ferry_status array_check_guards(const ferry_array *self, const ferry_work *work) {
    if (!self->layout.guard_bytes || !self->valid || work->is_queued || work->is_captured)
        return FERRY_OK;
    unsigned char *values = malloc((size_t)layout_value_bytes(&self->layout) + 1);
    if (!values) return FAIL_HOST_MEMORY("checking an array's guards");
    const ferry_status status = check(self, work, values);
    free(values);
    return status;
}

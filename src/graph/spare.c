/* The spare room, which follows the image: a counter of the bytes that kernels have asked for, and
 * then the bytes themselves. */
#include "array/index.h"
#include "graph/copy.h"

#include <inttypes.h>

enum { COUNTER_BYTES = DEVICE_ALIGNMENT };

static char *counter_of(const ferry_deep *self) {
    return self->image + self->spare_offset - COUNTER_BYTES;
}

ferry_status spare_place(int64_t *room_bytes, ferry_deep *self, size_t spare_bytes) {
    *room_bytes = self->bytes;
    if (!spare_bytes) return FERRY_OK;
    if (spare_bytes > SIZE_LIMIT)
        return FAIL(FERRY_ERROR_ARGUMENT, "graph.spare_bytes is %zu; it must be at most 2^48",
                    spare_bytes);
    /* Kernels may make objects of a type that the upload met none of. */
    for (int number = 0; number < self->types.count; number++)
        self->map.alignment =
            max64(self->map.alignment, schema_type(&self->types, number)->alignment);
    self->spare_offset = round_up(self->bytes, DEVICE_ALIGNMENT) + COUNTER_BYTES;
    self->spare_bytes = (int64_t)spare_bytes;
    *room_bytes = self->spare_offset + self->spare_bytes;
    return FERRY_OK;
}

typedef struct clearing {
    const ferry_deep *copy;
    const ferry_work *work;
} clearing;

static ferry_status queue_clearing(void *user, int64_t offset, int64_t bytes, char *staged,
                                   queue *in) {
    (void)offset, (void)bytes, (void)staged;
    const clearing *self = user;
    const int64_t first = self->copy->bytes;
    return fill_memory(self->work, self->copy->image + first,
                       self->copy->spare_offset + self->copy->spare_bytes - first, "", 1, in);
}

ferry_status spare_clear(ferry_deep *self, const ferry_work *work, bool is_new) {
    if (!self->spare_bytes) return FERRY_OK;
    const segment step = {.arrange = queue_clearing, .user = &(clearing){self, work}};
    return is_new && !work->waits
               ? engine_run_deferred(work->context->engine, &step, 1, work->stream)
               : work_transfer(work, UPLOAD, &step, 1);
}

ferry_status spare_measure(int64_t *used_bytes, const ferry_deep *self, const ferry_work *work) {
    *used_bytes = self->bytes;
    if (!self->spare_bytes) return FERRY_OK;
    uint64_t asked;
    TRY(work_fetch(work, &asked, counter_of(self), sizeof asked));
    if (asked <= (uint64_t)self->spare_bytes) {
        if (asked) *used_bytes = self->spare_offset + (int64_t)asked;
        return FERRY_OK;
    }
    const int64_t needed = asked > INT64_MAX ? INT64_MAX : (int64_t)asked;
    ferry_set_needed(needed);
    return FAIL(FERRY_ERROR_CAPACITY,
                "kernels ran out of spare room: there are %" PRId64 " bytes, and graph.spare_bytes "
                "must be at least %" PRId64 " at the upload",
                self->spare_bytes, needed);
}

static ferry_status check_spare(const ferry_deep *self) {
    TRY(copy_check(self, NEEDS_VALUES));
    if (self->spare_bytes) return FERRY_OK;
    return FAIL(
        FERRY_ERROR_ARGUMENT,
        "this deep copy has no spare room: only an upload with graph.spare_bytes makes any");
}

ferry_spare ferry_deep_spare(const ferry_deep *copy) {
    if (error_note_query(check_spare(copy))) return (ferry_spare){0};
    return (ferry_spare){copy->image + copy->spare_offset, (unsigned long long *)counter_of(copy),
                         (unsigned long long)copy->spare_bytes};
}

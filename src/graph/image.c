#include "graph/image.h"

#include "graph/copy.h"
#include "graph/kernels.h"

enum { TILE_MARK_BYTES = TILE_BYTES / 8 };

deep_image image_of(const ferry_deep *copy) {
    return (deep_image){copy->image, copy->bytes, copy->map.alignment, copy->root_offset,
                        copy->root_size};
}

ferry_status image_check_source(const ferry_deep *copy) {
    return copy_check(copy, NEEDS_ORIGINAL | NEEDS_VALUES);
}

ferry_status image_enter_source(ferry_work *work, const ferry_deep *copy,
                                const ferry_options *options) {
    return copy_enter(work, copy, NEEDS_ORIGINAL | NEEDS_VALUES, options);
}

typedef struct mark_range {
    const ferry_deep *copy;
    const ferry_work *work;
    char *marks;
    int64_t first;
} mark_range;

static void write_marks(void *user, int64_t first, int64_t last) {
    const mark_range *range = user;
    for (int64_t at = first; at < last; at += TILE_MARK_BYTES) {
        const int64_t count = min64(TILE_MARK_BYTES, last - at);
        const int64_t offset = 8 * (range->first + at);
        tile part =
            copy_tile(range->copy, NULL, offset, min64(8 * count, range->copy->bytes - offset));
        tile_mask mask;
        tile_mark_pointers(&part, &mask);
        memcpy(range->marks + at, mask.words, (size_t)count);
    }
}

void image_write_marks(char *marks, const ferry_deep *copy, const ferry_work *work, int64_t first,
                       int64_t count) {
    workers_for(work->context->workers, count, SHARE_MARK_BYTES, write_marks,
                &(mark_range){copy, work, marks, first});
}

ferry_status image_create_target(ferry_deep **copy, deep_image senders,
                                 const ferry_options *options) {
    ferry_work work;
    TRY(copy_enter_new(&work, copy, options));
    ferry_deep *self = *copy;
    self->senders_image = (uintptr_t)senders.first;
    self->map.alignment = senders.alignment;
    self->root_offset = senders.root_offset;
    self->root_size = senders.root_size;
    self->valid = !senders.bytes;
    return work_leave(
        &work, copy_keep(copy, copy_allocate(self, &work, senders.bytes, senders.alignment)));
}

ferry_status image_enter_target(ferry_work *work, const ferry_deep *copy,
                                const ferry_options *options) {
    if (copy && copy->has_original)
        return FAIL(FERRY_ERROR_ARGUMENT, "the copy is not one that ferry_deep_expect made");
    return copy_enter(work, copy, 0, options);
}

static ferry_status relocate(void *user, int64_t offset, int64_t bytes, char *staged, queue *in) {
    const mark_range *range = user;
    const ferry_deep *copy = range->copy;
    const relocate_job job = {copy->image + 8 * (range->first + offset), (unsigned char *)staged,
                              (uintptr_t)copy->image - copy->senders_image};
    return work_launch(range->work, &relocate_kernel, &job, bytes, in);
}

ferry_status image_relocate(ferry_deep *copy, const ferry_work *work, const char *marks,
                            int64_t first, int64_t count) {
    if (!count) return FERRY_OK;
    mark_range range = {copy, work, (char *)marks, first};
    const segment part = {
        .bytes = count, .block = range.marks, .arrange = relocate, .user = &range};
    return work_transfer(work, UPLOAD, &part, 1);
}

int64_t image_received_bytes(const ferry_deep *copy) {
    return copy->unpacked_bytes;
}

void image_set_received(ferry_deep *copy, int64_t bytes, bool is_valid) {
    copy->unpacked_bytes = bytes;
    copy->valid = is_valid;
}

#include "graph/image.h"

#include "graph/mirror.h"

enum { TILE_MARK_BYTES = TILE_BYTES / 8 };

deep_image image_of(const ferry_deep *copy) {
    return (deep_image){copy->image,         copy->marks ? copy->marked_bytes : copy->bytes,
                        copy->map.alignment, copy->root_offset,
                        copy->root_size,     copy->types.overhang};
}

static ferry_status learn_marks(ferry_deep *copy, const ferry_work *work) {
    mirror shown = {.copy = copy, .graph_user = copy->user};
    TRY(spare_measure(&shown.size, copy, work));
    const ferry_status status = mirror_fetch_and_follow(&shown, work, &copy->heap);
    if (!status) {
        char *old = copy->marks;
        copy->marks = shown.marks;
        copy->marked_bytes = shown.size;
        shown.marks = old;
    }
    mirror_close(&shown, &copy->heap);
    return status;
}

ferry_status image_prepare_source(const ferry_deep *copy) {
    TRY(copy_check(copy, NEEDS_VALUES));
    if (!copy->spare_bytes && !copy->types.has_struct_rooms) return FERRY_OK;
    ferry_work work;
    TRY(image_enter_source(&work, copy, NULL));
    return copy_leave(&work, copy, learn_marks((ferry_deep *)copy, &work));
}

ferry_status image_enter_source(ferry_work *work, const ferry_deep *copy,
                                const ferry_options *options) {
    return copy_enter(work, copy, NEEDS_VALUES, options);
}

ferry_status image_leave(ferry_work *work, const ferry_deep *copy, ferry_status status) {
    return copy_leave(work, copy, status);
}

typedef struct mark_range {
    const ferry_deep *copy;
    const ferry_work *work;
    char *marks;
    int64_t first;
} mark_range;

/* A refresh turns the pointers of an unlinked object, or of a union's old case, into values of any
 * live object that holds them. */
static void keep_live_pointers(const ferry_deep *copy, const tile *part, tile_mask *mask) {
    const tile live = tile_open(copy->live, 0, NULL, part->offset, part->bytes);
    tile_mask own, unlinked;
    tile_mark_objects(&live, &own);
    copy_mark_unlinked(copy, part, &unlinked);
    mask_subtract(&own, &unlinked, part->bytes);
    mask_subtract(mask, &own, part->bytes);
    tile_mark_pointers(&live, &own);
    mask_add(mask, &own, part->bytes);
}

static void write_marks(void *user, int64_t first, int64_t last) {
    const mark_range *range = user;
    for (int64_t at = first; at < last; at += TILE_MARK_BYTES) {
        const int64_t count = min64(TILE_MARK_BYTES, last - at);
        const int64_t offset = 8 * (range->first + at);
        tile part = tile_open(&range->copy->map, 0, NULL, offset,
                              min64(8 * count, range->copy->bytes - offset));
        tile_mask mask;
        tile_mark_pointers(&part, &mask);
        if (range->copy->map.has_overlaps && range->copy->live != &range->copy->map)
            keep_live_pointers(range->copy, &part, &mask);
        memcpy(range->marks + at, mask.words, (size_t)count);
    }
}

void image_find_marks(char *marks, const ferry_deep *copy, const ferry_work *work, int64_t first,
                      int64_t count) {
    workers_for(work->context->workers, count, SHARE_MARK_BYTES, write_marks,
                &(mark_range){copy, work, marks, first});
}

void image_write_marks(char *marks, const ferry_deep *copy, const ferry_work *work, int64_t first,
                       int64_t count) {
    if (!copy->marks)
        image_find_marks(marks, copy, work, first, count);
    else if (count)
        memcpy(marks, copy->marks + first, (size_t)count);
}

static ferry_status make_target(ferry_deep *self, const ferry_work *work, deep_image senders) {
    self->senders_image = (uintptr_t)senders.first;
    self->bytes = self->marked_bytes = senders.bytes;
    self->map.alignment = senders.alignment;
    self->root_offset = senders.root_offset;
    self->root_size = senders.root_size;
    self->types.overhang = senders.overhang;
    self->valid = !senders.bytes;
    TRY(copy_allocate(self, work, senders.bytes, senders.alignment));
    self->marks = heap_allocate(&self->heap, divide_up(senders.bytes, 8));
    return self->marks ? FERRY_OK : FAIL_BOOKKEEPING();
}

ferry_status image_create_target(ferry_deep **copy, deep_image senders,
                                 const ferry_options *options) {
    ferry_work work;
    TRY(copy_enter_new(&work, copy, options));
    return work_leave(&work, copy_keep(copy, make_target(*copy, &work, senders)));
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
    memcpy(copy->marks + first, marks, (size_t)count);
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

/* A deep copy as a stream for another process: the image as it is, and then a bit for each of its
 * bytes at which a pointer starts. So one stream serves receivers at any address. */
#include "graph/copy.h"
#include "graph/rules.h"

#include <inttypes.h>

enum { LABEL_MAGIC, LABEL_BYTES, LABEL_ALIGNMENT, LABEL_IMAGE, LABEL_ROOT_OFFSET, LABEL_ROOT_SIZE };
enum { MAGIC = 0x46447031, TILE_MARK_BYTES = TILE_BYTES / 8 };

static int64_t stream_bytes(int64_t image_bytes) {
    return image_bytes + divide_up(image_bytes, 8);
}

ferry_status ferry_deep_parcel_of(ferry_parcel *parcel, const ferry_deep *copy) {
    REQUIRE(parcel);
    *parcel = (ferry_parcel){0};
    TRY(copy_check(copy, NEEDS_ORIGINAL | NEEDS_VALUES));
    *parcel = (ferry_parcel){stream_bytes(copy->bytes),
                             {[LABEL_MAGIC] = MAGIC,
                              [LABEL_BYTES] = (uint64_t)copy->bytes,
                              [LABEL_ALIGNMENT] = (uint64_t)copy->places.alignment,
                              [LABEL_IMAGE] = (uintptr_t)copy->image,
                              [LABEL_ROOT_OFFSET] = (uint64_t)copy->root_offset,
                              [LABEL_ROOT_SIZE] = (uint64_t)copy->root_size}};
    return FERRY_OK;
}

/* A range of the stream, cut where the image ends. */
typedef struct stream_range {
    const ferry_deep *copy;
    const ferry_work *work;
    int64_t image_bytes;
    char *marks;
    int64_t first_mark, mark_bytes;
} stream_range;

static ferry_status cut_range(stream_range *range, const void *buffer, int64_t offset,
                              int64_t bytes) {
    const int64_t image_end = range->copy->bytes, end = stream_bytes(image_end);
    if (offset < 0 || bytes < 0 || offset > end || bytes > end - offset)
        return FAIL(FERRY_ERROR_ARGUMENT,
                    "%" PRId64 " bytes at %" PRId64 " do not lie in a stream of %" PRId64, bytes,
                    offset, end);
    if (bytes) REQUIRE(buffer);
    range->image_bytes = clamp64(image_end - offset, 0, bytes);
    range->marks = address_plus(buffer, range->image_bytes);
    range->first_mark = max64(offset - image_end, 0);
    range->mark_bytes = bytes - range->image_bytes;
    return FERRY_OK;
}

static void write_marks(void *user, int64_t first, int64_t last) {
    const stream_range *range = user;
    for (int64_t at = first; at < last; at += TILE_MARK_BYTES) {
        const int64_t count = min64(TILE_MARK_BYTES, last - at);
        const int64_t offset = 8 * (range->first_mark + at);
        tile part = copy_tile(range->copy, offset, min64(8 * count, range->copy->bytes - offset));
        tile_mask mask;
        tile_mark_pointers(&part, &mask);
        memcpy(range->marks + at, mask.words, (size_t)count);
    }
}

static ferry_status pack(stream_range *range, void *buffer, int64_t offset, int64_t bytes) {
    TRY(cut_range(range, buffer, offset, bytes));
    workers_for(range->work->context->workers, range->mark_bytes, (int64_t)16 * TILE_MARK_BYTES,
                write_marks, range);
    return work_fetch(range->work, buffer, address_plus(range->copy->image, offset),
                      range->image_bytes);
}

ferry_status ferry_deep_pack(void *buffer, const ferry_deep *copy, int64_t offset, int64_t bytes,
                             const ferry_options *options) {
    ferry_work work;
    TRY(copy_enter(&work, copy, NEEDS_ORIGINAL | NEEDS_VALUES, &options));
    stream_range range = {.copy = copy, .work = &work};
    return work_leave(&work, pack(&range, buffer, offset, bytes));
}

static bool is_sound(const ferry_parcel *parcel) {
    const uint64_t *label = parcel->label;
    return label[LABEL_MAGIC] == MAGIC && label[LABEL_BYTES] <= (uint64_t)SIZE_LIMIT &&
           parcel->bytes == stream_bytes((int64_t)label[LABEL_BYTES]) &&
           is_power_of_two(label[LABEL_ALIGNMENT]) && label[LABEL_ALIGNMENT] >= DEVICE_ALIGNMENT &&
           label[LABEL_ALIGNMENT] <= (uint64_t)SIZE_LIMIT &&
           label[LABEL_ROOT_OFFSET] + 1 <= label[LABEL_BYTES];
}

static ferry_status expect(ferry_deep *self, const ferry_work *work, const uint64_t *label) {
    self->senders_image = label[LABEL_IMAGE];
    self->root_offset = (int64_t)label[LABEL_ROOT_OFFSET];
    self->root_size = (int64_t)label[LABEL_ROOT_SIZE];
    self->valid = !label[LABEL_BYTES];
    return copy_allocate(self, work, (int64_t)label[LABEL_BYTES], (int64_t)label[LABEL_ALIGNMENT]);
}

ferry_status ferry_deep_expect(ferry_deep **copy, const ferry_parcel *parcel,
                               const ferry_options *options) {
    ferry_work work;
    TRY(copy_enter_new(&work, copy, options));
    ferry_status status =
        parcel && is_sound(parcel)
            ? expect(*copy, &work, parcel->label)
            : FAIL(FERRY_ERROR_ARGUMENT, "the parcel is not one that ferry_deep_parcel_of made");
    return work_leave(&work, copy_keep(copy, status));
}

static ferry_status relocate(void *user, int64_t offset, int64_t bytes, char *staged, queue *in) {
    const stream_range *range = user;
    const ferry_deep *copy = range->copy;
    const relocate_job job = {copy->image + 8 * (range->first_mark + offset),
                              (unsigned char *)staged,
                              (uintptr_t)copy->image - copy->senders_image};
    return work_launch(range->work, &relocate_kernel, &job, bytes, in);
}

static ferry_status unpack(ferry_deep *self, const ferry_work *work, const void *buffer,
                           int64_t offset, int64_t bytes) {
    if (self->has_original)
        return FAIL(FERRY_ERROR_ARGUMENT, "the copy is not one that ferry_deep_expect made");
    stream_range range = {.copy = self, .work = work};
    TRY(cut_range(&range, buffer, offset, bytes));
    if (offset != self->unpacked_bytes && (offset || !bytes))
        return FAIL(FERRY_ERROR_ARGUMENT,
                    "the stream must go on at byte %" PRId64 " or start again, not at %" PRId64,
                    self->unpacked_bytes, offset);
    /* Pointers must move exactly once, so after a failure the stream starts again. */
    self->unpacked_bytes = 0;
    self->valid = false;
    const segment values = {.bytes = range.image_bytes,
                            .block = (char *)buffer,
                            .device = address_plus(self->image, offset)};
    const segment marks = {
        .bytes = range.mark_bytes, .block = range.marks, .arrange = relocate, .user = &range};
    if (values.bytes) TRY(work_transfer(work, UPLOAD, &values, 1));
    if (marks.bytes) TRY(work_transfer(work, UPLOAD, &marks, 1));
    self->unpacked_bytes = offset + bytes;
    self->valid = self->unpacked_bytes == stream_bytes(self->bytes);
    return FERRY_OK;
}

ferry_status ferry_deep_unpack(ferry_deep *copy, const void *buffer, int64_t offset, int64_t bytes,
                               const ferry_options *options) {
    ferry_work work;
    TRY(copy_enter(&work, copy, 0, &options));
    return work_leave(&work, unpack(copy, &work, buffer, offset, bytes));
}

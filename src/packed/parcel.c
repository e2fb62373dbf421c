/* A deep copy as a stream for another process: the image as it is, and then a bit for each of its
 * bytes at which a pointer starts. So one stream serves receivers at any address. */
#include "base/error.h"
#include "graph/image.h"

#include <ferry/pack.h>
#include <inttypes.h>

enum { LABEL_MAGIC, LABEL_BYTES, LABEL_ALIGNMENT, LABEL_IMAGE, LABEL_ROOT_OFFSET, LABEL_ROOT_SIZE };
enum { MAGIC = 0x46447031 };

static int64_t stream_bytes(int64_t image_bytes) {
    return image_bytes + divide_up(image_bytes, 8);
}

ferry_status ferry_deep_parcel_of(ferry_parcel *parcel, const ferry_deep *copy) {
    REQUIRE(parcel);
    *parcel = (ferry_parcel){0};
    TRY(image_check_source(copy));
    const deep_image image = image_of(copy);
    *parcel = (ferry_parcel){stream_bytes(image.bytes),
                             {[LABEL_MAGIC] = MAGIC,
                              [LABEL_BYTES] = (uint64_t)image.bytes,
                              [LABEL_ALIGNMENT] = (uint64_t)image.alignment,
                              [LABEL_IMAGE] = (uintptr_t)image.first,
                              [LABEL_ROOT_OFFSET] = (uint64_t)image.root_offset,
                              [LABEL_ROOT_SIZE] = (uint64_t)image.root_size}};
    return FERRY_OK;
}

/* A range of the stream, cut where the image ends. */
typedef struct stream_range {
    char *device;
    int64_t image_bytes;
    char *marks;
    int64_t first_mark, mark_bytes;
} stream_range;

static ferry_status cut_range(stream_range *range, deep_image image, const void *buffer,
                              int64_t offset, int64_t bytes) {
    const int64_t end = stream_bytes(image.bytes);
    if (offset < 0 || bytes < 0 || offset > end || bytes > end - offset)
        return FAIL(FERRY_ERROR_ARGUMENT,
                    "%" PRId64 " bytes at %" PRId64 " do not lie in a stream of %" PRId64, bytes,
                    offset, end);
    if (bytes) REQUIRE(buffer);
    range->device = address_plus(image.first, offset);
    range->image_bytes = clamp64(image.bytes - offset, 0, bytes);
    range->marks = address_plus(buffer, range->image_bytes);
    range->first_mark = max64(offset - image.bytes, 0);
    range->mark_bytes = bytes - range->image_bytes;
    return FERRY_OK;
}

static ferry_status pack(void *buffer, const ferry_deep *copy, const ferry_work *work,
                         int64_t offset, int64_t bytes) {
    stream_range range;
    TRY(cut_range(&range, image_of(copy), buffer, offset, bytes));
    image_write_marks(range.marks, copy, work, range.first_mark, range.mark_bytes);
    return work_fetch(work, buffer, range.device, range.image_bytes);
}

ferry_status ferry_deep_pack(void *buffer, const ferry_deep *copy, int64_t offset, int64_t bytes,
                             const ferry_options *options) {
    ferry_work work;
    TRY(image_enter_source(&work, copy, options));
    return work_leave(&work, pack(buffer, copy, &work, offset, bytes));
}

static bool is_sound(const ferry_parcel *parcel) {
    const uint64_t *label = parcel->label;
    return label[LABEL_MAGIC] == MAGIC && label[LABEL_BYTES] <= (uint64_t)SIZE_LIMIT &&
           parcel->bytes == stream_bytes((int64_t)label[LABEL_BYTES]) &&
           is_power_of_two(label[LABEL_ALIGNMENT]) && label[LABEL_ALIGNMENT] >= DEVICE_ALIGNMENT &&
           label[LABEL_ALIGNMENT] <= (uint64_t)SIZE_LIMIT &&
           label[LABEL_ROOT_OFFSET] + 1 <= label[LABEL_BYTES];
}

ferry_status ferry_deep_expect(ferry_deep **copy, const ferry_parcel *parcel,
                               const ferry_options *options) {
    REQUIRE(copy);
    *copy = NULL;
    if (!parcel || !is_sound(parcel))
        return FAIL(FERRY_ERROR_ARGUMENT, "the parcel is not one that ferry_deep_parcel_of made");
    const uint64_t *label = parcel->label;
    const deep_image senders = {(char *)label[LABEL_IMAGE], (int64_t)label[LABEL_BYTES],
                                (int64_t)label[LABEL_ALIGNMENT], (int64_t)label[LABEL_ROOT_OFFSET],
                                (int64_t)label[LABEL_ROOT_SIZE]};
    return image_create_target(copy, senders, options);
}

static ferry_status unpack(ferry_deep *copy, const ferry_work *work, const void *buffer,
                           int64_t offset, int64_t bytes) {
    const deep_image image = image_of(copy);
    stream_range range;
    TRY(cut_range(&range, image, buffer, offset, bytes));
    if (offset != image_received_bytes(copy) && (offset || !bytes))
        return FAIL(FERRY_ERROR_ARGUMENT,
                    "the stream must go on at byte %" PRId64 " or start again, not at %" PRId64,
                    image_received_bytes(copy), offset);
    /* Pointers must move exactly once, so after a failure the stream starts again. */
    image_set_received(copy, 0, false);
    const segment values = {
        .bytes = range.image_bytes, .block = (char *)buffer, .device = range.device};
    if (values.bytes) TRY(work_transfer(work, UPLOAD, &values, 1));
    TRY(image_relocate(copy, work, range.marks, range.first_mark, range.mark_bytes));
    image_set_received(copy, offset + bytes, offset + bytes == stream_bytes(image.bytes));
    return FERRY_OK;
}

ferry_status ferry_deep_unpack(ferry_deep *copy, const void *buffer, int64_t offset, int64_t bytes,
                               const ferry_options *options) {
    ferry_work work;
    TRY(image_enter_target(&work, copy, options));
    return work_leave(&work, unpack(copy, &work, buffer, offset, bytes));
}

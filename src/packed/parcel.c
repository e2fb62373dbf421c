/* The packed form of a deep copy; see header.h. The body is the image as it is, and then its marks,
 * which say where pointers lie. So one body serves receivers at any address. */
#include "base/error.h"
#include "graph/image.h"
#include "packed/header.h"

#include <inttypes.h>

/* What a ferry_parcel holds. */
typedef struct parcel_header {
    header_prefix prefix;
    int64_t image_bytes;
    uint32_t alignment_bits, overhang_bits; /* each is at most 2 to that power */
    uint64_t address;                       /* of the sender's image */
    int64_t root_offset, root_size;
} parcel_header;

_Static_assert(sizeof(parcel_header) == sizeof(ferry_parcel), "a parcel is one header");

static int64_t body_bytes(int64_t image_bytes) {
    return image_bytes + divide_up(image_bytes, 8);
}

static uint32_t bits_to_reach(int64_t value) {
    uint32_t bits = 0;
    while ((int64_t)1 << bits < value) bits++;
    return bits;
}

ferry_status ferry_deep_parcel_of(ferry_parcel *parcel, const ferry_deep *copy) {
    REQUIRE(parcel);
    *parcel = (ferry_parcel){0};
    TRY(image_prepare_source(copy));
    const deep_image image = image_of(copy);
    const parcel_header header = {
        .prefix = header_start(PACKED_DEEP_COPY, sizeof header, body_bytes(image.bytes)),
        .image_bytes = image.bytes,
        .alignment_bits = bits_to_reach(image.alignment),
        .overhang_bits = bits_to_reach(image.overhang),
        .address = (uintptr_t)image.first,
        .root_offset = image.root_offset,
        .root_size = image.root_size};
    memcpy(parcel, &header, sizeof header);
    return FERRY_OK;
}

static const char *wrong_field(const parcel_header *header) {
    if (header->prefix.header_bytes != sizeof *header) return "size";
    if ((uint64_t)header->image_bytes > SIZE_LIMIT ||
        header->prefix.body_bytes != body_bytes(header->image_bytes))
        return "number of bytes";
    const uint32_t most_bits = bits_to_reach(SIZE_LIMIT);
    if (header->alignment_bits < bits_to_reach(DEVICE_ALIGNMENT) ||
        header->alignment_bits > most_bits)
        return "alignment";
    if (header->overhang_bits > most_bits + 1) return "overhang";
    if (header->address % ((uint64_t)1 << header->alignment_bits)) return "address";
    if (header->root_size < 1 || header->root_size > SIZE_LIMIT || header->root_offset < -1 ||
        header->root_offset >= header->image_bytes)
        return "root";
    return NULL;
}

ferry_status ferry_deep_expect(ferry_deep **copy, const ferry_parcel *parcel,
                               const ferry_options *options) {
    REQUIRE(copy);
    *copy = NULL;
    REQUIRE(parcel);
    parcel_header header;
    memcpy(&header, parcel, sizeof header);
    TRY(header_read(&header.prefix, PACKED_DEEP_COPY, parcel, sizeof *parcel));
    const char *field = wrong_field(&header);
    if (field) return header_refuse(PACKED_DEEP_COPY, field);
    const deep_image senders = {
        (char *)header.address, header.image_bytes, (int64_t)1 << header.alignment_bits,
        header.root_offset,     header.root_size,   (int64_t)1 << header.overhang_bits};
    return image_create_target(copy, senders, options);
}

/* A range of the body, cut where the image ends. */
typedef struct body_range {
    char *device;
    int64_t image_bytes;
    char *marks;
    int64_t first_mark, mark_bytes;
} body_range;

static ferry_status cut_range(body_range *range, deep_image image, const void *buffer,
                              int64_t offset, int64_t bytes) {
    TRY(body_check_range(body_bytes(image.bytes), buffer, offset, bytes));
    range->device = address_plus(image.first, offset);
    range->image_bytes = clamp64(image.bytes - offset, 0, bytes);
    range->marks = address_plus(buffer, range->image_bytes);
    range->first_mark = max64(offset - image.bytes, 0);
    range->mark_bytes = bytes - range->image_bytes;
    return FERRY_OK;
}

static ferry_status pack(void *buffer, const ferry_deep *copy, const ferry_work *work,
                         int64_t offset, int64_t bytes) {
    body_range range;
    TRY(cut_range(&range, image_of(copy), buffer, offset, bytes));
    image_write_marks(range.marks, copy, work, range.first_mark, range.mark_bytes);
    return work_fetch(work, buffer, range.device, range.image_bytes);
}

ferry_status ferry_deep_pack(void *buffer, const ferry_deep *copy, int64_t offset, int64_t bytes,
                             const ferry_options *options) {
    ferry_work work;
    TRY(image_enter_source(&work, copy, options));
    return image_leave(&work, copy, pack(buffer, copy, &work, offset, bytes));
}

/* Moving a pointer that does not end within the image would write past it. */
static ferry_status check_marks(const body_range *range, int64_t image_bytes) {
    const int64_t first_wrong = image_bytes - (int64_t)sizeof(void *) + 1;
    const int64_t end = 8 * (range->first_mark + range->mark_bytes);
    for (int64_t at = max64(first_wrong, 8 * range->first_mark); at < end; at++)
        if ((unsigned char)range->marks[at / 8 - range->first_mark] >> at % 8 & 1)
            return FAIL(FERRY_ERROR_ARGUMENT,
                        "the stream is not one that Ferry made: it has a pointer at byte %" PRId64
                        " of a copy of %" PRId64,
                        at, image_bytes);
    return FERRY_OK;
}

static ferry_status unpack(ferry_deep *copy, const ferry_work *work, const void *buffer,
                           int64_t offset, int64_t bytes) {
    const deep_image image = image_of(copy);
    body_range range;
    TRY(cut_range(&range, image, buffer, offset, bytes));
    if (offset != image_received_bytes(copy) && (offset || !bytes))
        return FAIL(FERRY_ERROR_ARGUMENT,
                    "the stream must go on at byte %" PRId64 " or start again, not at %" PRId64,
                    image_received_bytes(copy), offset);
    TRY(check_marks(&range, image.bytes));
    /* Pointers must move exactly once, so after a failure the body must come again from its start.
     */
    image_set_received(copy, 0, false);
    const segment values = {
        .bytes = range.image_bytes, .block = (char *)buffer, .device = range.device};
    if (values.bytes) TRY(work_transfer(work, UPLOAD, &values, 1));
    TRY(image_relocate(copy, work, range.marks, range.first_mark, range.mark_bytes));
    image_set_received(copy, offset + bytes, offset + bytes == body_bytes(image.bytes));
    return FERRY_OK;
}

ferry_status ferry_deep_unpack(ferry_deep *copy, const void *buffer, int64_t offset, int64_t bytes,
                               const ferry_options *options) {
    ferry_work work;
    TRY(image_enter_target(&work, copy, options));
    return image_leave(&work, copy, unpack(copy, &work, buffer, offset, bytes));
}

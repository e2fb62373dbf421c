/* The narrow form in which data crosses the bus. The bytes are cut into blocks and read as integer
 * lanes, whatever their type, so the form is exact for any bits. A block travels as a base and, for
 * each lane, a difference of `width` bytes. The differences lie where the block itself would, and
 * the rest of that place is never sent. An item is one block. */
#ifndef BASE_SIMD_NARROW_H
#define BASE_SIMD_NARROW_H

#include "base/integer.h"

enum { NARROW_BLOCK_BYTES = 4096 };

/* A width of 0 is a constant block. A width of a whole lane is the bytes as they are, with a base
 * of 0; a last block that is not whole always has that form. */
typedef struct __attribute__((aligned(16))) narrow_header {
    uint64_t base;
    uint64_t width;
} narrow_header;

typedef struct narrow_job {
    char *wide;             /* device memory, aligned to 16 */
    char *narrow;           /* pinned memory */
    narrow_header *headers; /* pinned memory, one a block */
    int64_t bytes;
    int lane_bytes; /* 2, 4 or 8 */
} narrow_job;

/* Lanes are measured from the block's first, as signed differences, so that any cluster narrows:
 * signed, unsigned, or across the point where either wraps. */
typedef struct lane_range {
    int64_t low, high;
} lane_range;

#define WIDEN_RANGE_AS(Signed, Unsigned)                                                           \
    {                                                                                              \
        Signed low = (Signed)range.low, high = (Signed)range.high;                                 \
        for (int at = 0; at < bytes; at += (int)sizeof(Signed)) {                                  \
            Signed distance = (Signed)(LOAD_AS(Unsigned, wide + at) - (Unsigned)first_lane);       \
            low = distance < low ? distance : low;                                                 \
            high = distance > high ? distance : high;                                              \
        }                                                                                          \
        range.low = low;                                                                           \
        range.high = high;                                                                         \
    }

/* Widens `range`, which starts as {0, 0}, to hold some lanes. Each lane size does its arithmetic in
 * its own type, which is what lets the loop vectorise. */
FOLDED lane_range range_with(lane_range range, const char *wide, int bytes, int lane_bytes,
                             uint64_t first_lane) {
    if (lane_bytes == 2) WIDEN_RANGE_AS(int16_t, uint16_t)
    if (lane_bytes == 4) WIDEN_RANGE_AS(int32_t, uint32_t)
    if (lane_bytes == 8) WIDEN_RANGE_AS(int64_t, uint64_t)
    return range;
}

FOLDED narrow_header plain_header(int lane_bytes) {
    narrow_header header = {0, (uint64_t)lane_bytes};
    return header;
}

FOLDED narrow_header header_for(lane_range range, int lane_bytes, uint64_t first_lane) {
    const uint64_t spread = (uint64_t)range.high - (uint64_t)range.low;
    narrow_header header = {first_lane + (uint64_t)range.low,
                            spread ? (uint64_t)bytes_to_hold(spread) : 0};
    return header.width < (uint64_t)lane_bytes ? header : plain_header(lane_bytes);
}

FOLDED int64_t narrow_bytes(int64_t wide_bytes, int lane_bytes, uint64_t width) {
    return wide_bytes * (int64_t)width / lane_bytes;
}

FOLDED void narrow_lanes(char *narrow, const char *wide, int lanes, int lane_bytes, int width,
                         uint64_t base) {
    for (int64_t i = 0; width && i < lanes; i++)
        store_unsigned(narrow + i * width, width,
                       load_unsigned(wide + i * lane_bytes, lane_bytes) - base);
}

FOLDED void widen_lanes(char *wide, const char *narrow, int lanes, int lane_bytes, int width,
                        uint64_t base) {
    for (int64_t i = 0; i < lanes; i++)
        store_unsigned(wide + i * lane_bytes, lane_bytes,
                       base + (width ? load_unsigned(narrow + i * width, width) : 0));
}

/* Expands `FORM(lane_bytes, width)` with constants for whichever form a block has. */
#define FOR_NARROW_FORM(lane_bytes, width, FORM)                                                   \
    switch ((lane_bytes)*16 + (int)(width)) {                                                      \
    case 0x20: FORM(2, 0); break;                                                                  \
    case 0x21: FORM(2, 1); break;                                                                  \
    case 0x40: FORM(4, 0); break;                                                                  \
    case 0x41: FORM(4, 1); break;                                                                  \
    case 0x42: FORM(4, 2); break;                                                                  \
    case 0x80: FORM(8, 0); break;                                                                  \
    case 0x81: FORM(8, 1); break;                                                                  \
    case 0x82: FORM(8, 2); break;                                                                  \
    case 0x84: FORM(8, 4); break;                                                                  \
    default: FORM(8, 8);                                                                           \
    }

#endif

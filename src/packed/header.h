/* The packed form, in which rows and deep copies travel: a header, and then a body of bytes.
 *
 *     header:  prefix | rows: the element, each axis, and the lengths of jagged axes   (shape.c)
 *                     | a deep copy: the size, address and root of its image           (parcel.c)
 *     body:    rows: the elements in order, with no padding                            (packer.c)
 *              a deep copy: its image, and then the marks of its pointers              (parcel.c)
 *
 * Numbers are in the machine's own byte order, and a header may lie at any address. It comes from
 * outside, so every field is checked before anything is done with it. */
#ifndef PACKED_HEADER_H
#define PACKED_HEADER_H

#include <ferry/pack.h>

typedef enum packed_kind { PACKED_ROWS = 1, PACKED_DEEP_COPY } packed_kind;

typedef struct header_prefix {
    int64_t body_bytes; /* first, as ferry_parcel has it */
    uint32_t magic;
    uint16_t version, kind;
    int64_t header_bytes; /* with this prefix */
} header_prefix;

header_prefix header_start(packed_kind kind, int64_t header_bytes, int64_t body_bytes);

/* Reads the prefix of a header that must be of this kind, and lie within `bytes`. */
ferry_status header_read(header_prefix *prefix, packed_kind kind, const void *header,
                         int64_t bytes);

/* Refuses a header by the field that is wrong. */
ferry_status header_refuse(packed_kind kind, const char *field);

/* Refuses a range that is not within a body, and a NULL buffer for it. */
ferry_status body_check_range(int64_t body_bytes, const void *buffer, int64_t offset,
                              int64_t bytes);

#endif

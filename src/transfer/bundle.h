/* Any number of segments as one, so that copies grow with their bytes and not with their number.
 *
 * They follow each other in the bundle, each at a multiple of DEVICE_ALIGNMENT. If they lie just so
 * on the device, the bundle is a block there. Otherwise it is staged, and a kernel takes each part
 * to its place, or from it. */
#ifndef TRANSFER_BUNDLE_H
#define TRANSFER_BUNDLE_H

#include "transfer/engine.h"

typedef struct bundle_part {
    int64_t at;          /* in the bundle */
    int64_t from, bytes; /* of the segment */
    const segment *segment;
} bundle_part;

/* It points into itself, so it must not move. */
typedef struct bundle {
    device *device;
    direction direction;
    bundle_part *parts, only_part;
    int64_t count, room;
    int64_t costly_bytes;
    segment whole;
} bundle;

void bundle_open(bundle *self, device *target, direction way);
/* Adds `bytes` of a segment, from a multiple of RANGE_ALIGNMENT on. It is borrowed, and no step. */
ferry_status bundle_add(bundle *self, const segment *part, int64_t from, int64_t bytes);
/* It has no bytes if the bundle is empty, and a bundle of one whole segment is that segment. */
segment bundle_segment(bundle *self);
void bundle_close(bundle *self);

#endif

#include "transfer/bundle.h"

#include "base/error.h"
#include "base/sort.h"
#include "transfer/copy_list.h"

#include <stdlib.h>

static const bundle_part *part_at(const bundle *self, int64_t offset) {
    const int64_t stride = sizeof(bundle_part) / sizeof(uint64_t);
    return self->parts +
           last_at_most((const uint64_t *)&self->parts->at, stride, self->count, (uint64_t)offset);
}

/* The bytes of a part that lie in a range of the bundle, which may be none. */
typedef struct overlap {
    int64_t in_range, in_segment, bytes;
} overlap;

static overlap overlap_of(const bundle_part *part, int64_t offset, int64_t bytes) {
    const int64_t first = max64(part->at, offset);
    return (overlap){first - offset, part->from + first - part->at,
                     max64(min64(part->at + part->bytes, offset + bytes) - first, 0)};
}

static ferry_status move_parts(void *host, const host_range *range) {
    const bundle *self = host;
    const bundle_part *end = self->parts + self->count;
    int64_t filled = 0;
    for (const bundle_part *part = part_at(self, range->offset);
         part < end && part->at < range->offset + range->bytes; part++) {
        const overlap own = overlap_of(part, range->offset, range->bytes);
        if (!own.bytes) continue;
        if (part + 1 < end) __builtin_prefetch(part[1].segment);
        /* What an earlier transfer left in the gaps must not reach the device. */
        if (range->direction == UPLOAD)
            memset(range->buffer + filled, 0, (size_t)(own.in_range - filled));
        TRY(segment_move(part->segment,
                         &(host_range){own.in_segment, own.bytes, range->buffer + own.in_range,
                                       range->direction, range->streaming}));
        filled = own.in_range + own.bytes;
    }
    if (range->direction == UPLOAD)
        memset(range->buffer + filled, 0, (size_t)(range->bytes - filled));
    return FERRY_OK;
}

static ferry_status arrange_parts(void *user, int64_t offset, int64_t bytes, char *staged,
                                  queue *in) {
    const bundle *self = user;
    const bundle_part *end = self->parts + self->count;
    copy_list blocks;
    copy_list_open(&blocks, self->device, in);
    for (const bundle_part *part = part_at(self, offset); part < end && part->at < offset + bytes;
         part++) {
        const overlap own = overlap_of(part, offset, bytes);
        const segment *whole = part->segment;
        char *here = staged + own.in_range, *there = address_plus(whole->device, own.in_segment);
        if (whole->device)
            TRY(self->direction == UPLOAD ? copy_list_add(&blocks, there, here, own.bytes)
                                          : copy_list_add(&blocks, here, there, own.bytes));
        else if (own.bytes)
            TRY(whole->arrange(whole->user, own.in_segment, own.bytes, here, in));
    }
    return copy_list_flush(&blocks);
}

void bundle_open(bundle *self, device *target, direction way) {
    self->device = target;
    self->direction = way;
    self->parts = &self->only_part;
    self->count = self->costly_bytes = 0;
    self->room = 1;
}

static ferry_status grow(bundle *self) {
    const int64_t room = 8 * self->room;
    bundle_part *parts = malloc((size_t)room * sizeof *parts);
    if (!parts) return FAIL_HOST_MEMORY("a list of transfers");
    memcpy(parts, self->parts, (size_t)self->count * sizeof *parts);
    bundle_close(self);
    self->parts = parts;
    self->room = room;
    return FERRY_OK;
}

ferry_status bundle_add(bundle *self, const segment *part, int64_t from, int64_t bytes) {
    if (!bytes) return FERRY_OK;
    if (self->count == self->room) TRY(grow(self));
    segment *whole = &self->whole;
    if (!self->count)
        *whole = (segment){.move = move_parts,
                           .host = self,
                           .arrange = arrange_parts,
                           .user = self,
                           .device = part->device ? part->device + from : NULL,
                           .allocation = part->allocation,
                           .element_bytes = part->element_bytes,
                           .limits = part->limits};
    /* Blocks and elements can be cut at any vector; other sources count on RANGE_ALIGNMENT. */
    const int64_t at = round_up(whole->bytes, part->block || part->element_bytes ? DEVICE_ALIGNMENT
                                                                                 : RANGE_ALIGNMENT);
    const bool follows = part->allocation && part->allocation == whole->allocation &&
                         part->device && part->device + from == address_plus(whole->device, at) &&
                         at - whole->bytes < DEVICE_ALIGNMENT;
    if (self->count && !follows) whole->device = NULL;
    if (!part->element_bytes || !whole->element_bytes)
        whole->element_bytes = 0;
    else if (part->element_bytes != whole->element_bytes)
        whole->element_bytes = sizeof(int32_t);
    whole->one_thread |= part->one_thread;
    whole->bytes = at + bytes;
    self->costly_bytes += part->is_costly ? bytes : min64(bytes, SHORT_RUN_BYTES);
    self->parts[self->count++] = (bundle_part){at, from, bytes, part};
    return FERRY_OK;
}

segment bundle_segment(bundle *self) {
    if (!self->count) return (segment){0};
    if (self->count == 1 && self->parts->bytes == self->parts->segment->bytes)
        return *self->parts->segment;
    self->whole.is_costly = 2 * self->costly_bytes > self->whole.bytes;
    return self->whole;
}

void bundle_close(bundle *self) {
    if (self->parts != &self->only_part) free(self->parts);
}

/* Small transfers: every segment is packed, and then they cross the bus, if possible in one copy.
 */
#include "transfer/transfer.h"

static int64_t room_of(const segment *part) {
    return round_up(part->bytes, DEVICE_ALIGNMENT);
}

int64_t one_copy_bytes(const transfer *self) {
    int64_t bytes = 0;
    for (int i = 0; i < self->count; i++) bytes += room_of(&self->segments[i]);
    return bytes;
}

bool transfer_is_inline(const transfer *self) {
    return self->direction == UPLOAD && one_copy_bytes(self) <= INLINE_BYTES;
}

static ferry_status move_on_host(const transfer *self, char *buffer, bool streaming) {
    for (const segment *part = self->segments; part < self->segments + self->count; part++) {
        const host_range whole = {0, part->bytes, buffer, self->direction, streaming};
        TRY(segment_move_parallel(part, &whole, self->device->workers));
        buffer += room_of(part);
    }
    return FERRY_OK;
}

/* A segment that must be arranged has its bytes at the same place in the staging as in the ring. */
static char *on_device(const transfer *self, const segment *part, int64_t ring_offset) {
    return part->device ? part->device : address_plus(self->ring->staging, ring_offset);
}

/* Segments that are neighbours on the device too, as an index and its values are, cross together.
 */
static ferry_status cross(transfer *self, char *packed) {
    char *first = NULL;
    int64_t start = 0, end = 0, at = 0;
    for (const segment *part = self->segments; part < self->segments + self->count;
         at += room_of(part++)) {
        if (!part->bytes) continue;
        char *own = on_device(self, part, at);
        if (!first || own != address_plus(first, at - start) || (end != at && part->device)) {
            if (first)
                TRY(transfer_copy(self, first, packed + start, end - start, self->ring->queues[0]));
            first = own;
            start = at;
        }
        end = at + part->bytes;
    }
    return first ? transfer_copy(self, first, packed + start, end - start, self->ring->queues[0])
                 : FERRY_OK;
}

static ferry_status arrange(const transfer *self, int first, int end) {
    int64_t at = 0;
    for (const segment *part = self->segments + first; part < self->segments + end;
         at += room_of(part++))
        if (!part->bytes || !part->device)
            TRY(part->arrange(part->user, 0, part->bytes, on_device(self, part, at),
                              self->ring->queues[0]));
    return FERRY_OK;
}

/* Steps that come before every byte run before the copy. */
static int leading_steps(const transfer *self) {
    int count = 0;
    while (count < self->count && !self->segments[count].bytes) count++;
    return count;
}

ferry_status transfer_in_one_copy(transfer *self) {
    ring *own = self->ring;
    const int steps = leading_steps(self);
    TRY(arrange(self, 0, steps));
    if (steps == self->count) return FERRY_OK;
    if (transfer_needs_staging(self))
        TRY(ring_need_staging(self->engine, own, self->limits.ring_bytes, NULL));
    if (self->direction == UPLOAD) {
        /* Even one block is packed: CUDA refuses a range that is pinned only in part. */
        const bool is_inline = transfer_is_inline(self);
        char *packed = is_inline ? own->inline_bytes : own->slots;
        TRY(move_on_host(self, packed, !is_inline));
        TRY(cross(self, packed));
        return arrange(self, steps, self->count);
    }
    TRY(arrange(self, steps, self->count));
    TRY(cross(self, own->slots));
    TRY(self->device->backend->wait(self->device, own->queues[0]));
    self->is_finished = true;
    return move_on_host(self, own->slots, false);
}

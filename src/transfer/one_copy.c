/* Small transfers: every segment is packed, and they cross the bus together. */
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

/* The device block that holds all the segments just as the ring does, if there is one, and the
 * bytes up to the end of the last. */
static char *common_block(const transfer *self, int64_t *bytes) {
    char *block = NULL;
    bool is_common = true;
    int64_t at = 0;
    *bytes = 0;
    for (const segment *part = self->segments; part < self->segments + self->count; part++) {
        if (!part->bytes) continue;
        if (!at) block = part->device;
        is_common &= block && part->device == block + at && *bytes == at;
        *bytes = at + part->bytes;
        at += room_of(part);
    }
    return is_common ? block : NULL;
}

static ferry_status move_on_host(const transfer *self, char *buffer, bool streaming) {
    for (const segment *part = self->segments; part < self->segments + self->count; part++) {
        const host_range whole = {0, part->bytes, buffer, self->direction, streaming};
        TRY(segment_move_parallel(part, &whole, self->device->workers));
        buffer += room_of(part);
    }
    return FERRY_OK;
}

/* Even one block is packed: CUDA refuses a range that is pinned only in part. */
static ferry_status send(transfer *self, char *block, int64_t bytes) {
    const bool is_inline = transfer_is_inline(self);
    char *packed = is_inline ? self->ring->inline_bytes : self->ring->slots;
    TRY(move_on_host(self, packed, !is_inline));
    return transfer_copy(self, block, packed, bytes, self->ring->queues[0]);
}

/* Does the device's part of segments `first` to `last`. Without `staged`, only steps have one. */
static ferry_status move_on_device(const transfer *self, int first, int last, char *staged) {
    queue *in = self->ring->queues[0];
    const bool uploads = self->direction == UPLOAD;
    for (const segment *part = self->segments + first; part < self->segments + last; part++) {
        if (!part->bytes || (staged && !part->device))
            TRY(part->arrange(part->user, 0, part->bytes, staged, in));
        else if (staged)
            TRY(self->device->backend->copy(self->device, uploads ? part->device : staged,
                                            uploads ? staged : part->device, (size_t)part->bytes,
                                            in));
        if (staged) staged += room_of(part);
    }
    return FERRY_OK;
}

/* Steps that come before every byte run before the copy. */
static int leading_steps(const transfer *self) {
    int count = 0;
    while (count < self->count && !self->segments[count].bytes) count++;
    return count;
}

ferry_status transfer_in_one_copy(transfer *self) {
    ring *slots = self->ring;
    const int steps = leading_steps(self);
    TRY(move_on_device(self, 0, steps, NULL));
    if (steps == self->count) return FERRY_OK;

    int64_t bytes;
    char *block = common_block(self, &bytes), *staged = NULL;
    if (!block) {
        TRY(ring_need_staging(self->engine, slots, self->limits.ring_bytes, NULL));
        block = staged = slots->staging;
    }
    if (self->direction == UPLOAD) {
        TRY(send(self, block, bytes));
        return move_on_device(self, steps, self->count, staged);
    }
    TRY(move_on_device(self, steps, self->count, staged));
    TRY(transfer_copy(self, block, slots->slots, bytes, slots->queues[0]));
    TRY(self->device->backend->wait(self->device, slots->queues[0]));
    self->is_finished = true;
    return move_on_host(self, slots->slots, false);
}

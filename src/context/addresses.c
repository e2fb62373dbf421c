#include "context/addresses.h"

/* CUDA reserves addresses for device and managed memory in whole granules, so host memory never
 * shares one with them. */
enum { GRANULE_BYTES = 2 * MIB, LOOK_AHEAD_BYTES = 32 * MIB };

memory_kind memo_classify(address_memo *self, const void *address) {
    const uintptr_t at = (uintptr_t)address;
    if (at / GRANULE_BYTES + 1 == self->host_granule) return MEMORY_HOST;
    if (at >= self->device_first && at < self->device_end) return self->device_kind;
    const memory_kind kind = work_classify(self->work, address, 1);
    if (kind > MEMORY_PINNED) return kind;
    if (work_device(self->work)->backend->kind == FERRY_BACKEND_CUDA)
        self->host_granule = at / GRANULE_BYTES + 1;
    return MEMORY_HOST;
}

bool memo_is_own_memory(address_memo *self, const void *address, int64_t bytes) {
    const uintptr_t at = (uintptr_t)address;
    if (at >= self->device_first && at + (uintptr_t)bytes <= self->device_end) return true;
    device *target = work_device(self->work);
    const memory_kind kind = work_classify(self->work, address, 1);
    if (kind != MEMORY_DEVICE && kind != MEMORY_MANAGED) return false;
    /* Looking ahead costs further questions, so it waits for a sign that there are many rows. */
    const int64_t ahead = self->device_end ? LOOK_AHEAD_BYTES : 0;
    const int64_t reach = target->backend->reach(target, address, bytes + ahead);
    self->device_kind = kind;
    self->device_first = at;
    self->device_end = at + (uintptr_t)reach;
    return reach >= bytes;
}

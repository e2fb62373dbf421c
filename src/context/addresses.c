#include "context/addresses.h"

/* CUDA reserves addresses for device and managed memory in whole granules, so host memory never
 * shares one with them. */
enum { GRANULE_BYTES = 2 * MIB, LOOK_AHEAD_BYTES = 32 * MIB };

static device_range *range_near(address_memo *self, uintptr_t at) {
    return &self->ranges[at / GRANULE_BYTES % REMEMBERED_RANGES];
}

memory_kind memo_classify(address_memo *self, const void *address) {
    const uintptr_t at = (uintptr_t)address;
    if (at / GRANULE_BYTES + 1 == self->host_granule) return MEMORY_HOST;
    const device_range *known = range_near(self, at);
    if (at >= known->first && at < known->end) return known->kind;
    const memory_kind kind = work_classify(self->work, address, 1);
    if (kind > MEMORY_PINNED) return kind;
    if (work_device(self->work)->backend->kind == FERRY_BACKEND_CUDA)
        self->host_granule = at / GRANULE_BYTES + 1;
    return MEMORY_HOST;
}

bool memo_is_own_memory(address_memo *self, const void *address, int64_t bytes) {
    const uintptr_t at = (uintptr_t)address;
    device_range *known = range_near(self, at);
    if (at >= known->first && at + (uintptr_t)bytes <= known->end) return true;
    device *target = work_device(self->work);
    const memory_kind kind = work_classify(self->work, address, 1);
    if (kind != MEMORY_DEVICE && kind != MEMORY_MANAGED) return false;
    /* Looking ahead costs further questions, so it waits for a sign that there are many rows. */
    const int64_t ahead = self->has_ranges ? LOOK_AHEAD_BYTES : 0;
    const int64_t reach = target->backend->reach(target, address, bytes + ahead);
    const uintptr_t end = at + (uintptr_t)reach, granule = at - at % GRANULE_BYTES;
    /* A caching allocator hands out the parts of one allocation in any order, so after a step back
     * within one, the rest of its granule is worth a question. */
    const bool covers_granule =
        at < known->first && end > known->first &&
        target->backend->reach(target, (void *)granule, (int64_t)(end - granule)) ==
            (int64_t)(end - granule);
    *known = (device_range){covers_granule ? granule : at, end, kind};
    self->has_ranges = true;
    return reach >= bytes;
}

/* The CPU backend: device memory is a separate host allocation, and copies and kernels run at once.
 * Only host functions are queued, all in one queue, which every handle names. */
#include "backend/backend.h"
#include "backend/cpu/background.h"
#include "base/error.h"
#include "base/integer.h"
#include "tuning/core.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>

enum { HUGE_PAGE_BYTES = 2 * MIB };

typedef struct cpu_device {
    device base;
    background calls;
} cpu_device;

struct CUevent_st {
    int64_t posted; /* functions before it */
};

static background *calls_of(device *self) {
    return &((cpu_device *)self)->calls;
}

static ferry_status cpu_open(device **opened, const ferry_context_options *options,
                             const workers *pool) {
    (void)options;
    struct sysinfo system;
    int64_t memory_bytes = SIZE_LIMIT;
    if (!sysinfo(&system))
        memory_bytes = (int64_t)((system.totalram + system.totalswap) * system.mem_unit);
    cpu_device *self = malloc(sizeof *self);
    if (!self) return FAIL_HOST_MEMORY("a context");
    *opened = (device *)self;
    background_open(calls_of(*opened));
    **opened = (device){.backend = &cpu_backend,
                        .workers = pool,
                        .memory_bytes = memory_bytes,
                        .cache_bytes = min64(memory_bytes / KEPT_MEMORY_DIVISOR, KEPT_HOST_BYTES)};
    return FERRY_OK;
}

static void cpu_close(device *self) {
    background_close(calls_of(self));
    free(self);
}

static bool cpu_is_lost(device *self) {
    (void)self;
    return false;
}

static ferry_status cpu_enter(device *self, queue *stream, bool *is_captured, void *saved[3]) {
    (void)self, (void)stream, (void)is_captured, (void)saved;
    return FERRY_OK;
}

static void cpu_leave(device *self, void *saved[3]) {
    (void)self, (void)saved;
}

static ferry_status cpu_allocate(device *self, void **memory, size_t bytes) {
    (void)self;
    bool huge = bytes >= (size_t)2 * HUGE_PAGE_BYTES;
    if (posix_memalign(memory, huge ? HUGE_PAGE_BYTES : DEVICE_ALIGNMENT, bytes))
        return FAIL(FERRY_ERROR_DEVICE_MEMORY, "the CPU backend is out of memory");
    if (huge) madvise(*memory, bytes, MADV_HUGEPAGE);
    return FERRY_OK;
}

static ferry_status cpu_release(device *self, void *memory, queue *after) {
    (void)self, (void)after;
    free(memory);
    return FERRY_OK;
}

static ferry_status cpu_trim(device *self) {
    (void)self;
    return FERRY_OK;
}

static ferry_status cpu_pin(device *self, void **memory, size_t bytes) {
    (void)self;
    *memory = malloc(bytes);
    return *memory ? FERRY_OK : FAIL_HOST_MEMORY("a context");
}

static void cpu_unpin(device *self, void *memory) {
    (void)self;
    free(memory);
}

static memory_kind cpu_classify(device *self, const void *address, size_t bytes) {
    (void)self, (void)address, (void)bytes;
    return MEMORY_HOST;
}

static ferry_status cpu_wait(device *self, queue *busy) {
    (void)busy;
    background_wait(calls_of(self), calls_of(self)->posted);
    return FERRY_OK;
}

static ferry_status cpu_event_create(device *self, event **created) {
    (void)self;
    *created = calloc(1, sizeof **created);
    return *created ? FERRY_OK : FAIL_HOST_MEMORY("an event");
}

static void cpu_event_destroy(device *self, event *unused) {
    (void)self;
    free(unused);
}

static ferry_status cpu_event_record(device *self, event *mark, queue *in) {
    (void)in;
    mark->posted = calls_of(self)->posted;
    return FERRY_OK;
}

static ferry_status cpu_event_poll(device *self, event *mark, bool *reached) {
    *reached = calls_of(self)->done >= mark->posted;
    return FERRY_OK;
}

static ferry_status cpu_event_wait(device *self, event *mark) {
    background_wait(calls_of(self), mark->posted);
    return FERRY_OK;
}

static ferry_status cpu_queue_wait(device *self, queue *in, event *mark) {
    (void)self, (void)in, (void)mark;
    return FERRY_OK;
}

static ferry_status cpu_call(device *self, void (*function)(void *), void *user, queue *in) {
    (void)in;
    return background_post(calls_of(self), function, user);
}

static ferry_status cpu_copy(device *self, void *to, const void *from, size_t bytes, queue *in) {
    (void)self, (void)in;
    memcpy(to, from, bytes);
    return FERRY_OK;
}

typedef struct launched {
    const kernel *code;
    const void *job;
} launched;

static void run_items(void *user, int64_t first, int64_t last) {
    const launched *work = user;
    work->code->on_host(work->job, first, last);
}

static ferry_status cpu_launch(device *self, const kernel *code, const void *job, int64_t count,
                               queue *in) {
    (void)in;
    workers_for(self->workers, count, code->grain, run_items, &(launched){code, job});
    return FERRY_OK;
}

const backend cpu_backend = {
    .kind = FERRY_BACKEND_CPU,
    .is_host = true,
    .open = cpu_open,
    .close = cpu_close,
    .is_lost = cpu_is_lost,
    .enter = cpu_enter,
    .leave = cpu_leave,
    .allocate = cpu_allocate,
    .release = cpu_release,
    .trim = cpu_trim,
    .pin = cpu_pin,
    .unpin = cpu_unpin,
    .classify = cpu_classify,
    .wait = cpu_wait,
    .event_create = cpu_event_create,
    .event_destroy = cpu_event_destroy,
    .event_record = cpu_event_record,
    .event_poll = cpu_event_poll,
    .event_wait = cpu_event_wait,
    .queue_wait = cpu_queue_wait,
    .call = cpu_call,
    .copy = cpu_copy,
    .launch = cpu_launch,
};

/* The CUDA backend's device, and its operations by the file that has them. Everything that Ferry
 * keeps belongs to the device's primary context, which outlives any context of the caller's. */
#ifndef BACKEND_CUDA_DEVICE_H
#define BACKEND_CUDA_DEVICE_H

#include "backend/cuda/driver.h"

typedef struct cuda_device {
    device base;
    CUdevice handle;
    CUcontext context;             /* the primary one */
    unsigned long long context_id; /* changes when the device is reset */
    cudaMemPool_t pool;            /* NULL: plain cudaMalloc */
    cudaStream_t pool_stream;
} cuda_device;

static inline cuda_device *cuda(device *self) {
    return (cuda_device *)self;
}

/* Makes a context current, and returns the one that was. */
static inline CUcontext switch_context(CUcontext wanted) {
    CUcontext before = NULL;
    driver.get_current(&before);
    if (before != wanted) driver.set_current(wanted);
    return before;
}

/* cuda.c */
bool cuda_is_lost(device *self);

/* memory.c */
ferry_status cuda_create_pool(cuda_device *self);
/* A reset spares a pool and its memory. This frees a block of it, or with NULL the pool itself. */
void cuda_free_spared(cuda_device *self, void *memory);
ferry_status cuda_allocate(device *base, void **memory, size_t bytes);
ferry_status cuda_release(device *base, void *memory, queue *after);
ferry_status cuda_trim(device *self);
ferry_status cuda_pin(device *self, void **memory, size_t bytes);
void cuda_unpin(device *self, void *memory);
registration cuda_register_bytes(device *self, void *first, size_t bytes, bool is_read_only);
void cuda_unregister_bytes(device *self, void *first);
const char *cuda_pinned_end(device *self, const void *address);
memory_kind cuda_classify(device *self, const void *address, size_t bytes);
int64_t cuda_reach(device *self, const void *address, int64_t bytes);

/* queues.c */
ferry_status cuda_queue_create(device *self, queue **created);
void cuda_queue_destroy(device *self, queue *unused);
ferry_status cuda_wait(device *self, queue *busy);
ferry_status cuda_event_create(device *self, event **created);
void cuda_event_destroy(device *self, event *unused);
ferry_status cuda_event_record(device *self, event *mark, queue *in);
ferry_status cuda_event_poll(device *self, event *mark, bool *reached);
ferry_status cuda_event_wait(device *self, event *mark);
ferry_status cuda_queue_wait(device *self, queue *in, event *mark);
ferry_status cuda_call(device *self, void (*function)(void *), void *user, queue *in);
ferry_status cuda_launch(device *self, const kernel *code, const void *job, int64_t count,
                         queue *in);
ferry_status cuda_capture_id(device *self, uint64_t *id, queue *in);
ferry_status cuda_on_graph_end(device *self, void (*function)(void *), void *user, queue *in);

/* recording.c */
ferry_status cuda_copy(device *self, void *to, const void *from, size_t bytes, queue *in);
ferry_status cuda_record(device *self, recording **made,
                         ferry_status (*queue_work)(void *user, queue *in), void *user);
ferry_status cuda_replay(device *self, recording *work, queue *in);
void cuda_recording_destroy(device *self, recording *unused);

#endif

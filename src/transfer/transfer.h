/* What the engine's parts share. */
#ifndef TRANSFER_TRANSFER_H
#define TRANSFER_TRANSFER_H

#include "base/error.h"
#include "base/simd/narrow.h"
#include "transfer/engine.h"

enum {
    MAX_RINGS = 4,
    RING_QUEUES = 2, /* so that the bus has the next batch while one ends */
    RING_EVENTS = 8,
    RING_SIZES = 3,
    /* A destination this large will not stay in the cache, so it is written past it. */
    STREAMING_BYTES = 8 * MIB,
    SCRATCH_BYTES = 32 * KIB /* of a thread's, small enough to stay in its first cache */
};

/* Pinned memory, with the queues and events that one transfer needs. */
typedef struct ring {
    bool busy;
    int64_t bytes;
    char *slots;
    narrow_header *headers; /* one for each narrow block of `slots` */
    char *staging;          /* device memory that mirrors `slots`, once a transfer has needed it */
    int64_t staging_bytes;
    queue *queues[RING_QUEUES], *probe_queue;
    event *events[RING_EVENTS], *probe;
    /* Unpinning stalls the device, so memory that was outgrown stays until the end. */
    void *pinned[RING_SIZES];
    int pinned_count;
} ring;

/* See route_prefers_demoting. The rates are in bytes a microsecond, and 0 until they are known. */
typedef struct route_record {
    _Atomic int64_t kernel_rate, demoted_rate, uploads;
} route_record;

struct engine {
    device *device;
    int64_t ring_bytes;
    pthread_mutex_t lock;
    pthread_cond_t ring_freed;
    ring rings[MAX_RINGS];
    route_record record;
    atomic_int pipelines[2]; /* that are running now, in each direction */
    _Atomic int64_t copies, bus_bytes[2], pinned_bytes, staging_bytes;
};

/* Waits for a free ring, and grows it towards `bytes`. */
ferry_status ring_acquire(engine *owner, ring **acquired, int64_t bytes);
ferry_status ring_need_staging(engine *owner, ring *self, int64_t bytes);
/* Sets up what a pipeline needs beyond one queue. */
ferry_status ring_need_pipeline(engine *owner, ring *self);
void ring_release(engine *owner, ring *self);
void ring_destroy(engine *owner, ring *self);

typedef struct transfer {
    engine *engine;
    device *device;
    ring *ring;
    direction direction;
    segment segments[MAX_SEGMENTS];
    int count;
    int64_t bytes;
    bool device_is_idle, prefers_demoting;
    bool is_finished;     /* nothing of it is left in the queues */
    transfer_share share; /* its ring_bytes are those that the transfer uses, once it has a ring */
} transfer;

/* The three ways to run one. The first two leave work in the ring's queues. */
ferry_status transfer_in_one_copy(transfer *self);
ferry_status transfer_in_pipeline(transfer *self);
ferry_status transfer_on_host(transfer *self);

/* The bytes of a ring that one copy of all the segments takes. */
int64_t one_copy_bytes(const transfer *self);

/* A small upload goes from ordinary memory, and so needs no ring; see INLINE_BYTES. */
bool transfer_is_inline(const transfer *self);

ferry_status segment_move(const segment *part, const host_range *range);

/* Moves a segment to or from `buffer`, on several threads if that pays. */
ferry_status transfer_move_whole(const transfer *self, const segment *part, char *buffer,
                                 bool streaming);

/* Copies across the bus, in the transfer's direction, and counts it. */
ferry_status transfer_copy(transfer *self, char *on_device, char *on_host, int64_t bytes,
                           queue *in);

static inline void engine_count_copy(engine *self, direction way, int64_t copies, int64_t bytes) {
    atomic_fetch_add_explicit(&self->copies, copies, memory_order_relaxed);
    atomic_fetch_add_explicit(&self->bus_bytes[way], bytes, memory_order_relaxed);
}

#endif

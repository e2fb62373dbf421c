/* What the engine's parts share. */
#ifndef TRANSFER_TRANSFER_H
#define TRANSFER_TRANSFER_H

#include "base/error.h"
#include "base/simd/narrow.h"
#include "transfer/engine.h"
#include "tuning/core.h"

enum {
    MAX_RINGS = 4,   /* of each kind: for running transfers, and for queued ones */
    RING_QUEUES = 2, /* so that the bus has the next batch while one ends */
    RING_EVENTS = 8,
    RING_SIZES = 3
};

/* Pinned memory, with the queues and events that one transfer needs. */
typedef struct ring {
    bool busy;
    int64_t bytes;
    char *slots;
    char *inline_bytes;     /* ordinary memory, of INLINE_BYTES */
    narrow_header *headers; /* one for each narrow block of `slots` */
    char *staging;          /* device memory that mirrors `slots`, once a transfer has needed it */
    int64_t staging_bytes;
    queue *queues[RING_QUEUES];
    event *events[RING_EVENTS], *probe;
    /* Queued transfers use a ring in turn: each waits on the device for `last_use` to end. */
    event *last_use;
    queue *last_stream;
    /* Unpinning stalls the device, so memory that was outgrown stays until the end. */
    void *pinned[RING_SIZES];
    int pinned_count;
    int64_t pinned_bytes;
} ring;

/* How a piece crosses the bus; see route.h. */
typedef enum route {
    ROUTE_COPY,     /* a copy engine; an upload is written with streaming stores */
    ROUTE_DEMOTED,  /* a copy engine, and the host moves the ring's lines to the shared cache */
    ROUTE_KERNEL,   /* a kernel, on the bytes as they are */
    ROUTE_NARROWED, /* a kernel, on their narrow form */
    ROUTES
} route;

struct engine {
    device *device;
    int64_t ring_bytes;
    pthread_mutex_t lock;
    pthread_cond_t ring_freed;
    /* A queued transfer may stay so for long, and must not keep a ring from one that can run. */
    ring rings[2 * MAX_RINGS];
    int next_shared; /* the ring that the next stream must share, when all are in use */
    _Atomic int64_t batches[ROUTES]; /* that pipelines have sent each way, for the tests */
    bool ignores_sharing;            /* so that a test's routes do not depend on the clock */
    _Atomic int64_t shared_until;    /* see engine_shares_device */
    atomic_int pipelines[2];         /* that are running now, in each direction */
    _Atomic int64_t copies, bus_bytes[2], pinned_bytes, staging_bytes;
};

/* Waits for a free ring, and grows it towards `bytes`. */
ferry_status ring_acquire(engine *owner, ring **acquired, int64_t bytes);
/* The same for a transfer that is queued in `in`. That stream then waits for the ring's last use,
 * unless `*is_idle` says that it has ended. */
ferry_status ring_acquire_queued(engine *owner, ring **acquired, int64_t bytes, queue *in,
                                 bool *is_idle);
/* Gives a ring that is not the engine's a queue and room for `bytes`, or as many as a ring may
 * have. */
ferry_status ring_grow(engine *owner, ring *self, int64_t bytes);
/* Staging that was too small is freed after the work now in `after`, which may be NULL. */
ferry_status ring_need_staging(engine *owner, ring *self, int64_t bytes, queue *after);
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
    queue *callers_queue; /* see engine_run */
    bool is_finished;     /* nothing of it is left in the queues */
    transfer_limits
        limits; /* its ring_bytes are those that the transfer uses, once it has a ring */
} transfer;

/* Starts a transfer of those segments that have bytes or a step. */
void transfer_start(transfer *self, engine *owner, direction way, const segment *segments,
                    int count);
/* Whether some of its bytes must be arranged on the device. */
bool transfer_needs_staging(const transfer *self);
/* Whether a segment is one pinned block, which a copy engine can take as it is. */
bool segment_is_pinned(const segment *part, device *target);

/* segment_move_parallel in two halves, between which the pool works on it. */
typedef struct parallel_move {
    const segment *part;
    host_range range; /* with no buffer, the segment arranges each stretch of it itself */
    first_error error;
    parallel_loop loop;
} parallel_move;

void parallel_move_start(parallel_move *self, const segment *part, const host_range *range,
                         const workers *pool);
ferry_status parallel_move_finish(parallel_move *self);

/* The three ways to run one. The first two leave work in the ring's queues. */
ferry_status transfer_in_one_copy(transfer *self);
ferry_status transfer_in_pipeline(transfer *self);
ferry_status transfer_on_host(transfer *self);

/* The bytes of a ring that one copy of all the segments takes. */
int64_t one_copy_bytes(const transfer *self);

/* A small upload goes from ordinary memory, and so needs no ring; see INLINE_BYTES. */
bool transfer_is_inline(const transfer *self);

/* Copies across the bus, in the transfer's direction, and counts it. */
ferry_status transfer_copy(transfer *self, char *on_device, char *on_host, int64_t bytes,
                           queue *in);

static inline void engine_count_copy(engine *self, direction way, int64_t copies, int64_t bytes) {
    atomic_fetch_add_explicit(&self->copies, copies, memory_order_relaxed);
    atomic_fetch_add_explicit(&self->bus_bytes[way], bytes, memory_order_relaxed);
}

#endif

/* The one transfer engine. It moves segments of bytes between the host and the device, and knows
 * nothing of what they are: arrays, struct graphs and plain blocks are all just sources. */
#ifndef TRANSFER_ENGINE_H
#define TRANSFER_ENGINE_H

#include "backend/backend.h"
#include "base/integer.h"
#include "tuning/core.h"

enum {
    MAX_SEGMENTS = 16,
    /* Every range that a segment is asked for starts at a multiple of this. */
    RANGE_ALIGNMENT = 4096
};

typedef enum direction { UPLOAD, DOWNLOAD } direction;

typedef struct host_range {
    int64_t offset, bytes; /* within the segment */
    char *buffer;          /* to fill in an upload, or to drain in a download */
    direction direction;
    bool streaming; /* for simd.h; the engine fences */
} host_range;

/* What a transfer may take when it runs beside others; 0 means all there is. */
typedef struct transfer_limits {
    int threads;
    int64_t ring_bytes; /* and so of staging memory: a power of two, 64 KiB at least */
} transfer_limits;

typedef struct segment {
    int64_t bytes;

    /* On the host it is one block, or else `move` handles any range, on several threads at once. */
    char *block;
    ferry_status (*move)(void *host, const host_range *range);
    void *host;
    bool is_costly;  /* `move` is much slower than copying a block */
    bool one_thread; /* `move` must see the ranges in order */

    /* On the device it is one block, or else `arrange` queues the work that takes a range from (in
     * a download, brings it to) the device memory at `staged`. That work starts after the earlier
     * segments'. A segment of no bytes is a step: its `arrange` is called once, in its turn. */
    char *device;
    ferry_status (*arrange)(void *user, int64_t offset, int64_t bytes, char *staged, queue *in);
    void *user;
    /* Set if the device's bytes after the block, up to a multiple of DEVICE_ALIGNMENT, are padding
     * in this allocation. Neighbours that name the same one can then cross in one copy. */
    const void *allocation;

    /* The size of the elements, or 0. With it, the segment may be narrowed on the bus, and later
     * segments may start on the device before it has ended. */
    int64_t element_bytes;

    transfer_limits limits; /* binds the whole transfer */
} segment;

/* Moves a range of a segment's host side to or from its buffer: on this thread, or on as many as
 * pay. The second also fences. */
ferry_status segment_move(const segment *part, const host_range *range);
ferry_status segment_move_parallel(const segment *part, const host_range *range,
                                   const workers *pool);

typedef struct engine engine;

/* NULL if out of memory. A `ring_bytes` of 0 is the default. */
engine *engine_create(device *target, int64_t ring_bytes);
/* With `is_lost`, the device's side is gone already. */
void engine_destroy(engine *self, bool is_lost);

/* Moves up to MAX_SEGMENTS segments on the engine's own queues, and is finished when it returns,
 * even in failure. `callers_queue` is the call's stream, or NULL if the call has waited for the
 * device, so that no kernel of the caller's is running. */
ferry_status engine_run(engine *self, direction way, const segment *segments, int count,
                        queue *callers_queue);

/* An upload that waits for no kernel, since one of the caller's may fill the device. It has read
 * the host's side when it returns, but each `arrange` is only queued, in `in`. So no segment that
 * has a `device` block may depend on an earlier `arrange`. After a failure, nothing is left in the
 * queue. */
ferry_status engine_run_deferred(engine *self, const segment *segments, int count, queue *in);

/* Whether kernels have lately waited for another process's. Copy engines do not. */
bool engine_shares_device(const engine *self);

/* A transfer that is queued as cudaMemcpyAsync would be: after a stream's earlier work, and before
 * its later work. Each `arrange` may be called now or later, and each `move` later, so all that the
 * segments point at must last until queued_close. */
typedef struct queued_transfer queued_transfer;

/* On failure nothing is left in the queue. */
ferry_status engine_queue(queued_transfer **queued, engine *self, direction way,
                          const segment *segments, int count, queue *in);
/* One with a ring of its own, that can be queued or captured any number of times, one after the
 * other. Its status is that of all its runs since queued_take_status. */
ferry_status engine_keep(queued_transfer **kept, engine *self, direction way,
                         const segment *segments, int count);
ferry_status queued_repeat(queued_transfer *self, queue *in);
ferry_status queued_take_status(queued_transfer *self);
/* The event at its end, and a stream to enter its device with that no caller can be capturing. */
event *queued_end(const queued_transfer *self);
queue *queued_own_stream(const queued_transfer *self);
/* Frees it once that event has been reached, or the device `is_lost`, and returns its status. */
ferry_status queued_close(queued_transfer *self, bool is_lost);
/* Whether a queued download of this process may have yet to write its host data. */
bool queued_downloads_exist(void);
/* Counts those that are not the engine's own. */
void queued_downloads_add(int count);

/* Adds the engine's own totals. */
void engine_count(const engine *self, ferry_counters *counters);

#endif

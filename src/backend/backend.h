/* What Ferry needs from a device. Everything above this table is plain C with no CUDA include. */
#ifndef BACKEND_BACKEND_H
#define BACKEND_BACKEND_H

#include "backend/kernel.h"
#include "base/workers.h"

#include "extend.h"
#include <stdbool.h>

enum {
    /* The driver sends this much of ordinary memory along with the command, which is quicker than
     * having the device fetch it from pinned memory. On a GPU that is shared, though, such a small
     * upload waits for a time slice as a kernel does. */
    INLINE_BYTES = 32 * 1024
};

/* Work in one queue runs in order. A caller's stream is a queue. */
typedef struct CUstream_st queue;
typedef struct CUevent_st event;
/* Copies and kernels that one call queues, any number of times. On CUDA it is a graph. */
typedef struct CUgraphExec_st recording;

typedef enum memory_kind {
    MEMORY_HOST,
    MEMORY_PINNED,  /* the whole range lies in one pinned allocation */
    MEMORY_MANAGED, /* either side can use it, but the host only after the device's work on it */
    MEMORY_DEVICE,  /* the host cannot read this kind or the next */
    MEMORY_OTHER_DEVICE
} memory_kind;

typedef enum registration {
    REGISTERED,
    REGISTRATION_OVERLAPS, /* some of the bytes are pinned already */
    REGISTRATION_REFUSED
} registration;

typedef struct backend backend;

/* Each backend's own device struct starts with this one. */
typedef struct device {
    const backend *backend;
    const workers *workers; /* the context's */
    int ordinal;
    int64_t memory_bytes;
    int64_t cache_bytes;  /* of freed blocks that are worth keeping above the backend */
    bool shares_managed;  /* the host may touch managed memory while other kernels run */
    bool frees_in_order;  /* `release` after a queue does not wait for it */
    queue *default_queue; /* for work that the caller gave no stream for */
    /* Gives back the device memory that the context keeps for later. */
    ferry_status (*make_room)(void *keeper);
    void *keeper;
} device;

/* `enter` sets this word of `saved` if the caller's own CUDA context stays current during the call.
 */
enum { SAVED_IS_FOREIGN = 2 };

/* Every operation but `open`, `close`, `is_lost` and `discard` runs between `enter` and `leave`. */
struct backend {
    ferry_backend kind;
    bool is_host; /* device memory is host memory, and copies and kernels run at once, with no ring
                   */

    ferry_status (*open)(device **opened, const ferry_context_options *options,
                         const workers *pool);
    void (*close)(device *self);
    /* The device was reset, and took all memory and queues with it. */
    bool (*is_lost)(device *self);
    /* Frees memory of a lost device if the reset spared it. Only a backend that can be lost has it.
     */
    void (*discard)(device *self, void *memory);

    /* Makes the device current. Refuses a stream of another device, and one that is being captured
     * unless there is an `is_captured` to set. */
    ferry_status (*enter)(device *self, queue *stream, bool *is_captured, void *saved[3]);
    void (*leave)(device *self, void *saved[3]);

    /* Names a stretch of this thread's time for profilers, and with NULL ends it. May be NULL. */
    void (*trace)(const char *name, int64_t bytes);

    /* The memory is usable at once, in any queue. */
    ferry_status (*allocate)(device *self, void **memory, size_t bytes);
    /* Frees after the work now in `after`; with NULL, nothing uses the memory any more. */
    ferry_status (*release)(device *self, void *memory, queue *after);
    ferry_status (*trim)(device *self);
    /* Host memory that copies and kernels can reach. */
    ferry_status (*pin)(device *self, void **memory, size_t bytes);
    void (*unpin)(device *self, void *memory);
    /* Pins exactly these bytes of the caller's, where they lie. A refusal is no error. */
    registration (*register_bytes)(device *self, void *first, size_t bytes, bool is_read_only);
    void (*unregister_bytes)(device *self, void *first);
    /* The end of the pinned allocation or registration that holds an address; or NULL. */
    const char *(*pinned_end)(device *self, const void *address);
    memory_kind (*classify)(device *self, const void *address, size_t bytes);
    /* How many of `bytes` from a device or managed address lie in the allocation that holds it. */
    int64_t (*reach)(device *self, const void *address, int64_t bytes);

    ferry_status (*queue_create)(device *self, queue **created);
    void (*queue_destroy)(device *self, queue *unused);
    /* Blocks until a queue is empty; with NULL, until the whole device is idle. */
    ferry_status (*wait)(device *self, queue *busy);

    ferry_status (*event_create)(device *self, event **created);
    void (*event_destroy)(device *self, event *unused);
    ferry_status (*event_record)(device *self, event *mark, queue *in);
    ferry_status (*event_poll)(device *self, event *mark, bool *reached);
    ferry_status (*event_wait)(device *self, event *mark);
    /* Holds a queue's later work back until the event's last record has been reached; or with NULL,
     * until all the work now on the device is done. */
    ferry_status (*queue_wait)(device *self, queue *in, event *mark);
    /* Runs a host function in its turn, on another thread. It must not call the backend. */
    ferry_status (*call)(device *self, void (*function)(void *), void *user, queue *in);

    /* Between device and pinned memory, in any direction; or up to INLINE_BYTES from Ferry's own
     * unpinned memory, which like any source must last until the copy has run. */
    ferry_status (*copy)(device *self, void *to, const void *from, size_t bytes, queue *in);
    /* Runs items 0 to `count` of a kernel. The job is copied before it returns. */
    ferry_status (*launch)(device *self, const kernel *code, const void *job, int64_t count,
                           queue *in);

    /* Calls `queue_work`, and records the copies and kernels that it queues in place of running
     * them. It may queue nothing else. A backend that `is_host` has none of these three. */
    ferry_status (*record)(device *self, recording **made,
                           ferry_status (*queue_work)(void *user, queue *in), void *user);
    /* FERRY_ERROR_UNSUPPORTED, with no message, if the queue is of a CUDA context of the caller's.
     */
    ferry_status (*replay)(device *self, recording *work, queue *in);
    void (*recording_destroy)(device *self, recording *unused);

    /* These two are for a queue that is being captured. No other capture ever has its number. */
    ferry_status (*capture_id)(device *self, uint64_t *id, queue *in);
    /* Calls the function once, on any thread, when the graph and all its copies are destroyed and
     * their replays have ended; or if this fails. The function must not call the backend. */
    ferry_status (*on_graph_end)(device *self, void (*function)(void *), void *user, queue *in);
};

/* Allocates, giving back what is kept before it fails. */
static inline ferry_status device_allocate(device *self, void **memory, size_t bytes) {
    ferry_status status = self->backend->allocate(self, memory, bytes);
    if (status != FERRY_ERROR_DEVICE_MEMORY) return status;
    status = self->make_room(self->keeper);
    return status ? status : self->backend->allocate(self, memory, bytes);
}

extern const backend cpu_backend;

#ifdef FERRY_WITH_CUDA
extern const backend cuda_backend;

/* 0 if CUDA cannot start. */
int cuda_device_count(void);

/* The stream's device, or with NULL the current one. FERRY_ERROR_NO_DEVICE if there is no GPU. */
ferry_status cuda_choose_device(int *ordinal, queue *stream);
#endif

#endif

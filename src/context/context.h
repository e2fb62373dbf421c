/* A context, and how a call enters and leaves one. */
#ifndef CONTEXT_CONTEXT_H
#define CONTEXT_CONTEXT_H

#include "context/memory.h"
#include "context/options.h"
#include "transfer/engine.h"

struct ferry_context {
    atomic_int owners; /* its creator, its arrays and the calls inside it */
    workers share;
    const workers *workers; /* that share */
    device *device;
    engine *engine;
    memory_store memory;
    struct device_buffer *_Atomic postponed; /* a list of those that were freed during a capture */
    atomic_bool is_deferred;
    ferry_context *next_deferred;
};

/* Makes a context on any backend, which is how the tests bring their own. */
ferry_status context_create_on(ferry_context **created, const backend *calls,
                               const ferry_context_options *options);
ferry_context *context_retain(ferry_context *self);
void context_release(ferry_context *self);
/* Nothing may be freed during a capture. A context that has something left to free is deferred, and
 * tried again by its own trim or end, or with all the others when `only` is NULL. Trying waits for
 * its device, which spoils a non-blocking capture, so a call on another context must not. */
void context_defer(ferry_context *self);
void context_end_deferred(const ferry_context *only);
void context_count(const ferry_context *self, ferry_counters *counters);
ferry_status context_check_device(int choice);
ferry_status context_check_options(const ferry_context_options *options);
ferry_status context_choose_backend(const backend **chosen, ferry_backend wanted);

/* Refuses every call in a process that was forked after Ferry had started. */
ferry_status context_refuse_fork(void);
void context_watch_for_fork(void);

/* The context that the options name, or the default one. The caller releases it. */
ferry_status context_for(ferry_context **found, const ferry_options *options);
/* The default context of the CPU backend. The caller releases it. */
ferry_status context_on_cpu(ferry_context **found);
/* Makes default contexts on this backend from now on; NULL goes back to the usual choice. */
void context_force_default_backend(const backend *calls);

/* What a call waits for on entry when it has a stream. With none, it waits for the whole device. */
typedef enum stream_use {
    STREAM_QUEUE,       /* nothing: it queues its work there, or touches only new memory */
    STREAM_CAPTURE,     /* the same, and the stream may be being captured into a graph */
    STREAM_WAIT,        /* the stream: it will use existing memory from the engine's own queues */
    STREAM_ALWAYS_QUEUE /* nothing, even with no stream: it then queues in the default one */
} stream_use;

/* Enters a context, or with NULL the one that the (settled) options name. On failure there is
 * nothing to leave. ferry_work_end also waits for what the call queued; work_leave does not. */
ferry_status work_enter(ferry_work *work, ferry_context *context, const ferry_options *options,
                        stream_use use);
ferry_status work_leave(ferry_work *work, ferry_status status);

/* Asks about an address of the caller's data before the host touches it. Managed memory may be in
 * use by earlier kernels, so for that it waits. */
ferry_status work_reach_host(const ferry_work *work, const void *address, bool *is_on_device);
/* Refuses device memory of the caller's that ends before `bytes` do. `name` says whose it is. */
ferry_status work_check_reach(const ferry_work *work, const void *address, int64_t bytes,
                              const char *name);

/* The same, and refuses memory that the device's kernels cannot use. */
ferry_status work_check_own_memory(const ferry_work *work, const void *address, int64_t bytes,
                                   const char *name);

static inline device *work_device(const ferry_work *work) {
    return work->context->device;
}

static inline ferry_status work_launch(const ferry_work *work, const kernel *code, const void *job,
                                       int64_t count, queue *in) {
    return work_device(work)->backend->launch(work_device(work), code, job, count, in);
}

static inline ferry_status work_wait(const ferry_work *work, queue *busy) {
    return work_device(work)->backend->wait(work_device(work), busy);
}

/* Waits for all that the call must follow, unless entering it has. */
ferry_status work_wait_for_earlier(const ferry_work *work);

static inline memory_kind work_classify(const ferry_work *work, const void *address, size_t bytes) {
    return work_device(work)->backend->classify(work_device(work), address, bytes);
}

static inline ferry_status work_transfer(const ferry_work *work, direction way,
                                         const segment *segments, int count) {
    return engine_run(work->context->engine, way, segments, count,
                      work->waits ? NULL : work->stream);
}

/* Copies one block from the device, and is finished when it returns. */
static inline ferry_status work_fetch(const ferry_work *work, void *to, const void *from,
                                      int64_t bytes) {
    return work_transfer(work, DOWNLOAD,
                         &(segment){.bytes = bytes, .block = to, .device = (char *)from}, 1);
}

#endif

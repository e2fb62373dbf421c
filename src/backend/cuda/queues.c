/* Streams, events and the work that is queued in them. */
#include "backend/cuda/device.h"
#include "base/error.h"

ferry_status cuda_queue_create(device *self, queue **created) {
    CUcontext callers = switch_context(cuda(self)->context);
    /* The highest priority lets a transfer's kernels in between the blocks of a caller's. */
    int least, greatest;
    cudaError_t error = cudaDeviceGetStreamPriorityRange(&least, &greatest);
    if (!error) error = cudaStreamCreateWithPriority(created, cudaStreamNonBlocking, greatest);
    switch_context(callers);
    return cuda_status(error, "creating a stream");
}

void cuda_queue_destroy(device *self, queue *unused) {
    (void)self;
    cudaStreamDestroy(unused);
}

/* CUDA waits for one context at a time, and the caller's may not be the primary one. */
static cudaError_t wait_for_contexts(device *self) {
    cudaError_t error = cudaDeviceSynchronize();
    CUcontext callers = switch_context(cuda(self)->context);
    if (callers == cuda(self)->context) return error;
    if (!error) error = cudaDeviceSynchronize();
    switch_context(callers);
    return error;
}

ferry_status cuda_wait(device *self, queue *busy) {
    const cudaError_t error = busy ? cudaStreamSynchronize(busy) : wait_for_contexts(self);
    return cuda_status(error, "waiting for work on the device");
}

static cudaError_t create_event_in(CUcontext context, event **created) {
    CUcontext callers = switch_context(context);
    const cudaError_t error = cudaEventCreateWithFlags(created, cudaEventDisableTiming);
    switch_context(callers);
    return error;
}

ferry_status cuda_event_create(device *self, event **created) {
    return cuda_status(create_event_in(cuda(self)->context, created), "creating an event");
}

void cuda_event_destroy(device *self, event *unused) {
    (void)self;
    cudaEventDestroy(unused);
}

/* An event can be recorded only in a stream of its own context, but any stream can wait for it. So
 * an event of the stream's context is passed on through a stream of the primary one. */
static ferry_status record_across_contexts(device *self, event *mark, queue *in, CUcontext owner) {
    queue *relay = NULL;
    TRY(cuda_queue_create(self, &relay));
    event *foreign = NULL;
    cudaError_t error = create_event_in(owner, &foreign);
    if (!error) error = cudaEventRecord(foreign, in);
    if (!error) error = cudaStreamWaitEvent(relay, foreign, 0);
    if (!error) error = cudaEventRecord(mark, relay);
    if (foreign) cudaEventDestroy(foreign);
    cudaStreamDestroy(relay);
    return cuda_status(error, "recording an event");
}

ferry_status cuda_event_record(device *self, event *mark, queue *in) {
    CUcontext owner;
    if (!driver.stream_context(in, &owner) && owner != cuda(self)->context)
        return record_across_contexts(self, mark, in, owner);
    return cuda_status(cudaEventRecord(mark, in), "recording an event");
}

ferry_status cuda_event_poll(device *self, event *mark, bool *reached) {
    (void)self;
    cudaError_t error = cudaEventQuery(mark);
    *reached = error == cudaSuccess;
    return error == cudaErrorNotReady ? FERRY_OK : cuda_status(error, "waiting for a transfer");
}

ferry_status cuda_event_wait(device *self, event *mark) {
    (void)self;
    return cuda_status(cudaEventSynchronize(mark), "waiting for work on the device");
}

static ferry_status queue_wait_for_context(queue *in, CUcontext context) {
    event *all = NULL;
    int error = (int)create_event_in(context, &all);
    if (!error) error = (int)driver.record_context(context, all);
    if (!error) error = (int)cudaStreamWaitEvent(in, all, 0);
    if (all) cudaEventDestroy(all);
    return cuda_status(error, "ordering a stream after the device");
}

ferry_status cuda_queue_wait(device *self, queue *in, event *mark) {
    if (mark) return cuda_status(cudaStreamWaitEvent(in, mark, 0), "ordering two streams");
    if (!driver.record_context) return cuda_wait(self, NULL);
    CUcontext current = NULL;
    driver.get_current(&current);
    if (current != cuda(self)->context) TRY(queue_wait_for_context(in, current));
    return queue_wait_for_context(in, cuda(self)->context);
}

ferry_status cuda_call(device *self, void (*function)(void *), void *user, queue *in) {
    (void)self;
    return cuda_status(cudaLaunchHostFunc(in, function, user), "queueing a host function");
}

ferry_status cuda_launch(device *self, const kernel *code, const void *job, int64_t count,
                         queue *in) {
    (void)self;
    return count ? cuda_status(code->on_cuda(job, count, in), "launching a kernel") : FERRY_OK;
}

static cudaError_t ask_capture(unsigned long long *id, cudaGraph_t *graph, queue *in) {
    enum cudaStreamCaptureStatus capture;
#if CUDART_VERSION >= 13000
    const cudaError_t error = cudaStreamGetCaptureInfo(in, &capture, id, graph, NULL, NULL, NULL);
#else
    const cudaError_t error = cudaStreamGetCaptureInfo_v2(in, &capture, id, graph, NULL, NULL);
#endif
    if (error || capture == cudaStreamCaptureStatusActive) return error;
    return cudaErrorStreamCaptureInvalidated;
}

ferry_status cuda_capture_id(device *self, uint64_t *id, queue *in) {
    (void)self;
    unsigned long long found = 0;
    const cudaError_t error = ask_capture(&found, NULL, in);
    *id = found;
    return cuda_status(error, "asking about a capture");
}

ferry_status cuda_on_graph_end(device *self, void (*function)(void *), void *user, queue *in) {
    (void)self;
    cudaGraph_t graph;
    cudaUserObject_t object;
    cudaError_t error = ask_capture(NULL, &graph, in);
    if (!error)
        error = cudaUserObjectCreate(&object, user, function, 1, cudaUserObjectNoDestructorSync);
    if (error)
        function(user);
    else if ((error = cudaGraphRetainUserObject(graph, object, 1, cudaGraphUserObjectMove)))
        cudaUserObjectRelease(object, 1);
    return cuda_status(error, "tying memory to a graph");
}

/* Copies and kernel launches, which are either queued or added to a recording. A recording is a
 * graph that is built node by node. Capturing a stream would be shorter, but while that lasts, any
 * other thread's wait for the device fails. */
#include "backend/cuda/device.h"
#include "backend/cuda/launchers.h"
#include "base/error.h"

/* Of the recording that this thread is making, if any. */
static _Thread_local cudaGraph_t graph;
static _Thread_local cudaGraphNode_t last_node;

ferry_status cuda_copy(device *self, void *to, const void *from, size_t bytes, queue *in) {
    (void)self;
    if (!graph)
        return cuda_status(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, in), "copying");
    cudaGraphNode_t before = last_node;
    return cuda_status(cudaGraphAddMemcpyNode1D(&last_node, graph, &before, before != NULL, to,
                                                from, bytes, cudaMemcpyDefault),
                       "copying");
}

int launch_or_record(const void *code, unsigned blocks, unsigned threads, void **arguments,
                     queue *in) {
    const struct cudaKernelNodeParams node = {.func = (void *)code,
                                              .gridDim = {blocks, 1, 1},
                                              .blockDim = {threads, 1, 1},
                                              .kernelParams = arguments};
    if (!graph) return cudaLaunchKernel(code, node.gridDim, node.blockDim, arguments, 0, in);
    cudaGraphNode_t before = last_node;
    return cudaGraphAddKernelNode(&last_node, graph, &before, before != NULL, &node);
}

ferry_status cuda_record(device *self, recording **made,
                         ferry_status (*queue_work)(void *user, queue *in), void *user) {
    CUcontext callers = switch_context(cuda(self)->context);
    last_node = NULL;
    ferry_status status = cuda_status(cudaGraphCreate(&graph, 0), "making a graph");
    if (!status) status = queue_work(user, NULL);
    if (!status)
        status = cuda_status(cudaGraphInstantiateWithFlags(made, graph, 0), "making a graph");
    if (status) *made = NULL;
    if (graph) cudaGraphDestroy(graph);
    graph = NULL;
    switch_context(callers);
    return status;
}

ferry_status cuda_replay(device *self, recording *work, queue *in) {
    CUcontext owner;
    if (driver.stream_context(in, &owner) || owner != cuda(self)->context)
        return FERRY_ERROR_UNSUPPORTED;
    return cuda_status(cudaGraphLaunch(work, in), "launching a graph");
}

void cuda_recording_destroy(device *self, recording *unused) {
    (void)self;
    cudaGraphExecDestroy(unused);
}

/* Every call among a caller's streams: its order in them, and what it does to a capture. */
#include "gpu.cuh"

#include <thread>

namespace {

constexpr long long MILLISECOND = 1500000; /* in clock cycles, roughly */

/* Holds its stream until the host opens the gate, and marks the gate if it tires of waiting. */
__global__ void wait_at(volatile int *gate) {
    for (const long long start = clock64(); !threadIdx.x && !*gate; __nanosleep(100000))
        if (clock64() - start > 1000 * MILLISECOND) *gate = -1;
    __syncthreads();
}

__global__ void flip(int *values, int count, long long delay) {
    for (const long long start = clock64(); clock64() - start < delay;) continue;
    for (int i = static_cast<int>(threadIdx.x); i < count; i += static_cast<int>(blockDim.x))
        values[i] = ~values[i];
}

/* The stream waits for something that this thread does only after the call, in a kernel that leaves
 * room for no other. */
void blocked_stream() {
    int processors, blocks;
    CHECK_CUDA(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
    CHECK_CUDA(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, wait_at, 256, 0));
    int *gate, blocked = 0;
    CHECK_CUDA(cudaHostAlloc(&gate, sizeof *gate, cudaHostAllocMapped));
    const cudaStream_t stream = new_stream(cudaStreamDefault);
    const auto behind_gate = [&](const trial *each, scene *stage) {
        if (each->traits & LOADS_CODE) trial_run(each, stage);
        trial_prepare(each, stage);
        *gate = 0;
        wait_at<<<processors * blocks, 256, 0, stream>>>(gate);
        const ferry_status status = each->call(stage);
        if (__atomic_exchange_n(gate, 1, __ATOMIC_SEQ_CST)) blocked += printf("  it blocked\n") > 0;
        CHECK_OK(status);
        each->verify(stage, status);
        CHECK_CUDA(cudaStreamSynchronize(stream));
    };
    /* A new context serves its first arrays in another way than later ones, so each trial gets one.
     */
    for_trials(0, stream, [&](const trial *each, scene *stage) {
        if (!(each->traits & NEVER_BLOCKS)) return;
        CHECK_OK(scene_clear(stage));
        ferry_shutdown();
        size_t bytes;
        const ferry_host rows = scene_host(stage, stage->old_rows);
        CHECK_OK(ferry_measure(&bytes, &rows, nullptr));
        behind_gate(each, stage);
    });
    scene large;
    scene_open(&large, 8 * LARGE_SCENE);
    large.options.stream = stream;
    printf("a large upload\n");
    for (int number = 0; number < 2; number++) behind_gate(trial_at(number), &large);
    CHECK_OK(scene_close(&large));
    CHECK_EQUAL(blocked, 0);
    CHECK_CUDA(cudaStreamDestroy(stream));
    CHECK_CUDA(cudaFreeHost(gate));
}

/* The array is wrong until a slow kernel in `busy` has run, which also spoils an early write. */
void order_after(cudaStream_t busy, cudaStream_t given) {
    for_trials(given ? HAS_NO_STREAM : 0, given, [&](const trial *each, scene *stage) {
        if (!stage->array) return;
        int *values = ferry_pointer(stage->array, int, 1);
        flip<<<1, 64, 0, busy>>>(values, stage->count, 0);
        CHECK_CUDA(cudaStreamSynchronize(busy));
        flip<<<1, 64, 0, busy>>>(values, stage->count, 2 * MILLISECOND);
        CHECK_OK(each->call(stage));
        if (!given) CHECK_CUDA(cudaStreamQuery(busy));
        each->verify(stage, FERRY_OK);
    });
}

void order() {
    const cudaStream_t blocking = new_stream(cudaStreamDefault);
    const cudaStream_t independent = new_stream(cudaStreamNonBlocking);
    for (cudaStream_t stream : {blocking, independent, cudaStreamPerThread, cudaStreamLegacy})
        order_after(stream, stream);
    order_after(independent, nullptr);
    CHECK_CUDA(cudaStreamDestroy(blocking));
    CHECK_CUDA(cudaStreamDestroy(independent));
}

/* The next upload would get the freed memory, if it were free too early. */
void free_while_running() {
    const cudaStream_t stream = new_stream(cudaStreamNonBlocking);
    const cudaStream_t other = new_stream(cudaStreamNonBlocking);
    scene stage;
    scene_open(&stage, MEDIUM_SCENE);
    stage.options.stream = other;
    const ferry_host rows = scene_host(&stage, stage.old_rows);
    for (cudaStream_t freed_on : {cudaStream_t{}, stream}) {
        ferry_array *doomed;
        CHECK_OK(ferry_upload(&doomed, &rows, nullptr));
        flip<<<1, 64, 0, stream>>>(ferry_pointer(doomed, int, 1), stage.count, 20 * MILLISECOND);
        CHECK_OK(ferry_free_on(doomed, freed_on));
        CHECK_OK(ferry_upload(&stage.made, &rows, &stage.options));
        verify_made_old(&stage, FERRY_OK);
    }
    CHECK_OK(scene_close(&stage));
    CHECK_CUDA(cudaStreamDestroy(stream));
    CHECK_CUDA(cudaStreamDestroy(other));
}

/* The capture is whole, and holds nothing of Ferry's. */
void end_empty_capture(cudaStream_t stream) {
    cudaGraph_t graph;
    size_t nodes;
    CHECK_CUDA(cudaStreamEndCapture(stream, &graph));
    CHECK_CUDA(cudaGraphGetNodes(graph, nullptr, &nodes));
    CHECK_EQUAL(nodes, 0);
    CHECK_CUDA(cudaGraphDestroy(graph));
}

void refuse_capture(cudaStream_t captured, cudaStream_t given) {
    for_trials(given ? HAS_NO_STREAM | CAPTURES : 0, given, [&](const trial *each, scene *stage) {
        CHECK_CUDA(cudaStreamBeginCapture(captured, cudaStreamCaptureModeGlobal));
        const ferry_status status = each->call(stage);
        if (each->traits & (IGNORES_DEVICE | (given ? ONLY_SHARES : 0)))
            CHECK(status == FERRY_OK || status == FERRY_ERROR_CAPTURE);
        else
            CHECK_FAILS(status, FERRY_ERROR_CAPTURE, "captured");
        end_empty_capture(captured);
        each->verify(stage, status);
        trial_run(each, stage);
    });
}

void replay(cudaStream_t stream) {
    for_trials(0, stream, [&](const trial *each, scene *stage) {
        if (!(each->traits & CAPTURES)) return;
        trial_run(each, stage);
        trial_prepare(each, stage);
        cudaGraph_t graph;
        cudaGraphExec_t ready;
        CHECK_CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
        CHECK_OK(each->call(stage));
        CHECK_CUDA(cudaStreamEndCapture(stream, &graph));
        CHECK_CUDA(cudaGraphInstantiateWithFlags(&ready, graph, 0));
        CHECK_CUDA(cudaGraphDestroy(graph));
        CHECK_CUDA(cudaGraphLaunch(ready, stream));
        CHECK_CUDA(cudaGraphExecDestroy(ready));
        each->verify(stage, FERRY_OK);
    });
}

void capture() {
    const cudaStream_t blocking = new_stream(cudaStreamDefault);
    const cudaStream_t independent = new_stream(cudaStreamNonBlocking);
    ferry_shutdown(); /* so that the first call has yet to make its context */
    refuse_capture(independent, independent);
    refuse_capture(blocking, nullptr);
    for (cudaStream_t stream : {blocking, independent, cudaStreamPerThread}) replay(stream);
    CHECK_CUDA(cudaStreamDestroy(blocking));
    CHECK_CUDA(cudaStreamDestroy(independent));
}

/* A global capture forbids allocations on every thread, unless they ask to be left out of it. */
void capture_on_another_thread() {
    const cudaStream_t captured = new_stream(cudaStreamNonBlocking);
    const cudaStream_t own = new_stream(cudaStreamNonBlocking);
    ferry_shutdown();
    for_trials(HAS_NO_STREAM, own, [&](const trial *each, scene *stage) {
        CHECK_CUDA(cudaStreamBeginCapture(captured, cudaStreamCaptureModeGlobal));
        std::thread([&] { CHECK_OK(each->call(stage)); }).join();
        end_empty_capture(captured);
        each->verify(stage, FERRY_OK);
    });
    CHECK_CUDA(cudaStreamDestroy(captured));
    CHECK_CUDA(cudaStreamDestroy(own));
}

/* CUDA cannot be asked whether a non-blocking stream is being captured, and a wait for the whole
 * device then fails. That must be a clear error, from which Ferry recovers. */
void unseen_capture() {
    const cudaStream_t captured = new_stream(cudaStreamNonBlocking);
    for_trials(IGNORES_DEVICE, nullptr, [&](const trial *each, scene *stage) {
        CHECK_CUDA(cudaStreamBeginCapture(captured, cudaStreamCaptureModeGlobal));
        const ferry_status status = each->call(stage);
        if (status) CHECK_FAILS(status, FERRY_ERROR_CAPTURE, "captur");
        cudaGraph_t graph;
        const cudaError_t ended = cudaStreamEndCapture(captured, &graph);
        CHECK(status || ended == cudaSuccess);
        if (ended == cudaSuccess) CHECK_CUDA(cudaGraphDestroy(graph));
        cudaGetLastError();
        each->verify(stage, status);
    });
    CHECK_CUDA(cudaStreamDestroy(captured));
}

} // namespace

int main(int argc, char **argv) {
    run_scenarios(argc, argv,
                  {{"blocked_stream", blocked_stream},
                   {"order", order},
                   {"free_while_running", free_while_running},
                   {"capture", capture},
                   {"capture_on_another_thread", capture_on_another_thread},
                   {"unseen_capture", unseen_capture}});
    return test_finish();
}

#include "fixtures.h"

#include "backend/backend.h"
#include "late_backend.h"

#include <unistd.h>

#ifdef FERRY_WITH_CUDA
#include <cuda_runtime_api.h>
#define CUDA(call) CHECK_EQUAL(call, cudaSuccess)
#else
#define CUDA(call) test_skip("built without CUDA")
#endif

void *host_allocate(int64_t count, size_t size) {
    void *memory = calloc((size_t)(count ? count : 1), size);
    CHECK(memory != NULL);
    return memory;
}

static void *allocate(size_t bytes, bool pinned) {
    void *memory = NULL;
    if (!bytes) bytes = 1;
    if (test_backend_is("late")) return late_allocate(bytes, pinned);
    if (test_backend_is("cuda"))
        CUDA(pinned ? cudaMallocHost(&memory, bytes) : cudaMalloc(&memory, bytes));
    else
        CHECK(!posix_memalign(&memory, 256, bytes));
    return memory;
}

static void release(void *memory, bool pinned) {
    (void)pinned;
    if (test_backend_is("cuda"))
        CUDA(pinned ? cudaFreeHost(memory) : cudaFree(memory));
    else
        (test_backend_is("late") ? late_free : free)(memory);
}

void *gpu_allocate(size_t bytes) {
    return allocate(bytes, false);
}

void *device_copy_of(const void *host, size_t bytes) {
    void *copy = gpu_allocate(bytes);
    test_write_device(copy, host, bytes);
    return copy;
}

void gpu_free(void *memory) {
    release(memory, false);
}

void *pinned_allocate(size_t bytes) {
    return allocate(bytes, true);
}

void pinned_free(void *memory) {
    release(memory, true);
}

void *host_copy_of(const void *on_device, size_t bytes) {
    void *copy = host_allocate((int64_t)bytes, 1);
    test_read_device(copy, on_device, bytes);
    return copy;
}

bool device_equals(const void *on_device, const void *host, size_t bytes) {
    void *copy = host_copy_of(on_device, bytes);
    const bool equal = !bytes || memcmp(copy, host, bytes) == 0;
    free(copy);
    return equal;
}

void *device_pointer_at(const void *table, int64_t index) {
    void *entry;
    test_read_device(&entry, (void *)((uintptr_t)table + (uintptr_t)index * sizeof entry),
                     sizeof entry);
    return entry;
}

struct CUstream_st *stream_create(void) {
    struct CUstream_st *stream = NULL;
    if (test_backend_is("late")) return late_stream_create();
    if (test_backend_is("cuda")) CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

void stream_wait(struct CUstream_st *stream) {
    if (test_backend_is("late") && stream) late_stream_wait(stream);
    if (test_backend_is("cuda")) CUDA(cudaStreamSynchronize(stream));
}

void stream_copy(struct CUstream_st *stream, void *to, const void *from, size_t bytes) {
    if (test_backend_is("late")) CHECK_OK(late_backend.copy(NULL, to, from, bytes, stream));
    if (test_backend_is("cuda")) CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream));
}

void capture_begin(struct CUstream_st *stream) {
    if (test_backend_is("late")) late_capture_begin(stream);
    if (test_backend_is("cuda")) CUDA(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
}

struct CUgraphExec_st *capture_end(struct CUstream_st *stream) {
    struct CUgraphExec_st *graph = NULL;
    struct CUgraph_st *captured = NULL;
    if (test_backend_is("late")) graph = late_capture_end(stream);
    if (test_backend_is("cuda")) CUDA(cudaStreamEndCapture(stream, &captured));
    if (captured) CUDA(cudaGraphInstantiateWithFlags(&graph, captured, 0));
    if (captured) CUDA(cudaGraphDestroy(captured));
    return graph;
}

void graph_launch(struct CUgraphExec_st *graph, struct CUstream_st *stream) {
    if (test_backend_is("late")) CHECK_OK(late_backend.replay(NULL, graph, stream));
    if (test_backend_is("cuda")) CUDA(cudaGraphLaunch(graph, stream));
}

void graph_destroy(struct CUgraphExec_st *graph) {
    if (test_backend_is("late")) late_backend.recording_destroy(NULL, graph);
    if (test_backend_is("cuda")) CUDA(cudaGraphExecDestroy(graph));
}

void stream_destroy(struct CUstream_st *stream) {
    stream_wait(stream);
    if (test_backend_is("late")) late_stream_destroy(stream);
    if (test_backend_is("cuda")) CUDA(cudaStreamDestroy(stream));
}

typedef struct late_copy {
    void *to;
    const void *from;
    size_t bytes;
} late_copy;

static void run_late_copy(void *argument) {
    const late_copy *copy = argument;
    memcpy(copy->to, copy->from, copy->bytes);
    free(argument);
}

__attribute__((unused)) static void doze(void *unused) {
    (void)unused;
    usleep(15000);
}

void stream_copy_slowly(struct CUstream_st *stream, void *to, const void *from, size_t bytes) {
    if (test_backend_is("cuda")) {
        CUDA(cudaLaunchHostFunc(stream, doze, NULL));
        CUDA(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDeviceToDevice, stream));
        return;
    }
    late_copy *copy = host_allocate(1, sizeof *copy);
    *copy = (late_copy){to, from, bytes};
    if (test_backend_is("late"))
        late_stream_call(stream, run_late_copy, copy);
    else
        run_late_copy(copy);
}

int_rows rows_make(uint64_t seed, int64_t count, int shortest, int longest) {
    int_rows rows = {host_allocate(count, sizeof(int *)), host_allocate(count, sizeof(int)), count,
                     0};
    for (int64_t i = 0; i < count; i++) {
        rows.total += rows.lengths[i] = (int)test_between(&seed, shortest, longest);
        if (rows.lengths[i]) rows.data[i] = host_allocate(rows.lengths[i], sizeof(int));
    }
    rows_write(&rows, 0);
    return rows;
}

void rows_free(int_rows *rows) {
    for (int64_t i = 0; i < rows->count; i++) free(rows->data[i]);
    free(rows->data);
    free(rows->lengths);
}

ferry_host rows_host(const int_rows *rows) {
    return ferry_jagged(rows->data, rows->count, rows->lengths);
}

int rows_value(int64_t i, int64_t j, int edition) {
    return (int)(((uint32_t)i * 1000003U + (uint32_t)j) * 2654435761U + (uint32_t)edition);
}

void rows_write(const int_rows *rows, int edition) {
    for (int64_t i = 0; i < rows->count; i++)
        for (int j = 0; j < rows->lengths[i]; j++) rows->data[i][j] = rows_value(i, j, edition);
}

bool rows_hold(const int_rows *rows, int edition) {
    for (int64_t i = 0; i < rows->count; i++)
        for (int j = 0; j < rows->lengths[i]; j++)
            if (rows->data[i][j] != rows_value(i, j, edition)) return false;
    return true;
}

static int *pack(const int_rows *rows, int edition) {
    int *packed = host_allocate(rows->total, sizeof *packed), *next = packed;
    for (int64_t i = 0; i < rows->count; i++)
        for (int j = 0; j < rows->lengths[i]; j++) *next++ = rows_value(i, j, edition);
    return packed;
}

int *rows_on_device(const int_rows *rows, int edition) {
    int *packed = pack(rows, edition);
    int *copy = device_copy_of(packed, (size_t)rows->total * sizeof *packed);
    free(packed);
    return copy;
}

bool packed_holds(const void *on_device, const int_rows *rows, int edition) {
    int *packed = pack(rows, edition);
    const bool equal = device_equals(on_device, packed, (size_t)rows->total * sizeof *packed);
    free(packed);
    return equal;
}

ferry_counters counters_since(const ferry_context *context, ferry_counters before) {
    ferry_counters now = ferry_counters_of(context);
    now.allocations -= before.allocations;
    now.frees -= before.frees;
    now.copies -= before.copies;
    now.bytes_sent -= before.bytes_sent;
    now.bytes_received -= before.bytes_received;
    return now;
}

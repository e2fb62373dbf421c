/* Exports beside a caller's streams. */
#include "samples.h"

#include <cuda_runtime.h>

/* It lasts some 20 ms, far longer than an export. */
static __global__ void write_late(int *values) {
    for (int i = 0; i < 200; i++) __nanosleep(100000);
    *values = 9;
}

static void signals_when_the_stream_is_done(cudaStream_t stream, int64_t width) {
    ferry_options options = FERRY_DEFAULTS;
    options.width = width;
    ferry_array *array = upload_three_rows(&options);
    write_late<<<1, 1, 0, stream>>>(static_cast<int *>(ferry_values(array)));
    options.stream = stream;
    ArrowDeviceArray exported;
    CHECK_OK(ferry_to_arrow_device(nullptr, &exported, array, &options));
    CHECK(exported.sync_event != nullptr);
    CHECK_EQUAL(cudaEventSynchronize(*static_cast<cudaEvent_t *>(exported.sync_event)), 0);
    CHECK_HOLDS(exported.array.children[0]->buffers[1], int, 9, 2, 3, 4, 5);
    CHECK_OK(ferry_free(array));
    exported.array.release(&exported.array);
}

static void waits_without_a_stream(cudaStream_t stream) {
    ferry_array *array = upload_three_rows(nullptr);
    write_late<<<1, 1, 0, stream>>>(static_cast<int *>(ferry_values(array)));
    DLManagedTensorVersioned *values;
    CHECK_OK(ferry_to_dlpack(&values, array, nullptr));
    CHECK_HOLDS(values->dl_tensor.data, int, 9, 2);
    CHECK_OK(ferry_free(array));

    /* The deleter knows nothing of the consumer's streams, and so waits for them all. */
    write_late<<<1, 1, 0, stream>>>(static_cast<int *>(values->dl_tensor.data));
    values->deleter(values);
    CHECK_EQUAL(cudaStreamQuery(stream), cudaSuccess);
}

/* A garbage collector may call a deleter at any time. */
static void postpones_a_free_during_capture() {
    DLManagedTensorVersioned *tensors[2];
    for (DLManagedTensorVersioned *&tensor : tensors) {
        ferry_array *array = upload_three_rows(nullptr);
        CHECK_OK(ferry_to_dlpack(&tensor, array, nullptr));
        CHECK_OK(ferry_free(array));
    }
    cudaStream_t stream;
    cudaGraph_t graph;
    CHECK_EQUAL(cudaStreamCreate(&stream), 0);
    CHECK_EQUAL(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal), 0);
    tensors[0]->deleter(tensors[0]);
    CHECK_EQUAL(cudaStreamEndCapture(stream, &graph), 0);
    tensors[1]->deleter(tensors[1]);
    CHECK_EQUAL(ferry_counters_of(nullptr).device_bytes, 0);
    CHECK_EQUAL(cudaGraphDestroy(graph), 0);
    CHECK_EQUAL(cudaStreamDestroy(stream), 0);
}

static DLManagedTensorVersioned managed_tensor(void *data, int64_t *length, uint8_t bits) {
    DLManagedTensorVersioned tensor = {};
    tensor.version.major = 1;
    tensor.dl_tensor.data = data;
    tensor.dl_tensor.device.device_type = kDLCUDAManaged;
    tensor.dl_tensor.ndim = 1;
    tensor.dl_tensor.dtype = {kDLInt, bits, 1};
    tensor.dl_tensor.shape = length;
    return tensor;
}

static void imports_managed_memory(cudaStream_t stream) {
    int *numbers;
    int64_t *starts, three = 3;
    CHECK_EQUAL(cudaMallocManaged(&numbers, 3 * sizeof *numbers), 0);
    CHECK_EQUAL(cudaMallocManaged(&starts, 3 * sizeof *starts), 0);
    for (int i = 0; i < 3; i++) numbers[i] = i + 1;
    for (int64_t i = 0; i < 3; i++) starts[i] = i * (i + 1) / 2;
    DLManagedTensorVersioned values = managed_tensor(numbers, &three, 32),
                             offsets = managed_tensor(starts, &three, 64);
    write_late<<<1, 1, 0, stream>>>(numbers);
    ferry_array *array;
    CHECK_OK(ferry_from_dlpack(&array, &values, &offsets, nullptr));
    CHECK(ferry_values(array) == numbers);
    CHECK_EQUAL(ferry_info_of(array).backend, FERRY_BACKEND_CUDA);
    int first[1] = {}, last[2] = {}, *rows[] = {first, last}, lengths[] = {1, 2};
    const ferry_host host = ferry_jagged(rows, 2, lengths);
    CHECK_OK(ferry_download(&host, array, nullptr));
    CHECK(first[0] == 9 && last[0] == 2 && last[1] == 3);
    CHECK_OK(ferry_free(array));
    CHECK_EQUAL(cudaFree(numbers), 0);
    CHECK_EQUAL(cudaFree(starts), 0);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    cudaStream_t stream;
    CHECK_EQUAL(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking), 0);
    signals_when_the_stream_is_done(stream, 0);
    signals_when_the_stream_is_done(stream, 4);
    waits_without_a_stream(stream);
    postpones_a_free_during_capture();
    imports_managed_memory(stream);
    CHECK_EQUAL(cudaStreamDestroy(stream), 0);
    return test_finish();
}

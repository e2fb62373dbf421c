/* What programs do with CUDA beyond the runtime's defaults: contexts of their own, reserved
 * addresses, registered and managed memory. */
#include "fixtures.h"

#include <cuda.h>
#include <cuda_runtime.h>
#include <dlfcn.h>
#include <ferry/kernel.h>
#include <vector>

#define CHECK_CUDA(call) CHECK_EQUAL(call, 0)

/* Looked up at run time, so that the test loads, and skips, where there is no driver. */
static void *find_driver_call(const char *name) {
    void *address = nullptr;
#if CUDART_VERSION >= 12050
    CHECK_CUDA(cudaGetDriverEntryPointByVersion(name, &address, CUDA_VERSION, cudaEnableDefault));
#else
    CHECK_CUDA(cudaGetDriverEntryPoint(name, &address, cudaEnableDefault));
#endif
    CHECK(address != nullptr);
    return address;
}
#define DRIVER(name, ...)                                                                          \
    CHECK_CUDA(reinterpret_cast<decltype(&name)>(find_driver_call(#name))(__VA_ARGS__))

static __device__ int *bound;

static __global__ void add_slowly(int *values, int count) {
    for (const long long start = clock64(); clock64() - start < 20000000;) continue;
    for (int i = static_cast<int>(threadIdx.x); i < count; i += static_cast<int>(blockDim.x))
        (values ? values : bound)[i] += 1;
}

FERRY_KERNEL(add_ten, (i), (int *)values) {
    values[i] += 10;
}

static void check_all_are(const std::vector<int> &values, int expected) {
    for (const int value : values) CHECK_EQUAL(value, expected);
}

/* `stream` is where the kernels go, and `options` say how Ferry is to follow them. */
static void quick_start(int count, cudaStream_t stream, const ferry_options *options) {
    std::vector<int> values(count, 1), back(count);
    const ferry_host host = ferry_dense1(values.data(), count),
                     to = ferry_dense1(back.data(), count);
    ferry_array *array;
    ferry_task *up, *down;
    CHECK_OK(ferry_upload(&array, &host, options));
    CHECK_OK(ferry_bind(bound, array, options));
    add_slowly<<<1, 256, 0, stream>>>(nullptr, count);
    CHECK_OK(ferry_for_each(array, add_ten(ferry_pointer(array, int, 1)), options));
    CHECK_OK(ferry_download(&host, array, options));
    check_all_are(values, 12);

    add_slowly<<<1, 256, 0, stream>>>(ferry_pointer(array, int, 1), count);
    CHECK_OK(ferry_refresh_async(&up, array, &host, options));
    add_slowly<<<1, 256, 0, stream>>>(ferry_pointer(array, int, 1), count);
    CHECK_OK(ferry_download_async(&down, &to, array, options));
    add_slowly<<<1, 256, 0, stream>>>(ferry_pointer(array, int, 1), count);
    CHECK_OK(ferry_wait(down));
    CHECK_OK(ferry_wait(up));
    check_all_are(back, 13);

    ferry_item item = {};
    item.host = to;
    item.array = array;
    ferry_pinned *pinned;
    CHECK_OK(ferry_pin(&pinned, &item, 1, options));
    CHECK_OK(ferry_push(pinned, options));
    add_slowly<<<1, 256, 0, stream>>>(ferry_pointer(array, int, 1), count);
    CHECK_OK(ferry_pull(pinned, options));
    CHECK_OK(ferry_pin_wait(pinned, options));
    check_all_are(back, 14);
    CHECK_OK(ferry_unpin(pinned));
    CHECK_OK(ferry_free_on(array, stream));
    CHECK_CUDA(cudaDeviceSynchronize());
    CHECK_CUDA(cudaGetLastError());
}

static void quick_starts(cudaStream_t stream) {
    ferry_options in_stream = FERRY_DEFAULTS;
    in_stream.stream = stream;
    for (const int count : {1000, 3 << 20}) {
        quick_start(count, nullptr, nullptr);
        quick_start(count, stream, &in_stream);
    }
}

/* Ferry keeps nothing of a context that the program may destroy. */
static void own_contexts() {
    for (int round = 0; round < 2; round++) {
        CUcontext own, current;
        /* The first form of this call is the one that every toolkit has. */
        using create_context = CUresult(CUcontext *, unsigned, CUdevice);
        CHECK_CUDA(reinterpret_cast<create_context *>(
            dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuCtxCreate_v2"))(&own, 0, 0));
        cudaStream_t stream;
        CHECK_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
        quick_starts(stream);
        DRIVER(cuCtxGetCurrent, &current);
        CHECK(current == own);
        DRIVER(cuCtxDestroy, own);
    }
    CHECK_CUDA(cudaSetDevice(0));
    quick_starts(cudaStreamPerThread);
}

static void green_contexts() {
#if CUDA_VERSION >= 12050
    CUdevResource all, part;
    CUdevResourceDesc description;
    CUgreenCtx green;
    CUcontext as_context;
    CUstream stream;
    unsigned groups = 1;
    DRIVER(cuDeviceGetDevResource, 0, &all, CU_DEV_RESOURCE_TYPE_SM);
    DRIVER(cuDevSmResourceSplitByCount, &part, &groups, &all, nullptr, 0, 8);
    DRIVER(cuDevResourceGenerateDesc, &description, &part, 1);
    DRIVER(cuGreenCtxCreate, &green, description, 0, CU_GREEN_CTX_DEFAULT_STREAM);
    DRIVER(cuGreenCtxStreamCreate, &stream, green, CU_STREAM_NON_BLOCKING, 0);
    quick_starts(stream);
    DRIVER(cuCtxFromGreenCtx, &as_context, green);
    DRIVER(cuCtxSetCurrent, as_context);
    quick_starts(stream);
    CHECK_CUDA(cudaSetDevice(0));
    CHECK_CUDA(cudaStreamDestroy(stream));
    DRIVER(cuGreenCtxDestroy, green);
#endif
}

/* Two mappings in a row take one copy, as PyTorch's expandable segments need; a hole does not. */
static void reserved_addresses() {
    constexpr size_t PAGE = 2 << 20;
    CUdeviceptr first;
    DRIVER(cuMemAddressReserve, &first, 4 * PAGE, 0, 0, 0);
    CUmemAllocationProp properties = {};
    properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
    const CUmemAccessDesc access = {properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
    for (const size_t page : {0, 1, 3}) {
        CUmemGenericAllocationHandle handle;
        DRIVER(cuMemCreate, &handle, PAGE, &properties, 0);
        DRIVER(cuMemMap, first + page * PAGE, PAGE, 0, handle, 0);
        DRIVER(cuMemSetAccess, first + page * PAGE, PAGE, &access, 1);
    }
    std::vector<char> bytes(4 * PAGE, 7);
    void *memory = reinterpret_cast<void *>(first);
    CHECK_OK(ferry_memcpy(memory, bytes.data(), 2 * PAGE, nullptr));
    CHECK(device_equals(memory, bytes.data(), 2 * PAGE));
    CHECK_FAILS(ferry_memcpy(memory, bytes.data(), 4 * PAGE, nullptr), FERRY_ERROR_ARGUMENT,
                "and 4194304 are there");
}

static void edges_of_registered_memory() {
    constexpr int64_t HALF = 1 << 20;
    std::vector<char> bytes(3 * HALF), back(HALF);
    for (size_t i = 0; i < bytes.size(); i++) bytes[i] = static_cast<char>(i % 251);
    for (const int64_t at : {int64_t{0}, HALF}) CHECK_CUDA(cudaHostRegister(&bytes[at], HALF, 0));
    for (const int64_t edge : {HALF, 2 * HALF})
        for (int64_t count = 1024; count <= HALF; count *= 4) {
            const ferry_host host = ferry_dense1(&bytes[edge - count / 2], count);
            ferry_array *array;
            CHECK_OK(ferry_upload(&array, &host, nullptr));
            CHECK(device_equals(ferry_values(array), host.root, count));
            CHECK_OK(ferry_download(&host, array, nullptr));
            CHECK_OK(ferry_free(array));
        }
    for (const int64_t at : {int64_t{0}, HALF}) CHECK_CUDA(cudaHostUnregister(&bytes[at]));
}

static void managed_memory() {
    constexpr int COUNT = 1000;
    ferry_options options = FERRY_DEFAULTS;
    options.stream = stream_create();
    int *managed;
    CHECK_CUDA(cudaMallocManaged(&managed, COUNT * sizeof(int)));
    memset(managed, 0, COUNT * sizeof(int));
    std::vector<int> back(COUNT);
    const ferry_host host = ferry_dense1(managed, COUNT), to = ferry_dense1(back.data(), COUNT);
    ferry_array *copy, *wrapped;
    add_slowly<<<1, 256, 0, options.stream>>>(managed, COUNT);
    CHECK_OK(ferry_upload(&copy, &host, &options));
    CHECK_OK(ferry_download(&to, copy, &options));
    check_all_are(back, 1);
    CHECK_OK(ferry_wrap(&wrapped, &host, &options));
    CHECK_OK(ferry_for_each(wrapped, add_ten(ferry_pointer(wrapped, int, 1)), &options));
    CHECK_OK(ferry_memcpy(back.data(), managed, COUNT * sizeof(int), &options));
    check_all_are(back, 11);
    CHECK_OK(ferry_free(wrapped));
    CHECK_OK(ferry_free(copy));
    CHECK_CUDA(cudaFree(managed));
    stream_destroy(options.stream);
}

/* The first array is of the same kind as the hundredth. */
static void memory_has_one_kind(ferry_memory kind) {
    ferry_context_options settings = FERRY_DEFAULTS;
    settings.memory = kind;
    ferry_options options = FERRY_DEFAULTS;
    options.context = test_context(&settings);
    const ferry_host shape = ferry_dense1(static_cast<int *>(nullptr), 64);
    ferry_array *arrays[100];
    for (ferry_array *&array : arrays) {
        cudaIpcMemHandle_t handle;
        CHECK_OK(ferry_create(&array, &shape, &options));
        CHECK_EQUAL(!cudaIpcGetMemHandle(&handle, ferry_values(array)), kind == FERRY_MEMORY_PLAIN);
        cudaGetLastError();
    }
    for (ferry_array *array : arrays) CHECK_OK(ferry_free(array));
    ferry_context_destroy(options.context);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    own_contexts();
    green_contexts();
    reserved_addresses();
    edges_of_registered_memory();
    managed_memory();
    memory_has_one_kind(FERRY_MEMORY_POOL);
    memory_has_one_kind(FERRY_MEMORY_PLAIN);
    return test_finish();
}

#include "device.hpp"

#include <cstdlib>
#include <cstring>
#include <omp.h>

#ifdef BENCH_WITH_CUDA
#include <cuda_runtime_api.h>
/* Makes the call, and is true, if the benchmark runs on the GPU. */
#define ON_GPU(call) (on_gpu() && (check_cuda(call), true))
#else
#define ON_GPU(call) false
#endif

namespace {

struct kept_block {
    memory kind;
    void *first = nullptr;
    int64_t room = 0;

    /* It doubles, since pinning takes far longer than most cases. */
    char *reserve(int64_t bytes) {
        if (bytes <= room) return static_cast<char *>(first);
        release(kind, first);
        for (room = 1 << 20; room < bytes;) room *= 2;
        first = allocate(kind, room);
        return static_cast<char *>(first);
    }
};

} // namespace

void use_any_backend() {
    ferry_context_options options = {};
    options.backend = FERRY_BACKEND_ANY;
    ferry_configure(&options);
}

bool on_gpu() {
    static const bool is_cuda =
        ferry::array(std::vector<int>(1)).info().backend == FERRY_BACKEND_CUDA;
    return is_cuda;
}

std::string machine() {
    using std::to_string;
    const std::string cores = to_string(omp_get_num_procs()) + " cores";
#ifdef BENCH_WITH_CUDA
    static cudaDeviceProp gpu;
    if (*gpu.name || ON_GPU(cudaGetDeviceProperties(&gpu, 0)))
        return gpu.name + (", CUDA " + to_string(CUDART_VERSION / 1000)) + "." +
               to_string(CUDART_VERSION % 1000 / 10) + ", " + cores;
#endif
    return "the CPU backend, " + cores;
}

void check_cuda(int status) {
    if (status) throw std::runtime_error("a CUDA call returned " + std::to_string(status));
}

void *allocate(memory kind, int64_t bytes) {
    void *block = nullptr;
    if (kind == memory::device && ON_GPU(cudaMalloc(&block, bytes))) return block;
    if (kind == memory::pinned && ON_GPU(cudaMallocHost(&block, bytes))) return block;
    block = malloc(bytes);
    if (!block) throw std::bad_alloc();
    return block;
}

void release(memory kind, void *block) {
    if (kind == memory::device && ON_GPU(cudaFree(block))) return;
    if (kind == memory::pinned && ON_GPU(cudaFreeHost(block))) return;
    free(block);
}

char *scratch(memory kind, int64_t bytes) {
    static kept_block blocks[] = {{memory::heap}, {memory::pinned}, {memory::device}};
    return blocks[static_cast<int>(kind)].reserve(bytes);
}

char *staging_for(char *device, memory kind, int64_t bytes) {
    return on_gpu() ? scratch(kind, bytes) : device;
}

void queue_copy(void *to, const void *from, int64_t bytes, [[maybe_unused]] CUstream_st *stream) {
    if (ON_GPU(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream))) return;
    if (to != from) memcpy(to, from, bytes);
}

void wait_for([[maybe_unused]] CUstream_st *stream) {
    (void)ON_GPU(cudaStreamSynchronize(stream));
}

void copy_and_wait(void *to, const void *from, int64_t bytes) {
    queue_copy(to, from, bytes);
    wait_for();
}

void set_on_device(void *first, int byte, int64_t bytes) {
    if (!ON_GPU(cudaMemset(first, byte, bytes))) memset(first, byte, bytes);
    wait_for();
}

CUstream_st *side_stream() {
    static CUstream_st *stream;
    if (!stream) (void)ON_GPU(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    return stream;
}

const void *fetch(const void *first, int64_t bytes) {
    static kept_block fetched = {memory::pinned};
    if (!on_gpu()) return first;
    copy_and_wait(fetched.reserve(bytes), first, bytes);
    return fetched.first;
}

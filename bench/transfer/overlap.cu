/* An upload on one stream beside a kernel on another that fills the GPU and lasts as long. */
#include "sample.h"

#include <algorithm>

namespace {

constexpr int THREADS = 1024;

/* Every block stays until the end, so no multiprocessor comes free before that. */
__global__ void occupy(long long cycles) {
    const long long start = clock64();
    while (clock64() - start < cycles) continue;
}

struct overlap {
    ferry_host host;
    ferry_options options;
    ferry_array *array;
    cudaStream_t busy;
    int blocks;
    long long cycles;
    bool with_kernel, with_upload;
};

void run(void *user) {
    overlap &job = *static_cast<overlap *>(user);
    if (job.with_kernel) occupy<<<job.blocks, THREADS, 0, job.busy>>>(job.cycles);
    if (job.with_upload) BENCH_OK(ferry_upload(&job.array, &job.host, &job.options));
    BENCH_CHECK(cudaDeviceSynchronize() == cudaSuccess && cudaGetLastError() == cudaSuccess);
}

void free_array(void *user) {
    overlap &job = *static_cast<overlap *>(user);
    BENCH_OK(ferry_free(job.array));
    job.array = nullptr;
}

double time_parts(overlap &job, bool with_kernel, bool with_upload) {
    job.with_kernel = with_kernel;
    job.with_upload = with_upload;
    return bench_time({run, &job, free_array, nullptr, 0.1});
}

} // namespace

int main(int argc, char **argv) {
    bench_start("overlap", argc, argv);
    if (!bench_on_gpu() || !bench_case("256 MB beside a kernel that fills the GPU"))
        return bench_finish();
    recipe how = {};
    how.bytes = LARGE_BYTES;
    how.shortest = 58;
    how.longest = 1211;
    sample rows = sample_make(how);
    overlap job = {};
    job.host = sample_host(&rows);
    cudaDeviceProp device;
    BENCH_CHECK(cudaGetDeviceProperties(&device, 0) == cudaSuccess);
    BENCH_CHECK(cudaStreamCreateWithFlags(&job.busy, cudaStreamNonBlocking) == cudaSuccess);
    BENCH_CHECK(cudaStreamCreateWithFlags(&job.options.stream, cudaStreamNonBlocking) ==
                cudaSuccess);
    job.blocks = device.multiProcessorCount * (device.maxThreadsPerMultiProcessor / THREADS);

    const double upload = bench_report("upload alone", rows.bytes, time_parts(job, false, true));
    job.cycles = 10000000;
    job.cycles = static_cast<long long>(static_cast<double>(job.cycles) * upload /
                                        time_parts(job, true, false));
    const double kernel = bench_report("kernel alone", rows.bytes, time_parts(job, true, false));
    const double both = bench_report("together", rows.bytes, time_parts(job, true, true));
    sample_check_device(&rows, ferry_values(job.array));
    bench_at_most("together, over the longer alone", both / std::max(upload, kernel), 1.25);
    free_array(&job);
    sample_free(&rows);
    return bench_finish();
}

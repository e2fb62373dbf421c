/* Transfers on a host or a GPU that others are using. Times are means, so that every stall counts.
 */
#include "child.hpp"
#include "device.hpp"
#include "transfers.hpp"

#include <optional>

namespace {

__global__ void spin(long long cycles) {
    for (const long long start = clock64(); clock64() - start < cycles;) continue;
}

/* About this many milliseconds, with no room for any other kernel. */
void fill_device(int milliseconds, cudaStream_t stream) {
    int processors, blocks;
    check_cuda(cudaDeviceGetAttribute(&processors, cudaDevAttrMultiProcessorCount, 0));
    check_cuda(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, spin, 256, 0));
    spin<<<processors * blocks, 256, 0, stream>>>(milliseconds * 1700000LL);
}

const role busy_core("busy core", [] {
    say_ready();
    for (volatile bool is_busy = true; is_busy;) continue;
});

const role busy_device("busy device", [] {
    check_cuda(cudaFree(nullptr));
    for (say_ready();; wait_for())
        for (int i = 0; i < 10; i++) fill_device(5, nullptr);
});

const role ferry_loop("ferry loop", [] {
    sample data = rows_of(scaled(64 * MB));
    const ferry_host host = data.host();
    ferry::array<int, 2> array(host);
    for (say_ready();; array.download(host)) array.refresh(host);
});

void time_beside(const std::string &whom, const role &part, int count) {
    std::optional<neighbours> others;
    for (const int64_t megabytes : {1, 8, 64, 256})
        run_case("beside " + whom + ": " + std::to_string(megabytes) + " MB", [&] {
            const sample data = rows_of(scaled(megabytes * MB));
            if (!others) others.emplace(part, count);
            use_means();
            time_ferry(data);
            time_pageable(data.bytes(), megabytes < 64 ? NO_SLOWER : 2);
        });
}

/* How long the call takes to return, behind a kernel in its own stream and with none. */
void time_blocked(int64_t bytes) {
    const sample data = rows_of(bytes);
    const ferry_host host = data.host();
    ferry_options options = {};
    options.layout = FERRY_PADDED;
    options.stream = side_stream();
    for (const bool is_behind : {true, false}) {
        ferry::array<int, 2> array;
        const auto on_device = [&] {
            wait_for(options.stream);
            return data.on_device([&] { return ferry_values(array); },
                                  array.info().leading_dimension);
        };
        const auto prepare = [&] {
            array = {}; /* which waits, so both calls find the threads asleep */
            fill_device(5, options.stream);
            if (!is_behind) wait_for(options.stream);
        };
        measure(is_behind ? FERRY : method{"idle", 1 / 1.5}, data.bytes(),
                {[&] { array = ferry::array<int, 2>(host, options); },
                 {[&] { on_device().spoil(); }, [&] { return on_device().is_right(); }},
                 prepare});
    }
}

const table shared([] {
    if (!on_gpu()) return;
    time_beside("busy processes", busy_core, core_count());
    time_beside("other kernels", busy_device, 1);
    time_beside("three Ferry processes", ferry_loop, 3);
    run_case("behind a kernel: 1 MB", [] { time_blocked(MB); });
    run_case("behind a kernel: 64 MB", [] { time_blocked(scaled(64 * MB)); });
});

} // namespace

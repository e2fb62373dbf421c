/* Row sums of ints, beside CUB and the two kernels that people write. Every time includes the wait,
 * and Ferry's also the allocation of its result. */
#include "device.hpp"
#include "sample.hpp"

#include <algorithm>
#include <cub/device/device_segmented_reduce.cuh>
#include <ferry/ops.h>
#include <numeric>

namespace {

constexpr int BLOCK_THREADS = 256, WARP_THREADS = 32;
constexpr double WITHIN_A_TENTH = 1 / 1.1;

/* `Team` threads sum each row: one, or a warp. */
template <int Team>
__global__ void sum_rows(int64_t *sums, const int *__restrict__ values,
                         const int64_t *__restrict__ offsets, int64_t rows) {
    const int64_t row = (blockIdx.x * int64_t{BLOCK_THREADS} + threadIdx.x) / Team;
    if (row >= rows) return;
    const int lane = threadIdx.x % Team;
    const int *first = values + offsets[row];
    const int length = static_cast<int>(offsets[row + 1] - offsets[row]);
    long long sum = 0;
#pragma unroll 4
    for (int j = lane; j < length; j += Team) sum += first[j];
    for (int step = Team / 2; step; step /= 2) sum += __shfl_down_sync(~0U, sum, step);
    if (!lane) sums[row] = sum;
}

outcome sums_at(const std::function<void *()> &sums, const sample &data) {
    const int64_t bytes = data.count() * int64_t{sizeof(int64_t)};
    const auto is_right = [sums, bytes, &data] {
        const auto *found = static_cast<const int64_t *>(fetch(sums(), bytes));
        return parallel_all(data.count(), [&](int64_t row) {
            const int *first = reinterpret_cast<const int *>(data.rows[row]);
            return found[row] == std::accumulate(first, first + data.lengths[row], int64_t{0});
        });
    };
    return {[=] { set_on_device(sums(), 0xff, bytes); }, is_right};
}

void time_rivals(const sample &data, const ferry::array<int, 2> &array, int64_t *sums) {
    const int *values = array.pointer<1>();
    const int64_t *offsets = ferry_offsets(array, 1), rows = data.count();
    const outcome summed = sums_at([=] { return sums; }, data);
    const auto by_hand = [&](auto kernel, int team) {
        const auto blocks = static_cast<unsigned>(rows * team / BLOCK_THREADS + 1);
        kernel<<<blocks, BLOCK_THREADS>>>(sums, values, offsets, rows);
        check_cuda(cudaGetLastError());
        wait_for();
    };
    measure({"thread a row", WITHIN_A_TENTH}, data.bytes(),
            {[&] { by_hand(sum_rows<1>, 1); }, summed});
    measure({"warp a row", WITHIN_A_TENTH}, data.bytes(),
            {[&] { by_hand(sum_rows<WARP_THREADS>, WARP_THREADS); }, summed});

    /* CUB's first call only says how much memory it needs. */
    void *room = nullptr;
    size_t room_bytes = 0;
    const auto by_cub = [&] {
        check_cuda(cub::DeviceSegmentedReduce::Sum(room, room_bytes, values, sums,
                                                   static_cast<int>(rows), offsets, offsets + 1));
        wait_for();
    };
    by_cub();
    room = scratch(memory::device, static_cast<int64_t>(room_bytes) + 1);
    measure({"CUB", NO_SLOWER}, data.bytes(), {by_cub, summed});
}

void time_sums(const sample &data) {
    const ferry::array<int, 2> array(data.host());
    ferry::array<int64_t, 1> sums;
    const auto reduce = [&] { sums = sums.from(ferry_reduce_rows, array, FERRY_SUM, nullptr); };
    const outcome summed = sums_at([&] { return ferry_values(sums); }, data);
    measure(FERRY, data.bytes(), {reduce, summed, [&] { sums = {}; }});
    if (on_gpu()) time_rivals(data, array, sums.pointer());
}

void time_lengths(const std::function<int(int64_t)> &length_of) {
    sample data(lengths_until(large_bytes() / int64_t{sizeof(int)}, length_of));
    data.place_in(scratch(memory::heap, data.bytes()));
    time_sums(data);
}

/* One row in n is longer than n, up to a million, as with the edges of a social graph. */
int skewed_length(int64_t row) {
    return static_cast<int>(std::min<uint64_t>(UINT64_MAX / (hash(row) | 1), 1000000));
}

const table sums([] {
    run_case("sums: rows of 1 to 19", [] { time_sums(short_rows()); });
    run_case("sums: rows of 58 to 1211", [] { time_sums(long_rows()); });
    run_case("sums: rows of 65536", [] { time_lengths([](int64_t) { return 65536; }); });
    run_case("sums: skewed rows", [] { time_lengths(skewed_length); });
});

} // namespace

/* 2 GB of rows through 512 MB of device memory, beside the bus. */
#include "device.hpp"
#include "sample.hpp"

#include <ferry/batches.h>
#include <ferry/kernel.h>
#include <memory>

/* A row's mark ends as 1 if the row came once, with the right values. */
FERRY_KERNEL(mark_rows, (i, j), (int **)a, (int64_t)first_row, (int *)marks) {
    if (!j) ferry_atomic_add(&marks[first_row + i], 1);
    if (a[i][j] != any_int(first_row + i, j)) ferry_atomic_add(&marks[first_row + i], 2);
}

FERRY_KERNEL(make_odd, (i, j), (int **)a) {
    a[i][j] |= 1;
}

namespace {

std::vector<int> huge_lengths() {
    return lengths_between(58, 1211, scaled(2000 * MB) / int64_t{sizeof(int)});
}

/* Gaps between the rows, as malloc leaves, but one block that many threads can fault in. */
const sample &huge_rows() {
    constexpr int64_t GAP_BYTES = 16;
    static sample data(huge_lengths());
    static void *block = allocate(memory::heap, data.bytes() + data.count() * GAP_BYTES);
    data.place_in(static_cast<char *>(block), GAP_BYTES);
    return data;
}

void run_batches(const sample &data, ferry_batch_job batches) {
    const ferry_host host = data.host();
    batches.budget_bytes = scaled(512 * MB);
    check(ferry_for_batches(nullptr, &host, &batches, nullptr));
}

ferry_status queue_marking(const ferry_batch *batch, void *marks) {
    int **rows = ferry_pointer(batch->array, int, 2);
    return ferry_for_each(
        batch->array, mark_rows(rows, batch->first_row, static_cast<int *>(marks)), batch->options);
}

ferry_status queue_making_odd(const ferry_batch *batch, void *) {
    return ferry_for_each(batch->array, make_odd(ferry_pointer(batch->array, int, 2)),
                          batch->options);
}

void time_upload_alone() {
    const sample &data = huge_rows();
    const int64_t mark_bytes = data.count() * int64_t{sizeof(int)};
    ferry_batch_job batches = {};
    batches.function = queue_marking;
    batches.user = scratch(memory::device, mark_bytes);
    const auto clear = [&] { set_on_device(batches.user, 0, mark_bytes); };
    const auto is_right = [&] {
        const int *marks = static_cast<const int *>(fetch(batches.user, mark_bytes));
        return parallel_all(data.count(), [&](int64_t row) { return marks[row] == 1; });
    };
    measure(FERRY, data.bytes(), {[&] { run_batches(data, batches); }, {clear, is_right}, clear});

    const sample block = block_of(scratch(memory::pinned, large_bytes()), large_bytes());
    char *device = scratch(memory::device, block.bytes());
    measure(
        {"bus", 0.75}, block.bytes(),
        {[&] { copy_and_wait(device, block.rows[0], block.bytes()); }, block.on_device(device)});
}

/* One pinned block goes up while another comes down. The rate is that of each way. */
void time_bus_both_ways(double target) {
    const int64_t bytes = large_bytes();
    char *pinned = scratch(memory::pinned, 2 * bytes), *device = scratch(memory::device, 2 * bytes);
    const sample up = block_of(pinned, bytes), down = block_of(pinned + bytes, bytes);
    copy_and_wait(device + bytes, pinned + bytes, bytes);
    const auto run = [&] {
        queue_copy(pinned + bytes, device + bytes, bytes, side_stream());
        copy_and_wait(device, pinned, bytes);
        wait_for(side_stream());
    };
    const outcome there = up.on_device(device), back = down.on_host();
    const auto spoil = [&] {
        there.spoil();
        back.spoil();
    };
    measure({"bus", target}, bytes,
            {run, {spoil, [&] { return there.is_right() && back.is_right(); }}});
}

void time_write_back(const sample &data, double target) {
    ferry_batch_job batches = {};
    batches.function = queue_making_odd;
    batches.write_back = 1;
    sample odd = data;
    odd.expected = ints_from([](int64_t row, int j) { return any_int(row, j) | 1; });
    const outcome made_odd = {[&] { data.fill(); }, odd.on_host().is_right};
    measure(FERRY, data.bytes(), {[&] { run_batches(data, batches); }, made_odd});
    time_bus_both_ways(target);
}

void time_pinned_block() {
    sample data(huge_lengths());
    const std::unique_ptr<void, void (*)(void *)> block(
        allocate(memory::pinned, data.bytes()), [](void *own) { release(memory::pinned, own); });
    data.place_in(static_cast<char *>(block.get()));
    time_write_back(data, 0.8);
}

const table batches([] {
    run_case("batches: upload alone", time_upload_alone);
    run_case("batches: with write-back", [] { time_write_back(huge_rows(), 0); });
    run_case("batches: a pinned block with write-back", time_pinned_block);
});

} // namespace

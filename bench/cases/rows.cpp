/* Uploads and downloads of rows, beside the bus and the ways to flatten them by hand. */
#include "rows_file.h"
#include "transfers.hpp"

#include <algorithm>
#include <cstdlib>
#include <memory>

namespace {

void time_large(const sample &data, double bus_up, double bus_down, double over_expert) {
    time_ferry(data);
    time_bus(data.bytes(), bus_up, bus_down);
    time_pipelined(data);
    time_expert(data, over_expert);
}

row_writer ints_of(int bits) {
    return ints_from([=](int64_t row, int j) { return any_int(row, j) & ((1 << bits) - 1); });
}

const table large([] {
    run_case("large: rows of 58 to 1211", [] {
        const sample &data = long_rows();
        time_large(data, 0.9, 0.85, 2);
        time_flatten(data, 10);
        time_each_row(data);
    });
    run_case("large: rows of 1 to 19", [] {
        const sample &data = short_rows();
        time_large(data, 0, 0, 2);
        time_flatten(data, 10);
    });
    run_case("large: shuffled rows of 1 to 19",
             [] { time_large(shuffled(short_rows()), 0, 0, 1.8); });
    if (is_full())
        run_case("large: values that fit 16 bits",
                 [] { time_large(long_rows(ints_of(16)), 1, 1, 2); });
    run_case("large: values that fit 8 bits", [] { time_large(long_rows(ints_of(8)), 1, 1, 2); });
});

void time_any_size(const sample &data, double over_flatten) {
    time_ferry(data);
    time_bus(data.bytes());
    time_expert(data);
    time_flatten(data, over_flatten);
    time_each_row(data);
}

const table sizes([] {
    const struct {
        std::string name;
        int64_t bytes;
        bool is_for_chart_alone;
    } all[] = {{"100 B", 100, false},     {"1 KB", KB, true},          {"10 KB", 10 * KB, true},
               {"27 KB", 27 * KB, false}, {"100 KB", 100 * KB, false}, {"300 KB", 300 * KB, true},
               {"1 MB", MB, false},       {"4 MB", 4 * MB, true},      {"16 MB", 16 * MB, false},
               {"64 MB", 64 * MB, true},  {"1 GB", 1000 * MB, true}};
    for (const auto &size : all)
        if (is_full() || !size.is_for_chart_alone)
            run_case("size: " + size.name, [&] {
                time_any_size(rows_of(size.bytes), size.bytes < 100 * KB ? 0 : NO_SLOWER);
            });
});

/* A `bytes` of 0 takes the file's rows once. */
void time_file(const std::string &path, int64_t bytes) {
    rows_file file;
    const bool is_read = rows_file_read(&file, path.c_str());
    require(is_read, path + ": " + file.error);
    const std::unique_ptr<rows_file, decltype(&rows_file_free)> owner(&file, rows_file_free);
    require(file.item_count, path + " has no items to time");
    sample data(lengths_until(bytes ? bytes / 4 : file.item_count,
                              [&](int64_t row) { return file.lengths[row % file.row_count]; }));
    data.expected = [&](void *first, int64_t row, int length) {
        std::copy_n(file.rows[row % file.row_count], length, static_cast<int *>(first));
    };
    data.allocate_rows();
    time_any_size(data, 0);
}

const table input([] {
    const char *path = getenv("BENCH_INPUT");
    if (!path) return;
    run_case("input: as it is", [&] { time_file(path, 0); });
    run_case("input: repeated to 256 MB", [&] { time_file(path, large_bytes()); });
});

} // namespace

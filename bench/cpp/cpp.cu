/* What the C++ layer costs: vectors against int **, and the view against hand-written offsets. */
#include "bench.h"

#include <algorithm>
#include <ferry/ferry.hpp>
#include <functional>

namespace {

constexpr int64_t TOTAL_BYTES = 256 * 1000 * 1000;
constexpr int BLOCK_THREADS = 256, WARP_THREADS = 32;

using int_rows = std::vector<std::vector<int>>;
using action = std::function<void()>;

/* The tables point into the vectors, so that both descriptions move the very same memory. */
struct sample {
    int_rows vectors;
    std::vector<int *> pointers;
    std::vector<int> lengths;
    int64_t count = 0;
};

int value_at(int64_t ordinal) {
    return static_cast<int>(bench_hash(ordinal));
}

sample make_sample(int shortest, int longest) {
    sample rows;
    while (rows.count * int64_t{sizeof(int)} < TOTAL_BYTES) {
        const int length = shortest + bench_hash(~rows.lengths.size()) % (longest - shortest + 1);
        std::vector<int> &row = rows.vectors.emplace_back(length);
        for (int &value : row) value = value_at(rows.count++);
        rows.pointers.push_back(row.data());
        rows.lengths.push_back(length);
    }
    return rows;
}

/* Downloads over wiped rows, and checks that every value has grown by `added`. */
void check_download(sample &rows, const action &download, unsigned added = 0) {
    for (std::vector<int> &row : rows.vectors) std::fill(row.begin(), row.end(), 0);
    download();
    int64_t ordinal = 0;
    for (const std::vector<int> &row : rows.vectors)
        for (unsigned value : row) BENCH_CHECK(value == value_at(ordinal++) + added);
}

struct steps {
    action run, before;
};

bench_job job_of(steps &self, double seconds) {
    return {[](void *user) { static_cast<steps *>(user)->run(); }, &self,
            [](void *user) { static_cast<steps *>(user)->before(); }, nullptr, seconds};
}

double seconds_of(const action &run) {
    steps self = {run, [] {}};
    return bench_time(job_of(self, 0.03));
}

std::array<double, 2> seconds_in_turn(const action &first, const action &second,
                                      const action &before) {
    steps sides[] = {{first, before}, {second, before}};
    std::array<double, 2> seconds;
    bench_time_in_turn(seconds.data(), job_of(sides[0], 0.3), job_of(sides[1], 0.3));
    return seconds;
}

void race_transfers(sample &rows) {
    const int64_t bytes = rows.count * sizeof(int);
    const ferry_host host =
        ferry_jagged(rows.pointers.data(), rows.pointers.size(), rows.lengths.data());
    ferry::array<int, 2> a;
    const action pointers_up = [&] { a = ferry::array<int, 2>(host); };
    const action vectors_up = [&] { a = ferry::array(rows.vectors); };
    const action pointers_down = [&] { a.download(host); };
    const action vectors_down = [&] { a.download(rows.vectors); };
    const auto up = seconds_in_turn(pointers_up, vectors_up, [&] { a = {}; });
    const auto down = seconds_in_turn(pointers_down, vectors_down, [] {});
    check_download(rows, pointers_down);
    pointers_up();
    check_download(rows, vectors_down);
    bench_report("int ** up", bytes, up[0]);
    bench_report("vector up", bytes, up[1]);
    bench_report("int ** down", bytes, down[0]);
    bench_report("vector down", bytes, down[1]);
    bench_at_most("time up, over int **", up[1] / up[0], 1.15);
    bench_at_most("time down, over int **", down[1] / down[0], 1.15);
}

/* ---- Each kernel adds 1 to every element, with `Team` threads a row ---- */

template <int Team> __device__ int64_t own_row() {
    return (blockIdx.x * int64_t{BLOCK_THREADS} + threadIdx.x) / Team;
}

template <int Team> __global__ void by_offsets(int *values, const int64_t *offsets, int64_t rows) {
    const int64_t i = own_row<Team>();
    if (i >= rows) return;
    for (int64_t j = threadIdx.x % Team; j < offsets[i + 1] - offsets[i]; j += Team)
        values[offsets[i] + j]++;
}

template <int Team> __global__ void by_pointer(int *values, const int64_t *offsets, int64_t rows) {
    const int64_t i = own_row<Team>();
    if (i >= rows) return;
    int *row = values + offsets[i];
    const int64_t length = offsets[i + 1] - offsets[i];
    for (int64_t j = threadIdx.x % Team; j < length; j += Team) row[j]++;
}

template <int Team> __global__ void by_subscripts(ferry::view<int, 2> v) {
    const int64_t i = own_row<Team>();
    if (i >= v.size()) return;
    for (int64_t j = threadIdx.x % Team; j < v[i].size(); j += Team) v[i][j]++;
}

template <int Team> __global__ void by_row(ferry::view<int, 2> v) {
    const int64_t i = own_row<Team>();
    if (i >= v.size()) return;
    const auto row = v[i];
    if constexpr (Team == 1)
        for (int &value : row) value++;
    else
        for (int64_t j = threadIdx.x % Team; j < row.size(); j += Team) row[j]++;
}

template <int Team> void race_kernels(sample &rows) {
    ferry::array a(rows.vectors);
    const int64_t bytes = 2 * rows.count * sizeof(int), count = a.size();
    const unsigned blocks = count * Team / BLOCK_THREADS + 1;
    unsigned launches = 0;
    const auto time = [&](const char *method, auto kernel, auto... arguments) {
        return bench_report(method, bytes, seconds_of([&] {
                                kernel<<<blocks, BLOCK_THREADS>>>(arguments...);
                                launches++;
                                bare_wait();
                            }));
    };
    int *values = a.pointer<1>();
    const int64_t *table = ferry_offsets(a, 1);
    const double offsets = time("values[offsets[i] + j]", by_offsets<Team>, values, table, count);
    const double subscripts = time("v[i][j]", by_subscripts<Team>, a.view());
    const double pointer =
        time("row = values + offsets[i]", by_pointer<Team>, values, table, count);
    const double row =
        time(Team == 1 ? "range-for over v[i]" : "row = v[i]", by_row<Team>, a.view());
    check_download(
        rows, [&] { a.download(rows.vectors); }, launches);
    bench_at_most("time of v[i][j], over offsets", subscripts / offsets, 1.05);
    bench_at_most("time through a row, over a pointer", row / pointer, 1.05);
}

template <int Team> void race(int shortest, int longest) {
    if (!bench_case("C++, rows of %d to %d", shortest, longest)) return;
    sample rows = make_sample(shortest, longest);
    race_transfers(rows);
    if (bench_on_gpu()) race_kernels<Team>(rows);
}

} // namespace

int main(int argc, char **argv) {
    bench_start("cpp", argc, argv);
    race<WARP_THREADS>(58, 1211);
    race<1>(1, 19);
    return bench_finish();
}

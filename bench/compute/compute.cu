/* Row sums, the elementwise operations and a user's kernel, on 1 GB of rows, against a device copy
 * and CUB. Each time is a whole call with no stream, so it includes the wait.
 *
 * Bytes are those read plus those written: elements, offsets where they are needed, and output. */
#include "lengths.h"
#include "measure.cuh"

#include <algorithm>
#include <cstdio>
#include <cub/device/device_segmented_reduce.cuh>
#include <ferry/kernel.h>
#include <ferry/ops.h>

FERRY_KERNEL(double_ints, (i, j), (int **)a) {
    a[i][j] *= 2;
}

FERRY_KERNEL(double_floats, (i, j), (float **)a) {
    a[i][j] *= 2;
}

namespace {

constexpr int64_t ELEMENTS = int64_t{1} << 28;
constexpr double SHARE_OF_COPY = 0.6;

struct row_kind {
    const char *name;
    int shortest, longest; /* 0: `name` is a file */
    double times_cub;
    bool copy_may_limit; /* 80% of the copy's speed is enough */
};

const row_kind KINDS[] = {{"1 to 19", 1, 19, 20, false},
                          {"58 to 1,211", 58, 1211, 2, true},
                          {"65,536", 65536, 65536, 0.9, false},
                          {"one row", ELEMENTS, ELEMENTS, 0.9, false},
                          {"wiki-vote.rows", 0, 0, 20, false}};

/* ---- Plain kernels, to make the data and check the results ---- */

/* Small values of either sign, so that every sum is exact in any order. */
__device__ int sample(int64_t at, int seed) {
    return static_cast<int>((static_cast<uint64_t>(at + seed) * 0x9e3779b97f4a7c15 >> 40) % 201) -
           100;
}

__device__ int64_t row_of(const int64_t *offsets, int64_t rows, int64_t at) {
    int64_t low = 0;
    for (int64_t step = ELEMENTS; step; step /= 2)
        if (low + step < rows && offsets[low + step] <= at) low += step;
    return low;
}

enum expectation { FILLED, COUNTED, SCALED, ADDED, SUBTRACTED, MULTIPLIED, SHIFTED, DOUBLED };
enum { SEED_A = 1, SEED_B = 77, SEED_ROWS = 5000 };

__device__ int expected(expectation what, const ferry_shape &shape, int64_t at) {
    const int a = sample(at, SEED_A), b = sample(at, SEED_B);
    switch (what) {
    case FILLED: return 7;
    case COUNTED: return static_cast<int>(at) + 1;
    case SCALED: return a * 3;
    case ADDED: return a + b;
    case SUBTRACTED: return a - b;
    case MULTIPLIED: return a * b;
    case SHIFTED:
        return a - sample(row_of(shape.axes[1].offsets, shape.axes[0].extent, at), SEED_ROWS);
    default: return a * 2;
    }
}

__device__ bool is_wrong;

template <class T> __global__ void write_samples(T *values, int64_t count, int seed) {
    if (own_element() < count) values[own_element()] = static_cast<T>(sample(own_element(), seed));
}

template <class T> __global__ void check_elements(ferry_shape shape, expectation what) {
    const int64_t at = own_element();
    if (at < shape.count &&
        static_cast<T *>(shape.values)[at] != static_cast<T>(expected(what, shape, at)))
        is_wrong = true;
}

template <class T> __global__ void check_equal(const T *a, const T *b, int64_t count) {
    if (own_element() < count && a[own_element()] != b[own_element()]) is_wrong = true;
}

void end_check() {
    bool wrong = true;
    BENCH_CHECK(!cudaGetLastError() && !cudaMemcpyFromSymbol(&wrong, is_wrong, sizeof wrong));
    BENCH_CHECK(!wrong);
}

/* ---- The cases ---- */

auto doubling(int **rows) {
    return double_ints(rows);
}

auto doubling(float **rows) {
    return double_floats(rows);
}

template <class T, class Sum> class measurement {
public:
    explicit measurement(const row_lengths &rows) {
        const ferry_host jagged = ferry_jagged(static_cast<T **>(nullptr), rows.rows, rows.lengths);
        const ferry_host column = ferry_dense1(static_cast<T *>(nullptr), rows.rows);
        for (ferry_array **array : {&a, &b, &result})
            BENCH_OK(ferry_create(array, &jagged, nullptr));
        BENCH_OK(ferry_create(&one_a_row, &column, nullptr));
        set(a, SEED_A);
        set(b, SEED_B);
        set(one_a_row, SEED_ROWS);
        shape = ferry_shape_of(result);
        bytes = shape.count * static_cast<int64_t>(sizeof(T));
        offset_bytes = (rows.rows + 1) * static_cast<int64_t>(sizeof(int64_t));
        const double seconds = time_of([&] { bare_copy(shape.values, ferry_values(a), bytes); });
        copy_speed = 2 * bytes / bench_report("device copy", 2 * bytes, seconds);
    }

    ~measurement() {
        for (ferry_array *array : {a, b, result, one_a_row}) BENCH_OK(ferry_free(array));
    }

    void row_sums(const row_kind &kind) {
        const int64_t rows = shape.axes[0].extent;
        const int64_t moved = bytes + offset_bytes + rows * static_cast<int64_t>(sizeof(Sum));
        ferry_array *sums = nullptr;
        const double seconds =
            time_of([&] { BENCH_OK(ferry_reduce_rows(&sums, a, FERRY_SUM, nullptr)); },
                    [&] { BENCH_OK(ferry_free(sums)); });
        report("row sums", moved, seconds);

        Sum *cub_sums = static_cast<Sum *>(bare_allocate(rows * sizeof(Sum)));
        const double cub_seconds = bench_report("CUB row sums", moved, time_cub(cub_sums));
        const double at_most_of_copy = cub_seconds * 0.8 * copy_speed / moved;
        bench_at_least("row sums / CUB", cub_seconds / seconds,
                       kind.copy_may_limit ? std::clamp(at_most_of_copy, 0.9, kind.times_cub)
                                           : kind.times_cub);
        check_equal<<<blocks_for(rows), THREADS>>>(ferry_pointer(sums, Sum, 1), cub_sums, rows);
        end_check();
        bare_free(cub_sums);
        BENCH_OK(ferry_free(sums));
    }

    void operations() {
        measure("fill", bytes, FILLED, [&] { return ferry_fill(result, 7, nullptr); });
        measure("counting fill", bytes, COUNTED,
                [&] { return ferry_fill_counting(result, 1, 1, nullptr); });
        measure("scale", 2 * bytes, SCALED, [&] { return ferry_scale(result, a, 3, nullptr); });
        measure("add", 3 * bytes, ADDED, [&] { return ferry_add(result, a, b, nullptr); });
        measure("subtract", 3 * bytes, SUBTRACTED,
                [&] { return ferry_subtract(result, a, b, nullptr); });
        measure("multiply", 3 * bytes, MULTIPLIED,
                [&] { return ferry_multiply(result, a, b, nullptr); });
        measure("subtract one a row", 2 * bytes + offset_bytes + shape.axes[0].extent * sizeof(T),
                SHIFTED, [&] { return ferry_subtract(result, a, one_a_row, nullptr); });
    }

    /* It also reads the pointer table, 8 bytes a row, which is not counted. */
    void user_kernel() {
        const auto call = doubling(ferry_pointer(result, T, 2));
        const double seconds = time_of([&] { BENCH_OK(ferry_for_each(result, call, nullptr)); },
                                       [&] { set(result, SEED_A); });
        check(DOUBLED);
        report("a[i][j] *= 2", 2 * bytes + offset_bytes, seconds);
    }

private:
    static void set(ferry_array *array, int seed) {
        const int64_t count = ferry_info_of(array).count;
        write_samples<<<blocks_for(count), THREADS>>>(ferry_pointer(array, T, 1), count, seed);
        bare_wait();
    }

    void check(expectation what) const {
        check_elements<T><<<blocks_for(shape.count), THREADS>>>(shape, what);
        end_check();
    }

    void report(const char *method, int64_t moved, double seconds) const {
        char ratio[64];
        snprintf(ratio, sizeof ratio, "%s / copy", method);
        bench_report(method, moved, seconds);
        bench_at_least(ratio, moved / seconds / copy_speed, SHARE_OF_COPY);
    }

    template <class Run>
    void measure(const char *method, int64_t moved, expectation what, Run run) {
        const double seconds = time_of([&] { BENCH_OK(run()); });
        check(what);
        report(method, moved, seconds);
    }

    /* CUB's output and scratch memory are ready before it is timed. */
    double time_cub(Sum *sums) const {
        const T *values = ferry_pointer(a, T, 1);
        const int64_t *offsets = ferry_offsets(a, 1);
        void *scratch = nullptr;
        size_t scratch_bytes = 0;
        const auto sum = [&] {
            BENCH_CHECK(!cub::DeviceSegmentedReduce::Sum(scratch, scratch_bytes, values, sums,
                                                         static_cast<int>(shape.axes[0].extent),
                                                         offsets, offsets + 1));
            bare_wait();
        };
        sum();
        scratch = bare_allocate(scratch_bytes);
        const double seconds = time_of(sum);
        bare_free(scratch);
        return seconds;
    }

    ferry_array *a, *b, *result, *one_a_row;
    ferry_shape shape;
    int64_t bytes, offset_bytes;
    double copy_speed;
};

template <class T, class Sum>
void run_case(const char *type, const row_kind &kind, row_lengths &rows) {
    if (!bench_case("compute: %s, %s", type, kind.name)) return;
    if (!rows.lengths)
        rows = kind.longest ? lengths_between(kind.shortest, kind.longest, ELEMENTS)
                            : lengths_of_file(kind.name, ELEMENTS);
    if (!rows.lengths) {
        puts("  skipped: FERRY_DATA does not name a folder with this file");
        return;
    }
    measurement<T, Sum> measured(rows);
    measured.row_sums(kind);
    measured.operations();
    measured.user_kernel();
}

} // namespace

int main(int argc, char **argv) {
    if (!start_on_gpu("compute", argc, argv)) return bench_finish();
    for (const row_kind &kind : KINDS) {
        row_lengths rows = {};
        run_case<int, int64_t>("ints", kind, rows);
        run_case<float, float>("floats", kind, rows);
        free(rows.lengths);
    }
    return bench_finish();
}

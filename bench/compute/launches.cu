/* A user's doubling kernel on awkward shapes, depths and layouts, against a device copy. Only the
 * elements' bytes are counted, so offsets, pointer tables and padding all lower the figure. */
#include "lengths.h"
#include "measure.cuh"

#include <cstdlib>
#include <ferry/kernel.h>
#include <ferry/ops.h>

FERRY_KERNEL(double_rows, (i, j), (int **)a) {
    a[i][j] *= 2;
}

FERRY_KERNEL(double_planes, (i, j, k), (int ***)a) {
    a[i][j][k] *= 2;
}

FERRY_KERNEL(double_any_layout, (i, j), (ferry_shape)shape) {
    *(int *)ferry_address2(shape, i, j) *= 2;
}

namespace {

constexpr int64_t SIDE = 8192, ELEMENTS = SIDE * SIDE;

__device__ unsigned long long doubled;

__global__ void count_doubled(const int *slots, int64_t count) {
    const int found = __syncthreads_count(own_element() < count && slots[own_element()] == 2);
    if (!threadIdx.x) atomicAdd(&doubled, found);
}

void check(const ferry_array *array) {
    const ferry_info info = ferry_info_of(array);
    const int64_t slots = static_cast<int64_t>(info.value_bytes / sizeof(int));
    unsigned long long found = 0;
    BENCH_CHECK(!cudaMemcpyToSymbol(doubled, &found, sizeof found));
    count_doubled<<<blocks_for(slots), THREADS>>>(ferry_pointer(array, int, 1), slots);
    BENCH_CHECK(!cudaMemcpyFromSymbol(&found, doubled, sizeof found));
    BENCH_CHECK(static_cast<int64_t>(found) == info.count);
}

ferry_status double_all(const ferry_array *array) {
    switch (ferry_info_of(array).depth) {
    case 1: return ferry_for_each(array, double_any_layout(ferry_shape_of(array)), nullptr);
    case 2: return ferry_for_each(array, double_rows(ferry_pointer(array, int, 2)), nullptr);
    default: return ferry_for_each(array, double_planes(ferry_pointer(array, int, 3)), nullptr);
    }
}

void measure(const ferry_host &shape, ferry_layout layout) {
    ferry_options options = FERRY_DEFAULTS;
    options.layout = layout;
    ferry_array *array;
    BENCH_OK(ferry_create(&array, &shape, &options));
    const int64_t bytes = ferry_info_of(array).count * static_cast<int64_t>(sizeof(int));
    void *copy = bare_allocate(bytes);
    const double copy_seconds = bench_report(
        "device copy", 2 * bytes, time_of([&] { bare_copy(copy, ferry_values(array), bytes); }));
    const double seconds = time_of([&] { BENCH_OK(double_all(array)); },
                                   [&] { BENCH_OK(ferry_fill(array, 1, nullptr)); });
    check(array);
    bench_at_least("launch / copy", copy_seconds / bench_report("launch", 2 * bytes, seconds), 0);
    bare_free(copy);
    BENCH_OK(ferry_free(array));
}

void measure_rows(const row_lengths &rows, ferry_layout layout) {
    measure(ferry_jagged(static_cast<int **>(nullptr), rows.rows, rows.lengths), layout);
    free(rows.lengths);
}

/* Ten million rows of `length`, and one with the rest of the elements. */
row_lengths giant_among(int length) {
    const row_lengths rows = lengths_between(1, 1, 10000000);
    for (int64_t row = 0; row < rows.rows; row++) rows.lengths[row] = length;
    rows.lengths[rows.rows / 3] = static_cast<int>(ELEMENTS - rows.rows * length);
    return rows;
}

} // namespace

int main(int argc, char **argv) {
    if (!start_on_gpu("launches", argc, argv)) return bench_finish();
    int ***const planes = nullptr;
    if (bench_case("launch: one element a row"))
        measure_rows(lengths_between(1, 1, ELEMENTS / 2), FERRY_PACKED);
    if (bench_case("launch: a giant row among empty ones"))
        measure_rows(giant_among(0), FERRY_PACKED);
    if (bench_case("launch: a giant row among short ones"))
        measure_rows(giant_among(3), FERRY_PACKED);
    if (bench_case("launch: three levels"))
        measure(ferry_rows3(planes, 512, 512, 256), FERRY_PACKED);
    if (bench_case("launch: padded rows of 58 to 1,211"))
        measure_rows(lengths_between(58, 1211, ELEMENTS), FERRY_PADDED);
    if (bench_case("launch: interleaved rows of 1 to 19"))
        measure_rows(lengths_between(1, 19, ELEMENTS), FERRY_INTERLEAVED);
    if (bench_case("launch: column-major"))
        measure(ferry_dense2(static_cast<int *>(nullptr), SIDE, SIDE), FERRY_COLUMN_MAJOR);
    return bench_finish();
}

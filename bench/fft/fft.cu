/* Ferry's transforms against bare cuFFT: with a kept plan, and from host rows to host rows. */
#include "bench.h"

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cufftXt.h>
#include <ferry/fft.h>
#include <vector>

#define BENCH_CUDA(call) BENCH_CHECK((call) == 0)

namespace {

/* Times a lambda. `before` runs untimed ahead of each run. */
template <class Run, class Before> double time_of(Run run, Before before, double seconds) {
    struct both {
        Run &run;
        Before &before;
    } calls = {run, before};
    return bench_time({[](void *user) { static_cast<both *>(user)->run(); }, &calls,
                       [](void *user) { static_cast<both *>(user)->before(); }, nullptr, seconds});
}

__global__ void fill(float *values, int64_t count) {
    const int64_t i = blockIdx.x * int64_t{256} + threadIdx.x;
    const auto mixed = static_cast<uint32_t>(i * 2654435761U);
    if (i < count)
        values[i] = static_cast<float>((mixed ^ mixed >> 13) * 2246822519U >> 16) / 65536;
}

__global__ void scale(float4 *values, int64_t count, float factor) {
    const int64_t i = blockIdx.x * int64_t{256} + threadIdx.x;
    if (i >= count) return;
    const float4 four = values[i];
    values[i] = {four.x * factor, four.y * factor, four.z * factor, four.w * factor};
}

__device__ unsigned long long wrong_count;

bool __host__ __device__ is_near(float actual, float expected) {
    return fabsf(actual - expected) <= 1e-2F + 1e-4F * fabsf(expected);
}

/* Rows of `length` floats, `pitch` apart. */
__global__ void compare(const float *actual, const float *expected, int64_t count, int64_t length,
                        int64_t pitch) {
    const int64_t i = blockIdx.x * int64_t{256} + threadIdx.x;
    if (i < count && i % pitch < length && !is_near(actual[i], expected[i]))
        atomicAdd(&wrong_count, 1);
}

unsigned blocks_for(int64_t count) {
    return static_cast<unsigned>((count + 255) / 256);
}

ferry_array *create(ferry_type type, int64_t rows, int64_t length, ferry_layout layout) {
    ferry_host shape = ferry_dense2(static_cast<float *>(nullptr), rows, length);
    shape.element = ferry_element_of(type);
    ferry_options options = {};
    options.layout = layout;
    ferry_array *array;
    BENCH_OK(ferry_create(&array, &shape, &options));
    return array;
}

int64_t floats_in(const ferry_array *array) {
    return static_cast<int64_t>(ferry_info_of(array).value_bytes / sizeof(float));
}

cufftHandle plan_for(int dimensions, int rows, int length, cufftType type) {
    int sizes[] = {rows, length};
    cufftHandle plan;
    BENCH_CUDA(cufftPlanMany(&plan, dimensions, sizes + 2 - dimensions, nullptr, 1, 0, nullptr, 1,
                             0, type, dimensions == 1 ? rows : 1));
    return plan;
}

struct kept_case {
    const char *name;
    int dimensions, rows, length;
    bool is_real;
    unsigned flags;
};

/* Both sides work on the same memory, in the same stream, and wait for it. */
void kept_plan(const kept_case &each) {
    if (!bench_case("kept plan, %d x %d, %s", each.rows, each.length, each.name)) return;
    const bool is_inverse = each.flags & FERRY_INVERSE, is_in_place = each.flags & FERRY_IN_PLACE;
    ferry_array *signal =
        create(each.is_real ? FERRY_FLOAT32 : FERRY_COMPLEX64, each.rows, each.length,
               each.is_real && is_in_place ? FERRY_FFT : FERRY_PACKED);
    ferry_array *spectrum;
    BENCH_OK(ferry_fft(&spectrum, signal, each.dimensions, each.flags & FERRY_IN_PLACE, nullptr));
    ferry_array *from = is_inverse ? spectrum : signal, *to = is_inverse ? signal : spectrum;
    auto *input = static_cast<float *>(ferry_values(from));
    auto *output = static_cast<float *>(ferry_values(to));
    const int64_t count = floats_in(to), bytes = count * int64_t{sizeof(float)};

    ferry_options options = {};
    BENCH_CUDA(cudaStreamCreate(&options.stream));
    const cufftHandle plan = plan_for(each.dimensions, each.rows, each.length,
                                      !each.is_real ? CUFFT_C2C
                                      : is_inverse  ? CUFFT_C2R
                                                    : CUFFT_R2C);
    BENCH_CUDA(cufftSetStream(plan, options.stream));
    const float points = static_cast<float>(each.length) * (each.dimensions == 2 ? each.rows : 1);
    const auto reset = [&] {
        fill<<<blocks_for(floats_in(signal)), 256>>>(static_cast<float *>(ferry_values(signal)),
                                                     floats_in(signal));
        if (is_inverse) BENCH_OK(ferry_fft_into(spectrum, signal, each.dimensions, 0, nullptr));
        bare_wait();
    };
    const auto by_cufft = [&] {
        BENCH_CUDA(cufftXtExec(plan, input, output, is_inverse ? CUFFT_INVERSE : CUFFT_FORWARD));
        if (is_inverse && !(each.flags & FERRY_UNNORMALIZED))
            scale<<<blocks_for(count / 4), 256, 0, options.stream>>>(
                reinterpret_cast<float4 *>(output), count / 4, 1 / points);
        BENCH_CUDA(cudaStreamSynchronize(options.stream));
    };
    const auto by_ferry = [&] {
        BENCH_OK(ferry_fft_into(to, from, each.dimensions, each.flags, &options));
        BENCH_CUDA(cudaStreamSynchronize(options.stream));
    };

    const double bare = bench_report("cuFFT", bytes, time_of(by_cufft, reset, 0.05));
    auto *expected = static_cast<float *>(bare_allocate(static_cast<size_t>(bytes)));
    bare_copy(expected, output, static_cast<size_t>(bytes));
    if (!is_in_place) BENCH_CUDA(cudaMemset(output, 0, static_cast<size_t>(bytes)));
    const double ours = bench_report("Ferry", bytes, time_of(by_ferry, reset, 0.05));
    const int64_t pitch = count / each.rows;
    compare<<<blocks_for(count), 256>>>(output, expected, count,
                                        each.is_real && is_inverse ? each.length : pitch, pitch);
    unsigned long long wrong;
    BENCH_CUDA(cudaMemcpyFromSymbol(&wrong, wrong_count, sizeof wrong));
    BENCH_CHECK(wrong == 0);
    bench_at_most("Ferry's time over cuFFT's", ours / bare, 1.05);

    bare_free(expected);
    BENCH_CUDA(cufftDestroy(plan));
    BENCH_CUDA(cudaStreamDestroy(options.stream));
    BENCH_OK(ferry_free(spectrum));
    BENCH_OK(ferry_free(signal));
}

template <class T> std::vector<T *> rows_of(int count, int length) {
    std::vector<T *> rows(static_cast<size_t>(count));
    for (T *&row : rows) BENCH_CHECK(row = static_cast<T *>(calloc(length, sizeof(T))));
    return rows;
}

/* The peer keeps its plan and its device memory; Ferry makes and frees its arrays every time. */
void host_to_host(int size) {
    if (!bench_case("%d x %d float ** to its spectrum in host rows", size, size)) return;
    const int bins = size / 2 + 1;
    const int64_t bytes = int64_t{size} * (size + 2 * bins) * int64_t{sizeof(float)};
    auto rows = rows_of<float>(size, size);
    auto expected = rows_of<cufftComplex>(size, bins), actual = rows_of<cufftComplex>(size, bins);
    for (int i = 0; i < size; i++)
        for (int j = 0; j < size; j++)
            rows[i][j] = static_cast<float>(bench_hash(uint64_t(i) * size + j) % 65536) / 65536;

    auto *device = static_cast<cufftComplex *>(bare_allocate(sizeof(cufftComplex) * size * bins));
    const cufftHandle plan = plan_for(2, size, size, CUFFT_R2C);
    const auto row_by_row = [&] {
        for (int64_t i = 0; i < size; i++)
            BENCH_CUDA(cudaMemcpy(device + i * bins, rows[i], size * sizeof(float),
                                  cudaMemcpyHostToDevice));
        BENCH_CUDA(cufftXtExec(plan, device, device, CUFFT_FORWARD));
        for (int64_t i = 0; i < size; i++)
            BENCH_CUDA(cudaMemcpy(expected[i], device + i * bins, bins * sizeof(cufftComplex),
                                  cudaMemcpyDeviceToHost));
    };
    const auto by_ferry = [&] {
        const ferry_host signal = ferry_rows2(rows.data(), size, size);
        const ferry_host result = ferry_rows2(actual.data(), size, bins);
        ferry_array *matrix, *spectrum;
        BENCH_OK(ferry_upload(&matrix, &signal, nullptr));
        BENCH_OK(ferry_fft(&spectrum, matrix, 2, FERRY_FORWARD, nullptr));
        BENCH_OK(ferry_download(&result, spectrum, nullptr));
        BENCH_OK(ferry_free(matrix));
        BENCH_OK(ferry_free(spectrum));
    };
    const auto nothing = [] {};
    const double peer = bench_report("a copy a row", bytes, time_of(row_by_row, nothing, 0.2));
    const double ours = bench_report("Ferry", bytes, time_of(by_ferry, nothing, 0.2));
    for (int i = 0; i < size; i++)
        for (int k = 0; k < bins; k++)
            BENCH_CHECK(is_near(actual[i][k].x, expected[i][k].x) &&
                        is_near(actual[i][k].y, expected[i][k].y));
    bench_at_least("speed over a copy a row with cuFFT", peer / ours, 3);

    BENCH_CUDA(cufftDestroy(plan));
    bare_free(device);
    for (int i = 0; i < size; i++) {
        free(rows[i]);
        free(expected[i]);
        free(actual[i]);
    }
}

} // namespace

int main(int argc, char **argv) {
    bench_start("fft", argc, argv);
    if (!bench_on_gpu()) {
        puts("skipped: these cases compare Ferry with cuFFT, which needs a GPU");
        return bench_finish();
    }
    constexpr unsigned RAW_INVERSE = FERRY_INVERSE | FERRY_UNNORMALIZED;
    const kept_case cases[] = {
        {"real 2-D", 2, 8192, 8192, true, FERRY_FORWARD},
        {"real 2-D in place", 2, 8192, 8192, true, FERRY_IN_PLACE},
        {"real 2-D inverse", 2, 8192, 8192, true, FERRY_INVERSE},
        {"real 2-D inverse in place", 2, 8192, 8192, true, FERRY_INVERSE | FERRY_IN_PLACE},
        {"real 2-D unnormalised inverse in place", 2, 8192, 8192, true,
         RAW_INVERSE | FERRY_IN_PLACE},
        {"real rows", 1, 65536, 1001, true, FERRY_FORWARD},
        {"complex rows", 1, 32768, 1024, false, FERRY_FORWARD},
        {"complex rows, inverse", 1, 32768, 1024, false, FERRY_INVERSE},
        {"complex 2-D", 2, 2048, 2048, false, FERRY_FORWARD}};
    for (const kept_case &each : cases) kept_plan(each);
    host_to_host(8192);
    return bench_finish();
}

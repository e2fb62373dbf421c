/* Ferry beside a program's own CUDA code: its kernels, variables, streams and errors. */
#include "fixtures.h"

#include <cuda_runtime.h>
#include <ferry/kernel.h>

#define CUDA(call) CHECK_EQUAL(call, cudaSuccess)

namespace {

constexpr int ROWS = 300, LONGEST = 40;

__device__ int **bound_rows;
__constant__ const int *bound_values;
__device__ int own_values[ROWS * LONGEST];
int **not_on_the_device;

__global__ void through_tables(int **a, ferry_shape shape) {
    const int i = blockIdx.x;
    for (int j = threadIdx.x; j < ferry_length(shape, i); j += blockDim.x) a[i][j]++;
}

__global__ void through_variables(ferry_shape shape) {
    const int i = blockIdx.x;
    for (int j = threadIdx.x; j < ferry_length(shape, i); j += blockDim.x)
        bound_rows[i][j] = bound_values[shape.axes[1].offsets[i] + j] + 1;
}

__global__ void through_addresses(ferry_shape shape) {
    const int i = blockIdx.x;
    for (int j = threadIdx.x; j < ferry_length(shape, i); j += blockDim.x)
        ++*static_cast<int *>(ferry_address2(shape, i, j));
}

__global__ void through_own_array(int count) {
    for (int at = threadIdx.x; at < count; at += blockDim.x) own_values[at]++;
}

__global__ void sum_neighbours(double ***to, double ***from) {
    const int x = blockIdx.x, y = blockIdx.y, z = threadIdx.x;
    to[x][y][z] = from[x - 1][y][z] + from[x][y + 1][z] + from[x][y][z - 1];
}

__global__ void append_multiples(ferry_appender rows) {
    if (blockIdx.x && threadIdx.x % blockIdx.x == 0)
        ferry_append(rows, int, blockIdx.x, static_cast<int>(threadIdx.x));
}

/* Gives up after some seconds, so that a call which wrongly waits for it fails and does not hang.
 */
__global__ void hold(const volatile int *released) {
    const long long start = clock64();
    while (!*released && clock64() - start < 5000000000LL) continue;
}

int_rows rows;
ferry_host host;

ferry_array *upload(const ferry_options &options = {}) {
    ferry_array *array;
    rows_write(&rows, 0);
    CHECK_OK(ferry_upload(&array, &host, &options));
    return array;
}

/* Adding one to every element turns an edition into the next. */
void expect_edition(ferry_array *array, int edition, const ferry_options &options = {}) {
    CUDA(cudaGetLastError());
    CHECK_OK(ferry_download(&host, array, &options));
    CHECK(rows_hold(&rows, edition));
    CHECK_OK(ferry_free_on(array, options.stream));
}

void subscripts_in_every_layout() {
    for (int kind = FERRY_PACKED; kind <= FERRY_INTERLEAVED; kind++)
        for (size_t alignment : {0, 64}) {
            ferry_options options = FERRY_DEFAULTS;
            options.layout = static_cast<ferry_layout>(kind);
            options.row_alignment = alignment;
            ferry_array *array = upload(options);
            int **table = ferry_pointer(array, int, 2);
            CHECK_EQUAL(table != nullptr, kind <= FERRY_PADDED);
            through_addresses<<<ROWS, 32>>>(ferry_shape_of(array));
            if (table) through_tables<<<ROWS, 32>>>(table, ferry_shape_of(array));
            expect_edition(array, table ? 2 : 1);
        }
}

void device_variables() {
    ferry_array *array = upload();
    CHECK_OK(ferry_bind(bound_rows, array, nullptr));
    CHECK_OK(ferry_bind(bound_values, array, nullptr));
    through_variables<<<ROWS, 32>>>(ferry_shape_of(array));
    expect_edition(array, 1);

    ferry_options options = FERRY_DEFAULTS;
    CHECK_OK(ferry_into(&options, own_values));
    CHECK_EQUAL(options.into_bytes, sizeof own_values);
    array = upload(options);
    through_own_array<<<1, 128>>>(static_cast<int>(rows.total));
    through_tables<<<ROWS, 32>>>(ferry_pointer(array, int, 2), ferry_shape_of(array));
    expect_edition(array, 2);

    array = upload();
    CHECK_FAILS(ferry_bind(not_on_the_device, array, nullptr), FERRY_ERROR_ARGUMENT, "__device__");
    expect_edition(array, 0);
}

void variables_on_the_cpu_backend() {
    ferry_context_options cpu = FERRY_DEFAULTS;
    ferry_options options = FERRY_DEFAULTS;
    cpu.backend = FERRY_BACKEND_CPU;
    CHECK_OK(ferry_context_create(&options.context, &cpu));
    CHECK_FAILS(ferry_into(&options, own_values), FERRY_ERROR_UNSUPPORTED, "a __device__ array");
    ferry_array *array = upload(options);
    CHECK_OK(ferry_bind(bound_values, array, nullptr));
    CHECK(FERRY_HOST_TWIN_(bound_values) == ferry_values(array));
    CHECK_OK(ferry_free(array));
    ferry_context_destroy(options.context);
}

void ghost_cells() {
    constexpr int N = 6;
    static double before[N + 2][N + 2][N + 2], after[N + 2][N + 2][N + 2];
    for (int at = 0; at < 512; at++) before[at / 64][at / 8 % 8][at % 8] = at * at;
    const ferry_host in = ferry_ghosts(ferry_dense3(&before[0][0][0], N, N, N), 1);
    const ferry_host out = ferry_ghosts(ferry_dense3(&after[0][0][0], N, N, N), 1);
    ferry_options options = FERRY_DEFAULTS;
    options.depth = 3;
    ferry_array *from, *to;
    CHECK_OK(ferry_upload(&from, &in, &options));
    CHECK_OK(ferry_create_like(&to, from, nullptr));
    sum_neighbours<<<dim3(N, N), N>>>(ferry_pointer(to, double, 3), ferry_pointer(from, double, 3));
    CHECK_OK(ferry_download(&out, to, nullptr));
    for (int at = 0; at < N * N * N; at++) {
        const int x = at / (N * N) + 1, y = at / N % N + 1, z = at % N + 1;
        CHECK(after[x][y][z] == before[x - 1][y][z] + before[x][y + 1][z] + before[x][y][z - 1]);
    }
    CHECK(after[0][1][1] == 0 && after[N][N][N + 1] == 0);
    CHECK_OK(ferry_free(from));
    CHECK_OK(ferry_free(to));
}

void appended_rows() {
    ferry_array *room, *packed, *back;
    CHECK_OK(ferry_create_appendable(&room, FERRY_ELEMENT(int), 9, 100, nullptr));
    append_multiples<<<9, 100>>>(ferry_appender_of(room));
    CHECK_OK(ferry_compact(&packed, room, nullptr));
    CHECK_OK(ferry_download_new(&back, packed, nullptr));
    CHECK_EQUAL(ferry_length(ferry_shape_of(back), 0), 0);
    for (int i = 1; i < 9; i++) {
        int sum = 0;
        const int count = 99 / i + 1;
        CHECK_EQUAL(ferry_length(ferry_shape_of(back), i), count);
        for (int j = 0; j < count; j++) sum += ferry_pointer(back, int, 2)[i][j];
        CHECK_EQUAL(sum, i * count * (count - 1) / 2);
    }
    append_multiples<<<9, 128>>>(ferry_appender_of(room));
    CHECK_OK(ferry_free(packed));
    CHECK_FAILS(ferry_compact(&packed, room, nullptr), FERRY_ERROR_CAPACITY,
                "rows[1] was given 128");
    CHECK_OK(ferry_free(back));
    CHECK_OK(ferry_free(room));
}

void special_streams() {
    for (cudaStream_t stream : {cudaStreamLegacy, cudaStreamPerThread}) {
        ferry_options options = FERRY_DEFAULTS;
        options.stream = stream;
        ferry_array *array = upload(options);
        ferry_task *task;
        through_tables<<<ROWS, 32, 0, stream>>>(ferry_pointer(array, int, 2),
                                                ferry_shape_of(array));
        CHECK_OK(ferry_download_async(&task, &host, array, &options));
        CHECK_OK(ferry_wait(task));
        CHECK(rows_hold(&rows, 1));
        through_tables<<<ROWS, 32, 0, stream>>>(ferry_pointer(array, int, 2),
                                                ferry_shape_of(array));
        expect_edition(array, 2, options);
    }
}

/* The stream waits for something that this thread has yet to do. */
void upload_passes_a_blocked_stream() {
    int_rows large = rows_make(2, 20000, 0, 60);
    const ferry_host large_host = rows_host(&large);
    volatile int *released = static_cast<int *>(pinned_allocate(sizeof(int)));
    ferry_options options = FERRY_DEFAULTS;
    options.stream = stream_create();
    *released = 0;
    hold<<<1, 1, 0, options.stream>>>(released);
    ferry_array *small = upload(options), *array;
    CHECK_OK(ferry_upload(&array, &large_host, &options));
    CHECK_EQUAL(cudaStreamQuery(options.stream), cudaErrorNotReady);
    *released = 1;
    CHECK(packed_holds(ferry_values(array), &large, 0));
    CHECK_OK(ferry_free(array));
    expect_edition(small, 0, options);
    stream_destroy(options.stream);
    pinned_free(const_cast<int *>(released));
    rows_free(&large);
}

void capture_is_refused_and_survives() {
    ferry_array *array = upload(), *doomed = upload(), *other;
    ferry_options options = FERRY_DEFAULTS;
    cudaGraph_t graph;
    CUDA(cudaStreamCreate(&options.stream));
    CUDA(cudaStreamBeginCapture(options.stream, cudaStreamCaptureModeGlobal));
    CHECK_FAILS(ferry_upload(&other, &host, &options), FERRY_ERROR_CAPTURE, "captured");
    CHECK_FAILS(ferry_download(&host, array, nullptr), FERRY_ERROR_CAPTURE, "captured");
    CHECK_FAILS(ferry_free(doomed), FERRY_ERROR_CAPTURE, "captured");
    CUDA(cudaStreamEndCapture(options.stream, &graph));
    CUDA(cudaGraphDestroy(graph));
    CUDA(cudaStreamDestroy(options.stream));
    expect_edition(array, 0);
}

void the_callers_error_stays() {
    through_own_array<<<1, 5000>>>(0);
    const cudaError_t error = cudaPeekAtLastError();
    CHECK(error != cudaSuccess);
    ferry_options options = FERRY_DEFAULTS;
    options.layout = FERRY_INTERLEAVED;
    ferry_array *array = upload(options);
    CHECK_OK(ferry_download(&host, array, nullptr));
    CHECK_OK(ferry_free(array));
    CHECK_EQUAL(cudaGetLastError(), error);
}

void the_current_device_stays() {
    int count, current;
    CUDA(cudaGetDeviceCount(&count));
    ferry_options options = FERRY_DEFAULTS;
    options.device = FERRY_DEVICE(count - 1);
    ferry_array *array = upload(options);
    CHECK_EQUAL(ferry_info_of(array).device, count - 1);
    expect_edition(array, 0);
    CUDA(cudaGetDevice(&current));
    CHECK_EQUAL(current, 0);
}

} // namespace

int main(int argc, char **argv) {
    test_start(argc, argv);
    rows = rows_make(1, ROWS, 0, LONGEST);
    host = rows_host(&rows);
    subscripts_in_every_layout();
    ghost_cells();
    appended_rows();
    special_streams();
    upload_passes_a_blocked_stream();
    capture_is_refused_and_survives();
    the_callers_error_stays();
    the_current_device_stays();
    device_variables();
    variables_on_the_cpu_backend();
    rows_free(&rows);
    return test_finish();
}

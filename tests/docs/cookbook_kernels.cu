/* The snippets of the cookbook and the streams page that need CUDA. */
#include "expect.h"

#include <ferry/kernel.h>
#include <initializer_list>

/* [append_kernel] */
__global__ void bin_values(ferry_appender bins, const int *values) {
    int value = values[threadIdx.x];
    ferry_append(bins, int, value / 10, value);
}
/* [/append_kernel] */

static void appended_rows() {
    const int data[] = {35, 12, 35}, n = 3;
    const ferry_host host = ferry_dense1(data, n);
    ferry_array *input = uploaded(&host, n), *bins, *result, *rows;
    const int *values = ferry_pointer(input, int, 1);
    /* [append] */
    check(ferry_create_appendable(&bins, FERRY_ELEMENT(int), 4, 16, NULL)); /* 4 rows of up to 16 */
    bin_values<<<1, n>>>(ferry_appender_of(bins), values);
    check(ferry_compact(&result, bins, NULL));

    check(ferry_download_new(&rows, result, NULL)); /* new host rows; ferry_free frees them all */
    int **binned = ferry_pointer(rows, int, 2);
    int64_t in_last_bin = ferry_length(ferry_shape_of(rows), 3);
    /* [/append] */
    CHECK(in_last_bin == 2 && binned[1][0] == 12 && binned[3][0] == 35 && binned[3][1] == 35);
    for (ferry_array *array : {input, bins, result, rows}) check(ferry_free(array));
}

static void lengths_from_a_kernel() {
    const int data[] = {2, 0, 1}, n = 3;
    const ferry_host host = ferry_dense1(data, n);
    ferry_array *counts = uploaded(&host, n), *a;
    const int *device_lengths = ferry_pointer(counts, int, 1);
    /* [device_lengths] */
    ferry_host shape = ferry_jagged((float **)NULL, n, device_lengths);
    check(ferry_create(&a, &shape, NULL));
    /* [/device_lengths] */
    EXPECT(ferry_offsets(a, 1), int64_t, 0, 2, 2, 3);
    EXPECT_AND_FREE(a, float, 0, 0, 0);
    check(ferry_free(counts));
}

/* [variables] */
__device__ int **table;
__device__ int storage[1000];

static ferry_array *upload_to_variables(const ferry_host *host) {
    ferry_options options = FERRY_DEFAULTS;
    ferry_array *a;
    check(ferry_into(&options, storage)); /* optional: the values go into this variable */
    check(ferry_upload(&a, host, &options));
    check(ferry_bind(table, a, NULL));
    return a;
}
/* [/variables] */

__global__ void add_through_variables() {
    table[1][0] += storage[1];
}

/* [any_layout] */
__global__ void twice(ferry_shape shape) { /* a thread a row */
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= ferry_row_count(shape)) return;
    for (int j = 0; j < ferry_length(shape, i); j++) *(int *)ferry_address2(shape, i, j) *= 2;
}
/* [/any_layout] */

static void in_a_stream(const ferry_host host, cudaStream_t stream) {
    /* [stream] */
    ferry_options options = FERRY_DEFAULTS;
    options.stream = stream;
    ferry_array *a;
    check(ferry_upload(&a, &host, &options));
    twice<<<1, 128, 0, stream>>>(ferry_shape_of(a));
    check(ferry_download(&host, a, &options)); /* blocks until the data is in place */
    check(ferry_free_on(a, stream));
    /* [/stream] */
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    appended_rows();
    lengths_from_a_kernel();

    int first[] = {1, 2}, second[] = {3}, *rows[] = {first, second}, lengths[] = {2, 1};
    const ferry_host host = ferry_jagged(rows, 2, lengths);
    ferry_array *a = upload_to_variables(&host);
    add_through_variables<<<1, 1>>>();
    CHECK(cudaDeviceSynchronize() == cudaSuccess);
    EXPECT_AND_FREE(a, int, 1, 2, 5);

    ferry_options interleaved = FERRY_DEFAULTS;
    interleaved.layout = FERRY_INTERLEAVED;
    check(ferry_upload(&a, &host, &interleaved));
    twice<<<1, 32>>>(ferry_shape_of(a));
    CHECK(cudaDeviceSynchronize() == cudaSuccess);
    EXPECT_AND_FREE(a, int, 2, 6, 4, 0);

    cudaStream_t stream;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
    in_a_stream(host, stream);
    CHECK(first[0] == 2 && first[1] == 4 && second[0] == 6);
    CHECK(cudaStreamDestroy(stream) == cudaSuccess);
    return test_finish();
}

/* On CUDA: operations and launches queue behind a busy stream without blocking, and leave the
 * caller's error alone. */
#include "check.h"

#include <ferry/kernel.h>
#include <ferry/ops.h>

enum { ROWS = 3, COLUMNS = 5000 };

FERRY_KERNEL(add_column, (i, j), (int *)a) {
    a[i * COLUMNS + j] += (int)j;
}

/* It gives up after some seconds, so that a call which blocks fails the test and does not hang. */
static __global__ void wait_for(const volatile int *gate) {
    const long long start = clock64();
    while (!*gate && clock64() - start < 10000000000LL) continue;
}

static ferry_array *queue_work(ferry_array *array, const ferry_options *options) {
    ferry_array *sums;
    CHECK_OK(ferry_fill(array, 3, options));
    CHECK_OK(ferry_for_each(array, add_column(ferry_pointer(array, int, 1)), options));
    CHECK_OK(ferry_add(array, array, array, options));
    CHECK_OK(ferry_reduce_rows(&sums, array, FERRY_SUM, options));
    return sums;
}

static void check_sums(ferry_array *sums, const ferry_options *options) {
    int64_t found[ROWS];
    const ferry_host host = ferry_dense1(found, ROWS);
    CHECK_OK(ferry_download(&host, sums, options));
    for (int64_t sum : found) CHECK_EQUAL(sum, 6 * COLUMNS + COLUMNS * (COLUMNS - 1));
    CHECK_OK(ferry_free(sums));
}

static void check_busy_stream(ferry_array *array, const ferry_options *options) {
    int *gate;
    CHECK(!cudaMallocHost(&gate, sizeof *gate));
    *gate = 0;
    CHECK_OK(ferry_fill(array, -1, NULL));
    wait_for<<<1, 1, 0, options->stream>>>(gate);
    ferry_array *sums = queue_work(array, options);
    CHECK_EQUAL(cudaStreamQuery(options->stream), cudaErrorNotReady);
    *static_cast<volatile int *>(gate) = 1;
    check_sums(sums, options);
    CHECK(!cudaFreeHost(gate));
}

static void check_pending_error(ferry_array *array, const ferry_options *options) {
    wait_for<<<1, 5000>>>(nullptr);
    const cudaError_t pending = cudaPeekAtLastError();
    CHECK(pending != cudaSuccess);
    check_sums(queue_work(array, options), options);
    CHECK_EQUAL(cudaGetLastError(), pending);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    const ferry_host shape = ferry_dense2(static_cast<int *>(nullptr), ROWS, COLUMNS);
    ferry_options options = FERRY_DEFAULTS;
    ferry_array *array;
    CHECK_OK(ferry_create(&array, &shape, NULL));
    CHECK(!cudaStreamCreateWithFlags(&options.stream, cudaStreamNonBlocking));
    /* This comes first because CUDA loads each kernel on first use, which may wait. */
    check_pending_error(array, &options);
    check_busy_stream(array, &options);
    CHECK(!cudaStreamDestroy(options.stream));
    CHECK_OK(ferry_free(array));
    return test_finish();
}

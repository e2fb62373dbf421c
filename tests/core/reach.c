/* A range of the caller's device memory that runs past its allocation is refused, as CUDA does. */
#include "fixtures.h"

static void check_overruns(int64_t count) {
    const ferry_status wrong = FERRY_ERROR_ARGUMENT;
    const char *message = "runs past the end of its device allocation";
    const size_t bytes = (size_t)count * sizeof(int);
    int *memory = gpu_allocate(bytes), *other = gpu_allocate(2 * bytes),
        *host = host_allocate(2 * count, sizeof(int));
    CHECK_FAILS(ferry_memcpy(memory, host, bytes + 1, NULL), wrong, message);
    CHECK_FAILS(ferry_memcpy(host, memory + 1, bytes, NULL), wrong, message);
    if (other > memory + 2 * count || other + 2 * count < memory)
        CHECK_FAILS(ferry_memcpy(other, memory, bytes + 1, NULL), wrong, message);
    CHECK_OK(ferry_memcpy(memory, host, bytes, NULL));

    ferry_array *array;
    const ferry_host longer = ferry_dense1(host, count + 1),
                     beyond = ferry_dense1(memory, count + 1);
    const ferry_options into = {.into = memory, .into_bytes = 2 * bytes};
    CHECK_FAILS(ferry_upload(&array, &longer, &into), wrong, message);
    CHECK_FAILS(ferry_create(&array, &longer, &into), wrong, message);
    CHECK_FAILS(ferry_wrap(&array, &beyond, NULL), wrong, message);
    const ferry_host lengths = ferry_jagged((int **)NULL, count + 1, memory);
    CHECK_FAILS(ferry_create(&array, &lengths, NULL), wrong, message);

    /* A flipped block starts at its last row, and reaches down from there. */
    const ferry_host flipped = ferry_strided(memory + count / 2, 2, count / 2, -(int64_t)bytes / 2);
    CHECK_OK(ferry_wrap(&array, &flipped, NULL));
    CHECK_OK(ferry_free(array));
    free(host);
    gpu_free(other);
    gpu_free(memory);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    if (test_backend_is("cpu")) test_skip("host memory has no known ends");
    check_overruns(100);
    check_overruns(1 << 20);
    return test_finish();
}

/* A host that frees in a stream faster than the device works does not fill the device. */
#include "fixtures.h"
#include "late_backend.h"

enum { ARRAY_BYTES = 100 << 20 };

/* Returns the most that waited to be freed. */
static int64_t run_ahead(struct CUstream_st *stream, int64_t bytes, int rounds) {
    char *scratch = gpu_allocate(2);
    const ferry_host shape = ferry_dense1((char *)NULL, bytes);
    int64_t most = 0;
    for (int round = 0; round < rounds; round++) {
        ferry_array *array;
        CHECK_OK(ferry_create(&array, &shape, &(ferry_options){.stream = stream}));
        const int64_t pending = ferry_counters_of(NULL).pending_bytes;
        if (pending > most) most = pending;
        stream_copy_slowly(stream, scratch, scratch + 1, 1);
        CHECK_OK(ferry_free_on(array, stream));
    }
    stream_wait(stream);
    gpu_free(scratch);
    return most;
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    if (test_backend_is("cpu")) test_skip("the CPU backend frees at once");
    struct CUstream_st *stream = stream_create();
    late_stall(true);
    const int64_t most = run_ahead(stream, ARRAY_BYTES, 7);
    CHECK(most > 0 && most <= 3 * (int64_t)ARRAY_BYTES);
    CHECK_OK(ferry_trim(NULL));
    CHECK_EQUAL(ferry_counters_of(NULL).pending_bytes, 0);

    /* With room for one array, each must wait for the last, whether or not that has an event. */
    for (int64_t bytes = 1 << 20; bytes <= 16 << 20 && test_backend_is("late"); bytes *= 16) {
        late_limit_memory(late_device_bytes() + bytes * 3 / 2);
        run_ahead(stream, bytes, 3);
    }
    stream_destroy(stream);
    return test_finish();
}

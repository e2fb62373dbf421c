/* ferry_memcpy_all, against memcpy on a model of both memories. */
#include "fixtures.h"

enum { HOST, DEVICE };

/* Copies in every direction, of any size and alignment, with gaps that must stay as they are. */
static void random_copies(uint64_t seed, int count, int64_t longest, struct CUstream_st *stream) {
    const size_t half = (size_t)(count * (longest + 8));
    char *real[2], *model[2];
    for (int side = HOST; side <= DEVICE; side++) {
        model[side] = host_allocate(2, half);
        for (size_t i = 0; i < 2 * half; i++)
            model[side][i] = (char)(i * 7 + i / 251 + (size_t)side);
    }
    real[HOST] = memcpy(host_allocate(2, half), model[HOST], 2 * half);
    real[DEVICE] = device_copy_of(model[DEVICE], 2 * half);
    ferry_copy *copies = host_allocate(count, sizeof *copies);
    size_t next[2] = {half, half};
    for (int k = 0; k < count; k++) {
        const int to = (int)test_between(&seed, HOST, DEVICE),
                  from = (int)test_between(&seed, HOST, DEVICE);
        const size_t bytes = (size_t)test_between(&seed, 0, longest);
        const int64_t source = test_between(&seed, 0, (int64_t)(half - bytes));
        next[to] += (size_t)(test_between(&seed, 0, 1) * test_between(&seed, 0, 8));
        copies[k] = (ferry_copy){real[to] + next[to], real[from] + source, bytes};
        memcpy(model[to] + next[to], model[from] + source, bytes);
        next[to] += bytes;
    }
    CHECK_OK(ferry_memcpy_all(copies, count, &(ferry_options){.stream = stream}));
    CHECK(!memcmp(real[HOST], model[HOST], 2 * half));
    stream_wait(stream);
    CHECK(device_equals(real[DEVICE], model[DEVICE], 2 * half));
    free(copies);
    free(model[HOST]);
    free(model[DEVICE]);
    free(real[HOST]);
    gpu_free(real[DEVICE]);
}

static void a_wrong_copy_stops_all(void) {
    const int before[] = {1, 2}, after[] = {3, 4};
    int *target = device_copy_of(before, sizeof before);
    const ferry_copy copies[] = {{target, after, sizeof after}, {target, NULL, 1}};
    CHECK_FAILS(ferry_memcpy_all(copies, 2, NULL), FERRY_ERROR_ARGUMENT,
                "copies[1]: the argument source is NULL");
    CHECK(device_equals(target, before, sizeof before));
    CHECK_FAILS(ferry_memcpy_all(copies, -1, NULL), FERRY_ERROR_ARGUMENT, "count of copies");
    CHECK_OK(ferry_memcpy_all(NULL, 0, NULL));
    gpu_free(target);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    struct CUstream_st *stream = stream_create();
    for (uint64_t seed = 0; seed < 20; seed++) random_copies(seed, 1 + (int)seed, 100, NULL);
    random_copies(20, 3000, 30, stream);
    random_copies(21, 500, 30000, NULL);
    random_copies(22, 10, 3000000, stream);
    stream_destroy(stream);
    a_wrong_copy_stops_all();
    return test_finish();
}

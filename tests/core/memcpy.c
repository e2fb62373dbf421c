/* ferry_memcpy between every two kinds of memory, at any size and alignment. */
#include "fixtures.h"

enum { ORDINARY, PINNED, DEVICE, KINDS, GUARD = 0x5a, MARGIN = 64, LARGEST = (5 << 19) + 13 };

static char *pattern, *expected, *sources[KINDS], *destinations[KINDS];

static void copy_once(ferry_context *context, int to, int from, size_t bytes, uint64_t *seed) {
    const size_t span = bytes + (size_t)2 * MARGIN;
    const size_t to_at = test_random(seed) % 2 ? MARGIN : test_random(seed) % MARGIN + 1;
    const size_t from_at = test_random(seed) % MARGIN;
    memset(expected, GUARD, span);
    test_write_device(destinations[to], expected, span);
    memcpy(expected + to_at, pattern + from_at, bytes);

    const ferry_counters before = ferry_counters_of(context);
    CHECK_OK(ferry_memcpy(destinations[to] + to_at, sources[from] + from_at, bytes,
                          &(ferry_options){.context = context}));
    CHECK(device_equals(destinations[to], expected, span));
    const ferry_counters used = counters_since(context, before);
    CHECK_EQUAL(used.allocations, 0);
    if (test_backend_is("cpu") || !bytes || (to == DEVICE) == (from == DEVICE))
        CHECK_EQUAL(used.copies, 0);
    else if (to == PINNED || from == PINNED ? bytes > 1 << 20 : bytes <= 4097)
        CHECK_EQUAL(used.copies, 1);
}

static void refusals(void) {
    const ferry_status wrong = FERRY_ERROR_ARGUMENT;
    CHECK_FAILS(ferry_memcpy(NULL, pattern, 1, NULL), wrong, "destination is NULL");
    CHECK_FAILS(ferry_memcpy(expected, NULL, 1, NULL), wrong, "source is NULL");
    CHECK_FAILS(ferry_memcpy(expected, pattern, SIZE_MAX, NULL), wrong, "overflow");
    CHECK_FAILS(ferry_memcpy(expected + 9, expected, 10, NULL), wrong, "overlap");
    CHECK_OK(ferry_memcpy(expected + 10, expected, 10, NULL));
    CHECK_OK(ferry_memcpy(NULL, NULL, 0, NULL));
}

static void allocate_each_kind(char **memory, size_t bytes) {
    memory[ORDINARY] = host_allocate((int64_t)bytes, 1);
    memory[PINNED] = pinned_allocate(bytes);
    memory[DEVICE] = gpu_allocate(bytes);
}

static void free_each_kind(char **memory) {
    free(memory[ORDINARY]);
    pinned_free(memory[PINNED]);
    gpu_free(memory[DEVICE]);
}

int main(int argc, char **argv) {
    static const size_t sizes[] = {0, 1, 63, 4097, 65537, 256 << 10, 300001, LARGEST};
    const size_t room = LARGEST + 2 * MARGIN;
    uint64_t seed = 1;
    test_start(argc, argv);
    pattern = host_allocate((int64_t)room, 1);
    expected = host_allocate((int64_t)room, 1);
    for (size_t i = 0; i < room; i++) pattern[i] = (char)test_random(&seed);
    allocate_each_kind(sources, room);
    allocate_each_kind(destinations, room);
    for (int kind = 0; kind < KINDS; kind++) test_write_device(sources[kind], pattern, room);

    const ferry_context_options setups[] = {{.threads = 8}, {.threads = 2, .ring_bytes = 64 << 10}};
    for (int setup = 0; setup < COUNT_OF(setups); setup++) {
        ferry_context *context = test_context(&setups[setup]);
        for (int pair = 0; pair < KINDS * KINDS; pair++)
            for (int size = 0; size < COUNT_OF(sizes); size++)
                copy_once(context, pair / KINDS, pair % KINDS, sizes[size], &seed);
        ferry_context_destroy(context);
    }
    refusals();
    free_each_kind(sources);
    free_each_kind(destinations);
    free(pattern);
    free(expected);
    return test_finish();
}

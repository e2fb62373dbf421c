/* A struct with four large arrays, against the bus. The values use all their bits, so that no
 * narrowing helps. */
#include "contest.h"

#include <stdlib.h>

enum { ARRAYS = 4, LENGTH = 8 * 1000 * 1000, SAMPLES = 16 };

typedef struct fields {
    int64_t n;
    uint64_t *array[ARRAYS];
} fields;

FERRY_STRUCT(fields_type, fields) {
    FERRY_VALUES(array, FERRY_EXTENT(array), FERRY_COUNT(n));
}

static uint64_t value_at(int array, int64_t i) {
    return bench_hash((uint64_t)(i * ARRAYS + array));
}

static void fill(void *user, int64_t first, int64_t last) {
    const fields *self = user;
    for (int array = 0; array < ARRAYS; array++)
        for (int64_t i = first; i < last; i++) self->array[array][i] = value_at(array, i);
}

static void spoil(void *user, int64_t first, int64_t last) {
    const fields *self = user;
    for (int array = 0; array < ARRAYS; array++)
        for (int64_t i = first; i < last; i++) self->array[array][i]++;
}

static void check_host(void *user, int64_t first, int64_t last) {
    const fields *self = user;
    for (int array = 0; array < ARRAYS; array++)
        for (int64_t i = first; i < last; i++)
            BENCH_CHECK(self->array[array][i] == value_at(array, i));
}

static void check_device(void *user, const void *root) {
    (void)user;
    fields seen;
    bare_copy(&seen, root, sizeof seen);
    BENCH_CHECK(seen.n == LENGTH);
    for (int sample = 0; sample < ARRAYS * SAMPLES; sample++) {
        const int64_t i = (int64_t)(bench_hash((uint64_t)sample) % LENGTH);
        uint64_t value;
        bare_copy(&value, seen.array[sample % ARRAYS] + i, sizeof value);
        BENCH_CHECK(value == value_at(sample % ARRAYS, i));
    }
}

void bench_arrays(void) {
    if (!bench_case("four arrays")) return;
    fields host = {.n = LENGTH};
    for (int array = 0; array < ARRAYS; array++)
        host.array[array] = allocate(LENGTH * sizeof(uint64_t));
    in_parallel(LENGTH, fill, &host);
    const contest data = {.graph = ferry_graph_of(&host, 1, fields_type),
                          .items = LENGTH,
                          .objects = 1 + ARRAYS,
                          .bytes = (int64_t)sizeof(uint64_t) * ARRAYS * LENGTH,
                          .spoil = spoil,
                          .check_host = check_host,
                          .check_device = check_device,
                          .user = &host};
    round_trip bus = {0};
    bus.up = bench_report("bus, up", data.bytes, bare_bus_seconds((size_t)data.bytes, true));
    bus.down = bench_report("bus, down", data.bytes, bare_bus_seconds((size_t)data.bytes, false));
    compare_trips("the bus", bus, time_ferry(&data, "ferry"), 0.8);
    for (int array = 0; array < ARRAYS; array++) free(host.array[array]);
}

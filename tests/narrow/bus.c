/* Narrowing through whole calls, both ways: every bit arrives, and the counters show what crossed.
 */
#include "clusters.h"

/* Patches are far larger than the blocks that narrowing judges, and a whole number of them. */
enum { BYTES = 4 << 20, PATCH = 32 << 10, TAIL = 4096 + 24 };
/* A patch repeats with a period that fits in every block, but leaves no two blocks alike. */
enum { PERIOD = 2008, ROW_BYTES = 1000, GUARD = 0x5a };

static ferry_context *context;
static char *data, *back;
static uint64_t seed = 1;

typedef struct crossing {
    int64_t sent, received;
} crossing;

static ferry_host as_block(char *first, int64_t bytes, int64_t size) {
    ferry_host host = ferry_dense1(first, bytes / size);
    host.element = ferry_make_element((size_t)size, 1, FERRY_OPAQUE);
    return host;
}

static void check_back(int64_t bytes) {
    CHECK(memcmp(back + 1, data, (size_t)bytes) == 0);
    CHECK(back[0] == GUARD && back[bytes + 1] == GUARD);
}

/* The device is read on its own between the two directions, so their faults cannot cancel. */
static crossing round_trip(int64_t bytes, int64_t size) {
    const ferry_host from = as_block(data, bytes, size), to = as_block(back + 1, bytes, size);
    const ferry_counters before = ferry_counters_of(context);
    ferry_array *array;
    bytes -= bytes % size;
    CHECK_OK(ferry_upload(&array, &from, &(ferry_options){.context = context}));
    CHECK(device_equals(ferry_values(array), data, (size_t)bytes));
    memset(back, GUARD, (size_t)bytes + 2);
    CHECK_OK(ferry_download(&to, array, NULL));
    check_back(bytes);
    CHECK_OK(ferry_free(array));
    const ferry_counters used = counters_since(context, before);
    return (crossing){used.bytes_sent, used.bytes_received};
}

/* Any `boundary` below 0 mixes all the spreads that narrow with a few that do not. */
static void write_patches(int lane_bytes, int boundary) {
    for (int64_t at = 0; at < BYTES + TAIL; at += PATCH) {
        const int number =
            boundary >= 0 ? boundary : (int)test_between(&seed, 0, at % 5 ? 4 : SPREADS - 1);
        const uint64_t spread = spread_of(number, lane_bytes),
                       base = random_base(&seed, spread, lane_bytes);
        write_cluster(data + at, PERIOD, lane_bytes, base, spread, &seed);
        for (int64_t done = PERIOD; done < PATCH; done *= 2)
            memcpy(data + at + done, data + at, (size_t)(2 * done < PATCH ? done : PATCH - done));
    }
}

static void check_near(int64_t crossed, int64_t payload, int64_t bytes) {
    CHECK(crossed >= payload);
    CHECK(crossed <= payload + bytes / 100);
}

/* A download learns only as it goes that narrowing pays, so it may start out wide. */
static void each_width_costs_its_bytes(int lane_bytes) {
    for (int number = 0; number < SPREADS; number++) {
        const uint64_t spread = spread_of(number, lane_bytes);
        const int width = width_for(spread, lane_bytes);
        const int before = number ? width_for(spread_of(number - 1, lane_bytes), lane_bytes) : -1;
        const int after =
            number + 1 < SPREADS ? width_for(spread_of(number + 1, lane_bytes), lane_bytes) : width;
        if (width == before && width == after) continue;
        write_patches(lane_bytes, number);
        const crossing used = round_trip(BYTES + TAIL, lane_bytes);
        const int64_t payload = (int64_t)BYTES / lane_bytes * width;
        check_near(used.sent, payload, BYTES);
        CHECK(used.received >= payload && (width == lane_bytes || used.received < BYTES));
        if (width == lane_bytes) check_near(used.received, payload, BYTES);
    }
}

static void one_outlier_costs_one_block(void) {
    write_patches(4, 1);
    const int64_t without = round_trip(BYTES, 4).sent;
    const int64_t places[] = {0, 123456 * sizeof(int), BYTES - 4};
    for (int i = 0; i < COUNT_OF(places); i++) {
        make_outlier(data + places[i], 4);
        const int64_t extra = round_trip(BYTES, 4).sent - without;
        CHECK(extra > 0 && extra <= PATCH / 4);
        make_outlier(data + places[i], 4);
    }
}

static void odd_elements_and_tails(void) {
    static const int64_t sizes[] = {1, 3, 12, 24, 100};
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        write_patches(sizes[i] == 24 ? 8 : 4, -1);
        round_trip(BYTES + test_between(&seed, 1, TAIL), sizes[i]);
    }
    memset(data, 0, BYTES);
    CHECK(round_trip(BYTES, 1).sent < BYTES / 50);
}

/* Rows in reverse memory order, placed and converted on the device after they are widened. */
static void rows_layouts_and_streams(void) {
    enum { ROWS = BYTES / ROW_BYTES };
    static int *rows[ROWS], *rows_back[ROWS];
    struct CUstream_st *stream = stream_create();
    const ferry_options choices[] = {{.row_alignment = 64},
                                     {.layout = FERRY_INTERLEAVED, .type = FERRY_INT64},
                                     {.stream = stream}};
    for (int64_t i = 0; i < ROWS; i++) {
        rows[i] = (int *)(data + (ROWS - 1 - i) * ROW_BYTES);
        rows_back[i] = (int *)(back + 1 + (ROWS - 1 - i) * ROW_BYTES);
    }
    const ferry_host from = ferry_rows2(rows, ROWS, ROW_BYTES / 4),
                     to = ferry_rows2(rows_back, ROWS, ROW_BYTES / 4);
    write_cluster(data, BYTES, 4, (uint64_t)-100, 200, &seed);
    for (int i = 0; i < COUNT_OF(choices); i++) {
        ferry_options options = choices[i];
        ferry_array *array;
        options.context = context;
        const ferry_counters before = ferry_counters_of(context);
        CHECK_OK(ferry_upload(&array, &from, &options));
        if (!options.stream) CHECK(counters_since(context, before).bytes_sent < BYTES / 3);
        memset(back, GUARD, BYTES + 2);
        CHECK_OK(ferry_download(&to, array, &(ferry_options){.stream = options.stream}));
        check_back((int64_t)ROWS * ROW_BYTES);
        CHECK_OK(ferry_free(array));
    }
    stream_destroy(stream);
}

static void memcpy_at_any_alignment(void) {
    const ferry_options options = {.context = context};
    char *device = gpu_allocate(BYTES + TAIL);
    write_patches(4, -1);
    for (int shift = 0; shift <= 16; shift += 1 + shift * 2) {
        CHECK_OK(ferry_memcpy(device + shift, data, BYTES + 7, &options));
        CHECK(device_equals(device + shift, data, BYTES + 7));
        memset(back, GUARD, BYTES + TAIL);
        CHECK_OK(ferry_memcpy(back + 1, device + shift, BYTES + 7, &options));
        check_back(BYTES + 7);
    }
    gpu_free(device);
}

static void steps_aside(void) {
    for (int64_t at = 0; at < BYTES; at += 8) memcpy(data + at, &(uint64_t){test_random(&seed)}, 8);
    crossing used = round_trip(BYTES, 4);
    CHECK_EQUAL(used.sent, BYTES);
    check_near(used.received, BYTES, BYTES);

    memset(data, 0, BYTES);
    used = round_trip(10000, 4);
    CHECK(used.sent == 10000 && used.received == 10000);
    ferry_context_destroy(context);
    context = test_context(&(ferry_context_options){.threads = 1});
    used = round_trip(BYTES, 4);
    CHECK(used.sent == BYTES && used.received == BYTES);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    data = host_allocate(BYTES + PATCH, 1);
    back = host_allocate(BYTES + PATCH, 1);
    /* A small ring is lapped, so that slots change from one form to the other. */
    context = test_context(&(ferry_context_options){.threads = 8, .ring_bytes = 1 << 20});
    for (int lane_bytes = 2; lane_bytes <= 8; lane_bytes *= 2) {
        write_patches(lane_bytes, -1);
        round_trip(BYTES + TAIL, lane_bytes);
    }
    write_patches(4, 1);
    CHECK(round_trip(BYTES, 4).received < BYTES * 2 / 3);
    odd_elements_and_tails();
    rows_layouts_and_streams();
    ferry_context_destroy(context);

    context = test_context(&(ferry_context_options){.threads = 8});
    for (int lane_bytes = 2; lane_bytes <= 8; lane_bytes *= 2)
        each_width_costs_its_bytes(lane_bytes);
    one_outlier_costs_one_block();
    memcpy_at_any_alignment();
    steps_aside();
    ferry_context_destroy(context);
    free(data);
    free(back);
    return test_finish();
}

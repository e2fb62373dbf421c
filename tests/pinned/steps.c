/* Pushes and pulls in streams and graphs, by each way across the bus. */
#include "pin.h"

static int64_t listed(int axis, const int64_t *index, const void *entry, void *lengths) {
    (void)axis, (void)entry;
    return ((const int *)lengths)[index[0]];
}

/* Rows side by side in one block, in order or not, with `gap` ints after each. */
static int_rows rows_in_block(int64_t count, int longest, int gap, bool is_shuffled, int **block) {
    uint64_t seed = (uint64_t)count;
    int_rows rows = {host_allocate(count, sizeof(int *)), host_allocate(count, sizeof(int)), count,
                     0};
    *block = host_allocate(count * (longest + gap), sizeof(int));
    for (int64_t k = 0, at = 0; k < count; k++) {
        const int64_t i = is_shuffled ? k * 7919 % count : k;
        rows.data[i] = *block + at;
        rows.total += rows.lengths[i] = count > 1 ? (int)test_between(&seed, 0, longest) : longest;
        at += rows.lengths[i] + gap;
    }
    return rows;
}

/* The graph pushes `from`, copies its array, and pulls the copy into `to`. */
static void replay(one_pin from, one_pin to, const int_rows *rows) {
    const ferry_options options = {.stream = stream_create()};
    capture_begin(options.stream);
    CHECK_OK(ferry_push(from.pinned, &options));
    stream_copy(options.stream, ferry_values(to.array), ferry_values(from.array),
                (size_t)rows[0].total * sizeof(int));
    CHECK_OK(ferry_pull(to.pinned, &options));
    struct CUgraphExec_st *graph = capture_end(options.stream);
    CHECK(rows_hold(&rows[1], 0));
    for (int edition = 5; edition < 8; edition++) {
        rows_write(&rows[0], edition);
        graph_launch(graph, options.stream);
        stream_wait(options.stream);
        CHECK(rows_hold(&rows[1], edition));
    }
    graph_destroy(graph);
    stream_destroy(options.stream);
}

/* The call returns at once, and what it moves is what the stream has made by then. */
static void follows_its_stream(one_pin own, const int_rows *rows) {
    const ferry_options options = {.stream = stream_create()};
    int *later = rows_on_device(rows, 9);
    stream_copy_slowly(options.stream, ferry_values(own.array), later,
                       (size_t)rows->total * sizeof(int));
    CHECK_OK(ferry_pull(own.pinned, &options));
    if (test_backend_is("late")) CHECK(!rows_hold(rows, 9));
    stream_destroy(options.stream);
    CHECK(rows_hold(rows, 9));
    gpu_free(later);
}

typedef enum way { BY_KERNEL, BY_MIRROR, BY_COPIES, BY_ENGINE } way;

static void check_way(way expected, int64_t count, int longest, int gap, bool is_shuffled) {
    int *blocks[2];
    int_rows rows[2];
    one_pin pins[2];
    for (int k = 0; k < 2; k++) {
        rows[k] = rows_in_block(count, longest, gap, is_shuffled, &blocks[k]);
        rows_write(&rows[k], 0);
        pins[k] = pin_open(
            expected == BY_COPIES ? ferry_dense1(blocks[k], longest)
            : expected == BY_ENGINE
                ? ferry_rows(rows[k].data, count, ferry_length_callback(listed, rows[k].lengths))
                : rows_host(&rows[k]),
            NULL);
    }
    CHECK(has_obstacle(pins[0], expected == BY_ENGINE ? "functions" : NULL));
    if (!test_backend_is("cpu")) {
        const ferry_pin_info info = ferry_pin_info_of(pins[0].pinned);
        CHECK_EQUAL(info.device_bytes > 0, expected <= BY_MIRROR);
        /* Without a mirror it has a span, a pointer and a length for each row, and more spans for
         * long ones. */
        CHECK_EQUAL(info.device_bytes > 32 * count + rows[0].total * 2, expected == BY_MIRROR);
        replay(pins[0], pins[1], rows);
    }
    check_round_trip(pins[0], &rows[0], 1);
    follows_its_stream(pins[0], &rows[0]);
    for (int k = 0; k < 2; k++) {
        pin_close(pins[k]);
        free(blocks[k]);
        free(rows[k].data);
        free(rows[k].lengths);
    }
}

/* The six faces of a T ***, as parts of one array. */
static void halos(void) {
    enum { SIDE = 12 };
    static int cells[SIDE][SIDE][SIDE], *rows[SIDE][SIDE], **planes[SIDE],
        expected[SIDE][SIDE][SIDE];
    for (int x = 0; x < SIDE; x++)
        for (int y = 0; y < SIDE; y++) (planes[x] = rows[x])[y] = cells[x][y];
    const ferry_host grid = ferry_rows3(&planes[0], SIDE, SIDE, SIDE);
    one_pin own;
    CHECK_OK(ferry_upload(&own.array, &grid, NULL));
    ferry_item faces[6];
    for (int k = 0; k < 6; k++)
        faces[k] = (ferry_item){.host = ferry_crop(grid, k / 2, k % 2 ? SIDE - 1 : 0, 1),
                                .array = own.array,
                                .is_part = 1};
    CHECK_OK(ferry_pin(&own.pinned, faces, 6, NULL));
    CHECK(has_obstacle(own, NULL));
    for (int i = 0; i < SIDE * SIDE * SIDE; i++) {
        const int x = i / (SIDE * SIDE), y = i / SIDE % SIDE, z = i % SIDE;
        cells[x][y][z] = i + 1;
        expected[x][y][z] = x % (SIDE - 1) && y % (SIDE - 1) && z % (SIDE - 1) ? 0 : i + 1;
    }
    CHECK_OK(run_queued(ferry_push, own));
    CHECK(device_equals(ferry_values(own.array), expected, sizeof expected));
    memset(cells, 0, sizeof cells);
    CHECK_OK(run_queued(ferry_pull, own));
    CHECK(!memcmp(cells, expected, sizeof expected));
    pin_close(own);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    check_way(BY_KERNEL, 20, 1200, 3, false);
    check_way(BY_KERNEL, 2000, 1200, 3, true);
    check_way(BY_KERNEL, 20000, 19, 40, true);
    check_way(BY_MIRROR, 100000, 19, 3, true);
    check_way(BY_COPIES, 1, 100000, 0, false);
    check_way(BY_ENGINE, 10, 1200, 3, false);
    check_way(BY_ENGINE, 2500, 1200, 3, true);
    halos();
    return test_finish();
}

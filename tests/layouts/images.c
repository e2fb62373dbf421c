/* Data as imaging and training codes store it. */
#include "fixtures.h"

#include <sys/mman.h>
#include <unistd.h>

enum { HEIGHT = 70, WIDTH = 1021 };

static uint16_t pixel(int64_t y, int64_t x) {
    return (uint16_t)(y * 1103 + x * 7 + 1);
}

/* The host describes `height` rows from `top` on, going `down`, of `width` pixels from `left`. */
static void view_round_trip(ferry_host host, uint16_t **rows, int top, int down, int left) {
    const int64_t height = host.axes[0].length.count, width = host.axes[1].length.count;
    ferry_array *array;
    for (int at = 0; at < HEIGHT * WIDTH; at++)
        rows[at / WIDTH][at % WIDTH] = pixel(at / WIDTH, at % WIDTH);
    CHECK_OK(ferry_upload(&array, &host, NULL));
    uint16_t *packed = host_copy_of(ferry_values(array), (size_t)(height * width) * sizeof *packed);
    for (int64_t at = 0; at < height * width; at++)
        CHECK(packed[at] == pixel(top + down * (at / width), left + at % width));
    free(packed);

    for (int y = 0; y < HEIGHT; y++) memset(rows[y], 0, sizeof(uint16_t[WIDTH]));
    CHECK_OK(ferry_download(&host, array, NULL));
    for (int at = 0; at < HEIGHT * WIDTH; at++) {
        const int y = at / WIDTH, x = at % WIDTH, row = (y - top) * down;
        const bool is_inside = row >= 0 && row < height && x >= left && x < left + width;
        CHECK(rows[y][x] == (is_inside ? pixel(y, x) : 0));
    }
    CHECK_OK(ferry_free(array));
}

/* Every row touches a page that can be neither read nor written, at its start or at its end. */
static void rows_between_closed_pages(bool at_end) {
    const size_t page = (size_t)sysconf(_SC_PAGESIZE), step = 2 * page,
                 bytes = HEIGHT * step + page;
    char *memory = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uint16_t *rows[HEIGHT];
    CHECK(memory != MAP_FAILED);
    for (size_t y = 0; y < HEIGHT; y++) {
        char *open = memory + y * step + page;
        CHECK(!mprotect(open, page, PROT_READ | PROT_WRITE));
        rows[y] = (uint16_t *)(at_end ? open + page - sizeof(uint16_t[WIDTH]) : open);
    }
    const ferry_host pointers = ferry_rows2(rows, HEIGHT, WIDTH);
    const ferry_host strided = ferry_strided(rows[0], HEIGHT, WIDTH, step);
    const ferry_host flipped = ferry_strided(rows[HEIGHT - 1], HEIGHT, WIDTH, -(int64_t)step);
    view_round_trip(pointers, rows, 0, 1, 0);
    view_round_trip(strided, rows, 0, 1, 0);
    view_round_trip(flipped, rows, HEIGHT - 1, -1, 0);
    view_round_trip(ferry_crop(ferry_crop(pointers, 0, 3, 20), 1, WIDTH - 9, 9), rows, 3, 1,
                    WIDTH - 9);
    view_round_trip(ferry_crop(ferry_crop(strided, 1, 100, 50), 1, 110, 33), rows, 0, 1, 110);
    view_round_trip(ferry_crop(flipped, 0, 10, 5), rows, HEIGHT - 11, -1, 0);
    munmap(memory, bytes);
}

/* A pitch in bytes is of no use to a kernel unless it is also a whole number of elements. */
static void pitch_holds_whole_elements(void) {
    static struct state { uint64_t words[6]; } states[5][33];
    states[4][32].words[5] = 99;
    const ferry_host host = ferry_dense2(&states[0][0], 5, 33);
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &host, &(ferry_options){.row_alignment = 512}));
    CHECK_EQUAL(ferry_info_of(array).leading_dimension, 64);
    const struct state *first = ferry_pointer(array, struct state, 1);
    CHECK((uintptr_t)first % 512 == 0);
    CHECK(device_equals(&first[4 * 64 + 32], &states[4][32], sizeof *first));
    CHECK_OK(ferry_free(array));
}

/* Axis 0 is adjacent in memory, and the axis of extent 1 has a step that means nothing. Read in its
 * own order, pinned memory stored in that order too needs just one copy. */
static void permuted_axes(void) {
    enum { SIDE = 256, COUNT = SIDE * SIDE * 3 };
    float *planes = pinned_allocate(sizeof(float[COUNT]));
    for (int at = 0; at < COUNT; at++) planes[at] = (float)at;
    const int64_t extents[] = {SIDE, SIDE, 3, 1};
    const int64_t steps[] = {4, sizeof(float[SIDE]), sizeof(float[SIDE][SIDE]), 12};
    const ferry_host host = ferry_block(planes, 4, extents, steps);
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &host, NULL));
    float *packed = host_copy_of(ferry_values(array), sizeof(float[COUNT]));
    for (int at = 0; at < COUNT; at++)
        CHECK(packed[at] == planes[at / 3 / SIDE + at / 3 % SIDE * SIDE + at % 3 * SIDE * SIDE]);
    memset(planes, 0, sizeof(float[COUNT]));
    CHECK_OK(ferry_download(&host, array, NULL));
    for (int at = 0; at < COUNT; at++) CHECK(planes[at] == (float)at);
    CHECK_OK(ferry_free(array));

    const ferry_counters before = ferry_counters_of(NULL);
    CHECK_OK(ferry_upload(&array, &host, &(ferry_options){.order = {3, 2, 1, 0}}));
    CHECK_EQUAL(counters_since(NULL, before).copies, 1);
    CHECK(device_equals(ferry_values(array), planes, sizeof(float[COUNT])));
    CHECK_OK(ferry_free(array));
    free(packed);
    pinned_free(planes);
}

/* Training: the row pointers are shuffled, and a range of rows goes up each step. */
static void shuffled_batches(void) {
    enum { SAMPLES = 200, FEATURES = 30, BATCH = 16 };
    int_rows samples = rows_make(1, SAMPLES, FEATURES, FEATURES);
    const ferry_host all = ferry_rows2(samples.data, SAMPLES, FEATURES);
    const ferry_host shape = ferry_crop(all, 0, 0, BATCH);
    ferry_array *batch;
    CHECK_OK(ferry_create(&batch, &shape, NULL));
    const ferry_counters before = ferry_counters_of(NULL);
    uint64_t seed = 1;
    for (int first = 0; first + BATCH <= SAMPLES; first += BATCH) {
        for (int i = 0; i < SAMPLES; i++) {
            int **other = &samples.data[test_between(&seed, 0, i)], *swapped = *other;
            *other = samples.data[i];
            samples.data[i] = swapped;
        }
        const ferry_host host = ferry_crop(all, 0, first, BATCH);
        CHECK_OK(ferry_refresh(batch, &host, NULL));
        for (int i = 0; i < BATCH; i += 5)
            CHECK(device_equals(device_pointer_at(ferry_pointer(batch, int, 2), i),
                                samples.data[first + i], sizeof(int[FEATURES])));
    }
    CHECK_EQUAL(counters_since(NULL, before).allocations, 0);
    CHECK_OK(ferry_free(batch));
    rows_free(&samples);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    rows_between_closed_pages(false);
    rows_between_closed_pages(true);
    pitch_holds_whole_elements();
    permuted_axes();
    shuffled_batches();
    return test_finish();
}

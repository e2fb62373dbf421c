/* What the operations give at the edges: overflow, NaN, empty rows, and the caller's own memory. */
#include "sample.h"

#include <ferry/ops.h>
#include <math.h>

static void reduce(ferry_host results, ferry_host rows, ferry_reduction reduction) {
    ferry_array *array = upload(rows), *reduced;
    CHECK_OK(ferry_reduce_rows(&reduced, array, reduction, NULL));
    bring_back(results, reduced);
    CHECK_OK(ferry_free(array));
}

static void check_centring(void) {
    float values[] = {1, 2, 6, 10, 20};
    const int offsets[] = {0, 3, 3, 5};
    ferry_array *rows = upload(ferry_csr(values, 3, offsets));
    /* [centre] */
    ferry_array *means;
    ferry_status status = ferry_reduce_rows(&means, rows, FERRY_MEAN, NULL);
    if (!status) status = ferry_subtract(rows, rows, means, NULL); /* rows[i][j] -= means[i] */
    ferry_free(means);
    /* [/centre] */
    CHECK_OK(status);
    bring_back(ferry_csr(values, 3, offsets), rows);
    CHECK(values[0] == -2 && values[1] == -1 && values[2] == 3 && values[3] == -5 &&
          values[4] == 5);
}

static void check_overflow(void) {
    int8_t small[] = {127, 127, -128};
    int64_t large[] = {INT64_MAX, INT64_MAX}, sum = 0;
    double mean = 0;
    reduce(ferry_dense1(&sum, 1), ferry_dense1(small, 2), FERRY_SUM);
    CHECK_EQUAL(sum, 254);
    reduce(ferry_dense1(&sum, 1), ferry_dense1(large, 2), FERRY_SUM);
    CHECK_EQUAL(sum, -2);
    reduce(ferry_dense1(&mean, 1), ferry_dense1(large, 2), FERRY_MEAN);
    CHECK(mean == 0x1p63);

    ferry_array *array = upload(ferry_dense1(small, 3));
    CHECK_OK(ferry_add(array, array, array, NULL));
    bring_back(ferry_dense1(small, 3), array);
    CHECK(small[0] == -2 && small[2] == 0);

    /* A double could not say these. */
    array = upload(ferry_dense1(large, 2));
    CHECK_OK(ferry_fill_counting(array, INT64_MAX, 1, NULL));
    bring_back(ferry_dense1(large, 2), array);
    CHECK(large[0] == INT64_MAX && large[1] == INT64_MIN);
}

static void check_special_floats(void) {
    enum { LONG_ROW = 5000 };
    static float values[9 + LONG_ROW] = {1, NAN, -1, INFINITY, -INFINITY, 0, -0.0F, 3e38F, 3e38F};
    const int offsets[] = {0, 3, 3, 5, 7, 9, 9 + LONG_ROW};
    values[LONG_ROW / 2] = -NAN;
    const float expected[][6] = {[FERRY_SUM] = {NAN, 0, NAN, 0, INFINITY, NAN},
                                 [FERRY_MINIMUM] = {NAN, INFINITY, -INFINITY, -0.0F, 3e38F, NAN},
                                 [FERRY_MAXIMUM] = {NAN, -INFINITY, INFINITY, 0, 3e38F, NAN},
                                 [FERRY_MEAN] = {NAN, NAN, NAN, 0, 3e38F, NAN}};
    for (ferry_reduction reduction = FERRY_SUM; reduction <= FERRY_MEAN; reduction++) {
        float found[6];
        reduce(ferry_dense1(found, 6), ferry_csr(values, 6, offsets), reduction);
        for (int row = 0; row < 6; row++) {
            const float wanted = expected[reduction][row];
            CHECK(isnan(wanted) ? isnan(found[row])
                                : found[row] == wanted && !signbit(found[row]) == !signbit(wanted));
        }
    }
}

/* A view that is flipped, has gaps, and is not aligned for vectors; then a plain unaligned one. */
static void check_wrapped(void) {
    enum { ROWS = 40, PITCH = 70, COLUMNS = 67 };
    static int memory[ROWS][PITCH];
    ferry_array *owner = upload(ferry_dense2(&memory[0][0], ROWS, PITCH)), *view, *sums;
    int *first = ferry_pointer(owner, int, 1);
    const ferry_host flipped = ferry_strided(first + (ptrdiff_t)(ROWS - 1) * PITCH + 1, ROWS,
                                             COLUMNS, -(int)sizeof *memory);
    CHECK_OK(ferry_wrap(&view, &flipped, NULL));
    CHECK_OK(ferry_fill_counting(view, 1, 1, NULL));
    CHECK_OK(ferry_free(view));

    const ferry_host shifted = ferry_dense1(first + 1, ROWS * PITCH - 1);
    CHECK_OK(ferry_wrap(&view, &shifted, NULL));
    CHECK_OK(ferry_scale(view, view, 2, NULL));
    CHECK_OK(ferry_reduce_rows(&sums, view, FERRY_SUM, NULL));
    CHECK_OK(ferry_free(view));

    int64_t sum = 0;
    bring_back(ferry_dense1(&sum, 1), sums);
    CHECK_EQUAL(sum, ROWS * COLUMNS * (ROWS * COLUMNS + 1));
    bring_back(ferry_dense2(&memory[0][0], ROWS, PITCH), owner);
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < PITCH; j++)
            CHECK_EQUAL(memory[i][j], j && j <= COLUMNS ? 2 * ((ROWS - 1 - i) * COLUMNS + j) : 0);
}

/* Ordinals, spans and counts past 2^32. */
static void check_huge(void) {
    const int64_t lengths[] = {5, 0, ((int64_t)1 << 32) + 4096, 7};
    const uint8_t added[] = {1, 2, 3, 4};
    const ferry_host shape = ferry_jagged((uint8_t **)NULL, 4, lengths);
    ferry_array *array, *sums, *one_a_row = upload(ferry_dense1(added, 4));
    if (ferry_create(&array, &shape, NULL) != FERRY_ERROR_DEVICE_MEMORY) {
        uint64_t found[4];
        CHECK_OK(ferry_fill(array, 2, NULL));
        CHECK_OK(ferry_add(array, array, one_a_row, NULL));
        CHECK_OK(ferry_reduce_rows(&sums, array, FERRY_SUM, NULL));
        bring_back(ferry_dense1(found, 4), sums);
        for (int row = 0; row < 4; row++) CHECK_EQUAL(found[row], lengths[row] * (2 + added[row]));
    }
    CHECK_OK(ferry_free(array));
    CHECK_OK(ferry_free(one_a_row));
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    check_centring();
    check_overflow();
    check_special_floats();
    check_wrapped();
    if (test_backend_is("cuda")) check_huge();
    return test_finish();
}

/* A transposition large enough to go in tiles, with sides that are no multiple of one. */
#include "check.h"

enum { ROWS = 701, COLUMNS = 531 };

static int matrix[ROWS][COLUMNS], stored[COLUMNS][ROWS], back[ROWS][COLUMNS];

static void transpose_with(int threads) {
    ferry_context *context = test_context(&(ferry_context_options){.threads = threads});
    const ferry_host host = ferry_dense2(&matrix[0][0], ROWS, COLUMNS);
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &host,
                          &(ferry_options){.context = context, .layout = FERRY_COLUMN_MAJOR}));
    test_read_device(stored, ferry_values(array), sizeof stored);
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < COLUMNS; j++) CHECK_EQUAL(stored[j][i], matrix[i][j]);

    memset(back, 0, sizeof back);
    const ferry_host destination = ferry_dense2(&back[0][0], ROWS, COLUMNS);
    CHECK_OK(ferry_download(&destination, array, NULL));
    CHECK(memcmp(back, matrix, sizeof matrix) == 0);
    CHECK_OK(ferry_free(array));
    ferry_context_destroy(context);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    uint64_t seed = 1;
    for (int i = 0; i < ROWS; i++)
        for (int j = 0; j < COLUMNS; j++) matrix[i][j] = (int)test_random(&seed);
    transpose_with(1);
    transpose_with(3);
    return test_finish();
}

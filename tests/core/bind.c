/* ferry_bind in plain C, where the variable is an ordinary one. */
#include "fixtures.h"

static int **bound_rows;
static const int *bound_values;
static double ****bound_blocks;

static void binds(const ferry_array *array) {
    float **wrong_type = NULL;
    int ***wrong_depth = NULL;
    CHECK_OK(ferry_bind(bound_rows, array, NULL));
    CHECK_OK(ferry_bind(bound_values, array, NULL));
    CHECK_EQUAL(bound_rows[4][2], rows_value(4, 2, 0));
    CHECK(bound_values == ferry_values(array));
    CHECK_FAILS(ferry_bind(wrong_type, array, NULL), FERRY_ERROR_TYPE, "a pointer to float32");
    CHECK_FAILS(ferry_bind(wrong_depth, array, NULL), FERRY_ERROR_SHAPE, "depth 3");
    CHECK(!wrong_type && !wrong_depth);

    const ferry_length_rule three = ferry_fixed(3);
    const ferry_host shape = ferry_nested(bound_blocks, three, three, three, three);
    ferry_array *blocks;
    CHECK_OK(ferry_create(&blocks, &shape, &(ferry_options){.fill = 2.5}));
    CHECK_OK(ferry_bind(bound_blocks, blocks, NULL));
    CHECK(&bound_blocks[2][1][0][2] == (double *)ferry_values(blocks) + 65 &&
          ****bound_blocks == 2.5);
    CHECK_OK(ferry_free(blocks));
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    int_rows rows = rows_make(1, 5, 3, 9);
    const ferry_host host = rows_host(&rows);
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &host, NULL));
    if (test_backend_is("cuda"))
        CHECK_FAILS(ferry_bind(bound_rows, array, NULL), FERRY_ERROR_UNSUPPORTED,
                    "compile it with nvcc");
    else
        binds(array);
    CHECK_OK(ferry_free(array));
    rows_free(&rows);
    return test_finish();
}

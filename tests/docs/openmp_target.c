/* The OpenMP recipe of docs/recipes.md. With no offload device, the region runs on the host. */
#include "expect.h"

#include <omp.h>

int main(int argc, char **argv) {
    test_start(argc, argv);
    if (test_backend_is("cuda") && !omp_get_num_devices())
        test_skip("OpenMP has no GPU to offload to");
    int first[] = {1, 2, 3}, second[] = {4}, *data[] = {first, second}, lengths[] = {3, 1}, n = 2;
    /* [target] */
    ferry_host rows = ferry_jagged(data, n, lengths);
    ferry_array *array;
    check(ferry_upload(&array, &rows, NULL));
    int **a = ferry_pointer(array, int, 2);
    const int64_t *offsets = ferry_offsets(array, 1);

#pragma omp target teams distribute parallel for is_device_ptr(a, offsets)
    for (int i = 0; i < n; i++)
        for (int64_t j = 0; j < offsets[i + 1] - offsets[i]; j++) a[i][j] *= 2;

    check(ferry_download(&rows, array, NULL));
    /* [/target] */
    CHECK(first[2] == 6 && second[0] == 8);
    EXPECT_AND_FREE(array, int, 2, 4, 6, 8);
    return test_finish();
}

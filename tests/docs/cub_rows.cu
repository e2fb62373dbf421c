/* The CUB recipes of docs/recipes.md. */
#include "expect.h"

#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_radix_sort.cuh>
#include <cub/device/device_select.cuh>
#include <ferry/kernel.h>
#include <thrust/iterator/discard_iterator.h>

#define check_cuda(call) CHECK_EQUAL(call, cudaSuccess)

/* [run] */
template <class Call> void run_cub(Call call) {
    void *scratch = nullptr;
    size_t bytes = 0;
    check_cuda(call(scratch, bytes)); /* asks for the size */
    check_cuda(cudaMalloc(&scratch, bytes));
    check_cuda(call(scratch, bytes));
    check_cuda(cudaFree(scratch));
}
/* [/run] */

static ferry_array *sorted_rows(const ferry_array *a) {
    /* [sort] */
    const ferry_info info = ferry_info_of(a);
    const int64_t *offsets = ferry_offsets(a, 1);
    ferry_array *sorted;
    check(ferry_create_like(&sorted, a, NULL));
    run_cub([&](void *scratch, size_t &bytes) {
        return cub::DeviceSegmentedRadixSort::SortKeys(
            scratch, bytes, ferry_pointer(a, int, 1), ferry_pointer(sorted, int, 1),
            (int)info.count, (int)info.rows, offsets, offsets + 1);
    });
    /* [/sort] */
    return sorted;
}

/* [scan_kernel] */
FERRY_KERNEL(number_rows, (i, j), (int **)keys) {
    keys[i][j] = (int)i;
}
/* [/scan_kernel] */

static void scan_rows(ferry_array *a) {
    /* [scan] */
    ferry_array *keys;
    check(ferry_create_like(&keys, a, NULL));
    check(ferry_for_each(keys, number_rows(ferry_pointer(keys, int, 2)), NULL));
    int *values = ferry_pointer(a, int, 1);
    run_cub([&](void *scratch, size_t &bytes) {
        return cub::DeviceScan::InclusiveSumByKey(scratch, bytes, ferry_pointer(keys, int, 1),
                                                  values, values, (int)ferry_info_of(a).count);
    });
    /* [/scan] */
    check(ferry_free(keys));
}

/* [filter_kernel] */
struct is_odd {
    __host__ __device__ bool operator()(int value) const {
        return value % 2;
    }
};

FERRY_KERNEL(count_odd, (i), (int *)counts, (int **)a, (ferry_shape)shape) {
    for (int64_t j = 0; j < ferry_length(shape, i); j++) counts[i] += is_odd()(a[i][j]);
}
/* [/filter_kernel] */

static ferry_array *odd_elements(const ferry_array *a) {
    /* [filter] */
    const ferry_info info = ferry_info_of(a);
    ferry_array *counts, *odd;
    ferry_host one_a_row = ferry_dense1((int *)NULL, info.rows);
    check(ferry_create(&counts, &one_a_row, NULL));
    int *lengths = ferry_pointer(counts, int, 1);
    check(ferry_for_each(a, count_odd(lengths, ferry_pointer(a, int, 2), ferry_shape_of(a)), NULL));
    ferry_host shape = ferry_jagged((int **)NULL, info.rows, lengths);
    check(ferry_create(&odd, &shape, NULL));
    run_cub([&](void *scratch, size_t &bytes) {
        return cub::DeviceSelect::If(scratch, bytes, ferry_pointer(a, int, 1),
                                     ferry_pointer(odd, int, 1), thrust::make_discard_iterator(),
                                     (int)info.count, is_odd());
    });
    /* [/filter] */
    check(ferry_free(counts));
    return odd;
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    int first[] = {3, 1, 2}, third[] = {8, 5}, *rows[] = {first, nullptr, third},
        lengths[] = {3, 0, 2};
    const ferry_host host = ferry_jagged(rows, 3, lengths);
    ferry_array *a = uploaded(&host, 5), *odd = odd_elements(a);
    EXPECT_AND_FREE(sorted_rows(a), int, 1, 2, 3, 5, 8);
    EXPECT(ferry_offsets(odd, 1), int64_t, 0, 2, 2, 3);
    EXPECT_AND_FREE(odd, int, 3, 1, 5);
    scan_rows(a);
    EXPECT_AND_FREE(a, int, 3, 4, 6, 8, 13);
    return test_finish();
}

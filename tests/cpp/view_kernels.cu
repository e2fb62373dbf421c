/* The view in kernels. */
#include "view_cases.hpp"

template <class View> __global__ void stamp_all(View view, int lower) {
    stamp(view, lower, 1);
}

struct on_device {
    template <class View> static void run(View view, int lower) {
        stamp_all<<<1, 1>>>(view, lower);
        CHECK(cudaGetLastError() == cudaSuccess);
    }
};

// [kernel]
__global__ void sum_rows(ferry::view<int, 1> sums, ferry::view<const int, 2> rows) {
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= rows.size()) return;
    for (int value : rows[i]) sums[i] += value;
}

static std::vector<int> sums_of(const std::vector<std::vector<int>> &rows) {
    ferry::array a(rows);
    ferry::array sums(std::vector<int>(rows.size()));
    sum_rows<<<a.size() / 128 + 1, 128>>>(sums.view(), a.view());
    return sums.to_vector();
}
// [/kernel]

int main(int argc, char **argv) {
    test_start(argc, argv);
    check_views<on_device>();
    check_lambda_launch();
    CHECK(sums_of({{1, 2}, {}, {3}}) == (std::vector<int>{3, 0, 3}));
    return test_finish();
}

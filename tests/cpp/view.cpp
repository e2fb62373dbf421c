/* The view in host code, with bounds checked. */
#define FERRY_CHECK_BOUNDS
#include "view_cases.hpp"

#include <numeric>

struct on_host {
    template <class View> static void run(View view, int lower) {
        stamp(view, lower, 1);
    }
};

static void bounds_are_named() {
    const ferry_status status = FERRY_ERROR_ARGUMENT;
    const ferry::array a(int_rows{{1, 2, 3}, {}});
    const auto v = a.view();
    CHECK_THROWS(status, "view[0][3] is out of bounds: its row has length 3", v[0][3]);
    CHECK_THROWS(status, "view[1][0] is out of bounds: its row has length 0", v[1][0]);
    CHECK_THROWS(status, "view[100] is out of bounds", v[100]);
    CHECK_THROWS(status, "view[0][-1] is", v[0][-1]);
    CHECK_THROWS(status, "view[-9223372036854775808] is", v[INT64_MIN]);
    CHECK_THROWS(status, "view[9223372036854775807] is", v[INT64_MAX]);

    const int values[] = {1, 2};
    const ferry::array<int, 1> based(ferry_based(ferry_dense1(values, 2), 0, -10));
    CHECK_THROWS(status, "view[0] is out of bounds: its row has length 2 and starts at -10",
                 based.view()[0]);
    CHECK_THROWS(FERRY_ERROR_TYPE, "1 axis of float32", ferry::view<float, 1>(based));
}

static void rows_are_values() {
    ferry::array a(int_rows{{1, 2, 3}, {}});
    const ferry::view<const int, 1> row = a.view()[0];
    static_assert(std::is_trivially_copyable_v<ferry::view<int, 3>>);
    CHECK_EQUAL(std::accumulate(row.begin(), row.end(), 0), 6);
    CHECK(!row.empty() && a.view()[1].empty());
}

int main(int argc, char **argv) try {
    test_start(argc, argv);
    check_views<on_host>();
    check_lambda_launch();
    bounds_are_named();
    rows_are_values();
    return test_finish();
} catch (const std::exception &error) {
    test_fail(__FILE__, __LINE__, "%s", error.what());
}

/* ferry::upload_all and its kin. */
#include "throws.hpp"

using std::vector;

template <class T, int Rank> static bool holds(const ferry::array<T, Rank> &a, vector<T> expected) {
    vector<T> values(expected.size());
    test_read_device(values.data(), ferry_values(a), values.size() * sizeof(T));
    return values == expected;
}

static void a_batch_each_way() {
    vector<vector<int>> rows = {{1, 2, 3}, {4}};
    vector<float> labels = {0.5F, 1.5F};
    ferry_options padded = {};
    padded.layout = FERRY_PADDED;
    const int64_t allocations = ferry_counters_of(nullptr).allocations;
    // [many]
    auto [x, y] = ferry::upload_all(ferry::with(rows, padded), labels);
    // [/many]
    static_assert(std::is_same_v<decltype(y), ferry::array<float, 1>>);
    CHECK_EQUAL(ferry_counters_of(nullptr).allocations, allocations + 1);
    CHECK(holds(x, {1, 2, 3, 4, 0, 0}) && holds(y, {0.5F, 1.5F}));

    rows = {{5}, {6, 7}};
    labels = {2, 3};
    ferry::refresh_all(std::tie(x, y), std::tie(rows, labels));
    CHECK(holds(x, {5, 0, 0, 6, 7, 0}) && holds(y, {2, 3}));

    vector<vector<int>> new_rows;
    vector<float> new_labels;
    for (int round = 0; round < 2; round++) {
        ferry::download_all(std::tie(new_rows, new_labels), std::tie(x, y));
        CHECK(new_rows == rows && new_labels == labels);
        new_rows[1][0] = 0;
        new_labels[1] = 0;
    }
}

static void pinned_vectors() {
    vector<vector<int>> rows = {{1, 2, 3}, {}, {4}};
    auto [x] = ferry::upload_all(rows);
    ferry::pinned step(std::tie(x), std::tie(rows));
    CHECK(!ferry_pin_info_of(step.get()).obstacle || test_backend_is("cpu"));
    rows[2][0] = 9;
    step.push();
    CHECK(holds(x, {1, 2, 3, 9}));
    rows[0][0] = 0;
    step.pull();
    step.wait();
    CHECK_EQUAL(rows[0][0], 1);
    rows[0].pop_back();
    CHECK_THROWS(FERRY_ERROR_SHAPE, "rows[0] has length 2", step.push());
}

static void an_error_names_its_item() {
    const vector<int> few = {1}, many = {1, 2, 3};
    ferry_options narrow = {};
    narrow.width = 2;
    CHECK_THROWS(FERRY_ERROR_CAPACITY, "items[1]", ferry::upload_all(narrow, few, many));
}

/* test_finish would notice an array that was left. */
static void another_type_leaves_no_array() {
    const vector<double> values = {1, 2};
    ferry_options single = {};
    single.type = FERRY_FLOAT32;
    CHECK_THROWS(FERRY_ERROR_TYPE, "float32",
                 ferry::upload_all(values, ferry::with(values, single), values));
}

int main(int argc, char **argv) try {
    test_start(argc, argv);
    a_batch_each_way();
    pinned_vectors();
    an_error_names_its_item();
    another_type_leaves_no_array();
    return test_finish();
} catch (const std::exception &error) {
    test_fail(__FILE__, __LINE__, "%s", error.what());
}

/* ferry::array and the containers that it carries. */
#include "throws.hpp"

#include <complex>
#include <memory_resource>
#include <string_view>

using std::vector;
using int_rows = vector<vector<int>>;

template <class T, int Rank> static vector<T> values_of(const ferry::array<T, Rank> &a) {
    vector<T> values(static_cast<size_t>(a.info().count));
    if (!values.empty())
        test_read_device(values.data(), ferry_values(a), values.size() * sizeof(T));
    return values;
}

static void one_line_each_way() {
    // [vectors]
    std::vector<std::vector<int>> rows = {{1, 2, 3}, {}, {4, 5}};
    ferry::array a(rows); // a ferry::array<int, 2>
    a.download(rows);     // into the same vectors
    auto copy = a.to_vector();
    // [/vectors]
    static_assert(std::is_same_v<decltype(a), ferry::array<int, 2>>);
    CHECK(copy == (int_rows{{1, 2, 3}, {}, {4, 5}}) && rows == copy);
    CHECK(values_of(a) == (vector<int>{1, 2, 3, 4, 5}));
    CHECK_EQUAL(a.size(), 3);
    int *table[3];
    test_read_device(table, a.pointer(), sizeof table);
    CHECK(table[2] == a.pointer<1>() + 3);
}

/* Enough rows for several threads, through members and through calls. */
template <class Rows> static void many_rows() {
    uint64_t seed = 1;
    Rows rows(30000);
    vector<int> flat;
    for (auto &row : rows) {
        row.reserve(static_cast<size_t>(test_between(&seed, 0, 30)));
        for (int64_t left = test_between(&seed, 0, 20); left; left--) {
            row.push_back(static_cast<int>(test_random(&seed)));
            flat.push_back(row.back());
        }
    }
    const int64_t allocations = ferry_counters_of(nullptr).allocations;
    const ferry::array a(rows);
    CHECK_EQUAL(ferry_counters_of(nullptr).allocations, allocations + 1);
    CHECK(values_of(a) == flat);
    Rows back = rows;
    for (auto &row : back) row.assign(row.size(), 0);
    const int *kept = back[7].data();
    a.download(back);
    CHECK(back == rows && back[7].data() == kept);
}

static void strings() {
    const vector<std::string> words = {"ferry", "", std::string(300, 'x'), std::string("a\0b", 3)};
    const ferry::array a(words);
    const vector<char> values = values_of(a);
    CHECK(std::string(values.begin(), values.end()) == words[0] + words[2] + words[3]);
    vector<std::string> back = {"longer than the first word"};
    a.download(back);
    CHECK(back == words);

    const vector<std::string_view> views(words.begin(), words.end());
    CHECK(values_of(ferry::array(views)) == values);
    const vector<vector<std::string>> lines = {{}, words, {}, {"z"}};
    vector<vector<std::string>> lines_back;
    ferry::array(lines).download(lines_back);
    CHECK(lines_back == lines);
}

static void deeper_containers() {
    const vector<vector<vector<short>>> planes = {{{1}, {}, {2, 3}}, {}, {{}, {4}}};
    const ferry::array three(planes);
    CHECK(values_of(three) == (vector<short>{1, 2, 3, 4}) && three.to_vector() == planes);

    using point = std::array<float, 3>;
    const vector<vector<point>> paths = {{{1, 2, 3}}, {}, {{4, 5, 6}, {7, 8, 9}}};
    const ferry::array tuples(paths);
    CHECK(values_of(tuples) == (vector<float>{1, 2, 3, 4, 5, 6, 7, 8, 9}));
    vector<vector<point>> paths_back;
    tuples.download(paths_back);
    CHECK(paths_back == paths);

    CHECK(ferry::array(paths[2]).to_vector() == (vector<vector<float>>{{4, 5, 6}, {7, 8, 9}}));
    CHECK((ferry::array<point, 1>(paths[2]).to_vector() == paths[2]));

    const vector<std::array<vector<int>, 2>> pairs = {{{{1}, {2, 3}}}, {{{}, {4}}}};
    CHECK(ferry::array(pairs).to_vector() == (vector<int_rows>{{{1}, {2, 3}}, {{}, {4}}}));
    const int block[2][2] = {{1, 2}, {3, 4}};
    CHECK(ferry::array(block).to_vector() == (int_rows{{1, 2}, {3, 4}}));
    const vector<std::complex<double>> waves = {{1, 2}, {3, 4}};
    CHECK(ferry::array(waves).to_vector() == waves);
}

static void empty_containers() {
    int_rows back = {{1}};
    ferry::array(int_rows{}).download(back);
    CHECK(back.empty());
    CHECK(ferry::array(int_rows(3)).to_vector() == int_rows(3));
    CHECK(ferry::array(vector<double>{}).to_vector().empty());
}

/* Enough for several threads to size the rows, into none, too short and too long ones. */
static void many_rows_are_resized() {
    int_rows rows(3000);
    for (size_t i = 0; i < rows.size(); i++) rows[i].assign(i * 7 % 1000, static_cast<int>(i));
    const ferry::array a(rows);
    CHECK(a.to_vector() == rows);
    int_rows back(4000, vector<int>(500, -1));
    a.download(back);
    CHECK(back == rows);
}

static void conversions() {
    vector<vector<double>> samples = {{0.5, 0.1}, {2}};
    // [options]
    ferry_options options = {};
    options.width = 4;
    ferry::array<float, 2> padded(samples, options); // from vector<vector<double>>
    samples[1].push_back(3);
    padded.refresh(samples);
    // [/options]
    CHECK(padded.to_vector() == (vector<vector<float>>{{0.5F, 0.1F}, {2, 3}}));
    padded.download(samples);
    CHECK(samples[0][1] == static_cast<double>(0.1F));

    samples[0].resize(9);
    CHECK_EQUAL(CHECK_THROWS(FERRY_ERROR_CAPACITY, "rows[0] has length 9", padded.refresh(samples))
                    .needed(),
                9);
    CHECK_THROWS(FERRY_ERROR_RANGE, "[1][0]", ferry::array<int8_t, 2>(int_rows{{1}, {300}}));
    options = {};
    options.type = FERRY_FLOAT32;
    CHECK_THROWS(FERRY_ERROR_TYPE, "2 axes of float32, but the C++ type has 2 axes of float64",
                 ferry::array(samples, options));
    int_rows wrong;
    CHECK_THROWS(FERRY_ERROR_TYPE, "holds int32", padded.download(wrong));
    CHECK(wrong.empty());
}

static void with_the_c_calls() {
    int first[] = {1, 2}, second[] = {3}, *data[] = {first, second}, lengths[] = {2, 1};
    // [c_calls]
    ferry::array<int, 2> a(ferry_jagged(data, 2, lengths));
    auto zeros = ferry::array<int, 2>::from(ferry_create_like, a, nullptr);
    const int64_t *offsets = ferry_offsets(a, 1);
    ferry::check(ferry_free_on(a.release(), nullptr));
    // [/c_calls]
    CHECK(offsets && !a);
    zeros.download(ferry_jagged(data, 2, lengths));
    CHECK(first[1] == 0 && second[0] == 0);
    CHECK_THROWS(FERRY_ERROR_SHAPE, "rows[0] has length 1",
                 zeros.download(ferry_rows2(data, 2, 1)));
    CHECK_THROWS(FERRY_ERROR_SHAPE, "the C++ type has 1 axis of int32",
                 ferry::array<int, 1>::from(ferry_create_like, zeros, nullptr));

    const int block[] = {1, 2, 3, 4, 5, 6};
    const ferry::array<int, 2> based(ferry_based(ferry_dense2(block, 2, 3), 1, -1));
    CHECK(based.to_vector() == (int_rows{{1, 2, 3}, {4, 5, 6}}));
    CHECK_THROWS(FERRY_ERROR_UNSUPPORTED, "options.depth", based.pointer());
    vector<std::array<int, 2>> too_short;
    CHECK_THROWS(FERRY_ERROR_SHAPE, "length 2 on the host, but 3", based.download(too_short));

    const int_rows fixed = {{7, 8}, {9}};
    const ferry_host described = ferry::describe(fixed);
    CHECK_OK(ferry_refresh(zeros.get(), &described, nullptr));
    CHECK(zeros.to_vector() == fixed);
    CHECK_FAILS(ferry_download(&described, zeros, nullptr), FERRY_ERROR_ARGUMENT, "const");
}

static void ownership() {
    static_assert(!std::is_copy_constructible_v<ferry::array<int, 2>>);
    static_assert(std::is_nothrow_move_assignable_v<ferry::array<int, 2>>);
    static_assert(!std::is_convertible_v<ferry::array<int, 2>, ferry_array *>);
    ferry::array<int, 2> empty, a(int_rows{{1}});
    CHECK_THROWS(FERRY_ERROR_ARGUMENT, "empty or was moved from", empty.view());
    CHECK_THROWS(FERRY_ERROR_ARGUMENT, "NULL", empty.to_vector());
    const int64_t frees = ferry_counters_of(nullptr).frees;
    ferry::array b(std::move(a));
    CHECK(b.to_vector() == int_rows{{1}});
    b = std::move(empty);
    CHECK_EQUAL(ferry_counters_of(nullptr).frees, frees + 1);
}

int main(int argc, char **argv) try {
    test_start(argc, argv);
    one_line_each_way();
    many_rows<int_rows>();
    many_rows<vector<std::pmr::vector<int>>>();
    strings();
    deeper_containers();
    empty_containers();
    many_rows_are_resized();
    conversions();
    with_the_c_calls();
    ownership();
    return test_finish();
} catch (const std::exception &error) {
    test_fail(__FILE__, __LINE__, "%s", error.what());
}

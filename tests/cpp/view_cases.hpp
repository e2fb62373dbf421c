/* The view in every layout, for host code and for kernels to run. */
#ifndef TESTS_CPP_VIEW_CASES_HPP
#define TESTS_CPP_VIEW_CASES_HPP

#include "throws.hpp"

#include <ferry/kernel.h>

using int_rows = std::vector<std::vector<int>>;

/* The same code serves a view and a vector, which is the reference. Each element's new value
 * depends on the old, on its subscripts and on the lengths of the rows above it. */
#ifdef __CUDACC__
#pragma nv_exec_check_disable
#endif
template <class Row> FERRY_ANYWHERE_ void stamp(Row &&row, int lower, int64_t key) {
    if constexpr (std::is_arithmetic_v<std::remove_reference_t<Row>>) {
        row += static_cast<std::remove_reference_t<Row>>(key % 1000);
    } else {
        const auto length = static_cast<int64_t>(row.size());
        for (int i = 0; i < length; i++) stamp(row[lower + i], lower, 31 * key + 7 * length + i);
        for (auto &&entry : row) stamp(entry, lower, ++key);
    }
}

template <class Runner, class T, int Rank, class Nested>
void check_stamp(ferry::array<T, Rank> a, Nested expected, int lower = 0) {
    Runner::run(a.view(), lower);
    Nested actual;
    a.download(actual);
    stamp(expected, 0, 1);
    CHECK(actual == expected);
}

template <class Runner> void check_views() {
    const int_rows rows = {{}, {1, 2, 3}, {4}, {}, {5, 6, 7, 8, 9}};
    const std::vector<int_rows> planes = {{{1}, {}}, {}, rows};
    const std::vector<std::vector<std::array<int, 2>>> pairs = {{{1, 2}}, {}, {{3, 4}, {5, 6}}};
    const int block[2][3] = {{1, 2, 3}, {4, 5, 6}};
    const ferry_host based = ferry_based(ferry_based(ferry_dense2(*block, 2, 3), 0, -2), 1, -2);
    ferry_options options = {};
    for (ferry_layout layout :
         {FERRY_PACKED, FERRY_PADDED, FERRY_COLUMN_MAJOR, FERRY_INTERLEAVED, FERRY_PERMUTED}) {
        for (size_t alignment : {0, 64}) {
            options.layout = layout;
            options.row_alignment = alignment;
            const bool permutes = layout == FERRY_PERMUTED;
            options.order[0] = permutes, options.order[2] = 0;
            check_stamp<Runner>(ferry::array(rows, options), rows);
            check_stamp<Runner>(ferry::array<int, 2>(based, options),
                                int_rows{{1, 2, 3}, {4, 5, 6}}, -2);
            if (permutes) options.order[0] = 2, options.order[2] = 1;
            check_stamp<Runner>(ferry::array(planes, options), planes);
            check_stamp<Runner>(ferry::array(pairs, options), pairs);
        }
    }
    options = {};
    options.layout = FERRY_FFT;
    const std::vector<std::vector<float>> signals = {{1, 2, 3}, {}, {4, 5}};
    check_stamp<Runner>(ferry::array(signals, options), signals);
    check_stamp<Runner>(ferry::array(rows[4]), rows[4]);
}

inline void check_lambda_launch() {
    ferry::array a(int_rows{{1, 2}, {}, {3}});
    // [lambda]
    auto v = a.view();
    auto twice = FERRY_LAMBDA(int64_t i, int64_t j) {
        v[i][j] *= 2;
    };
    ferry::check(ferry_for_each(a, twice, nullptr));
    // [/lambda]
    CHECK(a.to_vector() == (int_rows{{2, 4}, {}, {6}}));
}

#endif

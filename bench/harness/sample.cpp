#include "sample.hpp"
#include "device.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <random>

namespace {

constexpr int SPOILED_BYTE = 0xa5;

template <class Place> bool holds_expected(const sample &data, Place first_of) {
    return parallel_all(data.count(), [&](int64_t row) {
        thread_local std::vector<char> expected;
        const size_t bytes = data.row_bytes(row);
        if (expected.size() < bytes) expected.resize(bytes);
        data.expected(expected.data(), row, data.lengths[row]);
        return !bytes || memcmp(first_of(row), expected.data(), bytes) == 0;
    });
}

sample allocated(int shortest, int longest, int64_t bytes) {
    sample data(lengths_between(shortest, longest, bytes / int64_t{sizeof(int)}));
    data.allocate_rows();
    return data;
}

sample &refilled(sample &data, const row_writer &expected) {
    data.expected = expected;
    data.fill();
    return data;
}

} // namespace

row_writer any_ints() {
    return ints_from([](int64_t row, int j) { return any_int(row, j); });
}

std::vector<int> lengths_until(int64_t total, const std::function<int(int64_t)> &length_of) {
    std::vector<int> lengths;
    for (int64_t row = 0; total > 0; total -= lengths[row++])
        lengths.push_back(static_cast<int>(std::min<int64_t>(length_of(row), total)));
    return lengths;
}

std::vector<int> lengths_between(int shortest, int longest, int64_t total) {
    const uint32_t choices = longest - shortest + 1;
    return lengths_until(total, [=](int64_t row) {
        return shortest + static_cast<int>(static_cast<uint32_t>(hash(~row)) % choices);
    });
}

sample::sample(std::vector<int> row_lengths, int64_t bytes_of_element)
    : lengths(std::move(row_lengths)), offsets(lengths.size() + 1), rows(lengths.size()),
      element_bytes(bytes_of_element) {
    std::inclusive_scan(lengths.begin(), lengths.end(), offsets.begin() + 1, std::plus<>(),
                        int64_t{0});
}

void sample::allocate_rows() {
    const auto ints_in = [&](int64_t row) { return (row_bytes(row) + 3) / sizeof(int); };
    vectors.resize(count());
    for (int64_t row = 0; row < count(); row++) vectors[row].reserve(ints_in(row));
    parallel_for(count(), [&](int64_t row) {
        vectors[row].resize(ints_in(row));
        rows[row] = reinterpret_cast<char *>(vectors[row].data());
    });
    fill();
}

void sample::place_in(char *block, int64_t gap_bytes) {
    for (int64_t row = 0; row < count(); row++)
        rows[row] = block + offsets[row] * element_bytes + row * gap_bytes;
    fill();
}

void sample::fill() const {
    parallel_for(count(), [&](int64_t row) { expected(rows[row], row, lengths[row]); });
}

int64_t sample::count() const {
    return static_cast<int64_t>(lengths.size());
}

int64_t sample::bytes() const {
    return offsets.back() * element_bytes;
}

int64_t sample::row_bytes(int64_t row) const {
    return lengths[row] * element_bytes;
}

bool sample::is_text() const {
    return element_bytes == 1;
}

ferry_host sample::host() const {
    if (is_text()) return ferry_strings(rows.data(), count());
    return ferry_jagged(reinterpret_cast<int *const *>(rows.data()), count(), lengths.data());
}

outcome sample::on_host() const {
    const auto spoil_row = [this](int64_t row) {
        if (lengths[row]) memset(rows[row], SPOILED_BYTE, row_bytes(row) - is_text());
    };
    return {[this, spoil_row] { parallel_for(count(), spoil_row); },
            [this] { return holds_expected(*this, [&](int64_t row) { return rows[row]; }); }};
}

outcome sample::on_device(const std::function<void *()> &values, int64_t width) const {
    const int64_t all_bytes = width ? count() * width * element_bytes : bytes();
    return {[=] { set_on_device(values(), SPOILED_BYTE, all_bytes); },
            [this, values, width, all_bytes] {
                const char *first = static_cast<const char *>(fetch(values(), all_bytes));
                return holds_expected(*this, [&](int64_t row) {
                    return first + (width ? row * width : offsets[row]) * element_bytes;
                });
            }};
}

outcome sample::on_device(void *values) const {
    return on_device([=] { return values; });
}

sample rows_of(int64_t bytes) {
    return bytes < 10 * KB ? allocated(1, 19, bytes) : allocated(58, 1211, bytes);
}

sample block_of(char *block, int64_t bytes) {
    sample data(lengths_between(1024, 1024, bytes / int64_t{sizeof(int)}));
    data.place_in(block);
    return data;
}

int64_t large_bytes() {
    return scaled(256 * MB);
}

sample &long_rows(const row_writer &expected) {
    static sample data = allocated(58, 1211, large_bytes());
    return refilled(data, expected);
}

sample &long_rows() {
    return long_rows(any_ints());
}

sample &short_rows() {
    static sample data = allocated(1, 19, large_bytes());
    return refilled(data, any_ints());
}

sample shuffled(const sample &data) {
    std::vector<int> order(data.count()), lengths(data.count());
    std::iota(order.begin(), order.end(), 0);
    std::shuffle(order.begin(), order.end(), std::minstd_rand(data.count()));
    parallel_for(data.count(), [&](int64_t row) { lengths[row] = data.lengths[order[row]]; });
    sample result(std::move(lengths));
    parallel_for(data.count(), [&](int64_t row) { result.rows[row] = data.rows[order[row]]; });
    result.fill();
    return result;
}

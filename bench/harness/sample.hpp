/* Host rows to time, and the outcomes that check them on either side. */
#ifndef BENCH_SAMPLE_HPP
#define BENCH_SAMPLE_HPP

#include "bench.hpp"

#include <vector>

/* Element j of a row, over the whole range of an int, so that narrowing gives no help. */
FERRY_INLINE int any_int(int64_t row, int64_t j) {
    return static_cast<int>(static_cast<uint32_t>(hash(row) + j * 0x9e3779b9));
}

/* Writes the elements that a row should hold. */
using row_writer = std::function<void(void *first, int64_t row, int length)>;

template <class Element> row_writer ints_from(Element element) {
    return [=](void *first, int64_t row, int length) {
        for (int j = 0; j < length; j++) static_cast<int *>(first)[j] = element(row, j);
    };
}

row_writer any_ints();

/* Lengths from `length_of(row)` that add up to `total`, for which the last is cut short. */
std::vector<int> lengths_until(int64_t total, const std::function<int(int64_t)> &length_of);
std::vector<int> lengths_between(int shortest, int longest, int64_t total);

/* Rows of ints, or strings if the elements are bytes. */
struct sample {
    std::vector<int> lengths;
    std::vector<int64_t> offsets;
    std::vector<char *> rows;
    std::vector<std::vector<int>> vectors; /* hold the rows after allocate_rows */
    int64_t element_bytes;
    row_writer expected = any_ints();

    explicit sample(std::vector<int> row_lengths, int64_t bytes_of_element = sizeof(int));

    /* Each of these gives the rows a place, and fills them. The first makes one allocation a row,
     * in order and on one thread, so that the heap looks like a program's. */
    void allocate_rows();
    void place_in(char *block, int64_t gap_bytes = 0);
    /* Writes the expected elements. */
    void fill() const;

    int64_t count() const;
    int64_t bytes() const;
    int64_t row_bytes(int64_t row) const;
    bool is_text() const;
    ferry_host host() const;

    outcome on_host() const;
    /* The rows follow each other from `values()`, or start `width` elements apart. */
    outcome on_device(const std::function<void *()> &values, int64_t width = 0) const;
    outcome on_device(void *values) const;
};

/* Rows of 58 to 1211 ints, or of 1 to 19 where there are too few bytes for several of those. */
sample rows_of(int64_t bytes);

/* The same rows in another order, so that neighbours lie far apart in memory. */
sample shuffled(const sample &data);

/* A block of ints, as rows that lie side by side. */
sample block_of(char *block, int64_t bytes);

/* 256 MB of rows of 58 to 1211 ints, and of 1 to 19. Each is made once, and filled anew here. */
int64_t large_bytes();
sample &long_rows();
sample &long_rows(const row_writer &expected);
sample &short_rows();

#endif

/* The C++ calls. The vectors hold the rows that the C calls move too. */
#include "calls.h"

#include <algorithm>
#include <ferry/ferry.hpp>
#include <malloc.h>

using int_rows = std::vector<std::vector<int>>;

struct vectors {
    int_rows rows, made;
};

vectors *vectors_make(int64_t rows) {
    return new vectors{int_rows(rows), {}};
}

void *vectors_set_row(vectors *self, int64_t row, const void *values, int length) {
    const int *first = static_cast<const int *>(values);
    self->rows[row].assign(first, first + length);
    return self->rows[row].data();
}

void vectors_free(vectors *self) {
    delete self;
}

namespace {

scene &scene_of(void *user) {
    return *static_cast<scene *>(user);
}

/* One of the scene's arrays, for the length of a call. */
struct borrowed : ferry::array<int, 2> {
    using array::array;
    ~borrowed() {
        release();
    }
};

void upload(void *user) {
    scene &self = scene_of(user);
    self.result = ferry::array(self.vectors->rows).release();
}

void refresh(void *user) {
    const scene &self = scene_of(user);
    borrowed(self.target).refresh(self.vectors->rows);
}

void download(void *user) {
    const scene &self = scene_of(user);
    borrowed(self.source).download(self.vectors->rows);
}

/* Whether malloc keeps a large heap's pages depends on what lies above them, so it never may. */
void drop(int_rows &made, const sample &rows) {
    made = int_rows();
    if (rows.bytes >= LARGE_BYTES) malloc_trim(0);
}

void drop_made(void *user) {
    drop(scene_of(user).vectors->made, scene_of(user).rows);
}

void to_vector(void *user) {
    const scene &self = scene_of(user);
    self.vectors->made = borrowed(self.source).to_vector();
}

void check_vectors(const int_rows &made, const sample &rows) {
    BENCH_CHECK(static_cast<int64_t>(made.size()) == rows.rows);
    for (int64_t i = 0; i < rows.rows; i++) {
        const int *first = reinterpret_cast<const int *>(rows.data[i]);
        BENCH_CHECK(std::equal(made[i].begin(), made[i].end(), first, first + rows.lengths[i]));
    }
}

void check_made(void *user) {
    check_vectors(scene_of(user).vectors->made, scene_of(user).packed);
    drop_made(user);
}

struct by_hand {
    const sample &rows;
    const void *values;
    int *buffer;
    int_rows made;
};

void drop_by_hand(void *user) {
    by_hand &job = *static_cast<by_hand *>(user);
    drop(job.made, job.rows);
}

void make_by_hand(void *user) {
    by_hand &job = *static_cast<by_hand *>(user);
    const int *packed = bench_on_gpu() ? job.buffer : static_cast<const int *>(job.values);
    if (bench_on_gpu()) bare_copy(job.buffer, job.values, job.rows.bytes);
    job.made.reserve(job.rows.rows);
    for (int64_t i = 0; i < job.rows.rows; i++)
        job.made.emplace_back(packed + job.rows.offsets[i], packed + job.rows.offsets[i + 1]);
}

} // namespace

double new_vectors_seconds(const sample *rows, const void *values, int *buffer) {
    by_hand job = {*rows, values, buffer, {}};
    const double seconds = bench_time({make_by_hand, &job, drop_by_hand, nullptr, SWEEP_SECONDS});
    check_vectors(job.made, *rows);
    return seconds;
}

const call VECTOR_CALLS[] = {
    {"C++ array", EVERYWHERE, BUS_UP, FLATTEN_UP, 0, spoil_result, nullptr, upload, check_result},
    {"C++ refresh", EVERYWHERE, BUS_UP, FLATTEN_UP, 0, spoil_target, nullptr, refresh,
     check_target},
    {"C++ download", EVERYWHERE, BUS_DOWN, FLATTEN_DOWN, 0, wipe_rows, nullptr, download,
     check_rows},
    {"C++ to_vector", NOT_LARGEST, BUS_DOWN, NEW_VECTORS, 0, nullptr, drop_made, to_vector,
     check_made},
    {}};

/* Transposed layouts on the CPU backend, against a plain blocked loop on the same threads. */
#include "bench.h"
#include "lengths.h"

#include "extend.h"
#include <stdlib.h>
#include <string.h>

enum { BLOCK = 32 };

static ferry_context *context;

typedef struct matrix {
    row_lengths shape;
    size_t size, bytes;
    char *values, *original, **rows;
    ferry_host host;
    ferry_array *array;
    char *stored;
    int64_t stride, longest;
    bool uploads;
} matrix;

static inline void move_block(const matrix *self, int64_t block, size_t size, bool uploads) {
    const int64_t across = (self->longest + BLOCK - 1) / BLOCK, stride = self->stride;
    const int64_t top = block / across * BLOCK, left = block % across * BLOCK;
    char *const stored = self->stored;
    for (int64_t i = top; i < top + BLOCK && i < self->shape.rows; i++) {
        char *const row = self->rows[i];
        const int64_t length = self->shape.lengths[i];
        const int64_t right = length < left + BLOCK ? length : left + BLOCK;
        for (int64_t j = left; j < right; j++) {
            char *host = row + (size_t)j * size, *device = stored + (size_t)(j * stride + i) * size;
            memcpy(uploads ? device : host, uploads ? host : device, size);
        }
    }
}

static inline void move_blocks_of(const matrix *self, int64_t first, int64_t last, size_t size) {
    for (int64_t block = first; block < last; block++)
        if (self->uploads)
            move_block(self, block, size, true);
        else
            move_block(self, block, size, false);
}

static void move_blocks(void *user, int64_t first, int64_t last) {
    const matrix *self = user;
    switch (self->size) {
    case 1: move_blocks_of(self, first, last, 1); break;
    case 4: move_blocks_of(self, first, last, 4); break;
    default: move_blocks_of(self, first, last, 8);
    }
}

static void by_loop(void *user) {
    const matrix *self = user;
    const int64_t down = (self->shape.rows + BLOCK - 1) / BLOCK;
    ferry_parallel_for_(context, down * ((self->longest + BLOCK - 1) / BLOCK), 64, move_blocks,
                        user);
}

static void by_ferry(void *user) {
    const matrix *self = user;
    BENCH_OK(self->uploads ? ferry_refresh(self->array, &self->host, NULL)
                           : ferry_download(&self->host, self->array, NULL));
}

/* What one way has uploaded, the other downloads, so each checks the other. */
static void time_trip(matrix *self, void (*up)(void *), double *up_seconds, void (*down)(void *),
                      double *down_seconds) {
    memset(self->stored, 0, ferry_info_of(self->array).value_bytes);
    self->uploads = true;
    *up_seconds = bench_best_time((bench_job){.run = up, .user = self});
    memset(self->values, 0, self->bytes);
    self->uploads = false;
    *down_seconds = bench_best_time((bench_job){.run = down, .user = self});
    BENCH_CHECK(memcmp(self->values, self->original, self->bytes) == 0);
}

static void fill(matrix *self) {
    for (int64_t i = 0; i < self->shape.rows; i++) {
        self->bytes += (size_t)self->shape.lengths[i] * self->size;
        if (self->shape.lengths[i] > self->longest) self->longest = self->shape.lengths[i];
    }
    BENCH_CHECK(self->bytes);
    self->values = malloc(self->bytes);
    self->original = malloc(self->bytes);
    self->rows = malloc((size_t)self->shape.rows * sizeof *self->rows);
    BENCH_CHECK(self->values && self->original && self->rows);
    for (size_t at = 0; at < self->bytes; at++) self->original[at] = (char)bench_hash(at);
    char *next = memcpy(self->values, self->original, self->bytes);
    for (int64_t i = 0; i < self->shape.rows; next += (size_t)self->shape.lengths[i++] * self->size)
        self->rows[i] = next;
}

static void measure(size_t size, int shortest, int longest, int64_t elements) {
    if (!bench_case("transposed on the CPU: %.0f MB, rows of %d to %d, %zu-byte elements",
                    (double)elements * (double)size * 1e-6, shortest, longest, size))
        return;
    matrix self = {.shape = lengths_between(shortest, longest, elements), .size = size};
    fill(&self);
    self.host = shortest == longest ? ferry_dense2(self.values, self.shape.rows, longest)
                                    : ferry_jagged(self.rows, self.shape.rows, self.shape.lengths);
    self.host.element = ferry_make_element(size, size, FERRY_OPAQUE);
    BENCH_OK(ferry_upload(&self.array, &self.host,
                          &(ferry_options){.context = context, .layout = FERRY_COLUMN_MAJOR}));
    self.stored = ferry_values(self.array);
    self.stride = ferry_shape_of(self.array).axes[1].stride;

    double ours[2], theirs[2];
    time_trip(&self, by_ferry, &ours[0], by_loop, &theirs[1]);
    time_trip(&self, by_loop, &theirs[0], by_ferry, &ours[1]);
    const int64_t bytes = (int64_t)self.bytes;
    bench_report("ferry, up", bytes, ours[0]);
    bench_report("ferry, down", bytes, ours[1]);
    bench_report("blocked loop, up", bytes, theirs[0]);
    bench_report("blocked loop, down", bytes, theirs[1]);
    bench_at_least("up, over the blocked loop", theirs[0] / ours[0], 0);
    bench_at_least("down, over the blocked loop", theirs[1] / ours[1], 0);
    BENCH_OK(ferry_free(self.array));
    free(self.values);
    free(self.original);
    free(self.rows);
    free(self.shape.lengths);
}

int main(int argc, char **argv) {
    const int64_t million = 1000000;
    bench_start("transpose", argc, argv);
    BENCH_OK(
        ferry_context_create(&context, &(ferry_context_options){.backend = FERRY_BACKEND_CPU}));
    measure(4, 1000, 1000, million);
    measure(4, 6000, 6000, 36 * million);
    measure(4, 4096, 4096, 1 << 24);
    measure(1, 8000, 8000, 64 * million);
    measure(8, 4000, 4000, 16 * million);
    measure(4, 3, 3, 18 * million);
    measure(4, 58, 1211, 16 * million);
    measure(4, 1, 19, 16 * million);
    ferry_context_destroy(context);
    return bench_finish();
}

#include "plan/level.h"

#include "base/error.h"
#include "base/simd/simd.h"

#include <stdlib.h>

FOLDED int64_t sum_as(const char *lengths, int64_t count, int width) {
    uint64_t sum = 0;
    for (int64_t i = 0; i < count; i++) sum += load_unsigned(lengths + i * width, width);
    return (int64_t)sum;
}

static int64_t sum_lengths(const level *self, int64_t first, int64_t count) {
    const char *lengths = self->lengths + first * self->width;
    switch (self->width) {
    case 1: return sum_as(lengths, count, 1);
    case 2: return sum_as(lengths, count, 2);
    default: return sum_as(lengths, count, self->width);
    }
}

int64_t level_offset(const level *self, int64_t row) {
    if (!level_is_jagged(self)) return row * self->longest;
    int64_t within = row % BLOCK_ROWS;
    return self->block_offsets[row / BLOCK_ROWS] + sum_lengths(self, row - within, within);
}

int64_t level_find(const level *self, int64_t ordinal, int64_t *index) {
    if (!level_is_jagged(self)) {
        *index = ordinal % self->longest;
        return ordinal / self->longest;
    }
    ferry_shape_axis blocks = {.offsets = self->block_offsets};
    int64_t block = ferry_axis_row(blocks, ordinal, 0, divide_up(self->rows, BLOCK_ROWS));
    int64_t row = block * BLOCK_ROWS, rest = ordinal - self->block_offsets[block];
    for (int64_t length; rest >= (length = level_length(self, row)); row++) rest -= length;
    *index = rest;
    return row;
}

int64_t level_first_longer(const level *self, int64_t length) {
    for (int64_t row = 0; self->longest > length && row < self->rows; row++)
        if (level_length(self, row) > length) return row;
    return -1;
}

typedef struct comparison {
    const level *a, *b;
    int64_t a_first, b_first;
    _Atomic int64_t difference;
} comparison;

static void compare_rows(void *user, int64_t first, int64_t last) {
    comparison *work = user;
    const int width = work->a->width;
    if (width == work->b->width && !memcmp(work->a->lengths + (work->a_first + first) * width,
                                           work->b->lengths + (work->b_first + first) * width,
                                           (size_t)((last - first) * width)))
        return;
    for (int64_t row = first; row < last; row++)
        if (level_length(work->a, work->a_first + row) !=
            level_length(work->b, work->b_first + row)) {
            atomic_lower(&work->difference, row);
            return;
        }
}

int64_t level_difference(const level *a, int64_t a_first, const level *b, int64_t b_first,
                         int64_t count, const workers *pool) {
    if (!level_is_jagged(a) && !level_is_jagged(b))
        return count && a->longest != b->longest ? 0 : -1;
    const int64_t older = min64(a->identity, b->identity);
    const bool is_whole = older && count == a->rows && count == b->rows;
    if (is_whole && a->identity == b->identity) return -1;
    comparison work = {a, b, a_first, b_first, INT64_MAX};
    workers_for(pool, count, COMPARED_GRAIN, compare_rows, &work);
    if (work.difference != INT64_MAX) return work.difference;
    if (is_whole) ((level *)a)->identity = ((level *)b)->identity = older;
    return -1;
}

static ferry_status refuse_total(void) {
    return FAIL(FERRY_ERROR_ARGUMENT, "the lengths together overflow the limit of 2^48 entries");
}

ferry_status level_set_fixed(level *self, int64_t rows, int64_t length) {
    self->rows = rows;
    self->total = size_product(rows, length);
    self->longest = length;
    self->width = 0;
    self->identity = 0;
    return self->total > SIZE_LIMIT ? refuse_total() : FERRY_OK;
}

static ferry_status reserve(level *self, int64_t rows, int width) {
    size_t sums_bytes = (size_t)(rows / BLOCK_ROWS + 2) * sizeof(int64_t);
    size_t bytes = sums_bytes + (size_t)(rows * width);
    if (bytes > self->storage_bytes) {
        level_release(self);
        self->block_offsets = malloc(bytes);
        if (!self->block_offsets) return FAIL_HOST_MEMORY("the rows' lengths");
        self->storage_bytes = bytes;
    }
    memset(self->block_offsets, 0, sums_bytes);
    self->lengths = (char *)self->block_offsets + sums_bytes;
    self->rows = rows;
    self->width = width;
    static _Atomic int64_t identities;
    self->identity = ++identities;
    return FERRY_OK;
}

typedef struct measurement {
    level *level;
    const length_source *source;
    _Atomic int64_t longest;
    first_error error;
} measurement;

static bool is_outgrown(measurement *work) {
    return bytes_to_hold((uint64_t)atomic_load(&work->longest)) > work->level->width;
}

/* Leaves each block's sum in the next block's offset. */
static ferry_status measure_block(measurement *work, int64_t first, int count) {
    const length_source *source = work->source;
    level *self = work->level;
    int64_t lengths[BLOCK_ROWS];
    TRY(source->read(source->user, first, count, lengths));
    length_summary summary =
        simd()->store_lengths(self->lengths + first * self->width, self->width, lengths, count);
    for (int i = 0; (summary.shortest < 0 || summary.longest > source->limit) && i < count; i++)
        if (lengths[i] < 0 || lengths[i] > source->limit)
            return source->refuse(source->user, first + i);
    atomic_raise(&work->longest, summary.longest);
    int64_t *sum = &self->block_offsets[first / BLOCK_ROWS + 1];
    if (count == BLOCK_ROWS)
        *sum = (int64_t)summary.sum;
    else
        __atomic_fetch_add(sum, (int64_t)summary.sum, __ATOMIC_RELAXED);
    return FERRY_OK;
}

static void measure_rows(void *user, int64_t first, int64_t last) {
    measurement *work = user;
    while (first < last && !is_outgrown(work)) {
        int64_t end = min64(last, first - first % BLOCK_ROWS + BLOCK_ROWS);
        ferry_status status = measure_block(work, first, (int)(end - first));
        first_error_offer(&work->error, first, status);
        if (status) return;
        first = end;
    }
}

ferry_status level_set_jagged(level *self, int64_t rows, const length_source *source,
                              const workers *pool) {
    int64_t grain = source->grain;
    if (grain > BLOCK_ROWS) grain = round_up(grain, BLOCK_ROWS);
    measurement work;
    work.level = self;
    work.source = source;
    atomic_init(&work.longest, 0);
    ferry_status status;
    int64_t expected = source->typical;
    do {
        TRY(reserve(self, rows, bytes_to_hold((uint64_t)expected)));
        first_error_start(&work.error);
        workers_for(pool, rows, grain, measure_rows, &work);
        status = first_error_finish(&work.error);
        expected = self->longest = work.longest;
    } while (is_outgrown(&work));
    if (status) return status;

    self->total = 0;
    for (int64_t block = 1; block <= rows / BLOCK_ROWS + 1; block++) {
        self->total += self->block_offsets[block];
        if (self->total > SIZE_LIMIT) return refuse_total();
        self->block_offsets[block] = self->total;
    }
    return FERRY_OK;
}

void level_release(level *self) {
    free(self->block_offsets);
    *self = (level){0};
}

/* A transposition goes in bands of rows, a few columns at a time, so that each cache line is used
 * whole while it is there. Any other rearrangement follows the rule row by row. */
#include "backend/cpu/transpose.h"

#include "backend/rules/rearrange.h"
#include "tuning/core.h"

/* A row of a band, in the layout that is not stored by columns. */
typedef struct line {
    char *first;
    int64_t ordinal;    /* of its first element */
    int64_t begin, end; /* the columns to move; only a band's first line may begin after 0 */
} line;

typedef struct band {
    const rearrange_job *job;
    bool to_columns;
    const ferry_shape *other;
    ferry_shape_axis axis; /* the last */
    char *corner; /* of the first row and column, in the layout that is stored by columns */
    int64_t row_step, column_step, line_step; /* in bytes */
    int64_t rows, width;
    line lines[BAND_ROWS];
} band;

static bool is_by_columns(const ferry_shape *shape) {
    return !shape->packed && shape->rank > 1 && shape->starts_axis < 0 &&
           abs64(shape->axes[shape->rank - 1].stride) > abs64(shape->axes[shape->rank - 2].stride);
}

typedef uint8_t vector __attribute__((vector_size(VECTOR_BYTES)));

#ifdef __clang__
#define SHUFFLE(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define SHUFFLE(a, b, ...) __builtin_shuffle(a, b, (vector){__VA_ARGS__})
#endif

/* Where byte `n` of a riffle comes from, in its two vectors laid end to end. */
#define SOURCE(n, size) ((n) / (size) % 2 * VECTOR_BYTES + (n) / (size) / 2 * (size) + (n) % (size))
#define SOURCES_4(n, size)                                                                         \
    SOURCE(n, size), SOURCE((n) + 1, size), SOURCE((n) + 2, size), SOURCE((n) + 3, size)
#define SOURCES(n, size)                                                                           \
    SOURCES_4(n, size), SOURCES_4((n) + 4, size), SOURCES_4((n) + 8, size),                        \
        SOURCES_4((n) + 12, size)
#define RIFFLE(size) (is_high ? SHUFFLE(a, b, SOURCES(16, size)) : SHUFFLE(a, b, SOURCES(0, size)))

/* The elements of one half of `a` and of `b`, in turn. */
FOLDED vector riffle(vector a, vector b, bool is_high, int size) {
    return size == 1 ? RIFFLE(1) : size == 2 ? RIFFLE(2) : size == 4 ? RIFFLE(4) : RIFFLE(8);
}

/* A square with a vector a side. Riffling its halves once for each bit of a subscript transposes
 * it. */
FOLDED void move_square(const line *lines, int64_t column, char *corner, int64_t column_step,
                        bool to_columns, int size) {
    const int side = VECTOR_BYTES / size;
    vector square[VECTOR_BYTES], riffled[VECTOR_BYTES];
    for (int i = 0; i < side; i++)
        square[i] =
            LOAD_AS(vector, to_columns ? lines[i].first + column * size : corner + i * column_step);
    for (int bit = 1; bit < side; bit *= 2) {
#pragma GCC unroll 16
        for (int i = 0; i < side; i++)
            riffled[i] = riffle(square[i / 2], square[(side + i) / 2], i % 2, size);
        for (int i = 0; i < side; i++) square[i] = riffled[i];
    }
    for (int i = 0; i < side; i++)
        STORE_AS(vector, to_columns ? corner + i * column_step : lines[i].first + column * size,
                 square[i]);
}

FOLDED void move_line(const band *self, int64_t row, int64_t left, int64_t right, bool to_columns,
                      int size) {
    const line own = self->lines[row];
    left = max64(left, own.begin);
    const int64_t count = min64(right, own.end) - left, step = size ? size : self->line_step;
    if (count <= 0) return;
    const element_run along = {own.first + left * step, step, count};
    const element_run across = {self->corner + row * self->row_step + left * self->column_step,
                                self->column_step, count};
    const element_run to = to_columns ? across : along, from = to_columns ? along : across;
    if (size)
        copy_elements(to.first, to.step_bytes, from.first, from.step_bytes, count, size);
    else
        move_run(self->job, to, from, own.ordinal + left, 1, 0,
                 count * self->job->units_per_element);
}

/* The hardware's own prefetcher does not follow steps of more than a page. */
FOLDED void prefetch_tile(const band *self, int64_t left) {
    const int64_t bytes = self->rows * self->row_step, step = max64(self->row_step, CACHE_LINE);
    for (int64_t column = left; column < min64(left + TILE_COLUMNS, self->width); column++)
        for (int64_t at = 0; at < bytes + step - 1; at += step)
            __builtin_prefetch(address_plus(self->corner, column * self->column_step + at), 0, 2);
}

/* `size` is that of elements which can move in squares, or 0. */
FOLDED void move_band_as(const band *self, bool to_columns, int size) {
    const int side = size ? VECTOR_BYTES / size : 1;
    /* In short jagged rows, mispredicted branches would cost more than squares save. */
    if (self->axis.offsets && self->width <= SHORT_COLUMNS) {
        for (int64_t row = 0; row < self->rows; row++)
            move_line(self, row, 0, self->width, to_columns, size);
        return;
    }
    for (int64_t left = 0; left < self->width; left += TILE_COLUMNS) {
        const int64_t right = left + TILE_COLUMNS;
        prefetch_tile(self, right);
        for (int64_t top = 0; top < self->rows; top += side) {
            const line *lines = &self->lines[top];
            int64_t at = left, end = right;
            if (size && top + side <= self->rows && lines->begin <= left) {
                for (int i = 0; i < side; i++) end = min64(end, lines[i].end);
                for (; at + side <= end; at += side)
                    move_square(lines, at, self->corner + top * size + at * self->column_step,
                                self->column_step, to_columns, size);
            }
            for (int64_t row = top; at < right && row < min64(top + side, self->rows); row++)
                move_line(self, row, at, right, to_columns, size);
        }
    }
}

FOLDED void move_band_of(const band *self, int size) {
    if (self->to_columns)
        move_band_as(self, true, size);
    else
        move_band_as(self, false, size);
}

static void move_band(const band *restrict self) {
    const rearrange_job *job = self->job;
    const int64_t size = job->to.element_size;
    const bool is_plain =
        job->to_type == job->from_type && self->row_step == size && self->line_step == size;
    switch (is_plain ? size : 0) {
    case 1: move_band_of(self, 1); break;
    case 2: move_band_of(self, 2); break;
    case 4: move_band_of(self, 4); break;
    case 8: move_band_of(self, 8); break;
    default: move_band_as(self, self->to_columns, 0);
    }
}

/* Takes elements from `first`, which lies in `row`, towards `last`. Returns where they end. */
static int64_t fill_band(band *self, int64_t row, int64_t most_rows, int64_t first, int64_t last) {
    const ferry_shape_axis axis = self->axis;
    int64_t ordinal = ferry_axis_offset(axis, row), rows = 0, width = 0;
    for (; rows < most_rows && ordinal < last; rows++) {
        const int64_t end = min64(ferry_axis_offset(axis, row + rows + 1), last);
        char *address = run_from(self->other, ordinal, row + rows, 0).first;
        self->lines[rows] = (line){address, ordinal, max64(first - ordinal, 0), end - ordinal};
        width = max64(width, end - ordinal);
        ordinal = end;
    }
    self->rows = rows;
    self->width = width;
    return ordinal;
}

/* Equal rows of a few elements, such as pixels, go a column at a time. */
static void move_narrow_band(const band *self, int64_t ordinal, int64_t rows) {
    const int64_t width = self->axis.extent, size = self->other->element_size;
    for (int64_t column = 0; column < width; column++) {
        const element_run stored = {self->corner + column * self->column_step, self->row_step,
                                    rows};
        const element_run packed = {address_plus(self->other->values, (ordinal + column) * size),
                                    width * size, rows};
        move_run(self->job, self->to_columns ? stored : packed, self->to_columns ? packed : stored,
                 ordinal + column, width, 0, rows * self->job->units_per_element);
    }
}

/* The units are counted as the job's `first_unit` is. */
static void move_by_rule(const rearrange_job *restrict job, int64_t first, int64_t last,
                         int64_t row) {
    rearrange_items(job, rearranged_rows(job), first - job->first_unit, last - job->first_unit, 0,
                    row);
}

/* Moves some whole elements from `first`, which lies in `row`, and returns where they end. */
static int64_t move_some(band *self, const ferry_shape *columns, int64_t row, int64_t first,
                         int64_t last) {
    const location corner = locate_entry(columns, columns->rank - 2, row);
    const int64_t width = self->axis.extent, parts = self->job->units_per_element;
    self->corner = address_plus(columns->values, corner.position * columns->element_size);
    if (!self->axis.offsets && width < TILE_COLUMNS && self->other->packed &&
        first == row * width && last - first >= width) {
        const int64_t rows =
            min64(min64(corner.remaining, NARROW_BAND_ROWS), (last - first) / width);
        move_narrow_band(self, first, rows);
        return first + rows * width;
    }
    const int64_t end = fill_band(self, row, min64(corner.remaining, BAND_ROWS), first, last);
    if (self->rows < FEWEST_BAND_ROWS)
        move_by_rule(self->job, first * parts, end * parts, row);
    else
        move_band(self);
    return end;
}

static void transpose(const rearrange_job *job, int64_t first, int64_t last) {
    band next;
    next.job = job;
    next.to_columns = is_by_columns(&job->to);
    const ferry_shape *columns = next.to_columns ? &job->to : &job->from;
    const int axis = columns->rank - 1;
    next.other = next.to_columns ? &job->from : &job->to;
    next.axis = columns->axes[axis];
    next.row_step = columns->axes[axis - 1].stride * columns->element_size;
    next.column_step = next.axis.stride * columns->element_size;
    next.line_step =
        (next.other->packed ? 1 : next.other->axes[axis].stride) * next.other->element_size;
    for (int64_t row = 0; first < last; first = move_some(&next, columns, row, first, last))
        row = ferry_row_from_(next.axis, first, row, rows_of_axis(columns, axis));
}

void rearrange_on_host(const void *argument, int64_t first, int64_t last) {
    const rearrange_job *job = argument;
    if (gate_is_shut(job->gate)) return;
    const int64_t parts = job->units_per_element;
    first += job->first_unit;
    last += job->first_unit;
    const int64_t first_whole = divide_up(first, parts), last_whole = last / parts;
    if (first_whole < last_whole && job->to.element_size && !job->to.reserved &&
        !job->from.reserved && (is_by_columns(&job->to) || is_by_columns(&job->from))) {
        move_by_rule(job, first, first_whole * parts, 0);
        transpose(job, first_whole, last_whole);
        first = last_whole * parts;
    }
    move_by_rule(job, first, last, 0);
}

/* The C calls that make arrays, or compute, on the device. */
#include "calls.h"

#include <ferry/ops.h>
#include <math.h>

enum { CREATED = 5, CREATED_LIKE, FILLED, FACTOR };

/* ---- New arrays ---- */

static void create(void *user) {
    scene *self = user;
    BENCH_OK(ferry_create(&self->result, &self->host, &(ferry_options){.fill = CREATED}));
}

static void check_created(void *user) {
    const scene *self = user;
    scene_check(self, ferry_values(self->result), (formula){.constant = CREATED});
}

static void create_like(void *user) {
    scene *self = user;
    BENCH_OK(
        ferry_create_like(&self->result, self->source, &(ferry_options){.fill = CREATED_LIKE}));
}

static void check_created_like(void *user) {
    const scene *self = user;
    scene_check(self, ferry_values(self->result), (formula){.constant = CREATED_LIKE});
}

static void convert(void *user) {
    scene *self = user;
    BENCH_OK(ferry_convert(&self->result, self->source, NULL));
}

/* Puts the elements where kernels would have appended them. */
static void make_appendable(void *user) {
    scene *self = user;
    BENCH_OK(ferry_create_appendable(&self->appendable, self->host.element, self->rows.rows,
                                     self->longest, NULL));
    const ferry_options inside = {.width = self->longest,
                                  .into = ferry_appender_of(self->appendable).values,
                                  .into_bytes = ferry_info_of(self->appendable).value_bytes};
    BENCH_OK(ferry_convert(&self->result, self->source, &inside));
    free_result(self);
    spoil_result(self);
}

static void count_appends(void *user) {
    const scene *self = user;
    const int64_t bytes = self->rows.rows * (int64_t)sizeof(unsigned long long);
    unsigned long long *counts = (unsigned long long *)ready_pinned(bytes);
    for (int64_t i = 0; i < self->rows.rows; i++) counts[i] = (unsigned)self->rows.lengths[i];
    bare_copy(ferry_appender_of(self->appendable).counts, counts, (size_t)bytes);
}

static void compact(void *user) {
    scene *self = user;
    BENCH_OK(ferry_compact(&self->result, self->appendable, NULL));
}

/* ---- Element by element. Each call leaves other values than the one before it. ---- */

static void check_formula(const scene *self, formula expected) {
    scene_check(self, ferry_values(self->target), expected);
}

static void fill(void *user) {
    const scene *self = user;
    BENCH_OK(ferry_fill(self->target, FILLED, NULL));
}

static void check_filled(void *user) {
    check_formula(user, (formula){.constant = FILLED});
}

static void fill_counting(void *user) {
    const scene *self = user;
    BENCH_OK(ferry_fill_counting(self->target, 0, 1, NULL));
}

static void check_counting(void *user) {
    check_formula(user, (formula){.i = 1});
}

static void scale(void *user) {
    const scene *self = user;
    BENCH_OK(ferry_scale(self->target, self->source, FACTOR, NULL));
}

static void check_scaled(void *user) {
    check_formula(user, (formula){.x = FACTOR});
}

static void make_counting(void *user) {
    scene *self = user;
    if (self->counting) return;
    BENCH_OK(ferry_create_like(&self->counting, self->source, NULL));
    BENCH_OK(ferry_fill_counting(self->counting, 0, 1, NULL));
}

static void add(void *user) {
    const scene *self = user;
    BENCH_OK(ferry_add(self->target, self->source, self->counting, NULL));
}

static void check_added(void *user) {
    check_formula(user, (formula){.x = 1, .i = 1});
}

static void subtract(void *user) {
    const scene *self = user;
    BENCH_OK(ferry_subtract(self->target, self->source, self->counting, NULL));
}

static void check_subtracted(void *user) {
    check_formula(user, (formula){.x = 1, .i = UINT32_MAX});
}

static void multiply(void *user) {
    const scene *self = user;
    BENCH_OK(ferry_multiply(self->target, self->source, self->counting, NULL));
}

static void check_multiplied(void *user) {
    check_formula(user, (formula){.x_times_i = 1});
}

/* ---- Reductions ---- */

static bool is_reduced(const sample *rows, int64_t row, ferry_reduction how, const void *found) {
    const int *values = (const int *)rows->data[row], length = rows->lengths[row];
    int64_t sum = 0;
    int lowest = values[0], highest = values[0];
    for (int j = 0; j < length; j++) {
        sum += values[j];
        lowest = values[j] < lowest ? values[j] : lowest;
        highest = values[j] > highest ? values[j] : highest;
    }
    switch (how) {
    case FERRY_SUM: return ((const int64_t *)found)[row] == sum;
    case FERRY_MINIMUM: return ((const int *)found)[row] == lowest;
    case FERRY_MAXIMUM: return ((const int *)found)[row] == highest;
    default: return fabs(((const double *)found)[row] - (double)sum / length) < 1e-3;
    }
}

static void check_reduced(const scene *self, ferry_reduction how) {
    const void *found =
        scene_fetch(ferry_values(self->result), (int64_t)ferry_info_of(self->result).value_bytes);
    int64_t wrong = 0;
#pragma omp parallel for reduction(+ : wrong) if (self->rows.count > MB)
    for (int64_t i = 0; i < self->rows.rows; i++)
        wrong += !is_reduced(&self->packed, i, how, found);
    BENCH_CHECK(wrong == 0);
}

#define DEFINE_REDUCTION(name, how)                                                                \
    static void name(void *user) {                                                                 \
        scene *self = user;                                                                        \
        BENCH_OK(ferry_reduce_rows(&self->result, self->source, how, NULL));                       \
    }                                                                                              \
    static void check_##name(void *user) {                                                         \
        check_reduced(user, how);                                                                  \
    }

DEFINE_REDUCTION(sum, FERRY_SUM)
DEFINE_REDUCTION(minimum, FERRY_MINIMUM)
DEFINE_REDUCTION(maximum, FERRY_MAXIMUM)
DEFINE_REDUCTION(mean, FERRY_MEAN)

static void sum_all(void *user) {
    scene *self = user;
    BENCH_OK(ferry_reduce(&self->total, self->source, FERRY_SUM, NULL));
}

static void check_total(void *user) {
    scene *self = user;
    const int *values = (const int *)self->packed.block;
    int64_t total = 0;
#pragma omp parallel for reduction(+ : total) if (self->rows.count > MB)
    for (int64_t i = 0; i < self->rows.count; i++) total += values[i];
    BENCH_CHECK(self->total == total);
    self->total = ~total;
}

#define PASSES(count) .where = ON_DEVICE, .limit = DEVICE_COPY, .passes = (count)

const call OPERATIONS[] = {
    {"ferry_create", EVERYWHERE, DEVICE_COPY, .passes = 1, .run = create, .check = check_created},
    {"ferry_create_like", PASSES(1), .run = create_like, .check = check_created_like},
    {"ferry_convert", PASSES(2), .prepare = spoil_result, .run = convert, .check = check_result},
    {"ferry_fill", PASSES(1), .run = fill, .check = check_filled},
    {"ferry_fill_counting", PASSES(1), .run = fill_counting, .check = check_counting},
    {"ferry_scale", PASSES(2), .run = scale, .check = check_scaled},
    {"ferry_add", PASSES(3), .prepare = make_counting, .run = add, .check = check_added},
    {"ferry_subtract", PASSES(3), .prepare = make_counting, .run = subtract,
     .check = check_subtracted},
    {"ferry_multiply", PASSES(3), .prepare = make_counting, .run = multiply,
     .check = check_multiplied},
    {"ferry_reduce_rows sum", PASSES(1), .run = sum, .check = check_sum},
    {"ferry_reduce_rows minimum", PASSES(1), .run = minimum, .check = check_minimum},
    {"ferry_reduce_rows maximum", PASSES(1), .run = maximum, .check = check_maximum},
    {"ferry_reduce_rows mean", PASSES(1), .run = mean, .check = check_mean},
    {"ferry_reduce sum", PASSES(1), .run = sum_all, .check = check_total},
    {"ferry_compact", PASSES(2), .prepare = make_appendable, .before = count_appends,
     .run = compact, .check = check_result},
    {0}};

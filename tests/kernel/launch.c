/* The launches of <ferry/kernel.h>. This one text is built as C, as C++ and by nvcc. */
#include "sample.h"

#include <ferry/kernel.h>

/* ---- Every entry is visited once, with its own subscripts ---- */

FERRY_INLINE uint64_t mark_of(int depth, const int64_t *index) {
    uint64_t mark = 1;
    for (int axis = 0; axis < depth; axis++) mark = mark * 1000003 + (uint64_t)index[axis];
    return mark;
}

#define OPEN(...) __VA_ARGS__
#define MARKING_KERNEL(name, subscripts)                                                           \
    FERRY_KERNEL(name, subscripts, (ferry_shape)shape, (uint64_t *)marks) {                        \
        const int64_t index[] = {OPEN subscripts};                                                 \
        const int depth = sizeof index / sizeof *index;                                            \
        ferry_atomic_add(&marks[ferry_place_at(&shape, depth, index).row], mark_of(depth, index)); \
    }

MARKING_KERNEL(mark1, (i))
MARKING_KERNEL(mark2, (i, j))
MARKING_KERNEL(mark3, (i, j, k))
MARKING_KERNEL(mark4, (i, j, k, l))
MARKING_KERNEL(mark8, (i, j, k, l, m, n, o, p))

static ferry_status mark(const ferry_array *array, int depth, uint64_t *marks) {
    const ferry_shape shape = ferry_shape_of(array);
    switch (depth) {
    case 1: return ferry_for_each(array, mark1(shape, marks), NULL);
    case 2: return ferry_for_each(array, mark2(shape, marks), NULL);
    case 3: return ferry_for_each(array, mark3(shape, marks), NULL);
    case 4: return ferry_for_each(array, mark4(shape, marks), NULL);
    default: return ferry_for_each(array, mark8(shape, marks), NULL);
    }
}

/* NOLINTNEXTLINE(misc-no-recursion): one level an axis */
static void check_marks(const sample *marks, int axis, int64_t row, int64_t *index) {
    if (axis == marks->rank || axis == FERRY_MAX_RANK) {
        CHECK_EQUAL(((const uint64_t *)(const void *)marks->values)[row], mark_of(axis, index));
        return;
    }
    for (int64_t i = 0; i < marks->lengths[axis][row]; i++) {
        index[axis] = marks->host.axes[axis].lower + i;
        check_marks(marks, axis + 1, marks->offsets[axis][row] + i, index);
    }
}

/* Frees the array. */
static void check_visits_of(const sample_plan *plan, ferry_array *array) {
    for (int depth = 1; depth <= plan->rank; depth += depth < 4 ? 1 : 4) {
        sample marks = sample_make(plan, depth, FERRY_UINT64);
        ferry_array *marked = sample_upload(&marks, 0);
        int64_t index[FERRY_MAX_RANK] = {0};
        CHECK_OK(mark(array, depth, (uint64_t *)ferry_values(marked)));
        CHECK_OK(ferry_download(&marks.host, marked, NULL));
        check_marks(&marks, 0, 0, index);
        CHECK_OK(ferry_free(marked));
        sample_free(&marks);
    }
    CHECK_OK(ferry_free(array));
}

static void check_visits(const sample_plan *plan, int layout) {
    sample data = sample_make(plan, plan->rank, FERRY_INT16);
    check_visits_of(plan, sample_upload(&data, layout));
    sample_free(&data);
}

/* Large enough for a thread to take a strip of several entries, along each kind of axis.
 */
static void check_permuted_visits(void) {
    static const struct {
        sample_plan plan;
        int order[3];
    } cases[] = {
        {{2, {{300001, 0, 0, 0}, {0, 19, 0, 0}}, -1}, {1, 0, 0}},
        {{2, {{3, 0, 0, 0}, {1100003, 0, 0, 0}}, 0}, {1, 0, 0}},
        {{3, {{1001, 0, 0, 0}, {0, 70, 0, 0}, {0, 50, 0, 0}}, 1}, {1, 2, 0}},
        {{3, {{1001, 0, 0, 0}, {701, 0, 0, 0}, {3, 0, 0, 0}}, 0}, {1, 0, 2}},
        {{2, {{1100003, 0, 0, 0}, {2, 0, 0, 0}}, 2}, {1, 0, 0}},
        {{3, {{101, 0, 0, 0}, {0, 30, 0, 0}, {0, 90, 0, 0}}, 0}, {1, 0, 2}},
    };
    const size_t count = test_backend_is("cuda") ? sizeof cases / sizeof *cases : 1;
    for (size_t i = 0; i < count; i++) {
        sample data = sample_make(&cases[i].plan, cases[i].plan.rank, FERRY_INT16);
        ferry_options options = FERRY_DEFAULTS;
        memcpy(options.order, cases[i].order, sizeof cases[i].order);
        ferry_array *array;
        CHECK_OK(ferry_upload(&array, &data.host, &options));
        check_visits_of(&cases[i].plan, array);
        sample_free(&data);
    }
}

/* Large enough for a warp to take many batches and windows. */
static void check_large_visits(void) {
    static const sample_plan plans[] = {
        {2, {{2000000, 0, 0, 0}, {0, 0, 1500000, 2000000}}, 0},
        {2, {{2200000, 0, 0, 0}, {1, 1, 0, 0}}, 0},
        {2, {{3000000, 0, 0, 0}, {0, 0, 29, 70}}, 0},
        {2, {{900000, 0, 0, 0}, {0, 19, 900, 100}}, -1},
        {3, {{200000, 0, 0, 0}, {0, 3, 300, 1000}, {0, 19, 0, 0}}, 1},
    };
    const size_t count = test_backend_is("cuda") ? sizeof plans / sizeof *plans : 1;
    for (size_t i = 0; i < count; i++) check_visits(&plans[i], 0);
}

/* ---- What a body can use ---- */

/* [kernel] */
FERRY_KERNEL(multiply, (i, j), (int **)a, (int)factor) {
    a[i][j] *= factor;
}
/* [/kernel] */

/* [global] */
FERRY_GLOBAL int **table;

FERRY_KERNEL(add_row_number, (i, j)) {
    ferry_global(table)[i][j] += (int)i;
}
/* [/global] */

static void check_pointers(void) {
    int first[] = {1, 2, 3}, last[] = {4}, *data[] = {first, NULL, last}, lengths[] = {3, 0, 1};
    ferry_array *array = upload(ferry_jagged(data, 3, lengths));
    /* [launch] */
    ferry_status status = ferry_for_each(array, multiply(ferry_pointer(array, int, 2), 10), NULL);
    /* [/launch] */
    CHECK_OK(status);
    CHECK_OK(ferry_bind(table, array, NULL));
    CHECK_OK(ferry_for_each(array, add_row_number(), NULL));
#ifdef __cplusplus
    /* [lambda] */
    int **a = ferry_pointer(array, int, 2);
    status = ferry_for_each(
        array, FERRY_LAMBDA(int64_t i, int64_t j) { a[i][j] += 5; }, nullptr);
    /* [/lambda] */
    CHECK_OK(status);
    CHECK_OK(ferry_for_count(
        3, FERRY_LAMBDA(int64_t j) { a[0][j] -= 5; }, nullptr));
    CHECK_OK(ferry_for_count(
        1, FERRY_LAMBDA(int64_t j) { a[2][j] -= 5; }, nullptr));
#endif
    bring_back(ferry_jagged(data, 3, lengths), array);
    CHECK(first[0] == 10 && first[1] == 20 && first[2] == 30 && last[0] == 42);
}

typedef struct totals {
    int as_int;
    unsigned as_unsigned;
    int64_t as_int64;
    long long as_long_long;
    unsigned long long tickets, ticket_sum;
    float as_float;
    double as_double;
} totals;

FERRY_KERNEL(add_up, (item), (totals *)sums) {
    ferry_atomic_add(&sums->as_int, -1);
    ferry_atomic_add(&sums->as_unsigned, 2);
    ferry_atomic_add(&sums->as_int64, -item * 1000000);
    ferry_atomic_add(&sums->as_long_long, item);
    ferry_atomic_add(&sums->ticket_sum, ferry_atomic_add(&sums->tickets, 1));
    ferry_atomic_add(&sums->as_float, 0.5F);
    ferry_atomic_add(&sums->as_double, (double)item);
}

static void check_atomics(void) {
    const int64_t count = 50001, triangle = count * (count - 1) / 2;
    totals sums = FERRY_DEFAULTS;
    ferry_array *array = upload(ferry_dense1(&sums, 1));
    CHECK_OK(ferry_for_count(count, add_up(ferry_pointer(array, totals, 1)), NULL));
    CHECK_OK(ferry_for_count(0, add_up(NULL), NULL));
    bring_back(ferry_dense1(&sums, 1), array);
    CHECK_EQUAL(sums.as_int, -count);
    CHECK_EQUAL(sums.as_unsigned, 2 * count);
    CHECK_EQUAL(sums.as_int64, -triangle * 1000000);
    CHECK_EQUAL(sums.as_long_long, triangle);
    CHECK_EQUAL(sums.ticket_sum, triangle);
    CHECK(sums.as_float == 25000.5F && sums.as_double == (double)triangle);
}

/* [append] */
FERRY_KERNEL(sort_by_remainder, (number), (ferry_appender)buckets, (int *)left_out) {
    if (!ferry_append(buckets, int, number % 3, (int)number)) ferry_atomic_add(left_out, 1);
}
/* [/append] */

static void check_append(int count) {
    enum { WIDTH = 100 };
    int left_out = 0, rows[3][WIDTH], seen[3 * WIDTH] = {0};
    ferry_array *buckets, *compact, *counter = upload(ferry_dense1(&left_out, 1));
    CHECK_OK(ferry_create_appendable(&buckets, FERRY_ELEMENT(int), 3, WIDTH, NULL));
    CHECK_OK(ferry_for_count(
        count, sort_by_remainder(ferry_appender_of(buckets), ferry_pointer(counter, int, 1)),
        NULL));
    bring_back(ferry_dense1(&left_out, 1), counter);
    CHECK_EQUAL(left_out, count - 3 * WIDTH);
    if (left_out) {
        CHECK_FAILS(ferry_compact(&compact, buckets, NULL), FERRY_ERROR_CAPACITY, "rows[0]");
        CHECK_EQUAL(ferry_last_needed(), (count + 2) / 3);
    } else {
        CHECK_OK(ferry_compact(&compact, buckets, NULL));
        bring_back(ferry_dense2(&rows[0][0], 3, WIDTH), compact);
        for (int i = 0; i < count; i++) {
            const int number = rows[i / WIDTH][i % WIDTH];
            CHECK(number >= 0 && number < count && number % 3 == i / WIDTH && !seen[number]++);
        }
    }
    CHECK_OK(ferry_free(buckets));
}

static void check_refusals(void) {
    int value = 0;
    ferry_array *array = upload(ferry_dense1(&value, 1));
    CHECK_FAILS(ferry_for_each(array, multiply(NULL, 1), NULL), FERRY_ERROR_SHAPE,
                "the kernel has 2 subscripts, but the array has 1 axes");
    CHECK_FAILS(ferry_for_each(NULL, add_up(NULL), NULL), FERRY_ERROR_ARGUMENT, "array is NULL");
    CHECK_FAILS(ferry_for_count(1, multiply(NULL, 1), NULL), FERRY_ERROR_SHAPE, "2 subscripts");
    CHECK_FAILS(ferry_for_count(-1, add_up(NULL), NULL), FERRY_ERROR_ARGUMENT, "the count is -1");
    CHECK_FAILS(ferry_for_each(array, add_up(ferry_pointer(array, totals, 1)), NULL),
                FERRY_ERROR_TYPE, "the array holds int32");
    CHECK_FAILS(ferry_for_count(1, add_up(ferry_pointer(array, totals, 1)), NULL), FERRY_ERROR_TYPE,
                "the array holds int32");
    ferry_options wide = FERRY_DEFAULTS;
    wide.width = 9;
    CHECK_FAILS(ferry_for_each(array, add_up(NULL), &wide), FERRY_ERROR_ARGUMENT, "options.width");
    CHECK_FAILS(ferry_for_count(1, add_up(NULL), &wide), FERRY_ERROR_ARGUMENT, "options.width");
    const ferry_code_ later = {FERRY_SWEEP_VERSION_ + 1, 1, NULL, NULL, 0};
    CHECK_FAILS(ferry_for_each_(array, later, NULL, ferry_pointer_failures_(), NULL),
                FERRY_ERROR_UNSUPPORTED, "the headers of another release");
#ifndef __CUDACC__
    if (test_backend_is("cuda"))
        CHECK_FAILS(ferry_for_each(array, add_up(NULL), NULL), FERRY_ERROR_UNSUPPORTED,
                    "not compiled by nvcc");
#endif
    CHECK_OK(ferry_free(array));
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    check_refusals();
#ifndef __CUDACC__
    if (test_backend_is("cuda")) return test_finish();
#endif
    check_pointers();
    check_atomics();
    check_append(300);
    check_append(400);
    for (int plan = 0; plan < sample_plan_count; plan++)
        for (int layout = 0; layout < SAMPLE_LAYOUTS; layout++)
            check_visits(&sample_plans[plan], layout);
    check_large_visits();
    check_permuted_visits();
    return test_finish();
}

/* The row reductions against a plain loop, over types, shapes and layouts, and its accuracy. */
#include "values.h"

#include <ferry/ops.h>
#include <math.h>

static ferry_type result_type(ferry_type type, ferry_reduction reduction) {
    if (is_real(type) || reduction == FERRY_MINIMUM || reduction == FERRY_MAXIMUM) return type;
    if (reduction == FERRY_MEAN) return FERRY_FLOAT64;
    return type <= FERRY_INT64 ? FERRY_INT64 : FERRY_UINT64;
}

typedef struct summary {
    long double sum, magnitude, minimum, maximum;
    uint64_t wrapped_sum;
} summary;

static summary summarise(const sample *data, int64_t first, int64_t last) {
    const ferry_element element = data->host.element;
    const long double span = ldexpl(1, 8 * (int)element.size);
    summary found = {.minimum = span - 1};
    if (element.type <= FERRY_INT64)
        found = (summary){.minimum = span / 2 - 1, .maximum = -span / 2};
    if (is_real(element.type)) found = (summary){.minimum = INFINITY, .maximum = -INFINITY};
    for (int64_t at = first; at < last; at++) {
        const long double value = value_at(data, at);
        found.sum += value;
        found.magnitude += fabsl(value);
        found.wrapped_sum += bits_of(value);
        if (value < found.minimum) found.minimum = value;
        if (value > found.maximum) found.maximum = value;
    }
    return found;
}

static void check_row(const sample *data, int64_t row, ferry_reduction reduction,
                      long double found) {
    const int64_t *offsets = data->offsets[data->rank - 1] + row, length = offsets[1] - offsets[0];
    const summary expected = summarise(data, offsets[0], offsets[1]);
    const ferry_type type = data->host.element.type;
    if (reduction == FERRY_MINIMUM)
        CHECK(found == expected.minimum);
    else if (reduction == FERRY_MAXIMUM)
        CHECK(found == expected.maximum);
    else if (reduction == FERRY_SUM && is_real(type))
        CHECK(found == expected.sum);
    else if (reduction == FERRY_SUM)
        CHECK_EQUAL(bits_of(found), expected.wrapped_sum);
    else if (!length)
        CHECK(isnan(found));
    else
        CHECK(fabsl(found * length - expected.sum) <=
              expected.magnitude * (type == FERRY_FLOAT32 ? 1e-7 : 1e-14));
}

/* Frees `reduced`. */
static void check_rows(const sample *data, ferry_reduction reduction, const sample *results,
                       ferry_array *reduced) {
    bring_back(results->host, reduced);
    for (int64_t row = 0; row < results->count; row++)
        check_row(data, row, reduction, value_at(results, row));
}

static void check_case(const sample_plan *plan, ferry_type type, int layout) {
    static const sample_plan single = {1, {{.shortest = 1}}, 0};
    sample data = random_sample(plan, plan->rank, type, 5);
    ferry_array *array = sample_upload(&data, layout);
    for (ferry_reduction reduction = FERRY_SUM; reduction <= FERRY_MEAN; reduction++) {
        const ferry_type wanted = result_type(type, reduction);
        sample results = plan->rank > 1 ? sample_make(plan, plan->rank - 1, wanted)
                                        : sample_make(&single, 1, wanted);
        const ferry_options options = sample_layout(&results, reduction ? 0 : layout);
        ferry_array *reduced;
        CHECK_OK(ferry_reduce_rows(&reduced, array, reduction, &options));
        CHECK_EQUAL(ferry_info_of(reduced).element.type, wanted);
        if (options.layout) CHECK_EQUAL(ferry_info_of(reduced).layout, options.layout);
        check_rows(&data, reduction, &results, reduced);
        memset(results.values, 1, (size_t)results.count * results.host.element.size);
        reduced = sample_upload(&results, (layout + (int)reduction) % SAMPLE_LAYOUTS);
        CHECK_OK(ferry_reduce_rows_into(reduced, array, reduction, NULL));
        check_rows(&data, reduction, &results, reduced);
        sample_free(&results);
    }
    CHECK_OK(ferry_free(array));
    sample_free(&data);
}

static double sum_of_row(const ferry_array *row) {
    double sum = 0;
    const ferry_host host = ferry_dense1(&sum, 1);
    ferry_array *reduced;
    CHECK_OK(ferry_reduce_rows(&reduced, row, FERRY_SUM, &(ferry_options){.type = FERRY_FLOAT64}));
    CHECK_OK(ferry_download(&host, reduced, NULL));
    CHECK_OK(ferry_free(reduced));
    return sum;
}

/* A running sum of floats would stop growing at about 2 million. */
static void check_long_row(int64_t length) {
    const ferry_host shape = ferry_dense1((float *)NULL, length);
    ferry_array *row;
    CHECK_OK(ferry_create(&row, &shape, &(ferry_options){.fill = 0.1}));
    CHECK(sum_of_row(row) == (float)((double)0.1F * (double)length));
    CHECK_OK(ferry_free(row));
}

/* These sums are rounded at every step, so any other order would show. */
static void check_repeatable(void) {
    enum { LENGTH = 500000 };
    const ferry_host shape = ferry_dense1((double *)NULL, LENGTH);
    double sums[4];
    for (int run = 0; run < 4; run++) {
        ferry_context *context = test_context(&(ferry_context_options){.threads = 1 + run});
        ferry_array *row;
        CHECK_OK(ferry_create(&row, &shape, &(ferry_options){.context = context}));
        CHECK_OK(ferry_fill_counting(row, -1e5 / 3, 0.137, NULL));
        sums[run] = sum_of_row(row);
        CHECK(sums[run] == sums[0]);
        CHECK_OK(ferry_free(row));
        ferry_context_destroy(context);
    }
    CHECK(fabs(sums[0] / (LENGTH * (-1e5 / 3 + 0.137 * (LENGTH - 1) / 2)) - 1) < 1e-12);
}

static void check_layouts_agree(int64_t longest) {
    enum { ROWS = 33 };
    sample data = sample_make(&(sample_plan){2, {{.shortest = ROWS}, {0, longest, 0, 0}}, 0}, 2,
                              FERRY_FLOAT64);
    double sums[SAMPLE_LAYOUTS][ROWS];
    for (int layout = 0; layout < SAMPLE_LAYOUTS; layout++) {
        ferry_array *array = sample_upload(&data, layout), *reduced;
        CHECK_OK(ferry_fill_counting(array, -1e5 / 3, 0.137, NULL));
        CHECK_OK(ferry_reduce_rows(&reduced, array, FERRY_SUM, NULL));
        bring_back(ferry_dense1(&sums[layout][0], ROWS), reduced);
        for (int row = 0; row < ROWS; row++) CHECK(sums[layout][row] == sums[0][row]);
        CHECK_OK(ferry_free(array));
    }
    sample_free(&data);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    for (int plan = 0, turn = 0; plan < sample_plan_count; plan++, turn++)
        for (int layout = 0; layout < SAMPLE_LAYOUTS; layout++, turn++)
            check_case(&sample_plans[plan], numeric_types[turn % NUMERIC_TYPE_COUNT], layout);
    const sample_plan skewed = {2, {{.shortest = 700}, {0, 40, 9000, 250}}, 0};
    for (int i = 0; i < NUMERIC_TYPE_COUNT; i++) check_case(&skewed, numeric_types[i], 0);
    /* Even rows, for teams of every size. */
    for (int64_t longest = 5; longest < 3000; longest *= 2)
        for (int i = 0; i < NUMERIC_TYPE_COUNT; i++)
            check_case(&(sample_plan){2, {{.shortest = 21}, {0, longest, 0, 0}}, 0},
                       numeric_types[i], 0);
    for (int64_t longest = 20; longest <= 20000; longest *= 10) check_layouts_agree(longest);
    check_repeatable();
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    check_long_row(5000000);
#else
    check_long_row(100000000);
#endif
    return test_finish();
}

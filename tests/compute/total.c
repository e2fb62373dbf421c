/* ferry_reduce against a plain loop, for every sample shape in every layout. */
#include "sample.h"

#include <ferry/ops.h>
#include <math.h>

static void check_sample(const sample_plan *plan) {
    sample data = sample_make(plan, plan->rank, FERRY_INT32);
    int32_t *values = (int32_t *)(void *)data.values, least = INT32_MAX, most = INT32_MIN;
    int64_t sum = 0;
    uint64_t seed = 1;
    for (int64_t at = 0; at < data.count; at++) {
        sum += values[at] = (int32_t)test_between(&seed, -1000000000, SAMPLE_PADDING - 1);
        if (values[at] < least) least = values[at];
        if (values[at] > most) most = values[at];
    }
    for (int layout = 0; layout < SAMPLE_LAYOUTS; layout++) {
        ferry_array *array = sample_upload(&data, layout);
        int64_t whole;
        int32_t own;
        double real;
        CHECK_OK(ferry_reduce(&whole, array, FERRY_SUM, NULL));
        CHECK_EQUAL(whole, sum);
        CHECK_OK(ferry_reduce(&own, array, FERRY_MINIMUM, NULL));
        CHECK_EQUAL(own, least);
        CHECK_OK(ferry_reduce(&real, array, FERRY_MAXIMUM, NULL));
        CHECK(real == most);
        CHECK_OK(ferry_reduce(&real, array, FERRY_MEAN, NULL));
        CHECK(data.count ? fabs(real - (double)sum / (double)data.count) < 1e-3 : isnan(real));
        CHECK_OK(ferry_free(array));
    }
    sample_free(&data);
}

static void check_convergence(void) {
    double errors[] = {3, 8, 1, 5};
    ferry_array *error = upload(ferry_dense2(errors, 2, 2));
    int steps = 0;
    /* [converge] */
    for (double worst = 1; worst > 0.01; steps++) {
        CHECK_OK(ferry_scale(error, error, 0.5, NULL));
        CHECK_OK(ferry_reduce(&worst, error, FERRY_MAXIMUM, NULL));
    }
    /* [/converge] */
    CHECK_EQUAL(steps, 10);
    CHECK_OK(ferry_free(error));
}

static void check_refusals(void) {
    const int values[] = {INT32_MAX, 2};
    ferry_array *array = upload(ferry_dense1(values, 2));
    int small;
    struct {
        int64_t bits;
    } opaque;
    CHECK_FAILS(ferry_reduce(&small, array, FERRY_SUM, NULL), FERRY_ERROR_RANGE,
                "the result does not fit int32");
    CHECK_FAILS(ferry_reduce(&small, array, FERRY_MEAN, NULL), FERRY_ERROR_RANGE, "does not fit");
    CHECK_FAILS(ferry_reduce(&opaque, array, FERRY_SUM, NULL), FERRY_ERROR_TYPE, "8-byte structs");
    CHECK_FAILS(ferry_reduce((int *)NULL, array, FERRY_SUM, NULL), FERRY_ERROR_ARGUMENT,
                "result is NULL");
    CHECK_FAILS(ferry_reduce(&small, NULL, FERRY_SUM, NULL), FERRY_ERROR_ARGUMENT, "array is NULL");
    CHECK_FAILS(ferry_reduce(&small, array, (ferry_reduction)9, NULL), FERRY_ERROR_ARGUMENT,
                "is no ferry_reduction");
    CHECK_OK(ferry_free(array));
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    for (int plan = 0; plan < sample_plan_count; plan++) check_sample(&sample_plans[plan]);
    check_convergence();
    check_refusals();
    return test_finish();
}

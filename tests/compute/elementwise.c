/* Every elementwise operation against a plain loop, over types, shapes and mixed layouts. */
#include "values.h"

#include <ferry/ops.h>

typedef enum operation { FILL, COUNT, SCALE, ADD, SUBTRACT, MULTIPLY, OPERATIONS } operation;

enum { FILL_VALUE = 21, FIRST = 5, STEP = -3, FACTOR = 7 };

static ferry_status apply(operation which, ferry_array *result, const ferry_array *a,
                          const ferry_array *b) {
    switch (which) {
    case FILL: return ferry_fill(result, FILL_VALUE, NULL);
    case COUNT: return ferry_fill_counting(result, FIRST, STEP, NULL);
    case SCALE: return ferry_scale(result, a, FACTOR, NULL);
    case ADD: return ferry_add(result, a, b, NULL);
    case SUBTRACT: return ferry_subtract(result, a, b, NULL);
    default: return ferry_multiply(result, a, b, NULL);
    }
}

#define EXPECTED(T, which, at, a, b)                                                               \
    ((which) == FILL       ? (T)FILL_VALUE                                                         \
     : (which) == COUNT    ? (T)(FIRST + STEP * (at))                                              \
     : (which) == SCALE    ? (a)*FACTOR                                                            \
     : (which) == ADD      ? (a) + (b)                                                             \
     : (which) == SUBTRACT ? (a) - (b)                                                             \
                           : (a) * (b))

static void check_values(operation which, const sample *result, const sample *a, const sample *b) {
    const ferry_element element = a->host.element;
    const uint64_t mask = UINT64_MAX >> (64 - 8 * element.size);
    for (int64_t at = 0; at < a->count; at++) {
        const long double found = value_at(result, at), left = value_at(a, at);
        const long double right = value_at(b, sample_row_of(a, b->rank, at));
        if (is_real(element.type))
            CHECK(found == EXPECTED(long double, which, at, left, right));
        else
            CHECK_EQUAL(bits_of(found) & mask,
                        EXPECTED(uint64_t, which, at, bits_of(left), bits_of(right)) & mask);
    }
}

/* All of an array's memory must equal that of a fresh upload of its elements, padding included. */
static void check_padding(const ferry_array *array, const sample *contents, int layout) {
    ferry_array *fresh = sample_upload(contents, layout);
    const size_t bytes = ferry_info_of(array).value_bytes;
    char *both = malloc(2 * bytes + 1);
    CHECK(both != NULL);
    test_read_device(both, ferry_values(array), bytes);
    test_read_device(both + bytes, ferry_values(fresh), bytes);
    CHECK(!memcmp(both, both + bytes, bytes));
    free(both);
    CHECK_OK(ferry_free(fresh));
}

/* The first operand is in one layout. The result and `b` are in the same, or else in any. */
static void check_case(const sample_plan *plan, operation which, int layout, uint64_t *dice) {
    const ferry_type type = numeric_types[test_random(dice) % NUMERIC_TYPE_COUNT];
    const bool is_mixed = test_random(dice) % 3 == 0, is_in_place = test_random(dice) % 4 == 0;
    const int result_layout = is_mixed && !is_in_place ? (int)test_between(dice, 0, 5) : layout;
    const int b_rank = test_random(dice) % 2 ? plan->rank : (int)test_between(dice, 1, plan->rank);
    sample a = random_sample(plan, plan->rank, type, 1), b = random_sample(plan, b_rank, type, 2);
    sample result = sample_make(plan, plan->rank, type);
    ferry_array *left = sample_upload(&a, layout);
    ferry_array *right = sample_upload(&b, is_mixed ? (int)test_between(dice, 0, 5) : layout);
    ferry_array *out = is_in_place ? left : sample_upload(&result, result_layout);

    CHECK_OK(apply(which, out, left, right));
    CHECK_OK(ferry_download(&result.host, out, NULL));
    check_values(which, &result, &a, &b);
    check_padding(out, &result, result_layout);

    CHECK_OK(ferry_free(is_in_place ? NULL : out));
    CHECK_OK(ferry_free(left));
    CHECK_OK(ferry_free(right));
    sample_free(&a);
    sample_free(&b);
    sample_free(&result);
}

/* Packed arrays have kernels of their own for each type and operation. */
static void check_every_packed_kernel(void) {
    const sample_plan plan = {2, {{.shortest = 300}, {.longest = 21}}, 0};
    for (int i = 0; i < NUMERIC_TYPE_COUNT; i++)
        for (int b_rank = 1; b_rank <= 2; b_rank++) {
            sample a = random_sample(&plan, 2, numeric_types[i], 3);
            sample b = random_sample(&plan, b_rank, numeric_types[i], 4);
            sample result = sample_make(&plan, 2, numeric_types[i]);
            ferry_array *arrays[] = {sample_upload(&result, 0), sample_upload(&a, 0),
                                     sample_upload(&b, 0)};
            for (operation which = FILL; which < OPERATIONS; which++) {
                CHECK_OK(apply(which, arrays[0], arrays[1], arrays[2]));
                CHECK_OK(ferry_download(&result.host, arrays[0], NULL));
                check_values(which, &result, &a, &b);
            }
            for (int k = 0; k < 3; k++) CHECK_OK(ferry_free(arrays[k]));
            sample_free(&a);
            sample_free(&b);
            sample_free(&result);
        }
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    uint64_t dice = 4;
    for (int plan = 0; plan < sample_plan_count; plan++)
        for (int layout = 0; layout < SAMPLE_LAYOUTS; layout++) {
            check_case(&sample_plans[plan], (operation)((plan + layout) % ADD), layout, &dice);
            check_case(&sample_plans[plan], ADD + (plan + layout) % 3, layout, &dice);
        }
    check_every_packed_kernel();
    return test_finish();
}

/* ferry_reduce: all the elements as one row, and that row's reduction brought to the host. */
#include "base/error.h"
#include "compute/check.h"

#include <ferry/ops.h>

/* The temporary arrays, in the order that they are made. */
enum { PACKED, ROW, REDUCED, STEPS };

static ferry_host describe_run(const void *first, ferry_element element, int64_t count) {
    ferry_host run = {.root = first, .element = element, .rank = 1};
    run.axes[0].length = ferry_fixed(count);
    return run;
}

static ferry_status reduce(ferry_array *made[STEPS], const ferry_host *result,
                           const ferry_array *array, ferry_reduction reduction,
                           ferry_options options) {
    if (!array->shape.packed) {
        TRY(advise_on_capture(ferry_convert(&made[PACKED], array, &options)));
        array = made[PACKED];
    }
    const ferry_host row =
        describe_run(array->shape.values, array->layout.element, array->shape.count);
    TRY(advise_on_capture(ferry_wrap(&made[ROW], &row, &options)));
    TRY(ferry_reduce_rows(&made[REDUCED], made[ROW], reduction, &options));
    options.type = result->element.type;
    const ferry_status status = ferry_download(result, made[REDUCED], &options);
    if (status != FERRY_ERROR_RANGE) return status;
    return FAIL(status, "the result does not fit %s", ferry_type_name(options.type));
}

ferry_status ferry_typed_reduce(void *result, ferry_element element, const ferry_array *array,
                                ferry_reduction reduction, const ferry_options *options) {
    REQUIRE(result);
    TRY(check_numeric(array, "array"));
    TRY(array_settle(array, &options, OPTIONS_ORDER));
    const ferry_host one = describe_run(result, element, 1);
    const ferry_options own = {.stream = options->stream, .context = array->context, .depth = 1};
    ferry_array *made[STEPS] = {0};
    first_error error;
    first_error_start(&error);
    first_error_offer(&error, 0, reduce(made, &one, array, reduction, own));
    for (int step = STEPS - 1; step >= 0; step--)
        first_error_offer(&error, 1, ferry_free_on(made[step], own.stream));
    return first_error_finish(&error);
}

/* The element-by-element operations: their checks, and the job that they share. */
#include "base/error.h"
#include "compute/check.h"
#include "compute/kernels.h"
#include "compute/map_rule.h"
#include "compute/order.h"

#include <ferry/ops.h>

/* The shape of `b` with the further axes of `a`, along which its position stays the same. */
static ferry_shape broadcast(ferry_shape b, const ferry_shape *a) {
    for (; b.rank < a->rank; b.rank++) {
        b.axes[b.rank] = a->axes[b.rank];
        b.axes[b.rank].stride = 0;
        b.packed = 0;
    }
    return b;
}

/* A shape with no values, whose positions are the ordinals. */
static ferry_shape ordinals_of(ferry_shape shape) {
    shape.values = NULL;
    shape.packed = 1;
    int64_t stride = 1;
    for (int axis = shape.rank - 1; axis >= 0; axis--) {
        shape.axes[axis].stride = stride;
        stride = size_product(stride, shape.axes[axis].extent);
    }
    return shape;
}

static bool is_rectangle(const ferry_shape *shape) {
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->axes[axis].offsets) return false;
    return true;
}

/* Rectangles are visited in the order that the result is stored in, and packed arrays as one row.
 */
static void simplify(map_job *job) {
    ferry_shape *const shapes[] = {&job->result, &job->a, &job->b};
    const int rank = job->result.rank;
    int order[FERRY_MAX_RANK];
    if (is_rectangle(&job->result) && is_rectangle(&job->a) && is_rectangle(&job->b) &&
        order_by_storage(order, &job->result, rank)) {
        for (int i = 0; i < 3; i++) *shapes[i] = order_as_box(shapes[i], order, rank);
        job->b_is_one_a_row = false;
    }
    if (!job->result.packed || !job->a.packed || !job->b.packed) return;
    for (int i = 0; i < 3; i++)
        *shapes[i] = order_as_row(shapes[i]->values, shapes[i]->element_size, job->result.count);
}

/* An operation with fewer operands repeats one that it has. */
static map_job job_of(map_operation operation, ferry_type type, const ferry_shape *result,
                      const ferry_shape *a, const ferry_shape *b) {
    return (map_job){.result = *result,
                     .a = operation == MAP_COUNT ? ordinals_of(*a) : *a,
                     .b = broadcast(*b, a),
                     .b_is_one_a_row = b->packed && b->rank == a->rank - 1,
                     .operation = operation,
                     .type = type_is_signed(type) ? type - FERRY_INT8 + FERRY_UINT8 : type};
}

static ferry_status queue_job(const ferry_work *work, map_job *job) {
    const int64_t count = job->result.count;
    job->operands.result = job->result.values;
    job->operands.a = job->a.values;
    job->operands.b = job->b.values;
    job->pace = order_pace(count, (int)job->result.element_size);
    if (count) simplify(job);
    return work_launch(work, &map_kernel, job, count, work->stream);
}

ferry_status ferry_queue_scale(const ferry_work *work, const ferry_shape *to,
                               const ferry_shape *from, double factor, const void *row_factors) {
    const ferry_type type = to->element_size == sizeof(float) ? FERRY_FLOAT32 : FERRY_FLOAT64;
    const ferry_shape factors =
        order_as_row((void *)row_factors, to->element_size, to->axes[0].extent);
    map_job job = row_factors ? job_of(MAP_MULTIPLY, type, to, from, &factors)
                              : job_of(MAP_SCALE, type, to, from, from);
    store_number(&job.operands.element, type, real_number(factor));
    return queue_job(work, &job);
}

static ferry_status run(map_operation operation, map_operands numbers, const ferry_array *result,
                        const ferry_array *a, const ferry_array *b, const ferry_options *options) {
    map_job job =
        job_of(operation, result->layout.element.type, &result->shape, &a->shape, &b->shape);
    job.operands = numbers;
    ferry_work work;
    TRY(ferry_work_begin_capturable(&work, (const ferry_array *[]){result, a, b}, 3, options));
    return ferry_work_end(&work, queue_job(&work, &job));
}

static ferry_status run_with_number(map_operation operation, ferry_array *result,
                                    const ferry_array *a, long double value, const char *name,
                                    const ferry_options *options) {
    const ferry_type type = result->layout.element.type;
    number checked;
    TRY(check_number(&checked, value, name, type));
    map_operands numbers = {0};
    store_number(&numbers.element, type, checked);
    return run(operation, numbers, result, a, a, options);
}

ferry_status ferry_fill(ferry_array *array, long double value, const ferry_options *options) {
    TRY(check_numeric(array, "array"));
    return run_with_number(MAP_FILL, array, array, value, "value", options);
}

ferry_status ferry_fill_counting(ferry_array *array, long double first, long double step,
                                 const ferry_options *options) {
    TRY(check_numeric(array, "array"));
    const ferry_type type = array->layout.element.type;
    map_operands numbers = {0};
    TRY(check_number(&numbers.first, first, "first value", type));
    /* Unsigned integers can count down too. */
    const ferry_type step_type = type_is_integer(type) && step < 0 ? FERRY_INT64 : type;
    TRY(check_number(&numbers.step, step, "step", step_type));
    return run(MAP_COUNT, numbers, array, array, array, options);
}

static ferry_status check_result(const ferry_array *result, const ferry_array *a) {
    TRY(check_numeric(a, "a"));
    TRY(check_numeric(result, "result"));
    return check_alike(result, "result", a, a->layout.rank);
}

ferry_status ferry_scale(ferry_array *result, const ferry_array *a, long double factor,
                         const ferry_options *options) {
    TRY(check_result(result, a));
    return run_with_number(MAP_SCALE, result, a, factor, "factor", options);
}

static ferry_status combine(map_operation operation, ferry_array *result, const ferry_array *a,
                            const ferry_array *b, const ferry_options *options) {
    TRY(check_result(result, a));
    TRY(check_numeric(b, "b"));
    TRY(check_alike(b, "b", a, (int)min64(b->layout.rank, a->layout.rank)));
    return run(operation, (map_operands){0}, result, a, b, options);
}

ferry_status ferry_add(ferry_array *result, const ferry_array *a, const ferry_array *b,
                       const ferry_options *options) {
    return combine(MAP_ADD, result, a, b, options);
}

ferry_status ferry_subtract(ferry_array *result, const ferry_array *a, const ferry_array *b,
                            const ferry_options *options) {
    return combine(MAP_SUBTRACT, result, a, b, options);
}

ferry_status ferry_multiply(ferry_array *result, const ferry_array *a, const ferry_array *b,
                            const ferry_options *options) {
    return combine(MAP_MULTIPLY, result, a, b, options);
}

/* The row reductions: the result array, and the kernels that fill it. */
#include "array/placement.h"
#include "base/error.h"
#include "compute/check.h"
#include "compute/kernels.h"
#include "compute/order.h"
#include "compute/reduce_rule.h"

#include <ferry/ops.h>

/* Only the shape decides the spans, and with them the order of the additions. */
static int64_t choose_span_steps(int64_t path_steps, int64_t longest) {
    enum { MOST_STEPS = 1 << 24 }; /* the kernel counts a span's bytes in an int */
    const int64_t steps =
        max64(path_steps / REDUCE_WANTED_SPANS, longest / REDUCE_MOST_SPANS_A_ROW);
    return clamp64(steps & -REDUCE_LEAST_STEPS, REDUCE_LEAST_STEPS, MOST_STEPS);
}

/* Gives -1 for rows that spans take more quickly. */
static int choose_team_shift(const ferry_shape *shape) {
    const int64_t size = shape->element_size, longest = last_axis(shape)->extent;
    const int64_t mean = divide_up(shape->count, max64(last_axis_rows(shape), 1));
    int shift = 0;
    while (shift < FERRY_WARP_SHIFT_ && REDUCE_LANE_SHARE_BYTES << shift < mean * size) shift++;
    const bool is_even = longest * 100 <= mean * REDUCE_LONGEST_PERCENT;
    const bool is_wide = size >= 4 || mean * size >= REDUCE_NARROW_LEAST_BYTES;
    const bool suits =
        shift < FERRY_WARP_SHIFT_ ? is_even && is_wide : longest * size <= REDUCE_LONGEST_BYTES;
    return suits ? shift : -1;
}

static reduce_job job_of(const ferry_array *array, ferry_reduction reduction) {
    const ferry_type type = array->layout.element.type;
    reduce_job job = {.shape = array->shape,
                      .source = {type, reduction == FERRY_MAXIMUM ? UINT64_MAX : 0},
                      .method = ADD_REAL,
                      .is_mean = reduction == FERRY_MEAN,
                      .team_shift = choose_team_shift(&array->shape),
                      .path_steps = array->shape.count + last_axis_rows(&array->shape)};
    job.span_steps = choose_span_steps(job.path_steps, last_axis(&job.shape)->extent);
    if (reduction == FERRY_MINIMUM || reduction == FERRY_MAXIMUM) job.method = LEAST_KEY;
    if (reduction == FERRY_SUM && type_is_integer(type)) job.method = ADD_WHOLE;
    return job;
}

static ferry_type result_type(const reduce_job *job) {
    return reduce_result_type(job->method, job->source.type);
}

static ferry_status make_result(ferry_array **result, const ferry_work *work,
                                const ferry_array *array, ferry_type type,
                                const ferry_options *options) {
    if (array->layout.rank == 1) {
        ferry_host single = ferry_dense1((char *)NULL, 1);
        single.element = ferry_element_of(type);
        return array_new_shaped(result, work, &single, options, NULL, NULL);
    }
    array_spec spec = array_spec_of(array);
    spec.rank--;
    spec.depth = (int)min64(spec.depth, spec.rank);
    spec.element = ferry_element_of(type);
    spec.text = false;
    return array_new(result, work, &spec, options);
}

static int64_t span_count(const reduce_job *job) {
    return job->team_shift < 0 ? divide_up(job->path_steps, job->span_steps) : 0;
}

static int64_t seam_bytes(const reduce_job *job) {
    return round_up(3 * span_count(job) * (int64_t)sizeof(number), DEVICE_ALIGNMENT);
}

static ferry_status queue_kernels(const ferry_work *work, reduce_job *job, char *seams) {
    if (job->team_shift >= 0)
        return work_launch(work, &reduce_teams_kernel, job,
                           last_axis_rows(&job->shape) << job->team_shift, work->stream);
    const int64_t spans = span_count(job);
    job->heads = (number *)seams;
    job->tails = job->heads + spans;
    job->head_rows = (int64_t *)(job->tails + spans);
    TRY(work_launch(work, &reduce_spans_kernel, job, spans, work->stream));
    return work_launch(work, &reduce_seams_kernel, job, spans, work->stream);
}

/* Copies the kernels' packed results into an array of another layout or type. */
static ferry_status convert_results(ferry_array *result, const ferry_work *work,
                                    const reduce_job *job, bool is_new) {
    const ferry_element element = ferry_element_of(result_type(job));
    const int64_t size = (int64_t)element.size, count = result->shape.count;
    const ferry_shape packed = order_as_row(job->results, size, count);
    if (is_new) return array_copy_from(result, work, &packed, element);
    TRY(array_check_values(result, work, &packed, element));
    const conversion change = {.work = work, .to = result->layout.element, .from = element};
    return conversion_queue(&change, &result->shape, &packed, 0, count * size, size, work->stream);
}

static ferry_status reduce(ferry_array *result, const ferry_work *work, reduce_job *job,
                           bool is_new) {
    const ferry_type type = result_type(job);
    const int64_t rows = last_axis_rows(&job->shape);
    const bool is_direct = !rows || (result->shape.packed && result->layout.element.type == type);
    if (is_new && is_direct) TRY(array_initialise(result, work, false));
    if (!rows) return FERRY_OK;
    const int64_t bytes = seam_bytes(job) + (is_direct ? 0 : rows * number_bytes(type));
    ferry_scratch *scratch = NULL;
    char *memory = NULL;
    if (bytes) TRY(ferry_scratch_borrow(&scratch, &memory, work, bytes));
    job->results = is_direct ? result->values : memory + seam_bytes(job);
    ferry_status status = queue_kernels(work, job, memory);
    if (!status && !is_direct) status = convert_results(result, work, job, is_new);
    /* Returning scratch memory waits too. Without any, a failure has queued no kernel. */
    if (scratch) return ferry_scratch_return(scratch, work, status);
    return status || !work->waits ? status : work_wait(work, work->stream);
}

static ferry_status check_reduction(const ferry_array *array, ferry_reduction reduction) {
    TRY(check_numeric(array, "array"));
    if ((unsigned)reduction <= FERRY_MEAN) return FERRY_OK;
    return FAIL(FERRY_ERROR_ARGUMENT, "the reduction, %d, is no ferry_reduction", (int)reduction);
}

ferry_status ferry_reduce_rows(ferry_array **result, const ferry_array *array,
                               ferry_reduction reduction, const ferry_options *options) {
    REQUIRE(result);
    *result = NULL;
    TRY(check_reduction(array, reduction));
    reduce_job job = job_of(array, reduction);
    ferry_work work;
    TRY(advise_on_capture(array_enter_new(&work, result, array, &options, OPTIONS_NEW)));
    ferry_status status = make_result(result, &work, array, result_type(&job), options);
    if (!status) status = reduce(*result, &work, &job, true);
    return work_leave(&work, array_keep(result, status));
}

static ferry_status refuse_checked_conversion(ferry_type to, ferry_type from) {
    if (to == from || !conversion_can_fail(to, from)) return FERRY_OK;
    return FAIL(FERRY_ERROR_CAPTURE,
                "the stream is being captured, and a replay could not report a value that does not "
                "fit %s: give the reduction a result of %s",
                ferry_type_name(to), ferry_type_name(from));
}

ferry_status ferry_reduce_rows_into(ferry_array *result, const ferry_array *array,
                                    ferry_reduction reduction, const ferry_options *options) {
    TRY(check_reduction(array, reduction));
    TRY(check_numeric(result, "result"));
    TRY(check_one_a_row(result, array));
    reduce_job job = job_of(array, reduction);
    ferry_work work;
    TRY(ferry_work_begin_capturable(&work, (const ferry_array *[]){array, result}, 2, options));
    ferry_status status =
        work.is_captured ? refuse_checked_conversion(result->layout.element.type, result_type(&job))
                         : FERRY_OK;
    if (!status) status = reduce(result, &work, &job, false);
    return work_leave(&work, status);
}

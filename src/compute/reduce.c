/* ferry_reduce_rows: the result array, and the two kernels that fill it. */
#include "base/error.h"
#include "compute/check.h"
#include "compute/kernels.h"
#include "compute/reduce_rule.h"

#include <ferry/ops.h>

/* Only the shape decides the spans, and with them the order of the additions. */
static int64_t choose_span_steps(int64_t path_steps, int64_t longest) {
    enum { MOST_STEPS = 1 << 24 }; /* the kernel counts a span's bytes in an int */
    const int64_t steps =
        max64(path_steps / REDUCE_WANTED_SPANS, longest / REDUCE_MOST_SPANS_A_ROW);
    return clamp64(steps & -REDUCE_LEAST_STEPS, REDUCE_LEAST_STEPS, MOST_STEPS);
}

static reduce_job job_of(const ferry_array *array, ferry_reduction reduction) {
    const ferry_type type = array->layout.element.type;
    reduce_job job = {.shape = array->shape,
                      .source = {type, reduction == FERRY_MAXIMUM ? UINT64_MAX : 0},
                      .method = ADD_REAL,
                      .is_mean = reduction == FERRY_MEAN,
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

/* Waits if the caller gave no stream, and after a failure, so that the result can be freed. */
static ferry_status run_kernels(const ferry_work *work, reduce_job *job) {
    const int64_t spans = divide_up(job->path_steps, job->span_steps);
    if (!spans) return FERRY_OK;
    ferry_scratch *scratch;
    char *seams;
    TRY(ferry_scratch_borrow(&scratch, &seams, work, 3 * spans * (int64_t)sizeof(number)));
    job->heads = (number *)seams;
    job->tails = job->heads + spans;
    job->head_rows = (int64_t *)(job->tails + spans);
    ferry_status status = work_launch(work, &reduce_spans_kernel, job, spans, work->stream);
    if (!status) status = work_launch(work, &reduce_seams_kernel, job, spans, work->stream);
    return ferry_scratch_return(scratch, work, status);
}

/* The options must give a packed result of the job's type. */
static ferry_status reduce(ferry_array **result, const ferry_array *array, reduce_job job,
                           const ferry_options *options) {
    ferry_work work;
    TRY(array_enter_new(&work, result, array, &options, OPTIONS_NEW));
    ferry_status status = make_result(result, &work, array, result_type(&job), options);
    if (!status) status = array_initialise(*result, &work, false);
    if (!status) {
        job.results = (*result)->values;
        status = run_kernels(&work, &job);
    }
    return work_leave(&work, array_keep(result, status));
}

static ferry_status reduce_and_convert(ferry_array **result, const ferry_array *array,
                                       reduce_job job, const ferry_options *options) {
    ferry_array *packed;
    TRY(reduce(&packed, array, job, &(ferry_options){.stream = options->stream}));
    first_error error;
    first_error_start(&error);
    first_error_offer(&error, 0, ferry_convert(result, packed, options));
    first_error_offer(&error, 1, ferry_free_on(packed, options->stream));
    if (error.failed) {
        ferry_free(*result);
        *result = NULL;
    }
    return first_error_finish(&error);
}

ferry_status ferry_reduce_rows(ferry_array **result, const ferry_array *array,
                               ferry_reduction reduction, const ferry_options *options) {
    REQUIRE(result);
    *result = NULL;
    TRY(check_numeric(array, "array"));
    TRY(options_settle(&options, OPTIONS_NEW, NULL));
    if ((unsigned)reduction > FERRY_MEAN)
        return FAIL(FERRY_ERROR_ARGUMENT, "the reduction, %d, is no ferry_reduction",
                    (int)reduction);
    const reduce_job job = job_of(array, reduction);
    const bool is_packed = layout_kind_of(options) == FERRY_PACKED && !options->row_alignment;
    if (is_packed && (!options->type || options->type == result_type(&job)))
        return reduce(result, array, job, options);
    return reduce_and_convert(result, array, job, options);
}

/* The operations' loops on the host. */
#include "compute/kernels.h"

#include "compute/map_rule.h"
#include "compute/reduce_rule.h"
#include "compute/row_iterator.h"

/* Where a run of elements starts in one array, and how far apart they are. */
typedef struct run {
    int64_t position, stride;
} run;

static inline run run_at(const ferry_shape *shape, const row_iterator *at) {
    const int last = shape->rank - 1;
    const int64_t stride = row_stride(shape), row = last ? at->ordinals[last - 1] : 0;
    return (run){row_position(shape, row) + at->index[last] * stride, stride};
}

FOLDED void map_run(const map_job *job, map_operation operation, ferry_type type,
                    const row_iterator *at) {
    const run result = run_at(&job->result, at), a = run_at(&job->a, at), b = run_at(&job->b, at);
    const int64_t count = at->count;
    /* Stores to the result might alias the job, but not this copy, so it stays in registers. */
    const map_operands operands = job->operands;
    if (result.stride == 1 && a.stride == 1 && b.stride == 1) /* so that it is vectorised */
        for (int64_t i = 0; i < count; i++)
            map_at(&operands, operation, type, result.position + i, a.position + i, b.position + i);
    else
        for (int64_t i = 0; i < count; i++)
            map_at(&operands, operation, type, result.position + i * result.stride,
                   a.position + i * a.stride, b.position + i * b.stride);
}

FOLDED void map_typed_run(const map_job *job, ferry_type type, const row_iterator *at) {
#define MAP_OPERATION(operation)                                                                   \
    case operation: map_run(job, operation, type, at); break;
    switch (job->operation) { MAP_OPERATIONS(MAP_OPERATION) }
}

static void map_on_host(const void *argument, int64_t first, int64_t last) {
    const map_job job = *(const map_job *)argument;
#define MAP_TYPE(type)                                                                             \
    case type: map_typed_run(&job, type, &at); break;
    for (row_iterator at = iterator_start(&job.result, job.result.rank, first, last); at.count;
         iterator_next(&at))
        switch (job.type) {
            ARITHMETIC_TYPES(MAP_TYPE)
        default: break;
        }
}

static path_point find_point(const reduce_job *job, int64_t step) {
    const ferry_shape_axis axis = *last_axis(&job->shape);
    int64_t low = 0, high = last_axis_rows(&job->shape) + 1;
    while (high - low > 1) {
        const int64_t middle = low + (high - low) / 2;
        if (path_step_of(axis, middle) <= step)
            low = middle;
        else
            high = middle;
    }
    return (path_point){low, step - low};
}

FOLDED void reduce_span(const reduce_job *job, reduce_method method, int64_t span) {
    const ferry_shape *shape = &job->shape;
    const ferry_shape_axis axis = *last_axis(shape);
    const path_point from = find_point(job, span_start(job, span));
    const path_point to = find_point(job, span_start(job, span + 1));
    const int64_t step_bytes = row_stride(shape) * shape->element_size;
    for (int64_t row = from.row; row <= to.row; row++) {
        const int64_t offset = ferry_axis_offset(axis, row), first = max64(offset, from.ordinal);
        const int64_t end = row < to.row ? ferry_axis_offset(axis, row + 1) : to.ordinal;
        number partial = reduce_identity(method);
        if (first < end) {
            const char *elements =
                (const char *)shape->values + row_position(shape, row) * shape->element_size;
            partial = reduce_run(method, job->source, elements + (first - offset) * step_bytes,
                                 (int)(end - first), step_bytes);
        }
        reduce_deliver(job, method, job->source.type, span, from.row, to.row, row, partial);
    }
}

static void reduce_spans_on_host(const void *argument, int64_t first, int64_t last) {
    const reduce_job job = *(const reduce_job *)argument;
#define REDUCE_METHOD(method)                                                                      \
    case method: reduce_span(&job, method, span); break;
    for (int64_t span = first; span < last; span++) switch (job.method) {
            REDUCE_METHODS(REDUCE_METHOD)
        }
}

static void reduce_seams_on_host(const void *argument, int64_t first, int64_t last) {
    const reduce_job *job = argument;
    for (int64_t span = first; span < last; span++) {
        const int64_t earliest = seam_first_span(job, span);
        const number tails =
            reduce_run(job->method, partials_source(job->method), (char *)(job->tails + earliest),
                       (int)(span - earliest), sizeof(number));
        seam_finish(job, job->method, span, tails);
    }
}

const kernel map_kernel = {sizeof(map_job), MAP_HOST_GRAIN, map_on_host, ON_CUDA(map_on_cuda)};
const kernel reduce_spans_kernel = {sizeof(reduce_job), REDUCE_HOST_SPANS_GRAIN,
                                    reduce_spans_on_host, ON_CUDA(reduce_spans_on_cuda)};
const kernel reduce_seams_kernel = {sizeof(reduce_job), REDUCE_HOST_SEAMS_GRAIN,
                                    reduce_seams_on_host, ON_CUDA(reduce_seams_on_cuda)};

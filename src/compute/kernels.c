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

/* Reduces `count` elements of a row, from its element `first`. */
FOLDED number reduce_in_row(const reduce_job *job, reduce_method method, int64_t row, int64_t first,
                            int64_t count) {
    const ferry_shape *shape = &job->shape;
    if (count <= 0) return reduce_identity(method);
    const int64_t position = row_position(shape, row) + first * row_stride(shape);
    return reduce_run(method, job->source,
                      (const char *)shape->values + position * shape->element_size, (int)count,
                      row_stride(shape) * shape->element_size);
}

FOLDED void reduce_whole_rows(const reduce_job *job, reduce_method method, int64_t first,
                              int64_t last) {
    for (int64_t row = first; row < last; row++) {
        const int64_t length = ferry_axis_length(*last_axis(&job->shape), row);
        reduce_finish(job, method, job->source.type, row,
                      reduce_in_row(job, method, row, 0, length));
    }
}

/* A team's first lane does all its work. */
static void reduce_teams_on_host(const void *argument, int64_t first, int64_t last) {
    const reduce_job job = *(const reduce_job *)argument;
    const int64_t team = (int64_t)1 << job.team_shift;
#define REDUCE_ROWS(method)                                                                        \
    case method:                                                                                   \
        reduce_whole_rows(&job, method, divide_up(first, team), divide_up(last, team));            \
        break;
    switch (job.method) { REDUCE_METHODS(REDUCE_ROWS) }
}

FOLDED void reduce_span(const reduce_job *job, reduce_method method, int64_t span) {
    const ferry_shape_axis axis = *last_axis(&job->shape);
    const path_point from = find_point(job, span_start(job, span));
    const path_point to = find_point(job, span_start(job, span + 1));
    for (int64_t row = from.row; row <= to.row; row++) {
        const int64_t offset = ferry_axis_offset(axis, row), first = max64(offset, from.ordinal);
        const int64_t end = row < to.row ? ferry_axis_offset(axis, row + 1) : to.ordinal;
        const number partial = reduce_in_row(job, method, row, first - offset, end - first);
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
const kernel reduce_teams_kernel = {sizeof(reduce_job), REDUCE_HOST_LANES_GRAIN,
                                    reduce_teams_on_host, ON_CUDA(reduce_teams_on_cuda)};
const kernel reduce_spans_kernel = {sizeof(reduce_job), REDUCE_HOST_SPANS_GRAIN,
                                    reduce_spans_on_host, ON_CUDA(reduce_spans_on_cuda)};
const kernel reduce_seams_kernel = {sizeof(reduce_job), REDUCE_HOST_SEAMS_GRAIN,
                                    reduce_seams_on_host, ON_CUDA(reduce_seams_on_cuda)};

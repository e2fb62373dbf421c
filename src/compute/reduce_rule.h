/* The rule of the row reductions, which share out their work in one of two ways.
 *
 * Where no row is much longer than the usual one, a "team" of 1 to 32 lanes takes each row, and an
 * item is one lane. That needs one kernel, no search and no scratch memory.
 *
 * Otherwise the work is a path with a step for each element, and one more at the end of each row,
 * so that empty rows count too. It is cut into spans of equal length, and an item is one span. A
 * first kernel finishes the rows that lie inside a span, and keeps the partial results of the
 * span's first row, its head, and of the row that it stops in, its tail. A second kernel joins
 * those at the seams. No order of additions depends on timing. */
#ifndef COMPUTE_REDUCE_RULE_H
#define COMPUTE_REDUCE_RULE_H

#include "compute/numbers.h"
#include "compute/rows.h"
#include "tuning/compute.h"

#include <math.h>

/* Minimum and maximum both look for the least "key": an unsigned integer in the elements' order, or
 * in the opposite order, and 0 for NaN. */
#define REDUCE_METHODS(X) X(ADD_WHOLE) X(ADD_REAL) X(LEAST_KEY)
#define REDUCE_ENUMERATOR(name) name,
typedef enum reduce_method { REDUCE_METHODS(REDUCE_ENUMERATOR) } reduce_method;

typedef struct reduce_source {
    ferry_type type;
    uint64_t flip; /* all ones to reverse the keys */
} reduce_source;

typedef struct reduce_job {
    ferry_shape shape;
    reduce_source source;
    reduce_method method;
    bool is_mean;
    char *results;
    int team_shift; /* a team has 2 to this power lanes; -1 for spans */
    int64_t span_steps, path_steps;
    number *heads, *tails;
    int64_t *head_rows; /* -1 for a span in which no row ends */
} reduce_job;

/* ---- Values ---- */

#define SIGN_BIT ((uint64_t)1 << 63)

FOLDED uint64_t key_of(number value, ferry_type type, uint64_t flip) {
    if (!type_is_real(type)) return value.whole ^ (type_is_signed(type) ? SIGN_BIT : 0) ^ flip;
    if (value.real != value.real) return 0;
    return value.whole ^ (value.whole & SIGN_BIT ? UINT64_MAX : SIGN_BIT) ^ flip;
}

/* A key of 0 comes out as NaN. */
FOLDED number value_of(uint64_t key, ferry_type type, uint64_t flip) {
    key ^= flip;
    if (!type_is_real(type)) return whole_number(key ^ (type_is_signed(type) ? SIGN_BIT : 0));
    return whole_number(key ^ (key & SIGN_BIT ? SIGN_BIT : UINT64_MAX));
}

FOLDED number reduce_identity(reduce_method method) {
    return whole_number(method == LEAST_KEY ? UINT64_MAX : 0);
}

FOLDED number reduce_combine(reduce_method method, number a, number b) {
    if (method == ADD_REAL) return real_number(a.real + b.real);
    if (method == ADD_WHOLE) return whole_number(a.whole + b.whole);
    return a.whole < b.whole ? a : b;
}

FOLDED number reduce_load(reduce_method method, ferry_type type, uint64_t flip, const void *from) {
    const number value = load_number(from, type);
    if (method == LEAST_KEY) return whole_number(key_of(value, type, flip));
    if (method == ADD_WHOLE || type_is_real(type)) return value;
    return real_number(type_is_signed(type) ? (double)(int64_t)value.whole : (double)value.whole);
}

/* For the host: several partial results, whose additions do not wait for each other. */
FOLDED number reduce_chains(reduce_method method, ferry_type type, uint64_t flip, const char *first,
                            int count, int64_t step_bytes) {
    number chains[REDUCE_HOST_CHAINS];
    for (int k = 0; k < REDUCE_HOST_CHAINS; k++) chains[k] = reduce_identity(method);
    for (int64_t i = 0; i < count; i += REDUCE_HOST_CHAINS)
        for (int k = 0; k < REDUCE_HOST_CHAINS; k++)
            chains[k] = reduce_combine(
                method, chains[k], reduce_load(method, type, flip, first + (i + k) * step_bytes));
    for (int k = 1; k < REDUCE_HOST_CHAINS; k++)
        chains[0] = reduce_combine(method, chains[0], chains[k]);
    return chains[0];
}

FOLDED number reduce_typed_run(reduce_method method, ferry_type type, uint64_t flip,
                               const char *first, int count, int64_t step_bytes) {
    number partial = reduce_identity(method);
    int i = 0;
#ifdef __CUDA_ARCH__
#pragma unroll 4
#else
    if (count >= 4 * REDUCE_HOST_CHAINS) i = count - count % REDUCE_HOST_CHAINS;
    if (i && step_bytes == number_bytes(type)) /* so that it is vectorised */
        partial = reduce_chains(method, type, flip, first, i, number_bytes(type));
    else if (i)
        partial = reduce_chains(method, type, flip, first, i, step_bytes);
#endif
    for (; i < count; i++)
        partial = reduce_combine(method, partial,
                                 reduce_load(method, type, flip, first + i * step_bytes));
    return partial;
}

FOLDED number reduce_run(reduce_method method, reduce_source source, const char *first, int count,
                         int64_t step_bytes) {
#define REDUCE_TYPE(type)                                                                          \
    case type: return reduce_typed_run(method, type, source.flip, first, count, step_bytes);
    switch (source.type) {
        ARITHMETIC_TYPES(REDUCE_TYPE)
        SIGNED_TYPES(REDUCE_TYPE)
    default: return reduce_identity(method);
    }
}

/* Reads partial results as they are. */
FOLDED reduce_source partials_source(reduce_method method) {
    const reduce_source source = {method == ADD_REAL ? FERRY_FLOAT64 : FERRY_UINT64, 0};
    return source;
}

/* What no element can beat, for an empty row. */
FOLDED number extreme_of_nothing(reduce_source source) {
    if (type_is_real(source.type)) return real_number(source.flip ? -HUGE_VAL : HUGE_VAL);
    const uint64_t largest = whole_maximum(source.type);
    return whole_number(source.flip ? ~largest : largest);
}

FOLDED ferry_type reduce_result_type(reduce_method method, ferry_type source) {
    if (method == ADD_WHOLE) return type_is_signed(source) ? FERRY_INT64 : FERRY_UINT64;
    return method == ADD_REAL && source != FERRY_FLOAT32 ? FERRY_FLOAT64 : source;
}

/* The job's method and source type are also arguments, so that they can be constants. */
FOLDED void reduce_finish(const reduce_job *job, reduce_method method, ferry_type source,
                          int64_t row, number result) {
    const ferry_type type = reduce_result_type(method, source);
    if (method == ADD_REAL && job->is_mean) {
        const int64_t length = ferry_axis_length(*last_axis(&job->shape), row);
        result.real = length ? result.real / (double)length : (double)NAN;
    }
    if (method == LEAST_KEY)
        result = result.whole == UINT64_MAX ? extreme_of_nothing(job->source)
                                            : value_of(result.whole, type, job->source.flip);
    store_number(job->results + row * number_bytes(type), type, result);
}

/* ---- The path ---- */

/* Rows before `row` have ended, and the elements before `ordinal` are taken. */
typedef struct path_point {
    int64_t row, ordinal;
} path_point;

FOLDED int64_t path_step_of(ferry_shape_axis axis, int64_t row) {
    return ferry_axis_offset(axis, row) + row;
}

FOLDED int64_t span_start(const reduce_job *job, int64_t span) {
    return min64(span * job->span_steps, job->path_steps);
}

/* Takes what a span found in a row, which is one of `first_row` to `last_row`. */
FOLDED void reduce_deliver(const reduce_job *job, reduce_method method, ferry_type source,
                           int64_t span, int64_t first_row, int64_t last_row, int64_t row,
                           number partial) {
    if (row == first_row) job->head_rows[span] = row < last_row ? row : -1;
    if (row == last_row)
        job->tails[span] = partial;
    else if (row == first_row)
        job->heads[span] = partial;
    else
        reduce_finish(job, method, source, row, partial);
}

/* The spans from this one up to `span` have tails in the row of its head. */
FOLDED int64_t seam_first_span(const reduce_job *job, int64_t span) {
    const int64_t row = job->head_rows[span];
    return row < 0 ? span : path_step_of(*last_axis(&job->shape), row) / job->span_steps;
}

FOLDED void seam_finish(const reduce_job *job, reduce_method method, int64_t span, number tails) {
    const int64_t row = job->head_rows[span];
    if (row >= 0)
        reduce_finish(job, method, job->source.type, row,
                      reduce_combine(method, tails, job->heads[span]));
}

#endif

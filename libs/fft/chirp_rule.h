/* The steps of a chirp transform between its FFTs; see chirp.h. An item is ITEM_POINTS points of
 * one signal or filter, spaced evenly over it so that neighbouring items have neighbouring points.
 */
#ifndef FFT_CHIRP_RULE_H
#define FFT_CHIRP_RULE_H

#include "base/integer.h"
#include "fft/kind.h"

#include <math.h>

enum { ITEM_SHIFT = 3, ITEM_POINTS = 1 << ITEM_SHIFT };

/* An entry of the table of chirped groups, which ends with one that has only `first_row`. */
typedef struct chirp_group {
    int64_t length;
    int64_t start;     /* in the stage, in complex numbers */
    int64_t first_row; /* among the chirped rows */
} chirp_group;

typedef enum chirp_step { CHIRP_SPREAD, CHIRP_MULTIPLY, CHIRP_COLLECT } chirp_step;

/* One step of a pass. Spreading has items for the filters too, after those of the signals. */
typedef struct chirp_job {
    chirp_step step;
    fft_kind kind;
    bool is_double;
    int size_shift;
    const chirp_group *groups; /* the first of those that have rows in the pass */
    int64_t group_count, first_row, rows;
    char *stage, *signals, *filters;
} chirp_job;

/* ---- Complex numbers ---- */

typedef struct __attribute__((aligned(8))) float_pair {
    float real, imaginary;
} float_pair;

typedef struct __attribute__((aligned(16))) pair {
    double real, imaginary;
} pair;

FOLDED pair pair_of(double real, double imaginary) {
    const pair made = {real, imaginary};
    return made;
}

FOLDED pair conjugate(pair value) {
    return pair_of(value.real, -value.imaginary);
}

FOLDED pair product(pair a, pair b) {
    return pair_of(a.real * b.real - a.imaginary * b.imaginary,
                   a.real * b.imaginary + a.imaginary * b.real);
}

FOLDED pair load_pair(const void *numbers, int64_t at, bool is_double) {
    if (is_double) return ((const pair *)numbers)[at];
    const float_pair value = ((const float_pair *)numbers)[at];
    return pair_of(value.real, value.imaginary);
}

FOLDED void store_pair(void *numbers, int64_t at, pair value, bool is_double) {
    const float_pair rounded = {(float)value.real, (float)value.imaginary};
    if (is_double)
        ((pair *)numbers)[at] = value;
    else
        ((float_pair *)numbers)[at] = rounded;
}

/* The angle is reduced as an integer, so it is as accurate at the end of a long row as at its
 * start. A 32-bit remainder is several times quicker. */
FOLDED pair chirp_at(const chirp_job *job, int index, int length, bool is_double) {
    const uint64_t square = (uint64_t)index * (uint64_t)index;
    const uint32_t period = 2 * (uint32_t)length;
    int steps = (int)(square >> 32 ? (uint32_t)(square % period) : (uint32_t)square % period);
    if (steps > length) steps -= 2 * length;
    if (!kind_is_inverse(job->kind)) steps = -steps;
#ifdef __CUDA_ARCH__
    if (!is_double) {
        float_pair value;
        sincospif((float)steps / (float)length, &value.imaginary, &value.real);
        return pair_of(value.real, value.imaginary);
    }
    pair value;
    sincospi((double)steps / length, &value.imaginary, &value.real);
    return value;
#else
    (void)is_double;
    return pair_of(cos(M_PI * steps / length), sin(M_PI * steps / length));
#endif
}

/* ---- Rows ---- */

FOLDED int64_t inputs_of(fft_kind kind, int64_t length) {
    return kind == REAL_INVERSE ? length / 2 + 1 : length;
}

FOLDED int64_t outputs_of(fft_kind kind, int64_t length) {
    return kind == REAL_FORWARD ? length / 2 + 1 : length;
}

/* The last of `count` groups that starts no later than a row. */
FOLDED int64_t group_of_row(const chirp_group *groups, int64_t count, int64_t row) {
    int low = 0, high = (int)count;
    while (high - low > 1) {
        const int middle = (low + high) / 2;
        if (groups[middle].first_row <= row)
            low = middle;
        else
            high = middle;
    }
    return low;
}

typedef struct staged_row {
    int64_t group;
    int length;
    char *first;
} staged_row;

FOLDED staged_row staged_row_at(const chirp_job *job, int64_t signal, bool is_double) {
    const int64_t row = job->first_row + signal;
    const int64_t number = group_of_row(job->groups, job->group_count, row);
    const chirp_group group = job->groups[number];
    const int64_t room =
        min64(inputs_of(job->kind, group.length), outputs_of(job->kind, group.length));
    const int64_t start = group.start + (row - group.first_row) * room;
    const staged_row found = {number, (int)group.length,
                              job->stage + start * (is_double ? sizeof(pair) : sizeof(float_pair))};
    return found;
}

/* A real row's spectrum leaves out the mirror image of each bin but these. */
FOLDED bool is_own_mirror(int bin, int length) {
    return !bin || 2 * bin == length;
}

/* A bin and its mirror image add twice its real part to a real inverse. */
FOLDED pair load_input(const chirp_job *job, staged_row row, int at, bool is_double) {
    if (job->kind == REAL_FORWARD)
        return pair_of(is_double ? ((const double *)(void *)row.first)[at]
                                 : ((const float *)(void *)row.first)[at],
                       0);
    const pair value = load_pair(row.first, at, is_double);
    if (job->kind != REAL_INVERSE) return value;
    return is_own_mirror(at, row.length) ? pair_of(value.real, 0)
                                         : pair_of(2 * value.real, 2 * value.imaginary);
}

FOLDED void store_output(const chirp_job *job, staged_row row, int at, pair value, bool is_double) {
    if (job->kind == REAL_FORWARD && is_own_mirror(at, row.length)) value.imaginary = 0;
    if (job->kind != REAL_INVERSE)
        store_pair(row.first, at, value, is_double);
    else if (is_double)
        ((double *)(void *)row.first)[at] = value.real;
    else
        ((float *)(void *)row.first)[at] = (float)value.real;
}

/* ---- The steps ---- */

/* An item's points: `first`, and then every `step`th, of signal or filter `number`. Each step loads
 * them all before it stores any, so that a GPU thread waits for memory once. */
typedef struct point_set {
    int64_t number;
    int first, step;
} point_set;

FOLDED int point_at(point_set points, int i) {
    return points.first + i * points.step;
}

/* Keeps an item's values in registers. */
#ifdef __CUDA_ARCH__
#define UNROLLED _Pragma("unroll")
#else
#define UNROLLED
#endif

/* The filter's negative subscripts wrap round to its end. It also carries the 1 / size that the two
 * transforms leave out. */
FOLDED void spread_filter(const chirp_job *job, point_set points, bool is_double) {
    const int size = 1 << job->size_shift, length = (int)job->groups[points.number].length;
    const pair scale = pair_of(1.0 / size, 0);
    for (int at = points.first; at < size; at += points.step) {
        const bool is_ahead = at < outputs_of(job->kind, length);
        pair value = pair_of(0, 0);
        if (is_ahead || size - at < inputs_of(job->kind, length))
            value = conjugate(chirp_at(job, is_ahead ? at : size - at, length, is_double));
        store_pair(job->filters, points.number * size + at, product(value, scale), is_double);
    }
}

FOLDED void spread_signal(const chirp_job *job, point_set points, bool is_double) {
    const staged_row row = staged_row_at(job, points.number, is_double);
    const int64_t signal = points.number << job->size_shift;
    const int inputs = (int)inputs_of(job->kind, row.length);
    pair values[ITEM_POINTS];
    UNROLLED
    for (int i = 0; i < ITEM_POINTS; i++) {
        const int at = point_at(points, i);
        values[i] = at < inputs ? load_input(job, row, at, is_double) : pair_of(0, 0);
    }
    UNROLLED
    for (int i = 0; i < ITEM_POINTS; i++) {
        const int at = point_at(points, i);
        if (at < inputs) values[i] = product(values[i], chirp_at(job, at, row.length, is_double));
        store_pair(job->signals, signal + at, values[i], is_double);
    }
}

FOLDED void multiply_signal(const chirp_job *job, point_set points, bool is_double) {
    const int64_t signal = points.number << job->size_shift;
    const int64_t filter = staged_row_at(job, points.number, is_double).group << job->size_shift;
    pair values[ITEM_POINTS];
    UNROLLED
    for (int i = 0; i < ITEM_POINTS; i++) {
        const int at = point_at(points, i);
        values[i] = product(load_pair(job->signals, signal + at, is_double),
                            load_pair(job->filters, filter + at, is_double));
    }
    UNROLLED
    for (int i = 0; i < ITEM_POINTS; i++) {
        const int at = point_at(points, i);
        store_pair(job->signals, signal + at, conjugate(values[i]), is_double);
    }
}

FOLDED void collect_signal(const chirp_job *job, point_set points, bool is_double) {
    const staged_row row = staged_row_at(job, points.number, is_double);
    const int64_t signal = points.number << job->size_shift;
    const int outputs = (int)outputs_of(job->kind, row.length);
    pair values[ITEM_POINTS];
    UNROLLED
    for (int i = 0; i < ITEM_POINTS; i++) {
        const int at = point_at(points, i);
        values[i] = at < outputs ? load_pair(job->signals, signal + at, is_double) : pair_of(0, 0);
    }
    UNROLLED
    for (int i = 0; i < ITEM_POINTS; i++) {
        const int at = point_at(points, i);
        if (at >= outputs) break;
        const pair value = product(conjugate(values[i]), chirp_at(job, at, row.length, is_double));
        store_output(job, row, at, value, is_double);
    }
}

/* The job's step and precision are also arguments, so that they can be constants. */
FOLDED void chirp_item(const chirp_job *job, chirp_step step, bool is_double, int64_t item) {
    const int shift = job->size_shift - ITEM_SHIFT;
    point_set points = {item >> shift, (int)(item & ((1 << shift) - 1)), 1 << shift};
    if (step == CHIRP_MULTIPLY) {
        multiply_signal(job, points, is_double);
    } else if (step == CHIRP_COLLECT) {
        collect_signal(job, points, is_double);
    } else if (points.number < job->rows) {
        spread_signal(job, points, is_double);
    } else {
        points.number -= job->rows;
        spread_filter(job, points, is_double);
    }
}

#ifdef __cplusplus
extern "C" {
#endif

/* Returns a cudaError_t. */
struct CUstream_st;
int chirp_on_cuda(const void *job, int64_t count, struct CUstream_st *stream);

#ifdef __cplusplus
}
#endif

#endif

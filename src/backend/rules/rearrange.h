/* Copies elements between two layouts of the same lengths, converting them if the types differ.
 * It places an upload, picks a download and changes a layout. An item is one unit: an element when
 * converting, or else an aligned piece of one, so that a range may start inside an element. */
#ifndef BACKEND_RULES_REARRANGE_H
#define BACKEND_RULES_REARRANGE_H

#include "backend/rules/convert.h"
#include "backend/rules/fault.h"
#include "backend/rules/fill.h"
#include "backend/rules/locate.h"

#include <ferry/detail/sweep.h>

typedef struct rearrange_job {
    ferry_shape to, from; /* a `to` with no element size takes nothing: values are only checked */
    ferry_type to_type, from_type; /* equal when nothing is converted */
    int unit_bytes;
    int64_t units_per_element;
    int64_t first_unit;
    fault_word fault; /* gets the first ordinal that did not fit, if one can fail to */
    fault_gate gate;
} rearrange_job;

/* Elements at a constant distance. */
typedef struct element_run {
    char *first;
    int64_t step_bytes, count;
} element_run;

/* The rows of the last axis, which both layouts share. There are none if both are packed. */
typedef struct row_list {
    ferry_shape_axis axis;
    int64_t count;
} row_list;

static inline row_list rearranged_rows(const rearrange_job *job) {
    const ferry_shape *shape = job->to.packed ? &job->from : &job->to;
    row_list rows = {{NULL, 0, 0, 0, 0}, 0};
    if (shape->packed) return rows;
    rows.axis = shape->axes[shape->rank - 1];
    rows.count = rows_of_axis(shape, shape->rank - 1);
    return rows;
}

/* Every 2^`shift`th element, from `ordinal` to the end of `row`, which holds it. */
FOLDED element_run run_from(const ferry_shape *shape, int64_t ordinal, int64_t row, int shift) {
    location at = {ordinal, SIZE_LIMIT};
    int64_t stride = 1;
    if (!shape->packed) {
        at = locate_in_row(shape, shape->rank - 1, ordinal, row);
        stride = shape->axes[shape->rank - 1].stride;
    }
    if (shape->reserved == SHAPE_BY_ADDRESS) {
        element_run found = {(char *)(shape->packed ? shape->starts[ordinal] : at.position),
                             stride * ((int64_t)1 << shift),
                             shape->packed ? 1 : ((at.remaining - 1) >> shift) + 1};
        return found;
    }
    element_run run = {address_plus(shape->values, at.position * shape->element_size),
                       stride * (shape->element_size << shift), ((at.remaining - 1) >> shift) + 1};
    return run;
}

FOLDED void convert_run(const rearrange_job *job, element_run to, ferry_type to_type,
                        element_run from, ferry_type from_type, int64_t ordinal,
                        int64_t ordinal_step, int64_t count) {
    uint64_t dropped;
    if (conversion_can_fail(to_type, from_type) && !job->to.element_size)
        to.first = (char *)&dropped;
    for (int64_t i = 0; i < count; i++)
        if (!convert_number(to.first + i * to.step_bytes, to_type, from.first + i * from.step_bytes,
                            from_type))
            report_fault(job->fault, (uint64_t)(ordinal + i * ordinal_step));
}

/* A few are read before any is written, so that a GPU thread waits for memory once for them all.
 * There a group that is not full is worth it too. */
#ifdef __CUDA_ARCH__
enum { TOGETHER = 8, FEWEST_TOGETHER = 2 };
#else
enum { TOGETHER = 4, FEWEST_TOGETHER = TOGETHER };
#endif

FOLDED void copy_elements(char *to, int64_t to_step, const char *from, int64_t from_step,
                          int64_t count, int bytes) {
    for (; bytes < VECTOR_BYTES && count >= FEWEST_TOGETHER; count -= TOGETHER) {
        const int used = (int)min64(count, TOGETHER);
        uint64_t held[TOGETHER];
        for (int k = 0; k < TOGETHER; k++)
            held[k] = k < used ? load_unsigned(from + k * from_step, bytes) : 0;
        for (int k = 0; k < TOGETHER; k++)
            if (k < used) store_unsigned(to + k * to_step, bytes, held[k]);
        from = address_plus(from, TOGETHER * from_step);
        to = address_plus(to, TOGETHER * to_step);
    }
    for (int64_t i = 0; i < count; i++) copy_unit(to + i * to_step, from + i * from_step, bytes);
}

/* Copies `count` units, from unit `part` of the runs' first element on. */
FOLDED void copy_run(const rearrange_job *job, element_run to, element_run from, int64_t part,
                     int64_t count, int unit_bytes) {
    const int64_t parts = job->units_per_element;
    if (parts == 1) {
        copy_elements(to.first, to.step_bytes, from.first, from.step_bytes, count, unit_bytes);
        return;
    }
    for (int64_t i = 0, element = 0; i < count; i++) {
        copy_unit(to.first + element * to.step_bytes + part * unit_bytes,
                  from.first + element * from.step_bytes + part * unit_bytes, unit_bytes);
        if (++part == parts) {
            part = 0;
            element++;
        }
    }
}

/* The commonest cases get loops of their own, with the constants folded in. */
FOLDED void move_run(const rearrange_job *job, element_run to, element_run from, int64_t ordinal,
                     int64_t ordinal_step, int64_t part, int64_t count) {
    const int unit = job->unit_bytes;
    if (job->to_type == FERRY_FLOAT32 && job->from_type == FERRY_FLOAT64)
        convert_run(job, to, FERRY_FLOAT32, from, FERRY_FLOAT64, ordinal, ordinal_step, count);
    else if (job->to_type == FERRY_FLOAT64 && job->from_type == FERRY_FLOAT32)
        convert_run(job, to, FERRY_FLOAT64, from, FERRY_FLOAT32, ordinal, ordinal_step, count);
    else if (job->to_type == FERRY_INT32 && job->from_type == FERRY_INT64)
        convert_run(job, to, FERRY_INT32, from, FERRY_INT64, ordinal, ordinal_step, count);
    else if (job->to_type != job->from_type)
        convert_run(job, to, job->to_type, from, job->from_type, ordinal, ordinal_step, count);
#ifndef __CUDA_ARCH__
    else if (to.step_bytes == job->to.element_size && from.step_bytes == to.step_bytes)
        memcpy(to.first + part * unit, from.first + part * unit, (size_t)(count * unit));
#endif
    else if (unit == 1)
        copy_run(job, to, from, part, count, 1);
    else if (unit == 4)
        copy_run(job, to, from, part, count, 4);
    else
        copy_run(job, to, from, part, count, unit);
}

FOLDED int64_t ordinal_of(const rearrange_job *job, int64_t unit) {
    return job->units_per_element == 1 ? unit : unit / job->units_per_element;
}

/* Moves every 2^`shift`th item from `first`; `shift` is 0 unless an item is a whole element.
 * `row` is no later than the row of the first, and the nearer the quicker. */
FOLDED void rearrange_items(const rearrange_job *job, row_list rows, int64_t first, int64_t last,
                            int shift, int64_t row) {
    const int64_t parts = job->units_per_element, end = job->first_unit + last;
    for (int64_t unit = job->first_unit + first; unit < end;) {
        const int64_t ordinal = ordinal_of(job, unit), part = unit - ordinal * parts;
        if (rows.count) row = ferry_row_from_(rows.axis, ordinal, row, rows.count);
        const element_run to = run_from(&job->to, ordinal, row, shift);
        const element_run from = run_from(&job->from, ordinal, row, shift);
        const int64_t left = ((end - unit - 1) >> shift) + 1;
        const int64_t elements = min64(min64(to.count, from.count), left + 1);
        const int64_t count = min64(left, elements * parts - part);
        move_run(job, to, from, ordinal, (int64_t)1 << shift, part, count);
        unit += count << shift;
    }
}

#endif

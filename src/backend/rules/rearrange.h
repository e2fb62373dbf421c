/* Copies elements between two layouts of the same lengths, converting them if the types differ.
 * It places an upload, picks a download and changes a layout. An item is one unit: an element when
 * converting, or else an aligned piece of one, so that a range may start inside an element. */
#ifndef BACKEND_RULES_REARRANGE_H
#define BACKEND_RULES_REARRANGE_H

#include "backend/rules/convert.h"
#include "backend/rules/fault.h"
#include "backend/rules/fill.h"
#include "backend/rules/locate.h"

typedef struct rearrange_job {
    ferry_shape to, from;
    ferry_type to_type, from_type; /* equal when nothing is converted */
    int unit_bytes;
    int64_t units_per_element;
    int64_t first_unit;
    fault_word fault; /* gets the first ordinal that did not fit, if one can fail to */
} rearrange_job;

/* Elements at a constant distance. */
typedef struct element_run {
    char *first;
    int64_t step_bytes, count;
} element_run;

FOLDED element_run run_from(const ferry_shape *shape, int64_t ordinal) {
    location at = {ordinal, SIZE_LIMIT};
    int64_t stride = 1;
    if (!shape->packed) {
        at = locate_entry(shape, shape->rank - 1, ordinal);
        stride = shape->axes[shape->rank - 1].stride;
    }
    element_run run = {address_plus(shape->values, at.position * shape->element_size),
                       stride * shape->element_size, at.remaining};
    return run;
}

FOLDED void convert_run(const rearrange_job *job, element_run to, ferry_type to_type,
                        element_run from, ferry_type from_type, int64_t ordinal, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        if (!convert_number(to.first + i * to.step_bytes, to_type, from.first + i * from.step_bytes,
                            from_type))
            report_fault(job->fault, (uint64_t)(ordinal + i));
}

/* A few are read before any is written, so that a GPU thread waits for memory once for them all. */
FOLDED void copy_elements(char *to, int64_t to_step, const char *from, int64_t from_step,
                          int64_t count, int bytes) {
    enum { TOGETHER = 4 };
    int64_t i = 0;
    for (; bytes < VECTOR_BYTES && i + TOGETHER <= count; i += TOGETHER) {
        uint64_t held[TOGETHER];
        for (int k = 0; k < TOGETHER; k++)
            held[k] = load_unsigned(from + (i + k) * from_step, bytes);
        for (int k = 0; k < TOGETHER; k++) store_unsigned(to + (i + k) * to_step, bytes, held[k]);
    }
    for (; i < count; i++) copy_unit(to + i * to_step, from + i * from_step, bytes);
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
                     int64_t part, int64_t count) {
    const int unit = job->unit_bytes;
    if (job->to_type == FERRY_FLOAT32 && job->from_type == FERRY_FLOAT64)
        convert_run(job, to, FERRY_FLOAT32, from, FERRY_FLOAT64, ordinal, count);
    else if (job->to_type == FERRY_FLOAT64 && job->from_type == FERRY_FLOAT32)
        convert_run(job, to, FERRY_FLOAT64, from, FERRY_FLOAT32, ordinal, count);
    else if (job->to_type != job->from_type)
        convert_run(job, to, job->to_type, from, job->from_type, ordinal, count);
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

FOLDED void rearrange_items(const rearrange_job *job, int64_t first, int64_t last) {
    const int64_t parts = job->units_per_element, end = job->first_unit + last;
    for (int64_t unit = job->first_unit + first; unit < end;) {
        const int64_t ordinal = parts == 1 ? unit : unit / parts, part = unit - ordinal * parts;
        const element_run to = run_from(&job->to, ordinal), from = run_from(&job->from, ordinal);
        const int64_t elements = min64(min64(to.count, from.count), end - unit + 1);
        const int64_t count = min64(end - unit, elements * parts - part);
        move_run(job, to, from, ordinal, part, count);
        unit += count;
    }
}

#endif

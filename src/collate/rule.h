/* The kernel of ferry_collate, which both backends compile. It fills several arrays, each from one
 * packed source. An item is an element of one of them, counted through them all.
 *
 * An "entry" is an entry of the source's last jagged axis: a token, a pixel or a node. A "run" is
 * adjacent entries of the result that are all padding, or all from one row of that axis. */
#ifndef COLLATE_RULE_H
#define COLLATE_RULE_H

#include "backend/kernel.h"
#include "backend/rules/convert.h"
#include "backend/rules/fill.h"
#include "extend.h"
#include "tuning/collate.h"

typedef struct collate_axis {
    ferry_shape_axis source;
    int64_t width; /* in a padded result */
    int64_t lines; /* of the last jagged axis, in that result, under one entry of this axis */
} collate_axis;

typedef struct collate_task {
    vector16 fill;
    char *to;
    const char *from;      /* NULL for an extra */
    const int64_t *shifts; /* what to add to each sample's elements; or NULL */
    int64_t end;           /* the item after its last */
    int64_t entry_elements;
    int64_t rows_a_sample; /* of the first jagged axis, which has only fixed ones above it */
    collate_axis axes[FERRY_MAX_RANK];
    int rank, first_jagged, last_jagged;
    int element_bytes;
    ferry_type type;
    ferry_extra_kind kind;
    bool is_padded, pads_left;
} collate_task;

typedef struct collate_job {
    collate_task tasks[COLLATED_ARRAYS_A_LAUNCH];
} collate_job;

/* The rest of a run, from one of its entries on. */
typedef struct entry_run {
    int64_t count;
    int64_t ordinal; /* of that entry in the source; -1 for padding */
    int64_t sample, position;
} entry_run;

FOLDED entry_run padded_run(const collate_task *task, int64_t entry) {
    const collate_axis *last = &task->axes[task->last_jagged];
    int64_t line = entry / last->width, row = 0;
    const int64_t column = entry - line * last->width;
    entry_run run = {last->width - column, -1, 0, 0};
    for (const collate_axis *axis = task->axes; axis < last; axis++) {
        const int64_t index = line / axis->lines;
        line -= index * axis->lines;
        if (index >= ferry_axis_length(axis->source, row)) return run;
        if (axis == task->axes) run.sample = index;
        row = ferry_axis_offset(axis->source, row) + index;
    }
    const int64_t length = ferry_axis_length(last->source, row);
    run.position = column - (task->pads_left ? last->width - length : 0);
    if (run.position >= length) return run;
    run.count = run.position < 0 ? -run.position : length - run.position;
    if (run.position >= 0) run.ordinal = last->source.offsets[row] + run.position;
    return run;
}

/* The samples follow each other along the one jagged axis. So the result has a line for each row of
 * a sample: two for edges of shape (2, E). */
FOLDED entry_run joined_run(const collate_task *task, int64_t entry) {
    const ferry_shape_axis axis = task->axes[task->last_jagged].source;
    const int64_t rows = task->rows_a_sample, line_entries = axis.total / rows;
    const int64_t line = entry / line_entries, column = entry - line * line_entries;
    const int64_t all_rows = task->axes[0].source.extent * rows;
    const int64_t sample = ferry_axis_row(axis, column * rows, 0, all_rows) / rows;
    const int64_t position = column - axis.offsets[sample * rows] / rows;
    const int64_t row = sample * rows + line;
    const entry_run run = {ferry_axis_length(axis, row) - position, axis.offsets[row] + position,
                           sample, position};
    return run;
}

/* The length of a sample's first row in an axis, or 0 if it has no rows there. */
FOLDED int64_t sample_extent(const collate_task *task, int64_t sample, int axis) {
    if (!task->axes[axis].source.offsets) return task->axes[axis].source.extent;
    for (int above = 1; above < axis; above++) {
        if (!ferry_axis_length(task->axes[above].source, sample)) return 0;
        sample = ferry_axis_offset(task->axes[above].source, sample);
    }
    return ferry_axis_length(task->axes[axis].source, sample);
}

FOLDED bool extra_follows_entries(ferry_extra_kind kind) {
    return kind <= FERRY_EXTRA_SAMPLE_NUMBERS;
}

FOLDED int64_t sample_number_at(const collate_task *task, int64_t at) {
    const ferry_shape_axis rows = task->axes[task->first_jagged].source;
    switch (task->kind) {
    case FERRY_EXTRA_LENGTHS: return sample_extent(task, at, task->first_jagged);
    case FERRY_EXTRA_OFFSETS:
        return task->rows_a_sample ? rows.offsets[at * task->rows_a_sample] / task->rows_a_sample
                                   : 0;
    case FERRY_EXTRA_SHAPES:
        return sample_extent(task, at / (task->rank - 1), 1 + (int)(at % (task->rank - 1)));
    default: return rows.extent;
    }
}

/* The caller has checked that the number fits. */
FOLDED void store_number_at(const collate_task *task, int64_t at, int64_t number) {
    char *to = task->to + at * task->element_bytes;
    if (type_is_integer(task->type) || task->type == FERRY_BOOL)
        store_unsigned(to, task->element_bytes, (uint64_t)number);
    else
        convert_number(to, task->type, &number, FERRY_INT64);
}

/* Writes `count` elements from `at` on, where `within` elements of the run's entry come first. */
FOLDED void write_run(const collate_task *task, entry_run run, int64_t at, int64_t within,
                      int64_t count) {
    const int size = task->element_bytes;
    char *to = task->to + at * size;
    if (run.ordinal < 0) {
        for (int64_t i = 0; i < count; i++) copy_unit(to + i * size, &task->fill, size);
    } else if (!task->from) {
        for (int64_t i = 0; i < count; i++)
            store_number_at(task, at + i,
                            task->kind == FERRY_EXTRA_MASK        ? 1
                            : task->kind == FERRY_EXTRA_POSITIONS ? run.position + i
                                                                  : run.sample);
    } else {
        const char *from = task->from + (run.ordinal * task->entry_elements + within) * size;
        const uint64_t shift = task->shifts ? (uint64_t)task->shifts[run.sample] : 0;
        for (int64_t i = 0; !shift && i < count; i++)
            copy_unit(to + i * size, from + i * size, size);
        for (int64_t i = 0; shift && i < count; i++)
            store_unsigned(to + i * size, size, load_unsigned(from + i * size, size) + shift);
    }
}

FOLDED void collate_elements(const collate_task *task, int64_t at, int64_t end) {
    for (; !task->from && !extra_follows_entries(task->kind) && at < end; at++)
        store_number_at(task, at, sample_number_at(task, at));
    while (at < end) {
        const int64_t entry = at / task->entry_elements, within = at - entry * task->entry_elements;
        const entry_run run = task->is_padded ? padded_run(task, entry) : joined_run(task, entry);
        const int64_t count = min64(run.count * task->entry_elements - within, end - at);
        write_run(task, run, at, within, count);
        at += count;
    }
}

FOLDED void collate_items(const collate_job *job, int64_t first, int64_t last) {
    int64_t start = 0;
    for (const collate_task *task = job->tasks; start < last; start = task->end, task++)
        if (first < task->end)
            collate_elements(task, max64(first, start) - start, min64(last, task->end) - start);
}

#ifdef __cplusplus
extern "C" {
#endif

int collate_on_cuda(const void *job, int64_t count, struct CUstream_st *stream);

#ifdef __cplusplus
}
#endif

#endif

/* Gets a selection's outline, an axis at a time, and on the way checks every index, offset and null
 * that the selection depends on. Reading it afterwards cannot fail. */
#include "base/error.h"
#include "interop/table.h"
#include "tuning/arrow.h"

#include <inttypes.h>
#include <stdio.h>

/* ---- The lengths of the rows that runs hold ---- */

typedef struct length_writer {
    const column_step *step;
    int64_t extra; /* 1 for the NUL of a string */
    int64_t *next; /* NULL to check the entries and no more */
} length_writer;

/* Returns a negative number if an offset is out of order or of range. */
FOLDED int64_t subtract_offsets(int64_t *restrict lengths, slot_run run, int64_t extra,
                                int offset_bytes) {
    const column_node node = *run.node;
    uint64_t signs = (uint64_t)node_offset_at(&node, run.first, offset_bytes);
    for (int64_t i = 0; i < run.count; i++) {
        const uint64_t first = (uint64_t)node_offset_at(&node, run.first + i, offset_bytes),
                       end = (uint64_t)node_offset_at(&node, run.first + i + 1, offset_bytes);
        signs |= end | (end - first) | ((uint64_t)node.limit - end);
        lengths[i] = (int64_t)(end - first + (uint64_t)extra);
    }
    return (int64_t)signs;
}

static ferry_status refuse_offsets(slot_run run, const column_step *step) {
    const int bytes = integer_bytes(step->type);
    return FAIL(FERRY_ERROR_ARGUMENT,
                "its offsets are %" PRId64 " and %" PRId64 ", but must rise within 0 to %" PRId64,
                node_offset_at(run.node, run.first, bytes),
                node_offset_at(run.node, run.first + run.count, bytes), run.node->limit);
}

/* Short and long strings are often mixed at random, so it has no branch on which a view is. */
static bool view_is_wrong(const column_node *node, string_view view) {
    const bool is_long = (uint32_t)view.length > VIEW_INLINE_BYTES;
    if (!node->limit) return is_long;
    const bool has_buffer = (uint64_t)view.buffer < (uint64_t)node->limit;
    const int64_t room = node_buffer_bytes(node, view.buffer & -(int32_t)has_buffer);
    const bool fits = has_buffer & ((view.length | view.offset) >= 0) &
                      ((int64_t)view.offset + view.length <= room);
    return is_long & !fits;
}

static ferry_status measure_views(int64_t *lengths, slot_run run, int64_t extra) {
    const column_node node = *run.node;
    for (int64_t i = 0; i < run.count; i++) {
        const string_view view = LOAD_AS(string_view, node_view_at(&node, run.first + i));
        lengths[i] = view.length + extra;
        if (view_is_wrong(&node, view))
            return FAIL(FERRY_ERROR_ARGUMENT,
                        "its view, of %d bytes from %d on in buffer %d, is out of range",
                        view.length, view.offset, view.buffer);
    }
    return FERRY_OK;
}

static ferry_status write_lengths(void *user, const slot_run *runs, int count) {
    length_writer *self = user;
    const column_step step = *self->step;
    const int64_t extra = self->extra;
    int64_t *next = self->next;
    if (!next) return FERRY_OK;
    if (step.kind != STEP_FIXED)
        prefetch_slots(runs, count,
                       step.kind == STEP_VIEWS ? (int)sizeof(string_view)
                                               : integer_bytes(step.type));
    for (const slot_run *run = runs; run < runs + count; next += run++->count) {
        if (!run->node || step.kind == STEP_FIXED)
            for (int64_t i = 0; i < run->count; i++) next[i] = step.size + extra;
        else if (step.kind == STEP_VIEWS)
            TRY(measure_views(next, *run, extra));
        else if ((step.type == FERRY_INT32
                      ? subtract_offsets(next, *run, extra, sizeof(int32_t))
                      : subtract_offsets(next, *run, extra, sizeof(int64_t))) < 0)
            return refuse_offsets(*run, &step);
    }
    self->next = next;
    return FERRY_OK;
}

/* ---- A pass over the entries of one axis ---- */

typedef struct axis_pass {
    const selection *rows;
    int axis;
    first_error error;
} axis_pass;

static ferry_status walk_entries(const axis_pass *self, int64_t first, int64_t count,
                                 int64_t *lengths) {
    const table_column *column = self->rows->column;
    length_writer writer = {&column->steps[column->last_steps[self->axis]],
                            column->is_text && self->axis == column->rank - 2, lengths};
    return selection_walk(self->rows, self->axis, first, count, write_lengths, &writer);
}

/* Names the table's row, and the entry within it. */
static ferry_status blame_entry(const axis_pass *self, int64_t entry, ferry_status status) {
    const int64_t lower[FERRY_MAX_RANK] = {0};
    int64_t subscripts[FERRY_MAX_RANK];
    outline_subscripts(subscripts, self->rows->lengths, self->axis + 1, entry, lower);
    char place[32 + sizeof(ferry_row_name)];
    snprintf(place, sizeof place, ", row %" PRId64 "%s%s", selection_row(self->rows, subscripts[0]),
             self->axis ? ", entry " : "",
             ferry_name_row(self->axis, subscripts + 1).text + strlen("rows"));
    return column_blame(self->rows->column, place, status);
}

/* A walk keeps no count of where it is, so the first faulty entry is found by halving. */
static ferry_status visit_entries(const axis_pass *self, int64_t first, int64_t count,
                                  int64_t *lengths) {
    const ferry_status status = walk_entries(self, first, count, lengths);
    if (!status) return FERRY_OK;
    for (int64_t half; (half = count / 2);) {
        const bool is_in_front = walk_entries(self, first, half, lengths) != FERRY_OK;
        first += is_in_front ? 0 : half;
        count = is_in_front ? half : count - half;
    }
    (void)walk_entries(self, first, 1, lengths);
    return blame_entry(self, first, status);
}

static ferry_status read_lengths(void *pass, int64_t first, int count, int64_t *lengths) {
    return visit_entries(pass, first, count, lengths);
}

static void check_entries(void *user, int64_t first, int64_t last) {
    axis_pass *self = user;
    first_error_offer(&self->error, first, visit_entries(self, first, last - first, NULL));
}

/* The entries that are worth a thread's while, given `in_order` for those that lie together. */
static int64_t grain_of(const axis_pass *self, int64_t in_order) {
    const selection *rows = self->rows;
    for (int i = 0; i <= rows->column->last_steps[self->axis]; i++)
        if (rows->column->steps[i].kind == STEP_DICTIONARY) return WALK_GRAIN;
    if (!rows->indexes || !rows->count) return in_order;
    const int64_t entries_a_row = rows->lengths->levels[self->axis].total / rows->count;
    return clamp64(entries_a_row * RUN_GRAIN, RUN_GRAIN, in_order);
}

static ferry_status measure_rows_below(axis_pass *self, level *below, const workers *pool) {
    const int64_t entries = self->rows->lengths->levels[self->axis].total;
    length_source source = {.read = read_lengths,
                            .user = self,
                            .limit = INT64_MAX,
                            .grain = grain_of(self, FLAT_GRAIN)};
    int64_t sample[SAMPLED_ROWS] = {0};
    TRY(visit_entries(self, 0, min64(entries, SAMPLED_ROWS), sample));
    for (int i = 0; i < SAMPLED_ROWS; i++) source.typical = max64(source.typical, sample[i]);
    return level_set_jagged(below, entries, &source, pool);
}

static bool may_have_fault(const selection *rows, int axis) {
    const table_column *column = rows->column;
    for (const column_step *step = column->steps; step < column->steps + column->step_count; step++)
        if (step->axis == axis &&
            (step->kind == STEP_DICTIONARY || (step->has_nulls && !rows->fills_nulls)))
            return true;
    return false;
}

static ferry_status check_axis(axis_pass *self, const workers *pool) {
    if (!may_have_fault(self->rows, self->axis)) return FERRY_OK;
    first_error_start(&self->error);
    workers_for(pool, self->rows->lengths->levels[self->axis].total, grain_of(self, VALIDITY_GRAIN),
                check_entries, self);
    return first_error_finish(&self->error);
}

/* ---- The indexes ---- */

typedef struct index_check {
    const int64_t *indexes;
    int64_t rows;
    _Atomic int64_t first_wrong;
} index_check;

static void check_some_indexes(void *user, int64_t first, int64_t last) {
    index_check *self = user;
    const uint64_t highest = (uint64_t)self->rows - 1;
    uint64_t signs = 0;
    for (int64_t i = first; i < last; i++)
        signs |= (uint64_t)self->indexes[i] | (highest - (uint64_t)self->indexes[i]);
    if (!(signs >> 63)) return;
    while (self->indexes[first] >= 0 && self->indexes[first] < self->rows) first++;
    atomic_lower(&self->first_wrong, first);
}

static ferry_status check_indexes(const selection *self, const workers *pool) {
    index_check job = {self->indexes + self->first, table_rows(self->column->table), INT64_MAX};
    workers_for(pool, self->count, INDEX_GRAIN, check_some_indexes, &job);
    const int64_t wrong = job.first_wrong;
    if (wrong == INT64_MAX) return FERRY_OK;
    return FAIL(FERRY_ERROR_ARGUMENT,
                "indexes[%" PRId64 "] is %" PRId64 ", but the table has %" PRId64 " rows",
                self->first + wrong, job.indexes[wrong], job.rows);
}

ferry_status selection_measure(const selection *self, outline *lengths, unsigned jagged_axes,
                               const workers *pool) {
    const table_column *column = self->column;
    if (self->indexes) TRY(check_indexes(self, pool));
    TRY(level_set_fixed(&lengths->levels[0], 1, self->count));
    jagged_axes |= column_jagged_axes(column);
    axis_pass pass = {.rows = self};
    for (int below = 1; below < column->rank; pass.axis = below++) {
        if (jagged_axes >> below & 1) {
            TRY(measure_rows_below(&pass, &lengths->levels[below], pool));
            continue;
        }
        TRY(check_axis(&pass, pool));
        TRY(level_set_fixed(&lengths->levels[below], lengths->levels[pass.axis].total,
                            column_step_above(column, below)->size));
    }
    return check_axis(&pass, pool);
}

/* Takes selected rows down a column's steps. Runs go in batches, a step at a time, so that the
 * cache misses of scattered rows overlap. */
#include "base/error.h"
#include "base/sort.h"
#include "interop/table.h"

#include <inttypes.h>

typedef struct column_walk {
    const selection *rows;
    const column_step *last;
    run_visitor *visit;
    void *user;
    /* The wanted entries may start and end within the rows above them. For each axis: the entries
     * to pass over in its first row, and those that are still wanted after that. */
    int64_t skip[FERRY_MAX_RANK], left[FERRY_MAX_RANK];
    int batch_runs;
} column_walk;

/* Runs on their way into a step. A step that cuts runs up fills the next batch in the same array.
 */
typedef struct run_batch {
    const column_step *step;
    slot_run *runs;
    int count;
    bool has_no_nulls; /* its step's have been cut out */
} run_batch;

static ferry_status descend(column_walk *self, run_batch batch);

static run_batch batch_after(const column_walk *self, run_batch batch, const column_step *step) {
    return (run_batch){step, batch.runs + self->batch_runs, 0, step == batch.step};
}

static inline ferry_status add_run(column_walk *self, run_batch *batch, slot_run run) {
    if (batch->count == self->batch_runs) {
        TRY(descend(self, *batch));
        batch->count = 0;
    }
    batch->runs[batch->count++] = run;
    return FERRY_OK;
}

/* The first slot from `slot` on whose bit is not `bit`, or else `end`. */
static inline int64_t end_of_equal_bits(const uint8_t *bits, int64_t slot, int64_t end, bool bit) {
    while (slot < end) {
        const int bytes = end - slot >= 64 ? 8 : 1, shift = (int)(slot & 7);
        const uint64_t word = load_unsigned(bits + (slot >> 3), bytes);
        const uint64_t others = (bit ? ~word & UINT64_MAX >> (64 - 8 * bytes) : word) >> shift;
        if (others) return min64(slot + __builtin_ctzll(others), end);
        slot += 8 * bytes - shift;
    }
    return end;
}

static ferry_status cut_at_nulls(column_walk *self, run_batch batch) {
    run_batch cut = batch_after(self, batch, batch.step);
    for (const slot_run *run = batch.runs; run < batch.runs + batch.count; run++) {
        const uint8_t *validity = run->node ? run->node->validity : NULL;
        if (!validity) {
            TRY(add_run(self, &cut, *run));
            continue;
        }
        for (int64_t slot = run->first, end = slot + run->count, next; slot < end; slot = next) {
            const bool is_valid = validity[slot >> 3] >> (slot & 7) & 1;
            if (!is_valid && !self->rows->fills_nulls)
                return FAIL(FERRY_ERROR_ARGUMENT, "it is null, and no fill was given");
            next = end_of_equal_bits(validity, slot + 1, end, is_valid);
            TRY(add_run(self, &cut, (slot_run){is_valid ? run->node : NULL, slot, next - slot}));
        }
    }
    return descend(self, cut);
}

static ferry_status look_up(column_walk *self, run_batch batch) {
    run_batch found = batch_after(self, batch, batch.step + 1);
    const ferry_type type = batch.step->type;
    prefetch_slots(batch.runs, batch.count, integer_bytes(type));
    for (const slot_run *run = batch.runs; run < batch.runs + batch.count; run++) {
        if (!run->node) {
            TRY(add_run(self, &found, *run));
            continue;
        }
        const column_node node = run->node[0], *dictionary = &run->node[1];
        for (int64_t slot = run->first, end = slot + run->count; slot < end; slot++) {
            const int64_t index = load_integer(node.values + slot * integer_bytes(type), type);
            if ((uint64_t)index >= (uint64_t)node.limit)
                return FAIL(FERRY_ERROR_ARGUMENT,
                            "its index is %" PRId64 ", but the dictionary has length %" PRId64,
                            index, node.limit);
            TRY(add_run(self, &found, (slot_run){dictionary, dictionary->offset + index, 1}));
        }
    }
    return descend(self, found);
}

/* A struct is entered as a fixed-size list of one is. */
static void enter_fixed(run_batch batch, int64_t size) {
    for (slot_run *run = batch.runs; run < batch.runs + batch.count; run++) {
        run->count *= size;
        if (run->node) run->first = run->first * size + (++run->node)->offset;
    }
}

FOLDED void enter_lists(run_batch batch, int offset_bytes) {
    for (slot_run *run = batch.runs; run < batch.runs + batch.count; run++) {
        const column_node *node = run->node;
        if (!node) {
            run->count = 0;
            continue;
        }
        const int64_t first = node_offset_at(node, run->first, offset_bytes),
                      end = node_offset_at(node, run->first + run->count, offset_bytes);
        *run = (slot_run){node + 1, node[1].offset + first, end - first};
    }
}

/* Drops empty runs, and the entries before and after the wanted ones. Returns the runs left. */
static int trim(column_walk *self, run_batch batch, int axis) {
    int64_t left = self->left[axis];
    int kept = 0;
    batch.runs->first += self->skip[axis];
    batch.runs->count -= self->skip[axis];
    for (int i = 0; i < batch.count; i++) {
        slot_run run = batch.runs[i];
        run.count = min64(run.count, left);
        left -= run.count;
        batch.runs[kept] = run;
        kept += run.count != 0;
    }
    self->skip[axis] = 0;
    self->left[axis] = left;
    return kept;
}

static ferry_status descend(column_walk *self, run_batch batch) {
    for (; batch.count > 0; batch.step++, batch.has_no_nulls = false) {
        const column_step *step = batch.step;
        if (step->has_nulls && !batch.has_no_nulls) return cut_at_nulls(self, batch);
        if (step == self->last) return self->visit(self->user, batch.runs, batch.count);
        if (step->kind == STEP_DICTIONARY) return look_up(self, batch);
        if (step->kind == STEP_STRUCT || step->kind == STEP_FIXED)
            enter_fixed(batch, step->kind == STEP_FIXED ? step->size : 1);
        else if (step->type == FERRY_INT32)
            enter_lists(batch, sizeof(int32_t));
        else
            enter_lists(batch, sizeof(int64_t));
        if (step->kind != STEP_STRUCT) batch.count = trim(self, batch, step->axis + 1);
    }
    return FERRY_OK;
}

static inline int64_t chunk_of(const ferry_table *table, int64_t row) {
    const int64_t *guide = &table->guide[row >> table->guide_shift];
    /* One comparison, with no branch, settles all but the rows among very short chunks. */
    if (guide[1] - guide[0] <= 1) return guide[0] + (table->starts[guide[0] + 1] <= (uint64_t)row);
    return guide[0] +
           last_at_most(table->starts + guide[0], 1, guide[1] - guide[0] + 1, (uint64_t)row);
}

static inline slot_run run_of_rows(const table_column *column, int64_t chunk, int64_t row,
                                   int64_t count) {
    const column_node *node = &column->nodes[chunk * column->step_count];
    return (slot_run){node, node->offset + row - (int64_t)column->table->starts[chunk], count};
}

static ferry_status walk_range(column_walk *self, run_batch batch, int64_t row, int64_t end) {
    const table_column *column = self->rows->column;
    for (int64_t chunk = chunk_of(column->table, row), next; row < end; row = next, chunk++) {
        next = min64((int64_t)column->table->starts[chunk + 1], end);
        TRY(add_run(self, &batch, run_of_rows(column, chunk, row, next - row)));
    }
    return descend(self, batch);
}

static ferry_status walk_indexes(column_walk *self, run_batch batch, int64_t first, int64_t end) {
    const table_column *column = self->rows->column;
    for (; first < end; first += batch.count) {
        const int64_t *indexes = self->rows->indexes + first;
        batch.count = (int)min64(end - first, self->batch_runs);
        for (int i = 0; i < batch.count; i++)
            batch.runs[i] = run_of_rows(column, chunk_of(column->table, indexes[i]), indexes[i], 1);
        TRY(descend(self, batch));
    }
    return FERRY_OK;
}

ferry_status selection_walk(const selection *self, int axis, int64_t first, int64_t count,
                            run_visitor *visit, void *user) {
    if (!count) return FERRY_OK;
    const table_column *column = self->column;
    column_walk walk = {self, &column->steps[column->last_steps[axis]], visit, .user = user};
    for (; axis; axis--) {
        const level *lengths = &self->lengths->levels[axis];
        const int64_t last_row = level_find(lengths, first + count - 1, &(int64_t){0});
        walk.left[axis] = count;
        first = level_find(lengths, first, &walk.skip[axis]);
        count = last_row - first + 1;
    }
    /* All the batches share one array, so that a deep column needs no more stack. */
    slot_run runs[MOST_RUNS];
    int batches = 1;
    for (const column_step *step = column->steps; step <= walk.last; step++)
        batches += step->has_nulls + (step->kind == STEP_DICTIONARY);
    walk.batch_runs = MOST_RUNS / batches;
    const run_batch batch = {.step = column->steps, .runs = runs};
    first += self->first;
    return self->indexes ? walk_indexes(&walk, batch, first, first + count)
                         : walk_range(&walk, batch, first, first + count);
}

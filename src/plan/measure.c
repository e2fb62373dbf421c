/* Reads every length of a description, an axis at a time. */
#include "base/error.h"
#include "plan/blocks.h"
#include "plan/cursor.h"

#include <inttypes.h>
#include <stdlib.h>

_Static_assert((int)BLOCK_ROWS <= (int)RUN_ROWS, "a block of rows must fit in a run");

typedef struct axis_reader {
    const plan *plan;
    int axis;
} axis_reader;

static const ferry_length_rule *rule_of(const axis_reader *reader) {
    return &reader->plan->form.axes[reader->axis].rule;
}

static ferry_status read_by_walking(void *user, int64_t first, int count, int64_t *lengths) {
    const axis_reader *reader = user;
    if (reader->axis > 1 && reader->plan->form.has_blocks)
        return blocks_read_lengths(reader->plan, reader->axis, first, count, lengths);
    const ferry_length_rule *rule = rule_of(reader);
    cursor walk;
    TRY(cursor_seek(&walk, reader->plan, reader->axis, first));
    row_run run;
    for (int done = 0; done < count; done += run.count) {
        TRY(cursor_next_run(&walk, &run, count - done));
        int64_t *length = lengths + done;
        const length_fault fault = length_of_rows(rule, &run, &length);
        if (fault)
            return length_report(fault, rule, *length,
                                 ferry_name_row(reader->axis, run.subscripts).text);
    }
    return FERRY_OK;
}

static ferry_status read_flat(void *user, int64_t first, int count, int64_t *lengths) {
    const axis_reader *reader = user;
    const ferry_length_rule *rule = rule_of(reader);
    first += reader->plan->first_number[reader->axis];
    for (int64_t at = 0; at < (int64_t)count * integer_bytes(rule->type); at += CACHE_LINE)
        __builtin_prefetch(
            address_plus(length_flat_address(rule, first), at + PREFETCH_LENGTH_BYTES), 0, 2);
    if (rule->kind == FERRY_LENGTH_ARRAY) {
        simd()->load_integers(lengths, length_flat_address(rule, first), rule->type, count);
        return FERRY_OK;
    }
    int64_t offsets[BLOCK_ROWS + 1];
    simd()->load_integers(offsets, length_flat_address(rule, first), rule->type, count + 1);
    for (int i = 0; i < count; i++)
        lengths[i] = (int64_t)((uint64_t)offsets[i + 1] - (uint64_t)offsets[i]);
    return FERRY_OK;
}

static ferry_status refuse_row(void *user, int64_t row) {
    int64_t length;
    TRY(read_by_walking(user, row, 1, &length));
    return FAIL(FERRY_ERROR_ARGUMENT, "the lengths changed while Ferry was reading them");
}

static ferry_status refuse_device(const char *name) {
    return FAIL(FERRY_ERROR_ARGUMENT,
                "%s is a device pointer, which this call or this form of rows cannot take", name);
}

/* Whether measuring, or finding a row, reads what lies in the rows of `axis` or below them. */
static bool reads_from_axis(const form *host, int axis) {
    for (int below = axis; below < host->rank; below++) {
        const ferry_length_rule *rule = &host->axes[below].rule;
        if (host->axes[below].indirect || length_reads_row(rule) ||
            (below > axis && length_reads_entry(rule) && !host->has_blocks))
            return true;
    }
    return false;
}

/* Learns where one row behind a pointer is, before anything reads through the rows of its axis. */
static ferry_status locate_row(plan *self, const plan_tools *tools, int axis, int64_t row) {
    if (!axis || !self->form.axes[axis - 1].indirect || !self->form.root) return FERRY_OK;
    cursor walk;
    TRY(cursor_seek(&walk, self, axis, row));
    const char *first = cursor_first_entry(&walk);
    bool is_on_device = false;
    if (first) TRY(tools->reach(tools->user, first, &is_on_device));
    if (!is_on_device) return FERRY_OK;
    self->is_on_device = true;
    if (tools->kept && !reads_from_axis(&self->form, axis)) return FERRY_OK;
    int64_t lower[FERRY_MAX_RANK];
    plan_first_subscripts(self, lower);
    return refuse_device(outline_name(self->outline, axis, row, lower).text);
}

static ferry_status measure_jagged(const plan *self, level *lengths, int axis, int64_t rows,
                                   const workers *pool) {
    const form_axis *own = &self->form.axes[axis];
    axis_reader reader = {self, axis};
    length_source source = {read_by_walking,          refuse_row, &reader,
                            length_limit(&own->rule), WALK_GRAIN, 0};
    if (rows) TRY(read_by_walking(&reader, 0, 1, &source.typical));
    if (axis > 1 && self->form.has_blocks) {
        source.grain = FLAT_GRAIN;
    } else if (length_is_flat(&own->rule) && !length_is_scaled(&own->rule)) {
        source.read = read_flat;
        source.grain = FLAT_GRAIN;
    } else if (own->rule.kind == FERRY_LENGTH_SENTINEL) {
        int64_t cost = ROW_COST_BYTES + size_product(source.typical, abs64(own->step_bytes));
        source.grain = max64(1, (int64_t)WALK_GRAIN * ROW_COST_BYTES / cost);
    }
    return level_set_jagged(lengths, rows, &source, pool);
}

static ferry_status measure_fixed(const plan *self, level *lengths, int axis, int64_t rows) {
    const ferry_length_rule *rule = &self->form.axes[axis].rule;
    int64_t length;
    if (!axis) {
        TRY(read_by_walking(&(axis_reader){self, 0}, 0, 1, &length));
    } else {
        char name[] = "axis 0";
        name[5] = (char)('0' + axis);
        length_fault fault = length_of_row(rule, &(row_site){0}, &length);
        TRY(length_report(fault, rule, length, name));
    }
    return level_set_fixed(lengths, rows, length);
}

/* Moves an array of lengths that lies on the device into `*fetched`, which the caller frees. */
static ferry_status bring_lengths(plan *self, const plan_tools *tools, int axis, int64_t rows,
                                  void **fetched) {
    ferry_length_rule *rule = &self->form.axes[axis].rule;
    bool has_data = rule->kind == FERRY_LENGTH_ARRAY || rule->kind == FERRY_LENGTH_OFFSETS;
    bool is_on_device = false;
    if (has_data && rule->data) TRY(tools->reach(tools->user, rule->data, &is_on_device));
    if (!is_on_device) return FERRY_OK;
    if (!tools->fetch || !length_is_flat(rule) || self->form.has_blocks)
        return refuse_device("the lengths array");
    int64_t count = self->first_number[axis] + rows + (rule->kind == FERRY_LENGTH_OFFSETS);
    int64_t bytes = count * integer_bytes(rule->type);
    *fetched = malloc((size_t)bytes + 1);
    if (!*fetched) return FAIL_HOST_MEMORY("the rows' lengths");
    TRY(tools->fetch(tools->user, *fetched, rule->data, bytes));
    rule->data = *fetched;
    return FERRY_OK;
}

static bool has_flat_rule_below(const form *host, int axis) {
    while (++axis < host->rank)
        if (length_is_flat(&host->axes[axis].rule)) return true;
    return false;
}

/* A flat array of lengths also numbers the rows that a crop or an offsets array leaves out. */
static ferry_status number_next_axis(plan *self, int axis) {
    if (!has_flat_rule_below(&self->form, axis) || (axis && self->form.has_blocks)) return FERRY_OK;
    const form_axis *own = &self->form.axes[axis];
    const level *lengths = &self->outline->levels[axis];
    const int64_t skipped_rows = self->first_number[axis];
    const bool is_fixed = own->rule.kind == FERRY_LENGTH_FIXED;
    const bool is_countable =
        is_fixed || (length_is_flat(&own->rule) && !length_is_scaled(&own->rule));
    const bool is_cropped = own->skip || (is_fixed && own->rule.longest > lengths->longest);
    if ((axis && is_cropped) || (skipped_rows && !is_countable))
        return FAIL(FERRY_ERROR_UNSUPPORTED,
                    "with this crop, the rows below axis %d cannot be numbered for a flat array of "
                    "lengths: use nested lengths or a callback",
                    axis);
    uint64_t number = (uint64_t)own->skip;
    if (is_fixed)
        number += (uint64_t)size_product(skipped_rows, lengths->longest);
    else if (own->rule.kind == FERRY_LENGTH_OFFSETS && lengths->rows)
        number = (uint64_t)length_flat_value(&own->rule, skipped_rows);
    else if (lengths->rows)
        for (int64_t row = 0; row < skipped_rows; row++)
            number += (uint64_t)length_flat_value(&own->rule, row);
    if (number > SIZE_LIMIT)
        return FAIL(FERRY_ERROR_ARGUMENT, "the lengths or offsets of axis %d start out of range",
                    axis);
    self->first_number[axis + 1] = (int64_t)number;
    return FERRY_OK;
}

static ferry_status check_reach(plan *self, int axis) {
    const form_axis *own = &self->form.axes[axis];
    const level *lengths = &self->outline->levels[axis];
    int64_t entries = lengths->longest;
    if (form_is_placed_by_offsets(&self->form, axis) && lengths->rows) {
        int64_t first = length_flat_value(&own->rule, self->first_number[axis]);
        if (first < 0 || first > SIZE_LIMIT)
            return FAIL(FERRY_ERROR_ARGUMENT, "the offsets of axis %d start at %" PRId64, axis,
                        first);
        self->first_offsets[axis] = first;
        entries = first + lengths->total;
    }
    if (size_product(entries, abs64(own->step_bytes)) > SIZE_LIMIT)
        return FAIL(FERRY_ERROR_ARGUMENT, "the size of axis %d overflows the limit of 2^48 bytes",
                    axis);
    return FERRY_OK;
}

static ferry_status measure_axis(plan *self, outline *lengths, const plan_tools *tools, int axis,
                                 void **fetched) {
    const ferry_length_rule *rule = &self->form.axes[axis].rule;
    const int64_t rows = axis ? lengths->levels[axis - 1].total : 1;
    level *own = &lengths->levels[axis];
    if (rows && !self->form.root && (length_reads_row(rule) || length_reads_entry(rule)))
        return FAIL(FERRY_ERROR_ARGUMENT,
                    "the root is NULL, so the lengths of axis %d cannot be read", axis);
    TRY(bring_lengths(self, tools, axis, rows, fetched));
    if (rows && length_reads_row(rule)) TRY(locate_row(self, tools, axis, 0));

    if (axis && (rule->kind != FERRY_LENGTH_FIXED || tools->jagged_axes >> axis & 1))
        TRY(measure_jagged(self, own, axis, rows, tools->workers));
    else
        TRY(measure_fixed(self, own, axis, rows));

    int64_t index;
    if (own->total && !length_reads_row(rule) && !self->form.has_blocks)
        TRY(locate_row(self, tools, axis, level_find(own, 0, &index)));
    TRY(check_reach(self, axis));
    return number_next_axis(self, axis);
}

/* A table of rows comes to the host, so that its pointers are checked as any others are. */
static ferry_status take_device_root(plan *self, const plan_tools *tools) {
    form *host = &self->form;
    const form_axis *top = &host->axes[0];
    if (tools->shape_only) {
        host->root = NULL;
        return FERRY_OK;
    }
    self->is_on_device = !reads_from_axis(host, 0);
    if (tools->kept && self->is_on_device) return FERRY_OK;
    int64_t count;
    if (!tools->kept || !top->indirect || top->follow || top->step_bytes < 0 ||
        top->rule.kind != FERRY_LENGTH_FIXED)
        return refuse_device("the root");
    const length_fault fault = length_of_row(&top->rule, &(row_site){0}, &count);
    TRY(length_report(fault, &top->rule, count, "rows"));
    const int64_t bytes = size_product(count, top->step_bytes);
    char *table = tools->kept->blocks[FERRY_MAX_RANK] = malloc((size_t)bytes + 1);
    if (!table) return FAIL_HOST_MEMORY("a table of rows");
    TRY(tools->fetch(tools->user, table, address_plus(host->root, top->start_bytes), bytes));
    host->root = address_plus(table, -top->start_bytes);
    return FERRY_OK;
}

static ferry_status measure_axes(plan *self, outline *lengths, const plan_tools *tools,
                                 void **fetched) {
    form *host = &self->form;
    bool is_on_device = false;
    if (host->root)
        TRY(tools->reach(tools->user, address_plus(host->root, host->axes[0].start_bytes),
                         &is_on_device));
    if (is_on_device) TRY(take_device_root(self, tools));
    for (int axis = 0; axis < host->rank; axis++)
        TRY(measure_axis(self, lengths, tools, axis, &fetched[axis]));
    self->bytes = size_product(lengths->levels[host->rank - 1].total, (int64_t)host->element.size);
    if (self->bytes > SIZE_LIMIT)
        return FAIL(FERRY_ERROR_ARGUMENT, "the data's size overflows the limit of 2^48 bytes");
    if (self->bytes && !host->root && !tools->shape_only)
        return FAIL(FERRY_ERROR_ARGUMENT, "rows is NULL but its length is %" PRId64,
                    lengths->levels[0].total);
    if (!host->has_blocks) return FERRY_OK;
    /* The pointer of an empty block says nothing about where the others are. */
    int64_t block = 0, index;
    for (int axis = host->rank - 1; axis > 0 && self->bytes; axis--)
        block = level_find(&lengths->levels[axis], block, &index);
    if (self->bytes) TRY(locate_row(self, tools, 1, block));
    return blocks_settle_steps(self, lengths);
}

ferry_status plan_measure(plan *self, outline *lengths, const ferry_host *host,
                          const plan_tools *tools) {
    TRY(form_from_host(&self->form, host));
    self->outline = lengths;
    self->held = (held_back){0};
    memset(self->first_number, 0, sizeof self->first_number);
    memset(self->first_offsets, 0, sizeof self->first_offsets);
    self->is_on_device = false;
    fetched_copies own = {0};
    const ferry_status status =
        measure_axes(self, lengths, tools, (tools->kept ? tools->kept : &own)->blocks);
    for (int axis = 0; axis < self->form.rank; axis++)
        if (own.blocks[axis]) self->form.axes[axis].rule.data = NULL;
    fetched_free(&own);
    if (!status) plan_merge_axes(self);
    return status;
}

void fetched_free(fetched_copies *self) {
    for (int i = 0; i <= FERRY_MAX_RANK; i++)
        if (self->blocks[i]) free(self->blocks[i]);
}

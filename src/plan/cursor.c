#include "plan/cursor.h"

#include "base/error.h"
#include "plan/blocks.h"

#include <inttypes.h>

static char *entry_above(const cursor *self, int axis) {
    if (!axis || !self->plan->form.root) return NULL;
    return address_plus(self->firsts[axis - 1], self->indexes[axis - 1] * self->steps[axis - 1]);
}

/* Where the program's own pointer to the row points. */
static char *row_address(const plan *data, int axis, const char *entry, int64_t row) {
    const form *host = &data->form;
    const char *address = host->root;
    if (!address) return NULL;
    if (axis) {
        const form_axis *above = &host->axes[axis - 1];
        if (above->follow) return (char *)above->follow(entry, above->rule.user);
        address = address_plus(entry, above->offset_bytes);
        if (above->indirect) return LOAD_AS(char *, address);
    }
    const form_axis *own = &host->axes[axis];
    if (!form_is_placed_by_offsets(host, axis)) return (char *)address;
    uint64_t offset = (uint64_t)length_flat_value(&own->rule, data->first_number[axis] + row);
    return address_plus(address, (int64_t)(offset * (uint64_t)own->step_bytes));
}

static ferry_status refuse_null(const plan *data, int axis, int64_t row) {
    int64_t lower[FERRY_MAX_RANK];
    plan_first_subscripts(data, lower);
    return FAIL(FERRY_ERROR_ARGUMENT, "%s is NULL but its length is %" PRId64,
                outline_name(data->outline, axis, row, lower).text,
                level_length(&data->outline->levels[axis], row));
}

/* Opens rows[axis], which is above the cursor's own axis. */
static ferry_status open_row(cursor *self, int axis) {
    const plan *data = self->plan;
    const int64_t row = self->rows[axis];
    self->lengths[axis] = level_length(&data->outline->levels[axis], row);
    if (!self->lengths[axis]) return FERRY_OK;
    char *address = row_address(data, axis, entry_above(self, axis), row);
    if (!address && data->form.root &&
        !(data->form.has_blocks && axis && block_has_no_elements(data, self->rows[1])))
        return refuse_null(data, axis, row);
    const form_axis *own = &data->form.axes[axis];
    self->firsts[axis] = address_plus(address, own->start_bytes);
    self->steps[axis] = !own->varies              ? own->step_bytes
                        : self->lengths[axis] > 1 ? block_step(data, axis, self->rows[1])
                                                  : 0;
    return FERRY_OK;
}

ferry_status cursor_seek(cursor *self, const plan *data, int axis, int64_t row) {
    self->plan = data;
    self->axis = axis;
    self->row = row;
    for (int above = axis - 1; above >= 0; above--)
        row = self->rows[above] =
            level_find(&data->outline->levels[above], row, &self->indexes[above]);
    for (int above = 0; above < axis; above++) TRY(open_row(self, above));
    return FERRY_OK;
}

char *cursor_first_entry(const cursor *self) {
    char *row = row_address(self->plan, self->axis, entry_above(self, self->axis), self->row);
    return row ? address_plus(row, self->plan->form.axes[self->axis].start_bytes) : NULL;
}

ferry_status cursor_seek_byte(cursor *self, const plan *data, int64_t offset, int64_t *within) {
    int64_t index;
    int64_t row = level_find(&data->outline->levels[data->leaf], offset / data->item_bytes, &index);
    *within = index * data->item_bytes + offset % data->item_bytes;
    return cursor_seek(self, data, data->leaf, row);
}

/* If the axis above has run out of entries, moves on to its next row that has some. There is one,
 * since the caller asks only for rows that exist. */
static ferry_status refill(cursor *self) {
    int axis = self->axis - 1;
    while (axis >= 0 && axis < self->axis) {
        if (self->indexes[axis] >= self->lengths[axis]) {
            if (axis) self->indexes[axis - 1]++;
            axis--;
        } else if (++axis < self->axis) {
            self->rows[axis]++;
            self->indexes[axis] = 0;
            TRY(open_row(self, axis));
        }
    }
    return FERRY_OK;
}

void cursor_skip_rows(cursor *self, int64_t count) {
    self->row += count;
    if (self->axis) self->indexes[self->axis - 1] += count;
}

ferry_status cursor_next_above(cursor *self) {
    const int above = self->axis - 1;
    cursor_skip_rows(self, self->lengths[above] - self->indexes[above]);
    return refill(self);
}

/* The rows, up to `end_row`, that are left under the present row of the axis above. */
static ferry_status rows_in_reach(cursor *self, int64_t end_row, int64_t *count) {
    const int above = self->axis - 1;
    *count = end_row - self->row;
    if (above < 0) return FERRY_OK;
    if (self->indexes[above] >= self->lengths[above]) TRY(refill(self));
    *count = min64(*count, self->lengths[above] - self->indexes[above]);
    return FERRY_OK;
}

/* The axis above, if its entries simply hold the rows' pointers. */
static const form_axis *plain_table(const cursor *self) {
    const form_axis *above = self->axis ? &self->plan->form.axes[self->axis - 1] : NULL;
    return above && above->indirect && !above->follow && self->plan->form.root ? above : NULL;
}

ferry_status cursor_next_run(cursor *self, row_run *run, int most) {
    const plan *data = self->plan;
    const int axis = self->axis;
    const form_axis *own = &data->form.axes[axis], *table = plain_table(self);
    int64_t count;
    TRY(rows_in_reach(self, self->row + most, &count));
    for (int above = 0; above < axis; above++) {
        run->positions[above] = self->indexes[above] + data->form.axes[above].skip;
        run->subscripts[above] = run->positions[above] + data->form.axes[above].lower;
    }
    const char *entry = entry_above(self, axis);
    const int64_t step = entry ? self->steps[axis - 1] : 0;
    run->count = (int)count;
    run->entry_step = step;
    run->start_bytes = own->start_bytes;
    run->site = (row_site){.axis = axis,
                           .subscripts = run->subscripts,
                           .positions = run->positions,
                           .number = data->first_number[axis] + self->row,
                           .entry = entry,
                           .step_bytes = own->step_bytes};
    const bool needs_rows = length_needs_row(&own->rule);
    run->pointers = table ? address_plus(entry, table->offset_bytes) : (const char *)run->found;
    run->pointer_step = table ? step : (int64_t)sizeof *run->found;
    for (int64_t i = 0; needs_rows && !table && i < count; i++, entry = address_plus(entry, step))
        run->found[i] = row_address(data, axis, entry, self->row + i);
    cursor_skip_rows(self, count);
    return FERRY_OK;
}

/* Lists up to `count` rows under one row of the axis above, and returns how many it passed. It
 * stops early at a NULL row. With `width` and `plain_pointers` constant, this is a loop of a few
 * loads. */
FOLDED int64_t list_rows(const cursor *self, span_list *list, int64_t count, int width,
                         bool plain_pointers) {
    const plan *data = self->plan;
    const int axis = self->axis;
    level lengths = data->outline->levels[axis];
    lengths.width = width;
    const int64_t step = axis ? self->steps[axis - 1] : 0;
    const int64_t pointer_offset = axis ? data->form.axes[axis - 1].offset_bytes : 0;
    const int64_t start = data->form.axes[axis].start_bytes + data->item_offset;
    const int64_t item_bytes = data->item_bytes, first_row = self->row;
    const char *entry = entry_above(self, axis);
    span *next = list->next;
    int64_t wanted = list->bytes_wanted, i = 0;
    count = min64(count, list->end - next);
    for (; i < count && wanted > 0; i++, entry = address_plus(entry, step)) {
        prefetch_table(entry);
        const int64_t bytes = level_length(&lengths, first_row + i) * item_bytes;
        char *address = plain_pointers ? LOAD_AS(char *, entry + pointer_offset)
                        : bytes        ? row_address(data, axis, entry, first_row + i)
                                       : NULL;
        if (__builtin_expect(!address, 0) && bytes) break;
        *next = (span){address_plus(address, start), bytes};
        next += bytes != 0;
        wanted -= bytes;
    }
    list->next = next;
    list->bytes_wanted = wanted;
    return i;
}

static int64_t list_any_rows(const cursor *self, span_list *list, int64_t count) {
    const int width = self->plan->outline->levels[self->axis].width;
    if (!plain_table(self)) return list_rows(self, list, count, width, false);
    switch (width) {
    case 0: return list_rows(self, list, count, 0, true);
    case 1: return list_rows(self, list, count, 1, true);
    case 2: return list_rows(self, list, count, 2, true);
    default: return list_rows(self, list, count, width, true);
    }
}

ferry_status cursor_list_spans(cursor *self, span_list *list, int64_t end_row) {
    while (self->row < end_row && list->next < list->end && list->bytes_wanted > 0) {
        int64_t count;
        TRY(rows_in_reach(self, end_row, &count));
        count = list_any_rows(self, list, count);
        if (!count) return refuse_null(self->plan, self->axis, self->row);
        cursor_skip_rows(self, count);
    }
    return FERRY_OK;
}

ferry_status cursor_next_row(cursor *self, char **first) {
    int64_t count;
    TRY(rows_in_reach(self, self->row + 1, &count));
    *first = cursor_first_entry(self);
    cursor_skip_rows(self, 1);
    return FERRY_OK;
}

ferry_status cursor_list_addresses(cursor *self, uint64_t *addresses, int64_t count) {
    const level *lengths = &self->plan->outline->levels[self->axis];
    for (int64_t row = self->row, end_row = row + count; row < end_row; row++) {
        char *first;
        TRY(cursor_next_row(self, &first));
        const bool is_empty = !level_length(lengths, row);
        if (!first && !is_empty) return refuse_null(self->plan, self->axis, row);
        *addresses++ = is_empty ? 0 : (uintptr_t)first + (uint64_t)self->plan->item_offset;
    }
    return FERRY_OK;
}

bool plan_has_row_tables(const plan *data) {
    const level *levels = data->outline->levels;
    const int leaf = data->leaf;
    return plain_table(&(cursor){.plan = data, .axis = leaf}) && levels[leaf].width == 1 &&
           (leaf == 1 || levels[leaf].rows >= levels[leaf - 1].rows * 4 * PREFETCH_SPANS);
}

ferry_status cursor_show_table(cursor *self, row_table *rows) {
    const plan *data = self->plan;
    const level *lengths = &data->outline->levels[self->axis];
    const form_axis *table = plain_table(self);
    TRY(rows_in_reach(self, lengths->rows, &rows->count));
    rows->pointers = address_plus(entry_above(self, self->axis), table->offset_bytes);
    rows->step_bytes = table->step_bytes;
    rows->lengths = (const uint8_t *)lengths->lengths + self->row;
    rows->item_bytes = data->item_bytes;
    rows->start_bytes = data->form.axes[self->axis].start_bytes + data->item_offset;
    return FERRY_OK;
}

/* A loop that compilers vectorise, for the usual table, in which no pointer is NULL. */
static bool has_null_pointer(const char *pointers, int64_t count) {
    uint64_t signs = 0;
    for (int64_t at = 0; at < count * (int64_t)sizeof(void *); at += CACHE_LINE)
        prefetch_table(pointers + at);
    for (int64_t i = 0; i < count; i++) {
        const uint64_t pointer = LOAD_AS(uintptr_t, pointers + i * (int64_t)sizeof(void *));
        signs |= (pointer - 1) & ~pointer;
    }
    return signs >> 63;
}

FOLDED bool has_null_row(const cursor *self, const form_axis *table, int64_t count, int width) {
    level lengths = self->plan->outline->levels[self->axis];
    lengths.width = width;
    const char *pointer = address_plus(entry_above(self, self->axis), table->offset_bytes);
    const int64_t step = table->step_bytes, first = self->row;
    if (step == sizeof(void *) && !has_null_pointer(pointer, count)) return false;
    bool found = false;
    for (int64_t i = 0; i < count; i++, pointer = address_plus(pointer, step)) {
        prefetch_table(pointer);
        found |= (int)!LOAD_AS(uintptr_t, pointer) & (int)(level_length(&lengths, first + i) != 0);
    }
    return found;
}

static bool may_have_null(const cursor *self, int64_t count) {
    const form_axis *table = plain_table(self);
    if (!table) return self->axis && self->plan->form.axes[self->axis - 1].indirect;
    const int width = self->plan->outline->levels[self->axis].width;
    return width == 1 ? has_null_row(self, table, count, 1)
                      : has_null_row(self, table, count, width);
}

ferry_status cursor_check_rows(cursor *self, int64_t end_row) {
    while (self->row < end_row) {
        int64_t count;
        TRY(rows_in_reach(self, min64(end_row, self->row + BLOCK_ROWS), &count));
        span spans[BLOCK_ROWS];
        if (may_have_null(self, count))
            TRY(cursor_list_spans(self, &(span_list){spans, spans + BLOCK_ROWS, INT64_MAX},
                                  self->row + count));
        else
            cursor_skip_rows(self, count);
    }
    return FERRY_OK;
}

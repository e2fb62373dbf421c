#include "pinned/rows.h"

#include "base/error.h"
#include "plan/cursor.h"

enum { LISTED_SPANS = 256 };

int64_t rows_range_count(const plan *data) {
    if (!data->bytes) return 0;
    const level *leaf = &data->outline->levels[data->leaf];
    return plan_is_strided(data) ? leaf->total : min64(leaf->rows, leaf->total);
}

const char *rows_obstacle(const plan *data) {
    for (const form_axis *axis = data->form.axes; axis < data->form.axes + data->form.rank;
         axis++) {
        if (axis->rule.kind == FERRY_LENGTH_SENTINEL)
            return "lengths that end at a sentinel must be searched for at every transfer";
        if (axis->rule.kind == FERRY_LENGTH_CALLBACK || axis->follow)
            return "only the host can call the description's functions";
    }
    const bool is_close =
        plan_is_strided(data) && abs64(data->form.axes[data->leaf].step_bytes) < CLOSE_STEP_BYTES;
    return is_close && rows_range_count(data) > FEW_SPANS
               ? "small elements with small gaps are quicker for the host to gather"
               : NULL;
}

static ferry_status link_elements(pinned_link *target, const plan *data, char *packed) {
    const int64_t rows = data->outline->levels[data->leaf].rows;
    const int64_t step = data->form.axes[data->leaf].step_bytes;
    const bool is_strided = plan_is_strided(data);
    cursor walk;
    TRY(cursor_seek(&walk, data, data->leaf, 0));
    for (const char *end = packed + data->bytes; packed < end;) {
        span spans[LISTED_SPANS];
        span_list list = {spans, spans + LISTED_SPANS, end - packed};
        TRY(cursor_list_spans(&walk, &list, rows));
        for (const span *row = spans; row < list.next; row++) {
            const int64_t size = is_strided ? data->item_bytes : row->bytes;
            char *host = row->first;
            for (int64_t done = 0; done < row->bytes;
                 done += size, packed += size, host = address_plus(host, step))
                TRY(link_add(target, host, packed, size));
        }
    }
    return FERRY_OK;
}

/* Watches one word at `offset_bytes` in each entry of an axis; or with `in_head`, in the head of
 * each of its rows. `model` has the word's size and its owner. */
static ferry_status watch_axis(pinned_link *target, const plan *data, int axis,
                               int64_t offset_bytes, bool in_head, watched_run model) {
    const level *lengths = &data->outline->levels[axis];
    const form_axis *own = &data->form.axes[axis];
    model.axis = in_head ? axis : axis + 1;
    model.step_bytes = own->step_bytes;
    cursor walk;
    if (lengths->rows) TRY(cursor_seek(&walk, data, axis, 0));
    for (int64_t row = 0; row < lengths->rows; row++) {
        const int64_t count = in_head ? 1 : level_length(lengths, row);
        char *first;
        TRY(cursor_next_row(&walk, &first));
        model.first = address_plus(first, offset_bytes - (in_head ? own->start_bytes : 0));
        TRY(link_watch(target, model, count));
        model.first_row += count;
    }
    return FERRY_OK;
}

/* lengths[i][j] has the shape of the axes above its own, so it can be walked as they are. */
static ferry_status watch_nested_lengths(pinned_link *target, const plan *data, int axis,
                                         watched_run model) {
    const ferry_length_rule *rule = &data->form.axes[axis].rule;
    plan tables = {.form = {.root = rule->data, .rank = axis}, .outline = data->outline};
    for (int above = 0; above < axis; above++) {
        const bool is_table = above < axis - 1;
        const int64_t step = is_table ? (int64_t)sizeof(void *) : integer_bytes(rule->type);
        const int64_t skip = data->form.axes[above].skip;
        tables.form.axes[above] =
            (form_axis){.step_bytes = step, .start_bytes = skip * step, .indirect = is_table};
        model.word_bytes = (int)step;
        TRY(watch_axis(target, &tables, above, 0, false, model));
    }
    return FERRY_OK;
}

static ferry_status watch_lengths(pinned_link *target, const plan *data, int axis,
                                  watched_run model) {
    const form_axis *own = &data->form.axes[axis];
    const ferry_length_rule *rule = &own->rule;
    /* The rules of blocks are read once for each row of axis 1. */
    model.axis = data->form.has_blocks && axis ? 1 : axis;
    const int64_t rows = data->outline->levels[model.axis].rows;
    if (own->steps) {
        watched_run steps = model;
        steps.first = (const char *)(own->steps + data->form.axes[0].skip);
        steps.step_bytes = steps.word_bytes = sizeof *own->steps;
        TRY(link_watch(target, steps, rows));
    }
    if (rule->kind == FERRY_LENGTH_FIXED || !rows) return FERRY_OK;
    model.word_bytes = rule->kind == FERRY_LENGTH_END_POINTER ? (int)sizeof(void *)
                                                              : (int)integer_bytes(rule->type);
    if (rule->kind == FERRY_LENGTH_HEAD || length_reads_entry(rule)) {
        const bool in_head = rule->kind == FERRY_LENGTH_HEAD;
        return watch_axis(target, data, model.axis - !in_head, (int64_t)rule->offset_bytes, in_head,
                          model);
    }
    if (!length_is_flat(rule)) return watch_nested_lengths(target, data, axis, model);
    model.first = length_flat_address(rule, data->first_number[model.axis]);
    model.step_bytes = model.word_bytes;
    if (rule->kind == FERRY_LENGTH_OFFSETS) {
        TRY(link_watch(target, model, 1));
        model.first += model.word_bytes;
    }
    return link_watch(target, model, rows);
}

ferry_status rows_link(pinned_link *target, const plan *data, char *packed, int64_t owner) {
    if (data->bytes) TRY(link_elements(target, data, packed));
    const watched_run pointer = {.word_bytes = sizeof(void *), .owner = owner};
    for (int axis = 0; axis < data->form.rank; axis++) {
        const form_axis *own = &data->form.axes[axis];
        TRY(watch_lengths(target, data, axis, pointer));
        if (own->indirect && data->form.root)
            TRY(watch_axis(target, data, axis, own->offset_bytes, false, pointer));
    }
    return FERRY_OK;
}

/* Bytes below and above a block's first entry. */
typedef struct reach {
    int64_t low, high;
} reach;

static reach with_axis(reach self, const form_axis *axis, int64_t room) {
    const int64_t first = -axis->skip * axis->step_bytes,
                  last = (room - axis->skip - 1) * axis->step_bytes;
    return (reach){self.low + min64(first, last) + axis->offset_bytes,
                   self.high + max64(first, last) + axis->offset_bytes};
}

/* It reads nothing outside the part, where lengths and pointers may be anything. */
ferry_status rows_cover_blocks(pinned_link *target, const plan *data) {
    const int top = form_depth(&data->form) - 1;
    const form_axis *axes = data->form.axes;
    const level *levels = data->outline->levels;
    const int64_t top_room = axes[top].rule.kind == FERRY_LENGTH_FIXED ? axes[top].rule.longest : 0;
    bool is_part = top_room > levels[top].longest;
    reach inner = {0, (int64_t)data->form.element.size};
    for (int axis = top + 1; axis < data->form.rank; axis++) {
        const ferry_length_rule *rule = &axes[axis].rule;
        if (rule->kind == FERRY_LENGTH_OFFSETS ||
            (rule->kind != FERRY_LENGTH_FIXED && rule->longest <= 0))
            return FERRY_OK;
        is_part |= rule->longest > levels[axis].longest || level_is_jagged(&levels[axis]);
        inner = with_axis(inner, &axes[axis],
                          max64(rule->longest, axes[axis].skip + levels[axis].longest));
        inner = (reach){inner.low + axes[axis].start_bytes, inner.high + axes[axis].start_bytes};
    }
    if (!is_part || !data->bytes || data->form.has_blocks) return FERRY_OK;
    cursor walk;
    TRY(cursor_seek(&walk, data, top, 0));
    for (int64_t row = 0; row < levels[top].rows; row++) {
        char *first;
        TRY(cursor_next_row(&walk, &first));
        const int64_t length = level_length(&levels[top], row);
        const reach whole = with_axis(inner, &axes[top], max64(top_room, axes[top].skip + length));
        if (length)
            TRY(link_cover(target, (uintptr_t)address_plus(first, whole.low),
                           (uintptr_t)address_plus(first, whole.high)));
    }
    return FERRY_OK;
}

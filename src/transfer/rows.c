#include "transfer/rows.h"

#include "base/error.h"
#include "base/sort.h"
#include "plan/cursor.h"

FOLDED void move_small_items(char *item, int64_t step, int64_t count, char *packed, size_t bytes,
                             direction way) {
    for (int64_t i = 0; i < count; i++, item = address_plus(item, step), packed += bytes) {
        __builtin_prefetch(address_plus(item, step * PREFETCH_ITEMS), 0, 2);
        memcpy(way == UPLOAD ? packed : item, way == UPLOAD ? item : packed, bytes);
    }
}

static bool try_small_items(char *item, int64_t step, int64_t count, char *packed, int64_t bytes,
                            direction way) {
#define MOVE_ITEMS_OF(size)                                                                        \
    case size:                                                                                     \
        if (way == UPLOAD)                                                                         \
            move_small_items(item, step, count, packed, size, UPLOAD);                             \
        else                                                                                       \
            move_small_items(item, step, count, packed, size, DOWNLOAD);                           \
        return true
    switch (bytes) {
        MOVE_ITEMS_OF(1);
        MOVE_ITEMS_OF(2);
        MOVE_ITEMS_OF(4);
        MOVE_ITEMS_OF(8);
        MOVE_ITEMS_OF(16);
    default: return false;
    }
}

/* Moves `bytes` of a row whose items are not adjacent, from `from` bytes into its packed form. */
static void move_strided(char *row, int64_t step, int64_t size, int64_t from, int64_t bytes,
                         char *packed, const host_range *range) {
    char *item = from ? address_plus(row, from / size * step) : row;
    int64_t within = from ? from % size : 0;
    while (bytes) {
        if (!within && bytes >= size && size <= 16) {
            const int64_t whole =
                is_power_of_two((uint64_t)size) ? bytes >> __builtin_ctzll((uint64_t)size) : 0;
            if (try_small_items(item, step, whole, packed, size, range->direction)) {
                item = address_plus(item, whole * step);
                packed += whole * size;
                bytes -= whole * size;
                continue;
            }
        }
        span spans[ITEMS_AT_ONCE];
        int count = 0;
        int64_t moved = 0;
        /* After a partial first item, whole ones get another chance at the loop above. */
        for (const int most = within ? 1 : ITEMS_AT_ONCE; moved < bytes && count < most;
             within = 0) {
            spans[count] = (span){item + within, min64(size - within, bytes - moved)};
            moved += spans[count++].bytes;
            item = address_plus(item, step);
        }
        simd()->move_spans(packed, spans, count, 0, range->direction == UPLOAD, range->streaming);
        packed += moved;
        bytes -= moved;
    }
}

/* So short that finding and fetching them costs more than copying them. */
static bool has_short_runs(const plan *data) {
    if (plan_is_strided(data)) return data->item_bytes < SHORT_RUN_BYTES;
    return data->bytes < SHORT_RUN_BYTES * data->outline->levels[data->leaf].rows;
}

/* ---- Downloads that must leave some of their rows' bytes alone ---- */

/* A sentinel travels if the rule keeps it, and may if the rule adds to its position. */
static bool may_hold_terminators(const plan *data) {
    const ferry_length_rule *rule = &data->form.axes[data->leaf].rule;
    return rule->kind == FERRY_LENGTH_SENTINEL && (rule->keep_end || length_is_scaled(rule));
}

/* Where the terminator lies in the packed form of a row of `bytes`; `bytes` if it is not there. */
static int64_t terminator_in(const plan *data, int64_t bytes) {
    const ferry_length_rule *rule = &data->form.axes[data->leaf].rule;
    if (!may_hold_terminators(data)) return bytes;
    if (!length_is_scaled(rule)) return bytes - data->item_bytes;
    const int64_t found = (bytes / data->item_bytes - rule->plus) / (rule->times ? rule->times : 1);
    return min64((found - (rule->keep_end != 0)) * data->item_bytes, bytes);
}

static void write_unless_held(const held_back *held, char *to, const char *packed, int64_t bytes,
                              bool streaming) {
    const uintptr_t first = (uintptr_t)to, end = first + (uintptr_t)bytes;
    const shared_range *near = held->ranges, *last = near;
    if (held->count) {
        last += held->count;
        near += last_at_most(&near->first, sizeof *near / sizeof(uint64_t), held->count, first);
    }
    uintptr_t at = first;
    for (; near != last && near->first < end; near++) {
        if (near->last_batch <= held->batch || near->end <= at) continue;
        if (near->first > at)
            simd()->copy((char *)at, packed + (at - first), (int64_t)(near->first - at), streaming);
        at = near->end;
    }
    if (at < end) simd()->copy((char *)at, packed + (at - first), (int64_t)(end - at), streaming);
}

/* Writes bytes `from` to `to` of a row's packed form, which starts at `packed`. */
static void write_stretch(const plan *data, char *row, int64_t from, int64_t to, const char *packed,
                          bool streaming) {
    const int64_t size = plan_is_strided(data) ? data->item_bytes : SIZE_LIMIT;
    const int64_t step = data->form.axes[data->leaf].step_bytes;
    for (int64_t bytes; from < to; from += bytes) {
        const int64_t item = from < size ? 0 : from / size, within = from - item * size;
        bytes = min64(size - within, to - from);
        write_unless_held(&data->held, address_plus(row, item * step + within),
                          address_plus(packed, from), bytes, streaming);
    }
}

/* The spans are whole rows, of which `bytes` are in `packed`, from `skip` bytes into the first. */
static void scatter_with_care(const plan *data, const span *spans, int count, int64_t skip,
                              const char *packed, int64_t bytes, bool streaming) {
    enum { AHEAD = 8 };
    for (int64_t i = 0, at = -skip; i < count; at += spans[i++].bytes) {
        if (i + AHEAD < count) __builtin_prefetch(spans[i + AHEAD].first, 1);
        const int64_t from = max64(-at, 0), to = min64(spans[i].bytes, bytes - at);
        const int64_t gap = terminator_in(data, spans[i].bytes);
        const char *row_packed = address_plus(packed, at);
        write_stretch(data, spans[i].first, from, min64(to, gap), row_packed, streaming);
        write_stretch(data, spans[i].first, max64(from, gap + data->item_bytes), to, row_packed,
                      streaming);
    }
}

static bool needs_care(const plan *data, direction way) {
    return way == DOWNLOAD && (data->held.count || may_hold_terminators(data));
}

/* ---- Moving a range ---- */

/* Lists the rows after the cursor, for prefetching. A fault among them is left for its turn. */
static int list_ahead(cursor walk, span *spans, int64_t rows) {
    enum { MOST_ROWS = 4 * PREFETCH_SPANS };
    span_list list = {spans, spans + PREFETCH_SPANS, INT64_MAX};
    (void)cursor_list_spans(&walk, &list, min64(rows, walk.row + MOST_ROWS));
    return (int)(list.next - spans);
}

/* The spans have been cut to the range, but the first still starts where its row does. */
static void move_spans(const cursor *walk, span *spans, int count, int64_t skip, char *packed,
                       const host_range *range) {
    const plan *data = walk->plan;
    if (plan_is_strided(data)) {
        for (int64_t i = 0, at = 0; i < count; at += spans[i++].bytes)
            move_strided(spans[i].first, data->form.axes[data->leaf].step_bytes, data->item_bytes,
                         i ? 0 : skip, spans[i].bytes, packed + at, range);
        return;
    }
    spans[0].first += skip;
    const int64_t rows = data->outline->levels[data->leaf].rows;
    const int ahead = count > PREFETCH_SPANS ? list_ahead(*walk, spans + count, rows) : 0;
    simd()->move_spans(packed, spans, count, ahead, range->direction == UPLOAD, range->streaming);
}

/* Moves `wanted` bytes from `skip` bytes into the cursor's row on, listing the rows first. */
static ferry_status move_listed(cursor *walk, int64_t skip, char *packed, int64_t wanted,
                                const host_range *range) {
    const plan *data = walk->plan;
    const int64_t rows = data->outline->levels[data->leaf].rows;
    for (; wanted; skip = 0) {
        span spans[SPANS_AT_ONCE + PREFETCH_SPANS];
        span_list list = {spans, spans + SPANS_AT_ONCE, skip + wanted};
        TRY(cursor_list_spans(walk, &list, rows));
        const int count = (int)(list.next - spans);
        const int64_t bytes = wanted - max64(list.bytes_wanted, 0);
        if (needs_care(data, range->direction)) {
            scatter_with_care(data, spans, count, skip, packed, bytes, range->streaming);
        } else {
            spans[count - 1].bytes += min64(list.bytes_wanted, 0);
            spans[0].bytes -= skip;
            move_spans(walk, spans, count, skip, packed, range);
        }
        packed += bytes;
        wanted -= bytes;
    }
    return FERRY_OK;
}

static bool moves_by_table(const plan *data, direction way) {
    const bool is_regular =
        !data->held.count && !length_is_scaled(&data->form.axes[data->leaf].rule);
    return !plan_is_strided(data) && has_short_runs(data) && plan_has_row_tables(data) &&
           (is_regular || !needs_care(data, way));
}

/* Moves whole rows straight from their pointer tables, and advances `*packed`. It stops at a row
 * that would pass `end`, or that listing would refuse. */
static ferry_status move_tables(cursor *walk, char **packed, const char *end, direction way) {
    row_table rows = {.end_bytes = may_hold_terminators(walk->plan) ? walk->plan->item_bytes : 0};
    for (int64_t passed = 0; passed == rows.count && *packed < end;) {
        TRY(cursor_show_table(walk, &rows));
        passed = simd()->move_table(packed, end, &rows, way == UPLOAD);
        cursor_skip_rows(walk, passed);
    }
    return FERRY_OK;
}

/* In blocks whose last axis has no common step, each element is a leaf row of its own. Moving the
 * real rows, each with its block's step, is several times quicker. */
static ferry_status move_by_steps(const plan *data, const host_range *range) {
    const int last = data->form.rank - 1;
    const int64_t size = data->item_bytes;
    char *packed = range->buffer, *const end = packed + range->bytes;
    cursor walk;
    int64_t skip;
    TRY(cursor_seek_byte(&walk, data, range->offset, &skip));
    for (skip += walk.indexes[last] * size;; skip = 0) {
        const int64_t bytes = min64(walk.lengths[last] * size - skip, end - packed);
        move_strided(address_plus(walk.firsts[last], data->form.axes[last].offset_bytes),
                     walk.steps[last], size, skip, bytes, packed, range);
        if ((packed += bytes) == end) break;
        TRY(cursor_next_above(&walk));
    }
    return FERRY_OK;
}

ferry_status rows_move(void *host, const host_range *range) {
    const plan *data = host;
    cursor walk;
    int64_t skip;
    if (!range->bytes) return FERRY_OK;
    if (data->leaf == data->form.rank && !data->held.count) return move_by_steps(data, range);
    TRY(cursor_seek_byte(&walk, data, range->offset, &skip));
    char *packed = range->buffer, *const end = packed + range->bytes;
    if (!moves_by_table(data, range->direction))
        return move_listed(&walk, skip, packed, range->bytes, range);

    /* Listing short rows takes as long as copying them, so only the two cut ones are listed. */
    const int64_t row_bytes =
        level_length(&data->outline->levels[data->leaf], walk.row) * data->item_bytes;
    const int64_t head_bytes = skip ? min64(row_bytes - skip, range->bytes) : 0;
    TRY(move_listed(&walk, skip, packed, head_bytes, range));
    packed += head_bytes;
    TRY(move_tables(&walk, &packed, end, range->direction));
    return move_listed(&walk, 0, packed, end - packed, range);
}

/* Two threads that write one element leave one whole value only if a single store holds it. */
static bool can_tear(const plan *data) {
    const ferry_element element = data->form.element;
    return element.size > sizeof(uint64_t) || element.size != element.alignment;
}

ferry_status rows_segment(segment *part, const plan *data, direction way, bool is_fresh,
                          const workers *pool) {
    part->bytes = data->bytes;
    part->element_bytes = (int64_t)data->form.element.size;
    part->move = rows_move;
    part->host = (void *)data;
    part->is_costly = has_short_runs(data);
    const bool may_tear = way == DOWNLOAD && can_tear(data);
    const bool needs_order = may_tear && data->bytes > UNSURVEYED_BYTES;
    part->one_thread = may_tear && !needs_order;
    if (!needs_order && !plan_may_be_block(data))
        return is_fresh ? FERRY_OK : plan_check_rows(data, pool);
    survey found;
    TRY(plan_survey(&found, data, pool));
    if (!needs_care(data, way)) part->block = found.block;
    if (part->block) part->is_costly = false;
    return needs_order && !found.in_sequence ? plan_find_overlap(&part->one_thread, data, pool)
                                             : FERRY_OK;
}

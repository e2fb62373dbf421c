#include "transfer/rows.h"

#include "base/error.h"
#include "plan/cursor.h"

enum { SPANS_AT_ONCE = 768 };

FOLDED void move_small_items(char *item, int64_t step, int64_t count, char *packed, size_t bytes,
                             direction way) {
    enum { PREFETCH_ITEMS = 128 };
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
static void move_strided(const plan *data, char *row, int64_t from, int64_t bytes, char *packed,
                         const host_range *range) {
    const int64_t size = data->item_bytes, step = data->form.axes[data->leaf].step_bytes;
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
        span spans[SPANS_AT_ONCE];
        int count = 0;
        int64_t moved = 0;
        /* After a partial first item, whole ones get another chance at the loop above. */
        for (const int most = within ? 1 : SPANS_AT_ONCE; moved < bytes && count < most;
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

static bool is_strided(const plan *data) {
    return data->form.axes[data->leaf].step_bytes != data->item_bytes &&
           data->outline->levels[data->leaf].longest > 1;
}

/* So short that finding and fetching them costs more than copying them. */
static bool has_short_runs(const plan *data) {
    enum { SHORT_RUN_BYTES = 192 };
    if (is_strided(data)) return data->item_bytes < SHORT_RUN_BYTES;
    return data->bytes < SHORT_RUN_BYTES * data->outline->levels[data->leaf].rows;
}

/* Lists the rows after the cursor, for prefetching. A fault among them is left for its turn. */
static int list_ahead(cursor walk, span *spans, int64_t rows) {
    enum { MOST_ROWS = 4 * PREFETCH_SPANS };
    span_list list = {spans, spans + PREFETCH_SPANS, INT64_MAX};
    (void)cursor_list_spans(&walk, &list, min64(rows, walk.row + MOST_ROWS));
    return (int)(list.next - spans);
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
        spans[count - 1].bytes += min64(list.bytes_wanted, 0);
        spans[0].bytes -= skip;
        if (is_strided(data)) {
            for (int64_t i = 0, at = 0; i < count; at += spans[i++].bytes)
                move_strided(data, spans[i].first, i ? 0 : skip, spans[i].bytes, packed + at,
                             range);
        } else {
            spans[0].first += skip;
            const int ahead = count > PREFETCH_SPANS ? list_ahead(*walk, list.next, rows) : 0;
            simd()->move_spans(packed, spans, count, ahead, range->direction == UPLOAD,
                               range->streaming);
        }
        packed += bytes;
        wanted -= bytes;
    }
    return FERRY_OK;
}

ferry_status rows_move(void *host, const host_range *range) {
    const plan *data = host;
    cursor walk;
    int64_t skip;
    if (!range->bytes) return FERRY_OK;
    TRY(cursor_seek_byte(&walk, data, range->offset, &skip));
    char *packed = range->buffer, *const end = packed + range->bytes;
    if (is_strided(data) || !has_short_runs(data) || !plan_has_row_tables(data))
        return move_listed(&walk, skip, packed, range->bytes, range);

    /* Listing short rows takes as long as copying them, so only the two cut ones are listed. */
    const int64_t row_bytes =
        level_length(&data->outline->levels[data->leaf], walk.row) * data->item_bytes;
    const int64_t head_bytes = skip ? min64(row_bytes - skip, range->bytes) : 0;
    TRY(move_listed(&walk, skip, packed, head_bytes, range));
    packed += head_bytes;
    TRY(cursor_move_rows(&walk, &packed, end, range->direction == UPLOAD));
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
    /* For a small download, one thread is quicker than finding out whether rows share memory. */
    enum { ALONE_BYTES = 256 * KIB };
    const bool may_tear = way == DOWNLOAD && can_tear(data);
    const bool needs_order = may_tear && data->bytes > ALONE_BYTES;
    part->one_thread = may_tear && !needs_order;
    if (!needs_order && !plan_may_be_block(data))
        return is_fresh ? FERRY_OK : plan_check_rows(data, pool);
    survey found;
    TRY(plan_survey(&found, data, pool));
    part->block = found.block;
    if (found.block) part->is_costly = false;
    return needs_order && !found.in_sequence ? plan_find_overlap(&part->one_thread, data, pool)
                                             : FERRY_OK;
}

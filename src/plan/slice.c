#include "plan/slice.h"

#include "base/error.h"
#include "base/simd/simd.h"
#include "plan/blocks.h"

void outline_view(outline *view, const outline *whole, int rank, int64_t first, int64_t count) {
    view->levels[0] = (level){.rows = 1, .total = count, .longest = count};
    for (int axis = 1; axis < rank; axis++) {
        const level *own = &whole->levels[axis];
        const int64_t rows = view->levels[axis - 1].total, start = level_offset(own, first);
        view->levels[axis] = (level){.rows = rows,
                                     .total = level_offset(own, first + rows) - start,
                                     .longest = own->longest,
                                     .width = own->width,
                                     .lengths = address_plus(own->lengths, first * own->width)};
        first = start;
    }
}

typedef struct view_reader {
    const outline *views;
    int axis;
} view_reader;

static void read_level(int64_t *lengths, const level *from, int64_t first, int count) {
    if (!level_is_jagged(from)) {
        for (int i = 0; i < count; i++) lengths[i] = from->longest;
        return;
    }
    const ferry_type type = (ferry_type)(FERRY_UINT8 + __builtin_ctz((unsigned)from->width));
    simd()->load_integers(lengths, from->lengths + first * from->width, type, count);
}

static ferry_status read_views(void *user, int64_t first, int count, int64_t *lengths) {
    const view_reader *reader = user;
    for (const outline *view = reader->views; count; view++) {
        const level *from = &view->levels[reader->axis];
        const int taken = (int)clamp64(from->rows - first, 0, count);
        if (taken) read_level(lengths, from, first, taken);
        first = max64(first - from->rows, 0);
        lengths += taken;
        count -= taken;
    }
    return FERRY_OK;
}

/* An axis stays fixed only if every view that has rows gives it the same fixed length. */
static ferry_status join_axis(level *joined, const outline *views, int count, int axis,
                              const workers *pool) {
    int64_t rows = 0, longest = 0;
    bool is_jagged = false;
    for (const outline *view = views; view < views + count; view++) {
        const level *own = &view->levels[axis];
        is_jagged |= level_is_jagged(own) || (rows && own->rows && own->longest != longest);
        if (own->rows || !rows) longest = max64(rows ? longest : 0, own->longest);
        rows += own->rows;
    }
    if (!is_jagged) return level_set_fixed(joined, rows, longest);
    const length_source source = {.read = read_views,
                                  .user = &(view_reader){views, axis},
                                  .limit = INT64_MAX,
                                  .grain = STORED_GRAIN,
                                  .typical = longest};
    return level_set_jagged(joined, rows, &source, pool);
}

ferry_status outline_join(outline *joined, const outline *views, int count, int rank,
                          const workers *pool) {
    int64_t rows = 0;
    for (int i = 0; i < count; i++) rows += views[i].levels[0].total;
    TRY(level_set_fixed(&joined->levels[0], 1, rows));
    for (int axis = 1; axis < rank; axis++)
        TRY(join_axis(&joined->levels[axis], views, count, axis, pool));
    return FERRY_OK;
}

ferry_status plan_slice(plan *part, outline *lengths, const plan *whole, int64_t first,
                        int64_t count, const workers *pool) {
    const int rank = whole->form.rank;
    outline view;
    outline_view(&view, whole->outline, rank, first, count);
    TRY(outline_join(lengths, &view, 1, rank, pool));
    *part = *whole;
    part->outline = lengths;
    part->bytes = lengths->levels[rank - 1].total * (int64_t)whole->form.element.size;
    form_axis *top = &part->form.axes[0];
    top->skip += first;
    top->start_bytes += first * top->step_bytes;
    for (int axis = 1; axis < rank; axis++)
        part->first_number[axis] += outline_first_element(whole->outline, axis, first);
    if (part->form.has_blocks) TRY(blocks_settle_steps(part, lengths));
    plan_merge_axes(part);
    return FERRY_OK;
}

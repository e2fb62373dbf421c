#include "plan/blocks.h"

#include "base/error.h"

#include <inttypes.h>
#include <stdio.h>

static int64_t number_of(const plan *data, int64_t block) {
    return data->form.axes[0].skip + block;
}

static length_fault read_extent(const plan *data, int axis, int64_t block, int64_t *extent) {
    const form_axis *top = &data->form.axes[0];
    const char *root = data->form.root;
    const int64_t subscripts[FERRY_MAX_RANK] = {top->lower + number_of(data, block)};
    const row_site site = {
        .axis = axis,
        .subscripts = subscripts,
        .number = number_of(data, block),
        .entry = root ? address_plus(root, top->start_bytes + block * top->step_bytes) : NULL};
    return length_of_row(&data->form.axes[axis].rule, &site, extent);
}

/* A wrong extent is reported when its axis is measured, unless the block is empty anyway. */
static int64_t extent_of(const plan *data, int axis, int64_t block) {
    int64_t extent;
    return read_extent(data, axis, block, &extent) ? 0 : extent;
}

/* The product of a block's extents from axis `first` up to axis `end`. */
static int64_t entries_in(const plan *data, int first, int end, int64_t block) {
    int64_t entries = 1;
    for (int axis = first; axis < end; axis++)
        entries = size_product(entries, extent_of(data, axis, block));
    return entries;
}

bool block_has_no_elements(const plan *data, int64_t block) {
    return !entries_in(data, 1, data->form.rank, block);
}

int64_t block_step(const plan *data, int axis, int64_t block) {
    const form_axis *axes = data->form.axes;
    int known = axis;
    while (axes[known].varies && !axes[known].steps) known++;
    const int64_t step = axes[known].steps
                             ? max64(axes[known].steps[number_of(data, block)], -SIZE_LIMIT)
                             : axes[known].step_bytes;
    return known == axis ? step
                         : size_product(abs64(step), entries_in(data, axis + 1, known + 1, block));
}

static ferry_row_name name_block(const plan *data, int64_t block) {
    return ferry_name_row(1, &(int64_t){data->form.axes[0].lower + number_of(data, block)});
}

ferry_status blocks_read_lengths(const plan *data, int axis, int64_t first, int count,
                                 int64_t *lengths) {
    int64_t block = first, passed = 0; /* the rows of that block before `first` */
    for (int64_t above = axis - 1, rows_below = 1, index; above > 0; above--) {
        const level *own = &data->outline->levels[above];
        block = level_find(own, block, &index);
        passed += index * rows_below;
        rows_below *= level_length(own, block);
    }
    for (const int64_t *end = lengths + count; lengths < end; block++, passed = 0) {
        if (block == data->outline->levels[0].total)
            return FAIL(FERRY_ERROR_ARGUMENT, "the lengths changed while Ferry was reading them");
        int64_t rows = min64(entries_in(data, 1, axis, block) - passed, end - lengths), extent = 0;
        const length_fault fault = rows > 0 ? read_extent(data, axis, block, &extent) : LENGTH_OK;
        if (fault) {
            char name[sizeof(ferry_row_name) + 24];
            snprintf(name, sizeof name, "axis %d of %s", axis, name_block(data, block).text);
            return length_report(fault, &data->form.axes[axis].rule, extent, name);
        }
        while (rows-- > 0) *lengths++ = extent;
    }
    return FERRY_OK;
}

/* The step of an axis with one entry, or in an empty block, is never taken, and may be anything. */
static ferry_status settle_axis(plan *data, int axis) {
    form_axis *own = &data->form.axes[axis];
    bool is_seen = false, differs = false;
    int64_t shared = (int64_t)data->form.element.size;
    for (int64_t block = 0; block < data->outline->levels[0].total; block++) {
        const int64_t extent = extent_of(data, axis, block);
        if (extent < 2 || block_has_no_elements(data, block)) continue;
        const int64_t step = own->steps[number_of(data, block)];
        if (step < -SIZE_LIMIT || size_product(extent, abs64(step)) > SIZE_LIMIT)
            return FAIL(FERRY_ERROR_ARGUMENT,
                        "the step of axis %d of %s, %" PRId64 ", overflows the limit of 2^48 bytes",
                        axis, name_block(data, block).text, step);
        differs |= is_seen && step != shared;
        is_seen = true;
        shared = step;
    }
    own->varies = differs;
    own->step_bytes = shared;
    return FERRY_OK;
}

ferry_status blocks_settle_steps(plan *data, outline *lengths) {
    const int rank = data->form.rank;
    for (int axis = rank - 1; axis > 0; axis--)
        if (data->form.axes[axis].varies && data->form.axes[axis].steps)
            TRY(settle_axis(data, axis));
    if (!data->form.axes[rank - 1].varies) return FERRY_OK;
    if (rank == FERRY_MAX_RANK)
        return FAIL(FERRY_ERROR_UNSUPPORTED, "blocks of %d axes must share the step of the last",
                    FERRY_MAX_RANK - 1);
    return level_set_fixed(&lengths->levels[rank], lengths->levels[rank - 1].total, 1);
}

#include "plan/strides.h"

#include "base/error.h"
#include "plan/guards.h"
#include "plan/steps.h"

#include <inttypes.h>

static ferry_status choose_order(int *order, const layout *self, const ferry_options *options) {
    const int rank = self->rank;
    unsigned seen = 0;
    for (int place = 0; place < rank; place++) {
        int axis = place;
        if (self->kind == FERRY_COLUMN_MAJOR && rank > 1 && place >= rank - 2)
            axis = 2 * rank - 3 - place;
        if (self->kind == FERRY_INTERLEAVED) axis = (place + 1) % rank;
        if (self->kind == FERRY_PERMUTED) axis = options->order[place];
        if (axis < 0 || axis >= rank || seen >> axis & 1)
            return FAIL(FERRY_ERROR_ARGUMENT, "options.order must name each of the %d axes once",
                        rank);
        seen |= 1U << axis;
        order[place] = axis;
    }
    return FERRY_OK;
}

/* The fewest entries of `entry_bytes` that make a multiple of the alignment. */
static int64_t aligned_entries(int64_t entry_bytes, size_t alignment) {
    return alignment ? (int64_t)alignment / power_of_two_in((uint64_t)entry_bytes, alignment) : 1;
}

/* Elements under one entry of `axis`, when every axis below it is fixed. */
static int64_t elements_below(const layout *self, const outline *lengths, int axis) {
    int64_t elements = 1;
    while (++axis < self->rank) elements = size_product(elements, lengths->levels[axis].longest);
    return elements;
}

/* Only rows that kernels reach by pointers get guards, and only if the options say nothing of where
 * the values lie. */
static int choose_guard_axis(const layout *self, const array_spec *spec,
                             const ferry_options *options) {
    const int depth = options->depth ? options->depth : spec->depth;
    const bool is_placed = spec->is_wrapped || spec->parent || spec->storage || spec->appendable ||
                           options->into || options->row_alignment || options->offsets32;
    if (!spec->wants_guards || is_placed || self->kind != FERRY_PACKED || depth < 2) return 0;
    if (!self->jagged_axes) return depth - 1;
    return strides_run_rows(self, options) ? layout_last_jagged(self) : 0;
}

/* Makes each guard whole entries of this many elements, and returns how many. */
static int64_t size_guards(layout *self, int64_t entry_elements) {
    const int64_t entry_bytes = size_product(max64(entry_elements, 1), (int64_t)self->element.size);
    const int64_t entries = divide_up(GUARD_BYTES, entry_bytes);
    self->guard_bytes = entries * entry_bytes;
    return entries;
}

static void place_jagged_rows(layout *self, const outline *lengths, const ferry_options *options) {
    const int last = self->starts_axis = layout_last_jagged(self);
    for (int axis = 0; axis < self->rank; axis++) {
        const level *own = &lengths->levels[axis];
        const bool is_fixed = axis && !level_is_jagged(own);
        self->strides[axis] = axis < last ? 0 : elements_below(self, lengths, axis);
        self->widths[axis] = is_fixed ? own->longest : 0;
        int64_t wanted = axis < last ? options->row_capacity
                                     : divide_up(options->capacity, max64(1, self->strides[axis]));
        self->rooms[axis] = is_fixed ? size_product(self->rooms[axis - 1], own->longest)
                                     : max64(own->total, wanted);
    }
    self->row_extra = self->kind == FERRY_FFT;
    self->row_multiple =
        max64(self->kind == FERRY_FFT ? 2 : 1,
              aligned_entries(size_product(self->strides[last], (int64_t)self->element.size),
                              options->row_alignment));
    self->packed = self->row_multiple == 1;
    int64_t entries = self->rooms[last];
    if (self->guard_axis && self->strides[last]) {
        self->row_extra = size_guards(self, self->strides[last]);
        self->packed = false;
        entries += size_product(self->rooms[last - 1], self->row_extra);
    }
    self->value_slots = size_product(entries, self->strides[last]);
}

static void choose_widths(layout *self, const outline *lengths, const ferry_options *options) {
    for (int axis = 0; axis < self->rank; axis++)
        self->widths[axis] = lengths->levels[axis].longest;
    int64_t rows = options->row_capacity;
    if (!self->jagged_axes)
        rows =
            max64(rows, divide_up(options->capacity, max64(1, elements_below(self, lengths, 0))));
    self->widths[0] = max64(self->widths[0], rows);

    int64_t *width = &self->widths[layout_row_axis(self)];
    if (options->width) *width = options->width;
    if (self->kind == FERRY_FFT) *width = round_up(*width + 1, 2);
}

static void place_rectangle(layout *self, const int *order, const ferry_options *options) {
    const int rank = self->rank;
    /* The rows that are aligned are those of the innermost stored axis, with any tuples below. */
    const int aligned = self->kind == FERRY_PADDED ? layout_row_axis(self) : rank - 1;
    const int64_t multiple = aligned_entries((int64_t)self->element.size, options->row_alignment);
    if (self->kind == FERRY_PACKED && aligned && self->widths[aligned] % multiple)
        self->kind = FERRY_PADDED;
    int64_t stride = 1;
    for (int place = rank - 1; place >= 0; place--) {
        self->strides[order[place]] = stride;
        stride = size_product(stride, self->widths[order[place]]);
        if (place == self->guard_axis && place) stride += size_guards(self, 1);
        if (place == aligned && place) stride = round_up(stride, multiple);
        if (place == aligned) self->leading_dimension = max64(stride, 1);
    }
    self->value_slots = stride;
}

/* Wrapped memory has its strides already. `order` matters only in that a table needs the last axis
 * innermost. */
static void adopt_strides(layout *self, int *order, const int64_t *given) {
    const int rank = self->rank;
    int64_t *strides = self->strides, reach = 1;
    /* Strides that no subscript multiplies must not make the axes look permuted. */
    strides[rank - 1] = self->widths[rank - 1] > 1 ? given[rank - 1] : 1;
    for (int axis = rank - 2; axis >= 0; axis--)
        strides[axis] = given[axis] ? given[axis] : strides[axis + 1];
    for (int axis = 0; axis < rank; axis++)
        reach += size_product(max64(self->widths[axis] - 1, 0), abs64(strides[axis]));
    if (order_by_steps(order, strides, rank)) self->kind = FERRY_PERMUTED;
    self->value_slots = self->rooms[rank - 1] ? reach : 0;
    self->leading_dimension = rank > 1 ? strides[order[rank - 2]] : max64(self->widths[0], 1);
}

ferry_status strides_choose(layout *self, int *order, const array_spec *spec,
                            const ferry_options *options) {
    const outline *lengths = spec->outline;
    TRY(choose_order(order, self, options));
    if (self->kind == FERRY_FFT && layout_row_axis(self) != self->rank - 1)
        return FAIL(FERRY_ERROR_UNSUPPORTED,
                    "FERRY_FFT needs a rectangular array, or one whose last axis is jagged");
    self->guard_axis = choose_guard_axis(self, spec, options);
    if (strides_run_rows(self, options)) {
        place_jagged_rows(self, lengths, options);
        return FERRY_OK;
    }
    choose_widths(self, lengths, options);
    for (int axis = 0; axis < self->rank; axis++)
        self->rooms[axis] = size_product(axis ? self->rooms[axis - 1] : 1, self->widths[axis]);
    if (spec->strides)
        adopt_strides(self, order, spec->strides);
    else
        place_rectangle(self, order, options);
    return FERRY_OK;
}

#include "collate/output.h"

#include "base/error.h"
#include "describe/element.h"

#include <inttypes.h>

static int first_jagged(const ferry_array *array) {
    return array->layout.jagged_axes ? __builtin_ctz(array->layout.jagged_axes) : 0;
}

static const level *lengths_of(const ferry_array *array, int axis) {
    return &array->outline->levels[axis];
}

static int64_t rows_a_sample(const ferry_array *array) {
    int64_t rows = 1;
    for (int axis = 1; axis < first_jagged(array); axis++) rows *= lengths_of(array, axis)->longest;
    return rows;
}

/* The samples' lengths in the first jagged axis, added up. */
static int64_t joined_length(const ferry_array *array) {
    const int64_t rows = rows_a_sample(array);
    return rows ? lengths_of(array, first_jagged(array))->total / rows : 0;
}

static bool is_padded(const output *self) {
    return self->arrangement->options.layout == FERRY_PADDED;
}

static bool follows_entries(const output *self) {
    return !self->extra || extra_follows_entries(self->extra->kind);
}

/* ---- Checks ---- */

static const char *what_is_wrong(const output *self) {
    enum { ROWS_ALONE = 1 << 1 };
    const ferry_arrangement *own = self->arrangement;
    const unsigned axes = self->source->layout.jagged_axes;
    if (!axes)
        return self->extra && self->extra->kind == FERRY_EXTRA_SHAPES ? NULL
                                                                      : "it has no ragged axis";
    if (own->pads_left && axes != ROWS_ALONE)
        return "only rows that are ragged in their first axis alone can be padded on the left";
    if (own->is_joined && !is_power_of_two(axes))
        return "only rows with one ragged axis can be concatenated";
    if (self->extra && self->extra->kind == FERRY_EXTRA_MASK && !is_padded(self))
        return "it is not padded, so it has no mask";
    if (follows_entries(self) && !is_padded(self) && !own->is_joined && axes != ROWS_ALONE)
        return "its blocks must be padded or concatenated, to be shifted or numbered";
    if (self->counted && self->counted->layout.jagged_axes != ROWS_ALONE)
        return "the field that shifts it must be ragged in its first axis alone";
    if (self->counted && lengths_of(self->counted, 0)->total != lengths_of(self->source, 0)->total)
        return "the field that shifts it has another number of rows";
    return NULL;
}

static ferry_status check_fits(const char *what, int64_t largest, ferry_type type) {
    vector16 converted;
    if (convert_number(&converted, type, &largest, FERRY_INT64)) return FERRY_OK;
    return FAIL(FERRY_ERROR_RANGE, "%s reach %" PRId64 ", which does not fit %s", what, largest,
                ferry_type_name(type));
}

/* Each element names one of its own sample's entries, so the last entry of all bounds them. */
static ferry_status check_shift(const output *self) {
    const layout *stored = &self->source->layout;
    if (!lengths_of(self->source, stored->rank - 1)->total) return FERRY_OK;
    if (!type_is_integer(stored->element.type))
        return FAIL(FERRY_ERROR_TYPE, "only integers can be shifted, not %s",
                    element_name(stored->element).text);
    return check_fits("its shifted numbers", max64(joined_length(self->counted) - 1, 0),
                      stored->element.type);
}

static int64_t largest_of_extra(const output *self) {
    const ferry_array *source = self->source;
    int64_t largest = 0;
    switch (self->extra->kind) {
    case FERRY_EXTRA_MASK: return 1;
    case FERRY_EXTRA_POSITIONS:
        return max64(lengths_of(source, layout_last_jagged(&source->layout))->longest - 1, 0);
    case FERRY_EXTRA_SAMPLE_NUMBERS: return max64(lengths_of(source, 0)->total - 1, 0);
    case FERRY_EXTRA_OFFSETS: return joined_length(source);
    case FERRY_EXTRA_SHAPES:
        for (int axis = 1; axis < source->layout.rank; axis++)
            largest = max64(largest, lengths_of(source, axis)->longest);
        return largest;
    default: return lengths_of(source, first_jagged(source))->longest;
    }
}

static ferry_status check_extra(const output *self) {
    const ferry_type type = self->extra->type;
    const bool is_mask = self->extra->kind == FERRY_EXTRA_MASK;
    self->extra->largest = largest_of_extra(self);
    if (!type) return FERRY_OK;
    if (is_mask ? type_is_complex(type) : !type_is_integer(type))
        return FAIL(FERRY_ERROR_TYPE, "%s, not %s",
                    is_mask ? "a mask must be real" : "its lengths and positions must be integers",
                    ferry_type_name(type));
    return check_fits("the numbers of its extra", self->extra->largest, type);
}

/* ---- Shapes ---- */

static void choose_widths(output *self) {
    const ferry_arrangement *own = self->arrangement;
    const layout *stored = &self->source->layout;
    for (int axis = 0; axis < stored->rank; axis++) {
        const bool is_last = axis == layout_last_jagged(stored);
        int64_t width = lengths_of(self->source, axis)->longest;
        if (is_last && own->options.width) width = own->options.width;
        if (own->multiple && layout_is_jagged(stored, axis) && (is_last || own->rounds_every_axis))
            width = round_up(width, own->multiple);
        self->widths[axis] = width;
    }
}

/* Lists the extents of an output that has no jagged axis, and returns their number. */
static int list_extents(int64_t *extents, const output *self) {
    const layout *stored = &self->source->layout;
    int rank = 0;
    if (!follows_entries(self)) {
        const ferry_extra_kind kind = self->extra->kind;
        extents[0] =
            kind == FERRY_EXTRA_LONGEST ? 1 : self->widths[0] + (kind == FERRY_EXTRA_OFFSETS);
        extents[1] = stored->rank - 1;
        return kind == FERRY_EXTRA_SHAPES ? 2 : 1;
    }
    if (is_padded(self)) extents[rank++] = self->widths[0];
    for (int axis = 1; axis < stored->rank; axis++) {
        if (layout_is_jagged(stored, axis))
            extents[rank++] = is_padded(self) ? self->widths[axis] : joined_length(self->source);
        else if (!self->extra)
            extents[rank++] = self->widths[axis];
    }
    return rank;
}

static ferry_status lay_out_box(output *self, const ferry_work *work, array_spec spec) {
    int64_t extents[FERRY_MAX_RANK] = {0};
    spec.rank = list_extents(extents, self);
    TRY(outline_create(&spec.outline));
    ferry_status status = FERRY_OK;
    for (int axis = 0; axis < spec.rank && !status; axis++)
        status = level_set_fixed(&spec.outline->levels[axis],
                                 axis ? spec.outline->levels[axis - 1].total : 1, extents[axis]);
    if (!status) status = array_lay_out(&self->array, work, &spec, &(ferry_options){.depth = 1});
    outline_release(spec.outline);
    return status;
}

/* An output's index is its source's, which is only offsets, with room for the packed rows alone. */
static void share_offsets(layout *own, const layout *stored) {
    memcpy(own->offsets_at, stored->offsets_at, sizeof own->offsets_at);
    memcpy(own->offsets32_at, stored->offsets32_at, sizeof own->offsets32_at);
    memcpy(own->rooms, stored->rooms, (size_t)layout_last_jagged(stored) * sizeof *own->rooms);
    own->index_bytes = own->offsets_bytes = stored->offsets_bytes;
}

/* Options give the width of the last jagged axis alone, and a layout pads the others to their
 * longest rows. So it is made from a stand-in for the lengths, in which those are the widths. */
static ferry_status lay_out_rows(output *self, const ferry_work *work, array_spec spec) {
    const int last = layout_last_jagged(&self->source->layout);
    ferry_options options = self->extra ? (ferry_options){0} : self->arrangement->options;
    options.depth = 1;
    options.offsets32 = self->source->made_with.offsets32;
    if (is_padded(self)) options.width = self->widths[last];
    outline widened = {.owners = 1};
    memcpy(widened.levels, spec.outline->levels, sizeof widened.levels);
    for (int axis = 1; axis < last; axis++) widened.levels[axis].longest = self->widths[axis];
    spec.outline = &widened;
    if (self->extra) spec.rank = last + 1;
    TRY(array_lay_out(&self->array, work, &spec, &options));
    self->array->outline = outline_retain(self->source->outline);
    share_offsets(&self->array->layout, &self->source->layout);
    return FERRY_OK;
}

ferry_status output_lay_out(output *self, const ferry_work *work) {
    const char *problem = what_is_wrong(self);
    if (problem) return FAIL(FERRY_ERROR_SHAPE, "%s", problem);
    if (self->counted) TRY(check_shift(self));
    if (self->extra) TRY(check_extra(self));
    if (self->extra && !self->extra->type) return FERRY_OK;
    choose_widths(self);
    array_spec spec = array_spec_of(self->source);
    if (self->extra) spec.element = ferry_element_of(self->extra->type);
    const bool has_rows =
        follows_entries(self) && !self->arrangement->is_joined && !(self->extra && is_padded(self));
    return has_rows ? lay_out_rows(self, work, spec) : lay_out_box(self, work, spec);
}

/* ---- Memory ---- */

static bool shares_values(const output *self) {
    return !self->extra && !self->counted && !is_padded(self) && first_jagged(self->source) == 1;
}

int64_t output_bytes(const output *self) {
    return shares_values(self)
               ? 0
               : round_up(layout_value_bytes(&self->array->layout), DEVICE_ALIGNMENT);
}

void output_place(output *self, char *values) {
    ferry_array *array = self->array;
    const ferry_array *source = self->source;
    array->memory = buffer_retain(source->memory);
    array->values = shares_values(self) ? source->values : values;
    array->device_bytes = output_bytes(self);
    array->host_type = self->extra ? self->extra->type : source->host_type;
    /* With no tables, an index is only offsets, and those are the source's. */
    array->index = source->index;
    array->offsets = source->offsets;
    array->offset_sharers = array->layout.jagged_axes ? source->offset_sharers : 1;
    array_update_shape(array);
}

/* ---- The kernel's task ---- */

int64_t output_describe(const output *self, collate_task *task) {
    const ferry_array *source = self->source, *array = self->array;
    const int last = layout_last_jagged(&source->layout);
    *task = (collate_task){.to = array->values,
                           .from = self->extra ? NULL : source->values,
                           .shifts = self->counted ? self->counted->shape.axes[1].offsets : NULL,
                           .entry_elements = self->extra ? 1 : source->shape.axes[last].stride,
                           .rows_a_sample = rows_a_sample(source),
                           .rank = source->layout.rank,
                           .first_jagged = first_jagged(source),
                           .last_jagged = last,
                           .element_bytes = (int)array->layout.element.size,
                           .type = array->layout.element.type,
                           .kind = self->extra ? self->extra->kind : FERRY_EXTRA_MASK,
                           .is_padded = is_padded(self),
                           .pads_left = self->arrangement->pads_left};
    memcpy(&task->fill, array->fill, array->fill_bytes);
    for (int64_t axis = task->rank - 1, lines = 1; axis >= 0; axis--) {
        /* An extra has an element for each entry, whatever fixed axes lie above. */
        const bool is_dropped =
            self->extra && axis && !layout_is_jagged(&source->layout, (int)axis);
        task->axes[axis] =
            (collate_axis){source->shape.axes[axis], is_dropped ? 1 : self->widths[axis], lines};
        if (axis < last) lines *= task->axes[axis].width;
    }
    return shares_values(self) ? 0 : array->layout.value_slots;
}

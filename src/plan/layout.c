#include "plan/layout.h"

#include "base/error.h"
#include "describe/element.h"
#include "plan/strides.h"
#include "tuning/core.h"

#include <inttypes.h>

static bool has_order(const ferry_options *options) {
    for (int place = 0; place < FERRY_MAX_RANK; place++)
        if (options->order[place]) return true;
    return false;
}

ferry_layout layout_kind_of(const ferry_options *options) {
    if (options->layout != FERRY_PACKED) return options->layout;
    return has_order(options) ? FERRY_PERMUTED : options->width ? FERRY_PADDED : FERRY_PACKED;
}

/* An option that would have no effect is a mistake that should not pass in silence. */
static const char *idle_option(const ferry_options *options, const layout *self) {
    if (has_order(options) && self->kind != FERRY_PERMUTED)
        return "order goes with no layout but FERRY_PERMUTED";
    if (options->fill_element && options->fill != 0) return "fill and fill_element are both set";
    if (options->capacity && self->jagged_axes && !strides_run_rows(self, options))
        return "capacity is for rows that are not padded: use width and row_capacity";
    if (options->width && self->rank == 1 && (options->capacity || options->row_capacity))
        return "width is all the room of a single row: leave out the capacities";
    return NULL;
}

static ferry_status check_options(const ferry_options *options, const layout *self) {
    const struct {
        const char *name;
        int64_t value;
    } sizes[] = {{"width", options->width},
                 {"capacity", options->capacity},
                 {"row_capacity", options->row_capacity}};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        if (sizes[i].value < 0 || sizes[i].value > SIZE_LIMIT)
            return FAIL(FERRY_ERROR_ARGUMENT, "options.%s is %" PRId64 "; it must be 0 to 2^48",
                        sizes[i].name, sizes[i].value);
    if ((unsigned)options->layout > FERRY_FFT)
        return FAIL(FERRY_ERROR_ARGUMENT, "options.layout, %d, is no ferry_layout",
                    (int)options->layout);
    if (options->row_alignment &&
        (!is_power_of_two(options->row_alignment) || options->row_alignment > 1 << 30))
        return FAIL(FERRY_ERROR_ARGUMENT,
                    "options.row_alignment is %zu; it must be a power of two, up to 2^30",
                    options->row_alignment);
    if (options->depth < 0 || options->depth > self->rank)
        return FAIL(FERRY_ERROR_ARGUMENT, "options.depth is %d, but the data has rank %d",
                    options->depth, self->rank);
    if (options->layout == FERRY_FFT && self->element.type != FERRY_FLOAT32 &&
        self->element.type != FERRY_FLOAT64)
        return FAIL(FERRY_ERROR_TYPE, "FERRY_FFT pads rows of float32 or float64, not of %s",
                    element_name(self->element).text);
    const char *idle = idle_option(options, self);
    return idle ? FAIL(FERRY_ERROR_ARGUMENT, "options.%s", idle) : FERRY_OK;
}

/* The last table points at blocks of the axes from depth - 1 on, so those must be stored innermost,
 * and no axis below the first of them may have rows at varying places. */
static bool depth_makes_sense(const layout *self, const int *order, int depth) {
    if (depth == 1) return true;
    for (int place = depth - 1; place < self->rank; place++)
        if (order[place] < depth - 1) return false;
    return self->starts_axis < depth && (depth < self->rank || self->strides[depth - 1] == 1);
}

static ferry_status choose_depth(layout *self, const int *order, int usual, int asked) {
    if (asked && !depth_makes_sense(self, order, asked))
        return FAIL(FERRY_ERROR_UNSUPPORTED,
                    "options.depth is %d, but in this layout the rows at that depth are not "
                    "contiguous; reach elements through ferry_shape_of",
                    asked);
    self->usual_depth = asked ? asked : usual;
    self->depth = asked ? asked : usual > 1 ? (int)max64(usual, layout_last_jagged(self) + 1) : 1;
    while (!depth_makes_sense(self, order, self->depth)) self->depth--;
    return FERRY_OK;
}

static bool has_padded_starts(const layout *self) {
    return self->starts_axis >= 0 && !self->packed;
}

/* Each part is aligned as an allocation is, so that it can be handed to other libraries. */
static int64_t reserve(layout *self, bool wanted, int64_t count, int64_t size) {
    if (!wanted) return -1;
    int64_t at = self->index_bytes;
    self->index_bytes += round_up(max64(count, 1) * size, DEVICE_ALIGNMENT);
    return at;
}

static void place_index(layout *self, const array_spec *spec, bool offsets32) {
    const int64_t word = sizeof(int64_t);
    for (int axis = 0; axis < self->rank; axis++) {
        const bool jagged = layout_is_jagged(self, axis);
        const int64_t rows = axis ? self->rooms[axis - 1] : 1;
        self->offsets_at[axis] = reserve(self, jagged && !spec->offsets, rows + 1, word);
        self->offsets32_at[axis] = reserve(self, jagged && offsets32, rows + 1, sizeof(int32_t));
    }
    self->offsets_bytes = self->index_bytes;
    for (int axis = 0; axis < self->rank; axis++)
        self->tables_at[axis] = reserve(self, axis < self->depth - 1, self->rooms[axis], word);
    const bool has_starts = has_padded_starts(self);
    self->starts_at =
        reserve(self, has_starts, has_starts ? self->rooms[self->starts_axis - 1] + 1 : 0, word);
    self->counts_at = reserve(self, spec->appendable, self->rooms[0], word);
}

static ferry_status refuse_width(const layout *self, const outline *lengths, int axis,
                                 int64_t width) {
    const level *own = &lengths->levels[axis];
    const int64_t row = level_first_longer(own, width);
    const char *option = axis ? "width" : "row_capacity";
    if (self->rank == 1) option = self->kind == FERRY_PACKED ? "capacity" : "width";
    ferry_set_needed(own->longest);
    return FAIL(FERRY_ERROR_CAPACITY,
                "%s has length %" PRId64 ", but the array has room for %" PRId64
                "; options.%s must be at least %" PRId64 " when the array is made",
                outline_name(lengths, axis, row, self->lower).text, level_length(own, row), width,
                option, own->longest);
}

static ferry_status refuse_room(const char *what, const char *option, int64_t needed,
                                int64_t room) {
    ferry_set_needed(needed);
    return FAIL(FERRY_ERROR_CAPACITY,
                "the data needs %" PRId64 " %s, but the array has room for %" PRId64
                "; options.%s must be at least %" PRId64 " when the array is made",
                needed, what, room, option, needed);
}

static ferry_status admit_axis(const layout *self, const outline *lengths, int axis) {
    const level *own = &lengths->levels[axis];
    if (self->offsets32_at[axis] >= 0 && own->total > INT32_MAX)
        return FAIL(FERRY_ERROR_RANGE,
                    "axis %d has %" PRId64 " entries, too many for 32-bit offsets", axis,
                    own->total);
    if (self->starts_axis < 0) {
        int64_t width = self->widths[axis] - (self->kind == FERRY_FFT && axis == self->rank - 1);
        if (own->longest <= width || !own->rows)
            return own->total <= self->rooms[axis]
                       ? FERRY_OK
                       : refuse_room("rows", "row_capacity", own->total, self->rooms[axis]);
        if (axis == layout_row_axis(self) || !axis) return refuse_width(self, lengths, axis, width);
        const int64_t row = level_first_longer(own, width);
        ferry_set_needed(own->longest);
        return FAIL(FERRY_ERROR_CAPACITY,
                    "%s has length %" PRId64 ", but the array pads axis %d to %" PRId64
                    "; make it from a shape that has a row of %" PRId64 " there",
                    outline_name(lengths, axis, row, self->lower).text, level_length(own, row),
                    axis, width, own->longest);
    }
    if (own->total <= self->rooms[axis]) return FERRY_OK;
    if (axis < self->starts_axis)
        return refuse_room("rows", "row_capacity", own->total, self->rooms[axis]);
    const int64_t entry_elements = max64(1, self->strides[axis]);
    return refuse_room("elements", "capacity", size_product(own->total, entry_elements),
                       self->rooms[axis] * entry_elements);
}

typedef struct padding_reader {
    const layout *layout;
    const level *lengths;
} padding_reader;

static int64_t row_room(const layout *self, int64_t length) {
    if (self->guard_bytes) return length + self->row_extra;
    return length ? (length + self->row_extra + self->row_multiple - 1) & -self->row_multiple : 0;
}

static ferry_status read_rooms(void *user, int64_t first, int count, int64_t *rooms) {
    const padding_reader *reader = user;
    for (int i = 0; i < count; i++)
        rooms[i] = row_room(reader->layout, level_length(reader->lengths, first + i));
    return FERRY_OK;
}

/* Gives the elements that the padded rows take together. */
static ferry_status measure_starts(const layout *self, level *starts, int64_t *slots,
                                   const outline *lengths, const workers *pool) {
    *slots = 0;
    if (!has_padded_starts(self)) return FERRY_OK;
    padding_reader reader = {self, &lengths->levels[self->starts_axis]};
    length_source source = {.read = read_rooms,
                            .user = &reader,
                            .limit = INT64_MAX,
                            .grain = STORED_GRAIN,
                            .typical = row_room(self, reader.lengths->longest)};
    TRY(level_set_jagged(starts, reader.lengths->rows, &source, pool));
    *slots = size_product(starts->total, self->strides[self->starts_axis]);
    return FERRY_OK;
}

static ferry_status admit_axes(const layout *self, const outline *lengths) {
    for (int axis = 0; axis < self->rank; axis++) TRY(admit_axis(self, lengths, axis));
    return FERRY_OK;
}

ferry_status layout_admit(const layout *self, level *starts, const outline *lengths,
                          const workers *pool) {
    int64_t slots;
    TRY(measure_starts(self, starts, &slots, lengths, pool));
    if (slots > self->value_slots)
        return refuse_room("elements with its padding", "capacity", slots, self->value_slots);
    return admit_axes(self, lengths);
}

ferry_status layout_make(layout *self, level *starts, const array_spec *spec,
                         const ferry_options *options, const workers *pool) {
    *self = (layout){.kind = layout_kind_of(options), .rank = spec->rank, .starts_axis = -1};
    TRY(element_convert(&self->element, spec->element, options->type));
    for (int axis = 0; axis < self->rank; axis++) {
        self->lower[axis] = spec->lower[axis];
        self->jagged_axes |= (unsigned)level_is_jagged(&spec->outline->levels[axis]) << axis;
    }
    TRY(check_options(options, self));
    self->value_alignment = max64(
        DEVICE_ALIGNMENT, max64((int64_t)options->row_alignment, (int64_t)self->element.alignment));

    int order[FERRY_MAX_RANK];
    TRY(strides_choose(self, order, spec, options));
    TRY(choose_depth(self, order, spec->depth, options->depth));
    int64_t slots;
    TRY(measure_starts(self, starts, &slots, spec->outline, pool));
    if (slots > self->value_slots) {
        /* Whatever fits in those slots must find room in the index too. */
        self->value_slots = slots;
        for (int axis = self->starts_axis; axis < self->rank; axis++)
            self->rooms[axis] = slots / self->strides[axis];
    }
    place_index(self, spec, options->offsets32 != 0);
    return admit_axes(self, spec->outline);
}

int64_t layout_device_bytes(const layout *self) {
    return self->index_bytes + self->value_alignment - DEVICE_ALIGNMENT +
           max64(layout_value_bytes(self), 1);
}

void shape_settle(ferry_shape *box) {
    int64_t rows = 1, stride = 1;
    box->packed = 1;
    for (int axis = 0; axis < box->rank; axis++)
        rows = box->axes[axis].total = rows * box->axes[axis].extent;
    for (int axis = box->rank - 1; axis >= 0 && rows; axis--) {
        if (box->axes[axis].extent > 1 && box->axes[axis].stride != stride) box->packed = 0;
        stride *= box->axes[axis].extent;
    }
    box->count = rows;
}

ferry_shape layout_shape(const layout *self, const outline *lengths, char *offsets, char *index,
                         void *values) {
    ferry_shape shape = {.values = values,
                         .count = lengths->levels[self->rank - 1].total,
                         .element_size = (int64_t)self->element.size,
                         .rank = self->rank,
                         .starts_axis = self->starts_axis,
                         .packed = self->packed};
    for (int axis = 0; axis < self->rank; axis++) {
        const int64_t at = self->offsets_at[axis];
        shape.axes[axis] = (ferry_shape_axis){.offsets = at < 0 ? NULL : (int64_t *)(offsets + at),
                                              .extent = lengths->levels[axis].longest,
                                              .total = lengths->levels[axis].total,
                                              .stride = self->strides[axis],
                                              .lower = self->lower[axis]};
    }
    if (!self->jagged_axes) shape_settle(&shape);
    if (self->starts_at >= 0)
        shape.starts = (int64_t *)(index + self->starts_at);
    else if (self->starts_axis >= 0)
        shape.starts = shape.axes[self->starts_axis].offsets;
    return shape;
}

int64_t layout_bias(const layout *self, int axis) {
    uint64_t bias = 0;
    for (; axis < self->rank; axis++)
        bias += (uint64_t)self->lower[axis] * (uint64_t)self->strides[axis];
    return (int64_t)(bias * self->element.size);
}

const char *layout_lowest_value(const layout *self, const void *values) {
    for (int axis = 0; axis < self->rank; axis++)
        if (self->strides[axis] < 0)
            values = address_plus(values, self->strides[axis] * (self->widths[axis] - 1) *
                                              (int64_t)self->element.size);
    return values;
}

bool layout_same_offsets(const layout *a, const outline *a_lengths, const layout *b,
                         const outline *b_lengths, const workers *pool) {
    const int rank = layout_last_jagged(a) + 1;
    if (a->jagged_axes != b->jagged_axes || a->offsets_bytes != b->offsets_bytes) return false;
    for (int axis = 0; axis < rank; axis++)
        if (a->offsets_at[axis] != b->offsets_at[axis] ||
            a->offsets32_at[axis] != b->offsets32_at[axis] ||
            a_lengths->levels[axis].total != b_lengths->levels[axis].total)
            return false;
    return outline_compare(a_lengths, b_lengths, 0, rank, pool).axis < 0;
}

#include "reference.h"

#include "array/array.h" /* only for the address of the allocation, to copy it whole */

static bool is_aligned(const reference *self, int64_t elements) {
    const size_t alignment = self->options.row_alignment;
    return !alignment || (size_t)elements * self->element.size % alignment == 0;
}

static void choose_order(reference *self) {
    const int rank = self->rank;
    for (int place = 0; place < rank; place++)
        self->order[place] =
            self->options.layout == FERRY_PERMUTED ? self->options.order[place] : place;
    if (self->options.layout == FERRY_COLUMN_MAJOR && rank > 1) {
        self->order[rank - 2] = rank - 1;
        self->order[rank - 1] = rank - 2;
    }
    if (self->options.layout == FERRY_INTERLEAVED) {
        for (int place = 0; place < rank - 1; place++) self->order[place] = place + 1;
        self->order[rank - 1] = 0;
    }
}

static void make_rectangle(reference *self, const model *first) {
    const ferry_options *options = &self->options;
    const int row_axis = model_last_jagged(first) ? model_last_jagged(first) : self->rank - 1;
    int64_t widths[FERRY_MAX_RANK];
    memcpy(widths, first->longest, sizeof widths);
    widths[0] = larger(widths[0], options->row_capacity);
    if (options->width) widths[row_axis] = options->width;
    if (options->layout == FERRY_FFT) widths[row_axis] = 2 * (widths[row_axis] / 2 + 1);

    const int pitched = options->layout <= FERRY_PADDED ? row_axis : self->order[self->rank - 1];
    self->box_slots = 1;
    for (int place = self->rank - 1; place >= 0; place--) {
        const int axis = self->order[place];
        self->strides[axis] = self->box_slots;
        self->box_slots *= widths[axis];
        while (axis == pitched && place && !is_aligned(self, self->box_slots)) self->box_slots++;
        if (axis == pitched) self->leading_dimension = larger(self->box_slots, 1);
    }
}

reference reference_make(const model *first, ferry_element host, const ferry_options *options) {
    reference self = {.options = *options, .rank = first->rank};
    self.element = options->type ? ferry_element_of(options->type) : host;
    choose_order(&self);
    if (!options->width && (options->layout == FERRY_PACKED || options->layout == FERRY_FFT))
        self.running_axis = model_last_jagged(first);
    if (!self.running_axis) make_rectangle(&self, first);
    for (int axis = self.rank - 1; self.running_axis && axis >= self.running_axis; axis--)
        self.strides[axis] =
            axis == self.rank - 1 ? 1 : self.strides[axis + 1] * first->longest[axis + 1];
    return self;
}

static int64_t running_slots(const reference *self, int64_t length) {
    const int64_t stride = self->strides[self->running_axis];
    if (self->options.layout == FERRY_FFT && length) length = 2 * (length / 2 + 1);
    while (!is_aligned(self, length * stride)) length++;
    return length * stride;
}

int64_t reference_slots(const reference *self, const model *data) {
    const int axis = self->running_axis;
    /* Spare rows of a packed array hold nothing in particular. */
    if (!axis && self->options.layout == FERRY_PACKED && !self->options.width)
        return data->longest[0] * self->strides[0];
    int64_t slots = self->box_slots;
    for (int64_t row = 0; axis && row < data->rows[axis]; row++)
        slots += running_slots(self, model_length(data, axis, row));
    return slots;
}

bool reference_allows_depth(const reference *self, int depth) {
    for (int place = 0; place < depth - 1; place++)
        if (self->order[place] >= depth - 1) return false;
    return depth == 1 || depth > self->running_axis;
}

typedef struct walk {
    const reference *layout;
    const model *data;
    const ferry_array *array;
    int depth;
    char *values, *copy; /* the device's address, and a host copy of the allocation */
    char *expected;      /* the values as they should be */
    ferry_shape shape;   /* reads its offsets from the copy */
    int64_t index[FERRY_MAX_RANK], next_start;
} walk;

static const void *in_copy(const walk *self, uintptr_t address, int64_t bytes) {
    const uintptr_t at = address - (uintptr_t)self->array->index;
    CHECK(at <= (uintptr_t)self->array->device_bytes &&
          (int64_t)at + bytes <= self->array->device_bytes);
    return self->copy + at;
}

static uintptr_t address_of(const walk *self, int64_t position) {
    return (uintptr_t)self->values + (uintptr_t)position * self->layout->element.size;
}

static void check_row(const walk *self, int axis, int64_t length, int64_t position) {
    ferry_row row;
    CHECK_OK(ferry_row_of(&row, self->array, axis, self->index));
    CHECK_EQUAL(row.length, length);
    CHECK_EQUAL(row.stride, self->layout->strides[axis]);
    if (length && axis >= self->layout->running_axis)
        CHECK_EQUAL(row.address, address_of(self, position));
    CHECK_EQUAL(ferry_length_at(self->shape, axis, self->index), length);
    if (axis == 1) CHECK_EQUAL(ferry_length(self->shape, self->index[0]), length);
    if (axis == 2) CHECK_EQUAL(ferry_length2(self->shape, self->index[0], self->index[1]), length);
}

static void check_element(const walk *self, int64_t ordinal, int64_t position, uintptr_t pointer) {
    const ferry_element element = self->layout->element;
    element_from_key(self->expected + (size_t)position * element.size, element,
                     self->data->keys[ordinal]);
    if (self->depth > self->layout->running_axis) CHECK(pointer == address_of(self, position));
    if (self->shape.packed) CHECK(position == ordinal);
    if (ordinal < 300 || ordinal % 61 == 0)
        CHECK_EQUAL(ferry_address_at(self->shape, self->data->rank, self->index),
                    address_of(self, position));
}

/* `pointer` is what a kernel holds after the subscripts so far. */
static void visit(walk *self, int axis, int64_t row, int64_t position, uintptr_t pointer) {
    const reference *stored = self->layout;
    const model *data = self->data;
    const int64_t length = model_length(data, axis, row), stride = stored->strides[axis];
    if (axis && axis == stored->running_axis) {
        position = self->next_start;
        self->next_start += running_slots(stored, length);
    }
    if (row < 300 || row % 61 == 0) check_row(self, axis, length, position);
    for (int64_t i = 0; i < length; i++) {
        const uintptr_t subscript = (uintptr_t)(self->index[axis] = data->lower[axis] + i);
        uintptr_t below = pointer + subscript * (uintptr_t)stride * stored->element.size;
        if (axis < self->depth - 1)
            memcpy(&below, in_copy(self, pointer + subscript * sizeof below, sizeof below),
                   sizeof below);
        if (axis == data->rank - 1)
            check_element(self, data->offsets[axis][row] + i, position + i * stride, below);
        else
            visit(self, axis + 1, data->offsets[axis][row] + i, position + i * stride, below);
    }
}

static void check_axis(walk *self, int axis) {
    const model *data = self->data;
    ferry_shape_axis *own = &self->shape.axes[axis];
    const int64_t rows = data->rows[axis];
    CHECK_EQUAL(own->extent, data->longest[axis]);
    CHECK_EQUAL(own->total, data->rows[axis + 1]);
    CHECK_EQUAL(own->lower, data->lower[axis]);
    CHECK_EQUAL(own->stride, self->layout->strides[axis]);
    int64_t *lengths = host_allocate(rows, sizeof *lengths);
    CHECK_OK(ferry_read_lengths(lengths, self->array, axis, 0, rows));
    for (int64_t row = 0; row < rows; row++) CHECK(lengths[row] == model_length(data, axis, row));
    free(lengths);

    CHECK(own->offsets == ferry_offsets(self->array, axis) && !own->offsets == !data->jagged[axis]);
    if (!own->offsets) return;
    own->offsets = in_copy(self, (uintptr_t)own->offsets, (rows + 1) * 8);
    CHECK(memcmp(own->offsets, data->offsets[axis], (size_t)(rows + 1) * 8) == 0);
    if (!self->layout->options.offsets32) return;
    const int32_t *narrow =
        in_copy(self, (uintptr_t)ferry_offsets32(self->array, axis), rows * 4 + 4);
    for (int64_t row = 0; row <= rows; row++) CHECK(narrow[row] == data->offsets[axis][row]);
}

static char *all_fill(const reference *self, int64_t slots) {
    const size_t size = self->element.size;
    char *image = host_allocate(slots, size), fill[LARGEST_ELEMENT] = {0};
    if (self->options.fill_element) memcpy(fill, self->options.fill_element, size);
    if (self->options.fill != 0)
        element_from_key(fill, self->element, (uint32_t)self->options.fill);
    for (int64_t slot = 0; slot < slots; slot++) memcpy(image + (size_t)slot * size, fill, size);
    return image;
}

static void check_info(const reference *self, const model *data, ferry_info info, int64_t slots) {
    CHECK(info.valid && info.element.type == self->element.type);
    CHECK_EQUAL(info.element.size, self->element.size);
    CHECK_EQUAL(info.rank, data->rank);
    CHECK_EQUAL(info.rows, data->longest[0]);
    CHECK_EQUAL(info.count, model_count(data));
    CHECK_EQUAL(info.leading_dimension, self->leading_dimension);
    CHECK(info.value_bytes >= (size_t)slots * self->element.size);
    CHECK(reference_allows_depth(self, info.depth));
    if (self->options.depth) CHECK_EQUAL(info.depth, self->options.depth);
}

void reference_check(const reference *self, const model *data, const ferry_array *array) {
    const ferry_info info = ferry_info_of(array);
    const int64_t slots = reference_slots(self, data);
    check_info(self, data, info, slots);
    walk state = {.layout = self,
                  .data = data,
                  .array = array,
                  .depth = info.depth,
                  .values = ferry_values(array),
                  .copy = host_copy_of(array->index, info.device_bytes),
                  .expected = all_fill(self, slots),
                  .shape = ferry_shape_of(array)};
    CHECK((uintptr_t)state.values % (uintptr_t)larger(256, (int64_t)self->options.row_alignment) ==
          0);
    CHECK_EQUAL(state.shape.count, model_count(data));
    CHECK_EQUAL(ferry_row_count(state.shape), data->longest[0]);
    for (int axis = 0; axis < data->rank; axis++) check_axis(&state, axis);
    CHECK(state.shape.starts || state.shape.starts_axis < 0);
    if (state.shape.starts) state.shape.starts = in_copy(&state, (uintptr_t)state.shape.starts, 8);
    visit(&state, 0, 0, 0, (uintptr_t)ferry_typed_pointer(array, self->element, info.depth));
    CHECK(device_equals(state.values, state.expected, (size_t)slots * self->element.size));
    free(state.expected);
    free(state.copy);
}

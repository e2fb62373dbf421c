/* Random contents, and random options for them. */
#include "chains.h"

int64_t entries_in(const expected *data, int axis) {
    int64_t entries = 1;
    for (int above = 0; above <= axis; above++) entries = data->offsets[above][entries];
    return entries;
}

int64_t length_in(const expected *data, int axis, int64_t row) {
    return data->offsets[axis][row + 1] - data->offsets[axis][row];
}

static int64_t choose_length(chain *self) {
    return one_in(self, 10) ? 0 : pick(self, 1, MOST_LENGTH);
}

void choose_values(chain *self, expected *data) {
    for (int64_t i = 0; i < count_of(data); i++)
        data->values[i] = (double)pick(self, 0, MOST_VALUE);
}

void choose_lengths(chain *self, expected *data) {
    data->fixed_length[0] = choose_length(self);
    for (int axis = 0; axis < data->rank; axis++) {
        const int64_t longest = choose_length(self), shortest = one_in(self, 5) ? longest : 0;
        int64_t *offsets = data->offsets[axis];
        offsets[0] = 0;
        for (int64_t row = 0; row < entries_in(data, axis - 1); row++)
            offsets[row + 1] = offsets[row] + (data->is_jagged[axis] ? pick(self, shortest, longest)
                                                                     : data->fixed_length[axis]);
    }
    choose_values(self, data);
}

void choose_shape(chain *self, expected *data) {
    const bool is_based = one_in(self, 3);
    data->rank = (int)pick(self, 1, MOST_AXES);
    for (int axis = 0; axis < data->rank; axis++) {
        data->is_jagged[axis] = axis && one_in(self, 2);
        data->lower[axis] = is_based ? pick(self, -3, 3) : 0;
        data->fixed_length[axis] = choose_length(self);
    }
    choose_lengths(self, data);
}

void take_rows(expected *part, const expected *whole, int64_t first, int64_t count) {
    *part = *whole;
    part->fixed_length[0] = part->offsets[0][1] = count;
    for (int axis = 1; axis < whole->rank; axis++) {
        const int64_t *offsets = &whole->offsets[axis][first];
        for (int64_t row = 0; row <= count; row++)
            part->offsets[axis][row] = offsets[row] - *offsets;
        count = offsets[count] - *offsets;
        first = *offsets;
    }
    memcpy(part->values, &whole->values[first], (size_t)count * sizeof(double));
}

ferry_host describe(const expected *data) {
    ferry_host host = ferry_dense1((double *)data->values, 0);
    host.rank = data->rank;
    for (int axis = 0; axis < data->rank; axis++) {
        host.axes[axis].lower = data->lower[axis];
        host.axes[axis].length = data->is_jagged[axis] ? ferry_offset_array(&data->offsets[axis][0])
                                                       : ferry_fixed(data->fixed_length[axis]);
    }
    return host;
}

ferry_type choose_type(chain *self) {
    static const ferry_type types[] = {FERRY_UINT8, FERRY_INT16,   FERRY_INT32,
                                       FERRY_INT64, FERRY_FLOAT32, FERRY_FLOAT64};
    return types[pick(self, 0, sizeof types / sizeof *types - 1)];
}

ferry_options in_stream(const chain *self, ferry_type type) {
    return (ferry_options){.stream = self->stream, .type = type};
}

static void choose_order(chain *self, int *order, int rank) {
    for (int axis = 0; axis < rank; axis++) {
        const int64_t place = pick(self, 0, axis);
        order[axis] = order[place];
        order[place] = axis;
    }
}

ferry_options choose_layout(chain *self, const expected *data) {
    ferry_options options = in_stream(self, FERRY_OPAQUE);
    if (!one_in(self, 3)) options.layout = (ferry_layout)pick(self, FERRY_PACKED, FERRY_PERMUTED);
    if (options.layout == FERRY_PERMUTED) choose_order(self, options.order, data->rank);
    const bool is_rectangle = options.layout != FERRY_PACKED;
    /* An order alone asks for that layout too. */
    if (options.layout == FERRY_PERMUTED && one_in(self, 2)) options.layout = FERRY_PACKED;
    if (one_in(self, 4)) options.width = MOST_LENGTH + pick(self, 0, 2);
    if (one_in(self, 4)) options.row_alignment = (size_t)1 << pick(self, 0, 6);
    bool is_jagged = false;
    for (int axis = 0; axis < data->rank; axis++) is_jagged |= data->is_jagged[axis];
    if (one_in(self, 2) && !(is_jagged && (is_rectangle || options.width)))
        options.capacity = pick(self, 1, MOST_ENTRIES);
    if (one_in(self, 2)) options.row_capacity = pick(self, 1, 30);
    if (options.width && data->rank == 1) options.capacity = options.row_capacity = 0;
    options.offsets32 = one_in(self, 4);
    options.fill = MOST_VALUE * 5;
    return options;
}

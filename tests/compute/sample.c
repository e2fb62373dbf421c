#include "sample.h"

#define FIXED(length)                                                                              \
    { length, 0, 0, 0 }
#define BETWEEN(shortest, longest)                                                                 \
    { shortest, longest, 0, 0 }

const sample_plan sample_plans[] = {
    {1, {FIXED(0)}, 0},
    {1, {FIXED(1)}, 0},
    {1, {FIXED(9001)}, -3},
    {2, {FIXED(0), BETWEEN(1, 5)}, 0},
    {2, {FIXED(3000), FIXED(0)}, 0},
    {2, {FIXED(3000), {0, 0, 0, 1}}, 0},
    {2, {FIXED(3000), FIXED(1)}, 0},
    {2, {FIXED(37), FIXED(131)}, 1},
    {2, {FIXED(4000), BETWEEN(0, 1)}, 0},
    {2, {FIXED(900), BETWEEN(1, 19)}, -1},
    {2, {FIXED(200), BETWEEN(28, 70)}, 0},
    {2, {FIXED(14), BETWEEN(58, 1211)}, 0},
    {2, {FIXED(300), {0, 3, 40000, 300}}, 0},
    {2, {FIXED(20000), {0, 0, 45, 2500}}, 2},
    {3, {FIXED(7), FIXED(19), FIXED(35)}, -1},
    {3, {FIXED(300), BETWEEN(0, 9), FIXED(3)}, 0},
    {3, {FIXED(90), FIXED(4), BETWEEN(0, 30)}, 1},
    {3, {FIXED(100), BETWEEN(0, 12), BETWEEN(0, 12)}, -2},
    {3, {FIXED(5000), {0, 0, 150, 900}, {0, 2, 700, 400}}, 0},
    {4, {FIXED(30), BETWEEN(0, 6), FIXED(5), BETWEEN(0, 9)}, 5},
    {8,
     {FIXED(5), BETWEEN(1, 3), FIXED(2), BETWEEN(0, 3), BETWEEN(1, 3), FIXED(3), BETWEEN(0, 4),
      BETWEEN(1, 3)},
     -1},
};
const int sample_plan_count = sizeof sample_plans / sizeof *sample_plans;

static void *zeros(int64_t count, size_t size) {
    void *memory = calloc((size_t)count + 1, size);
    CHECK(memory != NULL);
    return memory;
}

static void make_lengths(sample *self, int axis, recipe lengths) {
    const int64_t rows = self->rows[axis];
    uint64_t state = (uint64_t)axis;
    self->lengths[axis] = zeros(rows, sizeof(int64_t));
    self->offsets[axis] = zeros(rows, sizeof(int64_t));
    for (int64_t row = 0; row < rows; row++) {
        int64_t length = lengths.shortest;
        if (lengths.longest) length = test_between(&state, lengths.shortest, lengths.longest);
        if (lengths.rare_every && row % lengths.rare_every == lengths.rare_every / 2)
            length = lengths.rare_length;
        self->lengths[axis][row] = length;
        self->offsets[axis][row + 1] = self->offsets[axis][row] + length;
    }
    self->rows[axis + 1] = self->offsets[axis][rows];
    self->host.axes[axis].length = lengths.longest || lengths.rare_every
                                       ? ferry_lengths(self->lengths[axis])
                                       : ferry_fixed(lengths.shortest);
}

/* The address of subscript 0 of a row. */
static uintptr_t row_address(const sample *self, int axis, int64_t row) {
    const bool is_last = axis == self->rank - 1;
    const uintptr_t size = is_last ? self->host.element.size : sizeof(void *);
    const uintptr_t first = is_last ? (uintptr_t)self->values : (uintptr_t)self->tables[axis];
    return first + (uintptr_t)(self->offsets[axis][row] - self->host.axes[axis].lower) * size;
}

sample sample_make(const sample_plan *plan, int rank, ferry_type type) {
    sample self = {
        .host = {.element = ferry_element_of(type), .rank = rank}, .rank = rank, .rows = {1}};
    for (int axis = 0; axis < rank; axis++) {
        make_lengths(&self, axis, plan->axes[axis]);
        self.host.axes[axis].lower = plan->lower ? plan->lower + 2 * (int64_t)axis : 0;
        self.host.axes[axis].indirect = axis < rank - 1;
    }
    self.count = self.rows[rank];
    self.values = zeros(self.count, self.host.element.size);
    for (int axis = rank - 2; axis >= 0; axis--) {
        self.tables[axis] = zeros(self.rows[axis + 1], sizeof(uintptr_t));
        for (int64_t entry = 0; entry < self.rows[axis + 1]; entry++)
            self.tables[axis][entry] = row_address(&self, axis + 1, entry);
    }
    self.host.root = rank > 1 ? (void *)row_address(&self, 0, 0) : self.values;
    return self;
}

void sample_free(sample *self) {
    free(self->values);
    for (int axis = 0; axis < self->rank; axis++) {
        free(self->offsets[axis]);
        free(self->lengths[axis]);
        free(self->tables[axis]);
    }
}

ferry_options sample_layout(const sample *self, int number) {
    enum { MOST_BYTES = 8 << 20 };
    static const ferry_options layouts[SAMPLE_LAYOUTS] = {
        {.layout = FERRY_PACKED},       {.row_alignment = 32},         {.layout = FERRY_PADDED},
        {.layout = FERRY_COLUMN_MAJOR}, {.layout = FERRY_INTERLEAVED}, {.layout = FERRY_PERMUTED}};
    ferry_options options = layouts[number % SAMPLE_LAYOUTS];
    for (int place = 0; options.layout == FERRY_PERMUTED && place < self->rank; place++)
        options.order[place] = self->rank - 1 - place;
    options.fill = SAMPLE_PADDING;
    size_t bytes;
    CHECK_OK(ferry_measure(&bytes, &self->host, &options));
    if (bytes <= MOST_BYTES) return options;
    return (ferry_options){.row_alignment = options.row_alignment, .fill = options.fill};
}

ferry_array *sample_upload(const sample *self, int layout) {
    const ferry_options options = sample_layout(self, layout);
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &self->host, &options));
    return array;
}

ferry_array *upload(ferry_host host) {
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &host, NULL));
    return array;
}

void bring_back(ferry_host host, ferry_array *array) {
    CHECK_OK(ferry_download(&host, array, NULL));
    CHECK_OK(ferry_free(array));
}

int64_t sample_row_of(const sample *self, int axis, int64_t element) {
    for (int below = self->rank - 1; below >= axis; below--) {
        int64_t row = 0;
        for (int64_t step = 1 << 24; step; step /= 2)
            if (row + step < self->rows[below] && self->offsets[below][row + step] <= element)
                row += step;
        element = row;
    }
    return element;
}

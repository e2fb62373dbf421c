#include "model.h"

#include <math.h>

static void start_axis(model *data, int axis) {
    data->offsets[axis] = host_allocate(data->rows[axis] + 1, sizeof(int64_t));
    data->longest[axis] = data->jagged[axis] ? 0 : data->usual[axis];
    data->rows[axis + 1] = 0;
}

static void add_row(model *data, int axis, int64_t row, int64_t length) {
    data->offsets[axis][row + 1] = data->rows[axis + 1] += length;
    data->longest[axis] = larger(data->longest[axis], length);
}

static int64_t draw_length(uint64_t *seed, int style, int64_t usual, int64_t rows) {
    switch (style) {
    case 0: return one_in(seed, 4) ? test_between(seed, 0, 8 * usual) : 0;
    case 1: return test_between(seed, 0, rows) ? usual / 2 : (rows / 2 + 1) * usual;
    case 2: return usual;
    default: return test_between(seed, 0, 2 * usual);
    }
}

static void draw_lengths(uint64_t *seed, model *data, const int64_t *limits) {
    data->rows[0] = 1;
    for (int axis = 0; axis < data->rank; axis++) {
        const int style = data->jagged[axis] ? (int)test_between(seed, 0, 6) : 2;
        start_axis(data, axis);
        for (int64_t row = 0; row < data->rows[axis]; row++) {
            const int64_t length = draw_length(seed, style, data->usual[axis], data->rows[axis]);
            add_row(data, axis, row, limits && length > limits[axis] ? limits[axis] : length);
        }
    }
    data->keys = host_allocate(model_count(data), sizeof *data->keys);
    model_draw_keys(seed, data);
}

model model_random(uint64_t *seed, int64_t elements) {
    static const int ranks[] = {1, 2, 2, 2, 2, 2, 3, 3, 3, 3, 4, 4, 5, 6, 8};
    model data = {.rank = ranks[test_between(seed, 0, COUNT_OF(ranks) - 1)]};
    const bool is_rectangular = one_in(seed, 3), is_based = one_in(seed, 3);
    double left = (double)elements;
    for (int axis = data.rank - 1; axis >= 0; axis--) {
        const double share = axis ? (double)test_between(seed, 0, 180) / 100 / (axis + 1) : 1;
        data.usual[axis] = (int64_t)(pow(left, share) + 0.5);
        left = fmax(1, left / (double)data.usual[axis]);
        if (elements < 100 && one_in(seed, 20)) data.usual[axis] = 0;
        data.jagged[axis] = axis && !is_rectangular && !one_in(seed, 3);
        data.lower[axis] = is_based ? test_between(seed, -3, 3) : 0;
    }
    draw_lengths(seed, &data, NULL);
    return data;
}

model model_like(uint64_t *seed, const model *original, const int64_t *limits) {
    model data = *original;
    data.usual[0] = test_between(seed, 0, original->usual[0] * 3 / 2 + 1);
    if (data.usual[0] > limits[0]) data.usual[0] = limits[0];
    draw_lengths(seed, &data, limits);
    return data;
}

model model_part(const model *whole, const int64_t *first, const int64_t *counts,
                 int64_t **ordinals) {
    model part = *whole;
    *ordinals = host_allocate(1, sizeof **ordinals);
    for (int axis = 0; axis < part.rank; axis++) {
        int64_t *rows = *ordinals, *next = host_allocate(whole->rows[axis + 1], sizeof *next);
        *ordinals = next;
        if (counts[axis] >= 0) part.usual[axis] = counts[axis];
        start_axis(&part, axis);
        for (int64_t row = 0; row < part.rows[axis]; row++) {
            add_row(&part, axis, row,
                    counts[axis] < 0 ? model_length(whole, axis, rows[row]) : counts[axis]);
            for (int64_t i = 0; i < model_length(&part, axis, row); i++)
                *next++ = whole->offsets[axis][rows[row]] + first[axis] + i;
        }
        free(rows);
    }
    part.keys = host_allocate(model_count(&part), sizeof *part.keys);
    for (int64_t i = 0; i < model_count(&part); i++) part.keys[i] = whole->keys[(*ordinals)[i]];
    return part;
}

void model_draw_keys(uint64_t *seed, const model *data) {
    for (int64_t i = 0; i < model_count(data); i++) data->keys[i] = (uint32_t)test_random(seed);
}

void model_free(model *data) {
    for (int axis = 0; axis < data->rank; axis++) free(data->offsets[axis]);
    free(data->keys);
}

int model_last_jagged(const model *data) {
    int axis = data->rank - 1;
    while (axis && !data->jagged[axis]) axis--;
    return axis;
}

bool model_pads_well(const model *data) {
    double box = 1;
    for (int axis = 0; axis < data->rank; axis++) box *= (double)larger(1, data->longest[axis]);
    return box <= 5 * (double)model_count(data) + 4096;
}

/* For whole numbers up to 256, which need no rounding. */
static uint16_t short_float(float value, ferry_type type) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    if (type == FERRY_BFLOAT16 || !bits) return (uint16_t)(bits >> 16);
    return (uint16_t)((bits >> 13) - ((127 - 15) << 10));
}

void element_from_key(void *to, ferry_element element, uint32_t key) {
    const uint64_t number = key % 101;
    const float floats[2] = {(float)number, -(float)number};
    const double doubles[2] = {floats[0], floats[1]};
    switch (element.type) {
    case FERRY_OPAQUE:
        for (size_t i = 0; i < element.size; i++, key = key * 1664525 + 1013904223)
            ((unsigned char *)to)[i] = (unsigned char)(key >> (i ? 24 : 25));
        break;
    case FERRY_FLOAT16:
    case FERRY_BFLOAT16: memcpy(to, &(uint16_t){short_float(floats[0], element.type)}, 2); break;
    case FERRY_FLOAT32:
    case FERRY_COMPLEX64: memcpy(to, floats, element.size); break;
    case FERRY_FLOAT64:
    case FERRY_COMPLEX128: memcpy(to, doubles, element.size); break;
    default: memcpy(to, &number, element.size);
    }
}

void shuffle_axes(uint64_t *seed, int *order, int rank) {
    for (int axis = 0; axis < rank; axis++) {
        const int place = (int)test_between(seed, 0, axis);
        order[axis] = axis;
        order[axis] = order[place];
        order[place] = axis;
    }
}

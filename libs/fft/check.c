/* What is refused, and why. */
#include "fft/transform.h"

#include <inttypes.h>

/* Lengths are read in blocks, so that comparing them allocates nothing. */
enum { LENGTHS_AT_ONCE = 256 };

static ferry_status look_at(side *self, const ferry_array *array) {
    *self = (side){array, ferry_info_of(array), ferry_shape_of(array)};
    /* ferry_shape_of has set the message. */
    return self->info.valid ? FERRY_OK : FERRY_ERROR_INVALID_ARRAY;
}

static ferry_status check_dimensions(const side *data, int dimensions) {
    const int rank = data->shape.rank;
    if (dimensions < 1 || dimensions > 3)
        return FAIL(FERRY_ERROR_ARGUMENT, "a transform has 1 to 3 dimensions, not %d", dimensions);
    if (dimensions > rank)
        return FAIL(FERRY_ERROR_SHAPE,
                    "a transform in %d dimensions was asked for, but the array has %d axes",
                    dimensions, rank);
    for (int axis = rank - dimensions; dimensions > 1 && axis < rank; axis++)
        if (lengths_vary(data, axis))
            return FAIL(FERRY_ERROR_SHAPE,
                        "a transform in %d dimensions needs a rectangle, but the rows of axis %d "
                        "differ in length",
                        dimensions, axis);
    return FERRY_OK;
}

ferry_status transform_start(transform *self, const ferry_array *input, int dimensions,
                             unsigned flags) {
    REQUIRE(input);
    *self = (transform){.dimensions = dimensions, .flags = flags};
    TRY(look_at(&self->from, input));
    if (flags & ~(unsigned)(FERRY_INVERSE | FERRY_UNNORMALIZED | FERRY_IN_PLACE))
        return FAIL(FERRY_ERROR_ARGUMENT, "the flags, %#x, are not those of <ferry/fft.h>", flags);
    const ferry_type type = self->from.info.element.type;
    if (type != FERRY_FLOAT32 && type != FERRY_FLOAT64 && !type_is_complex(type))
        return FAIL(FERRY_ERROR_TYPE,
                    "the input holds %s, but a transform needs float32, float64 or complex "
                    "elements; options.type converts numbers in the upload",
                    ferry_type_name(type));
    if (flags & FERRY_INVERSE && side_is_real(&self->from))
        return FAIL(FERRY_ERROR_TYPE,
                    "the input holds %s, but an inverse transform needs a complex spectrum",
                    ferry_type_name(type));
    return check_dimensions(&self->from, dimensions);
}

static ferry_status check_kind(const transform *self) {
    const side *to = &self->to, *from = &self->from;
    if (to->info.backend != from->info.backend || to->info.device != from->info.device)
        return FAIL(FERRY_ERROR_ARGUMENT, "the result and the input are on different devices");
    const bool is_real = self->flags & FERRY_INVERSE && side_is_real(to);
    const ferry_type type = number_type(is_real, side_is_double(from));
    if (to->info.element.type != type)
        return FAIL(FERRY_ERROR_TYPE, "the result holds %s, but this transform of %s gives %s",
                    ferry_type_name(to->info.element.type),
                    ferry_type_name(from->info.element.type), ferry_type_name(type));
    if (to->shape.rank != from->shape.rank)
        return FAIL(FERRY_ERROR_SHAPE, "the result has %d axes, but the input has %d",
                    to->shape.rank, from->shape.rank);
    if (self->flags & FERRY_IN_PLACE && to->shape.values != from->shape.values)
        return FAIL(FERRY_ERROR_ARGUMENT,
                    "FERRY_IN_PLACE was given, but the result does not share the input's memory");
    return FERRY_OK;
}

static ferry_status check_bins(int axis, int64_t row, int64_t reals, int64_t bins) {
    if (bins_of(reals) == bins) return FERRY_OK;
    return FAIL(FERRY_ERROR_SHAPE,
                "row %" PRId64 " of axis %d has %" PRId64 " real values, which go with %" PRId64
                " bins, but the spectrum has %" PRId64,
                row, axis, reals, bins_of(reals), bins);
}

ferry_status spectrum_check_rows(const side *spectrum, const int64_t *real_lengths) {
    const int last = spectrum->shape.rank - 1;
    int64_t rows = rows_in(spectrum, last), bins[LENGTHS_AT_ONCE];
    for (int64_t first = 0; first < rows; first += LENGTHS_AT_ONCE) {
        const int64_t count = min64(rows - first, LENGTHS_AT_ONCE);
        TRY(ferry_read_lengths(bins, spectrum->array, last, first, count));
        for (int64_t i = 0; i < count; i++)
            TRY(check_bins(last, first + i, real_lengths[first + i], bins[i]));
    }
    return FERRY_OK;
}

static ferry_status check_row(const transform *self, int axis, int64_t row, int64_t to,
                              int64_t from) {
    const bool to_is_real = side_is_real(&self->to);
    if (axis < self->to.shape.rank - 1 || to_is_real == side_is_real(&self->from))
        return to == from ? FERRY_OK
                          : FAIL(FERRY_ERROR_SHAPE,
                                 "row %" PRId64 " of axis %d has length %" PRId64
                                 " in the result, but %" PRId64 " in the input",
                                 row, axis, to, from);
    return to_is_real ? check_bins(axis, row, to, from) : check_bins(axis, row, from, to);
}

static ferry_status check_axis(const transform *self, int axis) {
    int64_t rows = rows_in(&self->from, axis), to[LENGTHS_AT_ONCE], from[LENGTHS_AT_ONCE];
    if (!lengths_vary(&self->to, axis) && !lengths_vary(&self->from, axis)) rows = min64(rows, 1);
    for (int64_t first = 0; first < rows; first += LENGTHS_AT_ONCE) {
        const int64_t count = min64(rows - first, LENGTHS_AT_ONCE);
        TRY(ferry_read_lengths(to, self->to.array, axis, first, count));
        TRY(ferry_read_lengths(from, self->from.array, axis, first, count));
        for (int64_t i = 0; i < count; i++) TRY(check_row(self, axis, first + i, to[i], from[i]));
    }
    return FERRY_OK;
}

ferry_status transform_set_result(transform *self, const ferry_array *result) {
    REQUIRE(result);
    TRY(look_at(&self->to, result));
    TRY(check_kind(self));
    for (int axis = 0; axis < self->to.shape.rank; axis++) TRY(check_axis(self, axis));
    return check_dimensions(&self->to, self->dimensions);
}

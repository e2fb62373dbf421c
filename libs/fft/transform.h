/* A transform between two arrays, and the checks that it passes before anything is written. */
#ifndef FFT_TRANSFORM_H
#define FFT_TRANSFORM_H

#include "base/error.h"
#include "base/integer.h"

#include <ferry/fft.h>

/* The input or the result. */
typedef struct side {
    const ferry_array *array;
    ferry_info info;
    ferry_shape shape;
} side;

typedef struct transform {
    side to, from;
    int dimensions;
    unsigned flags;
} transform;

/* Refuses an input that has no such transform. `to` is left unset. */
ferry_status transform_start(transform *self, const ferry_array *input, int dimensions,
                             unsigned flags);

/* Refuses a result of another device, type or shape than the transform gives. */
ferry_status transform_set_result(transform *self, const ferry_array *result);

/* Refuses a spectrum whose rows are not those of real rows with these lengths. */
ferry_status spectrum_check_rows(const side *spectrum, const int64_t *real_lengths);

/* Has the result remember the lengths of a real input, or forget those of an earlier one. */
ferry_status transform_note_origin(const transform *job);

/* Queues the transform in the work's stream. */
ferry_status transform_run(const transform *self, const ferry_work *work);

static inline bool side_is_real(const side *self) {
    return !type_is_complex(self->info.element.type);
}

static inline bool side_is_double(const side *self) {
    return self->info.element.type == FERRY_FLOAT64 || self->info.element.type == FERRY_COMPLEX128;
}

static inline ferry_type number_type(bool is_real, bool is_double) {
    if (is_real) return is_double ? FERRY_FLOAT64 : FERRY_FLOAT32;
    return is_double ? FERRY_COMPLEX128 : FERRY_COMPLEX64;
}

static inline int64_t bins_of(int64_t real_length) {
    return real_length ? real_length / 2 + 1 : 0;
}

static inline int last_axis(const side *self) {
    return self->shape.rank - 1;
}

static inline int64_t rows_in(const side *self, int axis) {
    return axis ? self->shape.axes[axis - 1].total : 1;
}

/* Rows that are all equally long are not jagged here, whatever rule described them. */
static inline bool lengths_vary(const side *self, int axis) {
    const ferry_shape_axis own = self->shape.axes[axis];
    return own.total != size_product(rows_in(self, axis), own.extent);
}

/* The side whose lengths are the transform's sizes. */
static inline const side *logical_side(const transform *self) {
    return side_is_real(&self->to) ? &self->to : &self->from;
}

#endif

/* Data for the FFT tests, and its transform by a direct DFT in long double. */
#ifndef TESTS_FFT_SAMPLES_H
#define TESTS_FFT_SAMPLES_H

#include "check.h"

#include <ferry/fft.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct exact {
    long double real, imaginary;
} exact;

/* Rows one after another, in up to four axes, of which the last may be jagged. */
typedef struct samples {
    ferry_type type;
    int rank;
    bool is_jagged;
    int64_t extents[4], rows;
    int64_t *offsets; /* of every row, jagged or not */
    exact *values;
} samples;

/* Starts the test, or skips it if this build has no FFT for its backend. */
void samples_start(int argc, char **argv);

/* From now on, the other backends use chirp transforms for the same rows as CUDA does. */
void chirp_as_on_gpu(void);

/* The plans in an array's context. */
int64_t kept_plans(const ferry_array *array);

/* Random values that the type holds exactly. With `lengths`, the last extent is ignored. */
samples samples_make(ferry_type type, int rank, const int64_t *extents, const int64_t *lengths);
void samples_free(samples *self);

/* The unnormalised transform; of real samples, the bins that are kept. */
samples samples_transform(const samples *self, int dimensions, bool is_inverse);

/* Multiplies each row by its transform's number of points, to the power 1 or -1. */
void samples_scale(samples *self, int dimensions, int power);

ferry_array *samples_upload(const samples *self, const ferry_options *options);

/* An array of the samples' shape and type that holds zeros. */
ferry_array *samples_create(const samples *self, const ferry_options *options);

/* The array has the samples' type and lengths, and their values: to rounding, or exactly. */
#define CHECK_NEAR(array, expected) samples_check(__FILE__, __LINE__, array, expected, false)
#define CHECK_SAME(array, expected) samples_check(__FILE__, __LINE__, array, expected, true)
void samples_check(const char *file, int line, const ferry_array *array, const samples *expected,
                   bool exactly);

#ifdef __cplusplus
}
#endif

#endif

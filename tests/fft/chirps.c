/* Jagged rows of many lengths, which share a few plans, against the direct DFT. */
#include "samples.h"
#include "tuning/fft.h"

#include <math.h>

static const ferry_type types[] = {FERRY_FLOAT32, FERRY_FLOAT64, FERRY_COMPLEX64, FERRY_COMPLEX128};

static samples jagged_samples(ferry_type type, int64_t rows, int64_t (*length_of)(int64_t row)) {
    int64_t *lengths = malloc((size_t)rows * sizeof *lengths);
    CHECK(lengths != NULL);
    for (int64_t row = 0; row < rows; row++) lengths[row] = length_of(row);
    const samples made = samples_make(type, 2, (const int64_t[]){rows, 0}, lengths);
    free(lengths);
    return made;
}

/* Transforms there and back, frees both samples, and returns how many plans that took. */
static int64_t check_trip(samples data, samples expected, unsigned flags) {
    const bool is_real = data.type == FERRY_FLOAT32 || data.type == FERRY_FLOAT64;
    const ferry_options options = {.layout = flags && is_real ? FERRY_FFT : FERRY_PACKED};
    ferry_array *input = samples_upload(&data, &options), *spectrum, *back;
    const int64_t plans_before = kept_plans(input);
    CHECK_OK(ferry_fft(&spectrum, input, 1, flags, NULL));
    CHECK_NEAR(spectrum, &expected);
    CHECK_OK(ferry_fft(&back, spectrum, 1, flags | FERRY_INVERSE, NULL));
    CHECK_NEAR(back, &data);
    const int64_t plans = kept_plans(input) - plans_before;
    ferry_array *arrays[] = {input, spectrum, back};
    for (int i = 0; i < 3; i++) CHECK_OK(ferry_free(arrays[i]));
    samples_free(&data);
    samples_free(&expected);
    return plans;
}

static int64_t check_random(ferry_type type, int64_t rows, int64_t (*length_of)(int64_t row),
                            unsigned flags) {
    const samples data = jagged_samples(type, rows, length_of);
    return check_trip(data, samples_transform(&data, 1, false), flags);
}

/* 0 to 170, which has the longest row of each size but the last, out of order and with repeats. */
static int64_t every_length(int64_t row) {
    return row * 37 % 171;
}

/* Among many rows of 17 to 32, enough of 24 to be worth their own plan. */
static int64_t one_common_length(int64_t row) {
    return row % 5 ? 17 + row % 16 : 24;
}

static int64_t long_length(int64_t row) {
    return 70001 + row;
}

/* With two values a row the direct DFT is quick, and still uses the chirp at every point. */
static void long_rows(ferry_type type) {
    const samples data = jagged_samples(type, CUFFT_MOST_PLANS_A_SIZE + 1, long_length);
    const samples expected = jagged_samples(type, data.rows, long_length);
    memset(data.values, 0, (size_t)data.offsets[data.rows] * sizeof *data.values);
    for (int64_t row = 0; row < data.rows; row++) {
        const int64_t length = long_length(row), first = data.offsets[row], late = length - 2 - row;
        data.values[first].imaginary = 0.5;
        data.values[first + late].real = 1;
        for (int64_t k = 0; k < length; k++) {
            const long double angle = -8 * atanl(1) * (late * k % length) / length;
            expected.values[first + k] = (exact){cosl(angle), 0.5 + sinl(angle)};
        }
    }
    CHECK(check_trip(data, expected, 0) <= 2);
}

/* A NaN stays in its row, and a real row's first bin has no imaginary part at all. */
static void rows_stay_apart(void) {
    samples data = jagged_samples(FERRY_FLOAT64, 200, every_length);
    data.values[data.offsets[2]].real = NAN;
    ferry_array *input = samples_upload(&data, NULL), *spectrum, *bins;
    CHECK_OK(ferry_fft(&spectrum, input, 1, FERRY_FORWARD, NULL));
    CHECK_OK(ferry_download_new(&bins, spectrum, NULL));
    for (int64_t row = 0; row < data.rows; row++) {
        if (!every_length(row)) continue;
        const double *first = ferry_address2(ferry_shape_of(bins), row, 0);
        CHECK(!isnan(first[0]) == (row != 2) && first[1] == 0);
    }
    ferry_array *arrays[] = {input, spectrum, bins};
    for (int i = 0; i < 3; i++) CHECK_OK(ferry_free(arrays[i]));
    samples_free(&data);
}

int main(int argc, char **argv) {
    samples_start(argc, argv);
    chirp_as_on_gpu();
    for (int i = 0; i < 4; i++) {
        CHECK(check_random(types[i], 400, every_length, 0) <= 8);
        CHECK_EQUAL(check_random(types[i], 400, every_length, FERRY_IN_PLACE), 0);
    }
    rows_stay_apart();
    /* These take two passes, and two plans for the common length. */
    const int64_t rows = CHIRP_PASS_BYTES / (CHIRP_LEAST_SIZE * 16) * 3 / 2;
    CHECK(check_random(FERRY_COMPLEX128, rows, one_common_length, 0) <= 6);
    long_rows(FERRY_COMPLEX64);
    long_rows(FERRY_COMPLEX128);
    return test_finish();
}

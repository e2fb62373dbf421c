/* Every kind of transform, in every layout, against the direct DFT. */
#include "samples.h"

#define COUNT(array) (sizeof(array) / sizeof *(array))

static const ferry_type types[] = {FERRY_FLOAT32, FERRY_FLOAT64, FERRY_COMPLEX64, FERRY_COMPLEX128};

static bool is_real(const samples *data) {
    return data->type == FERRY_FLOAT32 || data->type == FERRY_FLOAT64;
}

static void out_of_place(const samples *data, const samples *expected, int dimensions,
                         const ferry_options *near, const ferry_options *far) {
    ferry_array *input = samples_upload(data, near), *spectrum, *back, *copy;
    CHECK_OK(ferry_fft(&spectrum, input, dimensions, FERRY_FORWARD, far));
    CHECK_NEAR(spectrum, expected);
    CHECK_SAME(input, data);
    CHECK_OK(ferry_fft(&back, spectrum, dimensions, FERRY_INVERSE, near));
    CHECK_NEAR(back, data);
    CHECK_NEAR(spectrum, expected);

    /* A copy remembers where it came from, and a second run must not need the first's leavings. */
    CHECK_OK(ferry_free(back));
    CHECK_OK(ferry_convert(&copy, spectrum, far));
    CHECK_OK(ferry_fft(&back, copy, dimensions, FERRY_INVERSE, near));
    CHECK_NEAR(back, data);
    ferry_array *arrays[] = {input, spectrum, back, copy};
    for (size_t i = 0; i < COUNT(arrays); i++) CHECK_OK(ferry_free(arrays[i]));
}

static void in_place(const samples *data, const samples *expected, int dimensions,
                     ferry_options options) {
    if (is_real(data)) options.layout = FERRY_FFT;
    ferry_array *input = samples_upload(data, &options), *spectrum, *back;
    void *values = ferry_values(input);
    CHECK_OK(ferry_fft(&spectrum, input, dimensions, FERRY_IN_PLACE, NULL));
    CHECK(ferry_values(spectrum) == values);
    CHECK_NEAR(spectrum, expected);
    CHECK_OK(ferry_fft_into(input, spectrum, dimensions, FERRY_INVERSE | FERRY_IN_PLACE, NULL));
    CHECK_NEAR(input, data);
    CHECK_OK(ferry_fft_into(spectrum, input, dimensions, FERRY_FORWARD, NULL));
    CHECK_OK(ferry_free(input));
    CHECK_NEAR(spectrum, expected);
    CHECK_OK(ferry_fft(&back, spectrum, dimensions, FERRY_INVERSE | FERRY_IN_PLACE, NULL));
    CHECK(ferry_values(back) == values);
    CHECK_OK(ferry_free(spectrum));
    CHECK_NEAR(back, data);
    CHECK_OK(ferry_free(back));
}

/* The inverse alone, of a spectrum that came from the host. It scales `data`. */
static void unnormalized_inverse(samples *data, const samples *expected, int dimensions) {
    ferry_array *spectrum = samples_upload(expected, NULL), *back = samples_create(data, NULL);
    CHECK_OK(ferry_fft_into(back, spectrum, dimensions, FERRY_INVERSE | FERRY_UNNORMALIZED, NULL));
    samples_scale(data, dimensions, 1);
    CHECK_NEAR(back, data);
    CHECK_OK(ferry_free(spectrum));
    CHECK_OK(ferry_free(back));
}

static void inverse_over_new_spectrum(const samples *data, int dimensions,
                                      const ferry_options *far) {
    ferry_array *input = samples_upload(data, NULL), *spectrum, *back;
    CHECK_OK(ferry_fft(&spectrum, input, dimensions, FERRY_FORWARD, far));
    CHECK_OK(ferry_fft(&back, spectrum, dimensions, FERRY_INVERSE | FERRY_IN_PLACE, NULL));
    CHECK_NEAR(back, data);
    ferry_array *arrays[] = {input, spectrum, back};
    for (size_t i = 0; i < COUNT(arrays); i++) CHECK_OK(ferry_free(arrays[i]));
}

static void in_all_layouts(const samples *data, const samples *expected, int dimensions) {
    const ferry_options packed = {0}, aligned = {.row_alignment = 64}, wide = {.width = 41},
                        column_major = {.layout = FERRY_COLUMN_MAJOR},
                        interleaved = {.layout = FERRY_INTERLEAVED},
                        roomy = {.capacity = 5000, .row_capacity = 50};
    const ferry_options *pairs[][2] = {{&aligned, &packed},     {&wide, &aligned},
                                       {&packed, &wide},        {&column_major, &packed},
                                       {&packed, &interleaved}, {&interleaved, &column_major},
                                       {&roomy, &roomy}};
    for (size_t i = 0; i < COUNT(pairs); i++)
        out_of_place(data, expected, dimensions, pairs[i][0], pairs[i][1]);
    if (is_real(data))
        out_of_place(data, expected, dimensions, &(ferry_options){.layout = FERRY_FFT}, NULL);
    else
        in_place(data, expected, dimensions, interleaved);
    in_place(data, expected, dimensions, aligned);
    in_place(data, expected, dimensions, wide);
    in_place(data, expected, dimensions, roomy);
    inverse_over_new_spectrum(data, dimensions, &aligned);
    inverse_over_new_spectrum(data, dimensions, &wide);
}

typedef struct test_case {
    int dimensions, rank;
    int64_t extents[4];
    const int64_t *lengths;
    bool has_all_layouts;
} test_case;

static void run_case(const test_case *each, ferry_type type) {
    samples data = samples_make(type, each->rank, each->extents, each->lengths);
    samples expected = samples_transform(&data, each->dimensions, false);
    out_of_place(&data, &expected, each->dimensions, NULL, NULL);
    in_place(&data, &expected, each->dimensions, (ferry_options){0});
    inverse_over_new_spectrum(&data, each->dimensions, NULL);
    if (each->has_all_layouts) in_all_layouts(&data, &expected, each->dimensions);
    unnormalized_inverse(&data, &expected, each->dimensions);
    samples_free(&data);
    samples_free(&expected);
}

/* With no real origin, the inverse is complex. */
static void complex_inverse(void) {
    samples data = samples_make(FERRY_COMPLEX128, 2, (const int64_t[]){4, 3}, NULL);
    samples expected = samples_transform(&data, 2, true);
    samples_scale(&expected, 2, -1);
    ferry_array *input = samples_upload(&data, NULL), *result;
    CHECK_OK(ferry_fft(&result, input, 2, FERRY_INVERSE, NULL));
    CHECK_NEAR(result, &expected);
    CHECK_OK(ferry_free(input));
    CHECK_OK(ferry_free(result));
    samples_free(&data);
    samples_free(&expected);
}

/* Images of one size, a different number of them in each album. */
static void jagged_batch(const ferry_options *options) {
    samples data = samples_make(FERRY_COMPLEX64, 3, (const int64_t[]){6, 4, 5}, NULL);
    samples expected = samples_transform(&data, 2, false);
    ferry_array *flat = samples_upload(&data, NULL), *albums, *stored, *spectrum, *packed;
    ferry_host shape = {.root = ferry_values(flat), .element.type = FERRY_COMPLEX64, .rank = 4};
    const int offsets[] = {0, 1, 1, 4, 6};
    const ferry_length_rule rules[] = {ferry_fixed(4), ferry_offset_array(offsets), ferry_fixed(4),
                                       ferry_fixed(5)};
    for (int axis = 0; axis < 4; axis++) shape.axes[axis].length = rules[axis];
    CHECK_OK(ferry_wrap(&albums, &shape, NULL));
    CHECK_OK(ferry_convert(&stored, albums, options));
    CHECK_OK(ferry_fft(&spectrum, stored, 2, FERRY_FORWARD, options));
    CHECK_OK(ferry_convert(&packed, spectrum, NULL));
    CHECK_OK(ferry_memcpy(ferry_values(flat), ferry_values(packed), sizeof(float[120][2]), NULL));
    CHECK_NEAR(flat, &expected);
    ferry_array *arrays[] = {albums, flat, stored, spectrum, packed};
    for (size_t i = 0; i < COUNT(arrays); i++) CHECK_OK(ferry_free(arrays[i]));
    samples_free(&data);
    samples_free(&expected);
}

enum { BLOCK_REALS = 400, GAP = 77 };

/* 4 rows of the caller's memory, `pitch` elements apart, from the float at `first`. */
static ferry_array *wrap_rows(float *first, ferry_type type, int64_t length, int64_t pitch) {
    ferry_host rows = ferry_dense2(first, 4, length);
    rows.element = ferry_element_of(type);
    rows.axes[0].step_bytes = pitch * (int64_t)rows.element.size;
    ferry_array *array;
    CHECK_OK(ferry_wrap(&array, &rows, NULL));
    return array;
}

/* Wrapped rows that are flipped, unaligned or overlapping. Nothing between them may change. */
static void callers_memory(int real_at, int real_pitch, int bins_at, int bins_pitch) {
    samples data = samples_make(FERRY_FLOAT32, 2, (const int64_t[]){4, 5}, NULL);
    samples expected = samples_transform(&data, 2, false);
    float image[BLOCK_REALS];
    bool is_used[BLOCK_REALS] = {0};
    for (int i = 0; i < BLOCK_REALS; i++) image[i] = GAP;
    for (int i = 0; i < 20; i++) {
        image[real_at + i / 5 * real_pitch + i % 5] = (float)data.values[i].real;
        is_used[real_at + i / 5 * real_pitch + i % 5] = true;
    }
    for (int i = 0; i < 24; i++) is_used[bins_at + i / 6 * 2 * bins_pitch + i % 6] = true;
    const ferry_host whole = ferry_dense1(&image[0], BLOCK_REALS);
    ferry_array *block;
    CHECK_OK(ferry_upload(&block, &whole, NULL));
    float *memory = ferry_values(block);
    ferry_array *reals = wrap_rows(memory + real_at, FERRY_FLOAT32, 5, real_pitch);
    ferry_array *bins = wrap_rows(memory + bins_at, FERRY_COMPLEX64, 3, bins_pitch);
    CHECK_OK(ferry_fft_into(bins, reals, 2, FERRY_FORWARD, NULL));
    CHECK_NEAR(bins, &expected);
    CHECK_OK(ferry_fft_into(reals, bins, 2, FERRY_INVERSE, NULL));
    CHECK_NEAR(reals, &data);
    CHECK_OK(ferry_download(&whole, block, NULL));
    for (int i = 0; i < BLOCK_REALS; i++) CHECK(is_used[i] || image[i] == GAP);
    ferry_array *arrays[] = {reals, bins, block};
    for (size_t i = 0; i < COUNT(arrays); i++) CHECK_OK(ferry_free(arrays[i]));
    samples_free(&data);
    samples_free(&expected);
}

int main(int argc, char **argv) {
    samples_start(argc, argv);
    static const int64_t mixed[] = {5, 0, 4, 1, 5, 33, 2, 0, 4, 5, 16, 0}, none[3] = {0},
                         equal[] = {5, 5, 5, 5};
    static int64_t many[3000];
    for (size_t i = 0; i < COUNT(many); i++) many[i] = mixed[i * 7 % 11];
    const test_case cases[] = {{1, 1, {1}, NULL, false},         {1, 1, {16}, NULL, true},
                               {1, 1, {1009}, NULL, false},      {1, 2, {3, 2}, NULL, false},
                               {1, 3, {2, 3, 7}, NULL, true},    {1, 2, {1, 5}, NULL, true},
                               {2, 2, {4, 4}, NULL, false},      {2, 2, {4, 5}, NULL, true},
                               {2, 2, {6, 1}, NULL, false},      {2, 2, {131, 128}, NULL, false},
                               {2, 4, {2, 3, 5, 6}, NULL, true}, {3, 3, {4, 1, 5}, NULL, false},
                               {3, 4, {2, 3, 4, 5}, NULL, true}, {1, 2, {0, 5}, NULL, false},
                               {2, 2, {3, 0}, NULL, false},      {1, 2, {12}, mixed, true},
                               {1, 3, {3, 4}, mixed, true},      {1, 2, {3}, none, false},
                               {1, 2, {3000}, many, false},      {2, 2, {4, 5}, equal, true}};
    for (size_t i = 0; i < COUNT(cases); i++)
        for (size_t type = 0; type < COUNT(types); type++) run_case(&cases[i], types[type]);
    complex_inverse();
    jagged_batch(NULL);
    jagged_batch(&(ferry_options){.layout = FERRY_PADDED});
    callers_memory(0, 9, 200, 7);
    callers_memory(1, 7, 300, -4);
    callers_memory(60, -8, 202, 3);
    callers_memory(0, 5, 8, 3);
    callers_memory(0, 5, 0, 3);
    callers_memory(0, 10, 0, 5);
    return test_finish();
}

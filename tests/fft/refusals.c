/* Wrong transforms are refused with their cause, and write nothing. */
#include "samples.h"

#include <ferry/ops.h>

static ferry_array *zeros(ferry_type type, int rank, int64_t rows, int64_t length) {
    const int64_t extents[] = {rows, length, 1};
    samples data = samples_make(FERRY_FLOAT32, rank, extents, NULL);
    data.type = type;
    ferry_array *array = samples_create(&data, NULL);
    samples_free(&data);
    return array;
}

/* Frees `input` afterwards. */
static void refuse_new(ferry_array *input, int dimensions, unsigned flags,
                       const ferry_options *options, ferry_status status, const char *message) {
    ferry_array *result = input;
    CHECK_FAILS(ferry_fft(&result, input, dimensions, flags, options), status, message);
    CHECK(result == NULL);
    CHECK_OK(ferry_free(input));
}

static void wrong_inputs(void) {
    refuse_new(NULL, 1, 0, NULL, FERRY_ERROR_ARGUMENT, "input is NULL");
    CHECK_FAILS(ferry_fft(NULL, NULL, 1, 0, NULL), FERRY_ERROR_ARGUMENT, "result is NULL");
    refuse_new(zeros(FERRY_INT32, 2, 4, 5), 1, 0, NULL, FERRY_ERROR_TYPE, "holds int32");
    const struct {
        int dimensions;
        unsigned flags;
        ferry_options options;
        ferry_status status;
        const char *message;
    } cases[] = {
        {0, 0, {0}, FERRY_ERROR_ARGUMENT, "1 to 3 dimensions, not 0"},
        {4, 0, {0}, FERRY_ERROR_ARGUMENT, "1 to 3 dimensions, not 4"},
        {3, 0, {0}, FERRY_ERROR_SHAPE, "the array has 2 axes"},
        {2, 8, {0}, FERRY_ERROR_ARGUMENT, "the flags, 0x8,"},
        {2, FERRY_INVERSE, {0}, FERRY_ERROR_TYPE, "needs a complex spectrum"},
        {2, FERRY_IN_PLACE, {0}, FERRY_ERROR_UNSUPPORTED, "options.layout = FERRY_FFT"},
        {2, FERRY_IN_PLACE, {.width = 9}, FERRY_ERROR_ARGUMENT, "options.width does nothing"},
        {2, FERRY_IN_PLACE, {.order = {1, 0}}, FERRY_ERROR_ARGUMENT, "options.order does nothing"},
        {2, 0, {.type = FERRY_COMPLEX128}, FERRY_ERROR_ARGUMENT, "keeps its precision"},
        {2, 0, {.width = 2}, FERRY_ERROR_CAPACITY, "options.width must be at least 3"},
        {2, 0, {.reserved = {1}}, FERRY_ERROR_ARGUMENT, "ferry_options"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        refuse_new(zeros(FERRY_FLOAT32, 2, 4, 5), cases[i].dimensions, cases[i].flags,
                   &cases[i].options, cases[i].status, cases[i].message);
}

static void wrong_results(void) {
    samples data = samples_make(FERRY_FLOAT32, 2, (const int64_t[]){4, 5}, NULL);
    ferry_array *real = samples_upload(&data, NULL);
    const struct {
        ferry_array *spectrum;
        unsigned flags;
        ferry_status status;
        const char *message;
    } cases[] = {
        {NULL, 0, FERRY_ERROR_ARGUMENT, "is NULL"},
        {zeros(FERRY_COMPLEX128, 2, 4, 3), 0, FERRY_ERROR_TYPE, "the result holds"},
        {zeros(FERRY_FLOAT32, 2, 4, 5), 0, FERRY_ERROR_TYPE, "holds float32"},
        {zeros(FERRY_COMPLEX64, 3, 4, 3), 0, FERRY_ERROR_SHAPE, "axes, but the input has"},
        {zeros(FERRY_COMPLEX64, 2, 5, 3), 0, FERRY_ERROR_SHAPE, "row 0 of axis 0 has length"},
        {zeros(FERRY_COMPLEX64, 2, 4, 5), 0, FERRY_ERROR_SHAPE,
         "5 real values, which go with 3 bins, but the spectrum has 5"},
        {zeros(FERRY_COMPLEX64, 2, 4, 3), FERRY_IN_PLACE, FERRY_ERROR_ARGUMENT, "does not share"}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        CHECK_FAILS(ferry_fft_into(cases[i].spectrum, real, 2, cases[i].flags, NULL),
                    cases[i].status, cases[i].message);
        CHECK_FAILS(
            ferry_fft_into(real, cases[i].spectrum, 2, cases[i].flags | FERRY_INVERSE, NULL),
            cases[i].status, cases[i].message);
        CHECK_SAME(real, &data);
        CHECK_OK(ferry_free(cases[i].spectrum));
    }
    CHECK_OK(ferry_free(real));
    samples_free(&data);
}

static ferry_array *spectrum_of(const samples *data, int dimensions, const ferry_options *options) {
    ferry_array *input = samples_upload(data, NULL), *spectrum;
    CHECK_OK(ferry_fft(&spectrum, input, dimensions, FERRY_FORWARD, options));
    CHECK_OK(ferry_free(input));
    return spectrum;
}

static void wrong_inverses(void) {
    samples data = samples_make(FERRY_FLOAT32, 2, (const int64_t[]){4, 5}, NULL);
    refuse_new(spectrum_of(&data, 2, NULL), 1, FERRY_INVERSE, NULL, FERRY_ERROR_ARGUMENT,
               "real data in 2 dimensions");
    refuse_new(spectrum_of(&data, 2, &(ferry_options){.layout = FERRY_COLUMN_MAJOR}), 2,
               FERRY_INVERSE | FERRY_IN_PLACE, NULL, FERRY_ERROR_UNSUPPORTED, "row after row");
    samples_free(&data);
    /* These have a last stride of 1, or a last axis of one bin. */
    const int64_t extents[][3] = {{2, 40, 5}, {3, 40, 1}};
    const ferry_options layouts[] = {{.order = {1, 0, 2}}, {.layout = FERRY_COLUMN_MAJOR}};
    for (int i = 0; i < 2; i++) {
        data = samples_make(FERRY_FLOAT32, 3, extents[i], NULL);
        refuse_new(spectrum_of(&data, 1, &layouts[i]), 1, FERRY_INVERSE | FERRY_IN_PLACE, NULL,
                   FERRY_ERROR_UNSUPPORTED, "row after row");
        samples_free(&data);
    }
}

static void wrong_jagged_rows(void) {
    samples data = samples_make(FERRY_FLOAT32, 2, (const int64_t[]){3, 0}, (int64_t[]){4, 5, 8});
    refuse_new(samples_upload(&data, NULL), 2, 0, NULL, FERRY_ERROR_SHAPE,
               "the rows of axis 1 differ in length");
    /* A refresh can give a spectrum rows that its real origin never had. */
    const float bins[11][2] = {{0}};
    const int offsets[] = {0, 3, 7, 11};
    ferry_host other = ferry_csr(&bins[0][0], 3, offsets);
    other.element = ferry_element_of(FERRY_COMPLEX64);
    ferry_array *spectrum = spectrum_of(&data, 1, NULL);
    CHECK_OK(ferry_refresh(spectrum, &other, NULL));
    ferry_array *room = zeros(FERRY_FLOAT32, 2, 8, 8);
    CHECK_OK(ferry_fill(room, 42, NULL));
    const ferry_options into = {.into = ferry_values(room), .into_bytes = 64 * sizeof(float)};
    refuse_new(spectrum, 1, FERRY_INVERSE, &into, FERRY_ERROR_SHAPE, "row 1 of axis 1 has 5 real");
    float first;
    test_read_device(&first, into.into, sizeof first);
    CHECK(first == 42);

    /* A real alias of a crop has the matrix's other columns in its padding. */
    ferry_host crop = ferry_strided((float *)into.into, 1, 3, 64);
    crop.element = ferry_element_of(FERRY_COMPLEX64);
    crop.axes[1].step_bytes = 8;
    ferry_array *wrapped, *alias, *real = zeros(FERRY_FLOAT32, 2, 1, 4);
    CHECK_OK(ferry_wrap(&wrapped, &crop, NULL));
    CHECK_OK(ferry_fft_into(wrapped, real, 1, FERRY_FORWARD, NULL));
    CHECK_OK(ferry_fft(&alias, wrapped, 1, FERRY_INVERSE | FERRY_IN_PLACE, NULL));
    const ferry_host shape = ferry_dense2((float *)NULL, 1, 4);
    CHECK_FAILS(ferry_reset(alias, &shape, NULL), FERRY_ERROR_UNSUPPORTED, "with gaps");
    ferry_array *all[] = {alias, wrapped, real, room};
    for (int i = 0; i < 4; i++) CHECK_OK(ferry_free(all[i]));

    spectrum = spectrum_of(&data, 1, NULL);
    other.axes[0].length = ferry_fixed(2);
    CHECK_OK(ferry_refresh(spectrum, &other, NULL));
    refuse_new(spectrum, 1, FERRY_INVERSE, NULL, FERRY_ERROR_SHAPE, "no longer has the rows");
    samples_free(&data);
}

/* A program may keep one struct for all the calls on an array, but no field may be ignored. */
static void idle_options(void) {
    samples data = samples_make(FERRY_FLOAT32, 2, (const int64_t[]){4, 5}, NULL);
    samples expected = samples_transform(&data, 2, false);
    ferry_context *other = test_context(&(ferry_context_options){.threads = 1});
    const ferry_options padded = {.layout = FERRY_FFT, .fill = 7, .type = FERRY_FLOAT32};
    const ferry_options columns = {.layout = FERRY_COLUMN_MAJOR, .context = other};
    ferry_array *real = samples_upload(&data, &padded), *made;
    ferry_array *spectrum = samples_create(&expected, &columns);
    CHECK_OK(ferry_fft_into(spectrum, real, 2, FERRY_FORWARD, &padded));
    CHECK_OK(ferry_fft_into(spectrum, real, 2, FERRY_FORWARD, &columns));
    CHECK_FAILS(ferry_fft_into(real, spectrum, 2, 1, &(ferry_options){.width = 9}),
                FERRY_ERROR_ARGUMENT, "options.width does nothing");
    CHECK_FAILS(ferry_fft_into(real, spectrum, 2, 1, &(ferry_options){.reserved = {1}}),
                FERRY_ERROR_ARGUMENT, "reserved");
    CHECK_NEAR(spectrum, &expected);

    CHECK_FAILS(ferry_fft(&made, real, 2, FERRY_FORWARD, &columns), FERRY_ERROR_ARGUMENT,
                "options.context names another");
    CHECK_FAILS(ferry_fft(&made, real, 2, FERRY_IN_PLACE, &(ferry_options){.fill = 1}),
                FERRY_ERROR_ARGUMENT, "with FERRY_IN_PLACE, options.fill does nothing");
    CHECK_FAILS(ferry_fft(&made, spectrum, 2, FERRY_IN_PLACE, &(ferry_options){.offsets32 = 1}),
                FERRY_ERROR_ARGUMENT, "options.offsets32 does nothing");
    CHECK_SAME(real, &data);
    CHECK_OK(ferry_fft(&made, real, 2, FERRY_FORWARD, &(ferry_options){.type = FERRY_COMPLEX64}));
    CHECK_OK(ferry_free(made));
    CHECK_OK(ferry_fft(&made, real, 2, FERRY_IN_PLACE, &padded));
    CHECK_NEAR(made, &expected);
    CHECK_OK(ferry_free(made));
    CHECK_OK(ferry_free(spectrum));
    CHECK_OK(ferry_free(real));
    ferry_context_destroy(other);
    samples_free(&data);
    samples_free(&expected);
}

static void other_device(void) {
    ferry_array *real = zeros(FERRY_FLOAT32, 2, 4, 5), *spectrum = zeros(FERRY_COMPLEX64, 2, 4, 3);
    ferry_array *on_host;
    CHECK_OK(ferry_download_new(&on_host, spectrum, NULL));
    CHECK_FAILS(ferry_fft_into(on_host, real, 2, 0, NULL), FERRY_ERROR_ARGUMENT,
                "different devices");
    CHECK_OK(ferry_free(on_host));
    CHECK_OK(ferry_free(spectrum));
    CHECK_OK(ferry_free(real));
}

int main(int argc, char **argv) {
    samples_start(argc, argv);
    wrong_inputs();
    wrong_results();
    wrong_inverses();
    wrong_jagged_rows();
    idle_options();
    if (test_backend_is("cuda")) other_device();
    return test_finish();
}

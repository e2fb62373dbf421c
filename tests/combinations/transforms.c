/* A chain's array through a real transform and back, in any layouts and in place. */
#include "chains.h"

#include <complex.h>
#include <ferry/fft.h>
#include <math.h>

static void halve_rows(expected *bins, const expected *data) {
    const int last = data->rank - 1;
    *bins = *data;
    if (data->fixed_length[last]) bins->fixed_length[last] = data->fixed_length[last] / 2 + 1;
    for (int64_t row = 0; row < entries_in(data, last - 1); row++) {
        const int64_t length = length_in(data, last, row);
        bins->offsets[last][row + 1] = bins->offsets[last][row] + (length ? length / 2 + 1 : 0);
    }
}

static void check_spectrum(const ferry_array *spectrum, const expected *data) {
    static expected bins;
    static double complex values[MOST_ENTRIES];
    const int last = data->rank - 1;
    halve_rows(&bins, data);
    ferry_host host = describe(&bins);
    host.root = values;
    host.element = FERRY_ELEMENT(double complex);
    CHECK_OK(ferry_download(&host, spectrum, &(ferry_options){.type = FERRY_COMPLEX128}));
    for (int64_t row = 0; row < entries_in(data, last - 1); row++) {
        const double *reals = &data->values[data->offsets[last][row]];
        const int64_t length = length_in(data, last, row);
        for (int64_t bin = 0; bin < length_in(&bins, last, row); bin++) {
            double complex sum = 0;
            for (int64_t i = 0; i < length; i++)
                sum += reals[i] * cexp(-2 * M_PI * I * (double)(bin * i) / (double)length);
            CHECK(cabs(values[bins.offsets[last][row] + bin] - sum) < 1e-3);
        }
    }
}

static void check_nearly(const ferry_array *array, const expected *data) {
    static expected copy;
    copy = *data;
    for (int64_t i = 0; i < count_of(data); i++) copy.values[i] = -1;
    const ferry_host host = describe(&copy);
    CHECK_OK(ferry_download(&host, array, &(ferry_options){.type = FERRY_FLOAT64}));
    for (int64_t i = 0; i < count_of(data); i++)
        CHECK(fabs(copy.values[i] - data->values[i]) < 1e-3);
}

static int choose_dimensions(chain *self) {
    const expected *data = &self->data;
    int most = 1;
    while (most < 3 && most < data->rank && !data->is_jagged[data->rank - most] &&
           !data->is_jagged[data->rank - most - 1])
        most++;
    return (int)pick(self, 1, most);
}

/* Gives a copy in the layout FERRY_FFT; or NULL, where that layout cannot be had. */
static ferry_array *pad_for_fft(chain *self) {
    ferry_options options = choose_layout(self, &self->data);
    memset(options.order, 0, sizeof options.order);
    options.layout = FERRY_FFT;
    options.type = one_in(self, 2) ? FERRY_FLOAT32 : FERRY_FLOAT64;
    ferry_array *padded;
    const ferry_status status = ferry_convert(&padded, self->array, &options);
    if (status != FERRY_ERROR_UNSUPPORTED) CHECK_OK(status);
    return padded;
}

static void there_and_back(chain *self, const ferry_array *input, unsigned forward_flags) {
    const expected *data = &self->data;
    const int dimensions = choose_dimensions(self);
    ferry_options options = choose_layout(self, data);
    ferry_array *spectrum, *back;
    CHECK_OK(
        ferry_fft(&spectrum, input, dimensions, forward_flags, forward_flags ? NULL : &options));
    if (dimensions == 1) check_spectrum(spectrum, data);
    if (!forward_flags) check_download(self, input, data);

    ferry_status status = FERRY_ERROR_UNSUPPORTED;
    if (one_in(self, 2))
        status = ferry_fft(&back, spectrum, dimensions, FERRY_INVERSE | FERRY_IN_PLACE, NULL);
    options = choose_layout(self, data);
    if (status == FERRY_ERROR_UNSUPPORTED)
        status = ferry_fft(&back, spectrum, dimensions, FERRY_INVERSE, &options);
    CHECK_OK(status);
    CHECK_OK(ferry_free(spectrum));
    check_nearly(back, data);
    CHECK_OK(ferry_free(back));
}

static void refuse_own_memory(const ferry_array *input) {
    const ferry_options options = {.into = ferry_values(input),
                                   .into_bytes = ferry_info_of(input).value_bytes};
    ferry_array *spectrum;
    if (options.into_bytes)
        CHECK_FAILS(ferry_fft(&spectrum, input, 1, FERRY_FORWARD, &options), FERRY_ERROR_ARGUMENT,
                    "overlaps");
}

void check_transforms(chain *self) {
    const ferry_type type = ferry_info_of(self->array).element.type;
    if (type == FERRY_FLOAT32 || type == FERRY_FLOAT64) there_and_back(self, self->array, 0);
    ferry_array *padded = pad_for_fft(self);
    if (padded) refuse_own_memory(padded);
    if (padded) there_and_back(self, padded, FERRY_IN_PLACE);
    CHECK_OK(ferry_free(padded));
}

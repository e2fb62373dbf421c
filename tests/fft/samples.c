#include "samples.h"

#include "availability.h"
#include "fft/cache.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>

void samples_start(int argc, char **argv) {
    test_start(argc, argv);
    if (test_has_fft()) return;
    samples data = samples_make(FERRY_FLOAT32, 1, (const int64_t[]){4}, NULL);
    ferry_array *array = samples_upload(&data, NULL), *spectrum;
    CHECK_FAILS(ferry_fft(&spectrum, array, 1, FERRY_FORWARD, NULL), FERRY_ERROR_UNSUPPORTED,
                "which was not found when Ferry was built");
    CHECK_OK(ferry_free(array));
    samples_free(&data);
    test_skip(ferry_last_error());
}

void chirp_as_on_gpu(void) {
#ifdef FERRY_WITH_FFTW
    fftw_library.most_plans_a_size = CUFFT_MOST_PLANS_A_SIZE;
#endif
}

int64_t kept_plans(const ferry_array *array) {
    ferry_work work;
    fft_cache *cache;
    CHECK_OK(ferry_work_begin(&work, array, NULL));
    CHECK_OK(cache_enter(&cache, &work));
    int64_t count = 0;
    for (int set = 0; set < PLAN_SETS; set++)
        for (const kept_plan *each = cache->sets[set]; each; each = each->next) count++;
    CHECK_OK(cache_leave(cache, &work, FERRY_OK));
    CHECK_OK(ferry_work_end(&work, FERRY_OK));
    return count;
}

static bool is_real(ferry_type type) {
    return type == FERRY_FLOAT32 || type == FERRY_FLOAT64;
}

static bool is_double(ferry_type type) {
    return type == FERRY_FLOAT64 || type == FERRY_COMPLEX128;
}

static void *zeroed(int64_t count, size_t size) {
    void *memory = calloc((size_t)count + 1, size);
    CHECK(memory != NULL);
    return memory;
}

static int64_t count_of(const samples *self) {
    return self->offsets[self->rows];
}

static int64_t length_of(const samples *self, int64_t row) {
    return self->offsets[row + 1] - self->offsets[row];
}

samples samples_make(ferry_type type, int rank, const int64_t *extents, const int64_t *lengths) {
    samples self = {.type = type, .rank = rank, .is_jagged = lengths != NULL, .rows = 1};
    memcpy(self.extents, extents, (size_t)rank * sizeof *extents);
    for (int axis = 0; axis < rank - 1; axis++) self.rows *= extents[axis];
    self.offsets = zeroed(self.rows + 1, sizeof *self.offsets);
    for (int64_t row = 0; row < self.rows; row++)
        self.offsets[row + 1] = self.offsets[row] + (lengths ? lengths[row] : extents[rank - 1]);
    self.values = zeroed(count_of(&self), sizeof *self.values);
    uint64_t seed = (uint64_t)count_of(&self) * 16 + type;
    for (int64_t i = 0; i < count_of(&self); i++) {
        self.values[i].real = test_between(&seed, -4096, 4096) / 4096.0L;
        if (!is_real(type)) self.values[i].imaginary = test_between(&seed, -4096, 4096) / 4096.0L;
    }
    return self;
}

void samples_free(samples *self) {
    free(self->offsets);
    free(self->values);
}

static void direct_dft(exact *line, int64_t length, int64_t stride, bool is_inverse) {
    const long double turn = (is_inverse ? 8 : -8) * atanl(1);
    exact *sums = zeroed(2 * length, sizeof *sums), *roots = sums + length;
    for (int64_t k = 0; k < length; k++)
        roots[k] = (exact){cosl(turn * k / length), sinl(turn * k / length)};
    for (int64_t k = 0; k < length; k++) {
        for (int64_t j = 0; j < length; j++) {
            const exact value = line[j * stride], root = roots[j * k % length];
            sums[k].real += value.real * root.real - value.imaginary * root.imaginary;
            sums[k].imaginary += value.real * root.imaginary + value.imaginary * root.real;
        }
    }
    for (int64_t k = 0; k < length; k++) line[k * stride] = sums[k];
    free(sums);
}

static int64_t kept_bins(const samples *self, int64_t length) {
    return is_real(self->type) && length ? length / 2 + 1 : length;
}

samples samples_transform(const samples *self, int dimensions, bool is_inverse) {
    const int last = self->rank - 1;
    exact *full = zeroed(count_of(self), sizeof *full);
    memcpy(full, self->values, (size_t)count_of(self) * sizeof *full);
    int64_t *bins = zeroed(self->rows, sizeof *bins), stride = self->extents[last];
    for (int64_t row = 0; row < self->rows; row++) {
        direct_dft(full + self->offsets[row], length_of(self, row), 1, is_inverse);
        bins[row] = kept_bins(self, length_of(self, row));
    }
    for (int axis = last - 1; axis > last - dimensions; stride *= self->extents[axis--])
        for (int64_t i = 0; i < count_of(self); i++)
            if (i / stride % self->extents[axis] == 0)
                direct_dft(full + i, self->extents[axis], stride, is_inverse);

    samples result = samples_make(is_double(self->type) ? FERRY_COMPLEX128 : FERRY_COMPLEX64,
                                  self->rank, self->extents, bins);
    result.is_jagged = self->is_jagged;
    result.extents[last] = kept_bins(self, self->extents[last]);
    for (int64_t row = 0; row < self->rows; row++)
        memcpy(result.values + result.offsets[row], full + self->offsets[row],
               (size_t)bins[row] * sizeof *full);
    free(bins);
    free(full);
    return result;
}

void samples_scale(samples *self, int dimensions, int power) {
    for (int64_t row = 0; row < self->rows; row++) {
        long double points = length_of(self, row);
        for (int i = 2; i <= dimensions; i++) points *= self->extents[self->rank - i];
        for (int64_t i = self->offsets[row]; i < self->offsets[row + 1]; i++) {
            self->values[i].real *= powl(points, power);
            self->values[i].imaginary *= powl(points, power);
        }
    }
}

/* Describes new memory for the samples, which the caller frees through `root`. */
static ferry_host describe(const samples *self) {
    ferry_host host = {.element = ferry_element_of(self->type), .rank = self->rank};
    host.root = zeroed(count_of(self), host.element.size);
    for (int axis = 0; axis < self->rank; axis++)
        host.axes[axis].length = ferry_fixed(self->extents[axis]);
    if (self->is_jagged) host.axes[self->rank - 1].length = ferry_offset_array(self->offsets);
    return host;
}

static long double part_of(const samples *self, int64_t part) {
    if (is_real(self->type)) return self->values[part].real;
    return part % 2 ? self->values[part / 2].imaginary : self->values[part / 2].real;
}

static int64_t part_count(const samples *self) {
    return count_of(self) * (is_real(self->type) ? 1 : 2);
}

ferry_array *samples_upload(const samples *self, const ferry_options *options) {
    const ferry_host host = describe(self);
    for (int64_t part = 0; part < part_count(self); part++) {
        if (is_double(self->type))
            ((double *)host.root)[part] = (double)part_of(self, part);
        else
            ((float *)host.root)[part] = (float)part_of(self, part);
    }
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &host, options));
    free((void *)host.root);
    return array;
}

ferry_array *samples_create(const samples *self, const ferry_options *options) {
    const ferry_host host = describe(self);
    ferry_array *array;
    CHECK_OK(ferry_create(&array, &host, options));
    free((void *)host.root);
    return array;
}

void samples_check(const char *file, int line, const ferry_array *array, const samples *expected,
                   bool exactly) {
    const ferry_host host = describe(expected);
    test_check_equal(file, line, "the type", ferry_info_of(array).element.type, expected->type);
    test_check_status(file, line, "the download", ferry_download(&host, array, NULL), FERRY_OK,
                      NULL);
    long double largest = 0;
    for (int64_t part = 0; part < part_count(expected); part++)
        largest = fmaxl(largest, fabsl(part_of(expected, part)));
    const long double unit = is_double(expected->type) ? DBL_EPSILON : FLT_EPSILON;
    for (int64_t part = 0; part < part_count(expected); part++) {
        const long double actual = is_double(expected->type) ? ((const double *)host.root)[part]
                                                             : ((const float *)host.root)[part];
        if (!(fabsl(actual - part_of(expected, part)) <= (exactly ? 0 : 32 * unit * largest)))
            test_fail(file, line,
                      "number %" PRId64 " of %s in %" PRId64 " rows of %" PRId64
                      ", layout %d, is %.18Lg, not %.18Lg",
                      part, ferry_type_name(expected->type), expected->rows,
                      expected->extents[expected->rank - 1], (int)ferry_info_of(array).layout,
                      actual, part_of(expected, part));
    }
    free((void *)host.root);
}

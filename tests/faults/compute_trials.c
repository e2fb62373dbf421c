/* The calls of <ferry/ops.h>, <ferry/batches.h> and <ferry/fft.h>. */
#include "trial.h"

#include <ferry/batches.h>
#include <ferry/fft.h>
#include <ferry/ops.h>
#include <math.h>

static ferry_status fill(scene *self) {
    return ferry_fill(self->array, -1, &self->options);
}

static void verify_filled(scene *self, ferry_status status) {
    scene_write(self, self->landing, OLD);
    if (!status) scene_check_array(self, self->array, BLANK, 1);
    scene_write(self, self->landing, BLANK);
    drop(&self->array);
}

static ferry_status fill_counting(scene *self) {
    return ferry_fill_counting(self->array, 5, 3, &self->options);
}

static void verify_counted(scene *self, ferry_status status) {
    CHECK_OK(ferry_memcpy(self->flat, ferry_values(self->array), (size_t)self->count * sizeof(int),
                          NULL));
    for (int i = 0; !status && i < self->count; i++) CHECK_EQUAL(self->flat[i], 5 + 3 * i);
    drop(&self->array);
}

static ferry_status scale(scene *self) {
    return ferry_scale(self->array, self->array, 2, &self->options);
}

static ferry_status add(scene *self) {
    return ferry_add(self->array, self->array, self->array, &self->options);
}

static void prepare_padded_negative(scene *self) {
    if (self->second) return;
    CHECK_OK(ferry_convert(&self->second, self->array, &(ferry_options){.layout = FERRY_PADDED}));
    CHECK_OK(ferry_scale(self->second, self->second, -1, NULL));
}

static ferry_status subtract(scene *self) {
    return ferry_subtract(self->array, self->array, self->second, &self->options);
}

static void prepare_two_a_row(scene *self) {
    const ferry_host shape = ferry_dense1((int *)NULL, self->rows);
    if (!self->second) CHECK_OK(ferry_create(&self->second, &shape, &(ferry_options){.fill = 2}));
}

static ferry_status multiply(scene *self) {
    return ferry_multiply(self->array, self->array, self->second, &self->options);
}

static ferry_status reduce_rows(scene *self) {
    return ferry_reduce_rows(&self->made, self->array, FERRY_SUM, &self->options);
}

static int row_sum(const scene *self, int row) {
    int sum = 0;
    for (int j = 0; j < self->lengths[row]; j++) sum += scene_value(OLD, row, j);
    return sum;
}

static void check_sums(scene *self, const ferry_array *found) {
    const ferry_host sums = ferry_dense1(self->flat, self->rows);
    CHECK_OK(ferry_download(&sums, found, &(ferry_options){.type = FERRY_INT32}));
    for (int i = 0; i < self->rows; i++) CHECK_EQUAL(self->flat[i], row_sum(self, i));
}

static void verify_sums(scene *self, ferry_status status) {
    if (scene_has_made(self, status)) check_sums(self, self->made);
    drop(&self->made);
}

static void prepare_wide_sums(scene *self) {
    const ferry_host shape = ferry_dense1((double *)NULL, self->rows);
    if (!self->second) CHECK_OK(ferry_create(&self->second, &shape, NULL));
}

static ferry_status reduce_rows_into(scene *self) {
    return ferry_reduce_rows_into(self->second, self->array, FERRY_SUM, &self->options);
}

static void verify_sums_in(scene *self, ferry_status status) {
    if (!status) check_sums(self, self->second);
    drop(&self->second);
}

static ferry_status reduce_all(scene *self, const ferry_array *array) {
    int64_t sum = -1, expected = 0;
    const ferry_status status = ferry_reduce(&sum, array, FERRY_SUM, &self->options);
    for (int i = 0; i < self->rows; i++) expected += row_sum(self, i);
    CHECK(status || sum == (array == self->array ? expected : -expected));
    return status;
}

static ferry_status reduce(scene *self) {
    return reduce_all(self, self->array);
}

static ferry_status reduce_padded(scene *self) {
    return reduce_all(self, self->second);
}

static ferry_status print(scene *self) {
    char text[8192] = "";
    FILE *file = fmemopen(text, sizeof text - 1, "w");
    const ferry_status status = ferry_print(file, self->array, &self->options);
    fclose(file);
    CHECK(status || strstr(text, "269")); /* rows[2][1] */
    return status;
}

static void verify_unchanged(scene *self, ferry_status status) {
    (void)status;
    scene_check_array(self, self->array, OLD, 1);
}

static ferry_status double_batch(const ferry_batch *batch, void *user) {
    (void)user;
    return ferry_scale((ferry_array *)batch->array, batch->array, 2, batch->options);
}

/* Whatever the status, the outcome says truly which rows were written. */
static ferry_status for_batches(scene *self) {
    scene_write(self, self->landing, OLD);
    const ferry_host rows = scene_host(self, self->landing);
    const ferry_batch_job job = {
        .function = double_batch, .most_rows = self->rows / 4 + 1, .write_back = 1};
    ferry_progress outcome;
    const ferry_status status = ferry_for_batches(&outcome, &rows, &job, &self->options);
    CHECK(status || outcome.rows_done == self->rows);
    for (int i = 0; i < self->rows; i++) {
        const bool is_done = i < outcome.rows_done;
        if (!is_done && i < outcome.rows_done + outcome.rows_undefined) continue;
        for (int j = 0; j < self->lengths[i]; j++)
            CHECK_EQUAL(self->landing[i][j], scene_value(OLD, i, j) * (is_done ? 2 : 1));
    }
    return status;
}

static void verify_batches(scene *self, ferry_status status) {
    if (!status) scene_check_landing(self, OLD, 2);
    scene_write(self, self->landing, BLANK);
}

#if defined(FERRY_WITH_CUFFT) || defined(FERRY_WITH_FFTW)

static void prepare_reals(scene *self) {
    const ferry_host rows = scene_host(self, self->old_rows);
    const ferry_options reals = {.type = FERRY_FLOAT64, .layout = FERRY_FFT};
    if (!self->second) CHECK_OK(ferry_upload(&self->second, &rows, &reals));
}

static ferry_status fft(scene *self) {
    return ferry_fft(&self->made, self->second, 1, FERRY_FORWARD, &self->options);
}

static ferry_status fft_in_place(scene *self) {
    return ferry_fft(&self->made, self->second, 1, FERRY_IN_PLACE, &self->options);
}

/* The first bin of a row is its sum. */
static void verify_spectrum(scene *self, ferry_status status) {
    ferry_array *bins = NULL;
    if (scene_has_made(self, status)) CHECK_OK(ferry_download_new(&bins, self->made, NULL));
    for (int i = 0; bins && i < self->rows; i++)
        if (self->lengths[i])
            CHECK(fabs(*(double *)ferry_address2(ferry_shape_of(bins), i, 0) - row_sum(self, i)) <
                  1e-6);
    drop(&bins);
    drop(&self->made);
    drop(&self->second);
}

/* One row of ones, whose inverse is a single 1. */
static void prepare_ones(scene *self) {
    const ferry_host shape = ferry_dense1((double _Complex *)NULL, 12);
    if (!self->second) CHECK_OK(ferry_create(&self->second, &shape, &(ferry_options){.fill = 1}));
}

static ferry_status fft_into(scene *self) {
    return ferry_fft_into(self->second, self->second, 1, FERRY_INVERSE, &self->options);
}

static void verify_impulse(scene *self, ferry_status status) {
    double parts[24];
    CHECK_OK(ferry_memcpy(parts, ferry_values(self->second), sizeof parts, NULL));
    for (int i = 0; !status && i < COUNT(parts); i++) CHECK(fabs(parts[i] - (i == 0)) < 1e-12);
    drop(&self->second);
}

#endif

enum { ONLY_QUEUES = USES_ARRAY | NEVER_BLOCKS | LOADS_CODE | CAPTURES };

const trial compute_trials[] = {
    {"ferry_fill", ONLY_QUEUES, NULL, fill, verify_filled},
    {"ferry_fill_counting", ONLY_QUEUES, NULL, fill_counting, verify_counted},
    {"ferry_scale", ONLY_QUEUES, NULL, scale, verify_doubled},
    {"ferry_add", ONLY_QUEUES, NULL, add, verify_doubled},
    {"ferry_subtract", ONLY_QUEUES, prepare_padded_negative, subtract, verify_doubled},
    {"ferry_multiply", ONLY_QUEUES, prepare_two_a_row, multiply, verify_doubled},
    {"ferry_reduce_rows", USES_ARRAY | NEVER_BLOCKS | LOADS_CODE, NULL, reduce_rows, verify_sums},
    {"ferry_reduce_rows_into", ONLY_QUEUES, prepare_wide_sums, reduce_rows_into, verify_sums_in},
    {"ferry_reduce_rows_into, checking", USES_ARRAY, prepare_two_a_row, reduce_rows_into,
     verify_sums_in},
    {"ferry_reduce", USES_ARRAY, NULL, reduce, verify_unchanged},
    {"ferry_reduce, padded rows", USES_ARRAY, prepare_padded_negative, reduce_padded,
     verify_unchanged},
    {"ferry_print", USES_ARRAY | IS_SLOW, NULL, print, verify_unchanged},
    {"ferry_for_batches", IS_SLOW, NULL, for_batches, verify_batches},
#if defined(FERRY_WITH_CUFFT) || defined(FERRY_WITH_FFTW)
    {"ferry_fft", IS_SLOW, prepare_reals, fft, verify_spectrum},
    {"ferry_fft, in place", IS_SLOW, prepare_reals, fft_in_place, verify_spectrum},
    {"ferry_fft_into", IS_SLOW | LOADS_CODE | NEVER_BLOCKS | CAPTURES, prepare_ones, fft_into,
     verify_impulse},
#endif
    {0}};

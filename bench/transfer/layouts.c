/* Device layouts and conversions, each at about 256 MB. */
#include "race.h"

#include <string.h>

/* Reads some elements back, one at a time, from where ferry_row_of says they are. */
static void check_places(const race *self, const ferry_array *array) {
    const sample *rows = self->rows;
    const ferry_info info = ferry_info_of(array);
    for (uint64_t trial = 0; trial < 200; trial++) {
        const int64_t i = (int64_t)(bench_hash(trial) % (uint64_t)rows->rows);
        const int64_t j = (int64_t)(bench_hash(~trial) % (uint64_t)rows->lengths[i]);
        const char *expected = rows->data[i] + (size_t)j * rows->size;
        ferry_row row;
        BENCH_OK(ferry_row_of(&row, array, 1, &i));
        char found[16], converted[16];
        bare_copy(found, (char *)row.address + (size_t)(j * row.stride) * info.element.size,
                  info.element.size);
        if (self->options.type == FERRY_FLOAT32) {
            const float value = (float)*(const double *)expected;
            expected = memcpy(converted, &value, sizeof value);
        }
        BENCH_CHECK(memcmp(found, expected, info.element.size) == 0);
    }
}

static void time_layout(const char *name, const sample *rows, ferry_host host,
                        ferry_options options) {
    race settings = FORM;
    settings.rows = rows;
    settings.host = host;
    settings.options = options;
    settings.check = check_places;
    if (bench_case("layout: %s", name)) race_run(settings);
}

static void time_jagged_layouts(void) {
    sample rows = sample_make((recipe){.bytes = LARGE_BYTES, .shortest = 58, .longest = 1211});
    const ferry_host host = sample_host(&rows);
    time_layout("padded", &rows, host, (ferry_options){.layout = FERRY_PADDED, .fill = -1});
    time_layout("aligned rows", &rows, host, (ferry_options){.row_alignment = 128});
    time_layout("interleaved", &rows, host, (ferry_options){.layout = FERRY_INTERLEAVED});
    time_layout("32-bit offsets", &rows, host, (ferry_options){.offsets32 = 1});
    sample_free(&rows);

    rows = sample_make((recipe){.bytes = LARGE_BYTES, .shortest = 58, .longest = 1211, .size = 1});
    time_layout("padded bytes", &rows, sample_host(&rows), (ferry_options){.layout = FERRY_PADDED});
    sample_free(&rows);
}

static void time_rectangular_layouts(void) {
    enum { SIDE = 8000 };
    sample rows = sample_make((recipe){.rows = SIDE, .shortest = SIDE, .longest = SIDE});
    const ferry_host host = ferry_rows2((float **)rows.data, SIDE, SIDE);
    time_layout("column-major", &rows, host, (ferry_options){.layout = FERRY_COLUMN_MAJOR});
    time_layout("pitched", &rows, host, (ferry_options){.row_alignment = 512});
    time_layout("FFT padding", &rows, host, (ferry_options){.layout = FERRY_FFT});
    sample_free(&rows);
}

static void time_conversions(void) {
    sample rows = sample_make((recipe){
        .bytes = LARGE_BYTES, .shortest = 58, .longest = 1211, .size = 8, .value_bits = 31});
    time_layout("int64 to int32", &rows, sample_host(&rows), (ferry_options){.type = FERRY_INT32});
    /* Doubles that a float holds exactly, so that the round trip can be checked. */
#pragma omp parallel for
    for (int64_t i = 0; i < rows.rows; i++)
        for (int j = 0; j < rows.lengths[i]; j++)
            ((double *)rows.data[i])[j] =
                (float)(int32_t)bench_hash((uint64_t)(rows.offsets[i] + j));
    time_layout("double to float", &rows,
                ferry_jagged((double **)rows.data, rows.rows, rows.lengths),
                (ferry_options){.type = FERRY_FLOAT32});
    sample_free(&rows);
}

void time_layouts(void) {
    if (!bench_wants("layout: ")) return;
    time_jagged_layouts();
    time_rectangular_layouts();
    time_conversions();
}

/* The cookbook's device layouts, and its ways to use an array again. */
#include "expect.h"

#include <ferry/ops.h>

static int first[] = {1, 2, 3}, second[] = {4, 5, 6}, *rows[] = {first, second};

static void jagged_layouts(void) {
    const int lengths[] = {3, 1};
    const ferry_host host = ferry_jagged(rows, 2, lengths);
    ferry_array *a[5];
    /* [jagged_layouts] */
    /* The rows are 1 2 3 and 4. */
    ferry_options packed = FERRY_DEFAULTS;                       /* 1 2 3 4 */
    ferry_options padded = {.layout = FERRY_PADDED, .fill = -1}; /* 1 2 3 4 -1 -1 */
    ferry_options wide = {.width = 4};                           /* 1 2 3 0 4 0 0 0 */
    ferry_options aligned = {.row_alignment = 8};                /* 1 2 3 0 4 0 */
    ferry_options interleaved = {.layout = FERRY_INTERLEAVED};   /* 1 4 2 0 3 0 */
    /* [/jagged_layouts] */
    const ferry_options *all[] = {&packed, &padded, &wide, &aligned, &interleaved};
    for (int k = 0; k < 5; k++) check(ferry_upload(&a[k], &host, all[k]));
    EXPECT_AND_FREE(a[0], int, 1, 2, 3, 4);
    EXPECT_AND_FREE(a[1], int, 1, 2, 3, 4, -1, -1);
    EXPECT_AND_FREE(a[2], int, 1, 2, 3, 0, 4, 0, 0, 0);
    EXPECT_AND_FREE(a[3], int, 1, 2, 3, 0, 4, 0);
    EXPECT_AND_FREE(a[4], int, 1, 4, 2, 0, 3, 0);
}

static void pitch(void) {
    const struct cell { double values[6]; } cells[2] = {{{1}}, {{2}}};
    const ferry_host host = ferry_dense2(cells, 2, 1);
    ferry_array *a;
    /* [pitch] */
    check(ferry_upload(&a, &host, &(ferry_options){.row_alignment = 128}));
    size_t pitch_bytes = (size_t)ferry_info_of(a).leading_dimension * sizeof(struct cell);
    /* [/pitch] */
    CHECK_EQUAL(pitch_bytes, 384);
    EXPECT((char *)ferry_values(a) + pitch_bytes, double, 2);
    EXPECT_AND_FREE(a, double, 1);
}

static void blas(void) {
    float one[] = {1, 2, 3, 4, 5, 6}, two[] = {7, 8, 9, 10, 11, 12}, *matrices[] = {one, two};
    const int m = 2, n = 3, count = 2;
    ferry_array *a, *batch;
    /* [column_major] */
    ferry_host matrix = ferry_dense2(one, m, n);
    check(ferry_upload(&a, &matrix, &(ferry_options){.layout = FERRY_COLUMN_MAJOR}));
    int64_t lda = ferry_info_of(a).leading_dimension;
    /* [/column_major] */
    CHECK_EQUAL(lda, m);
    EXPECT_AND_FREE(a, float, 1, 4, 2, 5, 3, 6);

    /* [batched] */
    /* float **matrices, each one malloc of m * n */
    ferry_host host = ferry_split(ferry_rows2(matrices, count, m), n);
    check(ferry_upload(&batch, &host, &(ferry_options){.layout = FERRY_COLUMN_MAJOR}));
    float **table = ferry_pointer(batch, float, 2);     /* for cublasSgemmBatched */
    int64_t stride = ferry_info_of(batch).batch_stride; /* for cublasSgemmStridedBatched */
    /* [/batched] */
    float *values = ferry_values(batch);
    EXPECT(table, uintptr_t, (uintptr_t)values, (uintptr_t)(values + 6));
    CHECK_EQUAL(stride, 6);
    EXPECT_AND_FREE(batch, float, 1, 4, 2, 5, 3, 6, 7, 10, 8, 11, 9, 12);
}

static void other_layouts(void) {
    const double pixels[] = {1, 2, 3, 4, 5, 6};
    const ferry_host host = ferry_dense3(pixels, 1, 2, 3);
    ferry_array *a, *b, *c, *d;
    /* [other_layouts] */
    /* From [y][x][channel] on the host to one plane a channel. The subscripts keep their order. */
    check(ferry_upload(&a, &host, &(ferry_options){.layout = FERRY_PERMUTED, .order = {2, 0, 1}}));
    /* With room for an in-place real FFT. */
    check(ferry_upload(&b, &host, &(ferry_options){.layout = FERRY_FFT}));
    /* Doubles as half floats. */
    check(ferry_upload(&c, &host, &(ferry_options){.type = FERRY_FLOAT16}));
    /* From one array to another, without crossing the bus. */
    check(ferry_convert(&d, a, &(ferry_options){.layout = FERRY_PACKED, .type = FERRY_INT32}));
    /* [/other_layouts] */
    EXPECT_AND_FREE(a, double, 1, 4, 2, 5, 3, 6);
    EXPECT_AND_FREE(b, double, 1, 2, 3, 0, 4, 5, 6, 0);
    EXPECT_AND_FREE(c, uint16_t, 0x3C00, 0x4000, 0x4200);
    EXPECT_AND_FREE(d, int, 1, 2, 3, 4, 5, 6);
}

static void own_memory(void) {
    const int lengths[] = {3, 1}, n = 2;
    const ferry_host host = ferry_jagged(rows, n, lengths);
    ferry_array *owner = uploaded(&host, 4), *a, *wrapped;
    int *buffer = ferry_values(owner);
    const int64_t *device_offsets = ferry_offsets(owner, 1);
    test_write_device(buffer, (int[4]){0}, sizeof(int[4]));
    size_t bytes;
    /* [own_memory] */
    check(ferry_measure(&bytes, &host, NULL)); /* what `buffer` must hold */
    check(ferry_upload(&a, &host, &(ferry_options){.into = buffer, .into_bytes = bytes}));

    ferry_host on_device = ferry_csr(buffer, n, device_offsets);
    check(ferry_wrap(&wrapped, &on_device, NULL)); /* no copy */
    /* [/own_memory] */
    CHECK(bytes == sizeof(int[4]) && ferry_values(a) == buffer && ferry_values(wrapped) == buffer);
    EXPECT_AND_FREE(wrapped, int, 1, 2, 3, 4);
    EXPECT_AND_FREE(a, int, 1, 2, 3, 4);
    check(ferry_free(owner));
}

static void neighbour_lists(void) {
    int **neighbours = rows, count[] = {1, 2}, atoms = 2;
    ferry_array *a;
    /* [neighbours] */
    ferry_host lists = ferry_jagged(neighbours, atoms, count);
    ferry_options options = {.width = 2, .fill = -1};
    check(ferry_upload(&a, &lists, &options));
    /* [/neighbours] */
    EXPECT(ferry_values(a), int, 1, -1, 4, 5);
    count[0] = 3;
    count[1] = 1;
    /* [neighbours_again] */
    ferry_status status = ferry_refresh(a, &lists, NULL);
    if (status == FERRY_ERROR_CAPACITY) {
        options.width = 2 * ferry_last_needed();
        ferry_free(a);
        status = ferry_upload(&a, &lists, &options);
    }
    check(status);
    /* [/neighbours_again] */
    CHECK(ferry_pointer(a, int, 2));
    EXPECT_AND_FREE(a, int, 1, 2, 3, -1, -1, -1, 4, -1);
}

static void training_batches(void) {
    int *samples[] = {first, first, second, first}, features = 3, batch = 2, total = 4;
    ferry_array *a;
    const int64_t allocations = ferry_counters_of(NULL).allocations;
    /* [batches] */
    ferry_host shape = ferry_rows2(samples, batch, features);
    check(ferry_create(&a, &shape, NULL));
    for (int start = 0; start + batch <= total; start += batch) {
        ferry_host next = ferry_rows2(samples + start, batch, features);
        check(ferry_refresh(a, &next, NULL));
    }
    /* [/batches] */
    CHECK_EQUAL(ferry_counters_of(NULL).allocations, allocations + 1);
    EXPECT_AND_FREE(a, int, 4, 5, 6, 1, 2, 3);
}

static void time_steps(void) {
    int cells[][3] = {{0, 1, 2}, {3, 4, 5}, {6, 7, 8}};
    int *table[] = {cells[0] + 1, cells[1] + 1, cells[2] + 1}, **u = table + 1;
    const int n = 1, m = 1, steps = 3;
    ferry_array *now, *next;
    /* [steps] */
    ferry_host interior = ferry_rows2(u, n, m), whole = ferry_ghosts(interior, 1);
    check(ferry_upload(&now, &whole, NULL));
    check(ferry_convert(&next, now, NULL)); /* a copy, so both have the boundary values */
    for (int step = 0; step < steps; step++) {
        check(ferry_add(next, now, now, NULL)); /* or your own kernel */
        ferry_array *old = now;
        now = next;
        next = old;
    }
    check(ferry_download_part(&interior, now, NULL, NULL)); /* without the ghost cells */
    /* [/steps] */
    CHECK(u[0][0] == 32 && u[0][1] == 5);
    EXPECT_AND_FREE(now, int, 0, 8, 16);
    EXPECT_AND_FREE(next, int, 0, 4, 8);
}

static void halo(void) {
    double cells[] = {1, 2, 3, 4, 5, 6, 7, 8};
    const int nx = 2, ny = 2, nz = 2;
    const ferry_host whole = ferry_dense3(cells, nx, ny, nz);
    ferry_array *a = uploaded(&whole, 8);
    double message[4];
    memset(cells, 0, sizeof cells);
    /* [halo] */
    /* The face z = nz - 1 comes down into a buffer of its own... */
    ferry_host face = ferry_dense3(message, nx, ny, 1);
    check(ferry_download_part(&face, a, (int64_t[]){0, 0, nz - 1}, NULL));
    /* ...and a face of the host's grid goes up to the same place in the array. */
    ferry_host front = ferry_crop(ferry_dense3(cells, nx, ny, nz), 2, 0, 1);
    check(ferry_refresh_part(a, &front, NULL, NULL));
    /* [/halo] */
    CHECK(message[0] == 2 && message[1] == 4 && message[2] == 6 && message[3] == 8);
    EXPECT_AND_FREE(a, double, 0, 2, 0, 4, 0, 6, 0, 8);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    jagged_layouts();
    pitch();
    blas();
    other_layouts();
    own_memory();
    neighbour_lists();
    training_batches();
    time_steps();
    halo();
    return test_finish();
}

/* Data as simulation codes store it. */
#include "fixtures.h"

/* Molecular dynamics: new lengths every few steps, in padded storage with a table over it. */
static void neighbour_lists(void) {
    enum { ATOMS = 500, WIDTH = 48 };
    const ferry_options options = {.width = WIDTH, .fill = -1};
    ferry_array *array = NULL;
    int **table = NULL;
    const ferry_counters before = ferry_counters_of(NULL);
    for (uint64_t step = 0; step < 4; step++) {
        int_rows lists = rows_make(step, ATOMS, 0, step % 2 ? 10 : WIDTH);
        const ferry_host host = ferry_jagged(lists.data, ATOMS, lists.lengths);
        CHECK_OK(array ? ferry_refresh(array, &host, NULL) : ferry_upload(&array, &host, &options));
        if (!table) table = ferry_pointer(array, int, 2);
        int *padded = host_copy_of(ferry_values(array), sizeof(int[ATOMS][WIDTH]));
        for (int at = 0; at < ATOMS * WIDTH; at++) {
            const int i = at / WIDTH, j = at % WIDTH;
            CHECK_EQUAL(padded[at], j < lists.lengths[i] ? lists.data[i][j] : -1);
        }
        CHECK(device_pointer_at(table, 77) == (int *)ferry_values(array) + (ptrdiff_t)77 * WIDTH);

        lists.lengths[123] = WIDTH + 2;
        CHECK_FAILS(ferry_refresh(array, &host, NULL), FERRY_ERROR_CAPACITY,
                    "rows[123] has length 50, but the array has room for 48");
        CHECK(device_equals(ferry_values(array), padded, sizeof(int[ATOMS][WIDTH])));
        free(padded);
        rows_free(&lists);
    }
    CHECK_EQUAL(counters_since(NULL, before).allocations, 1);
    CHECK_OK(ferry_free(array));
}

enum { LEVELS = 6 };

static int64_t look_up(int axis, const int64_t *index, const void *entry, void *user) {
    const int *orbitals = user;
    (void)entry;
    return axis ? orbitals[(index[0] + index[axis - 1] + axis) % 5] : 4;
}

static int orbitals[] = {3, 1, 2, 4, 2};

/* Builds a tree whose elements count up from `*next`. */
static void *grow(int axis, int64_t *index, double *next) {
    const int64_t length = look_up(axis, index, NULL, orbitals);
    void *row = host_allocate(length, sizeof(double));
    for (index[axis] = 0; index[axis] < length; index[axis]++)
        if (axis == LEVELS - 1)
            ((double *)row)[index[axis]] = (*next)++;
        else
            ((void **)row)[index[axis]] = grow(axis + 1, index, next);
    return row;
}

static void check_and_free(void *row, int axis, int64_t *index, double *next) {
    for (index[axis] = 0; index[axis] < look_up(axis, index, NULL, orbitals); index[axis]++)
        if (axis == LEVELS - 1)
            CHECK(((double *)row)[index[axis]] == (*next)++);
        else
            check_and_free(((void **)row)[index[axis]], axis + 1, index, next);
    free(row);
}

static ferry_host describe_levels(double ******h) {
    const ferry_length_rule ask = ferry_length_callback(look_up, orbitals);
    return ferry_nested(h, ask, ask, ask, ask, ask, ask);
}

/* Electronic structure: six levels, with lengths from look-up tables. */
static void six_levels(void) {
    int64_t index[LEVELS];
    double count = 0, other = 1e6, next = 0;
    double ******h = grow(0, index, &count), ******blank = grow(0, index, &other);
    const ferry_host host = describe_levels(h), blank_host = describe_levels(blank);
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &host, NULL));
    CHECK_EQUAL(ferry_info_of(array).count, count);
    void *row = ferry_pointer(array, double, 6);
    for (int axis = 0; axis < LEVELS - 1; axis++) row = device_pointer_at(row, axis ? 0 : 3);
    CHECK(device_equals(row, h[3][0][0][0][0], sizeof(double)));
    CHECK_OK(ferry_download(&blank_host, array, NULL));
    check_and_free(blank, 0, index, &next);
    check_and_free(h, 0, index, &(double){0});
    CHECK(next == count && count > 100);
    CHECK_OK(ferry_free(array));
}

/* Finite differences: p[-1][-1] to p[ny + 2][nx + 2], each row in an allocation of just its size.
 */
static void biased_subscripts(void) {
    enum { NY = 5, NX = 7 };
    float **p = (float **)host_allocate(NY + 4, sizeof(float *)) + 1;
    for (int y = -1; y <= NY + 2; y++) {
        p[y] = (float *)host_allocate(NX + 4, sizeof(float)) + 1;
        for (int x = -1; x <= NX + 2; x++) p[y][x] = (float)(100 * y + x);
    }
    const ferry_host host = ferry_based(ferry_based(ferry_rows2(p, NY + 4, NX + 4), 0, -1), 1, -1);
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &host, NULL));
    for (int y = -1; y <= NY + 2; y++) {
        float *row = device_pointer_at(ferry_pointer(array, float, 2), y);
        CHECK(device_equals(row - 1, p[y] - 1, sizeof(float[NX + 4])));
        test_write_device(row + NX + 2, &(float){0.5F}, sizeof(float));
    }
    CHECK_OK(ferry_download(&host, array, NULL));
    for (int y = -1; y <= NY + 2; y++) {
        CHECK(p[y][-1] == (float)(100 * y - 1) && p[y][NX + 2] == 0.5F);
        free(p[y] - 1);
    }
    free(p - 1);
    CHECK_OK(ferry_free(array));
}

enum { NX = 9, NY = 12, NZ = 15, CELLS = NX * NY * NZ };

static void exchange_face(ferry_array *array, double *grid, int axis, int at) {
    const int extents[] = {NX, NY, NZ}, strides[] = {NY * NZ, NZ, 1};
    const ferry_host whole = ferry_dense3(grid, NX, NY, NZ), face = ferry_crop(whole, axis, at, 1);
    for (int cell = 0; cell < CELLS; cell++) grid[cell] = cell;
    CHECK_OK(ferry_refresh(array, &whole, NULL));
    memset(grid, 0, sizeof(double[CELLS]));

    const ferry_counters before = ferry_counters_of(NULL);
    CHECK_OK(ferry_download_part(&face, array, NULL, NULL));
    for (int cell = 0; cell < CELLS; cell++) {
        CHECK(grid[cell] == (cell / strides[axis] % extents[axis] == at ? cell : 0));
        grid[cell] = -1;
    }
    CHECK_OK(ferry_refresh_part(array, &face, NULL, NULL));
    const ferry_counters used = counters_since(NULL, before);
    CHECK(used.copies == 2 && used.allocations == 0);
    CHECK_EQUAL(used.bytes_sent, CELLS / extents[axis] * 8);
    CHECK_EQUAL(used.bytes_received, used.bytes_sent);

    test_read_device(grid, ferry_values(array), sizeof(double[CELLS]));
    for (int cell = 0; cell < CELLS; cell++)
        CHECK(grid[cell] == (cell / strides[axis] % extents[axis] == at ? -1 : cell));
}

/* Halo exchange: one packed copy each way, whichever face. */
static void faces_of_a_grid(void) {
    static double grid[CELLS];
    const ferry_host shape = ferry_dense3(grid, NX, NY, NZ);
    ferry_array *array;
    CHECK_OK(ferry_create(&array, &shape, NULL));
    for (int axis = 0; axis < 3; axis++) {
        exchange_face(array, grid, axis, 0);
        exchange_face(array, grid, axis, (int)shape.axes[axis].length.count - 1);
    }
    CHECK_OK(ferry_free(array));
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    neighbour_lists();
    six_levels();
    biased_subscripts();
    faces_of_a_grid();
    return test_finish();
}

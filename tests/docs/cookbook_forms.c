/* The cookbook's descriptions of host data. */
#include "expect.h"

static void rows_behind_pointers(void) {
    int first[] = {1, 2, 3}, second[] = {4, 5}, *rows[] = {first, second}, **planes[] = {rows};
    int lengths[] = {3, 1}, counts[] = {2}, *plane_lengths[] = {lengths}, n = 2, m = 2, p = 1;
    float points[][3] = {{1, 2, 3}, {4, 5, 6}}, (*paths[])[3] = {points + 1, points};
    const size_t steps[] = {1, 1};
    const char *words[] = {"a", "bc"};
    /* [pointers] */
    ferry_host jagged = ferry_jagged(rows, n, lengths); /* int **rows */
    ferry_host matrix = ferry_rows2(rows, n, m);        /* every row has m */
    ferry_host volume = ferry_rows3(planes, p, n, m);   /* int ***planes */
    ferry_host ragged = ferry_jagged3(planes, p, counts, plane_lengths);
    ferry_host tuples = ferry_tuples(paths, n, ferry_lengths(steps)); /* float (**paths)[3] */
    ferry_host text = ferry_strings(words, n);                        /* each with its NUL */
    /* [/pointers] */
    EXPECT_HOST(jagged, int, 1, 2, 3, 4);
    EXPECT_HOST(matrix, int, 1, 2, 4, 5);
    EXPECT_HOST(volume, int, 1, 2, 4, 5);
    EXPECT_HOST(ragged, int, 1, 2, 3, 4);
    EXPECT_HOST(tuples, float, 4, 5, 6, 1, 2, 3);
    EXPECT_HOST(text, char, 'a', 0, 'b', 'c', 0);
}

static void blocks(void) {
    const int block[] = {1, 2, 3, 4, 5, 6}, lengths[] = {1, 2}, offsets[] = {1, 1, 4}, n = 2, m = 3;
    /* [blocks] */
    ferry_host dense = ferry_dense2(block, n, m);            /* for int a[2][3], pass &a[0][0] */
    ferry_host partial = ferry_padded(block, n, m, lengths); /* row i uses lengths[i] of its m */
    ferry_host csr = ferry_csr(block, n, offsets);           /* n + 1 offsets */
    /* [/blocks] */
    EXPECT_HOST(dense, int, 1, 2, 3, 4, 5, 6);
    EXPECT_HOST(partial, int, 1, 4, 5);
    EXPECT_HOST(csr, int, 2, 3, 4);
}

static void rows_in_structs(void) {
    int values[] = {2, 7, 8, -1}, n = 1;
    struct list {
        size_t count;
        int *data;
    } lists[] = {{2, values}};
    struct span {
        int *begin, *end;
    } spans[] = {{values + 1, values + 4}};
    int *rows[] = {values};
    /* [other_lengths] */
    ferry_host counted = ferry_struct_rows(lists, n, data, count);  /* lists[i].data, .count */
    ferry_host ranges = ferry_spans(spans, n, begin, end);          /* spans[i].begin, .end */
    ferry_host headed = ferry_rows(rows, n, ferry_head_count(int)); /* rows[i][0] is the length */
    ferry_host ended = ferry_rows(rows, n, ferry_at_most(ferry_until(int, -1), 1000));
    /* [/other_lengths] */
    EXPECT_HOST(counted, int, 2, 7);
    EXPECT_HOST(ranges, int, 7, 8, -1);
    EXPECT_HOST(headed, int, 7, 8);
    EXPECT_HOST(ended, int, 2, 7, 8);
}

/* [callback] */
struct system {
    int atoms, *neighbours, *orbitals;
};

/* h[spin][atom][neighbour][row][column] */
static int64_t block_length(int axis, const int64_t *index, const void *entry, void *user) {
    const struct system *system = user;
    (void)entry;
    return axis == 2 ? system->neighbours[index[1]] : system->orbitals[index[1]];
}

static ferry_host describe_blocks(double *****h, struct system *system) {
    const ferry_length_rule ask = ferry_length_callback(block_length, system);
    return ferry_nested(h, ferry_fixed(2), ferry_fixed(system->atoms), ask, ask, ask);
}
/* [/callback] */

static void lengths_from_tables(void) {
    double up = 1, down = 2, *rows[] = {&up, &down}, **matrices[] = {rows, rows + 1};
    double ***atoms[] = {NULL, matrices, NULL, matrices + 1}, ****h[] = {atoms, atoms + 2};
    struct system system = {2, (int[]){0, 1}, (int[]){5, 1}};
    const ferry_host host = describe_blocks(h, &system);
    EXPECT_HOST(host, double, 1, 2);
}

static void lower_bounds(void) {
    /* With ny and nx of 0, the subscripts run from -1 to 2. */
    float cells[4][4] = {{1, 2, 3, 4}, {5, 6, 7, 8}, {0}, {0, 0, 0, 9}};
    float *table[] = {cells[0] + 1, cells[1] + 1, cells[2] + 1, cells[3] + 1}, **p = table + 1;
    const int ny = 0, nx = 0, n = 1, m = 1;
    /* [bounds] */
    /* p[-1][-1] to p[ny + 2][nx + 2] */
    ferry_host biased = ferry_based(ferry_based(ferry_rows2(p, ny + 4, nx + 4), 0, -1), 1, -1);
    /* p[-1][-1] to p[n][m]: one ghost cell at both ends of every axis */
    ferry_host haloed = ferry_ghosts(ferry_rows2(p, n, m), 1);
    /* [/bounds] */
    EXPECT_HOST(biased, float, 1, 2, 3, 4, 5, 6, 7, 8, 0, 0, 0, 0, 0, 0, 0, 9);
    EXPECT_HOST(haloed, float, 1, 2, 3, 5, 6, 7, 0, 0, 0);
}

static void sparse_rows(void) {
    struct node {
        int index;
        double value;
    } first[] = {{3, 0.5}, {8, 2}, {-1, 0}}, second[] = {{1, 4}, {-1, 0}}, *x[] = {first, second};
    const int n = 2;
    /* [sparse] */
    /* struct node { int index; double value; } **x, where a row ends at an index of -1 */
    ferry_host nodes = ferry_rows(x, n, ferry_until_field(struct node, index, -1));
    ferry_item csr[] = {{.host = ferry_field(nodes, struct node, index)},
                        {.host = ferry_field(nodes, struct node, value)}};
    check(ferry_upload_all(csr, 2, &(ferry_options){.offsets32 = 1}));
    const int32_t *row_offsets = ferry_offsets32(csr[0].array, 1);
    /* [/sparse] */
    EXPECT(row_offsets, int32_t, 0, 2, 3);
    EXPECT_AND_FREE(csr[0].array, int, 3, 8, 1);
    EXPECT_AND_FREE(csr[1].array, double, 0.5, 2, 4);
}

static void images(void) {
    const uint8_t pixels[] = {1, 2, 3, 99, 4, 5, 6, 99};
    const int64_t height = 2, width = 3, stride = 4, top = 1, left = 1, h = 1, w = 2;
    /* [images] */
    ferry_host image = ferry_strided(pixels, height, width, stride); /* the stride is in bytes */
    ferry_host window = ferry_crop(ferry_crop(image, 0, top, h), 1, left, w);
    ferry_host flipped = ferry_strided(pixels + (height - 1) * stride, height, width, -stride);
    /* [/images] */
    EXPECT_HOST(image, uint8_t, 1, 2, 3, 4, 5, 6);
    EXPECT_HOST(window, uint8_t, 5, 6);
    EXPECT_HOST(flipped, uint8_t, 4, 5, 6, 1, 2, 3);
}

static void any_strides(void) {
    const float data[] = {1, 2, 3, 4, 5, 6};
    const int64_t extent[] = {3, 1, 2, 1}, stride[] = {1, 3, 3, 6};
    /* [strides] */
    ferry_host host = {.root = data, .element = FERRY_ELEMENT(float), .rank = 4};
    for (int axis = 0; axis < 4; axis++) {
        host.axes[axis].length = ferry_fixed(extent[axis]);
        host.axes[axis].step_bytes = stride[axis] * (int64_t)sizeof(float);
    }
    /* [/strides] */
    EXPECT_HOST(host, float, 1, 4, 2, 5, 3, 6);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    rows_behind_pointers();
    blocks();
    rows_in_structs();
    lengths_from_tables();
    lower_bounds();
    sparse_rows();
    images();
    any_strides();
    return test_finish();
}

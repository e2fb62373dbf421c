/* The program that docs/many-arrays.md and docs/your-machine.md quote. */
#include "expect.h"

#include <ferry/ops.h>

static void a_batch(void) {
    int first[] = {1, 2, 3}, second[] = {4}, *tokens[] = {first, second}, lengths[] = {3, 1}, n = 2;
    float labels[] = {0.5F, 1.5F};
    /* [batch] */
    ferry_options padded = {.layout = FERRY_PADDED};
    ferry_item items[] = {{.host = ferry_jagged(tokens, n, lengths), .options = &padded},
                          {.host = ferry_dense1(labels, n)}};
    check(ferry_upload_all(items, 2, NULL));
    int *x = ferry_values(items[0].array);
    float *y = ferry_values(items[1].array);
    /* [/batch] */
    EXPECT(x, int, 1, 2, 3, 4, 0, 0);
    second[0] = 7;
    labels[1] = 2;
    /* [again] */
    check(ferry_refresh_all(items, 2, NULL));  /* new contents, in the same place */
    check(ferry_download_all(items, 2, NULL)); /* back into the host's data */
    /* [/again] */
    EXPECT(y, float, 0.5F, 2);
    EXPECT_AND_FREE(items[0].array, int, 1, 2, 3, 7);
    check(ferry_free(items[1].array));
}

static void images(void) {
    unsigned char wide[] = {1, 2, 3, 4, 5, 6}, small[] = {7, 8, 9}, *pictures[] = {wide, small};
    int heights[] = {1, 1}, widths[] = {2, 1}, n = 2;
    ferry_array *batch;
    /* [images] */
    ferry_host host = ferry_blocks(pictures, n, ferry_fixed(3), ferry_lengths(heights),
                                   ferry_lengths(widths)); /* unsigned char **pictures */
    check(ferry_upload(&batch, &host, &(ferry_options){.layout = FERRY_PADDED}));
    /* [/images] */
    EXPECT_AND_FREE(batch, unsigned char, 1, 2, 3, 4, 5, 6, 7, 0, 8, 0, 9, 0);
}

static void device_rows(void) {
    int values[] = {1, 2, 3}, lengths[] = {1, 2}, n = 2;
    ferry_array *pool = uploaded(&(ferry_host[]){ferry_dense1(values, 3)}[0], 3), *gathered;
    int *on_device = ferry_values(pool), *buffers[] = {on_device + 2, on_device};
    /* [device] */
    ferry_host rows = ferry_jagged(buffers, n, lengths); /* each from cudaMalloc */
    check(ferry_upload(&gathered, &rows, NULL));
    /* [/device] */
    EXPECT_AND_FREE(gathered, int, 3, 1, 2);
    check(ferry_free(pool));
}

static void pinned_steps(void) {
    int first[] = {1, 2}, second[] = {3}, *rows[] = {first, second}, lengths[] = {2, 1}, n = 2,
        steps = 2;
    const ferry_options in_stream = {0};
    /* [pinned] */
    ferry_item item = {.host = ferry_jagged(rows, n, lengths)};
    ferry_pinned *pinned;
    check(ferry_upload_all(&item, 1, NULL));
    check(ferry_pin(&pinned, &item, 1, NULL));
    for (int step = 0; step < steps; step++) {
        check(ferry_push(pinned, &in_stream));
        check(ferry_scale(item.array, item.array, 2, &in_stream)); /* or any kernel */
        check(ferry_pull(pinned, &in_stream));
        check(ferry_pin_wait(pinned, &in_stream)); /* the rows now hold the results */
    }
    check(ferry_unpin(pinned));
    /* [/pinned] */
    CHECK(first[1] == 8 && second[0] == 12);
    check(ferry_free(item.array));
}

static void pinned_halos(void) {
    const int n = 1, m = 2;
    double cells[3][4] = {{0}, {0, 1, 2, 0}}, messages[4] = {0};
    double *to_left = messages, *to_right = messages + 1, *from_left = messages + 2,
           *from_right = messages + 3;
    ferry_array *grid = uploaded(&(ferry_host[]){ferry_dense2(&cells[0][0], 3, 4)}[0], 12);
    ferry_pinned *outgoing, *incoming;
    /* [halos] */
    /* The first and last inner columns, as messages. The grid's ghost cells are at 0 and m + 1. */
    ferry_item edges[] = {
        {.host = ferry_dense2(to_left, n, 1), .array = grid, .origin = (int64_t[]){1, 1}},
        {.host = ferry_dense2(to_right, n, 1), .array = grid, .origin = (int64_t[]){1, m}}};
    ferry_item ghosts[] = {
        {.host = ferry_dense2(from_left, n, 1), .array = grid, .origin = (int64_t[]){1, 0}},
        {.host = ferry_dense2(from_right, n, 1), .array = grid, .origin = (int64_t[]){1, m + 1}}};
    check(ferry_pin(&outgoing, edges, 2, NULL));
    check(ferry_pin(&incoming, ghosts, 2, NULL));

    check(ferry_pull(outgoing, NULL)); /* each step: then send, receive, and push */
    /* [/halos] */
    *from_left = *to_right;
    *from_right = *to_left;
    check(ferry_push(incoming, NULL));
    check(ferry_unpin(outgoing));
    check(ferry_unpin(incoming));
    EXPECT_AND_FREE(grid, double, 0, 0, 0, 0, 2, 1, 2, 1, 0, 0, 0, 0);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    a_batch();
    images();
    device_rows();
    pinned_steps();
    pinned_halos();
    return test_finish();
}

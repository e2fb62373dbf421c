/* A fill reaches all of an array's padding, and neither its elements nor anyone else's memory. */
#include "fixtures.h"

static void check_slots(const void *device, const int *expected, int count) {
    int seen[32];
    test_read_device(seen, device, (size_t)count * sizeof *seen);
    for (int i = 0; i < count; i++) CHECK_EQUAL(seen[i], expected[i]);
}

static void padding_at_the_end_of_an_item(void) {
    int tokens[] = {1, 2, 3}, label = 7;
    const int expected[] = {1, 2, 3, -9, -9, -9};
    const ferry_options padded = {.width = 6, .fill = -9};
    ferry_item items[] = {{.host = ferry_dense2(tokens, 1, 3), .options = &padded},
                          {.host = ferry_dense1(tokens, 3), .options = &padded},
                          {.host = ferry_dense1(&label, 1)}};
    for (int is_refresh = 0; is_refresh < 2; is_refresh++) {
        CHECK_OK(is_refresh ? ferry_refresh_all(items, 3, NULL) : ferry_upload_all(items, 3, NULL));
        for (int k = 0; k < 2; k++) check_slots(ferry_values(items[k].array), expected, 6);
    }
    for (int k = 0; k < 3; k++) CHECK_OK(ferry_free(items[k].array));
}

/* In the host's order the elements are one block, which is copied before the stream fills. */
static void column_major_in_a_stream(void) {
    int matrix[] = {1, 2, 3, 4};
    const ferry_host fortran = ferry_block(matrix, 2, ((int64_t[]){2, 2}), ((int64_t[]){4, 8}));
    const ferry_options options = {
        .layout = FERRY_COLUMN_MAJOR, .width = 3, .fill = -9, .stream = stream_create()};
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &fortran, &options));
    stream_wait(options.stream);
    check_slots(ferry_values(array), (int[]){1, 2, 3, 4, -9, -9}, 6);
    CHECK_OK(ferry_free(array));
    stream_destroy(options.stream);
}

static void reset_of_wrapped_memory(void) {
    const int grid[] = {1, 2, 3, 4, 5, 6, 7, 8};
    const ferry_host whole = ferry_dense1(grid, 8), shape = ferry_dense2((int *)NULL, 2, 2);
    ferry_array *owner, *view;
    CHECK_OK(ferry_upload(&owner, &whole, NULL));
    int *values = ferry_values(owner);
    const ferry_host with_gaps[] = {ferry_strided(values, 2, 2, 16),
                                    ferry_strided(values + 2, 2, 2, -8)};
    for (int k = 0; k < COUNT_OF(with_gaps); k++) {
        CHECK_OK(ferry_wrap(&view, &with_gaps[k], NULL));
        CHECK_FAILS(ferry_reset(view, &shape, NULL), FERRY_ERROR_UNSUPPORTED, "use ferry_fill");
        CHECK_OK(ferry_free(view));
    }
    const ferry_host middle = ferry_dense2(values + 2, 2, 2);
    CHECK_OK(ferry_wrap(&view, &middle, NULL));
    CHECK_OK(ferry_reset(view, &shape, NULL));
    check_slots(values, (int[]){1, 2, 0, 0, 0, 0, 7, 8}, 8);
    CHECK_OK(ferry_free(view));
    CHECK_OK(ferry_free(owner));
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    padding_at_the_end_of_an_item();
    column_major_in_a_stream();
    reset_of_wrapped_memory();
    return test_finish();
}

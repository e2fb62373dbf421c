/* What a transfer must leave as it was: terminators, and everything after a value that does not
 * fit. */
#include "fixtures.h"

#include <ferry/ops.h>

/* Sets every byte of the array, terminators too, and brings it down. */
static void overwrite_and_download(const ferry_host *host, char byte, bool is_async) {
    ferry_array *array;
    ferry_task *task;
    CHECK_OK(ferry_upload(&array, host, NULL));
    const size_t bytes = ferry_info_of(array).value_bytes;
    char *filled = memset(host_allocate((int64_t)bytes, 1), byte, bytes);
    test_write_device(ferry_values(array), filled, bytes);
    CHECK_OK(is_async ? ferry_download_async(&task, host, array, NULL)
                      : ferry_download(host, array, NULL));
    if (is_async) CHECK_OK(ferry_wait(task));
    CHECK_OK(ferry_free(array));
    free(filled);
}

/* The strings lie back to back, so they could pass for one block. */
static void strings_keep_their_nuls(int count, int longest, bool is_async) {
    uint64_t seed = 1;
    char **strings = host_allocate(count, sizeof *strings),
         *block = host_allocate(count, (size_t)longest + 1);
    char *expected = host_allocate(count, (size_t)longest + 1);
    size_t used = 0;
    for (int i = 0; i < count; i++) {
        const size_t length = (size_t)test_between(&seed, 0, longest);
        strings[i] = memset(block + used, 'a', length);
        memset(expected + used, 'b', length);
        used += length + 1;
    }
    const ferry_host host = ferry_strings(strings, count);
    overwrite_and_download(&host, 'b', is_async);
    CHECK(!memcmp(block, expected, used));
    free(expected);
    free(block);
    free(strings);
}

typedef struct node {
    int index;
    double value;
} node;

static void sentinels_are_kept(void) {
    node first[] = {{1, 0}, {2, 0}, {-1, 9}}, second[] = {{-1, 8}}, *rows[] = {first, second};
    const ferry_host nodes =
        ferry_rows(rows, 2, ferry_keep_end(ferry_until_field(node, index, -1)));
    const ferry_host indices = ferry_field(nodes, node, index);
    overwrite_and_download(&indices, 1, false);
    CHECK(first[1].index == 0x01010101 && first[2].index == -1 && second[0].index == -1);
    overwrite_and_download(&nodes, 0, false);
    CHECK(first[1].index == 0 && first[2].index == -1 && first[2].value == 9 &&
          second[0].value == 8);

    /* A rule that counts past its sentinel. */
    int counted[] = {5, 6, -1, 7, 8}, *one[] = {counted};
    const ferry_host longer = ferry_rows(one, 1, ferry_scaled(ferry_until(int, -1), 1, 2));
    overwrite_and_download(&longer, 0, false);
    CHECK(!memcmp(counted, (int[]){0, 0, -1, 0, 8}, sizeof counted));
}

static void a_download_is_whole_or_nothing(int64_t count, ferry_layout layout) {
    int_rows rows = rows_make(2, count, 1, 40);
    const ferry_host host = rows_host(&rows),
                     tail = ferry_crop(host, 0, count / 2, count - count / 2);
    const ferry_host head = ferry_crop(host, 0, 0, count / 2);
    ferry_array *array;
    ferry_task *task;
    CHECK_OK(
        ferry_upload(&array, &host, &(ferry_options){.type = FERRY_FLOAT64, .layout = layout}));
    ferry_row last;
    CHECK_OK(ferry_row_of(&last, array, 1, (int64_t[]){count - 1}));
    test_write_device(last.address, &(double){0.5}, sizeof(double));
    rows_write(&rows, 1);
    CHECK_FAILS(ferry_download(&host, array, NULL), FERRY_ERROR_RANGE, "[0] does not fit int32");
    CHECK_FAILS(ferry_download_part(&tail, array, NULL, NULL), FERRY_ERROR_RANGE, "does not fit");
    CHECK_OK(ferry_download_async(&task, &host, array, NULL));
    CHECK_FAILS(ferry_wait(task), FERRY_ERROR_RANGE, "does not fit");
    CHECK(rows_hold(&rows, 1));
    CHECK_OK(ferry_download_part(&head, array, NULL, NULL));
    CHECK_EQUAL(rows.data[0][0], rows_value(0, 0, 0));
    CHECK_OK(ferry_free(array));
    rows_free(&rows);
}

static void a_refresh_is_whole_or_nothing(int64_t count) {
    int64_t *values = host_allocate(count, sizeof *values), sum = 0;
    const ferry_host host = ferry_dense1(values, count);
    ferry_array *array, *over;
    ferry_task *task;
    CHECK_OK(ferry_create(&array, &host, &(ferry_options){.type = FERRY_INT32, .fill = 1}));
    values[count - 1] = 1LL << 40;
    CHECK_FAILS(ferry_refresh(array, &host, NULL), FERRY_ERROR_RANGE, "does not fit int32");
    CHECK_FAILS(ferry_refresh_part(array, &host, NULL, NULL), FERRY_ERROR_RANGE, "does not fit");
    CHECK_OK(ferry_refresh_async(&task, array, &host, NULL));
    CHECK_FAILS(ferry_wait(task), FERRY_ERROR_RANGE, "does not fit");
    const ferry_options into = {
        .type = FERRY_INT32, .into = ferry_values(array), .into_bytes = (size_t)count * 4};
    CHECK_FAILS(ferry_upload(&over, &host, &into), FERRY_ERROR_RANGE, "does not fit");
    ferry_array *wide;
    CHECK_OK(ferry_upload(&wide, &host, NULL));
    CHECK_FAILS(ferry_convert(&over, wide, &into), FERRY_ERROR_RANGE, "does not fit");
    CHECK_OK(ferry_reduce(&sum, array, FERRY_SUM, NULL));
    CHECK_EQUAL(sum, count);
    CHECK_OK(ferry_free(wide));
    CHECK_OK(ferry_free(array));
    free(values);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    for (int is_async = 0; is_async < 2; is_async++) {
        strings_keep_their_nuls(2, 3, is_async);
        strings_keep_their_nuls(200000, 20, is_async);
        strings_keep_their_nuls(500, 9000, is_async);
    }
    sentinels_are_kept();
    for (int64_t count = 10; count <= 40000; count *= 4000) {
        a_download_is_whole_or_nothing(count, FERRY_PACKED);
        a_download_is_whole_or_nothing(count, FERRY_INTERLEAVED);
        a_refresh_is_whole_or_nothing(count * 10);
    }
    return test_finish();
}

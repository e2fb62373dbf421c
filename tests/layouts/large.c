/* More than 2^31 elements. The rows share one host buffer, so only the device needs the memory. */
#include "fixtures.h"

enum { ROWS = 2100, LENGTH = 1 << 20 };

static uint8_t buffer[LENGTH + 2 * ROWS], *rows[ROWS];
static int lengths[ROWS];

static void check_last_row(ferry_array *array, int64_t position) {
    static uint8_t back[LENGTH + ROWS];
    const int last = ROWS - 1;
    uint8_t *row = device_pointer_at(ferry_pointer(array, uint8_t, 2), last);
    CHECK(position > INT32_MAX && row == (uint8_t *)ferry_values(array) + position);
    CHECK(device_equals(row, rows[last], (size_t)lengths[last]));
    const ferry_host part = ferry_dense2(back, 1, lengths[last]);
    memset(back, 0, sizeof back);
    CHECK_OK(ferry_download_part(&part, array, (int64_t[]){last, 0}, NULL));
    CHECK(memcmp(back, rows[last], (size_t)lengths[last]) == 0);
}

static void carry(const ferry_host *host, int64_t total) {
    ferry_array *array, *padded;
    CHECK_OK(ferry_upload(&array, host, NULL));
    CHECK_EQUAL(ferry_shape_of(array).count, total);
    CHECK(device_equals(ferry_offsets(array, 1) + ROWS, &total, sizeof total));
    check_last_row(array, total - lengths[ROWS - 1]);
    CHECK_OK(ferry_convert(&padded, array, &(ferry_options){.layout = FERRY_PADDED}));
    check_last_row(padded, (int64_t)(ROWS - 1) * lengths[ROWS - 1]);
    CHECK_OK(ferry_free(padded));
    CHECK_OK(ferry_free(array));
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    uint64_t seed = 1;
    int64_t total = 0;
    for (size_t at = 0; at < sizeof buffer; at++) buffer[at] = (uint8_t)test_random(&seed);
    for (int i = 0; i < ROWS; i++) {
        rows[i] = buffer + i;
        total += lengths[i] = LENGTH + i;
    }
    const ferry_host host = ferry_jagged(rows, ROWS, lengths);
    size_t bytes;
    ferry_array *array;
    CHECK_OK(ferry_measure(&bytes, &host, NULL));
    CHECK_EQUAL(bytes, total);
    CHECK_FAILS(ferry_upload(&array, &host, &(ferry_options){.offsets32 = 1}), FERRY_ERROR_RANGE,
                "axis 1 has 2204213550 entries, too many for 32-bit offsets");
    if (test_backend_is("cuda")) carry(&host, total);
    return test_finish();
}

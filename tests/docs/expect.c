#include "expect.h"

void expect_bytes(const char *file, int line, const void *device, const void *expected,
                  size_t bytes) {
    unsigned char actual[256];
    CHECK(device && bytes <= sizeof actual);
    test_read_device(actual, device, bytes);
    for (size_t at = 0; at < bytes; at++)
        if (actual[at] != ((const unsigned char *)expected)[at])
            test_fail(file, line, "byte %zu on the device is wrong", at);
}

ferry_array *uploaded(const ferry_host *host, int64_t count) {
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, host, NULL));
    CHECK_EQUAL(ferry_info_of(array).count, count);
    return array;
}

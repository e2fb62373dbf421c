/* How the docs' snippets are checked. They stay as short as a reader wants them, and these look at
 * what they left on the device. */
#ifndef TESTS_DOCS_EXPECT_H
#define TESTS_DOCS_EXPECT_H

#include "check.h"

#ifdef __cplusplus
extern "C" {
#endif

void expect_bytes(const char *file, int line, const void *device, const void *expected,
                  size_t bytes);

/* Uploads, and checks the number of elements. */
ferry_array *uploaded(const ferry_host *host, int64_t count);

#ifdef __cplusplus
}
#endif

/* What the pages call `check`. */
#define check(call) CHECK_OK(call)

/* Device memory starts with these values of type T. */
#define EXPECT(device, T, ...)                                                                     \
    do {                                                                                           \
        const T expected[] = {__VA_ARGS__};                                                        \
        expect_bytes(__FILE__, __LINE__, device, expected, sizeof expected);                       \
    } while (0)

/* The array's values do, and it is then freed. */
#define EXPECT_AND_FREE(array, T, ...)                                                             \
    do {                                                                                           \
        ferry_array *checked = array;                                                              \
        EXPECT(ferry_values(checked), T, __VA_ARGS__);                                             \
        CHECK_OK(ferry_free(checked));                                                             \
    } while (0)

/* The description names these values and no others. */
#define EXPECT_HOST(host, T, ...)                                                                  \
    EXPECT_AND_FREE(uploaded(&(host), sizeof((T[]){__VA_ARGS__}) / sizeof(T)), T, __VA_ARGS__)

#endif

/* Data and checks that the interop tests share. */
#ifndef TESTS_INTEROP_SAMPLES_H
#define TESTS_INTEROP_SAMPLES_H

#include "check.h"

#include <ferry/interop.h>

/* Device memory holds exactly these values. */
#define CHECK_HOLDS(address, T, ...)                                                               \
    do {                                                                                           \
        const T expected_[] = {__VA_ARGS__};                                                       \
        T actual_[sizeof expected_ / sizeof(T)];                                                   \
        test_read_device(actual_, address, sizeof actual_);                                        \
        CHECK(memcmp((char *)actual_, (const char *)expected_, sizeof actual_) == 0);              \
    } while (0)

static inline ferry_array *upload_sample(ferry_host host, const ferry_options *options) {
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &host, options));
    return array;
}

/* {1, 2, 3}, {}, {4, 5} */
static inline ferry_array *upload_three_rows(const ferry_options *options) {
    int first[] = {1, 2, 3}, last[] = {4, 5}, *rows[] = {first, NULL, last}, lengths[] = {3, 0, 2};
    return upload_sample(ferry_jagged(rows, 3, lengths), options);
}

/* {"one", ""}, {}, {"three"} */
static inline ferry_array *upload_sentences(const ferry_options *options) {
    const char *first[] = {"one", ""}, *last[] = {"three"}, **sentences[] = {first, NULL, last};
    const int counts[] = {2, 0, 1};
    const ferry_host host = ferry_nested(sentences, ferry_fixed(3), ferry_lengths(counts),
                                         ferry_keep_end(ferry_until(char, 0)));
    return upload_sample(host, options);
}

#endif

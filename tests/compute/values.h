/* Elements as long double, which holds every one of them exactly. */
#ifndef TESTS_OPS_VALUES_H
#define TESTS_OPS_VALUES_H

#include "sample.h"

/* clang-format off */
#define NUMERIC_TYPES(X)                                                                           \
    X(FERRY_INT8, int8_t) X(FERRY_INT16, int16_t) X(FERRY_INT32, int32_t) X(FERRY_INT64, int64_t)  \
    X(FERRY_UINT8, uint8_t) X(FERRY_UINT16, uint16_t) X(FERRY_UINT32, uint32_t)                    \
    X(FERRY_UINT64, uint64_t) X(FERRY_FLOAT32, float) X(FERRY_FLOAT64, double)
/* clang-format on */
#define TYPE_IN_LIST(type, T) type,
static const ferry_type numeric_types[] = {NUMERIC_TYPES(TYPE_IN_LIST)};
enum { NUMERIC_TYPE_COUNT = sizeof numeric_types / sizeof *numeric_types };

static inline bool is_real(ferry_type type) {
    return type == FERRY_FLOAT32 || type == FERRY_FLOAT64;
}

static inline long double value_at(const sample *data, int64_t at) {
#define READ_VALUE(type, T)                                                                        \
    case type: return ((const T *)(const void *)data->values)[at];
    switch (data->host.element.type) {
        NUMERIC_TYPES(READ_VALUE)
    default: abort();
    }
}

/* Integers get their whole range. Floats get eighths, whose sums and products are exact. */
static inline sample random_sample(const sample_plan *plan, int rank, ferry_type type,
                                   uint64_t seed) {
    const sample data = sample_make(plan, rank, type);
    for (int64_t at = 0; at < data.count; at++) {
        const uint64_t bits = test_random(&seed);
        const double eighths = (double)(bits % 2001) / 8 - 125;
#define WRITE_VALUE(type, T)                                                                       \
    case type: ((T *)(void *)data.values)[at] = is_real(type) ? (T)eighths : (T)bits; break;
        switch (type) {
            NUMERIC_TYPES(WRITE_VALUE)
        default: abort();
        }
    }
    return data;
}

/* An integer modulo 2^64. */
static inline uint64_t bits_of(long double value) {
    return value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
}

#endif

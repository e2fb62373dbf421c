/* The element types that the operations take. */
#ifndef COMPUTE_NUMBERS_H
#define COMPUTE_NUMBERS_H

#include "backend/rules/convert.h"

/* A value of any of them, widened. Which member holds it is known from elsewhere. */
typedef union number {
    uint64_t whole; /* in two's complement */
    double real;
} number;

FOLDED number whole_number(uint64_t value) {
    number made;
    made.whole = value;
    return made;
}

FOLDED number real_number(double value) {
    number made;
    made.real = value;
    return made;
}

FOLDED bool type_is_real(ferry_type type) {
    return type == FERRY_FLOAT32 || type == FERRY_FLOAT64;
}

FOLDED int number_bytes(ferry_type type) {
    return type == FERRY_FLOAT32 ? 4 : type == FERRY_FLOAT64 ? 8 : integer_bytes(type);
}

FOLDED number load_number(const void *from, ferry_type type) {
    return type_is_real(type) ? real_number(load_real(from, type))
                              : whole_number((uint64_t)load_integer(from, type));
}

/* An integer wraps round, and a float is rounded. */
FOLDED void store_number(void *to, ferry_type type, number value) {
    if (type == FERRY_FLOAT32)
        STORE_AS(float, to, value.real);
    else
        store_unsigned(to, number_bytes(type), value.whole);
}

/* The types that add and multiply differently, and the others: signed integers wrap as unsigned
 * ones do. A switch with a case for each lets a FOLDED function see its type as a constant. */
#define ARITHMETIC_TYPES(X)                                                                        \
    X(FERRY_UINT8) X(FERRY_UINT16) X(FERRY_UINT32) X(FERRY_UINT64) X(FERRY_FLOAT32) X(FERRY_FLOAT64)
#define SIGNED_TYPES(X) X(FERRY_INT8) X(FERRY_INT16) X(FERRY_INT32) X(FERRY_INT64)

#endif

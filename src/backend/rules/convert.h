/* Converts one number between element types. */
#ifndef BACKEND_RULES_CONVERT_H
#define BACKEND_RULES_CONVERT_H

#include "base/integer.h"

/* float16 and bfloat16 differ only in how they share 15 bits between exponent and fraction. */
FOLDED int fraction_bits_of(ferry_type type) {
    return type == FERRY_FLOAT16 ? 10 : 7;
}

FOLDED double double_from_bits(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

FERRY_INLINE double short_float_to_double(uint16_t bits, int fraction_bits) {
    const int top_exponent = 0x7fff >> fraction_bits, bias = top_exponent / 2;
    const int exponent = (bits & 0x7fff) >> fraction_bits;
    const uint64_t sign = (uint64_t)(bits >> 15) << 63;
    const uint64_t fraction = bits & ((1U << fraction_bits) - 1);
    if (exponent == 0) {
        uint64_t unit = (uint64_t)(1023 + 1 - bias - fraction_bits) << 52;
        return (double)fraction * double_from_bits(sign | unit);
    }
    const uint64_t wide = exponent == top_exponent ? 0x7ff : (uint64_t)(exponent - bias + 1023);
    return double_from_bits(sign | wide << 52 | fraction << (52 - fraction_bits));
}

/* Rounds once, to nearest even. */
FERRY_INLINE uint16_t double_to_short_float(double value, int fraction_bits) {
    const int top_exponent = 0x7fff >> fraction_bits, bias = top_exponent / 2;
    const uint64_t infinity = (uint64_t)top_exponent << fraction_bits, one = (uint64_t)1 << 52;
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    const uint64_t sign = bits >> 63 << 15;
    if (value != value) return (uint16_t)(sign | infinity | 1U << (fraction_bits - 1));

    const int64_t exponent = (int64_t)(bits >> 52 & 0x7ff) - 1023 + bias;
    const int64_t shift = 52 - fraction_bits + max64(0, 1 - exponent);
    if (shift > 54) return (uint16_t)sign;
    const uint64_t significand = (bits & (one - 1)) | one;
    const uint64_t odd = significand >> shift & 1;
    const uint64_t rounded = (significand + ((uint64_t)1 << (shift - 1)) - 1 + odd) >> shift;
    /* The leading bit of a normal number carries into the exponent, hence exponent - 1. */
    const uint64_t magnitude = ((uint64_t)max64(0, exponent - 1) << fraction_bits) + rounded;
    return (uint16_t)(sign | (magnitude < infinity ? magnitude : infinity));
}

FOLDED bool type_is_whole(ferry_type type) {
    return type_is_integer(type) || type == FERRY_BOOL;
}

FOLDED double load_real(const void *from, ferry_type type) {
    if (type == FERRY_FLOAT64) return LOAD_AS(double, from);
    if (type == FERRY_FLOAT32) return LOAD_AS(float, from);
    return short_float_to_double(LOAD_AS(uint16_t, from), fraction_bits_of(type));
}

FOLDED void store_real(void *to, ferry_type type, double value) {
    if (type == FERRY_FLOAT64)
        STORE_AS(double, to, value);
    else if (type == FERRY_FLOAT32)
        STORE_AS(float, to, value);
    else
        STORE_AS(uint16_t, to, double_to_short_float(value, fraction_bits_of(type)));
}

/* The largest value of an integer or bool type. */
FOLDED uint64_t whole_maximum(ferry_type type) {
    if (type == FERRY_BOOL) return 1;
    return UINT64_MAX >> (64 - 8 * integer_bytes(type) + type_is_signed(type));
}

/* Folds the bits that a double may lack into one that it has, so that converting through it to a
 * shorter float still rounds only once. */
FOLDED uint64_t with_sticky_bit(uint64_t magnitude) {
    const uint64_t low = 0x7ff;
    return magnitude >> 53 ? (magnitude | ((magnitude & low) + low)) & ~low : magnitude;
}

/* `bits` is the value in two's complement. */
FOLDED bool store_whole(void *to, ferry_type type, uint64_t bits, bool negative) {
    if (!type_is_whole(type)) {
        uint64_t magnitude = negative ? 0 - bits : bits;
        if (type != FERRY_FLOAT64) magnitude = with_sticky_bit(magnitude);
        store_real(to, type, negative ? -(double)magnitude : (double)magnitude);
        return true;
    }
    store_unsigned(to, type == FERRY_BOOL ? 1 : integer_bytes(type), bits);
    return negative ? type_is_signed(type) && ~bits <= whole_maximum(type)
                    : bits <= whole_maximum(type);
}

/* Returns false if an integer type cannot hold the value exactly. Complex types go only to each
 * other. */
FOLDED bool convert_number(void *to, ferry_type to_type, const void *from, ferry_type from_type) {
    if (from_type == FERRY_COMPLEX128) {
        for (int part = 0; part < 2; part++)
            STORE_AS(float, (float *)to + part, LOAD_AS(double, (const double *)from + part));
        return true;
    }
    if (from_type == FERRY_COMPLEX64) {
        for (int part = 0; part < 2; part++)
            STORE_AS(double, (double *)to + part, LOAD_AS(float, (const float *)from + part));
        return true;
    }
    if (type_is_whole(from_type)) {
        int64_t value = load_integer(from, from_type == FERRY_BOOL ? FERRY_UINT8 : from_type);
        return store_whole(to, to_type, (uint64_t)value, type_is_signed(from_type) && value < 0);
    }
    const double value = load_real(from, from_type);
    if (!type_is_whole(to_type)) {
        store_real(to, to_type, value);
        return true;
    }
    if (!(value >= -0x1p63 && value < 0x1p64)) return false;
    const uint64_t bits = value < 0 ? (uint64_t)(int64_t)value : (uint64_t)value;
    return (value < 0 ? (double)(int64_t)bits : (double)bits) == value &&
           store_whole(to, to_type, bits, value < 0);
}

/* Whether convert_number can return false between two different types. */
FOLDED bool conversion_can_fail(ferry_type to, ferry_type from) {
    if (!type_is_whole(to)) return false;
    return !type_is_whole(from) || whole_maximum(from) > whole_maximum(to) ||
           (type_is_signed(from) && !type_is_signed(to));
}

#endif

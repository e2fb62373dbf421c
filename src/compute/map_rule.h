/* The rule of the element-by-element operations. An item is one element of the result. */
#ifndef COMPUTE_MAP_RULE_H
#define COMPUTE_MAP_RULE_H

#include "compute/numbers.h"
#include "compute/rows.h"

#include <ferry/kernel.h>

#define MAP_OPERATIONS(X)                                                                          \
    X(MAP_FILL) X(MAP_COUNT) X(MAP_SCALE) X(MAP_ADD) X(MAP_SUBTRACT) X(MAP_MULTIPLY)
#define MAP_ENUMERATOR(name) name,
typedef enum map_operation { MAP_OPERATIONS(MAP_ENUMERATOR) } map_operation;

/* All that the rule itself reads, apart from positions. */
typedef struct map_operands {
    char *result;
    const char *a, *b;
    uint64_t element; /* the fill or the factor, as the bytes of an element */
    number first, step;
} map_operands;

/* The three shapes have the same lengths. One value a row is a `b` with strides of 0, and a
 * counting fill counts the positions of an `a` that has no values. */
typedef struct map_job {
    ferry_shape result, a, b;
    bool b_is_one_a_row; /* so that b.values[r] serves all of row r of the last axis */
    map_operation operation;
    ferry_type type; /* one of ARITHMETIC_TYPES */
    map_operands operands;
    ferry_pace_ pace;
} map_job;

FOLDED bool map_reads_a(map_operation operation) {
    return operation >= MAP_SCALE;
}

FOLDED bool map_reads_b(map_operation operation) {
    return operation >= MAP_ADD;
}

FOLDED number map_count(const map_operands *operands, ferry_type type, int64_t ordinal) {
    if (!type_is_real(type))
        return whole_number(operands->first.whole + operands->step.whole * (uint64_t)ordinal);
#ifdef __CUDA_ARCH__
    /* Not fused with the addition, which would round otherwise than the host does. */
    const double distance = __dmul_rn(operands->step.real, (double)ordinal);
#else
    const double distance = operands->step.real * (double)ordinal;
#endif
    return real_number(operands->first.real + distance);
}

#define MAP_ARITHMETIC(operation, x, y)                                                            \
    ((operation) == MAP_ADD ? (x) + (y) : (operation) == MAP_SUBTRACT ? (x) - (y) : (x) * (y))

/* `a` and `b` are read only if the operation has them. */
FOLDED void map_element(const map_operands *operands, map_operation operation, ferry_type type,
                        void *result, const void *a, const void *b, int64_t a_position) {
    const int bytes = number_bytes(type);
    if (operation == MAP_SCALE) b = &operands->element;
    if (operation == MAP_FILL)
        store_unsigned(result, bytes, load_unsigned(&operands->element, bytes));
    else if (operation == MAP_COUNT)
        store_number(result, type, map_count(operands, type, a_position));
    else if (type == FERRY_FLOAT32)
        STORE_AS(float, result, MAP_ARITHMETIC(operation, LOAD_AS(float, a), LOAD_AS(float, b)));
    else if (type == FERRY_FLOAT64)
        STORE_AS(double, result, MAP_ARITHMETIC(operation, LOAD_AS(double, a), LOAD_AS(double, b)));
    else
        store_unsigned(result, bytes,
                       MAP_ARITHMETIC(operation, load_unsigned(a, bytes), load_unsigned(b, bytes)));
}

/* map_element, at positions in the three arrays. */
FOLDED void map_at(const map_operands *operands, map_operation operation, ferry_type type,
                   int64_t result, int64_t a, int64_t b) {
    const int bytes = number_bytes(type);
    map_element(operands, operation, type, operands->result + result * bytes,
                map_reads_a(operation) ? operands->a + a * bytes : NULL,
                map_reads_b(operation) ? operands->b + b * bytes : NULL, a);
}

#endif

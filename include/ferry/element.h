/* Element types, and how the builders read them from their arguments. Part of <ferry/ferry.h>. */
#ifndef FERRY_ELEMENT_H
#define FERRY_ELEMENT_H

#include <stddef.h>
#include <stdint.h>

#define FERRY_MAX_RANK 8

#define FERRY_API __attribute__((visibility("default")))

/* Marks a header function that both kernels and host code call. */
#ifdef __CUDACC__
#define FERRY_INLINE static inline __host__ __device__
#else
#define FERRY_INLINE static inline
#endif

/* An all-default struct, with no warning in C or C++: ferry_options options = FERRY_DEFAULTS; */
/* clang-format off */
#ifdef __cplusplus
#define FERRY_DEFAULTS {}
#else
#define FERRY_DEFAULTS {0}
#endif
/* clang-format on */

typedef enum ferry_type {
    FERRY_OPAQUE, /* any plain struct: moved bit for bit, never converted */
    FERRY_INT8,
    FERRY_INT16,
    FERRY_INT32,
    FERRY_INT64,
    FERRY_UINT8,
    FERRY_UINT16,
    FERRY_UINT32,
    FERRY_UINT64,
    FERRY_BOOL,
    FERRY_FLOAT16,
    FERRY_BFLOAT16,
    FERRY_FLOAT32,
    FERRY_FLOAT64,
    FERRY_COMPLEX64, /* float _Complex, std::complex<float>, cufftComplex */
    FERRY_COMPLEX128
} ferry_type;

typedef struct ferry_element {
    size_t size;
    size_t alignment;
    ferry_type type;
} ferry_element;

static inline ferry_element ferry_make_element(size_t size, size_t alignment, ferry_type type) {
    ferry_element element = {size, alignment, type};
    return element;
}

#include "detail/deduce.h"

/* The ferry_element of a C type: FERRY_ELEMENT(double), FERRY_ELEMENT(struct particle). */
#define FERRY_ELEMENT(T) FERRY_ELEMENT_OF_(*(__typeof__(T) *)0)

#ifdef __cplusplus
extern "C" {
#endif

/* The element of a numeric type. Its size is 0 for FERRY_OPAQUE and for values out of range. */
FERRY_API ferry_element ferry_element_of(ferry_type type);

/* "int32", "float64", "opaque", ... The string is static. */
FERRY_API const char *ferry_type_name(ferry_type type);

#ifdef __cplusplus
}
#endif

#endif

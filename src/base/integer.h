/* Integer helpers that host code and kernels share. */
#ifndef BASE_INTEGER_H
#define BASE_INTEGER_H

#include <ferry/element.h>
#include <stdbool.h>
#include <string.h>

/* Always inlined, so that constant arguments fold and the caller's instruction set applies. */
#define FOLDED FERRY_INLINE __attribute__((always_inline))

enum { KIB = 1024, MIB = 1024 * KIB, CACHE_LINE = 64, DEVICE_ALIGNMENT = 256 };

/* No count or byte size may pass this, which leaves room to add and scale them without checks. */
#define SIZE_LIMIT ((int64_t)1 << 48)

FOLDED int64_t min64(int64_t a, int64_t b) {
    return a < b ? a : b;
}

FOLDED int64_t max64(int64_t a, int64_t b) {
    return a > b ? a : b;
}

FOLDED int64_t clamp64(int64_t value, int64_t low, int64_t high) {
    return min64(max64(value, low), high);
}

FOLDED int64_t abs64(int64_t value) {
    return value < 0 ? -value : value;
}

/* 0 for 0. */
static inline int64_t power_of_two_at_most(int64_t value) {
    return value ? (int64_t)1 << (63 - __builtin_clzll((uint64_t)value)) : 0;
}

FOLDED int64_t divide_up(int64_t value, int64_t divisor) {
    return (value + divisor - 1) / divisor;
}

FOLDED int64_t round_up(int64_t value, int64_t multiple) {
    return divide_up(value, multiple) * multiple;
}

FOLDED bool is_power_of_two(uint64_t value) {
    return value && !(value & (value - 1));
}

/* The largest power of two, up to `most`, that divides `value`. */
FOLDED int64_t power_of_two_in(uint64_t value, uint64_t most) {
    value |= most;
    return (int64_t)(value & (0 - value));
}

/* Bytes (1, 2, 4 or 8) that hold `value`. */
FOLDED int bytes_to_hold(uint64_t value) {
    return value <= UINT8_MAX ? 1 : value <= UINT16_MAX ? 2 : value <= UINT32_MAX ? 4 : 8;
}

/* Host data may be unaligned and of any type, so it goes through memcpy. Device data is aligned,
 * and there memcpy would move a byte at a time. */
#ifdef __CUDA_ARCH__
#define LOAD_AS(T, address) (*(const T *)(address))
#define STORE_AS(T, address, value) (*(T *)(address) = (T)(value))
#else
#define LOAD_AS(T, address)                                                                        \
    __extension__({                                                                                \
        T loaded_;                                                                                 \
        memcpy(&loaded_, address, sizeof loaded_);                                                 \
        loaded_;                                                                                   \
    })
#define STORE_AS(T, address, value)                                                                \
    __extension__({                                                                                \
        T stored_ = (T)(value);                                                                    \
        (void)memcpy(address, &stored_, sizeof stored_);                                           \
    })
#endif

FOLDED uint64_t load_unsigned(const void *address, int bytes) {
    switch (bytes) {
    case 1: return LOAD_AS(uint8_t, address);
    case 2: return LOAD_AS(uint16_t, address);
    case 4: return LOAD_AS(uint32_t, address);
    default: return LOAD_AS(uint64_t, address);
    }
}

FOLDED int64_t load_signed(const void *address, int bytes) {
    switch (bytes) {
    case 1: return LOAD_AS(int8_t, address);
    case 2: return LOAD_AS(int16_t, address);
    case 4: return LOAD_AS(int32_t, address);
    default: return LOAD_AS(int64_t, address);
    }
}

FOLDED void store_unsigned(void *address, int bytes, uint64_t value) {
    switch (bytes) {
    case 1: STORE_AS(uint8_t, address, value); break;
    case 2: STORE_AS(uint16_t, address, value); break;
    case 4: STORE_AS(uint32_t, address, value); break;
    default: STORE_AS(uint64_t, address, value);
    }
}

FOLDED bool type_is_integer(ferry_type type) {
    return type >= FERRY_INT8 && type <= FERRY_UINT64;
}

FOLDED bool type_is_signed(ferry_type type) {
    return type >= FERRY_INT8 && type <= FERRY_INT64;
}

FOLDED bool type_is_complex(ferry_type type) {
    return type == FERRY_COMPLEX64 || type == FERRY_COMPLEX128;
}

FOLDED int integer_bytes(ferry_type type) {
    return 1 << ((type - FERRY_INT8) & 3);
}

/* A uint64_t past INT64_MAX comes out negative. */
FOLDED int64_t load_integer(const void *address, ferry_type type) {
    return type_is_signed(type) ? load_signed(address, integer_bytes(type))
                                : (int64_t)load_unsigned(address, integer_bytes(type));
}

/* Addresses are integers wherever a lower bound may put them outside their object. */
FOLDED char *address_plus(const void *address, int64_t bytes) {
    return (char *)((uintptr_t)address + (uintptr_t)bytes);
}

/* Pointer tables are read straight through, but in bursts that the hardware does not follow. */
static inline void prefetch_table(const char *entry) {
    enum { AHEAD_BYTES = 8192 };
    __builtin_prefetch(address_plus(entry, AHEAD_BYTES), 0, 2);
}

/* The product of two sizes, or SIZE_LIMIT + 1 if it is larger than SIZE_LIMIT. */
static inline int64_t size_product(int64_t a, int64_t b) {
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) || product > SIZE_LIMIT ? SIZE_LIMIT + 1
                                                                          : product;
}

#endif

/* Numeric conversion, against arithmetic in long double, which holds every value of every type. */
#include "fixtures.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

_Static_assert(LDBL_MANT_DIG >= 64, "the reference needs a long double that holds any int64_t");

enum { PATTERNS = 1 << 16, SIGN = 0x8000 };

/* Each magnitude of float16 and of bfloat16, rising. Infinity's place has the next power of two,
 * which is what rounding measures against. */
static long double magnitudes[2][SIGN];

static int infinity_of(ferry_type type) {
    return type == FERRY_FLOAT16 ? 0x7c00 : 0x7f80;
}

static void list_magnitudes(ferry_type type, int steps_a_binade, long double step) {
    long double *list = magnitudes[type - FERRY_FLOAT16];
    for (int bits = 1; bits <= infinity_of(type); bits++) {
        list[bits] = list[bits - 1] + step;
        if (bits % steps_a_binade == 0 && bits > steps_a_binade) step *= 2;
    }
}

static uint16_t nearest_short_float(long double value, ferry_type type) {
    const long double *list = magnitudes[type - FERRY_FLOAT16], size = fabsl(value);
    if (isnan(value)) return 0x7fff;
    int below = 0, above = infinity_of(type);
    while (above - below > 1)
        *(list[(below + above) / 2] <= size ? &below : &above) = (below + above) / 2;
    const long double middle = (list[below] + list[above]) / 2;
    const int bits = size < middle || (size == middle && below % 2 == 0) ? below : above;
    return (uint16_t)(bits | (signbit(value) ? SIGN : 0));
}

static long double short_float_value(uint16_t bits, ferry_type type) {
    const int size = bits & (SIGN - 1), infinity = infinity_of(type);
    const long double value = size > infinity    ? NAN
                              : size == infinity ? INFINITY
                                                 : magnitudes[type - FERRY_FLOAT16][size];
    return bits & SIGN ? -value : value;
}

static int bits_of(ferry_type type) {
    return 8 * (int)ferry_element_of(type).size;
}

static long double load(const void *values, int64_t at, ferry_type type) {
    uint64_t bits = 0;
    if (type == FERRY_FLOAT64) return ((const double *)values)[at];
    if (type == FERRY_FLOAT32) return ((const float *)values)[at];
    memcpy(&bits, (const char *)values + at * bits_of(type) / 8, (size_t)bits_of(type) / 8);
    if (type > FERRY_BOOL) return short_float_value((uint16_t)bits, type);
    const bool is_negative = type <= FERRY_INT64 && bits >> (bits_of(type) - 1);
    return (long double)bits - (is_negative ? ldexpl(1, bits_of(type)) : 0);
}

static bool fits(long double value, ferry_type type) {
    if (type > FERRY_BOOL) return true;
    const bool is_signed = type <= FERRY_INT64;
    const long double limit = ldexpl(1, type == FERRY_BOOL ? 1 : bits_of(type) - is_signed);
    return value == truncl(value) && value < limit && value >= (is_signed ? -limit : 0);
}

/* Rounds to nearest. The value must fit. */
static void store(void *values, int64_t at, ferry_type type, long double value) {
    if (type == FERRY_FLOAT64) {
        ((double *)values)[at] = (double)value;
    } else if (type == FERRY_FLOAT32) {
        ((float *)values)[at] = (float)value;
    } else {
        const uint64_t bits = type > FERRY_BOOL ? nearest_short_float(value, type)
                              : value < 0       ? (uint64_t)(int64_t)value
                                                : (uint64_t)value;
        memcpy((char *)values + at * bits_of(type) / 8, &bits, (size_t)bits_of(type) / 8);
    }
}

static ferry_host typed(const void *values, int64_t count, ferry_type type) {
    ferry_host host = ferry_dense1((char *)values, count);
    host.element = ferry_element_of(type);
    return host;
}

static void check_converted(const void *results, ferry_type to, const void *values, ferry_type from,
                            int64_t count) {
    for (int64_t at = 0; at < count; at++) {
        double rounded[1];
        store(rounded, 0, to, load(values, at, from));
        const long double actual = load(results, at, to), expected = load(rounded, 0, to);
        if (isnan(expected) ? !isnan(actual)
                            : actual != expected || !signbit(actual) != !signbit(expected))
            test_fail(__FILE__, __LINE__, "the %s %La became the %s %La, not %La",
                      ferry_type_name(from), load(values, at, from), ferry_type_name(to), actual,
                      expected);
    }
}

static void convert_all(ferry_type to, const void *values, ferry_type from, int64_t count) {
    const ferry_host host = typed(values, count, from);
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &host, &(ferry_options){.type = to}));
    void *results = host_copy_of(ferry_values(array), (size_t)(count * bits_of(to) / 8));
    check_converted(results, to, values, from, count);
    CHECK_OK(ferry_free(array));
    free(results);
}

/* Every bit pattern, and both sides of every point where rounding changes its mind. */
static void short_floats(ferry_type type, ferry_type other) {
    const long double *list = magnitudes[type - FERRY_FLOAT16];
    static uint16_t patterns[PATTERNS];
    static double doubles[3 * SIGN];
    static float floats[3 * SIGN];
    for (int bits = 0; bits < PATTERNS; bits++) patterns[bits] = (uint16_t)bits;
    convert_all(FERRY_FLOAT32, patterns, type, PATTERNS);
    convert_all(other, patterns, type, PATTERNS);
    int count = 0;
    for (int bits = 0; bits < infinity_of(type); bits++, count += 3) {
        const double middle = (double)(list[bits] + list[bits + 1]) / (bits % 3 ? 2 : -2);
        floats[count] = (float)(doubles[count] = middle);
        for (int side = 1; side <= 2; side++) {
            doubles[count + side] = nextafter(middle, side == 1 ? INFINITY : -INFINITY);
            floats[count + side] = nextafterf((float)middle, side == 1 ? INFINITY : -INFINITY);
        }
    }
    convert_all(type, doubles, FERRY_FLOAT64, count);
    convert_all(type, floats, FERRY_FLOAT32, count);
}

enum { MOST_EDGES = 1024 };

/* The type's values near powers of two, and near the ties of each float type that lie above them.
 */
static int list_edges(void *values, ferry_type type) {
    static const int powers[] = {0, 1, 7, 8, 11, 15, 16, 24, 31, 32, 53, 60, 63, 64, 128};
    static const int tie_bits[] = {8, 11, 24, 53, 200};
    static const long double others[] = {0.5,       -0.0,  NAN,     INFINITY,
                                         -INFINITY, 1e-40, 1e-320L, 1e300};
    int count = 0;
    for (int i = 0; i < COUNT_OF(powers) * COUNT_OF(tie_bits) * 6; i++) {
        const int power = powers[i / 6 / COUNT_OF(tie_bits)],
                  tie = tie_bits[i / 6 % COUNT_OF(tie_bits)];
        const long double size = ldexpl(1, power) + ldexpl(1, power - tie) + (i % 3 - 1);
        const long double value = i % 2 ? -size : size;
        if (fits(value, type)) store(values, count++, type, value);
    }
    for (int i = 0; i < COUNT_OF(others); i++)
        if (fits(others[i], type)) store(values, count++, type, others[i]);
    return count;
}

static void check_misfit(ferry_type to, ferry_type from, long double value) {
    double values[3] = {0};
    char message[80];
    store(values, 2, from, value);
    snprintf(message, sizeof message, "the %s at rows[2] does not fit %s", ferry_type_name(from),
             ferry_type_name(to));
    const ferry_host host = typed(values, 3, from);
    ferry_array *array;
    CHECK_FAILS(ferry_upload(&array, &host, &(ferry_options){.type = to}), FERRY_ERROR_RANGE,
                message);
    CHECK(!array);
}

/* Of the values that do not fit, the nearest whole one on each side and each other kind is tried.
 */
static void edges(ferry_type to, ferry_type from) {
    double values[MOST_EDGES];
    long double misfits[5] = {0};
    const int count = list_edges(values, from);
    int kept = 0;
    for (int at = 0; at < count; at++) {
        const long double value = load(values, at, from);
        long double *misfit = &misfits[isnan(value)             ? 0
                                       : isinf(value)           ? 1
                                       : value != truncl(value) ? 2
                                                                : 3 + (value < 0)];
        if (fits(value, to))
            store(values, kept++, from, value);
        else if (*misfit == 0 || fabsl(value) < fabsl(*misfit))
            *misfit = value;
    }
    CHECK(kept >= 2);
    convert_all(to, values, from, kept);
    for (int kind = 0; kind < COUNT_OF(misfits); kind++)
        if (misfits[kind] != 0) check_misfit(to, from, misfits[kind]);
}

/* The first of several is named, by the host's subscripts, in every call that converts. */
static void misfits_are_named(void) {
    int_rows rows = rows_make(1, 3000, 50, 60);
    for (int64_t i = 0; i < rows.count; i++)
        memset(rows.data[i], 0, (size_t)rows.lengths[i] * sizeof(int));
    rows.data[1841][12] = rows.data[1841][13] = rows.data[2999][0] = -1;
    const ferry_host host = rows_host(&rows), range = ferry_crop(host, 0, 1000, 1000);
    const ferry_host as_unsigned = ferry_jagged((unsigned **)rows.data, rows.count, rows.lengths);
    const ferry_options narrowing = {.type = FERRY_UINT32, .layout = FERRY_INTERLEAVED};
    const ferry_options to_unsigned = {.type = FERRY_UINT32};
    const char *message = "the int32 at rows[1841][12] does not fit uint32";
    ferry_array *array, *other;
    CHECK_FAILS(ferry_upload(&array, &host, &narrowing), FERRY_ERROR_RANGE, message);
    CHECK_OK(ferry_create(&other, &host, &narrowing));
    CHECK_FAILS(ferry_refresh_part(other, &range, NULL, NULL), FERRY_ERROR_RANGE, message);
    CHECK_OK(ferry_free(other));
    CHECK_OK(ferry_upload(&array, &host, NULL));
    CHECK_FAILS(ferry_convert(&other, array, &narrowing), FERRY_ERROR_RANGE, message);
    CHECK_FAILS(ferry_download_new(&other, array, &to_unsigned), FERRY_ERROR_RANGE, message);
    CHECK_FAILS(ferry_download(&as_unsigned, array, &to_unsigned), FERRY_ERROR_RANGE, message);
    CHECK(!other && ferry_info_of(array).valid);
    CHECK_OK(ferry_free(array));
    rows_free(&rows);

    const int by_columns[] = {0, 0, 0, 0, -1, 0};
    const ferry_host permuted =
        ferry_based(ferry_block(by_columns, 2, ((int64_t[]){2, 3}), ((int64_t[]){4, 8})), 0, 1);
    CHECK_FAILS(ferry_upload(&array, &permuted, &narrowing), FERRY_ERROR_RANGE, "at rows[1][2] ");
    const int pixels[4][3] = {[2] = {0, 0, -1}, [3] = {-1}};
    const ferry_host narrow = ferry_dense2(&pixels[0][0], 4, 3);
    CHECK_FAILS(ferry_upload(&array, &narrow, &narrowing), FERRY_ERROR_RANGE, "at rows[2][2] ");
}

static void other_types_on_request(void) {
    double doubles[] = {1.5, -2};
    float floats[] = {3, 4};
    const ferry_host wide = ferry_dense1(doubles, 2), narrow = ferry_dense1(floats, 2);
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &wide, &(ferry_options){.type = FERRY_FLOAT16}));
    CHECK(device_equals(ferry_pointer(array, uint16_t, 1), (uint16_t[]){0x3e00, 0xc000}, 4));
    CHECK_FAILS(ferry_refresh(array, &narrow, NULL), FERRY_ERROR_TYPE,
                "set options.type to float16");
    CHECK_OK(ferry_refresh(array, &narrow, &(ferry_options){.type = FERRY_FLOAT16}));
    CHECK_OK(ferry_download(&wide, array, NULL));
    floats[0] = 0;
    CHECK_FAILS(ferry_download(&narrow, array, NULL), FERRY_ERROR_TYPE,
                "set options.type to float32");
    CHECK_OK(ferry_download(&narrow, array, &(ferry_options){.type = FERRY_FLOAT32}));
    CHECK(doubles[0] == 3 && doubles[1] == 4 && floats[0] == 3);
    CHECK_OK(ferry_free(array));
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    list_magnitudes(FERRY_FLOAT16, 1024, ldexpl(1, -24));
    list_magnitudes(FERRY_BFLOAT16, 128, ldexpl(1, -133));
    CHECK(short_float_value(0x7bff, FERRY_FLOAT16) == 65504);
    CHECK(short_float_value(0xbfc0, FERRY_BFLOAT16) == -1.5);
    short_floats(FERRY_FLOAT16, FERRY_BFLOAT16);
    short_floats(FERRY_BFLOAT16, FERRY_FLOAT16);
    for (ferry_type from = FERRY_INT8; from <= FERRY_FLOAT64; from++)
        for (ferry_type to = FERRY_INT8; to <= FERRY_FLOAT64; to++) edges(to, from);
    misfits_are_named();
    other_types_on_request();
    return test_finish();
}

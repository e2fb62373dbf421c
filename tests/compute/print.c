/* ferry_print, against the exact text. */
#include "check.h"

#include <complex.h>
#include <ferry/ops.h>
#include <math.h>

/* `heading` is the first line, up to the device. */
static void check_text(ferry_host host, ferry_options options, const char *heading,
                       const char *body) {
    ferry_array *array;
    char *text, expected[2048];
    size_t bytes;
    FILE *file = open_memstream(&text, &bytes);
    CHECK_OK(ferry_upload(&array, &host, &options));
    CHECK_OK(ferry_print(file, array, NULL));
    CHECK(!fclose(file));
    snprintf(expected, sizeof expected, "%s, on %s\n%s\n", heading,
             test_backend_is("cuda") ? "cuda:0" : "cpu", body);
    if (strcmp(text, expected) != 0)
        test_fail(__FILE__, __LINE__, "got\n%snot\n%s", text, expected);
    free(text);
    CHECK_OK(ferry_free(array));
}

static const ferry_options packed;
static int counting[2400];

static void check_shapes(void) {
    const int values[] = {1, -20, 3, 400}, offsets[] = {0, 3, 3, 4};
    const char *jagged = "[[  1, -20,   3],\n [],\n [400]]";
    check_text(ferry_csr(values, 3, offsets), packed,
               "int32, shape [3][up to 3], 4 elements, packed", jagged);
    check_text(ferry_csr(values, 3, offsets), (ferry_options){.layout = FERRY_INTERLEAVED},
               "int32, shape [3][up to 3], 4 elements, interleaved", jagged);
    check_text(ferry_based(ferry_dense3(counting, 2, 2, 2), 1, -1), packed,
               "int32, shape [2][2 from -1][2], 8 elements, packed",
               "[[[0, 1],\n  [2, 3]],\n\n [[4, 5],\n  [6, 7]]]");
    check_text(ferry_dense2(counting, 0, 5), packed, "int32, shape [0][5], 0 elements, packed",
               "[]");
    check_text(ferry_dense1(counting + 1000, 15), packed, "int32, shape [15], 15 elements, packed",
               "[1000, 1001, 1002, 1003, 1004, 1005, 1006, 1007, 1008, 1009, 1010, 1011, 1012,\n"
               " 1013, 1014]");
}

static void check_abbreviated(void) {
    const ferry_counters before = ferry_counters_of(NULL);
    check_text(ferry_dense2(counting, 24, 100), (ferry_options){.layout = FERRY_COLUMN_MAJOR},
               "int32, shape [24][100], 2400 elements, column-major",
               "[[   0,    1,    2, ...,   97,   98,   99],\n"
               " [ 100,  101,  102, ...,  197,  198,  199],\n"
               " [ 200,  201,  202, ...,  297,  298,  299],\n"
               " ...,\n"
               " [2100, 2101, 2102, ..., 2197, 2198, 2199],\n"
               " [2200, 2201, 2202, ..., 2297, 2298, 2299],\n"
               " [2300, 2301, 2302, ..., 2397, 2398, 2399]]");
    CHECK(ferry_counters_of(NULL).bytes_received - before.bytes_received < 1000);
    check_text(ferry_dense2(counting, 5000, 0), packed,
               "int32, shape [5000][0], 0 elements, packed",
               "[[],\n [],\n [],\n ...,\n [],\n [],\n []]");
}

static void check_types(void) {
    const double reals[] = {0.5, -NAN, -INFINITY, 1e10};
    const float complex bins[] = {1.5F - 2 * I};
    const bool flags[] = {true, false};
    const uint64_t largest = UINT64_MAX;
    const struct pair { uint8_t bytes[20]; } opaque = {{0xab, 1}};
    const char *words[] = {"say \"hi\"\n", ""};
    check_text(ferry_dense1(reals, 4), packed, "float64, shape [4], 4 elements, packed",
               "[  0.5,   nan,  -inf, 1e+10]");
    check_text(ferry_dense1(reals, 1), (ferry_options){.type = FERRY_FLOAT16},
               "float16, shape [1], 1 element, packed", "[0.5]");
    check_text(ferry_dense1(bins, 1), packed, "complex64, shape [1], 1 element, packed",
               "[1.5-2i]");
    check_text(ferry_dense1(flags, 2), packed, "bool, shape [2], 2 elements, packed",
               "[ true, false]");
    check_text(ferry_dense1(&largest, 1), packed, "uint64, shape [1], 1 element, packed",
               "[18446744073709551615]");
    check_text(ferry_dense1(&opaque, 1), packed, "20-byte structs, shape [1], 1 element, packed",
               "[<ab010000000000000000000000000000...>]");
    check_text(ferry_strings(words, 2), packed, "text, shape [2][up to 10], 11 elements, packed",
               "[\"say \\\"hi\\\"\\x0a\",\n \"\"]");
}

static void check_refusals(void) {
    const ferry_host host = ferry_dense1(counting, 3);
    char buffer[8] = "";
    FILE *read_only = fmemopen(buffer, sizeof buffer, "r");
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &host, NULL));
    CHECK_FAILS(ferry_print(NULL, array, NULL), FERRY_ERROR_ARGUMENT, "file is NULL");
    CHECK_FAILS(ferry_print(stdout, NULL, NULL), FERRY_ERROR_ARGUMENT, "array is NULL");
    CHECK_FAILS(ferry_print(read_only, array, NULL), FERRY_ERROR_ARGUMENT, "cannot be written");
    fclose(read_only);
    CHECK_OK(ferry_free(array));
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    for (int i = 0; i < 2400; i++) counting[i] = i;
    check_shapes();
    check_abbreviated();
    check_types();
    check_refusals();
    return test_finish();
}

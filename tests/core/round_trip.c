/* Seeded random jagged rows, up and down, against a plain loop. The last row in memory ends
 * at an unreadable page, and any gaps between rows hold guard bytes. */
#include "check.h"

#include <sys/mman.h>

enum { GUARD = 0x5a, PAGE = 4096 };

typedef struct sample {
    int64_t rows, total;
    size_t size; /* of an element */
    int *lengths;
    unsigned char **data;
    unsigned char *arena, *expected; /* the rows and their gaps, and a copy */
    size_t arena_bytes;
} sample;

static int random_length(uint64_t *seed, int style) {
    switch (style) {
    case 0: return (int)test_between(seed, 0, 19);
    case 1: return test_random(seed) % 8 ? 0 : (int)test_between(seed, 1, 300);
    case 2: return test_random(seed) % 200 ? 1 : (int)test_between(seed, 1000, 70000);
    default: return (int)test_between(seed, 58, 1211);
    }
}

static sample make_sample(uint64_t *seed, int64_t most_bytes) {
    static const size_t usual[] = {1, 2, 4, 8, 16, 24};
    sample s = {.size = test_random(seed) % 2 ? usual[test_random(seed) % 6]
                                              : (size_t)test_between(seed, 1, 100)};
    const int style = (int)test_between(seed, 0, 3), gap = (int)test_between(seed, 0, 2) * 3;
    const int64_t most_rows = test_between(seed, 0, 1) ? test_between(seed, 0, 40) : 200000;
    s.lengths = calloc((size_t)most_rows + 1, sizeof *s.lengths);
    s.data = calloc((size_t)most_rows + 1, sizeof *s.data);
    while (s.rows < most_rows && s.total * (int64_t)s.size < most_bytes)
        s.total += s.lengths[s.rows++] = random_length(seed, style);

    const size_t used = (size_t)s.total * s.size + (size_t)(s.rows * gap);
    s.arena_bytes = (used / PAGE + 1) * PAGE;
    s.arena = mmap(NULL, s.arena_bytes + PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
                   -1, 0);
    CHECK(s.arena != MAP_FAILED && !mprotect(s.arena + s.arena_bytes, PAGE, PROT_NONE));
    memset(s.arena, GUARD, s.arena_bytes);
    const bool backwards = test_random(seed) % 2;
    const unsigned char mask = test_random(seed) % 2 ? 0xff : 0;
    unsigned char *at = s.arena + s.arena_bytes - used;
    for (int64_t k = 0; k < s.rows; k++) {
        const int64_t i = backwards ? s.rows - 1 - k : k;
        at += gap;
        s.data[i] = s.lengths[i] || k % 2 ? at : NULL;
        /* With no mask only the first byte of each element varies, which narrows on the bus. */
        for (size_t b = 0; b < (size_t)s.lengths[i] * s.size; b++)
            *at++ = (unsigned char)test_random(seed) & (b % s.size ? mask : 0xff);
    }
    s.expected = malloc(s.arena_bytes);
    memcpy(s.expected, s.arena, s.arena_bytes);
    return s;
}

static void check_device(const sample *s, const ferry_array *array, ferry_element element) {
    int64_t *offsets = malloc((size_t)(s->rows + 1) * sizeof *offsets);
    char **table = malloc((size_t)(s->rows + 1) * sizeof *table);
    char *values = malloc((size_t)s->total * s->size + 1);
    test_read_device(offsets, ferry_offsets(array, 1), (size_t)(s->rows + 1) * sizeof *offsets);
    test_read_device(table, ferry_typed_pointer(array, element, 2),
                     (size_t)s->rows * sizeof *table);
    test_read_device(values, ferry_values(array), (size_t)s->total * s->size);
    size_t at = 0;
    for (int64_t i = 0; i < s->rows; i++) {
        const size_t bytes = (size_t)s->lengths[i] * s->size;
        CHECK_EQUAL(offsets[i], at / s->size);
        CHECK(table[i] == (char *)ferry_values(array) + at);
        CHECK(!bytes || memcmp(values + at, s->data[i], bytes) == 0);
        at += bytes;
    }
    CHECK_EQUAL(offsets[s->rows], s->total);
    free(offsets);
    free(table);
    free(values);
}

static void run_case(uint64_t seed, ferry_context *context, int64_t most_bytes) {
    sample s = make_sample(&seed, most_bytes);
    ferry_host host = ferry_jagged(s.data, s.rows, s.lengths);
    host.element = ferry_make_element(s.size, 1, FERRY_OPAQUE);
    const ferry_options options = {.context = context};
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &host, &options));
    check_device(&s, array, host.element);

    for (int64_t i = 0; i < s.rows; i++)
        if (s.lengths[i]) memset(s.data[i], 0xee, (size_t)s.lengths[i] * s.size);
    CHECK_OK(ferry_download(&host, array, NULL));
    CHECK(memcmp(s.arena, s.expected, s.arena_bytes) == 0);

    CHECK_OK(ferry_free(array));
    munmap(s.arena, s.arena_bytes + PAGE);
    free(s.expected);
    free(s.data);
    free(s.lengths);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    /* A tiny ring makes rows straddle pieces, and many threads open every route across the bus. */
    const ferry_context_options setups[] = {{.threads = 1, .ring_bytes = 64 << 10},
                                            {.threads = 3, .ring_bytes = 256 << 10},
                                            {.threads = 12, .ring_bytes = 2 << 20}};
    for (int setup = 0; setup < 3; setup++) {
        ferry_context *context = test_context(&setups[setup]);
        for (uint64_t seed = 0; seed < 60; seed++)
            run_case(seed + 1000 * (uint64_t)setup, context, seed % 10 ? 200 << 10 : 3 << 20);
        for (uint64_t seed = 0; setup == 2 && seed < 3; seed++) run_case(seed, context, 9 << 20);
        ferry_context_destroy(context);
    }
    return test_finish();
}

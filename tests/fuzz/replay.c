/* Runs a fuzz target without libFuzzer: on the files that are named, then on seeded random bytes.
 */
#include "fuzz.h"

#include <stdio.h>

enum { RUNS = 3000, LONGEST_INPUT = 4096, RANDOM_INPUT = 200 };

/* In a block of its exact size, so that a sanitizer sees a read past the end. */
static void run(const uint8_t *bytes, size_t count) {
    uint8_t *copy = malloc(count ? count : 1);
    CHECK(copy != NULL);
    LLVMFuzzerTestOneInput(memcpy(copy, bytes, count), count);
    free(copy);
}

int main(int argc, char **argv) {
    static const char text[] = "00112233456789    ,,\n\n\n\r-.\"#x";
    uint8_t bytes[LONGEST_INPUT];
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "rbe");
        CHECK(file != NULL);
        run(bytes, fread(bytes, 1, sizeof bytes, file));
        fclose(file);
    }
    for (uint64_t number = 0, seed = 1; number < RUNS; number++) {
        const size_t count = (size_t)test_between(&seed, 0, number % 2 ? RANDOM_INPUT : 24);
        for (size_t i = 0; i < count; i++) {
            const uint64_t random = test_random(&seed);
            bytes[i] = (uint8_t)(number % 4 ? random : (uint64_t)text[random % (sizeof text - 1)]);
        }
        run(bytes, count);
    }
    return 0;
}

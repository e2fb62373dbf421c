#include "fuzz.h"

#include <stdio.h>

void fuzz_abort(const char *file, int line, const char *condition) {
    fprintf(stderr, "%s:%d: %s is false; the last error was \"%s\"\n", file, line, condition,
            ferry_last_error());
    abort();
}

int64_t fuzz_wild(fuzz_input *input) {
    const int kind = fuzz_pick(input, 16);
    if (kind < 12) return kind < 6 ? 0 : kind - 5;
    const uint64_t power = (uint64_t)1 << fuzz_pick(input, 64);
    const uint64_t value = power - 1 + (uint64_t)fuzz_pick(input, 3);
    return (int64_t)(kind == 15 ? 0 - value : value);
}

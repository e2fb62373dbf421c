/* What a fuzz target defines, and how it reads its input. */
#ifndef TESTS_FUZZ_FUZZ_H
#define TESTS_FUZZ_FUZZ_H

#include "check.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count);

/* libFuzzer keeps the input of a run that aborts, which a failed CHECK does not do. */
#define EXPECT(condition) ((condition) ? (void)0 : fuzz_abort(__FILE__, __LINE__, #condition))
__attribute__((noreturn)) void fuzz_abort(const char *file, int line, const char *condition);

typedef struct fuzz_input {
    const uint8_t *next, *end;
} fuzz_input;

/* A value from 0 to `choices` - 1, of at most 256. It is 0 once the input has run out. */
static inline int fuzz_pick(fuzz_input *input, int choices) {
    return input->next < input->end ? *input->next++ % choices : 0;
}

/* Mostly small; otherwise near a power of two, of either sign. */
int64_t fuzz_wild(fuzz_input *input);

#endif

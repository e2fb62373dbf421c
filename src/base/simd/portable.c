#include "base/simd/short.h"

#define TARGET
#define LOOPS portable_loops
#define LOOPS_NAME "portable"

static inline void copy_line(char *to, const char *from, bool streaming) {
    (void)streaming;
    memcpy(to, from, CACHE_LINE);
}

static void fence(void) {}

#include "base/simd/loops.h"

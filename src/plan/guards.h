/* The debugging switch FERRY_CHECK_OVERRUNS. While it is set, new arrays and deep copies get guards
 * between their rows: bytes with a pattern, which later calls check. */
#ifndef PLAN_GUARDS_H
#define PLAN_GUARDS_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* As any kind of number, the pattern is changed by adding to it or by scaling it. */
enum { GUARD_BYTES = 64, GUARD_BYTE = 0xa5 };

static inline bool guards_are_wanted(void) {
    const char *value = getenv("FERRY_CHECK_OVERRUNS");
    return value && *value && strcmp(value, "0") != 0;
}

#endif

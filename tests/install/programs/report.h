/* How the programs here end: with Ferry's message, or with the line that the scripts expect. */
#ifndef REPORT_H
#define REPORT_H

#include <ferry/ferry.h>
#include <stdio.h>
#include <stdlib.h>

static inline void check(ferry_status status) {
    if (!status) return;
    fprintf(stderr, "%s\n", ferry_last_error());
    exit(1);
}

/* Frees the array, and returns the exit code. */
static inline int report(ferry_array *array, int is_right) {
    const char *backend = ferry_info_of(array).backend == FERRY_BACKEND_CUDA ? "cuda" : "cpu";
    printf("%s %s\n", FERRY_VERSION, is_right ? backend : "gave a wrong result");
    check(ferry_free(array));
    return !is_right;
}

#endif

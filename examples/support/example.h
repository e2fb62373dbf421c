/* What the examples share. It compiles as C and as CUDA C++. */
#ifndef EXAMPLES_EXAMPLE_H
#define EXAMPLES_EXAMPLE_H

#include <ferry/ferry.h>
#include <stdio.h>
#include <stdlib.h>

__attribute__((noreturn)) static inline void die(const char *message) {
    fprintf(stderr, "error: %s\n", message);
    exit(EXIT_FAILURE);
}

/* Ends the program with Ferry's message if a call failed. */
static inline void check(ferry_status status) {
    if (status != FERRY_OK) die(ferry_last_error());
}

/* Zeroed memory for `count` items. */
static inline void *allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    if (!memory) die("out of memory");
    return memory;
}

/* Runs on a GPU if there is one, and otherwise on the CPU. */
static inline void use_any_backend(void) {
    ferry_context_options options = FERRY_DEFAULTS;
    options.backend = FERRY_BACKEND_ANY;
    check(ferry_configure(&options));
}

static inline const char *backend_of(const ferry_array *array) {
    return ferry_backend_name(ferry_info_of(array).backend);
}

#endif

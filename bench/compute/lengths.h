/* The row lengths that the compute benchmark runs on. */
#ifndef BENCH_COMPUTE_LENGTHS_H
#define BENCH_COMPUTE_LENGTHS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The caller frees `lengths`. */
typedef struct row_lengths {
    int *lengths;
    int64_t rows;
} row_lengths;

/* Each makes rows until they hold `elements`. */
row_lengths lengths_between(int shortest, int longest, int64_t elements);

/* Repeats the lengths of a file in the folder that FERRY_DATA names; no rows if it is not there. */
row_lengths lengths_of_file(const char *name, int64_t elements);

#ifdef __cplusplus
}
#endif

#endif

/* Rows to time: made as a program would make them, with values that can be checked. */
#ifndef BENCH_TRANSFER_SAMPLE_H
#define BENCH_TRANSFER_SAMPLE_H

#include "bench.h"

#ifdef __cplusplus
extern "C" {
#endif

#define MB ((int64_t)1000 * 1000)
#define LARGE_BYTES (256 * MB)

typedef enum row_storage {
    MALLOC_ROWS,   /* one malloc a row, in order */
    SHUFFLED_ROWS, /* the same, allocated in a random order */
    ONE_BLOCK
} row_storage;

typedef struct recipe {
    int64_t bytes; /* rows are added until they hold this much, */
    int64_t rows;  /* or there are this many */
    int shortest, longest;
    int empty_percent;
    size_t size;    /* of an element; 0 means an int */
    int value_bits; /* that the values fit in; 0 means full range */
    row_storage storage;
    size_t spare_bytes; /* allocated after each row, and set to 0xff */
    size_t kept_bytes;  /* at the end of each row, which a wipe leaves: a terminator */
    /* Real rows to repeat, in place of random lengths and values. */
    const void *const *pattern;
    const int *pattern_lengths;
    int64_t pattern_rows;
} recipe;

typedef struct sample {
    int64_t rows, count, bytes;
    size_t size, kept_bytes;
    char **data;
    int *lengths;
    int64_t *offsets;
    char *block; /* with ONE_BLOCK */
} sample;

sample sample_make(recipe how);
void sample_free(sample *rows);

/* The fewest first rows that hold `bytes`, or all of them. It borrows the sample's memory. */
sample sample_head(const sample *rows, int64_t bytes);

/* ferry_jagged over the rows, with an integer element if one has their size. */
ferry_host sample_host(const sample *rows);

/* Depends on every byte and on its place. */
uint64_t sample_checksum(const sample *rows);
void sample_wipe(const sample *rows);

/* Checks that host or device memory holds the rows, packed. */
void sample_check_host(const sample *rows, const void *values);
void sample_check_device(const sample *rows, const void *values);

/* Pinned memory that is ready before any timing starts. The next call may move it. */
char *ready_pinned(int64_t bytes);

#ifdef __cplusplus
}
#endif

#endif

/* The benchmark's kernels, and what it asks CUDA itself. */
#ifndef BENCH_BATCHES_DEVICE_H
#define BENCH_BATCHES_DEVICE_H

#include <ferry/ferry.h>

#ifdef __cplusplus
extern "C" {
#endif

/* One round of the kernel that changes the rows. */
enum { MULTIPLIER = 1664525, INCREMENT = 1013904223 };

/* A checksum adds up every value times its weight. It is linear, so the checksum after any number
 * of rounds follows from the one before. */
FERRY_INLINE uint32_t weight_of(int64_t row, int64_t column) {
    return ((uint32_t)row * 0x9e3779b1U + (uint32_t)column * 0x85ebca6bU) | 1;
}

void queue_checksum(uint32_t *sum, const ferry_array *rows, int64_t first_row,
                    struct CUstream_st *stream);
void queue_rounds(const ferry_array *rows, int rounds, struct CUstream_st *stream);

/* The seconds that the bus takes to move `bytes` of pinned memory each way at once. */
double duplex_seconds(int64_t bytes);

int64_t free_device_bytes(void);

#ifdef __cplusplus
}
#endif

#endif

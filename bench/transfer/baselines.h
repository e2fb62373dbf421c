/* The ways to move rows by hand. Every buffer, on the host and on the device, is ready before the
 * timing starts, and each result is checked. They return the median seconds. */
#ifndef BENCH_TRANSFER_BASELINES_H
#define BENCH_TRANSFER_BASELINES_H

#include "sample.h"

/* A cudaMemcpy for each row, timed on the first rows and scaled. */
double per_row_seconds(const sample *rows);

/* One thread packs the rows into a reused buffer; then cudaMemcpy of values and offsets. On the CPU
 * backend it is one memcpy loop straight into the destination. */
double flatten_seconds(const sample *rows, bool uploads);

/* Finds a row's length, for data whose lengths are not stored. */
typedef int (*length_finder)(const char *row);

/* OpenMP threads find the offsets and pack the rows into pinned memory; then one copy of the values
 * and one of the offsets. `find_length` may be NULL. */
double expert_seconds(const sample *rows, bool uploads, length_finder find_length);

/* What the host allows: OpenMP threads only read the rows, a cache line at a time. */
double reading_seconds(const sample *rows);

/* Sleeps this long, untimed, before each run of a baseline from now on. */
void pause_before_baselines(unsigned microseconds);

/* Lets OpenMP's threads stop spinning, so that they do not slow the next method. */
void let_threads_rest(void);

#endif

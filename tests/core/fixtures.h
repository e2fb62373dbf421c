/* What a program has round Ferry, on whichever backend the test runs: rows on the heap, its own
 * device and pinned memory, and streams with slow work in them. */
#ifndef TESTS_FIXTURES_H
#define TESTS_FIXTURES_H

#include "check.h"

#ifdef __cplusplus
extern "C" {
#endif

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

/* Zeroed, and never NULL. */
void *host_allocate(int64_t count, size_t size);

/* Aligned to 256. On the CPU backend both kinds are ordinary memory. */
void *gpu_allocate(size_t bytes);
void *device_copy_of(const void *host, size_t bytes);
void gpu_free(void *memory);
void *pinned_allocate(size_t bytes);
void pinned_free(void *memory);

/* A new host copy of device memory, for the caller to free. */
void *host_copy_of(const void *on_device, size_t bytes);
bool device_equals(const void *on_device, const void *host, size_t bytes);
void *device_pointer_at(const void *table, int64_t index);

/* Streams do not wait for each other. On the CPU backend they are NULL. */
struct CUstream_st *stream_create(void);
void stream_wait(struct CUstream_st *stream);
void stream_destroy(struct CUstream_st *stream);

/* A program's own capture of a stream into a graph. The CPU backend has none. */
struct CUgraphExec_st;
void capture_begin(struct CUstream_st *stream);
struct CUgraphExec_st *capture_end(struct CUstream_st *stream);
void graph_launch(struct CUgraphExec_st *graph, struct CUstream_st *stream);
void graph_destroy(struct CUgraphExec_st *graph);

void stream_copy(struct CUstream_st *stream, void *to, const void *from, size_t bytes);
/* Stands in for a slow kernel: a copy within the device that happens well after this returns. */
void stream_copy_slowly(struct CUstream_st *stream, void *to, const void *from, size_t bytes);

/* One malloc a row, and NULL for an empty one. */
typedef struct int_rows {
    int **data;
    int *lengths;
    int64_t count, total;
} int_rows;

/* The rows hold edition 0. */
int_rows rows_make(uint64_t seed, int64_t count, int shortest, int longest);
void rows_free(int_rows *rows);
ferry_host rows_host(const int_rows *rows);

/* Each edition gives every element another value. */
int rows_value(int64_t i, int64_t j, int edition);
void rows_write(const int_rows *rows, int edition);
bool rows_hold(const int_rows *rows, int edition);

/* An edition's values, packed, in new device memory. */
int *rows_on_device(const int_rows *rows, int edition);
bool packed_holds(const void *on_device, const int_rows *rows, int edition);

/* The growth of a context's totals since `before`. */
ferry_counters counters_since(const ferry_context *context, ferry_counters before);

#ifdef __cplusplus
}
#endif

/* A query gave NULL or zero, and left this status and a message that contains this text. */
#define CHECK_REFUSED(query, status, message)                                                      \
    (CHECK(!(query)), CHECK_FAILS(ferry_last_status(), status, message))

#endif

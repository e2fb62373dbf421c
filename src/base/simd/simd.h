/* The host's inner loops, compiled once for each instruction set and chosen at run time.
 * With `streaming`, stores may bypass the cache; call `fence` before another thread or the device
 * reads them. No loop reads or writes outside the bytes it is given. */
#ifndef BASE_SIMD_SIMD_H
#define BASE_SIMD_SIMD_H

#include "base/simd/narrow.h"
#include "tuning/core.h"

typedef struct span {
    char *first;
    int64_t bytes;
} span;

/* Rows as a pointer table lists them. */
typedef struct row_table {
    const char *pointers;
    int64_t step_bytes; /* between pointers */
    const uint8_t *lengths;
    int64_t item_bytes;
    int64_t start_bytes; /* from where a pointer points to its row's first item */
    int64_t count;
    int64_t end_bytes; /* of each row, which scattering leaves alone */
} row_table;

typedef struct length_summary {
    int64_t shortest, longest;
    uint64_t sum;
} length_summary;

typedef struct simd_loops {
    const char *name;
    void (*copy)(char *to, const char *from, int64_t bytes, bool streaming);
    /* Copies spans to `packed`, or from it. `ahead` more spans follow them, to be prefetched. */
    void (*move_spans)(char *packed, const span *spans, int count, int ahead, bool gathers,
                       bool streaming);
    /* Copies whole rows to `*packed`, or from it, and advances it. It stops at a row that would
     * pass `end`, or is NULL and has a length, and returns the rows that it passed. */
    int64_t (*move_table)(char **packed, const char *end, const row_table *rows, bool gathers);
    void (*fence)(void);
    /* Writes each block's narrow form where the block would go. Returns the bytes of those forms.
     */
    int64_t (*narrow)(char *narrow, narrow_header *headers, const char *wide, int64_t bytes,
                      int lane_bytes);
    void (*widen)(char *wide, const char *narrow, const narrow_header *headers, int64_t bytes,
                  int lane_bytes);
    void (*load_integers)(int64_t *values, const void *integers, ferry_type type, int count);
    /* Stores lengths in `width` bytes each. One that does not fit shows in the summary. */
    length_summary (*store_lengths)(void *narrow, int width, const int64_t *lengths, int count);
} simd_loops;

/* The best set that the processor has; FERRY_SIMD=portable or avx2 in the environment caps it. */
const simd_loops *simd(void);

/* Moves lines from this core's caches to the shared one, where the processor can. */
bool cache_can_demote(void);
void cache_demote(char *first, int64_t bytes);

extern const simd_loops portable_loops, avx2_loops, avx512_loops;

#endif

/* A parallel radix sort of 16-byte items, which are mostly addresses with something attached. */
#ifndef BASE_SORT_H
#define BASE_SORT_H

#include "base/workers.h"

#include <ferry/ferry.h>

typedef struct sort_item {
    uint64_t key, value;
} sort_item;

/* Items that lie together. One thread reads each run, so cut long ones with sort_cut_runs. */
typedef struct sort_run {
    const sort_item *first;
    int64_t count;
} sort_run;

typedef struct sort_job {
    const sort_run *runs;
    int64_t run_count;
    int ignored_bits; /* the lowest of each key, which need not end up in order */
    /* Sees each sorted bucket of a few thousand items while it is in the cache. May be NULL. */
    void (*finish)(const void *user, sort_item *items, int64_t count);
    const void *user;
} sort_job;

/* Writes `whole` as short runs from runs[count] on, unless `runs` is NULL. Returns the new count.
 */
int64_t sort_cut_runs(sort_run *runs, int64_t count, sort_run whole);
/* Sorts the items of all the runs by key into `sorted`, which has room for them. */
ferry_status sort_runs(sort_item *sorted, const sort_job *job, const workers *pool);
/* The same for one array, by the whole key. */
ferry_status sort_array(sort_item *sorted, const sort_item *items, int64_t count,
                        const workers *pool);

/* The last of `count` rising keys, `stride` words apart, that is at most `value`; 0 if none is. */
static inline int64_t last_at_most(const uint64_t *keys, int64_t stride, int64_t count,
                                   uint64_t value) {
    int64_t found = 0;
    for (int64_t half; (half = count / 2); count -= half)
        found += keys[(found + half) * stride] <= value ? half : 0;
    return found;
}

#endif

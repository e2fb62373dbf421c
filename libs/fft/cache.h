/* What a context keeps between transforms: a bounded set of plans, and room to group rows. */
#ifndef FFT_CACHE_H
#define FFT_CACHE_H

#include "fft/groups.h"
#include "fft/library.h"
#include "tuning/fft.h"

typedef struct kept_plan {
    struct kept_plan *next; /* in its set; it was used longer ago */
    plan_key key;
    fft_plan plan;
    ferry_hold *holds; /* a graph's kernels read the plan's tables */
} kept_plan;

typedef struct fft_cache {
    ferry_annex annex;
    const fft_library *library;
    pthread_mutex_t lock;
    bool is_kept; /* by the context; or else it ends with the call */
    void *saved;  /* for the library's `leave`, while the cache is locked */
    grouping rows;
    /* A key has one set. In a full one it displaces the plan used longest ago that no graph holds.
     */
    kept_plan *sets[PLAN_SETS];
} fft_cache;

/* Locks the cache of the work's context, or makes one for this call alone if its plans cannot be
 * kept. Leaving such a one waits for the work. It returns `status`, unless that wait fails. */
ferry_status cache_enter(fft_cache **entered, const ferry_work *work);
ferry_status cache_leave(fft_cache *self, const ferry_work *work, ferry_status status);

/* Makes sure of a batch's plan, and raises `*work_bytes` to the work area that it needs. Planning
 * may wait for the device, so captured work is refused a new plan. */
ferry_status cache_prepare(fft_cache *self, fft_batch *batch, const ferry_work *work,
                           int64_t *work_bytes);

/* Queues a batch that was prepared. */
ferry_status cache_execute(fft_cache *self, fft_batch *batch, const ferry_work *work,
                           char *work_area);

#endif

/* What a context keeps between transforms: a bounded set of plans, and scratch memory. */
#ifndef FFT_CACHE_H
#define FFT_CACHE_H

#include "fft/groups.h"
#include "fft/library.h"

/* A key may sit in any way of one set, where it displaces the plan that was used longest ago. */
enum { PLAN_SETS = 256, PLAN_WAYS = 16 };

typedef struct kept_plan {
    plan_key key;
    fft_plan plan;
    uint64_t last_use; /* 0 if the place is free */
} kept_plan;

typedef struct fft_cache {
    ferry_annex annex;
    const fft_library *library;
    pthread_mutex_t lock;
    scratch_store scratch;
    grouping rows;
    uint64_t uses;
    kept_plan plans[PLAN_SETS][PLAN_WAYS];
} fft_cache;

/* Locks the cache of the work's context. Nothing that may trim the context can be called until
 * cache_leave. */
ferry_status cache_enter(fft_cache **entered, const ferry_work *work);
void cache_leave(fft_cache *self);

/* The plan is valid until the next is asked for. */
ferry_status cache_plan(fft_cache *self, fft_plan *plan, fft_batch *batch);

#endif

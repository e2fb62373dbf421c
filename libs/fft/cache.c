#include "fft/cache.h"

#include <stdlib.h>

static void drop_plan(const fft_cache *self, kept_plan *kept) {
    if (kept->last_use) self->library->destroy(kept->plan, &kept->key);
    kept->last_use = 0;
}

/* A cache that is in use is left alone: the trim may come from this very thread, whose transform
 * has run out of memory. */
static void trim(ferry_annex *annex) {
    fft_cache *self = (fft_cache *)annex;
    if (pthread_mutex_trylock(&self->lock)) return;
    for (int set = 0; set < PLAN_SETS; set++)
        for (int way = 0; way < PLAN_WAYS; way++) drop_plan(self, &self->plans[set][way]);
    grouping_release(&self->rows);
    pthread_mutex_unlock(&self->lock);
}

/* After a reset a plan names memory that may since have become someone else's, so it is left. */
static void close_cache(ferry_annex *annex, int is_lost) {
    fft_cache *self = (fft_cache *)annex;
    if (!is_lost) trim(annex);
    grouping_release(&self->rows);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

static const fft_library *library_for(ferry_backend backend) {
#ifdef FERRY_WITH_CUFFT
    if (backend == FERRY_BACKEND_CUDA) return &cufft_library;
#endif
#ifdef FERRY_WITH_FFTW
    if (backend == FERRY_BACKEND_CPU) return &fftw_library;
#endif
    return NULL;
}

static ferry_status open_cache(ferry_annex **annex, const ferry_work *work) {
    fft_cache *self = calloc(1, sizeof *self);
    if (!self) return FAIL_HOST_MEMORY("the plans of transforms");
    self->annex = (ferry_annex){.trim = trim, .close = close_cache};
    self->library = library_for(work->backend);
    pthread_mutex_init(&self->lock, NULL);
    *annex = &self->annex;
    return FERRY_OK;
}

ferry_status cache_enter(fft_cache **entered, const ferry_work *work) {
    const fft_library *library = library_for(work->backend);
    if (!library)
        return FAIL(FERRY_ERROR_UNSUPPORTED,
                    "a transform on the %s backend needs %s, which was not found when Ferry was "
                    "built",
                    ferry_backend_name(work->backend),
                    work->backend == FERRY_BACKEND_CUDA ? "cuFFT" : "FFTW");
    void *saved = NULL;
    const bool is_kept = !library->enter || library->enter(work, &saved);
    ferry_annex *annex;
    const ferry_status status =
        is_kept ? ferry_annex_of(&annex, work, open_cache) : open_cache(&annex, work);
    if (status && library->leave) library->leave(saved);
    TRY(status);
    fft_cache *self = *entered = (fft_cache *)annex;
    pthread_mutex_lock(&self->lock);
    self->is_kept = is_kept;
    self->saved = saved;
    return FERRY_OK;
}

ferry_status cache_leave(fft_cache *self, const ferry_work *work, ferry_status status) {
    const fft_library *library = self->library;
    const bool is_kept = self->is_kept;
    void *saved = self->saved;
    pthread_mutex_unlock(&self->lock);
    const ferry_status waited = is_kept ? FERRY_OK : ferry_work_wait(work);
    if (!is_kept) close_cache(&self->annex, false);
    if (library->leave) library->leave(saved);
    return waited ? waited : status;
}

static kept_plan *set_of(fft_cache *self, const plan_key *key) {
    uint64_t hash = 0;
    for (size_t at = 0; at < sizeof *key; at += sizeof hash) {
        hash = (hash ^ LOAD_AS(uint64_t, (const char *)key + at)) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 32;
    }
    return self->plans[hash % PLAN_SETS];
}

ferry_status cache_plan(fft_cache *self, fft_plan *plan, fft_batch *batch) {
    const plan_key *key = &batch->key;
    batch->key.variant = self->library->variant(batch);
    kept_plan *set = set_of(self, key), *found = NULL, *oldest = set;
    for (kept_plan *each = set; each < set + PLAN_WAYS && !found; each++) {
        if (each->last_use && memcmp(&each->key, key, sizeof *key) == 0) found = each;
        if (each->last_use < oldest->last_use) oldest = each;
    }
    if (!found) {
        found = oldest;
        drop_plan(self, found);
        found->key = *key;
        TRY(self->library->plan(&found->plan, key));
    }
    found->last_use = ++self->uses;
    *plan = found->plan;
    return FERRY_OK;
}

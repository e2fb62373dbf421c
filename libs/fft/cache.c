#include "fft/cache.h"

#include <stdlib.h>

static kept_plan *unlink_plan(kept_plan **link) {
    kept_plan *first = *link;
    *link = first->next;
    return first;
}

/* Leaves the first `count` plans of a set, and those that graphs hold. */
static void shorten_set(const fft_cache *self, kept_plan **link, int count) {
    while (*link) {
        if (count-- > 0 || ferry_is_held(&(*link)->holds)) {
            link = &(*link)->next;
            continue;
        }
        self->library->destroy((*link)->plan, &(*link)->key);
        free(unlink_plan(link));
    }
}

/* A cache that is in use is left alone: the trim may come from this very thread, whose transform
 * has run out of memory. */
static void trim(ferry_annex *annex) {
    fft_cache *self = (fft_cache *)annex;
    if (pthread_mutex_trylock(&self->lock)) return;
    for (int set = 0; set < PLAN_SETS; set++) shorten_set(self, &self->sets[set], 0);
    grouping_release(&self->rows);
    pthread_mutex_unlock(&self->lock);
}

/* The context's arrays are gone, so no graph may be launched on its plans again. After a reset a
 * plan names memory that may since have become someone else's, so it is not destroyed. */
static void close_cache(ferry_annex *annex, int is_lost) {
    fft_cache *self = (fft_cache *)annex;
    for (kept_plan **set = self->sets; set < self->sets + PLAN_SETS; set++)
        while (*set) {
            ferry_drop_holds(&(*set)->holds);
            if (!is_lost) self->library->destroy((*set)->plan, &(*set)->key);
            free(unlink_plan(set));
        }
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

static ferry_status open_for_one_call(ferry_annex **annex, const ferry_work *work) {
    if (!work->is_captured) return open_cache(annex, work);
    return FAIL(FERRY_ERROR_CAPTURE,
                "a transform cannot be captured in a CUDA context of your own, where Ferry keeps "
                "no plans: capture it in a stream of the device's primary context");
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
        is_kept ? ferry_annex_of(&annex, work, open_cache) : open_for_one_call(&annex, work);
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

static kept_plan **set_of(fft_cache *self, const plan_key *key) {
    uint64_t hash = 0;
    for (size_t at = 0; at < sizeof *key; at += sizeof hash) {
        hash = (hash ^ LOAD_AS(uint64_t, (const char *)key + at)) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 32;
    }
    return &self->sets[hash % PLAN_SETS];
}

static ferry_status make_plan(const fft_cache *self, kept_plan **made, const plan_key *key,
                              const ferry_work *work) {
    if (work->is_captured)
        return FAIL(FERRY_ERROR_CAPTURE,
                    "the stream is being captured, and this transform has no plan yet: make the "
                    "same call once before the capture, with no ferry_trim in between");
    *made = calloc(1, sizeof **made);
    if (!*made) return FAIL_HOST_MEMORY("the plans of transforms");
    (*made)->key = *key;
    const ferry_status status = self->library->plan(&(*made)->plan, key);
    if (status) free(*made);
    return status;
}

/* The plan is valid until the next is asked for. */
static ferry_status find_plan(fft_cache *self, fft_plan *plan, fft_batch *batch,
                              const ferry_work *work) {
    const plan_key *key = &batch->key;
    batch->key.variant = self->library->variant(batch);
    kept_plan **set = set_of(self, key), **link = set, *found;
    while (*link && memcmp(&(*link)->key, key, sizeof *key) != 0) link = &(*link)->next;
    if (*link) {
        found = unlink_plan(link);
    } else {
        TRY(make_plan(self, &found, key, work));
        shorten_set(self, set, PLAN_WAYS - 1);
    }
    found->next = *set;
    *set = found;
    *plan = found->plan;
    return ferry_hold_for_graph(&found->holds, work);
}

ferry_status cache_prepare(fft_cache *self, fft_batch *batch, const ferry_work *work,
                           int64_t *work_bytes) {
    fft_plan plan;
    TRY(find_plan(self, &plan, batch, work));
    *work_bytes = max64(*work_bytes, plan.work_bytes);
    return FERRY_OK;
}

ferry_status cache_execute(fft_cache *self, fft_batch *batch, const ferry_work *work,
                           char *work_area) {
    fft_plan plan;
    TRY(find_plan(self, &plan, batch, work));
    return self->library->execute(work, plan, batch, work_area);
}

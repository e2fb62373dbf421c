/* What a transform needs from cuFFT or FFTW. Everything else is done by the core. */
#ifndef FFT_LIBRARY_H
#define FFT_LIBRARY_H

#include "base/error.h"
#include "fft/kind.h"

/* All that a plan depends on. Keys are compared as bytes, so the struct has no padding. */
typedef struct plan_key {
    int64_t sizes[3];             /* outermost first */
    int64_t to_pitch, from_pitch; /* each side's own elements from one row to the next */
    int64_t variant;              /* whatever else the library's plans depend on */
    int dimensions, is_double, is_in_place;
    fft_kind kind;
} plan_key;

/* `count` transforms of one size, whose rows all follow each other at their pitch. Both addresses
 * are aligned for a complex number. */
typedef struct fft_batch {
    plan_key key;
    int64_t count;
    char *to, *from;
} fft_batch;

typedef struct fft_plan {
    intptr_t handle;
    int64_t work_bytes; /* of scratch memory that executing it needs */
    int64_t own_bytes;  /* the most that the library allocates for itself, for one transform */
} fft_plan;

/* Calls come one at a time for each context. */
typedef struct fft_library {
    /* Prepares this thread for plans that run in the work's stream, until `leave`. Returns false if
     * those plans must not outlive the call. Both functions may be NULL. */
    bool (*enter)(const ferry_work *work, void **saved);
    void (*leave)(void *saved);

    int64_t (*variant)(const fft_batch *batch);
    ferry_status (*plan)(fft_plan *made, const plan_key *key);
    void (*destroy)(fft_plan plan, const plan_key *key);
    ferry_status (*execute)(const ferry_work *work, fft_plan plan, const fft_batch *batch,
                            void *work_area);

    /* Jagged rows with more lengths than this for one size of chirp.h share that size's plans. */
    int64_t most_plans_a_size;
} fft_library;

extern const fft_library cufft_library;
extern fft_library fftw_library; /* tests lower its limit, to run chirps without a GPU */

/* Elements from one transform of a batch to the next, on the side with this pitch. */
static inline int64_t key_distance(const plan_key *key, int64_t pitch) {
    for (int axis = 0; axis < key->dimensions - 1; axis++) pitch *= key->sizes[axis];
    return pitch;
}

#endif

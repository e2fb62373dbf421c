/* The numbers of this library that were chosen for speed. Those of chirps decide which rows
 * take one, and so change the rounding. */
#ifndef TUNING_FFT_H
#define TUNING_FFT_H

enum {
    /* Room for the plans of a few thousand different row lengths, in sets that are quick to search.
     */
    PLAN_SETS = 256,
    PLAN_WAYS = 16,
    /* Transforming fewer elements on the CPU does not pay for handing them to another thread. */
    ELEMENTS_PER_TASK = 1 << 15
};

/* ---- Chirp transforms ---- */
enum {
    /* A pass takes six launches and moves more bytes. Up to this many plans repeat about as
     * quickly, and take a second to make. */
    CUFFT_MOST_PLANS_A_SIZE = 12,
    /* Rows of one length with this many elements in all repeat more quickly with their own plan. */
    CHIRP_MOST_ELEMENTS = 1 << 18,
    /* A smaller size would save less than its plans cost. */
    CHIRP_LEAST_SIZE = 64,
    /* The signals of a pass: enough to pay for its launches. More were no quicker. */
    CHIRP_PASS_BYTES = 32 << 20
};

#endif

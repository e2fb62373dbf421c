/* The numbers of this library that were chosen for speed. None changes a result. */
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

#endif

/* Every number that was chosen for speed, with its reason. None changes a result. They were
 * measured on an H100 and an H200, with 16 Xeon cores and PCIe 5. */
#ifndef BASE_TUNING_H
#define BASE_TUNING_H

#include "base/integer.h"

/* ---- Threads ---- */
enum {
    /* This many fill the bus; more only compete for the host's memory. */
    DEFAULT_MOST_THREADS = 16,
    /* Waking a thread takes longer than a 1 MB transfer, so an idle one stays up for the next call.
     */
    IDLE_SPIN_NANOSECONDS = 200000,
    /* A parallel loop is cut this finely, so that a slow thread holds up little of it. */
    SHARES_PER_THREAD = 16,
    /* A wait spins for about as long as a piece of a transfer takes, and yields for a millisecond.
     */
    BACK_OFF_SPINS = 200,
    BACK_OFF_YIELDS = 4000,
    BACK_OFF_SLEEP_NANOSECONDS = 20000
};

/* ---- Sorting ---- */
enum {
    /* A bucket and its spare fit a core's second cache, and a digit's counts its first. */
    SORT_BUCKET_ITEMS = 4096,
    SORT_DIGIT_BITS = 9,
    /* Enough to keep most buckets within twice their size. */
    SORT_SAMPLES_PER_BUCKET = 8,
    /* Below this, clearing the counts takes longer than an insertion sort. */
    SORT_FEW_ITEMS = 48,
    /* What one thread deals into buckets at a time. */
    SORT_RUN_ITEMS = 16384
};

#endif

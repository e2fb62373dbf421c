/* The numbers that were chosen for speed in a training loop: for collating, and as a framework's
 * guest. None changes a result. */
#ifndef TUNING_COLLATE_H
#define TUNING_COLLATE_H

enum {
    /* A loop may drop this many batches ahead of the device before it waits. Each queue that is in
     * use keeps some of the framework's memory to itself. */
    LOAN_QUEUES = 8,
    /* An idle device passes a fence well within this time. */
    IDLE_FENCE_NANOSECONDS = 50000,
    /* A launch costs more than filling a batch of tokens does, so several arrays share one. Their
     * descriptions must fit CUDA's 4 KiB of arguments. */
    COLLATED_ARRAYS_A_LAUNCH = 6,
    /* Finding an element's row takes several divisions, so a GPU thread writes a few elements. */
    COLLATED_ELEMENTS_A_THREAD = 4,
    COLLATE_GRAIN = 16384
};

#endif

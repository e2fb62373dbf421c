/* How a kernel reports the first item that it could not handle. */
#ifndef BACKEND_RULES_FAULT_H
#define BACKEND_RULES_FAULT_H

#include "base/integer.h"

/* The flag is in pinned memory, so that the host learns of no fault without a copy. While it is 0,
 * `lowest` is all ones. */
typedef struct fault_word {
    unsigned long long *lowest; /* on the device */
    int *is_set;
} fault_word;

/* The `lowest` of a fault word, or NULL. Work behind a gate does nothing once a fault is reported.
 */
typedef const unsigned long long *fault_gate;

FOLDED bool gate_is_shut(fault_gate gate) {
    return gate && *gate != ~0ULL;
}

FOLDED void report_fault(fault_word word, unsigned long long item) {
#ifdef __CUDA_ARCH__
    if (atomicMin(word.lowest, item) == ~0ULL) *word.is_set = 1;
#else
    unsigned long long seen = __atomic_load_n(word.lowest, __ATOMIC_RELAXED);
    while (item < seen && !__atomic_compare_exchange_n(word.lowest, &seen, item, true,
                                                       __ATOMIC_RELAXED, __ATOMIC_RELAXED))
        continue;
    if (seen == ~0ULL) __atomic_store_n(word.is_set, 1, __ATOMIC_RELAXED);
#endif
}

#endif

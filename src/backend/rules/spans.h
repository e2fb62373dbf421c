/* Copies between registered host memory and the device. An item is one span. */
#ifndef BACKEND_RULES_SPANS_H
#define BACKEND_RULES_SPANS_H

#include "backend/rules/fault.h"

enum { LONGEST_SPAN_BYTES = 512, SPAN_ADDRESS_BITS = 54 };

typedef struct __attribute__((aligned(16))) linked_span {
    uint64_t host; /* its address, and above SPAN_ADDRESS_BITS its bytes */
    char *device;
} linked_span;

/* Host memory from `first` on has a copy on the device, `shift` bytes further on. */
typedef struct mirrored_range {
    uint64_t first, shift;
} mirrored_range;

typedef struct spans_job {
    const linked_span *spans;
    const mirrored_range *mirrors; /* to read in place of the host's memory, in address order */
    int mirror_count;
    int lanes; /* that share a span on a GPU: a power of two, up to a warp */
    bool to_host;
    fault_gate gate;
} spans_job;

FOLDED int span_bytes(linked_span own) {
    return (int)(own.host >> SPAN_ADDRESS_BITS);
}

FOLDED char *span_host(const spans_job *job, linked_span own) {
    const uint64_t address = own.host & (((uint64_t)1 << SPAN_ADDRESS_BITS) - 1);
    int found = 0;
    for (int count = job->mirror_count; count > 1; count -= count / 2)
        if (job->mirrors[found + count / 2].first <= address) found += count / 2;
    return (char *)(address + (job->mirror_count ? job->mirrors[found].shift : 0));
}

#endif

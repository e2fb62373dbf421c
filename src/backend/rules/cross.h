/* Copies between the ring and the device with a kernel. An item is NARROW_BLOCK_BYTES. */
#ifndef BACKEND_RULES_CROSS_H
#define BACKEND_RULES_CROSS_H

#include "base/simd/narrow.h"

typedef struct cross_job {
    char *to; /* both are aligned to 16 */
    const char *from;
    int64_t bytes;
    int most_blocks; /* of threads, which bounds the requests in flight; 0 for no bound */
} cross_job;

#endif

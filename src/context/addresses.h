/* Asks the device about many addresses of the caller's. Each question takes a lock in the driver
 * and over 100 ns, so a memo answers those that earlier answers cover. Use one for one call. */
#ifndef CONTEXT_ADDRESSES_H
#define CONTEXT_ADDRESSES_H

#include "context/context.h"

typedef struct address_memo {
    const ferry_work *work;
    uintptr_t host_granule;             /* that holds host memory, plus 1 */
    uintptr_t device_first, device_end; /* a stretch of one allocation of the device's own */
    memory_kind device_kind;
} address_memo;

/* As work_classify, but it does not tell pinned memory from other host memory. */
memory_kind memo_classify(address_memo *self, const void *address);
/* Whether a range lies in one allocation of the work's device, or of managed memory. */
bool memo_is_own_memory(address_memo *self, const void *address, int64_t bytes);

#endif

/* Asks the device about many addresses of the caller's. Each question takes a lock in the driver
 * and over 100 ns, so a memo answers those that earlier answers cover. Use one for one call. */
#ifndef CONTEXT_ADDRESSES_H
#define CONTEXT_ADDRESSES_H

#include "context/context.h"

/* Part of one allocation of the device's own. */
typedef struct device_range {
    uintptr_t first, end;
    memory_kind kind;
} device_range;

enum { REMEMBERED_RANGES = 16 };

typedef struct address_memo {
    const ferry_work *work;
    uintptr_t host_granule; /* that holds host memory, plus 1 */
    bool has_ranges;
    device_range ranges[REMEMBERED_RANGES]; /* by the granule of the address that was asked about */
} address_memo;

/* As work_classify, but it does not tell pinned memory from other host memory. */
memory_kind memo_classify(address_memo *self, const void *address);
/* Whether a range lies in one allocation of the work's device, or of managed memory. */
bool memo_is_own_memory(address_memo *self, const void *address, int64_t bytes);

#endif

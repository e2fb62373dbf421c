/* A context's device memory: its allocator, its counters, and a few freed blocks kept at hand,
 * since even a pool costs more than a small transfer does. Call these inside a ferry_work. */
#ifndef CONTEXT_MEMORY_H
#define CONTEXT_MEMORY_H

#include "backend/backend.h"
#include "backend/rules/fault.h"
#include "context/guest.h"
#include "context/pending.h"
#include "tuning/core.h"

#include <pthread.h>

typedef struct memory_block {
    char *address;
    int64_t bytes;
    loan loan;
} memory_block;

typedef struct memory_store {
    device *device;
    ferry_context_options options;
    pthread_mutex_t lock;
    memory_block kept[KEPT_BLOCKS]; /* oldest first */
    int kept_count;
    int64_t kept_bytes;
    pending_frees pending;
    guest guest;
    struct word_page *word_pages; /* see memory_borrow_word */
    ferry_annex *annexes;         /* newest first; none leaves before the end */
    _Atomic int64_t allocations, frees, held_bytes, peak_bytes;
} memory_store;

void memory_open(memory_store *self, device *target, const ferry_context_options *options);
void memory_close(memory_store *self, bool is_lost);

/* The block is usable at once in any queue, and may be larger than was asked. */
ferry_status memory_allocate(memory_store *self, memory_block *block, int64_t bytes);

/* Frees after the work now in `after`; with NULL, nothing uses the block any more. An empty block
 * is ignored. */
ferry_status memory_release(memory_store *self, memory_block block, queue *after);

/* Whether a block can be freed without waiting for the device. If so, memory_fence gives a queue
 * that follows all the work now on the device, to free it after. It refuses a capture. */
bool memory_can_fence(const memory_store *self);
ferry_status memory_fence(memory_store *self, queue **fenced, memory_block block);

/* Counts a block as freed that a device reset took. */
void memory_forget(memory_store *self, memory_block block);

/* Lends a fault word, so that a kernel can report with no allocation. A new one has `is_set`. */
ferry_status memory_borrow_word(memory_store *self, fault_word *word);
void memory_return_word(memory_store *self, fault_word word);

ferry_status memory_trim(memory_store *self);
void memory_count(const memory_store *self, ferry_counters *counters);

#endif

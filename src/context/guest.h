/* Ferry as a guest of a framework such as PyTorch: it borrows its memory from the framework's
 * allocator, and never waits for the device when it frees.
 *
 * Such an allocator orders memory by stream: a freed block may be handed out again at once, but
 * only for the stream that it was allocated for. So Ferry borrows for a few "loan queues" of its
 * own, which run no work. To free, it "fences" the block's queue, which makes that wait for all the
 * work now on the device, and gives the block back. It borrows only for a queue that has passed its
 * fences, so new memory is usable at once in any stream. */
#ifndef CONTEXT_GUEST_H
#define CONTEXT_GUEST_H

#include "backend/backend.h"
#include "tuning/collate.h"

#include <pthread.h>

typedef struct loan_queue {
    queue *stream;
    event *last_fence;
    int64_t fence_number;  /* counts the guest's fences; 0 once the last has been passed */
    int64_t pending_bytes; /* given back since then */
} loan_queue;

typedef struct guest {
    device *device;
    pthread_mutex_t lock; /* never held while the framework is called, which may take the GIL */
    loan_queue queues[LOAN_QUEUES];
    int64_t fences;
} guest;

/* All zeros for memory that is not the framework's. */
typedef struct loan {
    void *token;
    int queue_number;
} loan;

void guest_open(guest *self, device *target);
void guest_close(guest *self, bool is_lost);

/* Whether there is a framework, and this device is not the host. */
bool guest_is_active(const guest *self);

/* Leaves `*address` NULL if the framework has no allocator to offer. */
ferry_status guest_borrow(guest *self, void **address, loan *made, int64_t bytes);

/* Fences a loan's queue, and gives that queue. With `after`, it waits for that stream alone.
 * Without, a capture is refused, since asking about the whole device would spoil it. */
ferry_status guest_fence(guest *self, queue **fenced, loan own, int64_t bytes, queue *after);

void guest_give_back(loan own);

/* Has the framework free what it keeps unused, for memory that Ferry allocates itself. */
void guest_make_room(const guest *self);

#endif

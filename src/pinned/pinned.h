/* What every kind of pin shares: its fault word, its link, and its two transfers as recordings. A
 * kind embeds a ferry_pinned at the start of its own struct. */
#ifndef PINNED_PINNED_H
#define PINNED_PINNED_H

#include "base/error.h"
#include "pinned/link.h"

typedef struct pin_kind {
    /* Queues one whole transfer, inside the context. It may be captured, so it must not wait.
     * Unless there is an obstacle it is also recorded, and so may only copy and launch. */
    ferry_status (*queue)(ferry_pinned *self, direction way, queue *in);
    /* Makes the ordinary call that the transfer stands for, with no stream. */
    ferry_status (*move_unpinned)(ferry_pinned *self, direction way);
    /* Sets the message for what a queued transfer reported to the fault word, and forgets it. */
    ferry_status (*explain)(ferry_pinned *self, uint64_t fault);
    /* Frees the kind's own parts. Unless `is_lost`, the context is entered and idle. */
    void (*close)(ferry_pinned *self, bool is_lost);
} pin_kind;

/* In pinned memory, so that both sides can read them. */
typedef struct pin_signals {
    int has_fault;
    unsigned long long verdict; /* of the host's checks, in the form of a fault word */
} pin_signals;

struct ferry_pinned {
    const pin_kind *kind;
    ferry_work work; /* as it was in the call that made it. Its context stays retained */
    pin_signals *signals;
    device_buffer *fault_memory;
    fault_word fault;
    pinned_link link;
    const char *obstacle;   /* if the link is not in use */
    saved_error unpullable; /* the status is FERRY_OK if it can be pulled */
    int64_t bytes, own_device_bytes;
    recording *recordings[2];
};

/* Starts a pin in zeroed memory from malloc, inside a call with no stream. Whatever the status, the
 * kind then sets itself up if it can, and calls pinned_finish. */
ferry_status pinned_start(ferry_pinned *self, const pin_kind *kind, const ferry_work *work);
/* Records the transfers, and hands the pin over; or after any failure frees it. */
ferry_status pinned_finish(ferry_pinned **result, ferry_pinned *self, ferry_status status);

#endif

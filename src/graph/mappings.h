/* Tells addresses of this process from other numbers. An instance serves one call, on any number of
 * threads, and does not see memory that is mapped after it has first been needed. */
#ifndef GRAPH_MAPPINGS_H
#define GRAPH_MAPPINGS_H

#include "base/error.h"

typedef struct mappings {
    bool counts_device; /* device memory too, and not just what the host can read */
    atomic_int probes;
    pthread_mutex_t lock;
    atomic_bool is_read;
    uint64_t *bounds; /* the start and end of each, rising; NULL if they could not be read */
    int64_t count;
} mappings;

#define MAPPINGS(with_device)                                                                      \
    { .counts_device = (with_device), .lock = PTHREAD_MUTEX_INITIALIZER }

bool mappings_hold(mappings *self, uint64_t value);
void mappings_free(mappings *self);

#endif

/* The numbers of this library that were chosen for speed. None changes a result. */
#ifndef TUNING_MPI_H
#define TUNING_MPI_H

#include "base/integer.h"

enum {
    /* Large enough for MPI and the bus to reach their speeds, and small enough to stay in the cache
     * between being packed and being sent. */
    CHUNK_BYTES = MIB,
    /* Chunks in flight each way, so that packing, sending and unpacking overlap. */
    SEND_BUFFERS = 8,
    RECEIVE_BUFFERS = SEND_BUFFERS,
    /* The same for a broadcast, which uses the first of the send buffers. */
    BROADCAST_BUFFERS = 4
};

#endif

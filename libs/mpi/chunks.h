/* Moves bytes between ranks, a chunk at a time, through the team's buffers. Packing one
 * chunk overlaps sending and unpacking others. Each call ends with an agreement. */
#ifndef MPI_CHUNKS_H
#define MPI_CHUNKS_H

#include "mpi/team.h"

#include <ferry/pack.h>

/* What chunks are read from or written to. */
typedef struct endpoint {
    ferry_status (*move)(void *user, char *buffer, int64_t offset, int64_t bytes);
    void *user;
} endpoint;

endpoint from_packer(ferry_packer *packer);
endpoint to_packer(ferry_packer *packer);
endpoint from_memory(void *memory);
endpoint to_memory(void *memory);

/* Sends each rank r the bytes team->sends[r] of `from`, and writes what that rank sends to the
 * bytes team->receives[r] of `to`. */
ferry_status chunks_exchange(ferry_mpi *team, endpoint to, endpoint from);

/* `end` is read on the root, and written, in order, on the other ranks. */
ferry_status chunks_broadcast(ferry_mpi *team, endpoint end, int64_t bytes, int root);

#endif

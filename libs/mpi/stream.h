/* Moves streams of bytes between ranks, a chunk at a time, through the team's buffers. Packing one
 * chunk overlaps sending and unpacking others. Each call ends with an agreement. */
#ifndef MPI_STREAM_H
#define MPI_STREAM_H

#include "mpi/team.h"

#include <ferry/pack.h>

/* What chunks are read from or written to. */
typedef struct stream_end {
    ferry_status (*move)(void *user, char *buffer, int64_t offset, int64_t bytes);
    void *user;
} stream_end;

stream_end stream_from_packer(ferry_packer *packer);
stream_end stream_to_packer(ferry_packer *packer);
stream_end stream_from_memory(void *memory);
stream_end stream_to_memory(void *memory);

/* Sends each rank r the stretch team->sends[r] of `from`, and writes what it sends to the stretch
 * team->receives[r] of `to`. */
ferry_status stream_exchange(ferry_mpi *team, stream_end to, stream_end from);

/* `end` is read on the root, and written, in order, on the other ranks. */
ferry_status stream_broadcast(ferry_mpi *team, stream_end end, int64_t bytes, int root);

#endif

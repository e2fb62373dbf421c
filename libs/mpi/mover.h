/* Packs and unpacks chunks in the order that they are queued. MPI often copies on the thread that
 * calls it, so one of the context's threads takes this over while the caller keeps MPI going. */
#ifndef MPI_MOVER_H
#define MPI_MOVER_H

#include "mpi/chunks.h"

/* A chunk that stays on its rank is both packed and unpacked from its send buffer. */
enum { MOST_MOVES = 2 * SEND_BUFFERS + RECEIVE_BUFFERS };

typedef struct move {
    endpoint end;
    char *buffer;
    interval chunk;
} move;

typedef struct mover {
    move moves[MOST_MOVES];
    _Atomic int64_t queued, done;
    atomic_bool is_moving, has_helper, is_closed;
    _Atomic(ferry_status) status; /* once it is set, moves are skipped */
    char message[MESSAGE_BYTES];
    ferry_status (*drive)(void *user); /* see mover_run */
    void *user;
    ferry_status drive_status;
} mover;

/* Runs `drive` on this thread, with a helper for the moves if `wants_helper` and one is free.
 * Returns drive's status, or else that of the move that failed. */
ferry_status mover_run(mover *self, ferry_context *context, bool wants_helper,
                       ferry_status (*drive)(void *user), void *user);

/* Returns a ticket, which `done` reaches when the move has been made. */
int64_t mover_queue(mover *self, move next);

/* Makes the next move on this thread, unless a helper is making them. False if it made none. */
bool mover_move_here(mover *self);

#endif

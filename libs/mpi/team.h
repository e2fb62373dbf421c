/* A team, and how its ranks keep in step. A rank that fails goes on with every message that the
 * others expect, up to the next agreement, so nobody is left waiting. */
#ifndef MPI_TEAM_H
#define MPI_TEAM_H

#include "base/error.h"
#include "tuning/mpi.h"

#include <ferry/mpi.h>

/* A broadcast ends each chunk with a byte that says whether the root could read it. */
enum { BUFFER_BYTES = CHUNK_BYTES + CACHE_LINE };

/* Rows or bytes. It travels as two MPI_INT64_T. */
typedef struct interval {
    int64_t first, count;
} interval;

struct ferry_mpi {
    MPI_Comm communicator;
    ferry_mpi_info info;
    bool is_broken; /* MPI has failed, and may still use the buffers */
    char *buffers;  /* those to send, then those to receive */
    /* One for each rank, made in advance so that no rank can lack them in the middle of a call. */
    interval *held, *wanted;    /* the rows that each rank has before a call, and after it */
    interval *sends, *receives; /* the bytes that this rank exchanges with each */
    int64_t *first_rows;        /* of `wanted`, and then the end of the last */
};

typedef enum operation {
    OPERATION_SCATTER,
    OPERATION_GATHER,
    OPERATION_BROADCAST,
    OPERATION_BROADCAST_DEEP,
    OPERATION_RANGE,
    OPERATION_REBALANCE
} operation;

/* Starts a call: refuses ranks that are in another call or name another root. */
ferry_status team_begin(ferry_mpi *team, operation kind, int root);

/* The options for what a call makes: the caller's, with the team's context as their default. */
ferry_options team_options(const ferry_mpi *team, const ferry_options *options);

/* Returns on every rank the status and message of the lowest rank whose own is not FERRY_OK. */
ferry_status team_agree(ferry_mpi *team, ferry_status own);

/* Ends a call that made `*array` or `*copy`: on failure, frees it and sets it to NULL. Either
 * argument may be NULL. */
ferry_status team_keep(ferry_array **array, ferry_deep **copy, ferry_status status);

/* The status for what an MPI function returned. */
ferry_status team_check(ferry_mpi *team, int code);

/* Completes a request that a call which returned `code` has started. MPI's own waits spin, which
 * would take a core from the ranks that have work. */
ferry_status team_wait(ferry_mpi *team, int code, MPI_Request *request);

/* The collectives, with such waits. */
ferry_status team_reduce(ferry_mpi *team, int64_t *values, int count, MPI_Op combine);
ferry_status team_announce(ferry_mpi *team, void *message, int bytes, int root);

static inline char *team_buffer(const ferry_mpi *team, int64_t number) {
    return team->buffers + number * BUFFER_BYTES;
}

#endif

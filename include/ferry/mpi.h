/* Nested data across the ranks of an MPI communicator, one GPU a rank. Link ferry::mpi.
 *
 *     ferry_mpi *team;
 *     ferry_mpi_open(&team, MPI_COMM_WORLD, NULL);
 *     ferry_mpi_scatter(&part, &range, &rows, 0, team, NULL);
 *     ...
 *     ferry_mpi_gather(&rows, part, 0, team, NULL);
 *     ferry_free(part);
 *     ferry_mpi_close(team);
 *
 * Every call but ferry_mpi_info_of is collective: all ranks make it, in the same order, one thread
 * at a time. All get the same status and message, which are those of the lowest rank that failed
 * and name it. The exceptions are a NULL team and FERRY_ERROR_MPI, after which the team can only be
 * closed. The calls are finished when they return, and MPI sees only host memory, on the calling
 * thread. Options are each rank's own. They are for what the call makes, whose default context is
 * the team's; those of a gather are a download's.
 *
 * A "row" here is an entry of axis 0 with all that lies under it. */
#ifndef FERRY_MPI_H
#define FERRY_MPI_H

#include "deep.h"

/* In C++, MPI's obsolete bindings would need a library of their own. */
#ifndef OMPI_SKIP_MPICXX
#define OMPI_SKIP_MPICXX 1
#endif
#ifndef MPICH_SKIP_MPICXX
#define MPICH_SKIP_MPICXX 1
#endif
#include <mpi.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef struct ferry_mpi ferry_mpi;

/* Makes a team on a duplicate of the communicator, with a context for this rank. Unless the options
 * say otherwise, the ranks of a node take its GPUs in turn, and divide its cores among them. */
FERRY_API ferry_status ferry_mpi_open(ferry_mpi **team, MPI_Comm communicator,
                                      const ferry_context_options *options);

/* Call it before MPI_Finalize. The team's arrays stay usable. NULL is ignored. */
FERRY_API void ferry_mpi_close(ferry_mpi *team);

typedef struct ferry_mpi_info {
    ferry_context *context; /* borrowed; give it to this rank's other calls in options.context */
    int rank, ranks;
    int node_rank, node_ranks; /* among those that share this machine */
    int device;                /* the CUDA ordinal, for cudaSetDevice */
    int threads;
    uint64_t reserved[4];
} ferry_mpi_info;

/* All zero for NULL. */
FERRY_API ferry_mpi_info ferry_mpi_info_of(const ferry_mpi *team);

/* A rank's rows among all the ranks', which follow each other in rank order from row 0. */
typedef struct ferry_mpi_range {
    int64_t first_row, rows;
    int64_t all_rows;
    uint64_t reserved[3];
} ferry_mpi_range;

/* Gives each rank an array of a range of the root's rows, with about as many bytes as any other
 * rank's. A part may have no rows. `host` is read on the root alone, and `range` may be NULL. */
FERRY_API ferry_status ferry_mpi_scatter(ferry_array **part, ferry_mpi_range *range,
                                         const ferry_host *host, int root, ferry_mpi *team,
                                         const ferry_options *options);

/* Downloads all the parts, in rank order, into the root's rows, which have their lengths. Types go
 * together as in ferry_download. A refusal writes nothing, and neither does FERRY_ERROR_RANGE. A
 * failure of a device or of MPI leaves the rows' elements undefined. */
FERRY_API ferry_status ferry_mpi_gather(const ferry_host *host, const ferry_array *part, int root,
                                        ferry_mpi *team, const ferry_options *options);

/* Copies the root's array, as it is on the device, to a new array on every other rank. Those take
 * their layout from the options. The root's stays as it is, whatever the status. */
FERRY_API ferry_status ferry_mpi_broadcast(ferry_array **array, int root, ferry_mpi *team,
                                           const ferry_options *options);

/* The same for a deep copy. The new copies have no host original and no spare room, and come down
 * by ferry_deep_download_new. */
FERRY_API ferry_status ferry_mpi_broadcast_deep(ferry_deep **copy, int root, ferry_mpi *team,
                                                const ferry_options *options);

/* Where this rank's part lies in the whole, when each rank has made its own. */
FERRY_API ferry_status ferry_mpi_range_of(ferry_mpi_range *range, const ferry_array *part,
                                          ferry_mpi *team);

/* Makes the parts that a scatter of the whole would, out of any others. The old part stays, for the
 * caller to free. `range` may be NULL. */
FERRY_API ferry_status ferry_mpi_rebalance(ferry_array **balanced, ferry_mpi_range *range,
                                           const ferry_array *part, ferry_mpi *team,
                                           const ferry_options *options);

#ifdef __cplusplus
}
#endif

#endif

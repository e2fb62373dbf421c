/* Opening and closing a team: each rank's device, cores and buffers. */
#include "mpi/team.h"

#include "tuning/core.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>

static ferry_status check_communicator(MPI_Comm communicator) {
    int has_started, has_ended, joins_groups;
    MPI_Initialized(&has_started);
    MPI_Finalized(&has_ended);
    if (!has_started || has_ended)
        return FAIL(FERRY_ERROR_ARGUMENT,
                    "a team must be opened between MPI_Init and MPI_Finalize");
    if (communicator == MPI_COMM_NULL)
        return FAIL(FERRY_ERROR_ARGUMENT, "the communicator is MPI_COMM_NULL");
    MPI_Comm_test_inter(communicator, &joins_groups);
    if (!joins_groups) return FERRY_OK;
    return FAIL(FERRY_ERROR_UNSUPPORTED, "a team cannot use an intercommunicator: merge it first");
}

/* Each core is divided among the ranks that may run on it, which suits any binding by mpirun. A
 * container's quota is divided among all the ranks. */
static ferry_status share_cores(ferry_mpi *team, MPI_Comm node) {
    bool is_own[CPU_SETSIZE];
    int users[CPU_SETSIZE], own_count = 0;
    ferry_mark_cores(is_own, CPU_SETSIZE);
    for (int core = 0; core < CPU_SETSIZE; core++) own_count += users[core] = is_own[core];
    TRY(team_check(team, MPI_Allreduce(MPI_IN_PLACE, users, CPU_SETSIZE, MPI_INT, MPI_SUM, node)));
    double share = 1e-6; /* so that thirds add up to whole cores */
    for (int core = 0; core < CPU_SETSIZE; core++)
        if (is_own[core]) share += 1.0 / users[core];
    int64_t threads = (int64_t)share;
    const int allowed = ferry_core_count();
    if (allowed < own_count) threads = min64(threads, allowed / team->info.node_ranks);
    team->info.threads = (int)clamp64(threads, 1, DEFAULT_MOST_THREADS);
    return FERRY_OK;
}

static ferry_status find_place(ferry_mpi *team) {
    ferry_mpi_info *info = &team->info;
    MPI_Comm_set_errhandler(team->communicator, MPI_ERRORS_RETURN);
    MPI_Comm_rank(team->communicator, &info->rank);
    MPI_Comm_size(team->communicator, &info->ranks);
    MPI_Comm node;
    TRY(team_check(team, MPI_Comm_split_type(team->communicator, MPI_COMM_TYPE_SHARED, info->rank,
                                             MPI_INFO_NULL, &node)));
    MPI_Comm_rank(node, &info->node_rank);
    MPI_Comm_size(node, &info->node_ranks);
    const ferry_status status = share_cores(team, node);
    MPI_Comm_free(&node);
    return status;
}

static ferry_status make_context(ferry_mpi_info *info, const ferry_context_options *options) {
    ferry_context_options chosen = options ? *options : (ferry_context_options){0};
    const int devices = chosen.backend == FERRY_BACKEND_CPU ? 0 : ferry_device_count();
    if (!chosen.device) chosen.device = FERRY_DEVICE(devices ? info->node_rank % devices : 0);
    if (!chosen.threads) chosen.threads = info->threads;
    info->device = chosen.device - FERRY_DEVICE(0);
    info->threads = chosen.threads;
    return ferry_context_create(&info->context, &chosen);
}

/* Their pages are not touched until a chunk needs them. Between ranks of a node, the kernel looks
 * up every page that it copies, so huge ones are much quicker. */
static char *allocate_buffers(void) {
    enum { HUGE_PAGE_BYTES = 2 * MIB };
    const size_t bytes =
        (size_t)round_up((int64_t)(SEND_BUFFERS + RECEIVE_BUFFERS) * BUFFER_BYTES, HUGE_PAGE_BYTES);
    char *buffers = aligned_alloc(HUGE_PAGE_BYTES, bytes);
    if (buffers) madvise(buffers, bytes, MADV_HUGEPAGE);
    return buffers;
}

static ferry_status allocate_parts(ferry_mpi *team, ferry_mpi **place,
                                   const ferry_context_options *options) {
    if (!place) return FAIL(FERRY_ERROR_ARGUMENT, "the argument team is NULL");
    const size_t ranks = (size_t)team->info.ranks;
    team->buffers = allocate_buffers();
    team->first_rows = calloc(ranks + 1, sizeof *team->first_rows);
    team->held = calloc(4 * ranks, sizeof *team->held);
    *place = malloc(sizeof **place);
    if (!team->buffers || !team->first_rows || !team->held || !*place)
        return FAIL_HOST_MEMORY("a team");
    team->wanted = team->held + ranks;
    team->sends = team->wanted + ranks;
    team->receives = team->sends + ranks;
    return make_context(&team->info, options);
}

static void release_parts(ferry_mpi *team) {
    int has_ended;
    MPI_Finalized(&has_ended);
    if (!has_ended) MPI_Comm_free(&team->communicator);
    ferry_context_destroy(team->info.context);
    if (team->is_broken) return; /* MPI may still be using the buffers */
    free(team->buffers);
    free(team->first_rows);
    free(team->held);
}

ferry_status ferry_mpi_open(ferry_mpi **team, MPI_Comm communicator,
                            const ferry_context_options *options) {
    if (team) *team = NULL;
    TRY(check_communicator(communicator));
    ferry_mpi opened = {0};
    TRY(team_check(&opened, MPI_Comm_dup(communicator, &opened.communicator)));
    ferry_mpi *place = NULL;
    ferry_status status = find_place(&opened);
    if (!status)
        status = team_agree(&opened, allocate_parts(&opened, team ? &place : NULL, options));
    if (status || !place) {
        release_parts(&opened);
        free(place);
        return status;
    }
    *place = opened;
    *team = place;
    return FERRY_OK;
}

void ferry_mpi_close(ferry_mpi *team) {
    if (!team) return;
    release_parts(team);
    free(team);
}

ferry_mpi_info ferry_mpi_info_of(const ferry_mpi *team) {
    return team ? team->info : (ferry_mpi_info){0};
}

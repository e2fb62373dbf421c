/* Waiting for other ranks, and agreeing with them on errors. */
#include "mpi/team.h"

#include "base/wait.h"

#include <stdio.h>

ferry_status team_check(ferry_mpi *team, int code) {
    if (code == MPI_SUCCESS) return FERRY_OK;
    char text[MPI_MAX_ERROR_STRING] = "";
    int length;
    MPI_Error_string(code, text, &length);
    team->is_broken = true;
    return FAIL(FERRY_ERROR_MPI, "MPI failed on rank %d: %s", team->info.rank, text);
}

ferry_status team_wait(ferry_mpi *team, int code, MPI_Request *request) {
    TRY(team_check(team, code));
    for (int64_t waited = 0;; back_off(&waited)) {
        int is_done;
        TRY(team_check(team, MPI_Test(request, &is_done, MPI_STATUS_IGNORE)));
        if (is_done) return FERRY_OK;
    }
}

ferry_status team_reduce(ferry_mpi *team, int64_t *values, int count, MPI_Op combine) {
    MPI_Request request;
    const int code = MPI_Iallreduce(MPI_IN_PLACE, values, count, MPI_INT64_T, combine,
                                    team->communicator, &request);
    return team_wait(team, code, &request);
}

ferry_status team_announce(ferry_mpi *team, void *message, int bytes, int root) {
    MPI_Request request;
    const int code = MPI_Ibcast(message, bytes, MPI_BYTE, root, team->communicator, &request);
    return team_wait(team, code, &request);
}

ferry_status team_agree(ferry_mpi *team, ferry_status own) {
    if (team->is_broken) return FERRY_ERROR_MPI;
    int64_t failed = own ? team->info.rank : team->info.ranks;
    TRY(team_reduce(team, &failed, 1, MPI_MIN));
    if (failed == team->info.ranks) return FERRY_OK;
    struct {
        int64_t status, needed;
        char message[MESSAGE_BYTES];
    } error = {.status = own, .needed = ferry_last_needed()};
    snprintf(error.message, sizeof error.message, "%s", ferry_last_error());
    TRY(team_announce(team, &error, sizeof error, (int)failed));
    if (error.status == FERRY_ERROR_CAPACITY) ferry_set_needed(error.needed);
    return FAIL((ferry_status)error.status, "rank %d: %s", (int)failed, error.message);
}

ferry_status team_keep(ferry_array **array, ferry_deep **copy, ferry_status status) {
    if (!status) return FERRY_OK;
    /* Freeing fails too after a device error, and must not replace the agreed message. */
    char message[MESSAGE_BYTES];
    snprintf(message, sizeof message, "%s", ferry_last_error());
    if (array) {
        ferry_free(*array);
        *array = NULL;
    }
    if (copy) {
        ferry_deep_free(*copy);
        *copy = NULL;
    }
    return FAIL(status, "%s", message);
}

ferry_options team_options(const ferry_mpi *team, const ferry_options *options) {
    ferry_options chosen = options ? *options : (ferry_options){0};
    if (!chosen.context && !chosen.device) chosen.context = team->info.context;
    return chosen;
}

ferry_status team_begin(ferry_mpi *team, operation kind, int root) {
    REQUIRE(team);
    if (team->is_broken)
        return FAIL(FERRY_ERROR_MPI, "MPI failed earlier, so this team can only be closed");
    /* The least of the negated values gives the greatest, in the same reduction. */
    int64_t least[] = {kind, -(int64_t)kind, root, -(int64_t)root};
    TRY(team_reduce(team, least, 4, MPI_MIN));
    if (least[0] != -least[1])
        return FAIL(FERRY_ERROR_ARGUMENT, "the ranks are not all making the same call");
    if (least[2] != -least[3])
        return FAIL(FERRY_ERROR_ARGUMENT, "the ranks name different roots, from %d to %d",
                    (int)least[2], (int)-least[3]);
    if (root < 0 || root >= team->info.ranks)
        return FAIL(FERRY_ERROR_ARGUMENT, "the root is %d, but the ranks are 0 to %d", root,
                    team->info.ranks - 1);
    return FERRY_OK;
}

/* The sweep of <ferry/mpi.h>, under mpirun. The faults are on one rank, and all must report them
 * alike. Every rank has the same scene, and rank 0 is the root. */
#include "attempts.h"
#include "late_backend.h"
#include "with_mpi.h"

#include <ferry/mpi.h>
#include <stdio.h>

static ferry_mpi *team;
static int rank, ranks;
static ferry_mpi_range range;

/* The default context is on the test's backend, which a team cannot choose for its own. */
static const ferry_options on_default = {.device = FERRY_DEVICE(0)};

static bool is_true_anywhere(bool here) {
    int answer = here;
    MPI_Allreduce(MPI_IN_PLACE, &answer, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    return answer;
}

static ferry_status open_team(scene *self) {
    (void)self;
    const ferry_context_options options = {.backend = FERRY_BACKEND_CPU, .threads = 2};
    return ferry_mpi_open(&team, MPI_COMM_WORLD, &options);
}

static ferry_status close_team(scene *self) {
    (void)self;
    CHECK_EQUAL(ferry_mpi_info_of(team).ranks, ranks);
    ferry_mpi_close(team);
    team = NULL;
    return FERRY_OK;
}

static void prepare_team(scene *self) {
    if (!team) CHECK_OK(open_team(self));
}

/* A team whose call has failed stays open, since it must serve the next one. */
static void verify_agreed(scene *self, ferry_status status) {
    char own[600], roots[sizeof own];
    snprintf(own, sizeof own, "%d %s", (int)status, status ? ferry_last_error() : "");
    memcpy(roots, own, sizeof own);
    MPI_Bcast(roots, sizeof roots, MPI_CHAR, 0, MPI_COMM_WORLD);
    if (strcmp(own, roots) != 0) test_fail(__FILE__, __LINE__, "\"%s\", not \"%s\"", own, roots);
    if (team && !status) close_team(self);
}

static void verify_opened(scene *self, ferry_status status) {
    CHECK((team != NULL) == (status == FERRY_OK));
    verify_agreed(self, status);
}

static ferry_host some_rows(const scene *self, int **rows, int64_t first, int64_t count) {
    return ferry_jagged(rows + first, count, self->lengths + first);
}

static ferry_status scatter(scene *self) {
    const ferry_host rows = scene_host(self, self->old_rows);
    return ferry_mpi_scatter(&self->made, &range, &rows, 0, team, &on_default);
}

static void verify_part(scene *self, ferry_status status) {
    verify_agreed(self, status);
    if (!scene_has_made(self, status)) return;
    CHECK(range.all_rows == self->rows && range.rows > 0);
    const ferry_host own = some_rows(self, self->landing, range.first_row, range.rows);
    scene_write(self, self->landing, OLD);
    for (int64_t i = range.first_row; i < range.first_row + range.rows; i++)
        memset(self->landing[i], 0xff, (size_t)self->lengths[i] * sizeof(int));
    CHECK_OK(ferry_download(&own, self->made, NULL));
    scene_check_landing(self, OLD, 1);
    drop(&self->made);
}

/* The last rank has most of the rows. */
static int64_t uneven_start(const scene *self, int of_rank) {
    return of_rank == ranks ? self->rows : 2 * (int64_t)of_rank;
}

static void prepare_uneven_parts(scene *self) {
    const int64_t first = uneven_start(self, rank);
    const ferry_host own =
        some_rows(self, self->old_rows, first, uneven_start(self, rank + 1) - first);
    prepare_team(self);
    if (!self->second) CHECK_OK(ferry_upload(&self->second, &own, NULL));
}

static ferry_status rebalance(scene *self) {
    return ferry_mpi_rebalance(&self->made, &range, self->second, team, &on_default);
}

static ferry_status range_of(scene *self) {
    return ferry_mpi_range_of(&range, self->second, team);
}

static void verify_range(scene *self, ferry_status status) {
    verify_agreed(self, status);
    CHECK(range.first_row == uneven_start(self, rank) && range.all_rows == self->rows);
}

static ferry_status gather(scene *self) {
    const ferry_host rows = scene_host(self, self->landing);
    return ferry_mpi_gather(&rows, self->second, 0, team, &on_default);
}

static void verify_gathered(scene *self, ferry_status status) {
    verify_agreed(self, status);
    if (!status || rank) scene_check_landing(self, rank ? BLANK : OLD, 1);
    scene_write(self, self->landing, BLANK);
}

static ferry_status broadcast(scene *self) {
    return ferry_mpi_broadcast(rank ? &self->made : &self->array, 0, team, &on_default);
}

static void verify_broadcast(scene *self, ferry_status status) {
    verify_agreed(self, status);
    if (rank) verify_made_old(self, status);
    scene_check_array(self, self->array, OLD, 1);
}

static void prepare_team_and_copy(scene *self) {
    prepare_team(self);
    prepare_copy(self);
}

static ferry_status broadcast_deep(scene *self) {
    return ferry_mpi_broadcast_deep(rank ? &self->made_copy : &self->copy, 0, team, &on_default);
}

static void verify_broadcast_deep(scene *self, ferry_status status) {
    verify_agreed(self, status);
    CHECK((self->made_copy != NULL) == (rank && !status));
    if (rank) verify_made_copy(self, status);
}

static const trial mpi_trials[] = {
    {"ferry_mpi_open", 0, NULL, open_team, verify_opened},
    {"ferry_mpi_info_of and ferry_mpi_close", 0, prepare_team, close_team, verify_agreed},
    {"ferry_mpi_scatter", 0, prepare_team, scatter, verify_part},
    {"ferry_mpi_rebalance", MOVES_BYTES, prepare_uneven_parts, rebalance, verify_part},
    {"ferry_mpi_range_of", 0, prepare_uneven_parts, range_of, verify_range},
    {"ferry_mpi_gather", 0, prepare_uneven_parts, gather, verify_gathered},
    {"ferry_mpi_broadcast", USES_ARRAY | MOVES_BYTES, prepare_team, broadcast, verify_broadcast},
    {"ferry_mpi_broadcast_deep", 0, prepare_team_and_copy, broadcast_deep, verify_broadcast_deep}};

static void sweep_all(int elements, unsigned traits, int victim) {
    scene stage;
    scene_open(&stage, elements);
    for (const trial *each = mpi_trials; each < mpi_trials + COUNT(mpi_trials); each++)
        if ((each->traits & traits) == traits)
            attempt_every_fault(each, &stage, (party){rank == victim, is_true_anywhere});
    CHECK_OK(scene_close(&stage));
}

/* The root fails as it sends, and the others at each call in turn, so also as they clean up. */
static void fail_twice(scene *self) {
    for (int64_t n = 1, is_reached = true; is_reached; n++) {
        prepare_team_and_copy(self);
        late_fail_call(rank ? n : 1);
        const ferry_status status = broadcast_deep(self);
        is_reached = is_true_anywhere(rank && late_has_failed());
        late_fail_call(0);
        CHECK_FAILS(status, ferry_last_status(), "on purpose");
        verify_broadcast_deep(self, status);
    }
    close_team(self);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    start_mpi(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    CHECK(ranks > 1);
    CHECK_OK(ferry_configure(&(ferry_context_options){.threads = 1}));
    sweep_all(SMALL_SCENE, 0, 0);
    sweep_all(SMALL_SCENE, 0, ranks - 1);
    /* That is several chunks, and the victim both sends and receives them, with a thread's help. */
    sweep_all(LARGE_SCENE, MOVES_BYTES, ranks - 1);
    check_every_kind_was_reached();
    scene stage;
    scene_open(&stage, SMALL_SCENE);
    if (test_backend_is("late")) fail_twice(&stage);
    CHECK_OK(scene_close(&stage));
    end_mpi();
    return test_finish();
}

/* test_mpi <backend> mpi|mpi_huge, under mpirun. */
#include "ranks.h"
#include "with_mpi.h"

#include "extend.h"

ferry_mpi *team;
int rank, ranks;
ferry_options usual;

static ferry_context_options team_options(void) {
    return (ferry_context_options){.backend = test_backend_is("cuda") ? FERRY_BACKEND_CUDA
                                                                      : FERRY_BACKEND_CPU};
}

static void test_place(void) {
    const ferry_mpi_info info = ferry_mpi_info_of(team);
    CHECK(info.rank == rank && info.ranks == ranks);
    CHECK(info.node_rank == rank && info.node_ranks == ranks);
    CHECK_EQUAL(info.device, test_backend_is("cuda") ? rank % ferry_device_count() : 0);
    const int share = ferry_core_count() / ranks;
    CHECK_EQUAL(info.threads, share < 1 ? 1 : share > 16 ? 16 : share);
    CHECK(!ferry_mpi_info_of(NULL).context);

    const ferry_host host = ferry_dense1(&rank, 1);
    ferry_array *part;
    CHECK_OK(ferry_mpi_scatter(&part, NULL, &host, 0, team, NULL));
    CHECK(ferry_info_of(part).context == info.context);
    CHECK_OK(ferry_free(part));
}

/* Two teams side by side, on communicators whose ranks run backwards. A receive that the program
 * has posted for any message must not get one of Ferry's. */
static void test_own_communicator(void) {
    MPI_Comm half;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
    int message = 0;
    MPI_Request request;
    MPI_Irecv(&message, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, half, &request);
    ferry_context_options chosen = team_options();
    chosen.threads = 3;
    ferry_mpi *few;
    CHECK_OK(ferry_mpi_open(&few, half, &chosen));
    const ferry_mpi_info info = ferry_mpi_info_of(few);
    CHECK_EQUAL(info.threads, 3);

    test_rows rows = rows_make((row_rule){.longest = 9}, rank % 2 ? 500 : 0, 100);
    const ferry_host host = rows_host(&rows);
    ferry_array *part;
    ferry_mpi_range range;
    CHECK_OK(ferry_mpi_scatter(&part, &range, &host, 0, few, NULL));
    ferry_mpi_close(few);
    CHECK_EQUAL(range.first_row == 0, rank + 2 >= ranks);
    array_check_rows(part, rows.rule, rows.first + range.first_row, 1, NULL);
    CHECK_OK(ferry_free(part));
    rows_free(&rows);

    MPI_Send(&(int){42}, 1, MPI_INT, info.rank, 0, half);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQUAL(message, 42);
    MPI_Comm_free(&half);
}

static void test_opening(void) {
    ferry_mpi *refused = team;
    CHECK_FAILS(ferry_mpi_open(&refused, MPI_COMM_NULL, NULL), FERRY_ERROR_ARGUMENT, "COMM_NULL");
    CHECK(!refused);
    ferry_context_options chosen = team_options();
    CHECK_FAILS(ferry_mpi_open(rank ? &refused : NULL, MPI_COMM_WORLD, &chosen),
                FERRY_ERROR_ARGUMENT, "rank 0: the argument team is NULL");
    if (rank == ranks - 1) chosen.threads = -1;
    CHECK_FAILS(ferry_mpi_open(&refused, MPI_COMM_WORLD, &chosen), FERRY_ERROR_ARGUMENT, "threads");
    CHECK(!refused);
    ferry_mpi_close(NULL);
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    test_start(argc, argv);
    CHECK_FAILS(ferry_mpi_open(&team, MPI_COMM_WORLD, NULL), FERRY_ERROR_ARGUMENT, "MPI_Init");
    start_mpi(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    const ferry_context_options chosen = team_options();
    CHECK_OK(ferry_mpi_open(&team, MPI_COMM_WORLD, &chosen));
    usual.context = test_context(&(ferry_context_options){
        .device = FERRY_DEVICE(ferry_mpi_info_of(team).device), .threads = 2});

    if (strcmp(argv[2], "mpi_huge") == 0) {
        test_huge_parts();
    } else {
        test_place();
        test_opening();
        test_own_communicator();
        test_values();
        test_failures();
    }
    CHECK_EQUAL(ferry_counters_of(usual.context).device_bytes, 0);
    ferry_context_destroy(usual.context);
    ferry_mpi_close(team);
    end_mpi();
    return test_finish();
}

/* Scatters rows over a team of one rank, which gets them all. */
#include "report.h"

#include <ferry/mpi.h>

int main(int argc, char **argv) {
    int first[] = {1, 2, 3}, second[] = {4, 5};
    int *rows[] = {first, second}, lengths[] = {3, 2}, values[5] = {0};
    ferry_host host = ferry_jagged(rows, 2, lengths);
    ferry_mpi *team;
    ferry_array *part;
    MPI_Init(&argc, &argv);
    check(ferry_mpi_open(&team, MPI_COMM_WORLD, NULL));
    check(ferry_mpi_scatter(&part, NULL, &host, 0, team, NULL));
    check(ferry_memcpy(values, ferry_values(part), sizeof values, NULL));
    ferry_mpi_close(team);
    MPI_Finalize();
    return report(part, values[0] == 1 && values[4] == 5);
}

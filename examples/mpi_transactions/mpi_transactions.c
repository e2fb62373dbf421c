/* The Transactions example on several ranks: rank 0 reads the baskets, each rank counts a part of
 * them on its own GPU, and the answers are those of one rank.
 *
 *     mpirun -n 4 --bind-to none example_mpi_transactions [file]
 *
 * The file has one row of integers a line (see rows_file.h). Without one, baskets are generated. */
#include "../transactions/tally.h"
#include "example.h"

#include <ferry/kernel.h>
#include <ferry/mpi.h>

/* Counts an item, and replaces it by its place in the sorted list of items. */
FERRY_KERNEL(count_item, (i, j), (int **)baskets, (const int *)items, (int64_t)item_count,
             (int64_t *)counts) {
    int64_t place = 0;
    for (int64_t step = item_count; step > 1;) {
        step = (step + 1) / 2;
        if (place + step < item_count && items[place + step] <= baskets[i][j]) place += step;
    }
    baskets[i][j] = (int)place;
    ferry_atomic_add(&counts[place], 1);
}

/* Returns the counts, which are complete on rank 0. Only there do `file` and `known` hold anything.
 */
static int64_t *count_on_ranks(ferry_mpi *team, const rows_file *file, const tally *known) {
    /* [share] */
    const ferry_mpi_info place = ferry_mpi_info_of(team);
    ferry_options local = FERRY_DEFAULTS;
    local.context = place.context;

    ferry_array *items = NULL, *part;
    const ferry_host host_items = ferry_dense1(known->items, known->item_count);
    if (place.rank == 0) check(ferry_upload(&items, &host_items, &local));
    check(ferry_mpi_broadcast(&items, 0, team, NULL));

    ferry_mpi_range range;
    const ferry_host baskets = ferry_jagged(file->rows, file->row_count, file->lengths);
    check(ferry_mpi_scatter(&part, &range, &baskets, 0, team, NULL));
    /* [/share] */

    const int64_t item_count = ferry_info_of(items).count;
    if (item_count > INT32_MAX) die("there are too many different items for one MPI_Reduce");
    int64_t *counts = (int64_t *)allocate((size_t)item_count, sizeof *counts);
    const ferry_host host_counts = ferry_dense1(counts, item_count);
    ferry_array *totals;
    check(ferry_create(&totals, &host_counts, &local));
    check(ferry_for_each(part,
                         count_item(ferry_pointer(part, int, 2), ferry_pointer(items, int, 1),
                                    item_count, ferry_pointer(totals, int64_t, 1)),
                         NULL));
    check(ferry_download(&host_counts, totals, NULL));

    MPI_Reduce(place.rank ? counts : MPI_IN_PLACE, counts, (int)item_count, MPI_INT64_T, MPI_SUM, 0,
               MPI_COMM_WORLD);
    check(ferry_mpi_gather(&baskets, part, 0, team, NULL));
    if (place.rank == 0)
        printf("backend: %s; ranks: %d; rank 0 has %lld of the %lld rows\n", backend_of(part),
               place.ranks, (long long)range.rows, (long long)range.all_rows);
    ferry_free(totals);
    ferry_free(part);
    ferry_free(items);
    return counts;
}

int main(int argc, char **argv) {
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    if (argc > 2) die("usage: example_mpi_transactions [file with one row of integers a line]");
    /* [open] */
    ferry_context_options options = FERRY_DEFAULTS;
    options.backend = FERRY_BACKEND_ANY;
    ferry_mpi *team;
    check(ferry_mpi_open(&team, MPI_COMM_WORLD, &options));
    /* [/open] */

    const bool is_root = ferry_mpi_info_of(team).rank == 0;
    rows_file file = FERRY_DEFAULTS;
    tally known = FERRY_DEFAULTS;
    if (is_root) {
        if (!(argc == 2 ? rows_file_read(&file, argv[1]) : rows_file_generate(&file, 100000, 1)))
            die(file.error);
        known = tally_make(&file);
        tally_print_summary(&file);
    }
    int64_t *counts = count_on_ranks(team, &file, &known);
    if (is_root) {
        if (!tally_agrees(&known, &file, counts)) die("the kernels and the plain loop disagree");
        tally_print_most_frequent(&known, counts);
        puts("check: the counts and the changed rows match a plain loop");
    }

    free(counts);
    tally_free(&known);
    rows_file_free(&file);
    ferry_mpi_close(team);
    return MPI_Finalize();
}

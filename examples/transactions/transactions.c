/* Counts how often each item occurs in shopping baskets of different sizes. The baskets are an
 * int ** with one malloc a row, copied once, and the kernels reach them through a global variable.
 *
 *     example_transactions [file]
 *
 * The file has one row of integers a line (see rows_file.h). Without one, baskets are generated. */
#include "example.h"
#include "rows_file.h"
#include "tally.h"

#include <ferry/kernel.h>
#include <time.h>

/* [kernels] */
FERRY_GLOBAL int **baskets;

/* An item can be any int, so each is replaced by its place in the sorted list of items. */
FERRY_KERNEL(renumber, (i, j), (const int *)items, (int64_t)item_count) {
    int *item = &ferry_global(baskets)[i][j];
    int64_t low = 0, high = item_count;
    while (high - low > 1) {
        int64_t middle = (low + high) / 2;
        if (items[middle] <= *item)
            low = middle;
        else
            high = middle;
    }
    *item = (int)low;
}

FERRY_KERNEL(count_items, (i, j), (int64_t *)counts) {
    ferry_atomic_add(&counts[ferry_global(baskets)[i][j]], 1);
}
/* [/kernels] */

static double milliseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec * 1e-6;
}

/* Renumbers the file's rows, and writes a count for each of the tally's items. */
static void count_on_device(int64_t *counts, const rows_file *file, const tally *known) {
    const ferry_host host_items = ferry_dense1(known->items, known->item_count);
    const ferry_host host_counts = ferry_dense1(counts, known->item_count);
    ferry_array *items, *totals, *a;
    check(ferry_upload(&items, &host_items, NULL));
    check(ferry_create(&totals, &host_counts, NULL));

    const double start = milliseconds();
    /* [upload] */
    const ferry_host rows = ferry_jagged(file->rows, file->row_count, file->lengths);
    check(ferry_upload(&a, &rows, NULL));
    check(ferry_bind(baskets, a, NULL));
    /* [/upload] */
    const double uploaded = milliseconds();

    check(ferry_for_each(a, renumber(ferry_pointer(items, int, 1), known->item_count), NULL));
    check(ferry_for_each(a, count_items(ferry_pointer(totals, int64_t, 1)), NULL));

    const double computed = milliseconds();
    check(ferry_download(&rows, a, NULL));
    const double downloaded = milliseconds();
    check(ferry_download(&host_counts, totals, NULL));

    printf("backend: %s\n", backend_of(a));
    printf("time: upload %.3f ms, kernels %.3f ms, download %.3f ms\n", uploaded - start,
           computed - uploaded, downloaded - computed);
    ferry_free(a);
    ferry_free(totals);
    ferry_free(items);
}

static void load(rows_file *file, const char *path) {
    if (!(path ? rows_file_read(file, path) : rows_file_generate(file, 100000, 1))) {
        fprintf(stderr, "error: %s: %s\n", path ? path : "generated baskets", file->error);
        exit(EXIT_FAILURE);
    }
    if (file->title_lines)
        printf("note: a title, with any empty lines after it, was skipped; row 0 is line %lld\n",
               (long long)file->title_lines + 1);
}

int main(int argc, char **argv) {
    if (argc > 2) die("usage: example_transactions [file with one row of integers a line]");
    rows_file file;
    load(&file, argc == 2 ? argv[1] : NULL);
    tally known = tally_make(&file);
    tally_print_summary(&file);

    use_any_backend();
    int64_t *counts = (int64_t *)allocate((size_t)known.item_count, sizeof *counts);
    count_on_device(counts, &file, &known);
    if (!tally_agrees(&known, &file, counts)) die("the kernels and the plain loop disagree");
    tally_print_most_frequent(&known, counts);
    puts("check: the counts and the changed rows match a plain loop");

    free(counts);
    tally_free(&known);
    rows_file_free(&file);
    return 0;
}

/* Creates, fills and adds matrices on the device, with sizes that are known only at run time.
 * This file is plain C, because only C has the type double (*)[n][m].
 *
 *     example_fill_and_add [rows columns] */
#include "example.h"
#include "matrices.h"

static int size_from(const char *text) {
    char *end;
    const long size = strtol(text, &end, 10);
    if (*end || size < 1 || size > 100000) die("the rows and columns must be 1 to 100000");
    return (int)size;
}

int main(int argc, char **argv) {
    if (argc != 1 && argc != 3) die("usage: example_fill_and_add [rows columns]");
    const int n = argc == 3 ? size_from(argv[1]) : 300, m = argc == 3 ? size_from(argv[2]) : 500;
    use_any_backend();

    /* [host] */
    double(*a)[n][m] = allocate(1, sizeof *a);
    const ferry_host matrix = ferry_dense2(&(*a)[0][0], n, m);
    fill_and_add(&matrix);
    /* [/host] */

    for (int i = 0; i < n; i++)
        for (int j = 0; j < m; j++)
            if ((*a)[i][j] != 1000.0 * i + j + 0.5) die("a sum is wrong");
    printf("%d by %d: a[0][0] = %.1f, a[%d][%d] = %.1f\n", n, m, (*a)[0][0], n - 1, m - 1,
           (*a)[n - 1][m - 1]);
    free(a);
    return 0;
}

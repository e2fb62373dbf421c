/* Doubles every element of ten rows of different lengths, with m[i][j] and no pitch. */
#include "example.h"

#include <ferry/kernel.h>

enum { ROWS = 10 };

/* [solution] */
FERRY_KERNEL(twice, (i, j), (int **)m) {
    m[i][j] *= 2;
}

static void double_rows(int **m, const int *lengths) {
    const ferry_host rows = ferry_jagged(m, ROWS, lengths);
    ferry_array *a;
    check(ferry_upload(&a, &rows, NULL));
    check(ferry_for_each(a, twice(ferry_pointer(a, int, 2)), NULL));
    check(ferry_download(&rows, a, NULL));
    ferry_free(a);
}
/* [/solution] */

int main(void) {
    const int lengths[ROWS] = {700, 58, 1211, 333, 905, 64, 1024, 480, 129, 871};
    int *m[ROWS];
    for (int i = 0; i < ROWS; i++) {
        m[i] = (int *)allocate((size_t)lengths[i], sizeof(int));
        for (int j = 0; j < lengths[i]; j++) m[i][j] = 10000 * i + j;
    }

    use_any_backend();
    double_rows(m, lengths);

    for (int i = 0; i < ROWS; i++) {
        for (int j = 0; j < lengths[i]; j++)
            if (m[i][j] != 2 * (10000 * i + j)) die("an element was not doubled");
        printf("row %d: %d %d ... %d\n", i, m[i][0], m[i][1], m[i][lengths[i] - 1]);
        free(m[i]);
    }
    return 0;
}

/* The device side of the Fill and add example. */
#include "matrices.h"

#include "example.h"

#include <ferry/kernel.h>

/* [device] */
FERRY_KERNEL(fill, (i, j), (double **)a) {
    a[i][j] = 1000.0 * (double)i + (double)j;
}

FERRY_KERNEL(add, (i, j), (double **)a, (double **)b) {
    a[i][j] += b[i][j];
}

void fill_and_add(const ferry_host *result) {
    ferry_options options = FERRY_DEFAULTS;
    options.depth = 2; /* builds a table of row pointers, so that a[i][j] works */
    ferry_array *a, *b;
    check(ferry_create(&a, result, &options));
    options.fill = 0.5;
    check(ferry_create(&b, result, &options));

    check(ferry_for_each(a, fill(ferry_pointer(a, double, 2)), NULL));
    check(ferry_for_each(a, add(ferry_pointer(a, double, 2), ferry_pointer(b, double, 2)), NULL));

    check(ferry_download(result, a, NULL));
    ferry_free(a);
    ferry_free(b);
}
/* [/device] */

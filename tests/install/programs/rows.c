/* Uploads jagged rows, and converts them so that the library's own kernels run. */
#include "report.h"

int main(void) {
    int first[] = {1, 2, 3}, second[] = {4, 5};
    int *rows[] = {first, second}, lengths[] = {3, 2};
    ferry_host host = ferry_jagged(rows, 2, lengths);
    ferry_options as_doubles = {.type = FERRY_FLOAT64};
    ferry_array *array, *converted;
    check(ferry_upload(&array, &host, NULL));
    check(ferry_convert(&converted, array, &as_doubles));

    double values[5] = {0};
    check(ferry_memcpy(values, ferry_values(converted), sizeof values, NULL));
    check(ferry_free(converted));
    return report(array, values[0] == 1 && values[2] == 3 && values[4] == 5);
}

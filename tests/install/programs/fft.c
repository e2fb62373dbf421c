/* The spectrum of a constant row has its sum in the first bin, and nothing in the others. */
#include "report.h"

#include <ferry/fft.h>

int main(void) {
    float row[] = {2, 2, 2, 2}, bins[3][2] = {{0}};
    ferry_host host = ferry_dense1(&row[0], 4);
    ferry_array *array, *spectrum;
    check(ferry_upload(&array, &host, NULL));
    check(ferry_fft(&spectrum, array, 1, FERRY_FORWARD, NULL));
    check(ferry_memcpy(bins, ferry_values(spectrum), sizeof bins, NULL));
    check(ferry_free(spectrum));
    return report(array, bins[0][0] == 8 && bins[1][0] == 0 && bins[2][0] == 0);
}

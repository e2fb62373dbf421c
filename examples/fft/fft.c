/* The in-place real FFT of a 4 by 5 float **. Ferry pads the rows, plans the transform and gives
 * the spectrum its shape: 4 rows of 3 complex bins. */
#include "example.h"

#include <complex.h>
#include <ferry/fft.h>

enum { ROWS = 4, COLUMNS = 5, BINS = COLUMNS / 2 + 1 };

static const float input[ROWS][COLUMNS] = {{0.7943F, 0.6020F, 0.7482F, 0.9133F, 0.9961F},
                                           {0.3112F, 0.2630F, 0.4505F, 0.1524F, 0.0782F},
                                           {0.5285F, 0.6541F, 0.0838F, 0.8258F, 0.4427F},
                                           {0.1656F, 0.6892F, 0.2290F, 0.5383F, 0.1067F}};

/* By a direct DFT in double precision. */
static const double complex expected[ROWS][BINS] = {
    {9.5729, -0.2048256 - 0.0162244 * I, -0.0826244 - 1.2169745 * I},
    {1.519 + 0.4735 * I, -0.1663752 + 0.0986790 * I, 0.9040236 + 0.4419108 * I},
    {3.6047, 0.3558382 + 1.4301005 * I, -0.0431882 - 0.2936555 * I},
    {1.519 - 0.4735 * I, -0.2088041 + 0.3748638 * I, -0.7188443 + 1.3672261 * I}};

int main(void) {
    use_any_backend();
    float **a = allocate(ROWS, sizeof *a);
    float complex **c = allocate(ROWS, sizeof *c);
    for (int i = 0; i < ROWS; i++) {
        a[i] = allocate(COLUMNS, sizeof **a);
        c[i] = allocate(BINS, sizeof **c);
        for (int j = 0; j < COLUMNS; j++) a[i][j] = input[i][j];
    }

    /* [answer] */
    ferry_host rows = ferry_rows2(a, ROWS, COLUMNS), bins = ferry_rows2(c, ROWS, BINS);
    ferry_options padded = {.layout = FERRY_FFT};
    ferry_array *matrix, *spectrum;
    check(ferry_upload(&matrix, &rows, &padded));
    check(ferry_fft(&spectrum, matrix, 2, FERRY_FORWARD | FERRY_IN_PLACE, NULL));
    check(ferry_download(&bins, spectrum, NULL));
    /* [/answer] */

    printf("The spectrum, computed on the %s backend:\n", backend_of(spectrum));
    for (int i = 0; i < ROWS; i++) {
        for (int k = 0; k < BINS; k++) {
            printf("  %9.6f %+9.6fi", crealf(c[i][k]), cimagf(c[i][k]));
            if (!(cabs(c[i][k] - expected[i][k]) <= 1e-5)) die("a bin is wrong");
        }
        printf("\n");
        free(a[i]);
        free(c[i]);
    }
    check(ferry_free(spectrum));
    check(ferry_free(matrix));
    free(a);
    free(c);
    return 0;
}

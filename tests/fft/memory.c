/* FFTW ends the process when it cannot allocate, so under any cap on memory Ferry must refuse the
 * transform first, or get it right. */
#include "availability.h"

#include <complex.h>
#include <ferry/fft.h>
#include <malloc.h>
#include <math.h>

enum { ROWS = 2, STEP_BYTES = 256 << 10 };

/* The transform of a constant is its sum, and then zeros. */
static void raise_cap_until_it_works(ferry_array *bins, const ferry_array *ones, int length) {
    ferry_status status;
    int steps = 0;
    do {
        test_cap_memory((int64_t)steps++ * STEP_BYTES);
        status = ferry_fft_into(bins, ones, 1, FERRY_FORWARD, NULL);
        test_lift_memory_cap();
        if (status) CHECK_FAILS(status, FERRY_ERROR_HOST_MEMORY, "out of host memory");
    } while (status && steps < 4000);
    CHECK(!status && steps > 1);
    double complex *values = ferry_values(bins);
    for (int i = 0; i < ROWS * length; i++) {
        CHECK(cabs(values[i] - (i % length ? 0 : length)) < 1e-6);
        values[i] = NAN;
    }
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    if (!test_has_fft()) test_skip("built without FFTW");
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    test_skip("a sanitizer's heap is mapped in advance, so a cap does not reach it");
#endif
    /* Freed blocks then leave the process, and the cap counts from what is in use. */
    CHECK(mallopt(M_MMAP_THRESHOLD, 64 << 10) && mallopt(M_ARENA_MAX, 1));
    const int lengths[] = {100003, 2 * 50021, 177147, 1 << 17};
    for (size_t i = 0; i < sizeof lengths / sizeof *lengths; i++) {
        const ferry_host shape = ferry_dense2((double complex *)NULL, ROWS, lengths[i]);
        ferry_array *ones, *bins;
        CHECK_OK(ferry_create(&ones, &shape, &(ferry_options){.fill = 1}));
        CHECK_OK(ferry_create(&bins, &shape, NULL));
        /* The second time it has its plan. */
        for (int time = 0; time < 2; time++) raise_cap_until_it_works(bins, ones, lengths[i]);
        CHECK_OK(ferry_free(ones));
        CHECK_OK(ferry_free(bins));
    }
    return test_finish();
}

#ifndef TESTS_FFT_AVAILABILITY_H
#define TESTS_FFT_AVAILABILITY_H

#include "check.h"

/* Whether this build has an FFT library for the test's backend. */
static inline bool test_has_fft(void) {
    bool has_library = false;
#ifdef FERRY_WITH_CUFFT
    has_library |= test_backend_is("cuda");
#endif
#ifdef FERRY_WITH_FFTW
    has_library |= !test_backend_is("cuda");
#endif
    return has_library;
}

#endif

/* The four transforms, for host code and kernels. */
#ifndef FFT_KIND_H
#define FFT_KIND_H

#include "base/integer.h"

typedef enum fft_kind { COMPLEX_FORWARD, COMPLEX_INVERSE, REAL_FORWARD, REAL_INVERSE } fft_kind;

FOLDED bool kind_is_inverse(fft_kind kind) {
    return kind == COMPLEX_INVERSE || kind == REAL_INVERSE;
}

#endif

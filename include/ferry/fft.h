/* Fourier transforms of arrays, by cuFFT on the GPU and FFTW on the CPU. Link ferry::fft.
 *
 *     ferry_upload(&matrix, &rows, NULL);
 *     ferry_fft(&spectrum, matrix, 2, FERRY_FORWARD, NULL);
 *     ferry_download(&bins, spectrum, NULL);
 *
 * A transform runs over the last `dimensions` axes (1 to 3) of a float, double or complex array in
 * any layout, once for each entry of the axes above. Jagged rows take 1 dimension, and each is
 * transformed at its own length. A real row of m values has m / 2 + 1 complex bins; an empty row
 * has none.
 *
 * Plans and scratch memory are kept in the array's context, until ferry_trim or its end. */
#ifndef FERRY_FFT_H
#define FERRY_FFT_H

#include "ferry.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    FERRY_FORWARD = 0,
    FERRY_INVERSE = 1,      /* divides by the number of points, so it undoes FERRY_FORWARD */
    FERRY_UNNORMALIZED = 2, /* leaves that division out, as cuFFT and FFTW do */
    FERRY_IN_PLACE = 4      /* the result takes over the input's memory */
};

/* Makes the transform of `input`, in its context. The spectrum of real data remembers the real
 * lengths, as do arrays made like it or converted from it, and its inverse is real again. Any other
 * inverse is complex.
 *
 * The options lay the result out, and the input stays intact. With FERRY_IN_PLACE the result shares
 * the input's memory instead, and real input must have been made with the layout FERRY_FFT. Either
 * way free both arrays, in any order. */
FERRY_API ferry_status ferry_fft(ferry_array **result, const ferry_array *input, int dimensions,
                                 unsigned flags, const ferry_options *options);

/* The same into an existing array, with no allocation once the transform has run before. It is in
 * place if the two share memory. A real `result` makes the inverse a real one of its own lengths,
 * whatever `input` remembers. For jagged rows it may block on its stream.
 *
 * Once it has run, it can be captured into a CUDA graph. That graph keeps its plans and scratch
 * memory through ferry_trim, and while it exists a refresh cannot change the arrays' lengths. */
FERRY_API ferry_status ferry_fft_into(ferry_array *result, const ferry_array *input, int dimensions,
                                      unsigned flags, const ferry_options *options);

#ifdef __cplusplus
}
#endif

#endif

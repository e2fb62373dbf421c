/* Jagged rows of many different lengths, by Bluestein's chirp transform. cuFFT compiles code for
 * each length that it plans, which takes far longer than the transform. This needs plans for a few
 * powers of two alone.
 *
 * With the chirp w[j] = exp(-pi i j^2 / n), the identity 2jk = j^2 + k^2 - (k - j)^2 gives
 *
 *     X[k] = w[k] * sum over j of (x[j] w[j]) * conj(w[k - j])
 *
 * which is the convolution of a "signal", x w, with a "filter", conj(w). Both are padded to a
 * "size", a power of two so large that the convolution does not wrap round. A "pass" takes rows of
 * one size, as many as fit a bounded part of scratch memory, with one filter for each length:
 *
 *     stage --spread--> signals --FFT--> multiply --FFT--> collect --> stage
 *                       filters --FFT-------^
 *
 * The product is conjugated, which lets a forward transform serve as the inverse one. */
#ifndef FFT_CHIRP_H
#define FFT_CHIRP_H

#include "fft/cache.h"

/* The chirped rows of one transform. */
typedef struct chirp {
    const ferry_work *work;
    fft_cache *cache; /* with the rows' grouping */
    fft_kind kind;
    bool is_double;
    int64_t signal_bytes, filter_bytes; /* of scratch memory, for the largest pass */
} chirp;

/* Marks the groups that are better off without a plan of their own, and adds their table. */
ferry_status chirp_choose_groups(const chirp *self);

/* Makes the plans, sets the two sizes, and raises `*work_bytes` to what the plans need. */
ferry_status chirp_plan(chirp *self, int64_t *work_bytes);

/* Transforms the marked groups in the stage. `tables` are the grouping's on the device, and
 * `buffers` has room for the signals and the filters. */
ferry_status chirp_queue(const chirp *self, char *stage, const int64_t *tables, char *buffers,
                         char *work_area);

#endif

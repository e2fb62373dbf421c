/* The threads of a CUDA warp, for the library's kernels and for those that are compiled into a
 * program. Not part of the API. */
#ifndef FERRY_DETAIL_WARP_H
#define FERRY_DETAIL_WARP_H

#define FERRY_WARP_SHIFT_ 5
#define FERRY_WARP_LANES_ (1 << FERRY_WARP_SHIFT_)

#endif

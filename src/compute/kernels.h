/* The operations' kernels, and their C entry points on CUDA, which return a cudaError_t. */
#ifndef COMPUTE_KERNELS_H
#define COMPUTE_KERNELS_H

#ifdef __cplusplus
extern "C" {
#endif

#include "backend/kernel.h"

extern const kernel map_kernel, reduce_teams_kernel, reduce_spans_kernel, reduce_seams_kernel;

int map_on_cuda(const void *job, int64_t count, struct CUstream_st *stream);
int reduce_teams_on_cuda(const void *job, int64_t count, struct CUstream_st *stream);
int reduce_spans_on_cuda(const void *job, int64_t count, struct CUstream_st *stream);
int reduce_seams_on_cuda(const void *job, int64_t count, struct CUstream_st *stream);

#ifdef __cplusplus
}
#endif

#endif

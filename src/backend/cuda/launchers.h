/* The C entry points of the core's CUDA kernels. Each returns a cudaError_t. */
#ifndef BACKEND_CUDA_LAUNCHERS_H
#define BACKEND_CUDA_LAUNCHERS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

struct CUstream_st;

int fill_on_cuda(const void *job, int64_t count, struct CUstream_st *stream);
int copies_on_cuda(const void *job, int64_t count, struct CUstream_st *stream);
int scan_on_cuda(const void *job, int64_t count, struct CUstream_st *stream);
int table_on_cuda(const void *job, int64_t count, struct CUstream_st *stream);
int rearrange_on_cuda(const void *job, int64_t count, struct CUstream_st *stream);
int watch_on_cuda(const void *job, int64_t count, struct CUstream_st *stream);
int spans_on_cuda(const void *job, int64_t count, struct CUstream_st *stream);
int cross_on_cuda(const void *job, int64_t count, struct CUstream_st *stream);
int widen_on_cuda(const void *job, int64_t count, struct CUstream_st *stream);
int narrow_on_cuda(const void *job, int64_t count, struct CUstream_st *stream);

/* How every launcher launches; see recording.c. */
int launch_or_record(const void *code, unsigned blocks, unsigned threads, void **arguments,
                     struct CUstream_st *in);

/* Loads them now: a first launch could wait behind the caller's running kernels. */
int preload_core_kernels(void);

#ifdef __cplusplus
}
#endif

#endif

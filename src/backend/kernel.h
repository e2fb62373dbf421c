/* A kernel as the backends see it: the same rule, compiled for the host and for CUDA. */
#ifndef BACKEND_KERNEL_H
#define BACKEND_KERNEL_H

#include <stddef.h>
#include <stdint.h>

struct CUstream_st;

typedef struct kernel {
    size_t job_bytes;
    int64_t grain; /* items that are worth one host thread's while */
    void (*on_host)(const void *job, int64_t first, int64_t last);
    /* Returns a cudaError_t. */
    int (*on_cuda)(const void *job, int64_t count, struct CUstream_st *stream);
} kernel;

#ifdef FERRY_WITH_CUDA
#define ON_CUDA(launcher) launcher
#else
#define ON_CUDA(launcher) NULL
#endif

/* The core's kernels. Each has its job and its rule in backend/rules. */
extern const kernel fill_kernel, copies_kernel, scan_kernel, table_kernel, rearrange_kernel,
    watch_kernel, spans_kernel, cross_kernel, widen_kernel, narrow_kernel;

#endif

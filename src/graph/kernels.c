/* The kernels' loops on the host. */
#include "graph/kernels.h"

#include "tuning/graph.h"

static void merge_on_host(const void *job, int64_t first, int64_t last) {
    for (int64_t item = first; item < last; item++) merge_item(job, item);
}

static void relocate_on_host(const void *job, int64_t first, int64_t last) {
    for (int64_t item = first; item < last; item++) relocate_item(job, item);
}

const kernel merge_kernel = {sizeof(merge_job), SHARE_KERNEL_ITEMS, merge_on_host,
                             ON_CUDA(merge_on_cuda)};
const kernel relocate_kernel = {sizeof(relocate_job), SHARE_KERNEL_ITEMS, relocate_on_host,
                                ON_CUDA(relocate_on_cuda)};

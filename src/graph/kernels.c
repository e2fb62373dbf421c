/* The kernels' loops on the host. */
#include "graph/kernels.h"

#include "tuning/graph.h"

static void pack_on_host(const void *job, int64_t first, int64_t last) {
    const image_span *near = NULL;
    for (int64_t item = first; item < last; item++) pack_item(job, &near, item);
}

static void merge_on_host(const void *job, int64_t first, int64_t last) {
    const image_span *near = NULL;
    for (int64_t item = first; item < last; item++) merge_item(job, &near, item);
}

static void column_on_host(const void *job, int64_t first, int64_t last) {
    const image_span *near = NULL;
    for (int64_t item = first; item < last; item++) column_item(job, &near, item);
}

static void relocate_on_host(const void *job, int64_t first, int64_t last) {
    for (int64_t item = first; item < last; item++) relocate_item(job, item);
}

const kernel pack_kernel = {sizeof(pack_job), SHARE_KERNEL_ITEMS, pack_on_host,
                            ON_CUDA(pack_on_cuda)};
const kernel merge_kernel = {sizeof(merge_job), SHARE_KERNEL_ITEMS, merge_on_host,
                             ON_CUDA(merge_on_cuda)};
const kernel column_kernel = {sizeof(column_job), SHARE_KERNEL_ITEMS, column_on_host,
                              ON_CUDA(column_on_cuda)};
const kernel relocate_kernel = {sizeof(relocate_job), SHARE_KERNEL_ITEMS, relocate_on_host,
                                ON_CUDA(relocate_on_cuda)};

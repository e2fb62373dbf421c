/* The core's kernels: their loops on the host, and their launchers on CUDA. */
#include "backend/kernel.h"

#include "backend/cpu/transpose.h"
#include "backend/cuda/launchers.h"
#include "backend/rules/copies.h"
#include "backend/rules/cross.h"
#include "backend/rules/rearrange.h"
#include "backend/rules/scan.h"
#include "backend/rules/spans.h"
#include "backend/rules/table.h"
#include "backend/rules/watch.h"
#include "base/simd/simd.h"

static void fill_on_host(const void *argument, int64_t first, int64_t last) {
    const fill_job job = *(const fill_job *)argument;
    for (int64_t item = first; item < last; item++) fill_item(&job, item);
}

static void copies_on_host(const void *argument, int64_t first, int64_t last) {
    for (const listed_copy *own = copy_of_item(argument, first); first < last; own++) {
        const int64_t at = (first - own->first_item) * VECTOR_BYTES;
        const int64_t bytes = min64(own->bytes - at, (last - first) * VECTOR_BYTES);
        memcpy(own->to + at, own->from + at, (size_t)bytes);
        first += divide_up(bytes, VECTOR_BYTES);
    }
}

FOLDED void scan_as(scan_job job, int64_t first, int64_t last, int length_bytes,
                    int32_t *offsets32) {
    job.length_bytes = length_bytes;
    job.offsets32 = offsets32;
    for (int64_t item = first; item < last; item++) {
        scan_record record = scan_open(&job, item);
        int64_t offset = record.first_offset;
        if (record.first_row == 0) scan_store(&job, 0, 0);
#pragma GCC unroll 4
        for (int64_t row = 0; row < record.rows; row++) {
            offset += scan_length(&job, &record, row);
            scan_store(&job, record.first_row + row + 1, offset);
        }
    }
}

static void scan_on_host(const void *argument, int64_t first, int64_t last) {
    const scan_job *job = argument;
    if (job->length_bytes == 1 && !job->offsets32)
        scan_as(*job, first, last, 1, NULL);
    else
        scan_as(*job, first, last, job->length_bytes, job->offsets32);
}

static void table_on_host(const void *argument, int64_t first, int64_t last) {
    const table_job job = *(const table_job *)argument;
    const scaled_offsets known = table_offsets(&job);
    int64_t entry = first;
    /* On its own, the usual case is a loop of a few instructions. */
    const int64_t last_known = known.exist ? last : first;
#pragma GCC unroll 4
    for (; entry < last_known; entry++) job.entries[entry] = table_entry(&job, known, entry);
    for (; entry < last; entry++) job.entries[entry] = table_entry(&job, known, entry);
}

static void watch_on_host(const void *job, int64_t first, int64_t last) {
    for (int64_t item = first; item < last; item++) watch_item(job, item);
}

static void spans_on_host(const void *argument, int64_t first, int64_t last) {
    const spans_job *job = argument;
    if (gate_is_shut(job->gate)) return;
    for (const linked_span *own = job->spans + first; own < job->spans + last; own++) {
        char *host = span_host(job, *own);
        memcpy(job->to_host ? host : own->device, job->to_host ? own->device : host,
               (size_t)span_bytes(*own));
    }
}

static int64_t bytes_in_blocks(int64_t all_bytes, int64_t first, int64_t last) {
    return min64(last * NARROW_BLOCK_BYTES, all_bytes) - first * NARROW_BLOCK_BYTES;
}

static void cross_on_host(const void *argument, int64_t first, int64_t last) {
    const cross_job *job = argument;
    const int64_t at = first * NARROW_BLOCK_BYTES, bytes = bytes_in_blocks(job->bytes, first, last);
    if (bytes) memcpy(job->to + at, job->from + at, (size_t)bytes);
}

static void widen_on_host(const void *argument, int64_t first, int64_t last) {
    const narrow_job *job = argument;
    const int64_t at = first * NARROW_BLOCK_BYTES;
    simd()->widen(job->wide + at, job->narrow + at, job->headers + first,
                  bytes_in_blocks(job->bytes, first, last), job->lane_bytes);
}

static void narrow_on_host(const void *argument, int64_t first, int64_t last) {
    const narrow_job *job = argument;
    const int64_t at = first * NARROW_BLOCK_BYTES;
    simd()->narrow(job->narrow + at, job->headers + first, job->wide + at,
                   bytes_in_blocks(job->bytes, first, last), job->lane_bytes);
}

const kernel fill_kernel = {sizeof(fill_job), FILL_GRAIN, fill_on_host, ON_CUDA(fill_on_cuda)};
const kernel copies_kernel = {sizeof(copies_job), FILL_GRAIN, copies_on_host,
                              ON_CUDA(copies_on_cuda)};
const kernel scan_kernel = {sizeof(scan_job), SCAN_GRAIN, scan_on_host, ON_CUDA(scan_on_cuda)};
const kernel table_kernel = {sizeof(table_job), TABLE_GRAIN, table_on_host, ON_CUDA(table_on_cuda)};
const kernel rearrange_kernel = {sizeof(rearrange_job), REARRANGE_GRAIN, rearrange_on_host,
                                 ON_CUDA(rearrange_on_cuda)};
const kernel watch_kernel = {sizeof(watch_job), TABLE_GRAIN, watch_on_host, ON_CUDA(watch_on_cuda)};
const kernel spans_kernel = {sizeof(spans_job), WALK_GRAIN, spans_on_host, ON_CUDA(spans_on_cuda)};
const kernel cross_kernel = {sizeof(cross_job), BLOCKS_GRAIN, cross_on_host,
                             ON_CUDA(cross_on_cuda)};
const kernel widen_kernel = {sizeof(narrow_job), BLOCKS_GRAIN, widen_on_host,
                             ON_CUDA(widen_on_cuda)};
const kernel narrow_kernel = {sizeof(narrow_job), BLOCKS_GRAIN, narrow_on_host,
                              ON_CUDA(narrow_on_cuda)};

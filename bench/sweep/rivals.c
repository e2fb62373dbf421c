#include "../transfer/baselines.h"
#include "calls.h"

#include <stdlib.h>

static const struct {
    const char *method, *name;
} WORDS[RIVALS] = {[BUS_UP] = {"bus up", "the bus"},
                   [BUS_DOWN] = {"bus down", "the bus"},
                   [DEVICE_COPY] = {"device copy", "a device copy"},
                   [FLATTEN_UP] = {"flatten up", "flatten"},
                   [FLATTEN_DOWN] = {"flatten down", "flatten"},
                   [CUDA_MEMCPY_UP] = {"cudaMemcpy up", "cudaMemcpy"},
                   [CUDA_MEMCPY_DOWN] = {"cudaMemcpy down", "cudaMemcpy"},
                   [NEW_BLOCK] = {"malloc and cudaMemcpy", "a new block"},
                   [NEW_VECTORS] = {"cudaMemcpy and new vectors", "new vectors"}};

const char *rival_method(rival which) {
    return WORDS[which].method;
}

const char *rival_name(rival which) {
    return WORDS[which].name;
}

static double copy_seconds(void *to, const void *from, const sample *rows) {
    block_copy job = {to, from, (size_t)rows->bytes};
    return bench_time((bench_job){.run = bare_copy_block, .user = &job, .seconds = SWEEP_SECONDS});
}

static void free_block(void *user) {
    free(((block_copy *)user)->to);
}

static void copy_to_new_block(void *user) {
    block_copy *job = user;
    job->to = malloc(job->bytes);
    BENCH_CHECK(job->to != NULL);
    bare_copy_block(job);
}

static double new_block_seconds(const sample *rows, const void *values) {
    block_copy job = {NULL, values, (size_t)rows->bytes};
    const double seconds = bench_time((bench_job){
        .run = copy_to_new_block, .user = &job, .before = free_block, .seconds = SWEEP_SECONDS});
    sample_check_host(rows, job.to);
    free_block(&job);
    return seconds;
}

static double head_seconds(rival which, const scene *data, const sample *head) {
    const void *values = ferry_values(data->source);
    switch (which) {
    case BUS_UP:
    case BUS_DOWN: return bare_bus_seconds((size_t)head->bytes, which == BUS_UP);
    case DEVICE_COPY: return copy_seconds(data->device_block, values, head);
    case FLATTEN_UP:
    case FLATTEN_DOWN: return flatten_seconds(head, which == FLATTEN_UP);
    case CUDA_MEMCPY_UP: return copy_seconds(data->device_block, data->packed.block, head);
    case CUDA_MEMCPY_DOWN: return copy_seconds(data->host_block, values, head);
    case NEW_BLOCK: return new_block_seconds(head, values);
    default: return new_vectors_seconds(head, values, data->host_block);
    }
}

double rival_seconds(rival which, const scene *data) {
    /* A device copy is quick, and its fixed cost is too large a part of it to be scaled. */
    const sample head = which == DEVICE_COPY ? data->rows : sample_head(&data->rows, LARGE_BYTES);
    return head_seconds(which, data, &head) * (double)data->rows.bytes / (double)head.bytes;
}

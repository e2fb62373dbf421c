/* The C calls that cross the bus. */
#include "calls.h"

static const int64_t ORIGIN[] = {0, 0};

static void upload(void *user) {
    scene *self = user;
    BENCH_OK(ferry_upload(&self->result, &self->host, NULL));
}

static void refresh(void *user) {
    const scene *self = user;
    BENCH_OK(ferry_refresh(self->target, &self->host, NULL));
}

static void download(void *user) {
    const scene *self = user;
    BENCH_OK(ferry_download(&self->host, self->source, NULL));
}

static void refresh_part(void *user) {
    const scene *self = user;
    BENCH_OK(ferry_refresh_part(self->target, &self->host, ORIGIN, NULL));
}

static void download_part(void *user) {
    const scene *self = user;
    BENCH_OK(ferry_download_part(&self->host, self->source, ORIGIN, NULL));
}

static void upload_async(void *user) {
    scene *self = user;
    ferry_task *task;
    BENCH_OK(ferry_upload_async(&task, &self->result, &self->host, NULL));
    BENCH_OK(ferry_wait(task));
}

static void refresh_async(void *user) {
    const scene *self = user;
    ferry_task *task;
    BENCH_OK(ferry_refresh_async(&task, self->target, &self->host, NULL));
    BENCH_OK(ferry_wait(task));
}

static void download_async(void *user) {
    const scene *self = user;
    ferry_task *task;
    BENCH_OK(ferry_download_async(&task, &self->host, self->source, NULL));
    BENCH_OK(ferry_wait(task));
}

static void download_new(void *user) {
    scene *self = user;
    BENCH_OK(ferry_download_new(&self->result, self->source, NULL));
}

static void check_new_rows(void *user) {
    const scene *self = user;
    sample_check_host(&self->rows, ferry_values(self->result));
}

static void memcpy_up(void *user) {
    const scene *self = user;
    BENCH_OK(ferry_memcpy(ferry_values(self->target), self->packed.block, (size_t)self->rows.bytes,
                          NULL));
}

static void wipe_block(void *user) {
    const scene *self = user;
#pragma omp parallel for if (self->rows.count > MB)
    for (int64_t i = 0; i < self->rows.count; i++) self->host_block[i] = 0;
}

static void memcpy_down(void *user) {
    const scene *self = user;
    BENCH_OK(
        ferry_memcpy(self->host_block, ferry_values(self->source), (size_t)self->rows.bytes, NULL));
}

static void check_block(void *user) {
    const scene *self = user;
    sample_check_host(&self->rows, self->host_block);
}

#define UPLOADS                                                                                    \
    .limit = BUS_UP, .baseline = FLATTEN_UP, .prepare = spoil_result, .check = check_result
#define REFRESHES                                                                                  \
    .limit = BUS_UP, .baseline = FLATTEN_UP, .prepare = spoil_target, .check = check_target
#define DOWNLOADS                                                                                  \
    .limit = BUS_DOWN, .baseline = FLATTEN_DOWN, .prepare = wipe_rows, .check = check_rows

const call TRANSFERS[] = {{"ferry_upload", EVERYWHERE, .run = upload, UPLOADS},
                          {"ferry_refresh", EVERYWHERE, .run = refresh, REFRESHES},
                          {"ferry_download", EVERYWHERE, .run = download, DOWNLOADS},
                          {"ferry_refresh_part", LARGEST_ONCE, .run = refresh_part, REFRESHES},
                          {"ferry_download_part", LARGEST_ONCE, .run = download_part, DOWNLOADS},
                          {"ferry_upload_async", LARGEST_ONCE, .run = upload_async, UPLOADS},
                          {"ferry_refresh_async", LARGEST_ONCE, .run = refresh_async, REFRESHES},
                          {"ferry_download_async", LARGEST_ONCE, .run = download_async, DOWNLOADS},
                          {"ferry_download_new", LARGEST_ONCE, BUS_DOWN, NEW_BLOCK,
                           .run = download_new, .check = check_new_rows},
                          {"ferry_memcpy up", EVERYWHERE, BUS_UP, CUDA_MEMCPY_UP,
                           .prepare = spoil_target, .run = memcpy_up, .check = check_target},
                          {"ferry_memcpy down", EVERYWHERE, BUS_DOWN, CUDA_MEMCPY_DOWN,
                           .prepare = wipe_block, .run = memcpy_down, .check = check_block},
                          {0}};

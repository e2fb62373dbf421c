#include "scene.h"

#include <ferry/ops.h>
#include <malloc.h>
#include <stdlib.h>

/* Several threads make the largest rows. glibc would grow each one's heap a page at a time. Setting
 * that also stops it from raising its threshold for mmap, so this is set to where it would end. */
static void let_heaps_grow_quickly(void) {
    mallopt(M_TOP_PAD, 64 << 20);
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
}

static void make_rows(scene *self, bool is_huge) {
    const sample *packed = &self->packed;
    if (is_huge) let_heaps_grow_quickly();
    char **data = malloc((size_t)packed->rows * sizeof *data);
    BENCH_CHECK(data != NULL);
    self->vectors = vectors_make(packed->rows);
#pragma omp parallel for if (is_huge)
    for (int64_t i = 0; i < packed->rows; i++)
        data[i] = vectors_set_row(self->vectors, i, packed->data[i], packed->lengths[i]);
    self->rows = *packed;
    self->rows.data = data;
    self->rows.block = NULL;
}

void scene_make(scene *self, recipe how) {
    how.storage = ONE_BLOCK;
    *self = (scene){.packed = sample_make(how), .longest = how.longest};
    make_rows(self, how.bytes > LARGE_BYTES);
    self->host = sample_host(&self->rows);
    self->host_block = malloc((size_t)self->rows.bytes);
    BENCH_CHECK(self->host_block != NULL);
    self->device_block = bare_allocate((size_t)self->rows.bytes);
}

void scene_free(scene *self) {
    bare_free(self->device_block);
    free(self->host_block);
    vectors_free(self->vectors);
    free(self->rows.data);
    sample_free(&self->packed);
}

void scene_start_arrays(scene *self) {
    BENCH_OK(ferry_upload(&self->source, &self->host, NULL));
    BENCH_OK(ferry_create_like(&self->target, self->source, NULL));
}

void scene_end_arrays(scene *self) {
    ferry_array **arrays[] = {&self->source, &self->counting, &self->target, &self->appendable};
    for (size_t i = 0; i < sizeof arrays / sizeof *arrays; i++) {
        BENCH_OK(ferry_free(*arrays[i]));
        *arrays[i] = NULL;
    }
    ferry_shutdown();
}

const void *scene_fetch(const void *memory, int64_t bytes) {
    if (!bench_on_gpu()) return memory;
    char *copy = ready_pinned(bytes);
    bare_copy(copy, memory, (size_t)bytes);
    return copy;
}

void scene_check(const scene *self, const void *values, formula expected) {
    const int64_t total = self->rows.count, most = LARGE_BYTES / (int64_t)sizeof(int);
    for (int64_t first = 0; first < total; first += most) {
        const int64_t count = total - first < most ? total - first : most;
        const uint32_t *x = (const uint32_t *)self->packed.block + first,
                       *found =
                           scene_fetch((const int *)values + first, count * (int64_t)sizeof(int));
        uint32_t wrong = 0;
#pragma omp parallel for reduction(| : wrong) if (count > MB)
        for (int64_t k = 0; k < count; k++) {
            const uint32_t i = (uint32_t)(first + k);
            wrong |= found[k] ^ (expected.constant + expected.i * i +
                                 (expected.x + expected.x_times_i * i) * x[k]);
        }
        BENCH_CHECK(!wrong);
    }
}

void wipe_rows(void *user) {
    const scene *self = user;
    sample_wipe(&self->rows);
}

void check_rows(void *user) {
    const scene *self = user;
    sample_check_host(&self->rows, self->packed.block);
}

void spoil_target(void *user) {
    const scene *self = user;
    BENCH_OK(ferry_fill(self->target, -1, NULL));
}

void check_target(void *user) {
    const scene *self = user;
    scene_check(self, ferry_values(self->target), (formula){.x = 1});
}

void free_result(void *user) {
    scene *self = user;
    BENCH_OK(ferry_free(self->result));
    self->result = NULL;
}

void spoil_result(void *user) {
    scene *self = user;
    BENCH_OK(ferry_create_like(&self->result, self->source, &(ferry_options){.fill = -1}));
}

void check_result(void *user) {
    const scene *self = user;
    scene_check(self, ferry_values(self->result), (formula){.x = 1});
}

/* The calls that go with a caller's kernels. nvcc compiles this file if it is there. */
#include "trial.h"

#include <ferry/kernel.h>

FERRY_GLOBAL int **bound_rows;

FERRY_KERNEL(twice, (i, j), (int **)a) {
    a[i][j] *= 2;
}

FERRY_KERNEL(twice_flat, (i), (int *)values) {
    values[i] *= 2;
}

FERRY_KERNEL(twice_bound, (i, j)) {
    ferry_global(bound_rows)[i][j] *= 2;
}

FERRY_KERNEL(append_row, (i), (ferry_appender)rows, (int **)a, (ferry_shape)shape) {
    for (int64_t j = 0; j < ferry_length(shape, i); j++) ferry_append(rows, int, i, a[i][j]);
}

static ferry_status for_each(scene *self) {
    return ferry_for_each(self->array, twice(ferry_pointer(self->array, int, 2)), &self->options);
}

static ferry_status for_count(scene *self) {
    return ferry_for_count(self->count, twice_flat(ferry_pointer(self->array, int, 1)),
                           &self->options);
}

static ferry_status bind_rows(scene *self) {
    return ferry_bind(bound_rows, self->array, &self->options);
}

static void verify_bound(scene *self, ferry_status status) {
    if (!status) CHECK_OK(ferry_for_each(self->array, twice_bound(), NULL));
    verify_doubled(self, status);
}

#ifdef __CUDACC__
FERRY_GLOBAL int own_values[SMALL_SCENE];
static ferry_options into_own_values;

/* Only a GPU can use the variable, so elsewhere the call has done its job when it says that. */
static ferry_status into(scene *self) {
    into_own_values = self->options;
    const ferry_status status = ferry_into(&into_own_values, own_values);
    return status == FERRY_ERROR_UNSUPPORTED && !test_backend_is("cuda") ? FERRY_OK : status;
}

static void verify_into(scene *self, ferry_status status) {
    CHECK((into_own_values.into != NULL) == (!status && test_backend_is("cuda")));
    if (!into_own_values.into) return;
    const ferry_host rows = scene_host(self, self->old_rows);
    CHECK_OK(ferry_upload(&self->made, &rows, &into_own_values));
    CHECK(ferry_values(self->made) == into_own_values.into);
    verify_made_old(self, FERRY_OK);
}
#endif

static void prepare_appended(scene *self) {
    if (self->second) return;
    CHECK_OK(ferry_create_appendable(&self->second, FERRY_ELEMENT(int), self->rows,
                                     self->lengths[0], NULL));
    CHECK_OK(
        ferry_for_each(self->array,
                       append_row(ferry_appender_of(self->second),
                                  ferry_pointer(self->array, int, 2), ferry_shape_of(self->array)),
                       NULL));
}

static ferry_status compact(scene *self) {
    return ferry_compact(&self->made, self->second, &self->options);
}

static void verify_compacted(scene *self, ferry_status status) {
    verify_made_old(self, status);
    drop(&self->second);
}

const trial kernel_trials[] = {
    {"ferry_for_each", USES_ARRAY | LOADS_CODE | NEVER_BLOCKS | CAPTURES, NULL, for_each,
     verify_doubled},
    {"ferry_for_count", USES_ARRAY | USES_ADDRESS | LOADS_CODE | NEVER_BLOCKS | CAPTURES, NULL,
     for_count, verify_doubled},
    {"ferry_bind", USES_ARRAY | USES_GLOBAL, NULL, bind_rows, verify_bound},
#ifdef __CUDACC__
    {"ferry_into", USES_GLOBAL | IGNORES_DEVICE, NULL, into, verify_into},
#endif
    {"ferry_compact", USES_ARRAY, prepare_appended, compact, verify_compacted},
    {NULL, 0, NULL, NULL, NULL}};

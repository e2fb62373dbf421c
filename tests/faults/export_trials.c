/* The calls of <ferry/interop.h> and <ferry/pack.h>. */
#include "trial.h"

#include <ferry/pack.h>

static ferry_status to_dlpack(scene *self) {
    return ferry_to_dlpack(&self->tensors[0], self->array, &self->options);
}

static void verify_values(scene *self, ferry_status status) {
    CHECK((self->tensors[0] != NULL) == (status == FERRY_OK));
    if (status) return;
    drop(&self->array);
    CHECK_OK(ferry_memcpy(self->flat, self->tensors[0]->dl_tensor.data,
                          (size_t)self->count * sizeof(int), NULL));
    scene_check_flat(self, OLD);
    CHECK_OK(scene_clear(self));
}

static ferry_status offsets_to_dlpack(scene *self) {
    const ferry_options options = {.stream = self->options.stream, .offsets32 = 1};
    return ferry_offsets_to_dlpack(&self->tensors[1], self->array, 1, &options);
}

static void verify_offsets(scene *self, ferry_status status) {
    CHECK((self->tensors[1] != NULL) == (status == FERRY_OK));
    if (status) return;
    CHECK_OK(ferry_memcpy(self->flat, self->tensors[1]->dl_tensor.data,
                          (size_t)(self->rows + 1) * sizeof(int), NULL));
    for (int i = 0; i < self->rows; i++)
        CHECK_EQUAL(self->flat[i + 1] - self->flat[i], self->lengths[i]);
    CHECK_OK(scene_clear(self));
}

static void prepare_tensors(scene *self) {
    if (!self->tensors[0]) CHECK_OK(ferry_to_dlpack(&self->tensors[0], self->array, NULL));
    if (!self->tensors[1])
        CHECK_OK(ferry_offsets_to_dlpack(&self->tensors[1], self->array, 1, NULL));
}

static ferry_status from_dlpack(scene *self) {
    const ferry_status status =
        ferry_from_dlpack(&self->made, self->tensors[0], self->tensors[1], &self->options);
    if (!status) self->tensors[0] = self->tensors[1] = NULL;
    return status;
}

static void prepare_padded(scene *self) {
    if (!self->second)
        CHECK_OK(ferry_convert(&self->second, self->array, &(ferry_options){.width = 200}));
}

static ferry_status to_arrow_device(scene *self) {
    const ferry_options options = {.stream = self->options.stream, .offsets32 = 1};
    return ferry_to_arrow_device(&self->schema, &self->exported, self->second, &options);
}

static ferry_status to_arrow(scene *self) {
    return ferry_to_arrow(&self->schema, &self->exported.array, self->array, &self->options);
}

static void verify_arrow(scene *self, ferry_status status) {
    const struct ArrowArray *lists = &self->exported.array;
    CHECK((lists->release != NULL) == !status && (self->schema.release != NULL) == !status);
    if (status) return;
    CHECK_EQUAL(lists->length, self->rows);
    CHECK_OK(ferry_memcpy(self->flat, lists->children[0]->buffers[1],
                          (size_t)self->count * sizeof(int), NULL));
    scene_check_flat(self, OLD);
    CHECK_OK(scene_clear(self));
}

/* Makes an array from what a packer holds, as the receiver of a message would, and closes it. */
static ferry_status pass_on(scene *self, ferry_packer *source) {
    const int64_t bytes = ferry_packer_offset(source, ferry_packer_rows(source));
    CHECK_EQUAL(bytes, (size_t)self->count * ferry_packer_element(source).size);
    char shape[1024];
    CHECK(ferry_pack_shape(NULL, source, 0, self->rows) <= COUNT(shape));
    const int64_t shape_bytes = ferry_pack_shape(shape, source, 0, self->rows);
    ferry_packer *sink = NULL;
    ferry_status status = ferry_packer_match(source, shape, shape_bytes);
    if (!status) status = ferry_pack(self->flat, source, 0, bytes);
    if (!status)
        status = ferry_packer_of_shapes(&sink, &self->made, shape, shape_bytes, &self->options);
    if (!status) status = ferry_unpack(sink, self->flat, 0, bytes);
    ferry_packer_close(sink);
    ferry_packer_close(source);
    return status;
}

static ferry_status pack_host(scene *self) {
    const ferry_host rows = scene_host(self, self->old_rows);
    ferry_packer *source;
    const ferry_status status = ferry_packer_of_host(&source, &rows, 0, &self->options);
    return status ? status : pass_on(self, source);
}

static ferry_status pack_array(scene *self) {
    ferry_packer *source;
    const ferry_status status = ferry_packer_of_array(&source, self->array, NULL, &self->options);
    return status ? status : pass_on(self, source);
}

static void verify_passed_on(scene *self, ferry_status status) {
    if (status) drop(&self->made);
    verify_made_old(self, status);
}

const trial export_trials[] = {
    {"ferry_pack, host rows", 0, NULL, pack_host, verify_passed_on},
    {"ferry_pack, an array", USES_ARRAY, NULL, pack_array, verify_passed_on},
    {"ferry_to_dlpack", USES_ARRAY | NEVER_BLOCKS | ONLY_SHARES, NULL, to_dlpack, verify_values},
    {"ferry_offsets_to_dlpack", USES_ARRAY | FREES_QUIETLY, NULL, offsets_to_dlpack,
     verify_offsets},
    {"ferry_from_dlpack", USES_ARRAY | USES_ADDRESS | IS_SLOW, prepare_tensors, from_dlpack,
     verify_made_old},
    {"ferry_to_arrow_device", USES_ARRAY | FREES_QUIETLY, prepare_padded, to_arrow_device,
     verify_arrow},
    {"ferry_to_arrow", USES_ARRAY, NULL, to_arrow, verify_arrow},
    {0}};

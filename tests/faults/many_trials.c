/* The calls on many arrays, and on rows that are on the device. */
#include "trial.h"

#include "extend.h"

/* `made` and `second` share their offsets. */
static ferry_status upload_all(scene *self) {
    ferry_item items[] = {
        {.host = scene_host(self, self->old_rows)},
        {.host = scene_host(self, self->new_rows),
         .options = &(ferry_options){.type = FERRY_FLOAT64, .row_alignment = 32}}};
    const ferry_status status = ferry_upload_all(items, COUNT(items), &self->options);
    self->made = items[0].array;
    self->second = items[1].array;
    return status;
}

static void verify_made_both(scene *self, ferry_status status) {
    CHECK((self->second != NULL) == (status == FERRY_OK));
    if (!status) scene_check_array(self, self->second, NEW, 1);
    drop(&self->second);
    verify_made_old(self, status);
}

/* `second` is the positions in the rows. */
static ferry_status collate(scene *self) {
    ferry_item items[] = {
        {.host = scene_host(self, self->old_rows), .options = &(ferry_options){.depth = 1}},
        {.host = scene_host(self, self->new_rows), .options = &(ferry_options){.depth = 1}}};
    const ferry_arrangement arrangements[] = {{.options = {.layout = FERRY_PADDED}, .multiple = 4},
                                              {.multiple = 0}};
    ferry_extra positions = {.kind = FERRY_EXTRA_POSITIONS, .item = 1, .type = FERRY_INT32};
    const ferry_status status =
        ferry_collate(&(ferry_collation){items, arrangements, COUNT(items), &positions, 1, false},
                      &self->options);
    self->made = items[0].array;
    self->second = positions.array;
    ferry_free(items[1].array); /* not the last, so this does not wait */
    return status;
}

static void verify_collated(scene *self, ferry_status status) {
    CHECK((self->second != NULL) == (status == FERRY_OK));
    if (!status) {
        const ferry_host rows = scene_host(self, self->landing);
        CHECK_OK(ferry_download(&rows, self->second, NULL));
        for (int row = 0; row < self->rows; row++)
            for (int i = 0; i < self->lengths[row]; i++) CHECK_EQUAL(self->landing[row][i], i);
        scene_write(self, self->landing, BLANK);
    }
    drop(&self->second);
    verify_made_old(self, status);
}

static ferry_status measure_all(scene *self) {
    size_t bytes;
    const ferry_status status = ferry_measure_all(
        &bytes, &(ferry_item){.host = scene_host(self, self->old_rows)}, 1, &self->options);
    CHECK_EQUAL(bytes, status ? 0 : (size_t)self->count * sizeof(int));
    return status;
}

static ferry_status in_halves(scene *self, int **rows,
                              ferry_status (*call)(const ferry_item *, int64_t,
                                                   const ferry_options *)) {
    const ferry_host whole = scene_host(self, rows);
    const int half = self->rows / 2;
    const ferry_item items[] = {
        {.host = ferry_crop(whole, 0, 0, half), .array = self->array, .is_part = 1},
        {.host = ferry_crop(whole, 0, half, self->rows - half),
         .array = self->array,
         .is_part = 1}};
    return call(items, COUNT(items), &self->options);
}

static ferry_status refresh_all(scene *self) {
    return in_halves(self, self->new_rows, ferry_refresh_all);
}

static ferry_status download_all(scene *self) {
    return in_halves(self, self->landing, ferry_download_all);
}

static ferry_status memcpy_all(scene *self) {
    const int *values = ferry_values(self->array);
    const ferry_copy copies[] = {
        {self->flat, values, sizeof(int)},
        {self->flat + 1, values + 1, (size_t)(self->count - 1) * sizeof(int)}};
    return ferry_memcpy_all(copies, COUNT(copies), &self->options);
}

static ferry_status gather(scene *self) {
    const ferry_host rows = ferry_rows(ferry_pointer(self->array, int, 2), self->rows,
                                       ferry_offset_array(ferry_offsets(self->array, 1)));
    return ferry_upload(&self->made, &rows, &self->options);
}

static void prepare_sharers(scene *self) {
    drop(&self->array);
    drop(&self->second);
    ferry_item items[] = {{.host = scene_host(self, self->old_rows)},
                          {.host = scene_host(self, self->old_rows)}};
    CHECK_OK(ferry_upload_all(items, COUNT(items), NULL));
    self->array = items[0].array;
    self->second = items[1].array;
}

/* `second` must move to offsets of its own. */
static ferry_status reset(scene *self) {
    const ferry_host shape = ferry_jagged((int **)NULL, 3, self->lengths);
    return ferry_reset(self->second, &shape, &self->options);
}

static void verify_reset(scene *self, ferry_status status) {
    if (!status) CHECK_EQUAL(ferry_info_of(self->second).rows, 3);
    scene_check_array(self, self->array, OLD, 1);
}

const trial many_trials[] = {
    {"ferry_upload_all", NEVER_BLOCKS | MOVES_BYTES, NULL, upload_all, verify_made_both},
    {"ferry_collate", NEVER_BLOCKS | LOADS_CODE | MOVES_BYTES, NULL, collate, verify_collated},
    {"ferry_measure_all", IGNORES_DEVICE | NEVER_BLOCKS, NULL, measure_all, verify_nothing_made},
    {"ferry_refresh_all", USES_ARRAY, NULL, refresh_all, verify_refreshed},
    {"ferry_download_all", USES_ARRAY | MOVES_BYTES, NULL, download_all, verify_landed},
    {"ferry_memcpy_all", USES_ARRAY | USES_ADDRESS, NULL, memcpy_all, verify_copy_down},
    {"ferry_upload, from the device", USES_ARRAY | USES_ADDRESS, NULL, gather, verify_made_old},
    {"ferry_reset", 0, prepare_sharers, reset, verify_reset},
    {0}};

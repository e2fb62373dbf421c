/* The calls of <ferry/ferry.h>. */
#include "trial.h"

#include <ferry/ops.h>
#include <unistd.h>

static ferry_options with_stream(const scene *self, ferry_options options) {
    options.stream = self->options.stream;
    return options;
}

static ferry_status upload_as(scene *self, ferry_options options) {
    const ferry_host rows = scene_host(self, self->old_rows);
    options = with_stream(self, options);
    return ferry_upload(&self->made, &rows, &options);
}

static ferry_status upload(scene *self) {
    return upload_as(self, self->options);
}

static ferry_status upload_converted(scene *self) {
    return upload_as(
        self, (ferry_options){.type = FERRY_INT16, .row_alignment = 32, .fill = 9, .offsets32 = 1});
}

static ferry_status finish(ferry_status started, ferry_task *task) {
    CHECK((task != NULL) == (started == FERRY_OK));
    if (started) return started;
    while (!ferry_done(task)) usleep(50);
    return ferry_wait(task);
}

static ferry_status upload_async(scene *self) {
    const ferry_host rows = scene_host(self, self->old_rows);
    ferry_task *task;
    const ferry_status started = ferry_upload_async(&task, &self->made, &rows, &self->options);
    return finish(started, task);
}

static ferry_status download(scene *self) {
    const ferry_host rows = scene_host(self, self->landing);
    return ferry_download(&rows, self->array, &self->options);
}

static ferry_status download_part(scene *self) {
    const ferry_host rows = ferry_crop(scene_host(self, self->landing), 0, 0, self->rows);
    return ferry_download_part(&rows, self->array, NULL, &self->options);
}

static ferry_status download_async(scene *self) {
    const ferry_host rows = scene_host(self, self->landing);
    ferry_task *task;
    const ferry_status started = ferry_download_async(&task, &rows, self->array, &self->options);
    return finish(started, task);
}

void verify_landed(scene *self, ferry_status status) {
    if (!status) scene_check_landing(self, OLD, 1);
    scene_check_array(self, self->array, OLD, 1);
}

/* Threads could tear such elements, so a large download first looks for rows that overlap. */
typedef struct four_bytes {
    char bytes[4];
} four_bytes;

static ferry_host as_structs(const scene *self, int **rows) {
    ferry_host host = scene_host(self, rows);
    host.element = FERRY_ELEMENT(four_bytes);
    return host;
}

static void prepare_structs(scene *self) {
    const ferry_host rows = as_structs(self, self->old_rows);
    if (!self->second) CHECK_OK(ferry_upload(&self->second, &rows, NULL));
}

static ferry_status download_structs(scene *self) {
    const ferry_host rows = as_structs(self, self->landing);
    return ferry_download(&rows, self->second, &self->options);
}

static void verify_structs(scene *self, ferry_status status) {
    if (!status) scene_check_landing(self, OLD, 1);
    scene_write(self, self->landing, BLANK);
}

static ferry_status download_new(scene *self) {
    return ferry_download_new(&self->made, self->array, &self->options);
}

static ferry_status refresh(scene *self) {
    const ferry_host rows = scene_host(self, self->new_rows);
    return ferry_refresh(self->array, &rows, &self->options);
}

static ferry_status refresh_part(scene *self) {
    const ferry_host rows = ferry_crop(scene_host(self, self->new_rows), 0, 0, self->rows);
    return ferry_refresh_part(self->array, &rows, NULL, &self->options);
}

static ferry_status refresh_async(scene *self) {
    const ferry_host rows = scene_host(self, self->new_rows);
    ferry_task *task;
    const ferry_status started = ferry_refresh_async(&task, self->array, &rows, &self->options);
    return finish(started, task);
}

void verify_refreshed(scene *self, ferry_status status) {
    const ferry_host old = scene_host(self, self->old_rows);
    if (status && !ferry_info_of(self->array).valid)
        CHECK_FAILS(ferry_download(&old, self->array, NULL), FERRY_ERROR_INVALID_ARRAY, "refresh");
    else
        scene_check_array(self, self->array, status ? OLD : NEW, 1);
    CHECK_OK(ferry_refresh(self->array, &old, NULL));
    scene_check_array(self, self->array, OLD, 1);
}

static void prepare_fewer_rows(scene *self) {
    const ferry_host few = ferry_jagged(self->new_rows, 3, self->lengths);
    const ferry_options room = {
        .capacity = 2 * (int64_t)self->count, .row_capacity = self->rows, .row_alignment = 16};
    if (!self->second) CHECK_OK(ferry_upload(&self->second, &few, &room));
}

static ferry_status refresh_lengths(scene *self) {
    const ferry_host rows = scene_host(self, self->old_rows);
    return ferry_refresh(self->second, &rows, &self->options);
}

static void verify_refresh_lengths(scene *self, ferry_status status) {
    const ferry_info info = ferry_info_of(self->second);
    if (!status) scene_check_array(self, self->second, OLD, 1);
    if (!status || !info.valid) return;
    const ferry_host few = ferry_jagged(self->landing, 3, self->lengths);
    CHECK_OK(ferry_download(&few, self->second, NULL));
    CHECK_EQUAL(self->landing[2][1], scene_value(NEW, 2, 1));
}

static ferry_status copy_down(scene *self) {
    return ferry_memcpy(self->flat, ferry_values(self->array), (size_t)self->count * sizeof(int),
                        &self->options);
}

void verify_copy_down(scene *self, ferry_status status) {
    if (!status) scene_check_flat(self, OLD);
}

static ferry_status copy_up(scene *self) {
    for (int i = 0, at = 0; i < self->rows; i++)
        for (int j = 0; j < self->lengths[i]; j++) self->flat[at++] = 2 * scene_value(OLD, i, j);
    return ferry_memcpy(ferry_values(self->array), self->flat, (size_t)self->count * sizeof(int),
                        &self->options);
}

static void prepare_doubled(scene *self) {
    if (self->second) return;
    CHECK_OK(ferry_convert(&self->second, self->array, NULL));
    CHECK_OK(ferry_scale(self->second, self->second, 2, NULL));
}

static ferry_status copy_across(scene *self) {
    return ferry_memcpy(ferry_values(self->array), ferry_values(self->second),
                        (size_t)self->count * sizeof(int), &self->options);
}

static ferry_status create(scene *self) {
    const ferry_host shape = scene_host(self, NULL);
    const ferry_options options = with_stream(self, (ferry_options){.fill = -1});
    return ferry_create(&self->made, &shape, &options);
}

static ferry_status create_like(scene *self) {
    const ferry_options options = with_stream(self, (ferry_options){.fill = -1});
    return ferry_create_like(&self->made, self->array, &options);
}

static void verify_made_blank(scene *self, ferry_status status) {
    scene_write(self, self->landing, OLD);
    if (scene_has_made(self, status)) scene_check_array(self, self->made, BLANK, 1);
    scene_write(self, self->landing, BLANK);
    drop(&self->made);
}

static ferry_status convert_to(scene *self, ferry_type type) {
    const ferry_options options =
        with_stream(self, (ferry_options){.layout = FERRY_INTERLEAVED, .type = type});
    return ferry_convert(&self->made, self->array, &options);
}

static ferry_status convert(scene *self) {
    return convert_to(self, FERRY_FLOAT64);
}

/* It must wait to learn whether every value fitted. */
static ferry_status convert_narrower(scene *self) {
    return convert_to(self, FERRY_UINT16);
}

static ferry_status wrap(scene *self) {
    const ferry_host memory =
        ferry_csr((int *)ferry_values(self->array), self->rows, ferry_offsets(self->array, 1));
    const ferry_options options = with_stream(self, (ferry_options){.depth = 2});
    return ferry_wrap(&self->made, &memory, &options);
}

static ferry_status measure(scene *self) {
    const ferry_host rows = scene_host(self, self->old_rows);
    size_t bytes;
    const ferry_status status = ferry_measure(&bytes, &rows, &self->options);
    CHECK_EQUAL(bytes, status ? 0 : (size_t)self->count * sizeof(int));
    return status;
}

void verify_nothing_made(scene *self, ferry_status status) {
    (void)status;
    CHECK(!self->made);
    if (self->array) scene_check_array(self, self->array, OLD, 1);
}

static ferry_status create_appendable(scene *self) {
    return ferry_create_appendable(&self->made, FERRY_ELEMENT(int), self->rows, 3, &self->options);
}

static void verify_appendable(scene *self, ferry_status status) {
    if (scene_has_made(self, status)) {
        CHECK_OK(ferry_compact(&self->second, self->made, NULL));
        CHECK(ferry_info_of(self->second).rows == self->rows && !ferry_info_of(self->second).count);
    }
    drop(&self->second);
    drop(&self->made);
}

/* The array is gone whatever the status, except in a forked process. */
static ferry_status after_freeing(scene *self, ferry_status status) {
    if (status != FERRY_ERROR_FORKED) self->array = NULL;
    return status;
}

static ferry_status free_array(scene *self) {
    return after_freeing(self, ferry_free(self->array));
}

static ferry_status free_on(scene *self) {
    return after_freeing(self, ferry_free_on(self->array, self->options.stream));
}

static ferry_status trim(scene *self) {
    return ferry_trim(ferry_info_of(self->array).context);
}

static ferry_status context_create(scene *self) {
    const ferry_context_options options = {.backend = test_backend_is("cuda") ? FERRY_BACKEND_CUDA
                                                                              : FERRY_BACKEND_CPU};
    return ferry_context_create(&self->context, &options);
}

static void verify_context(scene *self, ferry_status status) {
    CHECK((self->context != NULL) == (status == FERRY_OK));
    if (status) return;
    CHECK_OK(upload_as(self, (ferry_options){.context = self->context}));
    ferry_context_destroy(self->context);
    self->context = NULL;
    verify_made_old(self, FERRY_OK);
}

const trial array_trials[] = {
    {"ferry_upload", NEVER_BLOCKS | MOVES_BYTES, NULL, upload, verify_made_old},
    {"ferry_upload, converting", NEVER_BLOCKS | MOVES_BYTES, NULL, upload_converted,
     verify_made_old},
    {"ferry_upload_async", IS_SLOW, NULL, upload_async, verify_made_old},
    {"ferry_download", USES_ARRAY | MOVES_BYTES, NULL, download, verify_landed},
    {"ferry_download, structs", MOVES_BYTES, prepare_structs, download_structs, verify_structs},
    {"ferry_download_part", USES_ARRAY, NULL, download_part, verify_landed},
    {"ferry_download_async", USES_ARRAY | IS_SLOW, NULL, download_async, verify_landed},
    {"ferry_download_new", USES_ARRAY | MOVES_BYTES, NULL, download_new, verify_made_old},
    {"ferry_refresh", USES_ARRAY | MOVES_BYTES, NULL, refresh, verify_refreshed},
    {"ferry_refresh, with new lengths", MOVES_BYTES, prepare_fewer_rows, refresh_lengths,
     verify_refresh_lengths},
    {"ferry_refresh_part", USES_ARRAY, NULL, refresh_part, verify_refreshed},
    {"ferry_refresh_async", USES_ARRAY | IS_SLOW, NULL, refresh_async, verify_refreshed},
    {"ferry_memcpy, down", USES_ARRAY | USES_ADDRESS | MOVES_BYTES, NULL, copy_down,
     verify_copy_down},
    {"ferry_memcpy, up", USES_ARRAY | USES_ADDRESS | MOVES_BYTES, NULL, copy_up, verify_doubled},
    {"ferry_memcpy, across", USES_ARRAY | USES_ADDRESS, prepare_doubled, copy_across,
     verify_doubled},
    {"ferry_create", NEVER_BLOCKS, NULL, create, verify_made_blank},
    {"ferry_create_like", USES_ARRAY | NEVER_BLOCKS, NULL, create_like, verify_made_blank},
    {"ferry_convert", USES_ARRAY | NEVER_BLOCKS, NULL, convert, verify_made_old},
    {"ferry_convert, to a narrower type", USES_ARRAY, NULL, convert_narrower, verify_made_old},
    {"ferry_wrap", USES_ARRAY | USES_ADDRESS, NULL, wrap, verify_made_old},
    {"ferry_measure", IGNORES_DEVICE | NEVER_BLOCKS, NULL, measure, verify_nothing_made},
    {"ferry_create_appendable", NEVER_BLOCKS, NULL, create_appendable, verify_appendable},
    {"ferry_free", USES_ARRAY | HAS_NO_STREAM, NULL, free_array, verify_nothing_made},
    {"ferry_free_on", USES_ARRAY | NEVER_BLOCKS, NULL, free_on, verify_nothing_made},
    {"ferry_trim", USES_ARRAY | HAS_NO_STREAM | IS_SLOW, NULL, trim, verify_nothing_made},
    {"ferry_context_create", IGNORES_DEVICE | HAS_NO_STREAM | IS_SLOW, NULL, context_create,
     verify_context},
    {0}};

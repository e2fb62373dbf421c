/* Calls that have no error to report: whatever fails, they must still do their job. */
#include "trial.h"

#include "extend.h"

static void prepare_everything(scene *self) {
    const ferry_host rows = scene_host(self, self->old_rows);
    if (!self->second)
        CHECK_OK(ferry_upload(&self->second, &rows, &(ferry_options){.offsets32 = 1}));
    prepare_copy(self);
}

static void ask_array(const scene *self, const ferry_array *array) {
    ferry_row row;
    int64_t length;
    size_t note_bytes;
    CHECK(ferry_typed_pointer(array, ferry_element_of(FERRY_INT32), 1) == ferry_values(array));
    CHECK(ferry_offsets(array, 1) && ferry_offsets32(array, 1) && !ferry_note(array, &note_bytes));
    CHECK(ferry_shape_of(array).count == self->count && ferry_info_of(array).rows == self->rows);
    CHECK_OK(ferry_row_of(&row, array, 1, &(int64_t){2}));
    CHECK_OK(ferry_read_lengths(&length, array, 1, 2, 1));
    CHECK(row.length == self->lengths[2] && length == self->lengths[2]);
    const int64_t failures = ferry_pointer_failures_();
    CHECK(!ferry_appender_of(array).values && ferry_pointer_failures_() == failures + 1);
}

static ferry_status ask(scene *self) {
    ask_array(self, self->second);
    CHECK(ferry_deep_find(self->copy, self->nodes) ==
          ferry_deep_sized_root(self->copy, sizeof *self->nodes));
    CHECK(ferry_deep_info_of(self->copy).valid && ferry_counters_of(NULL).device_bytes > 0);
    CHECK(ferry_pin_info_of(self->pinned).obstacle != NULL);
    CHECK(ferry_core_count() > 0 && ferry_device_count() >= 0);
    CHECK(strcmp(ferry_type_name(ferry_dlpack_type((DLDataType){kDLInt, 8, 1})), "int8") == 0);
    ferry_set_needed(self->count);
    ferry_fail(FERRY_STOPPED, "on the %s", ferry_backend_name(FERRY_BACKEND_CPU));
    CHECK(ferry_last_status() == FERRY_STOPPED && strcmp(ferry_last_error(), "on the cpu") == 0);
    CHECK_EQUAL(ferry_last_needed(), self->count);
    return FERRY_OK;
}

static void mark_range(void *marks, int64_t first, int64_t last) {
    while (first < last) ((int *)marks)[first++]++;
}

static ferry_status parallel_for(scene *self) {
    memset(self->flat, 0, (size_t)self->count * sizeof *self->flat);
    ferry_parallel_for_(ferry_info_of(self->array).context, self->count, 1, mark_range, self->flat);
    for (int i = 0; i < self->count; i++) CHECK_EQUAL(self->flat[i], 1);
    return FERRY_OK;
}

/* The context then has rings and memory to give back. */
static void use_context(scene *self, ferry_context *context) {
    const ferry_host rows = scene_host(self, self->old_rows);
    const ferry_options padded = {.context = context, .layout = FERRY_PADDED};
    CHECK_OK(ferry_upload(&self->made, &rows, &padded));
    verify_made_old(self, FERRY_OK);
}

static void prepare_context(scene *self) {
    self->context = test_context(&(ferry_context_options){.threads = 3});
    use_context(self, self->context);
}

static ferry_status context_destroy(scene *self) {
    ferry_context_destroy(self->context);
    self->context = NULL;
    return FERRY_OK;
}

static void prepare_default(scene *self) {
    use_context(self, NULL);
}

static ferry_status shut_down(scene *self) {
    (void)self;
    ferry_shutdown();
    return FERRY_OK;
}

static ferry_status configure(scene *self) {
    (void)self;
    CHECK_OK(ferry_configure(&(ferry_context_options){.threads = 2}));
    return FERRY_OK;
}

/* The exports are left as their arrays' last owners. */
static void prepare_exports(scene *self) {
    CHECK_OK(ferry_convert(&self->second, self->array, NULL));
    CHECK_OK(ferry_to_dlpack(&self->tensors[0], self->array, NULL));
    CHECK_OK(ferry_to_arrow_device(&self->schema, &self->exported, self->second, NULL));
    drop(&self->array);
    drop(&self->second);
}

static void verify_next_call(scene *self, ferry_status status) {
    CHECK_OK(status);
    use_context(self, NULL);
}

const trial quiet_trials[] = {
    {"the queries", 0, prepare_everything, ask, verify_next_call},
    {"ferry_parallel_for_", USES_ARRAY, NULL, parallel_for, verify_next_call},
    {"ferry_context_destroy", FREES_QUIETLY | MOVES_BYTES, prepare_context, context_destroy,
     verify_next_call},
    {"ferry_shutdown", FREES_QUIETLY | MOVES_BYTES, prepare_default, shut_down, verify_next_call},
    {"ferry_configure", FREES_QUIETLY, prepare_default, configure, verify_next_call},
    {"releasing exports", USES_ARRAY | FREES_QUIETLY, prepare_exports, scene_clear,
     verify_next_call},
    {0}};

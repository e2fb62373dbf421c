/* The calls of <ferry/pin.h>. */
#include "trial.h"

static int64_t listed(int axis, const int64_t *index, const void *entry, void *self) {
    (void)axis, (void)entry;
    return ((const scene *)self)->lengths[index[0]];
}

static ferry_status pin_rows(scene *self, ferry_host rows, const ferry_options *options) {
    return ferry_pin(&self->pinned, &(ferry_item){.host = rows, .array = self->array}, 1, options);
}

static ferry_status pin(scene *self) {
    return pin_rows(self, scene_host(self, self->landing), &self->options);
}

static ferry_status pin_with_obstacle(scene *self) {
    return pin_rows(self,
                    ferry_rows(self->landing, self->rows, ferry_length_callback(listed, self)),
                    &self->options);
}

static ferry_status unpin(scene *self) {
    const ferry_status status = ferry_unpin(self->pinned);
    if (status != FERRY_ERROR_CAPTURE && status != FERRY_ERROR_FORKED) self->pinned = NULL;
    return status;
}

static void verify_pinned(scene *self, ferry_status status) {
    CHECK((self->pinned != NULL) == (status == FERRY_OK));
    if (!status) CHECK_OK(ferry_pull(self->pinned, NULL));
    CHECK_OK(unpin(self));
    verify_landed(self, status);
}

static void prepare_no_pin(scene *self) {
    CHECK_OK(unpin(self));
}

static void prepare_landing(scene *self) {
    prepare_no_pin(self);
    CHECK_OK(pin_rows(self, scene_host(self, self->landing), NULL));
}

static void prepare_new_rows(scene *self) {
    prepare_no_pin(self);
    CHECK_OK(pin_rows(self, scene_host(self, self->new_rows), NULL));
}

static ferry_status push(scene *self) {
    return ferry_push(self->pinned, &self->options);
}

static ferry_status pull(scene *self) {
    return ferry_pull(self->pinned, &self->options);
}

static ferry_status wait_for_pin(scene *self) {
    return ferry_pin_wait(self->pinned, &self->options);
}

/* A wait that fails may have let the transfer run, so only success says what the data is. */
static void verify_push(scene *self, ferry_status status) {
    const ferry_host old = scene_host(self, self->old_rows);
    if (!status) scene_check_array(self, self->array, NEW, 1);
    CHECK_OK(ferry_refresh(self->array, &old, NULL));
}

static void verify_pull(scene *self, ferry_status status) {
    CHECK_OK(ferry_pin_wait(self->pinned, NULL));
    verify_landed(self, status);
}

const trial pin_trials[] = {
    {"ferry_pin", USES_ARRAY | IS_SLOW | FREES_QUIETLY, prepare_no_pin, pin, verify_pinned},
    {"ferry_pin, with an obstacle", USES_ARRAY | IS_SLOW | FREES_QUIETLY, prepare_no_pin,
     pin_with_obstacle, verify_pinned},
    {"ferry_push", USES_ARRAY | NEVER_BLOCKS | IS_SLOW | CAPTURES, prepare_new_rows, push,
     verify_push},
    {"ferry_pull", USES_ARRAY | NEVER_BLOCKS | IS_SLOW | CAPTURES, prepare_landing, pull,
     verify_pull},
    {"ferry_pin_wait", USES_ARRAY | IS_SLOW, prepare_landing, wait_for_pin, verify_nothing_made},
    {"ferry_unpin", USES_ARRAY | HAS_NO_STREAM | IS_SLOW | FREES_QUIETLY, prepare_landing, unpin,
     verify_nothing_made},
    {0}};

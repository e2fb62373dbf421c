/* The calls of extend.h that work on arrays. */
#include "array/array.h"
#include "base/error.h"

#include <stdlib.h>

ferry_status ferry_work_begin(ferry_work *work, const ferry_array *array,
                              const ferry_options *options) {
    REQUIRE(work);
    return array_enter(work, array, &options, OPTIONS_ORDER, STREAM_QUEUE);
}

ferry_status ferry_check_apart(const ferry_options *options, const ferry_array *source) {
    return array_check_apart(options, source);
}

ferry_array *ferry_retain(const ferry_array *array) {
    ferry_array *self = (ferry_array *)array;
    if (!self) return NULL;
    atomic_fetch_add(&self->owners, 1);
    buffer_expose(self->memory);
    return self;
}

void ferry_on_free(ferry_array *array, void (*release)(void *owner), void *owner) {
    if (!array) return;
    array->memory->release = release;
    array->memory->owner = owner;
}

void *ferry_note(const ferry_array *array, size_t *bytes) {
    *bytes = array->note_bytes;
    return array->note;
}

ferry_status ferry_resize_note(ferry_array *array, size_t bytes) {
    if (bytes == array->note_bytes) return FERRY_OK;
    void *note = bytes ? malloc(bytes) : NULL;
    if (bytes && !note) return FAIL_HOST_MEMORY("an array's note");
    free(array->note);
    array->note = note;
    array->note_bytes = bytes;
    return FERRY_OK;
}

static ferry_status borrow_values(array_spec *spec, const plan *data, void *memory) {
    (void)data;
    spec->is_wrapped = true;
    spec->parent = memory;
    return FERRY_OK;
}

ferry_status ferry_create_alias(ferry_array **alias, const ferry_array *owner,
                                const ferry_host *shape, const ferry_options *options) {
    REQUIRE(alias);
    *alias = NULL;
    ferry_work work;
    TRY(array_enter(&work, owner, &options, OPTIONS_NEW, STREAM_QUEUE));
    ferry_options over = *options;
    over.into = owner->values;
    over.row_alignment = (size_t)owner->layout.row_multiple * owner->layout.element.size;
    ferry_status status =
        array_new_shaped(alias, &work, shape, &over, borrow_values, owner->memory);
    if (!status) status = array_keep(alias, array_initialise(*alias, &work, false));
    return work_leave(&work, status);
}

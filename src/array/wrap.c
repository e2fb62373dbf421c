/* Arrays over device memory that the caller owns. */
#include "array/array.h"
#include "base/error.h"

#include <inttypes.h>

typedef struct wrapping {
    const ferry_work *work;
    const ferry_host *described;
    ferry_options options;
    int64_t strides[FERRY_MAX_RANK];
} wrapping;

static ferry_status refuse_form(void) {
    return FAIL(FERRY_ERROR_UNSUPPORTED,
                "only one strided block, or adjacent values with offsets, can "
                "be wrapped");
}

static ferry_status wrap_block(wrapping *self, array_spec *spec, const form *shape) {
    const int64_t size = (int64_t)shape->element.size;
    for (int axis = 0; axis < shape->rank; axis++) {
        const int64_t step = shape->axes[axis].step_bytes;
        if (step % size)
            return FAIL(FERRY_ERROR_UNSUPPORTED,
                        "the step of axis %d, %" PRId64 " bytes, is no whole number of elements",
                        axis, step);
        self->strides[axis] = step / size;
    }
    spec->strides = self->strides;
    return FERRY_OK;
}

/* The caller's own offsets serve as they are if they are what Ferry would build. */
static ferry_status wrap_packed(wrapping *self, array_spec *spec, const plan *data,
                                int last_jagged) {
    const form *shape = &data->form;
    const form_axis *rows = &shape->axes[last_jagged];
    if (data->bytes && (data->leaf != last_jagged || rows->step_bytes != data->item_bytes))
        return refuse_form();
    for (int axis = 1; axis <= last_jagged; axis++)
        if (shape->axes[axis - 1].step_bytes || length_is_scaled(&shape->axes[axis].rule))
            return refuse_form();
    self->options.into =
        address_plus(self->options.into, data->first_offsets[last_jagged] * rows->step_bytes);

    const ferry_length_rule *rule = &self->described->axes[1].length;
    const bool is_usable = last_jagged == 1 && integer_bytes(rule->type) == sizeof(int64_t) &&
                           !data->first_offsets[1] && !self->options.offsets32 && rule->data &&
                           data->outline->levels[1].rows &&
                           (uintptr_t)rule->data % sizeof(int64_t) == 0;
    if (is_usable && (work_device(self->work)->backend->is_host ||
                      work_classify(self->work, rule->data, 1) == MEMORY_DEVICE))
        spec->offsets = (const int64_t *)rule->data + data->first_number[1];
    return FERRY_OK;
}

static ferry_status adjust(array_spec *spec, const plan *data, void *user) {
    wrapping *self = user;
    const form *shape = &data->form;
    int last_jagged = 0;
    self->options.into = (void *)self->described->root;
    if (data->bytes && !self->options.into)
        return FAIL(FERRY_ERROR_ARGUMENT, "the memory to wrap is NULL");
    for (int axis = 0; axis < shape->rank; axis++) {
        const form_axis *own = &shape->axes[axis];
        const bool is_fixed = own->rule.kind == FERRY_LENGTH_FIXED;
        if (!is_fixed && (!axis || own->rule.kind != FERRY_LENGTH_OFFSETS)) return refuse_form();
        if (!is_fixed) last_jagged = axis;
        self->options.into = address_plus(self->options.into, own->start_bytes + own->offset_bytes);
    }
    spec->is_wrapped = true;
    return last_jagged ? wrap_packed(self, spec, data, last_jagged) : wrap_block(self, spec, shape);
}

/* Pointer tables are refused before measuring, which would follow them on the host. */
static ferry_status check_request(const ferry_host *memory) {
    REQUIRE(memory);
    for (int axis = 0; axis < memory->rank && axis < FERRY_MAX_RANK; axis++)
        if (memory->axes[axis].indirect) return refuse_form();
    return FERRY_OK;
}

ferry_status ferry_wrap(ferry_array **array, const ferry_host *memory,
                        const ferry_options *options) {
    ferry_work work;
    TRY(array_enter_new(&work, array, NULL, &options, OPTIONS_WRAP));
    wrapping wrap = {.work = &work,
                     .described = memory,
                     .options = {.depth = options->depth, .offsets32 = options->offsets32}};
    ferry_status status = check_request(memory);
    if (!status) status = array_new_shaped(array, &work, memory, &wrap.options, adjust, &wrap);
    if (!status) status = array_initialise(*array, &work, false);
    return work_leave(&work, array_keep(array, status));
}

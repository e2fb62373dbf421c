/* An array's life: making room for it, and freeing it. */
#include "array/array.h"

#include "array/guards.h"
#include "backend/rules/convert.h"
#include "base/error.h"
#include "describe/element.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static ferry_status set_fill(ferry_array *self, const ferry_options *options) {
    const ferry_element element = self->layout.element;
    const bool is_zero = options->fill == 0 && !signbit(options->fill);
    self->fill_bytes = options->fill_element || !is_zero ? element.size : 1;
    if (options->fill_element) memcpy(self->fill, options->fill_element, element.size);
    if (options->fill_element || is_zero) return FERRY_OK;
    ferry_type part = element.type;
    if (type_is_complex(part)) part = part == FERRY_COMPLEX64 ? FERRY_FLOAT32 : FERRY_FLOAT64;
    if (part == FERRY_OPAQUE)
        return FAIL(FERRY_ERROR_TYPE,
                    "options.fill is a number, but the elements are %s: use "
                    "options.fill_element",
                    element_name(element).text);
    if (!convert_number(self->fill, part, &options->fill, FERRY_FLOAT64))
        return FAIL(FERRY_ERROR_RANGE, "options.fill, %g, does not fit %s", options->fill,
                    ferry_type_name(part));
    return FERRY_OK;
}

static ferry_status check_into(const ferry_array *self, const ferry_work *work,
                               const ferry_options *options) {
    const layout *stored = &self->layout;
    const int64_t bytes = layout_value_bytes(stored);
    const size_t alignment =
        (size_t)max64(max64((int64_t)stored->element.alignment,
                            (int64_t)ferry_element_of(stored->element.type).alignment),
                      (int64_t)options->row_alignment);
    if (!self->is_wrapped && (uint64_t)bytes > options->into_bytes) {
        ferry_set_needed(bytes);
        return FAIL(FERRY_ERROR_CAPACITY,
                    "the values need %" PRId64 " bytes, but options.into_bytes is %zu", bytes,
                    options->into_bytes);
    }
    const char *name = self->is_wrapped ? "the memory to wrap" : "options.into";
    if ((uintptr_t)options->into % alignment)
        return FAIL(FERRY_ERROR_ARGUMENT, "%s is not aligned to %zu bytes", name, alignment);
    const bool is_touched =
        self->is_wrapped ? self->outline->levels[stored->rank - 1].total : bytes;
    if (!is_touched) return FERRY_OK;
    return work_check_own_memory(work, layout_lowest_value(stored, options->into), bytes, name);
}

/* Padding is often why an array does not fit, and then one row is to blame. */
ferry_status array_explain_size(const ferry_array *self, ferry_status status) {
    const layout *stored = &self->layout;
    if (status != FERRY_ERROR_DEVICE_MEMORY || !stored->jagged_axes || stored->starts_axis >= 0)
        return status;
    const int axis = layout_row_axis(stored);
    const level *rows = &self->outline->levels[axis];
    if (!rows->total || stored->widths[axis] > rows->longest + 2)
        return FAIL(status, "%s; options.width pads every row to %" PRId64, ferry_last_error(),
                    stored->widths[axis]);
    const int64_t row = level_first_longer(rows, rows->longest - 1);
    return FAIL(status, "%s; padding makes every row as long as %s, which has length %" PRId64,
                ferry_last_error(), outline_name(self->outline, axis, row, stored->lower).text,
                rows->longest);
}

static ferry_status check_size(const ferry_array *self, const ferry_work *work,
                               const ferry_options *options) {
    const bool is_borrowed = options->into || self->is_wrapped;
    if (layout_value_bytes(&self->layout) > SIZE_LIMIT)
        return array_explain_size(self,
                                  FAIL(FERRY_ERROR_DEVICE_MEMORY,
                                       "out of device memory: more than 2^48 bytes are needed"));
    if (options->into_bytes && !is_borrowed)
        return FAIL(FERRY_ERROR_ARGUMENT, "options.into_bytes is set, but options.into is NULL");
    return is_borrowed ? check_into(self, work, options) : FERRY_OK;
}

void array_update_shape(ferry_array *self) {
    self->shape =
        layout_shape(&self->layout, self->outline, self->offsets, self->index, self->values);
    if (self->wrapped_offsets)
        self->shape.starts = self->shape.axes[1].offsets = self->wrapped_offsets;
}

static void free_host_side(ferry_array *self) {
    outline_release(self->outline);
    outline_release(self->spare);
    ferry_drop_holds(&self->holds);
    level_release(&self->starts);
    level_release(&self->spare_starts);
    pthread_mutex_destroy(&self->task_lock);
    free(self->note);
    free(self);
}

void array_discard(ferry_array *self) {
    if (!self || atomic_fetch_sub(&self->owners, 1) > 1) return;
    if (self->is_deferred) buffer_expose(self->memory);
    buffer_discard(self->memory);
    free_host_side(self);
}

ferry_status array_keep(ferry_array **array, ferry_status status) {
    if (!status || !*array) return status;
    saved_error failure;
    error_save(&failure, status);
    array_discard(*array);
    *array = NULL;
    return error_restore(&failure);
}

/* With the defaults spelled out, since later calls may name what the array really is. */
static void remember_options(ferry_array *self, const ferry_options *options) {
    self->made_with = *options;
    if (!options->layout) self->made_with.layout = self->layout.kind;
    if (!options->depth) self->made_with.depth = self->layout.depth;
    self->made_with.type = self->layout.element.type;
}

ferry_status array_lay_out(ferry_array **created, const ferry_work *work, const array_spec *spec,
                           const ferry_options *options) {
    enum { LARGEST_NUMBER_BYTES = 16 };
    const size_t fill_bytes =
        LARGEST_NUMBER_BYTES + (options->fill_element ? spec->element.size : 0);
    ferry_array *self = *created = calloc(1, sizeof *self + fill_bytes);
    if (!self) return FAIL_HOST_MEMORY("an array");
    atomic_init(&self->owners, 1);
    pthread_mutex_init(&self->task_lock, NULL);
    self->context = work->context;
    self->outline = outline_retain(spec->outline);
    self->wrapped_offsets = spec->offsets;
    self->is_wrapped = spec->is_wrapped;
    self->valid = true;
    self->host_type = spec->element.type;
    ferry_status status =
        layout_make(&self->layout, &self->starts, spec, options, work->context->workers);
    self->text = spec->text && self->layout.element.size == 1;
    remember_options(self, options);
    if (!status) status = set_fill(self, options);
    self->values = options->into;
    if (!status) status = check_size(self, work, options);
    return array_keep(created, status);
}

array_spec array_spec_of(const ferry_array *self) {
    array_spec spec = {.outline = self->outline,
                       .rank = self->layout.rank,
                       .element = self->layout.element,
                       .depth = self->layout.usual_depth,
                       .text = self->text};
    memcpy(spec.lower, self->layout.lower, sizeof spec.lower);
    return spec;
}

array_spec array_spec_of_plan(const plan *data, outline *lengths) {
    array_spec spec = {.outline = lengths,
                       .rank = data->form.rank,
                       .element = data->form.element,
                       .depth = form_depth(&data->form),
                       .text = form_is_text(&data->form)};
    for (int axis = 0; axis < spec.rank; axis++) spec.lower[axis] = data->form.axes[axis].lower;
    return spec;
}

/* An error of another kind is the free's own to report. */
static ferry_status check_last_guards(const ferry_array *self, struct CUstream_st *stream) {
    ferry_work work;
    if (!self->layout.guard_bytes ||
        work_enter(&work, self->context, &(ferry_options){.stream = stream}, STREAM_WAIT))
        return FERRY_OK;
    return work_leave(&work, array_check_guards(self, &work));
}

/* The last owner of a buffer waits as it frees it. The caller may reuse its own memory at once, so
 * an array in that waits even if others share its buffer. */
static ferry_status wait_for_callers_memory(const ferry_array *self) {
    device *target = self->context->device;
    if (!self->made_with.into || self->memory->owners == 1 || target->backend->is_lost(target) ||
        memory_can_fence(&self->context->memory))
        return FERRY_OK;
    ferry_work work;
    TRY(work_enter(&work, self->context, &(ferry_options){0}, STREAM_WAIT));
    return work_leave(&work, FERRY_OK);
}

ferry_status ferry_free_on(ferry_array *array, struct CUstream_st *stream) {
    if (!array) return FERRY_OK;
    TRY(context_refuse_fork());
    if (atomic_fetch_sub(&array->owners, 1) > 1) return FERRY_OK;
    ferry_status status = check_last_guards(array, stream);
    if (!status && !stream) status = wait_for_callers_memory(array);
    device_buffer *memory = array->memory;
    free_host_side(array);
    TRY(buffer_free(memory, stream));
    return status;
}

ferry_status ferry_free(ferry_array *array) {
    return ferry_free_on(array, NULL);
}

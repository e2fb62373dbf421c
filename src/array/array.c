/* An array's life: making room for it, and freeing it. */
#include "array/array.h"

#include "backend/rules/convert.h"
#include "describe/element.h"
#include "support/error.h"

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
    if (bytes && !work_device(work)->backend->is_host &&
        work_classify(work, options->into, 1) != MEMORY_DEVICE)
        return FAIL(FERRY_ERROR_ARGUMENT, "%s is not memory of device %d", name,
                    work_device(work)->ordinal);
    return FERRY_OK;
}

/* Padding is often why an array does not fit, and then one row is to blame. */
static ferry_status explain_size(const ferry_array *self, ferry_status status) {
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

static ferry_status allocate(ferry_array *self, const ferry_work *work, char *storage,
                             const ferry_options *options) {
    const layout *stored = &self->layout;
    const bool is_borrowed = options->into || self->is_wrapped;
    const int64_t bytes = is_borrowed ? stored->index_bytes : layout_device_bytes(stored);
    if (layout_value_bytes(stored) > SIZE_LIMIT)
        return explain_size(self, FAIL(FERRY_ERROR_DEVICE_MEMORY,
                                       "out of device memory: more than 2^48 bytes are needed"));
    if (options->into_bytes && !is_borrowed)
        return FAIL(FERRY_ERROR_ARGUMENT, "options.into_bytes is set, but options.into is NULL");
    if (is_borrowed) TRY(check_into(self, work, options));
    if (storage)
        self->memory = (memory_block){storage, bytes, true};
    else if (bytes)
        TRY(explain_size(self, memory_allocate(&work->context->memory, &self->memory, bytes)));
    self->values = options->into;
    if (!is_borrowed) {
        char *after_index = self->memory.address + stored->index_bytes;
        self->values =
            after_index + (-(uintptr_t)after_index & (uintptr_t)(stored->value_alignment - 1));
    }
    array_update_shape(self);
    return FERRY_OK;
}

void array_update_shape(ferry_array *self) {
    self->shape = layout_shape(&self->layout, self->outline, self->memory.address, self->values);
    if (self->wrapped_offsets)
        self->shape.starts = self->shape.axes[1].offsets = self->wrapped_offsets;
}

static void free_host_side(ferry_array *self) {
    outline_release(self->outline);
    outline_release(self->spare);
    level_release(&self->starts);
    level_release(&self->spare_starts);
    context_release(self->context);
    free(self->note);
    free(self);
}

void array_discard(ferry_array *self) {
    if (!self || atomic_fetch_sub(&self->owners, 1) > 1) return;
    memory_release(&self->context->memory, self->memory, NULL);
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

ferry_status array_new(ferry_array **created, const ferry_work *work, const array_spec *spec,
                       const ferry_options *options) {
    enum { LARGEST_NUMBER_BYTES = 16 };
    const size_t fill_bytes =
        LARGEST_NUMBER_BYTES + (options->fill_element ? spec->element.size : 0);
    ferry_array *self = *created = calloc(1, sizeof *self + fill_bytes);
    if (!self) return FAIL_HOST_MEMORY("an array");
    atomic_init(&self->owners, 1);
    self->context = context_retain(work->context);
    self->outline = outline_retain(spec->outline);
    self->wrapped_offsets = spec->offsets;
    self->is_wrapped = spec->is_wrapped;
    self->valid = true;
    self->host_type = spec->element.type;
    ferry_status status =
        layout_make(&self->layout, &self->starts, spec, options, work->context->workers);
    self->text = spec->text && self->layout.element.size == 1;
    if (!status) status = set_fill(self, options);
    if (!status) status = allocate(self, work, spec->storage, options);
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

/* Frees the device's side. Returns FERRY_ERROR_CAPTURE, having done nothing, if it cannot yet. */
static ferry_status free_device_side(ferry_array *self, queue *stream) {
    memory_store *memory = &self->context->memory;
    if (self->context->device->backend->is_lost(self->context->device)) {
        if (!self->memory.is_lent)
            memory->device->backend->discard(memory->device, self->memory.address);
        memory_forget(memory, self->memory);
        return FERRY_OK;
    }
    const bool must_wait = self->release != NULL;
    ferry_work work;
    ferry_status status = work_enter(&work, self->context, &(ferry_options){.stream = stream},
                                     must_wait ? STREAM_WAIT : STREAM_QUEUE);
    if (!status)
        return work_leave(
            &work, memory_release(memory, self->memory, work.waits || must_wait ? NULL : stream));
    if (status == FERRY_ERROR_CAPTURE) return status;

    /* The stream was wrong, or a kernel has failed. The memory still goes back if it can. */
    saved_error failure;
    error_save(&failure, status);
    if (!work_enter(&work, self->context, &(ferry_options){0}, STREAM_WAIT))
        work_leave(&work, memory_release(memory, self->memory, NULL));
    else
        memory_forget(memory, self->memory);
    return error_restore(&failure);
}

static void end_postponed(ferry_context *context);

/* A destructor or a deleter cannot try again after a capture, so Ferry does that for it. */
static ferry_status end_or_postpone(ferry_array *self, queue *stream) {
    const ferry_status status = free_device_side(self, stream);
    if (status == FERRY_ERROR_CAPTURE) {
        /* Once the array is in the list, another thread may end it. */
        ferry_context *context = context_retain(self->context);
        context->end_postponed = end_postponed;
        self->next_postponed = context->postponed;
        while (!atomic_compare_exchange_weak(&context->postponed, &self->next_postponed, self))
            continue;
        context_defer(context);
        context_release(context);
        return status;
    }
    if (self->release) self->release(self->owner);
    free_host_side(self);
    return status;
}

static void end_postponed(ferry_context *context) {
    for (ferry_array *each = atomic_exchange(&context->postponed, NULL), *next; each; each = next) {
        next = each->next_postponed;
        end_or_postpone(each, NULL);
    }
}

ferry_status ferry_free_on(ferry_array *array, struct CUstream_st *stream) {
    if (!array) return FERRY_OK;
    TRY(context_refuse_fork());
    if (atomic_fetch_sub(&array->owners, 1) > 1) return FERRY_OK;
    if (array->was_shared) stream = NULL;
    /* Only a free that waits for the device shows that no capture is under way. */
    ferry_context *owing =
        !stream && array->context->postponed ? context_retain(array->context) : NULL;
    const ferry_status status = end_or_postpone(array, stream);
    if (owing && !status) end_postponed(owing);
    context_release(owing);
    return status;
}

ferry_status ferry_free(ferry_array *array) {
    return ferry_free_on(array, NULL);
}

ferry_array *ferry_retain(const ferry_array *array) {
    ferry_array *self = (ferry_array *)array;
    if (!self) return NULL;
    atomic_fetch_add(&self->owners, 1);
    self->was_shared = true;
    return self;
}

void ferry_on_free(ferry_array *array, void (*release)(void *owner), void *owner) {
    if (!array) return;
    array->release = release;
    array->owner = owner;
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

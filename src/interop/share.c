#include "interop/share.h"

#include "base/error.h"

#include <inttypes.h>

ferry_status share_begin(const ferry_array *array, const ferry_options **options) {
    TRY(context_refuse_fork());
    TRY(array_check(array));
    TRY(array_settle(array, options, OPTIONS_EXPORT));
    device *target = array->context->device;
    /* With a stream there is nothing to wait for, unless the backend ignores streams. The context
     * is then entered only to get the error for a device that was reset. */
    if ((*options)->stream && !target->backend->is_host && !target->backend->is_lost(target))
        return FERRY_OK;
    ferry_work work;
    TRY(work_enter(&work, array->context, *options, STREAM_WAIT));
    return work_leave(&work, FERRY_OK);
}

shared_buffer share_values(const ferry_array *array) {
    return (shared_buffer){ferry_retain(array), array->values};
}

static ferry_status narrow_offsets(ferry_array **narrow, const ferry_array *array, int axis,
                                   queue *stream) {
    const ferry_shape_axis *own = &array->shape.axes[axis];
    if (own->total > INT32_MAX)
        return FAIL(FERRY_ERROR_RANGE,
                    "axis %d has %" PRId64 " entries, too many for 32-bit offsets", axis,
                    own->total);
    const ferry_host memory = ferry_dense1(own->offsets, array->shape.axes[axis - 1].total + 1);
    ferry_array *wide;
    TRY(ferry_wrap(&wide, &memory, &(ferry_options){.stream = stream, .context = array->context}));
    ferry_status status =
        ferry_convert(narrow, wide, &(ferry_options){.stream = stream, .type = FERRY_INT32});
    ferry_free_on(wide, stream);
    return status;
}

ferry_status share_offsets(shared_buffer *offsets, const ferry_array *array, int axis,
                           const ferry_options *options) {
    const void *address = ferry_offsets(array, axis);
    if (!address) return FERRY_ERROR_ARGUMENT;
    if (options->offsets32 && array->layout.offsets32_at[axis] < 0) {
        ferry_array *narrow;
        TRY(narrow_offsets(&narrow, array, axis, options->stream));
        *offsets = (shared_buffer){narrow, narrow->values};
        return FERRY_OK;
    }
    if (options->offsets32) address = ferry_offsets32(array, axis);
    *offsets = (shared_buffer){ferry_retain(array), address};
    return FERRY_OK;
}

static int64_t length_without_end(int axis, const int64_t *index, const void *entry, void *user) {
    (void)axis;
    (void)entry;
    return level_length(user, index[0]) - 1;
}

ferry_status strings_without_ends(ferry_array **strings, const ferry_array *text,
                                  const ferry_options *options) {
    const int last = text->shape.rank - 1;
    level *lengths = &text->outline->levels[last];
    const ferry_host shape = ferry_rows((uint8_t **)NULL, lengths->rows,
                                        ferry_length_callback(length_without_end, lengths));
    const ferry_options *own =
        &(ferry_options){.stream = options->stream, .depth = 1, .offsets32 = options->offsets32};
    ferry_work work;
    TRY(array_enter_new(&work, strings, text, &own, OPTIONS_NEW));
    ferry_status status = array_new_shaped(strings, &work, &shape, own, NULL, NULL);
    if (!status) {
        /* The source is described as rows of the new lengths that start at the old offsets, so the
         * copy skips each NUL as it would skip padding. */
        ferry_shape source = (*strings)->shape;
        source.values = text->values;
        source.starts = text->shape.axes[last].offsets;
        source.packed = 0;
        status = array_copy_from(*strings, &work, &source, shape.element);
    }
    return work_leave(&work, array_keep(strings, status));
}

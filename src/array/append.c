/* Rows that kernels append to: a rectangle with a count for each row, and its compaction. */
#include "array/index.h"
#include "base/error.h"

#include <ferry/kernel.h>
#include <inttypes.h>

static ferry_host describe_rows(ferry_element element, int64_t rows, ferry_length_rule rule) {
    return ferry_with_lengths_(ferry_make_host_(NULL, element, 0, 2, 1), ferry_fixed(rows), rule,
                               ferry_fixed(0));
}

static ferry_status make_appendable(array_spec *spec, const plan *data, void *user) {
    (void)data, (void)user;
    spec->appendable = true;
    return FERRY_OK;
}

ferry_status ferry_create_appendable(ferry_array **array, ferry_element element, int64_t rows,
                                     int64_t width, const ferry_options *options) {
    ferry_work work;
    TRY(array_enter_new(&work, array, NULL, &options, OPTIONS_APPENDABLE));
    const ferry_host shape = describe_rows(element, rows, ferry_fixed(width));
    ferry_status status = array_new_shaped(array, &work, &shape, options, make_appendable, NULL);
    if (!status) status = array_initialise(*array, &work, true);
    return work_leave(&work, array_keep(array, status));
}

static ferry_status check_appendable(const ferry_array *appendable) {
    REQUIRE(appendable);
    TRY(array_check(appendable));
    if (appendable->layout.counts_at >= 0) return FERRY_OK;
    return FAIL(FERRY_ERROR_ARGUMENT, "the array was not made by ferry_create_appendable");
}

ferry_appender ferry_appender_of(const ferry_array *appendable) {
    if (error_note_query(check_appendable(appendable))) return (ferry_appender){0};
    return (ferry_appender){
        .values = appendable->values,
        .counts = (unsigned long long *)(appendable->index + appendable->layout.counts_at),
        .rows = appendable->shape.axes[0].extent,
        .width = appendable->shape.axes[1].extent,
        .element_size = appendable->shape.element_size};
}

static ferry_status admit_counts(array_spec *spec, const plan *data, void *user) {
    const ferry_array *appendable = user;
    const int64_t width = appendable->shape.axes[1].extent;
    const level *counts = &data->outline->levels[1];
    const int64_t row = level_first_longer(counts, width);
    spec->element = appendable->layout.element;
    if (row < 0) return FERRY_OK;
    if (counts->longest >= FERRY_WRONG_APPEND_)
        return FAIL(FERRY_ERROR_TYPE,
                    "ferry_append was given a type whose size is not the elements' %zu bytes",
                    spec->element.size);
    ferry_set_needed(counts->longest);
    return FAIL(FERRY_ERROR_CAPACITY,
                "rows[%" PRId64 "] was given %" PRId64 " elements, but has room for %" PRId64
                "; the width must be at least %" PRId64,
                row, level_length(counts, row), width, counts->longest);
}

static ferry_status compact(ferry_array **array, const ferry_array *appendable,
                            const ferry_work *work, const ferry_options *options) {
    ferry_appender rows = ferry_appender_of(appendable);
    const ferry_element element = appendable->layout.element;
    /* As bytes, so that no count is too large to be measured and then explained. */
    const ferry_host shape =
        describe_rows(FERRY_ELEMENT(char), rows.rows, ferry_lengths(rows.counts));
    TRY(array_new_shaped(array, work, &shape, options, admit_counts, (void *)appendable));

    /* The new array's lengths, at the appendable rows' places. */
    ferry_shape source = (*array)->shape;
    source.values = rows.values;
    source.element_size = (int64_t)element.size;
    source.starts_axis = -1;
    source.packed = 0;
    source.axes[0].stride = rows.width;
    source.axes[1].stride = 1;
    TRY(array_copy_from(*array, work, &source, element));
    TRY(work_wait(work, work->stream));
    TRY(fill_memory(work, rows.counts, rows.rows * (int64_t)sizeof *rows.counts, "", 1,
                    work->stream));
    return work_wait(work, work->stream);
}

ferry_status ferry_compact(ferry_array **array, ferry_array *appendable,
                           const ferry_options *options) {
    REQUIRE(array);
    *array = NULL;
    TRY(check_appendable(appendable));
    ferry_work work;
    TRY(array_enter_new(&work, array, appendable, &options, OPTIONS_NEW));
    return work_leave(&work, array_keep(array, compact(array, appendable, &work, options)));
}

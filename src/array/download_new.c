/* ferry_download_new: an array into new host rows. */
#include "array/placement.h"
#include "base/error.h"

static ferry_status create_host_rows(ferry_array **rows, const ferry_array *array,
                                     ferry_type type) {
    ferry_context *cpu;
    TRY(context_on_cpu(&cpu));
    const ferry_options options = {.type = type, .depth = array->layout.rank};
    ferry_work work;
    ferry_status status = work_enter(&work, cpu, &options, STREAM_WAIT);
    context_release(cpu);
    TRY(status);
    const array_spec spec = array_spec_of(array);
    status = array_new(rows, &work, &spec, &options);
    if (!status) status = array_initialise(*rows, &work, false);
    return work_leave(&work, array_keep(rows, status));
}

static ferry_status fill_host_rows(const ferry_array *rows, const ferry_array *array,
                                   const ferry_work *work) {
    const ferry_element element = rows->layout.element;
    placement place = {.direction = DOWNLOAD, .part = {.shape = array->shape}};
    TRY(conversion_start(&place.conversion, work, element, array->layout.element));
    segment elements = {.bytes = rows->shape.count * (int64_t)element.size,
                        .block = rows->values,
                        .element_bytes = (int64_t)element.size};
    placement_apply(&elements, &place);
    return conversion_finish_in(&place.conversion, work_transfer(work, DOWNLOAD, &elements, 1),
                                array);
}

ferry_status ferry_download_new(ferry_array **rows, const ferry_array *array,
                                const ferry_options *options) {
    REQUIRE(rows);
    *rows = NULL;
    ferry_work work;
    TRY(array_enter(&work, array, &options, OPTIONS_TRANSFER, STREAM_WAIT));
    ferry_status status = create_host_rows(rows, array, options->type);
    if (!status) status = fill_host_rows(*rows, array, &work);
    return work_leave(&work, array_keep(rows, status));
}

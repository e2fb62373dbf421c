/* An array into host data that the caller has, or into new host rows. */
#include "array/carry.h"
#include "base/error.h"

typedef struct download_request {
    const ferry_host *host;
    const ferry_array *array;
    bool is_part;
    const int64_t *origin;
} download_request;

static ferry_status download_measured(const download_request *request, const ferry_work *work,
                                      outline *lengths, const ferry_options *options) {
    const ferry_array *array = request->array;
    const plan_tools tools = array_plan_tools(work, false);
    plan data;
    TRY(plan_measure(&data, lengths, request->host, &tools));
    if (request->host->read_only)
        return FAIL(FERRY_ERROR_ARGUMENT,
                    "the host data is const, so nothing can be downloaded to it");
    TRY(match_kind(array, &data, DOWNLOAD, options));
    array_part part;
    TRY(request->is_part ? match_part(&part, array, &data, request->origin)
                         : match_whole(&part, array, &data));
    carriage load;
    TRY(carriage_prepare(&load, work, array, &data, DOWNLOAD, false));
    return carriage_run(&load, part, false);
}

static ferry_status download(const download_request *request, const ferry_options *options) {
    ferry_work work;
    TRY(array_enter(&work, request->array, &options, OPTIONS_TRANSFER, STREAM_WAIT));
    outline *lengths;
    ferry_status status = outline_create(&lengths);
    if (!status) status = download_measured(request, &work, lengths, options);
    outline_release(lengths);
    return work_leave(&work, status);
}

ferry_status ferry_download(const ferry_host *host, const ferry_array *array,
                            const ferry_options *options) {
    return download(&(download_request){host, array, false, NULL}, options);
}

ferry_status ferry_download_part(const ferry_host *host, const ferry_array *array,
                                 const int64_t *origin, const ferry_options *options) {
    return download(&(download_request){host, array, true, origin}, options);
}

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
    placement place = {.direction = DOWNLOAD, .part = {array->shape, 0}};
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

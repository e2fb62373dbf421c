/* The upload, refresh and download of one array, each a group of one item. */
#include "array/group.h"
#include "base/error.h"

static ferry_status request_itself(const void *user, int64_t item, array_request *request) {
    (void)item;
    *request = *(const array_request *)user;
    return FERRY_OK;
}

request_source request_alone(const array_request *request) {
    return (request_source){.get = request_itself,
                            .user = request,
                            .is_fresh = !request->array && !request->options->into};
}

ferry_status ferry_upload(ferry_array **array, const ferry_host *host,
                          const ferry_options *options) {
    ferry_work work;
    TRY(array_enter_new(&work, array, NULL, &options, OPTIONS_NEW));
    array_transfer item;
    transfer_group group;
    group_open(&group, &work, ARRAY_UPLOAD, &item, 1);
    const array_request request = {.host = host, .options = options};
    const request_source source = request_alone(&request);
    const ferry_status status = group_serve(&group, &source);
    *array = item.array;
    return work_leave(&work, array_keep(array, status));
}

static ferry_status transfer_one(array_action action, array_request request) {
    if (!request.array) return array_check(NULL);
    TRY(array_settle(request.array, &request.options, OPTIONS_TRANSFER));
    ferry_work work;
    TRY(work_enter(&work, request.array->context, request.options, STREAM_WAIT));
    array_transfer item;
    transfer_group group;
    group_open(&group, &work, action, &item, 1);
    const request_source source = request_alone(&request);
    return work_leave(&work, group_serve(&group, &source));
}

ferry_status ferry_refresh(ferry_array *array, const ferry_host *host,
                           const ferry_options *options) {
    return transfer_one(ARRAY_REFRESH,
                        (array_request){.array = array, .host = host, .options = options});
}

ferry_status ferry_reset(ferry_array *array, const ferry_host *shape,
                         const ferry_options *options) {
    return transfer_one(
        ARRAY_REFRESH,
        (array_request){.array = array, .host = shape, .options = options, .is_reset = true});
}

ferry_status ferry_refresh_part(ferry_array *array, const ferry_host *host, const int64_t *origin,
                                const ferry_options *options) {
    return transfer_one(
        ARRAY_REFRESH,
        (array_request){
            .array = array, .host = host, .options = options, .is_part = true, .origin = origin});
}

ferry_status ferry_download(const ferry_host *host, const ferry_array *array,
                            const ferry_options *options) {
    return transfer_one(
        ARRAY_DOWNLOAD,
        (array_request){.array = (ferry_array *)array, .host = host, .options = options});
}

ferry_status ferry_download_part(const ferry_host *host, const ferry_array *array,
                                 const int64_t *origin, const ferry_options *options) {
    return transfer_one(ARRAY_DOWNLOAD, (array_request){.array = (ferry_array *)array,
                                                        .host = host,
                                                        .options = options,
                                                        .is_part = true,
                                                        .origin = origin});
}

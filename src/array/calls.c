/* The uploads, refreshes and downloads that are finished when they return. */
#include "array/transfer.h"
#include "base/error.h"

ferry_status ferry_upload(ferry_array **array, const ferry_host *host,
                          const ferry_options *options) {
    ferry_work work;
    TRY(array_enter_new(&work, array, NULL, &options, OPTIONS_NEW));
    array_transfer transfer;
    const array_request request = {.action = ARRAY_UPLOAD, .host = host, .options = options};
    const ferry_status status =
        array_transfer_run(&transfer, array_transfer_request(&transfer, &work, &request));
    *array = transfer.array;
    return work_leave(&work, array_keep(array, status));
}

static ferry_status transfer_now(array_request request) {
    ferry_array *array = request.array;
    /* A whole refresh is the one call that an invalid array takes. */
    if (!array || request.action != ARRAY_REFRESH || request.is_part) TRY(array_check(array));
    TRY(array_settle(array, &request.options, OPTIONS_TRANSFER));
    ferry_work work;
    TRY(work_enter(&work, array->context, request.options, STREAM_WAIT));
    ferry_status status = array_wait_for_tasks(array, &work);
    array_transfer transfer;
    if (!status)
        status = array_transfer_run(&transfer, array_transfer_request(&transfer, &work, &request));
    return work_leave(&work, status);
}

ferry_status ferry_refresh(ferry_array *array, const ferry_host *host,
                           const ferry_options *options) {
    return transfer_now((array_request){ARRAY_REFRESH, array, host, options, false, NULL});
}

ferry_status ferry_refresh_part(ferry_array *array, const ferry_host *host, const int64_t *origin,
                                const ferry_options *options) {
    return transfer_now((array_request){ARRAY_REFRESH, array, host, options, true, origin});
}

ferry_status ferry_download(const ferry_host *host, const ferry_array *array,
                            const ferry_options *options) {
    return transfer_now(
        (array_request){ARRAY_DOWNLOAD, (ferry_array *)array, host, options, false, NULL});
}

ferry_status ferry_download_part(const ferry_host *host, const ferry_array *array,
                                 const int64_t *origin, const ferry_options *options) {
    return transfer_now(
        (array_request){ARRAY_DOWNLOAD, (ferry_array *)array, host, options, true, origin});
}

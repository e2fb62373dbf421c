/* The calls on many arrays. */
#include "array/items.h"

#include "base/error.h"

#include <stdlib.h>

static const char no_array[] = "its array is NULL: set it, or make one with ferry_upload_all";

static ferry_status request_of_item(const void *user, int64_t number, array_request *request) {
    const item_list *list = user;
    const ferry_item *item = &list->items[number];
    const ferry_options *own = item->options;
    *request = (array_request){item->array,
                               &item->host,
                               own ? own : &list->shared,
                               item->is_part || item->origin,
                               item->origin,
                               item->source,
                               list->gate,
                               false};
    TRY(error_check_reserved(item->reserved, sizeof item->reserved, "ferry_item"));
    if (request->is_part && list->action == ARRAY_UPLOAD)
        return FAIL(FERRY_ERROR_ARGUMENT, "an upload makes a whole array, and not a part");
    if (!item->array && list->action != ARRAY_UPLOAD)
        return FAIL(FERRY_ERROR_ARGUMENT, "%s", no_array);
    if (!own) return FERRY_OK;
    if (own->stream && own->stream != list->shared.stream)
        return FAIL(FERRY_ERROR_ARGUMENT, "its options name a stream that is not the call's");
    return options_check_place(own, list->work.context);
}

static bool any_has_into(const ferry_item *items, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        if (items[i].options && items[i].options->into) return true;
    return false;
}

/* Options of the call's that no item takes would do nothing. */
static option_use use_of_call(const ferry_item *items, int64_t count, array_action action) {
    for (int64_t i = 0; i < count; i++)
        if (!items[i].options) return OPTIONS_NEW;
    return action == ARRAY_UPLOAD ? OPTIONS_ITEMS : OPTIONS_ORDER;
}

ferry_status item_list_open(item_list *self, array_action action, const ferry_item *items,
                            int64_t count, const ferry_options *options) {
    if (count < 0 || count > INT32_MAX)
        return FAIL(FERRY_ERROR_ARGUMENT, "the count of items must be 0 to 2^31 - 1");
    if (count) REQUIRE(items);
    TRY(options_settle(&options, count ? use_of_call(items, count, action) : OPTIONS_NEW, NULL));
    ferry_context *context = NULL;
    if (action != ARRAY_UPLOAD && count) {
        if (!items->array) return FAIL(FERRY_ERROR_ARGUMENT, "items[0]: %s", no_array);
        TRY(options_check_place(options, context = items->array->context));
    }
    self->items = items;
    self->gate = NULL;
    self->action = action;
    self->shared = *options;
    self->source = (request_source){.get = request_of_item, .user = self};
    self->source.is_fresh = action == ARRAY_UPLOAD && !options->into && !any_has_into(items, count);
    if (action == ARRAY_UPLOAD && options->into) {
        self->source.into = options->into;
        self->source.into_bytes = options->into_bytes;
        self->shared.into = NULL;
        self->shared.into_bytes = 0;
    }
    TRY(work_enter(&self->work, context, options,
                   self->source.is_fresh ? STREAM_QUEUE : STREAM_WAIT));
    array_transfer *transfers = malloc((size_t)count * sizeof *transfers + 1);
    if (!transfers) return work_leave(&self->work, FAIL_HOST_MEMORY("a list of arrays"));
    group_open(&self->group, &self->work, action, transfers, count);
    self->group.names_items = true;
    return FERRY_OK;
}

ferry_status item_list_close(item_list *self, ferry_status status) {
    free(self->group.items);
    return work_leave(&self->work, status);
}

static void discard_arrays(const transfer_group *group, ferry_status status) {
    saved_error failure;
    error_save(&failure, status);
    for (int64_t i = 0; i < group->count; i++) array_discard(group->items[i].array);
    error_restore(&failure);
}

ferry_status ferry_upload_all(ferry_item *items, int64_t count, const ferry_options *options) {
    item_list list;
    ferry_status status = item_list_open(&list, ARRAY_UPLOAD, items, count, options);
    const bool is_open = !status;
    if (is_open && count) status = group_serve(&list.group, &list.source);
    if (is_open && status) discard_arrays(&list.group, status);
    for (int64_t i = 0; items && i < count && count <= INT32_MAX; i++)
        items[i].array = status ? NULL : list.group.items[i].array;
    return is_open ? item_list_close(&list, status) : status;
}

static ferry_status transfer_all(array_action action, const ferry_item *items, int64_t count,
                                 const ferry_options *options) {
    item_list list;
    TRY(item_list_open(&list, action, items, count, options));
    return item_list_close(&list, count ? group_serve(&list.group, &list.source) : FERRY_OK);
}

ferry_status ferry_refresh_all(const ferry_item *items, int64_t count,
                               const ferry_options *options) {
    return transfer_all(ARRAY_REFRESH, items, count, options);
}

ferry_status ferry_download_all(const ferry_item *items, int64_t count,
                                const ferry_options *options) {
    return transfer_all(ARRAY_DOWNLOAD, items, count, options);
}

ferry_status ferry_measure_all(size_t *bytes, const ferry_item *items, int64_t count,
                               const ferry_options *options) {
    REQUIRE(bytes);
    *bytes = 0;
    item_list list;
    TRY(item_list_open(&list, ARRAY_UPLOAD, items, count, options));
    ferry_status status = group_prepare(&list.group, &list.source);
    for (int64_t i = 0; !status && i < count; i++)
        *bytes = (size_t)(round_up((int64_t)*bytes, DEVICE_ALIGNMENT) +
                          array_values_bytes(&list.group.items[i].array, 1));
    status = group_finish(&list.group, status);
    discard_arrays(&list.group, status);
    return item_list_close(&list, status);
}

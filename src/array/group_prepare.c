/* Prepares a group's items: on all threads, since thousands of small arrays take longer to measure
 * than to move. */
#include "array/group.h"
#include "base/error.h"

#include <stdlib.h>

typedef struct preparation {
    transfer_group *group;
    const request_source *source;
    atomic_bool has_leftovers, has_sharers;
} preparation;

static ferry_status prepare_item(preparation *self, int64_t number, preparer *on) {
    transfer_group *group = self->group;
    const request_source *source = self->source;
    array_transfer *item = &group->items[number];
    array_request request, before;
    const ferry_status status = source->get(source->user, number, &request);
    array_transfer_open(item, group->work, group->action,
                        group->action == ARRAY_UPLOAD ? NULL : request.array);
    TRY(status);
    item->is_deferred = group->is_deferred;
    const bool has_same_rows = number && !source->get(source->user, number - 1, &before) &&
                               before.is_part == request.is_part &&
                               plan_hosts_share_rows(before.host, request.host);
    TRY(array_transfer_request(item, &request, has_same_rows ? item - 1 : NULL, on));
    if (item->is_reshaped && item->array->offset_sharers > 1) self->has_sharers = true;
    return FERRY_OK;
}

static void undo_item(array_transfer *item) {
    array_transfer_finish(item, FERRY_OK);
    if (item->action == ARRAY_UPLOAD) array_discard(item->array);
    array_transfer_open(item, item->work, item->action, NULL);
}

static preparer preparer_for(const preparation *self, bool is_caller) {
    return (preparer){{.work = self->group->work}, is_caller, self->source->is_fresh};
}

static void prepare_usual_items(void *user, int64_t first, int64_t last) {
    preparation *self = user;
    saved_error before;
    error_set_aside(&before);
    preparer on = preparer_for(self, false);
    for (int64_t i = first; i < last; i++) {
        if (!prepare_item(self, i, &on)) continue;
        undo_item(&self->group->items[i]);
        self->has_leftovers = true;
        error_put_back(&before);
    }
}

/* Two refreshes of one array would race, unless both are of parts. */
static ferry_status refuse_repeats(const transfer_group *self, const request_source *source) {
    ferry_status status = FERRY_OK;
    array_request request;
    int64_t marked = 0;
    for (; marked < self->count && !status; marked++) {
        if (source->get(source->user, marked, &request) || !request.array) continue;
        const refresh_mark earlier = request.array->refreshed;
        request.array->refreshed = request.is_part ? REFRESHED_IN_PART : REFRESHED_WHOLE;
        if (earlier == REFRESHED_WHOLE || (earlier && !request.is_part))
            status =
                group_blame(self, marked,
                            FAIL(FERRY_ERROR_ARGUMENT, "an earlier item refreshes the same array"));
    }
    while (marked--)
        if (!source->get(source->user, marked, &request) && request.array)
            request.array->refreshed = NOT_REFRESHED;
    return status;
}

static int by_offsets(const void *a, const void *b) {
    const array_transfer *first = *(array_transfer *const *)a,
                         *second = *(array_transfer *const *)b;
    const uintptr_t own = (uintptr_t)first->array->offsets,
                    other = (uintptr_t)second->array->offsets;
    return own != other ? (own > other) - (own < other) : (first > second) - (first < second);
}

/* Shared offsets are rewritten where they are if all their arrays get the same new lengths. If not,
 * each array with new lengths moves to offsets of its own. */
static ferry_status settle_sharers(array_transfer *const *sharers, int64_t count) {
    const array_transfer *first = *sharers;
    bool agree = count == first->array->offset_sharers;
    for (int64_t i = 1; i < count && agree; i++)
        agree =
            count == sharers[i]->array->offset_sharers &&
            layout_same_offsets(&first->array->layout, first->lengths, &sharers[i]->array->layout,
                                sharers[i]->lengths, first->work->context->workers);
    for (int64_t i = 0; i < count; i++) {
        array_transfer *item = sharers[i];
        item->sends_offsets = !agree || !i;
        if (!agree)
            TRY(buffer_create(&item->own_offsets, item->work, item->array->layout.offsets_bytes,
                              item->array->memory));
    }
    return FERRY_OK;
}

static ferry_status settle_shared_offsets(transfer_group *self) {
    array_transfer **sharers = malloc((size_t)self->count * sizeof *sharers);
    if (!sharers) return FAIL_HOST_MEMORY("a list of arrays");
    int64_t count = 0;
    for (array_transfer *item = self->items; item < self->items + self->count; item++)
        if (item->is_reshaped && item->array->offset_sharers > 1) sharers[count++] = item;
    qsort(sharers, (size_t)count, sizeof *sharers, by_offsets);
    ferry_status status = FERRY_OK;
    for (int64_t first = 0, end = 0; first < count && !status; first = end) {
        while (end < count && sharers[end]->array->offsets == sharers[first]->array->offsets) end++;
        status = settle_sharers(sharers + first, end - first);
    }
    free(sharers);
    return status;
}

static void open_empty(transfer_group *self) {
    for (int64_t i = 0; i < self->count; i++)
        array_transfer_open(&self->items[i], self->work, self->action, NULL);
}

ferry_status group_prepare(transfer_group *self, const request_source *source) {
    self->is_deferred =
        self->action == ARRAY_UPLOAD && !self->work->waits && !self->work->is_queued;
    preparation job = {self, source, self->count <= ITEM_GRAIN, false};
    const ferry_status repeats =
        self->action == ARRAY_REFRESH && self->count > 1 ? refuse_repeats(self, source) : FERRY_OK;
    if (repeats || job.has_leftovers)
        open_empty(self);
    else
        workers_for(self->work->context->workers, self->count, ITEM_GRAIN, prepare_usual_items,
                    &job);
    TRY(repeats);
    self->needs_caller = job.has_leftovers || job.has_sharers;
    preparer on = preparer_for(&job, true);
    for (int64_t i = 0; job.has_leftovers && i < self->count; i++)
        if (!self->items[i].is_prepared) TRY(group_blame(self, i, prepare_item(&job, i, &on)));
    return job.has_sharers ? settle_shared_offsets(self) : FERRY_OK;
}

ferry_status group_allocate(transfer_group *self, const request_source *source) {
    if (self->count == 1)
        return array_allocate(&self->items->array, 1, self->work, source->into, source->into_bytes);
    ferry_array **arrays = calloc((size_t)self->count, sizeof *arrays);
    if (!arrays) return FAIL_HOST_MEMORY("a list of arrays");
    for (int64_t i = 0; i < self->count; i++) arrays[i] = self->items[i].array;
    const ferry_status status =
        array_allocate(arrays, self->count, self->work, source->into, source->into_bytes);
    free(arrays);
    return status;
}

ferry_status group_serve(transfer_group *group, const request_source *source) {
    ferry_status status = group_prepare(group, source);
    if (!status && group->action == ARRAY_UPLOAD) status = group_allocate(group, source);
    return group_run(group, status);
}

/* Runs a group whose items are prepared. */
#include "array/group.h"

#include "base/error.h"

#include <inttypes.h>

void group_open(transfer_group *self, const ferry_work *work, array_action action,
                array_transfer *items, int64_t count) {
    self->work = work;
    self->action = action;
    self->items = items;
    self->count = count;
    self->needs_caller = true;
    self->is_deferred = false;
    self->names_items = self->fills = self->builds_tables = self->has_device_rows = false;
    bundle_open(&self->index, work_device(work), UPLOAD);
    bundle_open(&self->elements[UPLOAD], work_device(work), UPLOAD);
    bundle_open(&self->elements[DOWNLOAD], work_device(work), DOWNLOAD);
}

ferry_status group_blame(const transfer_group *self, int64_t item, ferry_status status) {
    if (!status || !self->names_items) return status;
    return FAIL(status, "items[%" PRId64 "]: %s", item, ferry_last_error());
}

typedef struct commit_job {
    array_transfer *items;
    first_error error;
} commit_job;

static void commit_items(void *user, int64_t first, int64_t last) {
    commit_job *job = user;
    for (int64_t i = first; i < last; i++)
        first_error_offer(&job->error, i, array_transfer_commit(&job->items[i]));
}

static bundle *bundle_for(transfer_group *self, const array_transfer *item) {
    return &self->elements[item->is_on_device ? UPLOAD : array_direction(self->action)];
}

/* Members of the same rows take turns, a slice each, so that the host's memory is read once and the
 * later members find it in the caches. */
static ferry_status add_members(transfer_group *self, const array_transfer *first,
                                const array_transfer *end) {
    const int64_t count = first->elements.bytes / first->elements.element_bytes;
    for (int64_t at = 0; at < count; at += MEMBER_SLICE_ELEMENTS)
        for (const array_transfer *item = first; item < end; item++) {
            const int64_t size = item->elements.element_bytes;
            TRY(bundle_add(bundle_for(self, item), &item->elements, at * size,
                           min64(MEMBER_SLICE_ELEMENTS, count - at) * size));
        }
    return FERRY_OK;
}

static ferry_status add_index(transfer_group *self, const index_builder *index) {
    self->fills |= index->fills;
    self->builds_tables |= index->builds_tables;
    /* On a shared GPU, a small index must not be a copy of its own; see INLINE_BYTES. */
    const bool rides = index->image && self->count == 1 && self->items->elements.allocation &&
                       engine_shares_device(self->work->context->engine);
    for (const lengths_feed *feed = index->feeds; feed < index->feeds + index->segment_count;
         feed++)
        TRY(bundle_add(rides ? &self->elements[UPLOAD] : &self->index, &feed->sent, 0,
                       feed->sent.bytes));
    return FERRY_OK;
}

static ferry_status add_items(transfer_group *self) {
    enum { AHEAD = 8 };
    const array_transfer *const end = self->items + self->count;
    for (const array_transfer *item = self->items, *next; item < end; item = next) {
        for (int line = 0; end - item > AHEAD && line < 4; line++)
            __builtin_prefetch((const char *)&item[AHEAD] + (ptrdiff_t)line * CACHE_LINE);
        for (next = item + 1; item->elements.element_bytes && next < end && next->follows_previous;)
            next++;
        self->has_device_rows |= item->is_on_device;
        /* Only a kernel can tell whether those values fit, and the call must say so. */
        if (item->is_on_device && array_transfer_may_not_fit(item)) self->is_deferred = false;
        for (const array_transfer *member = item; member < next; member++)
            if (member->builds_index) TRY(add_index(self, &member->index));
        TRY(next - item > 1
                ? add_members(self, item, next)
                : bundle_add(bundle_for(self, item), &item->elements, 0, item->elements.bytes));
    }
    return FERRY_OK;
}

ferry_status group_commit(transfer_group *self) {
    commit_job job;
    job.items = self->items;
    first_error_start(&job.error);
    workers_for(self->work->context->workers, self->count, ITEM_GRAIN, commit_items, &job);
    TRY(first_error_finish(&job.error));
    return add_items(self);
}

static ferry_status fill_all(void *user, int64_t offset, int64_t bytes, char *staged, queue *in) {
    (void)offset, (void)bytes, (void)staged;
    const transfer_group *self = user;
    for (const array_transfer *item = self->items; item < self->items + self->count; item++)
        if (item->builds_index && item->index.fills) TRY(index_fill(&item->index, in));
    return FERRY_OK;
}

static ferry_status build_all_tables(void *user, int64_t offset, int64_t bytes, char *staged,
                                     queue *in) {
    (void)offset, (void)bytes, (void)staged;
    const transfer_group *self = user;
    for (const array_transfer *item = self->items; item < self->items + self->count; item++)
        if (item->builds_index && item->index.builds_tables)
            TRY(index_build_tables(&item->index, in));
    return FERRY_OK;
}

static ferry_status check_values(void *item, int64_t offset, int64_t bytes, char *staged,
                                 queue *in) {
    (void)offset, (void)bytes, (void)staged;
    return array_transfer_check_values(item, in);
}

int group_segments(transfer_group *self, direction way, segment segments[GROUP_SEGMENTS]) {
    int count = 0;
    if (way == DOWNLOAD && self->work->is_queued && array_transfer_may_not_fit(self->items))
        segments[count++] = (segment){.arrange = check_values, .user = self->items};
    if (way == UPLOAD && self->fills)
        segments[count++] = (segment){.arrange = fill_all, .user = self};
    if (way == UPLOAD && self->index.count) segments[count++] = bundle_segment(&self->index);
    if (way == UPLOAD && self->builds_tables)
        segments[count++] = (segment){.arrange = build_all_tables, .user = self};
    if (self->elements[way].count) segments[count++] = bundle_segment(&self->elements[way]);
    return count;
}

typedef struct finish_job {
    array_transfer *items;
    ferry_status status;
} finish_job;

static void finish_items(void *user, int64_t first, int64_t last) {
    const finish_job *job = user;
    for (int64_t i = first; i < last; i++) array_transfer_finish(&job->items[i], job->status);
}

ferry_status group_finish(transfer_group *self, ferry_status status) {
    bundle_close(&self->index);
    bundle_close(&self->elements[UPLOAD]);
    bundle_close(&self->elements[DOWNLOAD]);
    for (int64_t i = 0; self->needs_caller && i < self->count; i++) {
        const ferry_status own = array_transfer_conclude(&self->items[i], status);
        if (!status) status = group_blame(self, i, own);
    }
    workers_for(self->work->context->workers, self->count, ITEM_GRAIN, finish_items,
                &(finish_job){self->items, status});
    return status;
}

static ferry_status run_engine(transfer_group *self) {
    const ferry_work *work = self->work;
    if (self->is_deferred) {
        segment segments[GROUP_SEGMENTS];
        TRY(engine_run_deferred(work->context->engine, segments,
                                group_segments(self, UPLOAD, segments), work->stream));
        for (int64_t i = 0; i < self->count; i++) self->items[i].array->is_deferred = true;
        return FERRY_OK;
    }
    if (self->has_device_rows && !work->waits) TRY(work_wait(work, work->stream));
    for (direction way = UPLOAD; way <= DOWNLOAD; way++) {
        segment segments[GROUP_SEGMENTS];
        const int count = group_segments(self, way, segments);
        if (count) TRY(work_transfer(work, way, segments, count));
    }
    return FERRY_OK;
}

/* The rows of a fresh upload are not checked beforehand, so a wrong one's item is found now. */
static ferry_status blame_rows(const transfer_group *self, ferry_status status) {
    for (int64_t i = 0; status == FERRY_ERROR_ARGUMENT && self->names_items && i < self->count; i++)
        if (self->items[i].is_fresh && !self->items[i].source)
            TRY(group_blame(self, i,
                            plan_check_rows(&self->items[i].data, self->work->context->workers)));
    return status;
}

ferry_status group_run(transfer_group *self, ferry_status status) {
    if (status) return group_finish(self, status);
    status = group_commit(self);
    if (!status) status = run_engine(self);
    return group_finish(self, blame_rows(self, status));
}

static ferry_status initialise(ferry_array *self, const ferry_work *work, bool fill_values,
                               bool is_deferred) {
    array_transfer item;
    transfer_group group;
    array_transfer_open(&item, work, ARRAY_UPLOAD, self);
    item.fills_values = fill_values;
    group_open(&group, work, ARRAY_UPLOAD, &item, 1);
    group.is_deferred = is_deferred;
    return group_run(&group, FERRY_OK);
}

ferry_status array_initialise(ferry_array *self, const ferry_work *work, bool fill_values) {
    return initialise(self, work, fill_values, !work->waits);
}

ferry_status array_initialise_now(ferry_array *self, const ferry_work *work) {
    return initialise(self, work, false, false);
}

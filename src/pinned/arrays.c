/* ferry_pin: arrays as a kind of pin. Each direction is a group that is prepared once and kept. Its
 * elements then cross the bus by the link, or where there is an obstacle, by a queued transfer of
 * the engine that starts with a host function to check the rows again. */
#include "array/items.h"
#include "base/error.h"
#include "pinned/pinned.h"
#include "pinned/rows.h"
#include "transfer/rows.h"

#include <inttypes.h>
#include <stdlib.h>

/* What an item points at. */
typedef struct item_parts {
    ferry_options options;
    int64_t origin[FERRY_MAX_RANK];
    char *packed; /* where the link puts its elements, if that is not straight into the array */
} item_parts;

typedef struct pinned_way {
    struct pinned_arrays *whole;
    item_list list;
    bool is_open;
    queued_transfer *queued;
} pinned_way;

typedef struct pinned_arrays {
    ferry_pinned base;
    ferry_item *items;
    item_parts *parts;
    int64_t count, held; /* the items, and those whose arrays it has retained */
    pinned_way ways[2];
    device_buffer *scratch;
    saved_error refusal; /* of the host's checks */
} pinned_arrays;

static array_transfer *transfers_of(const pinned_arrays *self, direction way) {
    return self->ways[way].list.group.items;
}

static bool is_pullable(const pinned_arrays *self) {
    return !self->base.unpullable.status;
}

/* A transfer that converts must name the type that it converts to. A pin goes both ways, so either
 * type in its options stands for both. */
static void name_result_types(const pinned_arrays *self, direction way) {
    for (int64_t i = 0; i < self->count; i++) {
        const ferry_item *item = &self->items[i];
        ferry_type *type = &self->parts[i].options.type;
        if (!item->array || !*type) continue;
        const ferry_type own = item->array->layout.element.type, host = item->host.element.type;
        if (*type == own || *type == host) *type = way == UPLOAD ? own : host;
    }
}

/* ---- By the link ---- */

static ferry_status arrange_all(const pinned_arrays *self, direction way, queue *in) {
    for (int64_t i = 0; i < self->count; i++) {
        const segment *elements = &transfers_of(self, way)[i].elements;
        if (self->parts[i].packed)
            TRY(elements->arrange(elements->user, 0, elements->bytes, self->parts[i].packed, in));
    }
    return FERRY_OK;
}

static ferry_status check_pushed_values(const pinned_arrays *self, queue *in) {
    for (int64_t i = 0; i < self->count; i++) {
        const array_transfer *item = &transfers_of(self, UPLOAD)[i];
        const int64_t size = (int64_t)item->data.form.element.size;
        const ferry_shape packed = {
            .values = self->parts[i].packed, .element_size = size, .packed = 1};
        TRY(conversion_check(&item->place.conversion, &packed, 0, item->data.bytes / size, in));
    }
    return FERRY_OK;
}

static ferry_status queue_by_link(const pinned_arrays *self, direction way, queue *in) {
    const pinned_link *own = &self->base.link;
    TRY(link_queue_start(own, way, in));
    if (way == DOWNLOAD) TRY(arrange_all(self, way, in));
    TRY(link_queue_copy(own, way, in));
    if (way == DOWNLOAD) return FERRY_OK;
    TRY(check_pushed_values(self, in));
    return arrange_all(self, way, in);
}

static bool may_not_fit(const pinned_arrays *self, direction way) {
    for (int64_t i = 0; self->ways[way].is_open && i < self->count; i++)
        if (array_transfer_may_not_fit(&transfers_of(self, way)[i])) return true;
    return false;
}

/* A push that may be refused for its values must write no array before it has checked them all. */
static ferry_status place_packed_forms(pinned_arrays *self) {
    const bool checks = may_not_fit(self, UPLOAD);
    for (int pass = 0; pass < 2; pass++) {
        int64_t bytes = 0;
        for (int64_t i = 0; i < self->count; i++) {
            const array_transfer *item = &transfers_of(self, UPLOAD)[i];
            if (!item->data.bytes || (!checks && placement_block(&item->place))) continue;
            if (pass) self->parts[i].packed = self->scratch->block.address + bytes;
            bytes += round_up(item->data.bytes, DEVICE_ALIGNMENT);
        }
        if (!pass) TRY(buffer_create(&self->scratch, &self->base.work, bytes, NULL));
    }
    self->base.own_device_bytes = self->scratch->block.bytes;
    return FERRY_OK;
}

static ferry_status find_obstacle(pinned_arrays *self) {
    for (int64_t i = 0; i < self->count && !self->base.obstacle; i++) {
        const plan *data = &transfers_of(self, UPLOAD)[i].data;
        bool overlaps = false;
        if (self->ways[DOWNLOAD].is_open && data->bytes &&
            transfers_of(self, DOWNLOAD)[i].elements.one_thread)
            TRY(plan_find_overlap(&overlaps, data, self->base.work.context->workers));
        self->base.obstacle = overlaps ? "rows share memory, and a pull could tear their elements"
                                       : rows_obstacle(data);
    }
    return FERRY_OK;
}

static ferry_status make_link(pinned_arrays *self) {
    ferry_pinned *base = &self->base;
    const array_transfer *items = transfers_of(self, UPLOAD);
    int64_t ranges = 0;
    for (int64_t i = 0; i < self->count; i++) ranges += rows_range_count(&items[i].data);
    TRY(place_packed_forms(self));
    TRY(link_open(&base->link, &base->work, base->fault, is_pullable(self), ranges, base->bytes));
    for (int64_t i = 0; i < self->count; i++) {
        char *packed = self->parts[i].packed;
        TRY(rows_link(&base->link, &items[i].data,
                      packed ? packed : placement_block(&items[i].place), i));
        TRY(rows_cover_blocks(&base->link, &items[i].data));
    }
    return link_seal(&base->link, may_not_fit(self, UPLOAD) || may_not_fit(self, DOWNLOAD),
                     &base->obstacle);
}

/* ---- By the engine ---- */

static ferry_status reach_nothing(void *user, const void *address, bool *is_on_device) {
    (void)user, (void)address;
    *is_on_device = false;
    return FERRY_OK;
}

/* The kept plan reads the row pointers anew as it moves them, so those may have changed. */
static ferry_status check_again(const pinned_arrays *self, int64_t number, direction way,
                                outline *lengths) {
    const array_transfer *item = &transfers_of(self, way)[number];
    const workers *pool = self->base.work.context->workers;
    plan now;
    TRY(plan_measure(&now, lengths, &self->items[number].host,
                     &(plan_tools){.workers = pool, .reach = reach_nothing}));
    const int64_t rows = lengths->levels[0].total, before = item->lengths->levels[0].total;
    const outline_difference change =
        rows == before ? outline_compare(lengths, item->lengths, 0, now.form.rank, pool)
                       : (outline_difference){0, 0, rows, before};
    if (change.axis >= 0) return match_refuse_length(&now, change);
    for (int axis = 1; now.bytes && axis < now.form.rank; axis++)
        if (now.first_number[axis] != item->data.first_number[axis] ||
            now.first_offsets[axis] != item->data.first_offsets[axis])
            return FAIL(FERRY_ERROR_SHAPE, "the offsets of axis %d changed after ferry_pin", axis);
    for (int axis = 1; now.form.has_blocks && axis < now.form.rank; axis++) {
        const form_axis *own = &now.form.axes[axis], *kept = &item->data.form.axes[axis];
        if (own->varies != kept->varies || (!own->varies && own->step_bytes != kept->step_bytes))
            return FAIL(FERRY_ERROR_SHAPE, "the steps of axis %d changed after ferry_pin", axis);
    }
    TRY(plan_check_rows(&now, pool));
    return way == UPLOAD && array_transfer_may_not_fit(item) ? array_transfer_check_host(item)
                                                             : FERRY_OK;
}

static void check_all_again(void *user) {
    const pinned_way *own = user;
    pinned_arrays *self = own->whole;
    pin_signals *signals = self->base.signals;
    outline *lengths = NULL;
    if (!signals->has_fault) {
        ferry_status status = outline_create(&lengths);
        for (int64_t i = 0; !status && i < self->count; i++)
            status = group_blame(&own->list.group, i,
                                 check_again(self, i, (direction)(own - self->ways), lengths));
        error_save(&self->refusal, status);
        __atomic_store_n(&signals->has_fault, status != FERRY_OK, __ATOMIC_RELAXED);
    }
    outline_release(lengths);
    signals->verdict = signals->has_fault ? 0 : ~0ULL;
}

static ferry_status queue_by_engine(pinned_arrays *self, direction way, queue *in) {
    device *target = work_device(&self->base.work);
    const unsigned long long *verdict = &self->base.signals->verdict;
    TRY(target->backend->call(target, check_all_again, &self->ways[way], in));
    TRY(target->backend->copy(target, self->base.fault.lowest, verdict, sizeof *verdict, in));
    for (int64_t i = 0; way == DOWNLOAD && i < self->count; i++)
        TRY(array_transfer_check_values(&transfers_of(self, way)[i], in));
    return queued_repeat(self->ways[way].queued, in);
}

static ferry_status move_unless_stopped(void *host, const host_range *range) {
    array_transfer *item = host;
    if (__atomic_load_n(item->gate->is_set, __ATOMIC_RELAXED)) return FERRY_OK;
    const ferry_status status = rows_move(&item->data, range);
    if (status) __atomic_store_n(item->gate->is_set, 1, __ATOMIC_RELAXED);
    return status;
}

static ferry_status keep_transfer(pinned_arrays *self, direction way) {
    segment segments[GROUP_SEGMENTS];
    const int count = group_segments(&self->ways[way].list.group, way, segments);
    return engine_keep(&self->ways[way].queued, self->base.work.context->engine, way, segments,
                       count);
}

/* ---- The kind ---- */

static ferry_status queue_transfer(ferry_pinned *base, direction way, queue *in) {
    pinned_arrays *self = (pinned_arrays *)base;
    return base->obstacle ? queue_by_engine(self, way, in) : queue_by_link(self, way, in);
}

static ferry_status move_unpinned(ferry_pinned *base, direction way) {
    const pinned_arrays *self = (pinned_arrays *)base;
    name_result_types(self, way);
    return (way == UPLOAD ? ferry_refresh_all : ferry_download_all)(self->items, self->count, NULL);
}

static ferry_status explain(ferry_pinned *base, uint64_t fault) {
    pinned_arrays *self = (pinned_arrays *)base;
    const saved_error refusal = self->refusal;
    self->refusal.status = FERRY_OK;
    if (refusal.status) return error_restore(&refusal);
    for (direction way = UPLOAD; way <= DOWNLOAD; way++)
        if (self->ways[way].queued) TRY(queued_take_status(self->ways[way].queued));
    if (fault < WATCH_FAULTS || base->obstacle)
        return FAIL(FERRY_ERROR_RANGE, "a queued push or pull met a value that does not fit its "
                                       "type; the same call with no stream names it");
    const watched_run word = link_changed_word(&base->link, fault);
    const plan *data = &transfers_of(self, UPLOAD)[word.owner].data;
    int64_t lower[FERRY_MAX_RANK];
    plan_first_subscripts(data, lower);
    return FAIL(FERRY_ERROR_SHAPE,
                "items[%" PRId64 "]: the pointer or length of %s changed after ferry_pin, so a "
                "queued push or pull moved nothing: pin the rows again",
                word.owner, outline_name(data->outline, word.axis, word.first_row, lower).text);
}

static void close_way(pinned_way *own, bool is_lost) {
    if (own->queued) queued_close(own->queued, is_lost);
    if (own->is_open) group_finish(&own->list.group, FERRY_OK);
    if (own->is_open) free(own->list.group.items);
    own->list.group.items = NULL;
    own->is_open = false;
}

static void close_arrays(ferry_pinned *base, bool is_lost) {
    pinned_arrays *self = (pinned_arrays *)base;
    for (direction way = UPLOAD; way <= DOWNLOAD; way++) close_way(&self->ways[way], is_lost);
    buffer_drop(self->scratch, is_lost);
    for (int64_t i = 0; i < self->held; i++) {
        self->items[i].array->pins--;
        ferry_free(self->items[i].array);
    }
    free(self->items);
    free(self->parts);
}

static const pin_kind arrays_kind = {queue_transfer, move_unpinned, explain, close_arrays};

/* ---- Making one ---- */

static ferry_status copy_items(pinned_arrays *self, const ferry_item *items,
                               const ferry_options *options) {
    self->items = malloc((size_t)self->count * sizeof *self->items + 1);
    self->parts = calloc((size_t)self->count + 1, sizeof *self->parts);
    if (!self->items || !self->parts) return FAIL_HOST_MEMORY("a list of arrays");
    for (int64_t i = 0; i < self->count; i++) {
        ferry_item *own = &self->items[i];
        item_parts *parts = &self->parts[i];
        *own = items[i];
        parts->options = *(own->options ? own->options : options);
        parts->options.stream = NULL;
        own->options = &parts->options;
        if (!own->origin) continue;
        memcpy(parts->origin, own->origin,
               (size_t)clamp64(own->host.rank, 0, FERRY_MAX_RANK) * sizeof *own->origin);
        own->origin = parts->origin;
    }
    return FERRY_OK;
}

static ferry_status check_on_host(const array_transfer *item) {
    bool is_on_host = !item->is_on_device && !item->source;
    for (int i = 0; i <= FERRY_MAX_RANK; i++) is_on_host &= !item->fetched.blocks[i];
    return is_on_host ? FERRY_OK
                      : FAIL(FERRY_ERROR_UNSUPPORTED, "only rows that lie in host memory, with "
                                                      "their tables and lengths, can be pinned");
}

static ferry_status prepare_way(pinned_arrays *self, direction way) {
    pinned_way *own = &self->ways[way];
    item_list *list = &own->list;
    const ferry_work *work = &self->base.work;
    name_result_types(self, way);
    TRY(item_list_open(list, way == UPLOAD ? ARRAY_REFRESH : ARRAY_DOWNLOAD, self->items,
                       self->count, &(ferry_options){.stream = work->waits ? NULL : work->stream}));
    work_leave(&list->work, FERRY_OK); /* ferry_pin is inside the same context */
    own->whole = self;
    own->is_open = true;
    list->gate = &self->base.fault;
    TRY(group_prepare(&list->group, &list->source));
    for (int64_t i = 0; i < self->count; i++) {
        array_transfer *item = &list->group.items[i];
        TRY(group_blame(&list->group, i, check_on_host(item)));
        item->elements.block = NULL;
        item->elements.move = move_unless_stopped;
        item->elements.host = item;
    }
    return group_commit(&list->group);
}

/* Rows that can only be pushed, such as const ones, keep the error for ferry_pull. */
static ferry_status prepare_both_ways(pinned_arrays *self) {
    TRY(prepare_way(self, UPLOAD));
    for (; self->held < self->count; self->held++) {
        ferry_retain(self->items[self->held].array)->pins++;
        self->base.bytes += transfers_of(self, UPLOAD)[self->held].data.bytes;
    }
    const ferry_status status = prepare_way(self, DOWNLOAD);
    if (status != FERRY_ERROR_ARGUMENT && status != FERRY_ERROR_TYPE) return status;
    error_save(&self->base.unpullable, status);
    close_way(&self->ways[DOWNLOAD], false);
    return FERRY_OK;
}

static ferry_status set_up(pinned_arrays *self, const ferry_item *items,
                           const ferry_options *options) {
    ferry_pinned *base = &self->base;
    TRY(copy_items(self, items, options));
    if (self->count) TRY(prepare_both_ways(self));
    if (base->obstacle || !self->count) return FERRY_OK;
    TRY(find_obstacle(self));
    if (!base->obstacle) TRY(make_link(self));
    if (!base->obstacle) return FERRY_OK;
    link_close(&base->link, false);
    device_buffer *unused = self->scratch;
    self->scratch = NULL;
    base->own_device_bytes = 0;
    TRY(buffer_discard(unused));
    TRY(keep_transfer(self, UPLOAD));
    return is_pullable(self) ? keep_transfer(self, DOWNLOAD) : FERRY_OK;
}

ferry_status ferry_pin(ferry_pinned **pinned, const ferry_item *items, int64_t count,
                       const ferry_options *options) {
    REQUIRE(pinned);
    *pinned = NULL;
    item_list call;
    TRY(item_list_open(&call, ARRAY_REFRESH, items, count, options));
    pinned_arrays *self = calloc(1, sizeof *self);
    if (!self) return item_list_close(&call, FAIL_HOST_MEMORY("a pin"));
    self->count = count;
    ferry_status status = pinned_start(&self->base, &arrays_kind, &call.work);
    if (!status) status = set_up(self, items, &call.shared);
    return item_list_close(&call, pinned_finish(pinned, &self->base, status));
}

#include "graph/relink.h"

#include "graph/mirror.h"

static ferry_status fetch_spans(const relinking *self, span_list spans) {
    for (int64_t done = 0; done < spans.count; done += MAX_SEGMENTS) {
        const int count = (int)min64(MAX_SEGMENTS, spans.count - done);
        segment segments[MAX_SEGMENTS];
        for (int i = 0; i < count; i++) {
            const image_span *own = spans.items + done + i;
            segments[i] = (segment){.bytes = own[1].packed - own->packed,
                                    .block = self->mirror + own->offset,
                                    .device = self->copy->image + own->offset,
                                    .element_bytes = POINTER_BYTES};
            heap_fault_in(segments[i].block, segments[i].bytes, self->work->context->workers);
        }
        TRY(work_transfer(self->work, DOWNLOAD, segments, count));
    }
    return FERRY_OK;
}

/* ---- Changes that take a traversal of the device's structure ---- */

/* Objects that the device leads to, and that were uploaded, but that are not live. */
typedef struct revival {
    bool is_allowed;
    pthread_mutex_t lock;
    arena records;
    ferry_status status;
} revival;

static const char *judge_row(mirror *shown, const row_type *type, int64_t offset, int64_t count,
                             const path_step *step) {
    (void)step;
    revival *self = shown->user;
    const ferry_deep *copy = shown->copy;
    if (!count) return NULL;
    const region *hint = NULL;
    const uint64_t first = map_host_address(&copy->map, &hint, (uint64_t)offset);
    if (offset & (type->alignment - 1)) return "is not aligned for its type";
    if (type->number < copy->type_count &&
        map_holds(copy->live, type, first, count, type->room_for != NULL))
        return NULL;
    const bool is_in_live_room = map_holds(copy->live, type, first, count, true);
    if (type->number >= copy->type_count ||
        !(is_in_live_room || map_holds(&copy->map, type, first, count, true)))
        return "leads outside the objects that were uploaded";
    if (!is_in_live_room && !self->is_allowed)
        return "leads to an object that the host has unlinked since, and may have freed";
    const record revived = {record_key(first, type->number),
                            (uint64_t)(type->is_traversed ? 1 : count * type->size)};
    pthread_mutex_lock(&self->lock);
    if (!self->status) self->status = record_keep(&self->records, revived);
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

static ferry_status widen_map(relinking *self, address_map *widened, const arena *revived) {
    ferry_deep *copy = self->copy;
    const workers *pool = self->work->context->workers;
    const record_list live = copy->live->records;
    TRY(records_sort(&widened->records, (record_source){{live.items, live.count}, revived->newest},
                     &copy->types, &copy->heap, pool));
    TRY(submap_build(widened, &copy->map, widened->records, &copy->heap, pool));
    self->map = widened;
    heap_free(&self->heap, self->has_changed);
    self->has_changed = NULL;
    return FERRY_OK;
}

/* If the host has unlinked anything since the last call, it may have freed that too. */
static ferry_status traverse_device(relinking *self, address_map *widened, bool host_has_changed) {
    const ferry_deep *copy = self->copy;
    revival found = {!host_has_changed, PTHREAD_MUTEX_INITIALIZER, {.heap = &self->heap}, FERRY_OK};
    mirror shown = {.copy = copy,
                    .bytes = self->mirror,
                    .size = copy->bytes,
                    .marks = marks_create(&self->heap, copy->bytes),
                    .graph_user = self->graph->user,
                    .is_relinked = true,
                    .judge = judge_row,
                    .user = &found};
    const image_span all[] = {{0, 0}, {0, copy->bytes}};
    ferry_status status =
        shown.marks ? fetch_spans(self, (span_list){(image_span *)all, 1}) : FAIL_BOOKKEEPING();
    if (!status) status = mirror_follow(&shown, self->work);
    if (!status && found.status) status = FAIL_BOOKKEEPING();
    if (!status) mirror_move_back(&shown, self->work->context->workers);
    if (!status && found.records.newest) status = widen_map(self, widened, &found.records);
    arena_free(&found.records);
    heap_free(&self->heap, shown.marks);
    return status;
}

/* ---- Writing the pointers ---- */

/* An end comes before its row's pointer among the slots, so it is compared while that is still the
 * host's old one. A pointer that leads nowhere is in an object that nothing leads to. */
FOLDED void write_slot(link_reader *reader, const slot *member, char *host, const char *twin) {
    const int64_t start_bytes = member->row.start_bytes;
    for (int64_t at = 0; at < member->bytes; at += POINTER_BYTES) {
        const uint64_t pointer = LOAD_AS(uint64_t, twin + member->offset + at);
        if (pointer && pointer == translate_slot(&reader->part, member, host, at)) continue;
        const uint64_t row =
            member->role == SLOT_END ? LOAD_AS(uint64_t, twin + member->row.offset) : pointer;
        const uint64_t moved = link_to_host(reader, row, start_bytes);
        const uint64_t value = moved ? moved + (pointer - row) : 0;
        char *place = host + member->offset + at;
        if (value != LOAD_AS(uint64_t, place)) STORE_AS(uint64_t, place, value);
    }
}

static void write_records(void *user, int64_t first, int64_t last) {
    const relinking *self = user;
    link_reader reader = link_reader_of(self);
    for (int64_t i = first; i < last; i++) {
        if (self->has_changed && !self->has_changed[i]) continue;
        const record item = self->map->records.items[i];
        const row_type *type = record_type(item, self->map->types);
        if (!type->slot_count) continue;
        char *host = (char *)record_address(item);
        const char *twin = link_twin(&reader, (uintptr_t)host);
        for (const slot *each = type->slots; each < type->slots + type->slot_count; each++) {
            if (each->role > SLOT_END || each->is_fixed || each->is_owned) continue;
            for (uint64_t rest = item.value; rest; rest &= rest - 1)
                write_slot(&reader, each, host + step_to(rest), twin + step_to(rest));
        }
    }
}

/* ---- The whole ---- */

static ferry_status check(relinking *self, address_map *widened, change_summary *changes,
                          bool host_has_changed) {
    ferry_deep *copy = self->copy;
    cutout structure;
    TRY(copy_structure_cutout(&structure, copy, self->work));
    if (!copy->mirror && !(copy->mirror = heap_allocate(&copy->heap, copy->bytes)))
        return FAIL_BOOKKEEPING();
    self->mirror = copy->mirror;
    TRY(fetch_spans(self, structure.spans));
    TRY(relink_find_changes(changes, self));
    if (changes->forbidden.slot)
        return copy_refuse_slot(copy, self->work, self->graph, changes->forbidden,
                                "is not the same on the device, but is a tag, constant, string or "
                                "handle, which even relink cannot change");
    if (changes->needs_traversal) TRY(traverse_device(self, widened, host_has_changed));
    return changes->has_any ? relink_plan_owners(self) : FERRY_OK;
}

static ferry_status download(relinking *self) {
    ferry_deep *copy = self->copy;
    traversal_summary now;
    TRY(copy_match(&now, copy, self->work, self->graph, WITHIN_LIVE));
    self->map = copy->live;
    address_map widened = {0};
    change_summary changes = {0};
    const ferry_status status =
        check(self, &widened, &changes, now.fingerprint != copy->found.fingerprint);
    if (status || self->map != &widened) {
        submap_free(&widened, &copy->heap);
    } else {
        /* No structure has these contents, so the next call finds out which objects stay live. */
        copy_set_live(copy, &widened, (traversal_summary){.contents = ~now.contents});
        self->map = copy->live;
    }
    TRY(status);
    TRY(copy_receive(copy, self->work, self->graph));
    copy->found = now;
    copy->is_live_unsent = false;
    if (!changes.has_any) return FERRY_OK;
    workers_for(self->work->context->workers, self->map->records.count, SHARE_CARDS, write_records,
                self);
    relink_move_owners(self);
    now.fingerprint += changes.sums.fingerprint;
    now.contents += changes.sums.contents;
    if (changes.needs_traversal || changes.is_beyond_sums)
        TRY(copy_summarise(&now, copy, self->work, self->graph));
    copy->found = now;
    return FERRY_OK;
}

ferry_status copy_download_relinked(ferry_deep *self, const ferry_work *work,
                                    const ferry_graph *graph) {
    relinking job = {.copy = self, .work = work, .graph = graph};
    const ferry_status status = download(&job);
    heap_free(&job.heap, job.has_changed);
    heap_free(&job.heap, job.moves);
    return status;
}

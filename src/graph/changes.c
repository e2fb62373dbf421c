/* Finds what kernels have relinked. Most changes are seen to be sound where they are: if every row
 * of every live element is live, so is all that the root leads to. */
#include "graph/relink.h"

typedef struct host_row {
    const row_type *type;
    uint64_t first;
    int64_t count;
} host_row;

/* One element. The rows that it had are known to be live. */
typedef struct element_check {
    link_reader *reader;
    const char *host, *twin;
    traversal_summary before, after; /* of its counted edges */
    bool has_other_changes;
    int old_count;
    host_row old[REMEMBERED_ROWS];
} element_check;

/* The length of an edge's row or room, in an element of either side; or -1. */
FOLDED int64_t length_in(const edge *way, const ferry_length_rule *rule, const char *element,
                         uint64_t pointer) {
    if (way->kind == EDGE_FIXED) return rule->count;
    const int64_t counted = way->is_counted ? counted_length(way, rule, element, pointer) : -1;
    if (counted >= 0) return counted;
    const char *row = (const char *)pointer;
    const row_site site = {.entry = element,
                           .row = row,
                           .first = address_plus(row, way->pointer.start_bytes),
                           .step_bytes = way->target->size};
    int64_t length;
    return length_of_row(rule, &site, &length) ? -1 : length;
}

/* The row, with any room that travels with it, of a plain pointer in the host's element. */
FOLDED host_row old_row(const element_check *self, const edge *way, int64_t offset) {
    const uint64_t pointer = LOAD_AS(uint64_t, self->host + offset);
    const ferry_length_rule *rule = way->room_type == way->target ? &way->room_rule : &way->rule;
    if (!pointer) return (host_row){way->target, 0, 0};
    return (host_row){way->target, pointer + (uint64_t)way->pointer.start_bytes,
                      length_in(way, rule, self->host, pointer)};
}

FOLDED void remember_old_rows(element_check *self, const row_type *type) {
    self->old_count = 0;
    for (const edge *way = type->edges; way && way < type->edges + type->edge_count; way++) {
        if (!way->is_indirect || way->pointer.follow || way->buffer.bytes) continue;
        for (int64_t i = 0; i < way->repeat && self->old_count < REMEMBERED_ROWS; i++)
            self->old[self->old_count++] =
                old_row(self, way, way->pointer.offset + i * POINTER_BYTES);
    }
}

FOLDED bool is_live(const element_check *self, host_row row) {
    if (!row.count) return true;
    for (const host_row *old = self->old; old < self->old + self->old_count; old++)
        if (old->first == row.first && old->count >= row.count && old->type->kin == row.type->kin)
            return true;
    if (row.type->is_traversed && row.count > LOOKED_UP_ELEMENTS) return false;
    return map_holds(self->reader->whole->map, row.type, row.first, row.count,
                     row.type->room_for != NULL);
}

/* `row` is all that travels, and `length` is less only within a room. */
FOLDED void note_row(element_check *self, const edge *way, int64_t offset, host_row row,
                     int64_t length) {
    if (!way->is_counted || row.count <= 0 || !row.first) {
        self->has_other_changes = true;
        return;
    }
    const host_row old = old_row(self, way, offset);
    self->has_other_changes |= !old.count;
    summary_add_row(&self->before, self->host + offset, old.first, old.count, old.type);
    summary_add_row(&self->after, self->host + offset, row.first, row.count, row.type);
    if (!way->room_type) return;
    summary_add_detail(&self->before, self->host + offset,
                       (uint64_t)length_in(way, &way->rule, self->host, old.first));
    summary_add_detail(&self->after, self->host + offset, (uint64_t)length);
}

FOLDED bool row_is_sound(element_check *self, const edge *way, int64_t offset) {
    link_reader *reader = self->reader;
    const uint64_t start_bytes = (uint64_t)way->pointer.start_bytes;
    const uint64_t pointer =
        way->is_indirect
            ? LOAD_AS(uint64_t, self->twin + offset)
            : reader->part.base + (uint64_t)(self->twin + offset - reader->whole->mirror);
    const uint64_t on_host = link_to_host(reader, pointer, (int64_t)start_bytes);
    const host_row row = {way->target, on_host ? on_host + start_bytes : 0,
                          length_in(way, &way->rule, self->twin, pointer)};
    if (pointer && !on_host) return false;
    const uint64_t old = way->is_indirect ? LOAD_AS(uint64_t, self->host + offset) : on_host;
    if (!way->pointer.follow && !way->room_type && on_host == old &&
        row.count == length_in(way, &way->rule, self->host, old))
        return true;
    const host_row room = !way->room_type || !pointer
                              ? row
                              : (host_row){way->room_type, row.first,
                                           length_in(way, &way->room_rule, self->twin, pointer)};
    note_row(self, way, offset, room, row.count);
    if (!pointer) return way->is_optional || !row.count;
    if (row.count < 0 ||
        (row.count && (pointer + start_bytes) & (uint64_t)(row.type->alignment - 1)))
        return false;
    return row.count <= room.count && is_live(self, room) &&
           (room.type == row.type || is_live(self, row));
}

FOLDED bool element_is_sound(element_check *self, const row_type *type) {
    remember_old_rows(self, type);
    for (const edge *way = type->edges; way && way < type->edges + type->edge_count; way++) {
        const int64_t offset = way->pointer.offset;
        if (way->kind == EDGE_INTERIOR) {
            const uint64_t pointer = LOAD_AS(uint64_t, self->twin + offset);
            const uint64_t on_host = link_to_host(self->reader, pointer, 0);
            if (pointer && !on_host) return false;
            self->has_other_changes |= on_host != LOAD_AS(uint64_t, self->host + offset);
        }
        for (int64_t i = 0; way->kind <= EDGE_RULE && !way->buffer.bytes && i < way->repeat; i++)
            if (!row_is_sound(self, way, offset + i * POINTER_BYTES)) return false;
    }
    return true;
}

static const slot *changed_fixed_slot(link_reader *reader, const row_type *type, const char *host,
                                      const char *twin) {
    reader->part.bytes = type->size;
    for (const slot *each = type->slots; each < type->slots + type->slot_count; each++)
        if (each->is_fixed &&
            act_on_slot(&reader->part, COMPARE_SLOTS, (char *)twin, each, host, each->offset) >= 0)
            return each;
    return NULL;
}

typedef struct change_search {
    const relinking *whole;
    pthread_mutex_t lock;
    change_summary found;
} change_search;

static void check_record(change_summary *found, link_reader *reader, record item,
                         const char *twin) {
    const schema *types = reader->part.map->types;
    const row_type *type = record_type(item, types);
    found->has_any = true;
    found->needs_traversal |= !type->is_traversed || !type->is_local || types->has_far_lengths;
    element_check check = {.reader = reader};
    for (uint64_t rest = type->is_traversed ? item.value : 0; rest; rest &= rest - 1) {
        check.host = (const char *)record_address(item) + step_to(rest);
        check.twin = twin + step_to(rest);
        const slot *fixed =
            type->has_fixed_slots ? changed_fixed_slot(reader, type, check.host, check.twin) : NULL;
        if (fixed && !found->forbidden.slot)
            found->forbidden = (difference){type, fixed, check.host, 0};
        if (!found->needs_traversal) found->needs_traversal = !element_is_sound(&check, type);
    }
    found->is_beyond_sums |= check.has_other_changes;
    found->sums.fingerprint += check.after.fingerprint - check.before.fingerprint;
    found->sums.contents += check.after.contents - check.before.contents;
}

static void search_records(void *user, int64_t first, int64_t last) {
    change_search *job = user;
    const relinking *whole = job->whole;
    link_reader reader = link_reader_of(whole);
    change_summary found = {0};
    for (int64_t i = first; i < last; i++) {
        const record item = whole->map->records.items[i];
        whole->has_changed[i] = false;
        if (!record_type(item, whole->map->types)->has_structure || !item.value) continue;
        const char *twin = link_twin(&reader, record_address(item));
        whole->has_changed[i] = tile_compare_record(&reader.part, twin, item).slot != NULL;
        if (whole->has_changed[i]) check_record(&found, &reader, item, twin);
    }
    pthread_mutex_lock(&job->lock);
    job->found.has_any |= found.has_any;
    job->found.needs_traversal |= found.needs_traversal;
    job->found.is_beyond_sums |= found.is_beyond_sums;
    job->found.sums.fingerprint += found.sums.fingerprint;
    job->found.sums.contents += found.sums.contents;
    if (found.forbidden.slot) job->found.forbidden = found.forbidden;
    pthread_mutex_unlock(&job->lock);
}

ferry_status relink_find_changes(change_summary *found, relinking *self) {
    const int64_t count = self->map->records.count;
    if (!(self->has_changed = heap_allocate(&self->heap, count))) return FAIL_BOOKKEEPING();
    change_search job = {self, PTHREAD_MUTEX_INITIALIZER, {0}};
    workers_for(self->work->context->workers, count, SHARE_CARDS, search_records, &job);
    *found = job.found;
    return FERRY_OK;
}

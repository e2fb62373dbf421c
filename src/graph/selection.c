#include "graph/selection.h"

#include <inttypes.h>
#include <stdlib.h>

static cutout empty_cutout(const selection *self) {
    static image_span end;
    return (cutout){.map = self->copy->live, .spans = {&end, 0}};
}

static ferry_status add_portion(selection *self, portion **added) {
    if (!(*added = malloc(sizeof **added))) return FAIL_BOOKKEEPING();
    **added =
        (portion){self->first, empty_cutout(self), empty_cutout(self), .side = CHANGED_ON_EITHER};
    self->first = *added;
    return FERRY_OK;
}

static const workers *pool_of(const selection *self) {
    return self->work->context->workers;
}

/* ---- Portions of the live map ---- */

static ferry_status add_range(selection *self, const ferry_part *part) {
    if (!part->bytes) return FERRY_OK;
    const address_map *map = self->copy->live;
    const uintptr_t first = (uintptr_t)part->first;
    const region *near = map_region_at(map, first);
    if (!near || part->bytes > near->end - first || !map_covers(map, first) ||
        !map_covers(map, first + part->bytes))
        return FAIL(FERRY_ERROR_ARGUMENT,
                    "the range of %zu bytes at %p does not lie in an object that was uploaded",
                    part->bytes, part->first);
    portion *added;
    TRY(add_portion(self, &added));
    const int64_t offset = region_place(near, first);
    added->moved = cutout_of_range(map, added->range, offset, offset + (int64_t)part->bytes);
    const tile all = tile_open(map, 0, NULL, offset, (int64_t)part->bytes);
    added->compares_moved = tile_has_structure(&all);
    return FERRY_OK;
}

static ferry_status open_whole(selection *self, portion *whole) {
    ferry_deep *copy = self->copy;
    whole->side = CHANGED_ON_DEVICE;
    whole->moved = cutout_of_range(copy->live, whole->range, 0, copy->bytes);
    whole->compares_moved = copy->bytes <= ONE_COPY_BYTES;
    return whole->compares_moved ? FERRY_OK
                                 : copy_structure_cutout(&whole->compared, copy, self->work);
}

static bool is_much_of_map(const member_group *members, const address_map *map) {
    const int64_t samples = min64(map->records.count, SAMPLED_RECORDS);
    int64_t moved = 0;
    for (int64_t i = 0; i < samples; i++) {
        const uint64_t number = fold_hash((uint64_t)i, 0) % (uint64_t)map->records.count;
        moved += members->is_moved[(uint16_t)map->records.items[number].key];
    }
    return members->follows_all || moved * MUCH_OF_MAP_DIVISOR > samples;
}

/* Members that are much of the graph are found sooner in the live map than by a traversal with
 * records, if a row's type says whether it moves. That takes a structure that is unchanged
 * throughout, and a map whose plain rows still have the types of the members that lead to them.
 * Otherwise `*is_taken` stays false. */
static ferry_status try_live_map(bool *is_taken, selection *self, portion *whole) {
    ferry_deep *copy = self->copy;
    traversal_summary now;
    ferry_status status = copy_summarise(&now, copy, self->work, self->graph);
    if (status) return status == FERRY_ERROR_HOST_MEMORY ? status : FERRY_OK;
    if (whole->members.follows_all ? now.contents != copy->live_source.contents
                                   : now.fingerprint != copy->live_source.fingerprint)
        return FERRY_OK;
    TRY(open_whole(self, whole));
    status =
        cutout_pass(portion_compared(whole), PASS_COMPARE, copy, self->work, self->graph->user);
    if (status == FERRY_ERROR_SHAPE) {
        status = cutout_release(&whole->compared, self->work, FERRY_OK);
        whole->compared = empty_cutout(self);
        whole->side = CHANGED_ON_EITHER;
        return cutout_release(&whole->moved, self->work, status);
    }
    TRY(status);
    *is_taken = whole->is_compared = true;
    whole->moved.choice = &whole->members.choice;
    if (whole->compares_moved) return FERRY_OK;
    TRY(spans_find(&whole->moved.spans, copy->live, whole->members.is_moved, BRIDGED_BYTES,
                   &self->heap, pool_of(self)));
    whole->owned[0] = whole->moved.spans.items;
    return FERRY_OK;
}

/* ---- Portions that a traversal finds ---- */

/* Two cutouts each cross the bus with less than one would, but a small one crosses just once. */
static ferry_status open_cutouts(selection *self, portion *found) {
    const address_map *map = &found->submap;
    const member_group *members = &found->members;
    cutout all = {.map = map,
                  .last = map->bytes,
                  .choice = members->choice.count ? &members->choice : NULL,
                  .packs = true};
    TRY(spans_find(&all.spans, map, NULL, PACKED_GAP_BYTES, &self->heap, pool_of(self)));
    found->owned[0] = all.spans.items;
    if (found->columns.runs.count) {
        found->compared = all;
        return FERRY_OK;
    }
    found->moved = all;
    found->compares_moved = spans_bytes(all.spans) <= ONE_COPY_BYTES;
    if (found->compares_moved) return FERRY_OK;
    TRY(spans_find_structure(&all.spans, map, self->copy->type_count, PACKED_GAP_BYTES, &self->heap,
                             pool_of(self)));
    found->compared = all;
    found->owned[1] = all.spans.items;
    if (!all.choice) return FERRY_OK;
    TRY(spans_find(&found->moved.spans, map, members->is_moved, PACKED_GAP_BYTES, &self->heap,
                   pool_of(self)));
    heap_free(&self->heap, found->owned[0]);
    found->owned[0] = found->moved.spans.items;
    return FERRY_OK;
}

static ferry_status refuse_strays(const selection *self, const ferry_part *scope,
                                  const row_type *start) {
    const address_map *live = self->copy->live;
    for (int64_t i = 0; scope && scope->kind == FERRY_PART_OBJECTS && i < scope->count; i++)
        if (!map_holds(live, start, (uintptr_t)((const void *const *)scope->first)[i], 1, false))
            return FAIL(FERRY_ERROR_SHAPE, "the selected object %" PRId64 " is no %s of the copy",
                        i, start->struct_name);
    if (scope && scope->kind == FERRY_PART_SUBTREE &&
        !map_holds(live, start, (uintptr_t)scope->first, scope->count, false))
        return FAIL(FERRY_ERROR_SHAPE, "the selected subtree starts at no %s of the copy",
                    start->struct_name);
    return copy_explain(
        self->copy, self->work, self->graph, CHANGED_ON_HOST,
        FAIL(FERRY_ERROR_SHAPE, "the selection leads outside the objects that were uploaded"));
}

static bool follows_any_edge(const member_group *members, const row_type *type) {
    for (int i = 0; i < type->edge_count; i++)
        if (members->guides[type->number].follows[i] && type->edges[i].kind != EDGE_INTERIOR)
            return true;
    return false;
}

/* For objects that lead to nothing more, which need no traversal. */
static ferry_status list_records(selection *self, record_list *records, const ferry_part *list,
                                 const row_type *type) {
    record *unsorted = heap_allocate(&self->heap, list->count * (int64_t)sizeof *unsorted);
    if (!unsorted) return FAIL_BOOKKEEPING();
    for (int64_t i = 0; i < list->count; i++)
        unsorted[i] =
            (record){record_key((uintptr_t)((const void *const *)list->first)[i], type->number),
                     type->is_traversed ? 1 : (uint64_t)type->size};
    const ferry_status status =
        records_sort(records, (record_source){{unsorted, list->count}, NULL}, &self->copy->types,
                     &self->heap, pool_of(self));
    heap_free(&self->heap, unsorted);
    return status;
}

static ferry_status take_traversed(selection *self, portion *found, const ferry_part *scope,
                                   const row_type *start, bool suits_columns) {
    ferry_deep *copy = self->copy;
    const bool is_list = scope && scope->kind == FERRY_PART_OBJECTS;
    traversal_job job = copy_job(copy, self->work, self->graph, &self->heap);
    job.expected_entries = is_list ? scope->count : 0;
    job.guides = found->members.guides;
    job.guide_count = copy->type_count;
    job.start = scope;
    job.start_type = start;
    record_list *records = &found->submap.records;
    if (suits_columns) TRY(columns_find(&found->columns, records, &found->members, copy, job));
    bool is_taken = false;
    if (!scope && !found->columns.runs.count && !found->members.shares_types &&
        is_much_of_map(&found->members, copy->live))
        TRY(try_live_map(&is_taken, self, found));
    if (is_taken) return FERRY_OK;
    traversal_summary summary;
    if (is_list && !follows_any_edge(&found->members, start))
        TRY(list_records(self, records, scope, start));
    else if (!found->columns.runs.count)
        TRY(copy_explain(copy, self->work, self->graph, CHANGED_ON_HOST,
                         traverse(&summary, records, &job)));
    if (!map_holds_all(copy->live, *records, copy->type_count, job.pool))
        return refuse_strays(self, scope, start);
    TRY(submap_build(&found->submap, &copy->map, *records, &self->heap, job.pool));
    return open_cutouts(self, found);
}

/* ---- From parts to portions ---- */

typedef struct member_list {
    int count;
    selected_member members[FERRY_MAX_PARTS];
    member_reach reaches[FERRY_MAX_PARTS];
} member_list;

/* Values of one struct may be a column. Structs that a member leads to are all moved wherever they
 * are met, so the way to no other member may be followed beside them. */
static bool go_together(const member_list *self, int first, int second) {
    if (first == second) return true;
    if (self->reaches[first] != self->reaches[second]) return false;
    return self->reaches[first] == REACHES_VALUES ||
           (self->reaches[first] == REACHES_NOTHING &&
            self->members[first].type == self->members[second].type);
}

/* Adds the group whose first member is `leader`, if there is one; with no members, everything. */
static ferry_status add_group(selection *self, bool *applies, const member_list *all, int leader,
                              const ferry_part *scope, const row_type *start) {
    *applies = false;
    for (int i = 0; i < leader; i++)
        if (go_together(all, i, leader)) return FERRY_OK;
    portion *added;
    TRY(add_portion(self, &added));
    member_choice *choice = &added->members.choice;
    for (int i = leader; i < all->count; i++)
        if (go_together(all, leader, i)) choice->members[choice->count++] = all->members[i];
    const bool is_list = scope && scope->kind == FERRY_PART_OBJECTS;
    TRY(member_group_plan(&added->members, applies, self->copy, start, is_list));
    if (!*applies) return FERRY_OK;
    return take_traversed(self, added, scope, start,
                          all->count && !is_list && all->reaches[leader] == REACHES_NOTHING &&
                              !scope);
}

static ferry_status check_scope(const ferry_part *scope) {
    if (scope->count < 0)
        return FAIL(FERRY_ERROR_ARGUMENT, "a selection has a negative count, %" PRId64,
                    scope->count);
    if (scope->count && !scope->first)
        return FAIL(FERRY_ERROR_ARGUMENT, "a selection is NULL but its count is %" PRId64,
                    scope->count);
    for (int64_t i = 0; scope->kind == FERRY_PART_OBJECTS && i < scope->count; i++) {
        const uintptr_t address = (uintptr_t)((const void *const *)scope->first)[i];
        if (!address || address >> ADDRESS_BITS)
            return FAIL(FERRY_ERROR_ARGUMENT, "the selected object %" PRId64 " is %s", i,
                        address ? "no host address" : "NULL");
    }
    return FERRY_OK;
}

/* A scope is a subtree or a list of objects; or NULL, for the whole graph. */
static ferry_status add_scope(selection *self, const member_list *members,
                              const ferry_part *scope) {
    const ferry_deep *copy = self->copy;
    const row_type *start = copy->types.root;
    if (scope) TRY(check_scope(scope));
    if (scope) TRY(schema_find(&start, &copy->types, copy->type_count, scope->type));
    bool any_applies = false;
    for (int leader = 0; leader < max64(members->count, 1); leader++) {
        bool applies;
        TRY(add_group(self, &applies, members, leader, scope, start));
        any_applies |= applies;
    }
    if (any_applies) return FERRY_OK;
    return FAIL(FERRY_ERROR_ARGUMENT, "none of the selected members belongs to a selected %s",
                start->struct_name);
}

static ferry_status list_members(member_list *list, const ferry_deep *copy,
                                 const ferry_graph *graph) {
    if (graph->part_count < 0 || graph->part_count > FERRY_MAX_PARTS)
        return FAIL(FERRY_ERROR_ARGUMENT, "a graph can select at most %d members or other parts",
                    FERRY_MAX_PARTS);
    list->count = 0;
    for (const ferry_part *part = graph->parts; part < graph->parts + graph->part_count; part++) {
        if ((unsigned)part->kind > FERRY_PART_OBJECTS ||
            (part->kind != FERRY_PART_RANGE && !part->type))
            return FAIL(FERRY_ERROR_ARGUMENT,
                        "a part of the graph has an unknown kind, or no type");
        if (part->kind != FERRY_PART_MEMBER) continue;
        TRY(member_find(&list->members[list->count], &list->reaches[list->count], copy, part));
        list->count++;
    }
    return FERRY_OK;
}

ferry_status selection_open(selection *self, ferry_deep *copy, const ferry_work *work,
                            const ferry_graph *graph) {
    *self = (selection){.copy = copy, .work = work, .graph = graph};
    member_list members;
    TRY(list_members(&members, copy, graph));
    if (!graph->part_count) {
        portion *whole;
        traversal_summary now;
        TRY(copy_match(&now, copy, work, graph, NO_RELINKING));
        TRY(add_portion(self, &whole));
        return open_whole(self, whole);
    }
    bool has_scope = false;
    for (const ferry_part *part = graph->parts; part < graph->parts + graph->part_count; part++) {
        has_scope |= part->kind >= FERRY_PART_SUBTREE;
        if (part->kind >= FERRY_PART_SUBTREE) TRY(add_scope(self, &members, part));
        if (part->kind == FERRY_PART_RANGE) TRY(add_range(self, part));
    }
    return members.count && !has_scope ? add_scope(self, &members, NULL) : FERRY_OK;
}

ferry_status selection_compare(selection *self) {
    for (portion *each = self->first; each; each = each->next) {
        if (each->is_compared) continue;
        const ferry_status status = cutout_pass(portion_compared(each), PASS_COMPARE, self->copy,
                                                self->work, self->graph->user);
        if (status == FERRY_ERROR_SHAPE)
            return copy_explain(self->copy, self->work, self->graph, each->side, status);
        TRY(status);
    }
    return FERRY_OK;
}

ferry_status selection_close(selection *self, ferry_status status) {
    for (portion *each = self->first, *next; each; each = next) {
        next = each->next;
        status = cutout_release(&each->moved, self->work, status);
        status = cutout_release(&each->compared, self->work, status);
        for (int i = 0; i < 2; i++) heap_free(&self->heap, each->owned[i]);
        submap_free(&each->submap, &self->heap);
        member_group_free(&each->members);
        columns_free(&each->columns, &self->heap);
        free(each);
    }
    return status;
}

/* A deep copy's traversals: the first, which maps the graph, and those that see what has become
 * of its structure on the host. */
#include "graph/mirror.h"
#include "plan/guards.h"

#include <inttypes.h>
#include <stdio.h>

static ferry_status check_graph(const ferry_work *work, const ferry_graph *graph) {
    REQUIRE(graph);
    TRY(error_check_reserved(graph->reserved, sizeof graph->reserved, "ferry_graph"));
    if (!graph->type) return FAIL(FERRY_ERROR_ARGUMENT, "the graph's type is NULL");
    if (graph->count < 0)
        return FAIL(FERRY_ERROR_ARGUMENT, "the graph has a negative count, %" PRId64, graph->count);
    if (!graph->count) return FERRY_OK;
    if (!graph->root)
        return FAIL(FERRY_ERROR_ARGUMENT, "%s is NULL but its count is %" PRId64,
                    path_of_row(graph, NULL, NULL).text, graph->count);
    bool is_on_device;
    TRY(work_reach_host(work, graph->root, &is_on_device));
    if (is_on_device)
        return FAIL(FERRY_ERROR_ARGUMENT, "%s is device memory, not host memory",
                    path_of_row(graph, NULL, NULL).text);
    return FERRY_OK;
}

static int64_t gap_bytes_of(const ferry_deep *self) {
    return self->has_guards || self->mapped.has_misaligned ? 0 : KEPT_GAP_BYTES;
}

/* Choosers may add to the schema in any traversal, even of a const copy; it has a lock for that. */
traversal_job copy_job(const ferry_deep *self, const ferry_work *work, const ferry_graph *graph,
                       counted_heap *heap) {
    return (traversal_job){.graph = graph,
                           .types = (schema *)&self->types,
                           .heap = heap,
                           .pool = work->context->workers,
                           .most_bytes = min64(work_device(work)->memory_bytes, SIZE_LIMIT),
                           .most_elements = self->found.elements,
                           .expected_entries = self->found.entries,
                           .gap_bytes = gap_bytes_of(self)};
}

/* Calls work_reach_host on some regions, and gives the start of any that is device memory, or 0.
 * CUDA's memory lies apart from the heap, so the lowest and highest are the ones to ask about. */
static ferry_status reach_regions(uint64_t *on_device, const address_map *map,
                                  const ferry_work *work) {
    *on_device = 0;
    for (int64_t i = 0; i < min64(map->region_count, CLASSIFIED_REGIONS); i++) {
        const region *near = &map->regions[i % 2 ? map->region_count - 1 - i / 2 : i / 2];
        bool is_on_device = false;
        if (near->end > near->start) TRY(work_reach_host(work, (void *)near->start, &is_on_device));
        if (is_on_device) *on_device = near->start;
    }
    return FERRY_OK;
}

static ferry_status refuse_device_rows(const address_map *map, const ferry_work *work) {
    uint64_t on_device;
    TRY(reach_regions(&on_device, map, work));
    if (!on_device) return FERRY_OK;
    return FAIL(FERRY_ERROR_ARGUMENT, "a member points to device memory, at %#" PRIx64, on_device);
}

/* On the way back, the end of one region must be told from the start of the next. */
static spacing spacing_of(const ferry_deep *self, const ferry_graph *graph) {
    const int64_t apart_bytes =
        self->has_guards ? GUARD_BYTES : graph->relink || self->types.has_loose_pointers;
    return (spacing){(uint64_t)gap_bytes_of(self), apart_bytes, self->mapped.has_misaligned};
}

ferry_status copy_map(ferry_deep *self, const ferry_work *work, const ferry_graph *graph) {
    TRY(check_graph(work, graph));
    if (graph->part_count)
        return FAIL(FERRY_ERROR_ARGUMENT, "only a refresh or a download takes part of a graph");
    self->has_original = true;
    self->host_root = graph->root;
    self->root_count = graph->count;
    snprintf(self->root_name, sizeof self->root_name, "%s", graph->name ? graph->name : "root");
    self->user = graph->user;
    self->has_guards = guards_are_wanted();
    address_map *map = &self->map;
    map->types = &self->types;
    TRY(schema_open(&self->types, graph->type));

    traversal_job job = copy_job(self, work, graph, &self->heap);
    job.mode = graph->unshared ? TRAVERSE_UNSHARED : TRAVERSE_SHARED;
    ferry_status status = traverse(&self->found, &map->records, &job);
    job.mode = TRAVERSE_SHARED;
    if (!status && self->found.is_cut_short) status = traverse(&self->found, &map->records, &job);
    self->type_count = self->types.count;
    self->schema_bytes = schema_bytes(&self->types);
    self->mapped = self->live_source = self->found;
    if (!status) status = map_build(map, spacing_of(self, graph), job.heap, job.pool);
    if (!status) status = refuse_device_rows(map, work);
    return copy_explain(self, work, graph, CHANGED_NOWHERE, status);
}

ferry_status copy_match_root(const ferry_deep *self, const ferry_work *work,
                             const ferry_graph *graph) {
    TRY(check_graph(work, graph));
    const row_type *root;
    TRY(schema_find(&root, &self->types, self->type_count, graph->type));
    if (root != self->types.root)
        return FAIL(FERRY_ERROR_TYPE, "the graph's type is %s, but %s was uploaded",
                    root->type_name, self->types.root->type_name);
    if (graph->root != self->host_root || graph->count != self->root_count)
        return FAIL(FERRY_ERROR_SHAPE, "%s has another address or count than was uploaded",
                    path_of_row(graph, NULL, NULL).text);
    /* This waits for managed memory. A region that is now the device's has been freed since the
     * upload; the traversal reports that, so the address is not needed here. */
    uint64_t on_device;
    return work->waits ? FERRY_OK : reach_regions(&on_device, &self->map, work);
}

/* A tree is followed with no account of what has been met. If it has come to share a struct, its
 * summary counts that twice, which does no harm as long as it does so each time. */
static ferry_status summarise_as_before(traversal_summary *now, const ferry_deep *self,
                                        const ferry_work *work, const ferry_graph *graph) {
    counted_heap heap = {0};
    traversal_job job = copy_job(self, work, graph, &heap);
    job.mode = self->found.has_repeats ? TRAVERSE_SHARED : TRAVERSE_TREE;
    return traverse(now, NULL, &job);
}

ferry_status copy_summarise(traversal_summary *now, const ferry_deep *self, const ferry_work *work,
                            const ferry_graph *graph) {
    TRY(summarise_as_before(now, self, work, graph));
    if (!now->is_cut_short) return FERRY_OK;
    counted_heap heap = {0};
    const traversal_job job = copy_job(self, work, graph, &heap);
    return traverse(now, NULL, &job);
}

static ferry_status refuse_change(const ferry_graph *graph, const char *change) {
    return FAIL(FERRY_ERROR_SHAPE, "a pointer or length under %s %s",
                path_of_row(graph, NULL, NULL).text, change);
}

static const char LEAVES_MAP[] = "leads outside the objects that were uploaded";

static void note_slots(void *marks, tile *part) {
    tile_mask slots;
    tile_mark_slots(part, &slots, UNLINKED_SLOTS);
    for (int64_t i = 0; i < divide_up(part->bytes, 8); i++)
        ((unsigned char *)marks)[part->offset / 8 + i] |= ((unsigned char *)&slots)[i];
}

/* Any of the live objects may be about to be unlinked. */
static ferry_status note_unlinked_slots(ferry_deep *self, const ferry_work *work) {
    if (!self->live->has_overlaps || self->is_live_unsent) return FERRY_OK;
    if (!self->unlinked_slots) self->unlinked_slots = marks_create(&self->heap, self->bytes);
    if (!self->unlinked_slots) return FAIL_BOOKKEEPING();
    map_for_each_tile(self->live, 0, NULL, work->context->workers, note_slots,
                      self->unlinked_slots);
    return FERRY_OK;
}

/* Makes `live` the objects that the host leads to now. */
static ferry_status find_live(traversal_summary *now, ferry_deep *self, const ferry_work *work,
                              const ferry_graph *graph, bool may_only_shrink) {
    may_only_shrink &= self->live != &self->map;
    TRY(note_unlinked_slots(self, work));
    if (!may_only_shrink && !now->is_cut_short && now->contents == self->mapped.contents) {
        copy_set_live(self, NULL, self->mapped);
        return FERRY_OK;
    }
    const traversal_job job = copy_job(self, work, graph, &self->heap);
    address_map found = {0};
    ferry_status status = traverse(now, &found.records, &job);
    if (!status && !map_holds_all(&self->map, found.records, self->type_count, job.pool))
        status = refuse_change(graph, LEAVES_MAP);
    if (!status && may_only_shrink &&
        !map_holds_all(self->live, found.records, self->type_count, job.pool))
        status = refuse_change(graph, "leads to an object that only the host has linked in again, "
                                      "and that a download would overwrite: refresh first");
    if (!status) status = submap_build(&found, &self->map, found.records, job.heap, job.pool);
    if (status)
        submap_free(&found, job.heap);
    else
        copy_set_live(self, &found, *now);
    return status;
}

static void find_stray_interior(void *has_stray, tile *part) {
    if (tile_compare(part, NULL).slot) *(atomic_bool *)has_stray = true;
}

static ferry_status match(traversal_summary *now, ferry_deep *self, const ferry_work *work,
                          const ferry_graph *graph, relinking_bound bound) {
    TRY(summarise_as_before(now, self, work, graph));
    const bool has_changed = now->is_cut_short || now->fingerprint != self->found.fingerprint;
    if (has_changed && !bound)
        return refuse_change(graph, "has changed on the host since the upload");
    if (now->is_cut_short || now->contents != self->live_source.contents) {
        TRY(find_live(now, self, work, graph, has_changed && bound == WITHIN_LIVE));
        self->is_live_unsent = has_changed;
    }
    if (!has_changed) self->found = *now;
    atomic_bool has_stray = false;
    if (has_changed && self->types.has_loose_pointers)
        map_for_each_tile(self->live, (uintptr_t)self->image, graph->user, work->context->workers,
                          find_stray_interior, &has_stray);
    return has_stray ? refuse_change(graph, LEAVES_MAP) : FERRY_OK;
}

/* The map's addresses are safe to touch only if the root still leads to them. */
ferry_status copy_match(traversal_summary *now, ferry_deep *self, const ferry_work *work,
                        const ferry_graph *graph, relinking_bound bound) {
    const changed_side side = bound         ? CHANGED_BEYOND_MAP
                              : self->valid ? CHANGED_ON_HOST
                                            : CHANGED_NOWHERE;
    return copy_explain(self, work, graph, side, match(now, self, work, graph, bound));
}

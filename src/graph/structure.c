/* A deep copy's traversals: the first, which maps the graph; those that check that its structure is
 * still the same; and those that find the path for a message. */
#include "graph/copy.h"

#include <inttypes.h>
#include <stdlib.h>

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

/* Choosers may add to the schema in any traversal, even of a const copy; it has a lock for that. */
static traversal_job job_for(const ferry_deep *self, const ferry_work *work,
                             const ferry_graph *graph, counted_heap *heap) {
    return (traversal_job){.graph = graph,
                           .types = (schema *)&self->types,
                           .heap = heap,
                           .pool = work->context->workers,
                           .most_bytes = min64(work_device(work)->memory_bytes, SIZE_LIMIT),
                           .most_elements = self->found.elements,
                           .expected_entries = self->found.entries};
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

ferry_status copy_map(ferry_deep *self, const ferry_work *work, const ferry_graph *graph) {
    TRY(check_graph(work, graph));
    if (graph->part_count)
        return FAIL(FERRY_ERROR_ARGUMENT, "only a refresh or a download takes part of a graph");
    self->has_original = true;
    self->host_root = graph->root;
    self->root_count = graph->count;
    address_map *map = &self->map;
    map->types = &self->types;
    TRY(schema_open(&self->types, graph->type));

    traversal_job job = job_for(self, work, graph, &self->heap);
    job.mode = graph->unshared ? TRAVERSE_UNSHARED : TRAVERSE_SHARED;
    ferry_status status = traverse(&self->found, &map->records, &job);
    job.mode = TRAVERSE_SHARED;
    if (!status && self->found.is_cut_short) status = traverse(&self->found, &map->records, &job);
    self->type_count = self->types.count;
    self->schema_bytes = schema_bytes(&self->types);
    if (!status) status = map_build(map, self->found.has_misaligned, job.heap, job.pool);
    if (!status) status = refuse_device_rows(map, work);
    return copy_explain(self, work, graph, CHANGED_NOWHERE, status);
}

/* The map's addresses are safe to touch only if the root still leads to them all. */
ferry_status copy_match(const ferry_deep *self, const ferry_work *work, const ferry_graph *graph,
                        bool traverses) {
    TRY(check_graph(work, graph));
    const row_type *root;
    TRY(schema_find(&root, &self->types, self->type_count, graph->type));
    if (root != self->types.root)
        return FAIL(FERRY_ERROR_TYPE, "the graph's type is %s, but %s was uploaded",
                    root->type_name, self->types.root->type_name);
    if (graph->root != self->host_root || graph->count != self->root_count)
        return FAIL(FERRY_ERROR_SHAPE, "%s has another address or count than was uploaded",
                    path_of_row(graph, NULL, NULL).text);
    uint64_t on_device; /* such a region has been freed since, which the traversal will report */
    if (!work->waits) TRY(reach_regions(&on_device, &self->map, work));
    if (!traverses) return FERRY_OK;

    counted_heap heap = {0};
    traversal_job job = job_for(self, work, graph, &heap);
    job.mode = self->found.has_repeats ? TRAVERSE_SHARED : TRAVERSE_TREE;
    traversal_summary found;
    ferry_status status = traverse(&found, NULL, &job);
    if (!status && (found.is_cut_short || found.fingerprint != self->found.fingerprint))
        status = FAIL(FERRY_ERROR_SHAPE,
                      "a pointer or length under %s has changed on the host since the upload",
                      path_of_row(graph, NULL, NULL).text);
    return copy_explain(self, work, graph, self->valid ? CHANGED_ON_HOST : CHANGED_NOWHERE, status);
}

typedef struct diagnosis {
    const ferry_deep *copy;
    const ferry_work *work;
    const ferry_graph *graph;
    changed_side side;
    char *image; /* a host copy of the device's, unless nothing has changed */
} diagnosis;

static const char *const problems[] = {
    [CHANGED_NOWHERE] = "points outside everything that the other members bring",
    [CHANGED_ON_HOST] = "has changed on the host since the upload",
    [CHANGED_ON_DEVICE] = "was changed on the device, but a download carries back only values",
    [CHANGED_ON_EITHER] = "is not the same on the host and on the device"};

static ferry_status inspect_row(void *user, const row_type *own, const char *first, int64_t count,
                                const path_step *step) {
    const diagnosis *self = user;
    const ferry_deep *copy = self->copy;
    const row_type *root = copy->types.root;
    const ferry_status status = self->side ? FERRY_ERROR_SHAPE : FERRY_ERROR_ARGUMENT;
    if (!self->side && !own->is_traversed && work_classify(self->work, first, 1) >= MEMORY_DEVICE)
        return FAIL(status, "%s is device memory, not host memory",
                    path_of_row(self->graph, root, step).text);
    if (!copy->image) return FERRY_OK;

    const region *near = map_region_at(&copy->map, (uintptr_t)first);
    if (!near || (uintptr_t)first + (uintptr_t)(count * own->size) > near->end)
        return FAIL(FERRY_ERROR_SHAPE, "the place or length of %s %s",
                    path_of_row(self->graph, root, step).text, problems[CHANGED_ON_HOST]);
    const char *image = self->image ? self->image + region_place(near, (uintptr_t)first) : NULL;
    const difference found =
        tile_compare_row((tile){&copy->map, (uintptr_t)copy->image, .user = self->graph->user},
                         image, own, first, count);
    if (!found.slot) return FERRY_OK;
    if (!own->is_traversed && !own->is_constant)
        return FAIL(status, "the length of %s %s", path_of_row(self->graph, root, step).text,
                    problems[self->side]);
    return FAIL(status, "%s %s",
                path_of_slot(self->graph, root, step, found.element, found.slot, found.offset).text,
                problems[self->side]);
}

static ferry_status diagnose(diagnosis *self) {
    const ferry_deep *copy = self->copy;
    if (self->side) {
        if (!(self->image = malloc((size_t)copy->bytes + 1))) return FERRY_OK;
        TRY(work_fetch(self->work, self->image, copy->image, copy->bytes));
    }
    counted_heap heap = {0};
    traversal_job job = job_for(copy, self->work, self->graph, &heap);
    job.inspect = inspect_row;
    job.user = self;
    traversal_summary found;
    const ferry_status status = traverse(&found, NULL, &job);
    return status == FERRY_ERROR_HOST_MEMORY ? FERRY_OK : status;
}

ferry_status copy_explain(const ferry_deep *self, const ferry_work *work, const ferry_graph *graph,
                          changed_side side, ferry_status status) {
    if (status != FERRY_ERROR_ARGUMENT && status != FERRY_ERROR_SHAPE &&
        status != FERRY_ERROR_DEVICE_MEMORY)
        return status;
    saved_error vague;
    error_save(&vague, status);
    diagnosis search = {self, work, graph, side, NULL};
    status = diagnose(&search);
    free(search.image);
    return status ? status : error_restore(&vague);
}

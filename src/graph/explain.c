/* Gives a message its path. The fast traversals keep none, so after a failure this one follows the
 * host's structure again, breadth first, and looks for what is wrong. */
#include "graph/copy.h"

#include <stdlib.h>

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
    [CHANGED_ON_DEVICE] =
        "was changed on the device, but only values travel unless the graph has relink",
    [CHANGED_BEYOND_MAP] = "leads outside the objects that were uploaded",
    [CHANGED_ON_EITHER] = "is not the same on the host and on the device"};

static ferry_status inspect_row(void *user, const row_type *own, const char *first, int64_t count,
                                const path_step *step) {
    const diagnosis *self = user;
    const ferry_deep *copy = self->copy;
    const row_type *root = copy->types.root;
    if (!count) return FERRY_OK;
    const ferry_status status = self->side ? FERRY_ERROR_SHAPE : FERRY_ERROR_ARGUMENT;
    if (!self->side && !own->is_traversed && work_classify(self->work, first, 1) >= MEMORY_DEVICE)
        return FAIL(status, "%s is device memory, not host memory",
                    path_of_row(self->graph, root, step).text);
    if (!copy->image) return FERRY_OK;

    if (self->side == CHANGED_BEYOND_MAP &&
        (own->number >= copy->type_count ||
         !map_holds(&copy->map, own, (uintptr_t)first, count, true)))
        return FAIL(status, "%s %s", path_of_row(self->graph, root, step).text,
                    problems[self->side]);
    const region *near = map_region_at(&copy->map, (uintptr_t)first);
    if (!near || (uintptr_t)first + (uintptr_t)(count * own->size) > near->end)
        return FAIL(FERRY_ERROR_SHAPE, "the place or length of %s %s",
                    path_of_row(self->graph, root, step).text, problems[CHANGED_ON_HOST]);
    const char *image = self->image ? self->image + region_place(near, (uintptr_t)first) : NULL;
    const record item = {record_key((uintptr_t)first, own->number),
                         (uint64_t)(own->is_traversed ? 1 : count * own->size)};
    const difference found = tile_compare_record(
        &(tile){&copy->map, (uintptr_t)copy->image, .user = self->graph->user}, image, item);
    if (!found.slot) return FERRY_OK;
    if (!own->is_traversed && !own->is_constant)
        return FAIL(status, "the length of %s %s", path_of_row(self->graph, root, step).text,
                    problems[self->side]);
    /* The fingerprint leaves out tags and constants, so the host may have changed one too. */
    const bool is_unsure =
        self->side == CHANGED_ON_DEVICE && (own->is_constant || found.slot->is_fixed);
    return FAIL(status, "%s %s",
                path_of_slot(self->graph, root, step, found.element, found.slot, found.offset).text,
                problems[is_unsure ? CHANGED_ON_EITHER : self->side]);
}

/* Returns the failure that it finds, or FERRY_OK. */
static ferry_status traverse_slowly(const ferry_deep *copy, const ferry_work *work,
                                    const ferry_graph *graph, row_inspector *inspect, void *user) {
    counted_heap heap = {0};
    traversal_job job = copy_job(copy, work, graph, &heap);
    job.inspect = inspect;
    job.user = user;
    job.explains = true;
    traversal_summary found;
    const ferry_status status = traverse(&found, NULL, &job);
    return status == FERRY_ERROR_HOST_MEMORY ? FERRY_OK : status;
}

static ferry_status diagnose(diagnosis *self) {
    const ferry_deep *copy = self->copy;
    if (self->side && self->side != CHANGED_BEYOND_MAP) {
        if (!(self->image = malloc((size_t)copy->bytes + 1))) return FERRY_OK;
        TRY(work_fetch(self->work, self->image, copy->image, copy->bytes));
    }
    return traverse_slowly(copy, self->work, self->graph, inspect_row, self);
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

typedef struct slot_search {
    const ferry_deep *copy;
    const ferry_graph *graph;
    difference wanted;
    const char *problem;
} slot_search;

static ferry_status find_slot(void *user, const row_type *own, const char *first, int64_t count,
                              const path_step *step) {
    const slot_search *self = user;
    const difference *wanted = &self->wanted;
    if (!count || own->kin != wanted->type->kin || first != wanted->element) return FERRY_OK;
    const path_text path = path_of_slot(self->graph, self->copy->types.root, step, first,
                                        wanted->slot, wanted->offset);
    return FAIL(FERRY_ERROR_SHAPE, "%s %s", path.text, self->problem);
}

ferry_status copy_refuse_slot(const ferry_deep *self, const ferry_work *work,
                              const ferry_graph *graph, difference found, const char *problem) {
    TRY(traverse_slowly(self, work, graph, find_slot, &(slot_search){self, graph, found, problem}));
    return FAIL(FERRY_ERROR_SHAPE, "a member of a %s %s", found.type->struct_name, problem);
}

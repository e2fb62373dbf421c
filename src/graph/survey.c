/* The walks of a deep copy: the first, those that check it again, and those that explain. */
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
    if (work_classify(work, graph->root, 1) >= MEMORY_DEVICE)
        return FAIL(FERRY_ERROR_ARGUMENT, "%s is device memory, not host memory",
                    path_of_row(graph, NULL, NULL).text);
    return FERRY_OK;
}

/* Choosers may add to the schema in any walk, which it allows from many threads. */
static walk_job job_for(const ferry_deep *self, const ferry_work *work, const ferry_graph *graph,
                        ledger *books) {
    return (walk_job){.graph = graph,
                      .kinds = (schema *)&self->kinds,
                      .books = books,
                      .pool = work->context->workers,
                      .most_bytes = min64(work_device(work)->memory_bytes, SIZE_LIMIT),
                      .most_elements = self->found.elements,
                      .expected_entries = self->found.entries};
}

/* Asking about every row would cost more than the copy. */
static ferry_status refuse_device_rows(const map *places, const ferry_work *work) {
    enum { ASKED_EXTENTS = 8 };
    for (int64_t i = 0; i < min64(places->extent_count, ASKED_EXTENTS); i++) {
        const int64_t asked = i % 2 ? places->extent_count - 1 - i / 2 : i / 2;
        const extent *near = &places->extents[asked];
        if (near->end > near->start && work_classify(work, (void *)near->start, 1) >= MEMORY_DEVICE)
            return FAIL(FERRY_ERROR_ARGUMENT, "a member points to device memory, at %#" PRIx64,
                        near->start);
    }
    return FERRY_OK;
}

ferry_status copy_survey(ferry_deep *self, const ferry_work *work, const ferry_graph *graph) {
    TRY(check_graph(work, graph));
    if (graph->only.type || graph->only.first || graph->only.bytes)
        return FAIL(FERRY_ERROR_ARGUMENT, "only a refresh or a download takes part of a graph");
    self->has_original = true;
    self->original = *graph;
    map *places = &self->places;
    places->kinds = &self->kinds;
    TRY(schema_open(&self->kinds, graph->type));

    walk_job job = job_for(self, work, graph, &self->books);
    job.mode = graph->unshared ? WALK_UNSHARED : WALK_SHARED;
    ferry_status status = walk_graph(&self->found, &places->records, &places->record_count, &job);
    job.mode = WALK_SHARED;
    if (!status && self->found.is_cut_short)
        status = walk_graph(&self->found, &places->records, &places->record_count, &job);
    self->kind_count = self->kinds.count;
    self->schema_bytes = schema_bytes(&self->kinds);
    if (!status) status = map_build(places, self->found.has_misaligned, job.books, job.pool);
    if (!status) status = refuse_device_rows(places, work);
    return copy_explain(self, work, graph, BLAME_DESCRIPTION, status);
}

/* The map's addresses are safe to touch only if the root still leads to them all. */
ferry_status copy_match(const ferry_deep *self, const ferry_work *work, const ferry_graph *graph,
                        bool walks) {
    TRY(check_graph(work, graph));
    const kind *root;
    TRY(schema_find(&root, &self->kinds, self->kind_count, graph->type));
    if (root != self->kinds.root)
        return FAIL(FERRY_ERROR_TYPE, "the graph's type is %s, but %s was uploaded",
                    root->type_name, self->kinds.root->type_name);
    if (graph->root != self->original.root || graph->count != self->original.count)
        return FAIL(FERRY_ERROR_SHAPE, "%s has another address or count than was uploaded",
                    path_of_row(graph, NULL, NULL).text);
    if (!walks) return FERRY_OK;

    ledger books = {0};
    walk_job job = job_for(self, work, graph, &books);
    job.mode = self->found.has_repeats ? WALK_SHARED : WALK_TREE;
    walk_summary found;
    ferry_status status = walk_graph(&found, NULL, NULL, &job);
    if (!status && (found.is_cut_short || found.fingerprint != self->found.fingerprint))
        status = FAIL(FERRY_ERROR_SHAPE,
                      "a pointer or length under %s has changed on the host since the upload",
                      path_of_row(graph, NULL, NULL).text);
    return copy_explain(self, work, graph, self->valid ? BLAME_HOST : BLAME_DESCRIPTION, status);
}

typedef struct inquiry {
    const ferry_deep *copy;
    const ferry_work *work;
    const ferry_graph *graph;
    blame side;
    char *image; /* a host copy of the device's, unless the description is to blame */
} inquiry;

static const char *const verdicts[] = {
    [BLAME_DESCRIPTION] = "points outside everything that the other members bring",
    [BLAME_HOST] = "has changed on the host since the upload",
    [BLAME_DEVICE] = "was changed on the device, but a download carries back only values",
    [BLAME_EITHER] = "is not the same on the host and on the device"};

static ferry_status inspect_row(void *user, const kind *own, const char *first, int64_t count,
                                const trail *step) {
    const inquiry *self = user;
    const ferry_deep *copy = self->copy;
    const kind *root = copy->kinds.root;
    const ferry_status status = self->side ? FERRY_ERROR_SHAPE : FERRY_ERROR_ARGUMENT;
    if (!self->side && !own->is_walked && work_classify(self->work, first, 1) >= MEMORY_DEVICE)
        return FAIL(status, "%s is device memory, not host memory",
                    path_of_row(self->graph, root, step).text);
    if (!copy->image) return FERRY_OK;

    const extent *near = map_extent_at(&copy->places, (uintptr_t)first);
    if (!near || (uintptr_t)first + (uintptr_t)(count * own->size) > near->end)
        return FAIL(FERRY_ERROR_SHAPE, "the place or length of %s %s",
                    path_of_row(self->graph, root, step).text, verdicts[BLAME_HOST]);
    const char *image = self->image ? self->image + extent_place(near, (uintptr_t)first) : NULL;
    const difference found =
        tile_compare_row(&copy->places, (uintptr_t)copy->image, image, own, first, count);
    if (!found.slot) return FERRY_OK;
    if (!own->is_walked && !own->is_constant)
        return FAIL(status, "the length of %s %s", path_of_row(self->graph, root, step).text,
                    verdicts[self->side]);
    return FAIL(status, "%s %s",
                path_of_slot(self->graph, root, step, found.element, found.slot, found.offset).text,
                verdicts[self->side]);
}

static ferry_status inquire(inquiry *self) {
    const ferry_deep *copy = self->copy;
    if (self->side) {
        if (!(self->image = malloc((size_t)copy->bytes + 1))) return FERRY_OK;
        TRY(work_fetch(self->work, self->image, copy->image, copy->bytes));
    }
    ledger books = {0};
    walk_job job = job_for(copy, self->work, self->graph, &books);
    job.inspect = inspect_row;
    job.user = self;
    walk_summary found;
    const ferry_status status = walk_graph(&found, NULL, NULL, &job);
    return status == FERRY_ERROR_HOST_MEMORY ? FERRY_OK : status;
}

ferry_status copy_explain(const ferry_deep *self, const ferry_work *work, const ferry_graph *graph,
                          blame side, ferry_status status) {
    if (status != FERRY_ERROR_ARGUMENT && status != FERRY_ERROR_SHAPE &&
        status != FERRY_ERROR_DEVICE_MEMORY)
        return status;
    saved_error vague;
    error_save(&vague, status);
    inquiry search = {self, work, graph, side, NULL};
    status = inquire(&search);
    free(search.image);
    return status ? status : error_restore(&vague);
}

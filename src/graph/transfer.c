/* A refresh and a download, as the passes that they make. */
#include "graph/selection.h"

static ferry_status pass_over_all(ferry_deep *self, pass_kind kind, const ferry_work *work,
                                  const ferry_graph *graph) {
    image_span room[2];
    cutout all = cutout_of_range(self->live, room, 0, self->bytes);
    return cutout_release(&all, work, cutout_pass(&all, kind, self, work, graph->user));
}

ferry_status copy_send(ferry_deep *self, const ferry_work *work, const ferry_graph *graph) {
    const ferry_status status = pass_over_all(self, PASS_SEND, work, graph);
    if (status != FERRY_ERROR_ARGUMENT) return status;
    return copy_explain(self, work, graph, CHANGED_NOWHERE, status);
}

ferry_status copy_receive(ferry_deep *self, const ferry_work *work, const ferry_graph *graph) {
    return pass_over_all(self, PASS_SCATTER, work, graph);
}

static ferry_status move_selection(selection *parts, direction way) {
    for (portion *each = parts->first; each; each = each->next) {
        TRY(cutout_pass(&each->moved, way == UPLOAD ? PASS_MERGE : PASS_SCATTER, parts->copy,
                        parts->work, parts->graph->user));
        TRY(columns_move(&each->columns, way, parts->copy, parts->work));
    }
    return FERRY_OK;
}

/* Nothing is written until every part has been compared. */
static ferry_status select_and_move(ferry_deep *self, const ferry_work *work,
                                    const ferry_graph *graph, direction way) {
    selection parts;
    ferry_status status = selection_open(&parts, self, work, graph);
    if (!status) status = selection_compare(&parts);
    if (status) return selection_close(&parts, status);
    status = move_selection(&parts, way);
    if (way == UPLOAD) self->valid = !status;
    return selection_close(&parts, status);
}

static ferry_status refresh(ferry_deep *self, const ferry_work *work, const ferry_graph *graph) {
    TRY(copy_match_root(self, work, graph));
    TRY(guards_check(self, work, graph));
    if (graph->part_count) return select_and_move(self, work, graph, UPLOAD);
    traversal_summary now;
    TRY(copy_match(&now, self, work, graph, graph->relink ? WITHIN_MAP : NO_RELINKING));
    TRY(copy_refuse_unlisted(self, self->live, work));
    self->found = now;
    self->is_live_unsent = false;
    heap_free(&self->heap, self->unlinked_slots);
    self->unlinked_slots = NULL;
    ferry_status status = copy_send(self, work, graph);
    if (!status) status = spare_clear(self, work, false);
    self->valid = !status;
    return status;
}

ferry_status ferry_deep_refresh(ferry_deep *copy, const ferry_graph *graph,
                                const ferry_options *options) {
    ferry_work work;
    TRY(copy_enter(&work, copy, NEEDS_ORIGINAL | (graph && graph->part_count ? NEEDS_VALUES : 0),
                   options));
    return copy_leave(&work, copy, refresh(copy, &work, graph));
}

static ferry_status download(ferry_deep *self, const ferry_work *work, const ferry_graph *graph) {
    int64_t used_bytes;
    TRY(copy_match_root(self, work, graph));
    TRY(guards_check(self, work, graph));
    TRY(spare_measure(&used_bytes, self, work));
    return graph->relink && !graph->part_count ? copy_download_relinked(self, work, graph)
                                               : select_and_move(self, work, graph, DOWNLOAD);
}

ferry_status ferry_deep_download(const ferry_graph *graph, const ferry_deep *copy,
                                 const ferry_options *options) {
    ferry_work work;
    TRY(copy_enter(&work, copy, NEEDS_ORIGINAL | NEEDS_VALUES, options));
    return copy_leave(&work, copy, download((ferry_deep *)copy, &work, graph));
}

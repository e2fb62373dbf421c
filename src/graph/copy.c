/* A deep copy's life, and the questions that it answers. */
#include "graph/copy.h"

#include "graph/column.h"

#include <inttypes.h>
#include <stdlib.h>

ferry_status copy_enter_new(ferry_work *work, ferry_deep **created, const ferry_options *options) {
    if (!created) return FAIL(FERRY_ERROR_ARGUMENT, "the argument copy is NULL");
    *created = NULL;
    TRY(options_settle(&options, OPTIONS_GRAPH, NULL));
    TRY(work_enter(work, NULL, options, STREAM_QUEUE));
    ferry_deep *self = *created = calloc(1, sizeof *self);
    if (!self) {
        work_leave(work, FERRY_OK);
        return FAIL_HOST_MEMORY("a deep copy");
    }
    atomic_init(&self->owners, 1);
    pthread_mutex_init(&self->lock, NULL);
    self->live = &self->map;
    return FERRY_OK;
}

ferry_status copy_allocate(ferry_deep *self, const ferry_work *work, int64_t room_bytes,
                           int64_t alignment) {
    const int64_t slack = alignment - DEVICE_ALIGNMENT;
    TRY(buffer_create(&self->storage, work, max64(room_bytes + slack, 1), NULL));
    char *first = self->storage->block.address;
    self->image = first + ((0 - (uintptr_t)first) & (uintptr_t)(alignment - 1));
    return FERRY_OK;
}

void copy_set_live(ferry_deep *self, const address_map *submap, traversal_summary source) {
    submap_free(&self->live_submap, &self->heap);
    heap_free(&self->heap, self->structure_spans.items);
    self->structure_spans = (span_list){0};
    column_facts_free(self);
    if (submap) self->live_submap = *submap;
    self->live = submap ? &self->live_submap : &self->map;
    self->live_source = source;
}

void copy_mark_unlinked(const ferry_deep *self, const tile *part, tile_mask *mask) {
    mask_clear(mask, part->bytes);
    if (!self->unlinked_slots) return;
    memcpy(mask, self->unlinked_slots + part->offset / 8, (size_t)divide_up(part->bytes, 8));
    const tile live = tile_open(self->live, 0, NULL, part->offset, part->bytes);
    tile_mask lengths;
    tile_mark_slots(&live, &lengths, 1 << SLOT_CONSTANT);
    mask_subtract(mask, &lengths, part->bytes);
}

ferry_status copy_structure_cutout(cutout *structure, ferry_deep *self, const ferry_work *work) {
    if (!self->structure_spans.items)
        TRY(spans_find_structure(&self->structure_spans, self->live, self->type_count,
                                 BRIDGED_BYTES, &self->heap, work->context->workers));
    *structure = (cutout){.map = self->live, .spans = self->structure_spans, .last = self->bytes};
    return FERRY_OK;
}

void copy_release_host_side(ferry_deep *self) {
    if (atomic_fetch_sub(&self->owners, 1) > 1) return;
    if (self->has_original) {
        copy_set_live(self, NULL, self->mapped);
        heap_free(&self->heap, self->mirror);
        heap_free(&self->heap, self->unlinked_slots);
        agreed_values_free(&self->agreed);
        map_free(&self->map, &self->heap);
        schema_close(&self->types);
    }
    heap_free(&self->heap, self->marks);
    pthread_mutex_destroy(&self->lock);
    free(self);
}

ferry_status copy_keep(ferry_deep **copy, ferry_status status) {
    if (!status) return status;
    saved_error failure;
    error_save(&failure, status);
    buffer_discard((*copy)->storage);
    copy_release_host_side(*copy);
    *copy = NULL;
    return error_restore(&failure);
}

ferry_status copy_check(const ferry_deep *self, unsigned needs) {
    if (!self) return FAIL(FERRY_ERROR_ARGUMENT, "the argument copy is NULL");
    if (needs & NEEDS_ORIGINAL && !self->has_original)
        return FAIL(FERRY_ERROR_UNSUPPORTED,
                    "this deep copy was not uploaded here, so it has no host original; "
                    "ferry_deep_download_new brings it down");
    if (self->valid || !(needs & NEEDS_VALUES)) return FERRY_OK;
    return FAIL(FERRY_ERROR_INVALID_ARRAY, "the deep copy is invalid, as %s",
                self->has_original ? "a refresh failed while writing it: refresh all of it"
                                   : "it has not been unpacked to the end");
}

ferry_status copy_enter(ferry_work *work, const ferry_deep *self, unsigned needs,
                        const ferry_options *options) {
    TRY(copy_check(self, needs));
    TRY(options_settle(&options, OPTIONS_GRAPH, NULL));
    TRY(options_check_place(options, self->storage->context));
    TRY(work_enter(work, self->storage->context, options, STREAM_WAIT));
    pthread_mutex_lock(&((ferry_deep *)self)->lock);
    return FERRY_OK;
}

ferry_status copy_leave(ferry_work *work, const ferry_deep *self, ferry_status status) {
    pthread_mutex_unlock(&((ferry_deep *)self)->lock);
    return work_leave(work, status);
}

static ferry_status upload(ferry_deep *self, const ferry_work *work, const ferry_graph *graph) {
    TRY(copy_map(self, work, graph));
    TRY(copy_refuse_unlisted(self, &self->map, work));
    self->bytes = self->map.bytes;
    int64_t room_bytes;
    TRY(spare_place(&room_bytes, self, graph->spare_bytes));
    TRY(copy_allocate(self, work, room_bytes, self->map.alignment));
    const region *near = map_region_at(&self->map, (uintptr_t)graph->root);
    self->root_offset = near ? region_place(near, (uintptr_t)graph->root) : -1;
    self->root_size = self->types.root->size;
    self->agreed = (agreed_values){.heap = &self->heap, .image_bytes = self->bytes};
    self->valid = true;
    TRY(copy_send(self, work, graph));
    return spare_clear(self, work, true);
}

ferry_status ferry_deep_upload(ferry_deep **copy, const ferry_graph *graph,
                               const ferry_options *options) {
    ferry_work work;
    TRY(copy_enter_new(&work, copy, options));
    return work_leave(&work, copy_keep(copy, upload(*copy, &work, graph)));
}

/* An error of another kind is the free's own to report. */
static ferry_status check_last_guards(const ferry_deep *copy, struct CUstream_st *stream) {
    ferry_work work;
    if (!copy->has_guards || !copy->valid ||
        copy_enter(&work, copy, 0, &(ferry_options){.stream = stream}))
        return FERRY_OK;
    return copy_leave(&work, copy, guards_check(copy, &work, NULL));
}

ferry_status ferry_deep_free_on(ferry_deep *copy, struct CUstream_st *stream) {
    if (!copy) return FERRY_OK;
    TRY(context_refuse_fork());
    const ferry_status overrun = check_last_guards(copy, stream);
    device_buffer *storage = copy->storage;
    copy_release_host_side(copy);
    TRY(buffer_free(storage, stream));
    return overrun;
}

ferry_status ferry_deep_free(ferry_deep *copy) {
    return ferry_deep_free_on(copy, NULL);
}

static ferry_status check_root(const ferry_deep *self, size_t size) {
    TRY(copy_check(self, NEEDS_VALUES));
    if ((int64_t)size == self->root_size) return FERRY_OK;
    return FAIL(FERRY_ERROR_TYPE, "the root is a struct of %" PRId64 " bytes, not of %zu",
                self->root_size, size);
}

void *ferry_deep_sized_root(const ferry_deep *copy, size_t size) {
    if (error_note_query(check_root(copy, size)) || copy->root_offset < 0) return NULL;
    return copy->image + copy->root_offset;
}

static ferry_status check_uploaded(const ferry_deep *self, const void *pointer) {
    TRY(copy_check(self, NEEDS_ORIGINAL));
    if (map_covers(&self->map, (uintptr_t)pointer)) return FERRY_OK;
    return FAIL(FERRY_ERROR_ARGUMENT, "%p is in no object that was uploaded", pointer);
}

void *ferry_deep_find(const ferry_deep *copy, const void *pointer) {
    if (error_note_query(check_uploaded(copy, pointer))) return NULL;
    const uintptr_t address = (uintptr_t)pointer;
    return copy->image + region_place(map_region_at(&copy->map, address), address);
}

ferry_deep_info ferry_deep_info_of(const ferry_deep *copy) {
    if (!copy) return (ferry_deep_info){0};
    ferry_context *context = copy->storage->context;
    const int64_t fixed_bytes = (int64_t)sizeof *copy + copy->schema_bytes;
    return (ferry_deep_info){.context = context,
                             .backend = context->device->backend->kind,
                             .device = context->device->ordinal,
                             .valid = copy->valid,
                             .device_bytes = (size_t)copy->storage->block.bytes,
                             .host_bytes = (size_t)(fixed_bytes + copy->heap.held_bytes),
                             .peak_host_bytes = (size_t)(fixed_bytes + copy->heap.peak_bytes)};
}

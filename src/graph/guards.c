/* Under FERRY_CHECK_OVERRUNS, the bytes of the image that belong to no object are guards. They hold
 * a pattern, and a kernel that changes it has overrun the nearest object. */
#include "plan/guards.h"
#include "graph/mirror.h"

#include <inttypes.h>

/* Rooms, and objects that are no longer live, are not guards. */
static void mark_objects(const ferry_deep *self, const tile *part, tile_mask *objects) {
    tile all = tile_open(&self->map, 0, NULL, part->offset, part->bytes);
    all.sees_rooms = true;
    tile_mark_objects(&all, objects);
}

void guards_fill(const ferry_deep *self, const tile *part, char *image) {
    tile_mask objects;
    mark_objects(self, part, &objects);
    for (int64_t at = 0, end; (at = mask_find(&objects, at, part->bytes, false)) < part->bytes;
         at = end) {
        end = mask_find(&objects, at, part->bytes, true);
        memset(image + at, GUARD_BYTE, (size_t)(end - at));
    }
}

typedef struct overrun {
    const ferry_deep *copy;
    char *image;
    _Atomic int64_t offset; /* of the first guard that has changed */
    int64_t distance;       /* from that to the nearest row so far */
    bool is_before;
    path_text row;
} overrun;

static void check_and_mend(void *user, tile *part) {
    overrun *self = user;
    char *image = self->image + part->offset;
    tile_mask objects;
    mark_objects(self->copy, part, &objects);
    for (int64_t at = 0; (at = mask_find(&objects, at, part->bytes, false)) < part->bytes; at++) {
        if (image[at] != (char)GUARD_BYTE) atomic_lower(&self->offset, part->offset + at);
        image[at] = (char)GUARD_BYTE;
    }
}

static const char *note_distance(mirror *shown, const row_type *type, int64_t offset, int64_t count,
                                 const path_step *step) {
    overrun *self = shown->user;
    const int64_t end = offset + count * type->size;
    const bool is_before = self->offset < offset;
    const int64_t distance = is_before ? offset - self->offset : self->offset - end;
    if (distance < 0 || distance >= self->distance) return NULL;
    self->distance = distance;
    self->is_before = is_before;
    self->row = path_of_row(&shown->graph, self->copy->types.root, step);
    return NULL;
}

/* The device's own structure gives the name, as the host's may be gone. The overrun may have spoilt
 * some of that, so the nearest row that can still be reached must do. */
static ferry_status report(overrun *self, mirror *shown, const ferry_work *work,
                           const ferry_graph *graph, counted_heap *heap) {
    shown->marks =
        graph || !self->copy->types.has_callbacks ? marks_create(heap, shown->size) : NULL;
    shown->graph_user = graph ? graph->user : NULL;
    if (shown->marks) mirror_follow(shown, work);
    if (self->distance > (int64_t)2 * GUARD_BYTES)
        return FAIL(FERRY_ERROR_RANGE,
                    "a kernel wrote outside the objects under %s, at byte %" PRId64 " of the copy",
                    self->copy->root_name, (int64_t)self->offset);
    return FAIL(FERRY_ERROR_RANGE, "a kernel wrote %s %s",
                self->is_before ? "before the start of" : "past the end of", self->row.text);
}

static ferry_status check(mirror *shown, const ferry_work *work, const ferry_graph *graph,
                          counted_heap *heap) {
    const ferry_deep *copy = shown->copy;
    overrun *self = shown->user;
    if (!(self->image = shown->bytes = heap_allocate(heap, shown->size))) return FAIL_BOOKKEEPING();
    TRY(work_fetch(work, shown->bytes, copy->image, shown->size));
    map_for_each_tile(&copy->map, 0, NULL, work->context->workers, check_and_mend, self);
    if (self->offset == INT64_MAX) return FERRY_OK;
    TRY(work_transfer(
        work, UPLOAD,
        &(segment){.bytes = copy->bytes, .block = shown->bytes, .device = copy->image}, 1));
    return report(self, shown, work, graph, heap);
}

ferry_status guards_check(const ferry_deep *self, const ferry_work *work,
                          const ferry_graph *graph) {
    if (!self->has_guards || !self->valid || !self->bytes) return FERRY_OK;
    overrun found = {.copy = self, .offset = INT64_MAX, .distance = INT64_MAX};
    mirror shown = {.copy = self,
                    .size =
                        self->spare_bytes ? self->spare_offset + self->spare_bytes : self->bytes,
                    .explains = true,
                    .judge = note_distance,
                    .user = &found};
    counted_heap heap = {0};
    const ferry_status status = check(&shown, work, graph, &heap);
    mirror_close(&shown, &heap);
    return status;
}

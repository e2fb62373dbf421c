#include "graph/cutout.h"

#include <stdlib.h>

typedef struct span_search {
    const address_map *map;
    const bool *is_wanted;
    int64_t gap_bytes;
} span_search;

/* Until the spans are packed, each one's `packed` is its end in the image. */
static bool extend(image_span *last, image_span next, int64_t gap_bytes) {
    if (next.offset > last->packed + gap_bytes) return false;
    last->packed = max64(last->packed, next.packed);
    return true;
}

static int64_t join_spans(void *items, const void *user, int64_t first, int64_t last) {
    const span_search *job = user;
    const address_map *map = job->map;
    const region *near = NULL;
    image_span *spans = items, open = {0};
    int64_t count = 0;
    for (const record *item = map->records.items + first; item < map->records.items + last;
         item++) {
        const row_type *type = record_type(*item, map->types);
        if (!item->value || type->room_for || (job->is_wanted && !job->is_wanted[type->number]))
            continue;
        const uint64_t address = record_address(*item);
        if (!near || near[1].start <= address) near = map_region_at(map, address);
        const int64_t offset = region_place(near, address);
        const image_span next = {offset & -8, round_up(offset + record_bytes(*item, type), 8)};
        if (!count || !extend(&open, next, job->gap_bytes)) open = next, count++;
        if (spans) spans[count - 1] = open;
    }
    return count;
}

ferry_status spans_find(span_list *spans, const address_map *map, const bool *is_wanted,
                        int64_t gap_bytes, counted_heap *heap, const workers *pool) {
    const span_search job = {map, is_wanted, gap_bytes};
    void *items = NULL;
    int64_t found, count = 0, bytes = 0;
    TRY(heap_collect(
        heap, &items, &found,
        (collect_job){join_spans, &job, map->records.count, SHARE_RECORDS, sizeof(image_span)},
        pool));
    image_span *all = items;
    for (int64_t i = 0; i < found; i++)
        if (!count || !extend(&all[count - 1], all[i], gap_bytes)) all[count++] = all[i];
    for (int64_t i = 0; i < count; i++) {
        const int64_t own = all[i].packed - all[i].offset;
        all[i].packed = bytes;
        bytes += own;
    }
    all[count] = (image_span){0, bytes};
    *spans = (span_list){all, count};
    return FERRY_OK;
}

ferry_status spans_find_structure(span_list *spans, const address_map *map, int type_count,
                                  int64_t gap_bytes, counted_heap *heap, const workers *pool) {
    bool *has_structure = malloc((size_t)type_count * sizeof *has_structure);
    if (!has_structure) return FAIL_BOOKKEEPING();
    for (int number = 0; number < type_count; number++)
        has_structure[number] = schema_type(map->types, number)->has_structure;
    const ferry_status status = spans_find(spans, map, has_structure, gap_bytes, heap, pool);
    free(has_structure);
    return status;
}

ferry_status spans_send(device_spans *self, span_list spans, const ferry_work *work) {
    if (self->items) return FERRY_OK;
    segment table = {.bytes = (spans.count + 1) * (int64_t)sizeof(image_span),
                     .block = (char *)spans.items};
    TRY(ferry_scratch_borrow(&self->scratch, &table.device, work, table.bytes));
    TRY(work_wait(work, work->stream)); /* where new scratch memory is cleared */
    TRY(work_transfer(work, UPLOAD, &table, 1));
    self->items = (const image_span *)table.device;
    return FERRY_OK;
}

/* Values move in tiles that start at a whole word, so that no pointer lies in two. */
cutout cutout_of_range(const address_map *map, image_span *room, int64_t first, int64_t last) {
    room[0] = (image_span){first & -8, 0};
    room[1] = (image_span){0, round_up(last, 8) - room->offset};
    return (cutout){.map = map, .spans = {room, 1}, .first = first, .last = last};
}

ferry_status cutout_release(cutout *self, const ferry_work *work, ferry_status status) {
    ferry_scratch *scratch = self->sent.scratch;
    free(self->fetched);
    self->fetched = NULL;
    self->sent = (device_spans){0};
    return ferry_scratch_return(scratch, work, status);
}

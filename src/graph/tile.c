/* Finds what a tile holds, makes its bytes, and compares them. */
#include "graph/slots.h"

static const extent *extent_before(const map *places, int64_t offset) {
    const int64_t stride = sizeof(extent) / sizeof(uint64_t);
    return places->extents +
           last_at_most(&places->extents->offset, stride, places->extent_count, (uint64_t)offset);
}

static uint64_t host_address(const extent *near, int64_t offset) {
    return near->start +
           (uint64_t)clamp64(offset - (int64_t)near->offset, 0, (int64_t)(near->end - near->start));
}

static int64_t first_record_past(const map *places, uint64_t address) {
    const int64_t stride = sizeof(block_reach) / sizeof(uint64_t);
    const int64_t blocks = divide_up(places->record_count, BLOCK_RECORDS);
    return last_at_most(&places->blocks->so_far, stride, blocks, address) * BLOCK_RECORDS;
}

tile tile_open(const map *places, uint64_t base, int64_t offset, int64_t bytes) {
    const extent *first = extent_before(places, offset);
    const uint64_t low = host_address(first, offset);
    const uint64_t high = host_address(extent_before(places, offset + bytes), offset + bytes);
    return (tile){places, base,           offset, bytes, low, high, first_record_past(places, low),
                  first,  .hint_bytes = 0};
}

char *tile_plain_source(const tile *self) {
    char *source = NULL;
    for (cursor row = cursor_start(self); cursor_next(&row, self);) {
        if (row.kind->is_walked || row.at > 0 || row.at + row.bytes < self->bytes) return NULL;
        source = (char *)row.first - row.at;
    }
    return source;
}

bool tile_is_guarded(const tile *self) {
    for (cursor row = cursor_start(self); cursor_next(&row, self);)
        if (kind_is_guarded(row.kind)) return true;
    return false;
}

bool map_covers(const map *places, uint64_t address) {
    const extent *near = map_extent_at(places, address);
    if (!near) return false;
    const tile around = {.map = places,
                         .low = address - 1,
                         .high = address + 1,
                         .first_record = first_record_past(places, address - 1),
                         .first_extent = near};
    for (cursor row = cursor_start(&around); cursor_next(&row, &around);) {
        if (!row.kind->is_walked) return true;
        for (uint64_t rest = row.shape; rest; rest &= rest - 1)
            if (address - (uintptr_t)(row.first + step_to(rest)) <= (uint64_t)row.kind->size)
                return true;
    }
    return false;
}

static difference compare_plain(const tile *self, const char *image, const cursor *row) {
    const kind *own = row->kind;
    int64_t offset = row->bytes - own->size + own->guard.offset, bytes = own->guard.bytes;
    if (own->is_constant) offset = 0, bytes = row->bytes;
    if (!bytes || !image || !differs(self, image, row->at + offset, row->first + offset, bytes))
        return (difference){0};
    offset = max64(offset, -row->at);
    while (image[row->at + offset] == row->first[offset]) offset++;
    return (difference){own, &own->guard, row->first + offset / own->size * own->size, 0};
}

FOLDED difference compare_record(tile *self, const char *image, const cursor *row) {
    if (!row->kind->is_walked) return compare_plain(self, image, row);
    return act_on_record(self, COMPARE_SLOTS, (char *)image, row);
}

static far_links *links_if_many_extents(const tile *self, far_links *links) {
    enum { CACHED_EXTENTS = 16384 };
    links->count = 0;
    links->any_differs = false;
    return self->map->extent_count > CACHED_EXTENTS ? links : NULL;
}

FOLDED void put_values(const tile *self, char *image, const cursor *row) {
    for (int i = 0; i < row->kind->value_count; i++) {
        const byte_run run = row->kind->values[i];
        const char *host = row->first + run.offset;
        const int64_t at = row->at + run.offset;
        if (is_inside(self, row) && run.bytes >= 8 && run.bytes <= 16)
            for (uint64_t rest = row->shape; rest; rest &= rest - 1)
                copy_both_ends(image + at + step_to(rest), host + step_to(rest), run.bytes, 8);
        else
            for (uint64_t rest = row->shape; rest; rest &= rest - 1)
                put(self, image, at + step_to(rest), host + step_to(rest), run.bytes);
    }
}

/* Records may overlap, so slots come after all the plain bytes. */
difference tile_gather(const tile *shared, char *image) {
    /* A copy, so that the compiler need not reload it after each store to the image. */
    tile own = *shared, *self = &own;
    bool has_slots = false;
    memset(image, 0, (size_t)self->bytes);
    for (cursor row = cursor_start(self); cursor_next(&row, self);) {
        prefetch_after(&row, self);
        has_slots |= row.kind->is_walked;
        if (row.kind->is_walked)
            put_values(self, image, &row);
        else
            put(self, image, row.at, row.first, row.bytes);
    }
    far_links links;
    self->waiting = links_if_many_extents(self, &links);
    for (cursor row = cursor_start(self); has_slots && cursor_next(&row, self);) {
        const difference stray = act_on_record(self, WRITE_SLOTS, image, &row);
        if (stray.slot) return stray;
    }
    if (links.count) act_on_far_links(self, WRITE_SLOTS);
    return (difference){0};
}

static difference compare_records(const tile *shared, const char *image, far_links *waiting) {
    tile own = *shared, *self = &own;
    self->waiting = waiting;
    for (cursor row = cursor_start(self); cursor_next(&row, self);) {
        if (row.kind->is_walked) prefetch_after(&row, self);
        const difference found = compare_record(self, image, &row);
        if (found.slot) return found;
    }
    if (waiting) act_on_far_links(self, COMPARE_SLOTS);
    return (difference){0};
}

/* Pointers that waited cannot say whose they are, so a difference among them takes a second look.
 */
difference tile_compare(const tile *shared, const char *image) {
    far_links links;
    const difference found = compare_records(shared, image, links_if_many_extents(shared, &links));
    return links.any_differs ? compare_records(shared, image, NULL) : found;
}

difference tile_compare_row(const map *places, uint64_t base, const char *image, const kind *own,
                            const char *first, int64_t count) {
    tile self = {.map = places, .base = base, .bytes = count * own->size};
    return compare_record(&self, image,
                          &(cursor){.kind = own, .first = first, .shape = 1, .bytes = self.bytes});
}

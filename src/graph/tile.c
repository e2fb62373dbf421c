/* Finds what a tile holds, makes its bytes, and compares them. */
#include "graph/tile_slots.h"

static uint64_t host_address(const region *near, int64_t offset) {
    return near->start +
           (uint64_t)clamp64(offset - (int64_t)near->offset, 0, (int64_t)(near->end - near->start));
}

tile tile_open(const address_map *map, uint64_t base, void *user, int64_t offset, int64_t bytes) {
    const region *first = map_region_before(map, offset);
    const region *last =
        offset + bytes < (int64_t)first[1].offset ? first : map_region_before(map, offset + bytes);
    const uint64_t low = host_address(first, offset);
    return (tile){.map = map,
                  .base = base,
                  .user = user,
                  .offset = offset,
                  .bytes = bytes,
                  .low = low,
                  .high = host_address(last, offset + bytes),
                  .record_number = map_first_record_past(map, low),
                  .first_region = first};
}

char *tile_plain_source(tile *self) {
    char *source = NULL;
    for (tile_record row = before_records(self); next_record(&row, self);) {
        if (row.type->is_traversed || row.at > 0 || row.at + row.bytes < self->bytes) return NULL;
        source = (char *)row.first - row.at;
        self->has_open_words |= has_open_words(&row);
    }
    return source;
}

bool tile_has_structure(const tile *self) {
    for (tile_record row = before_records(self); next_record(&row, self);)
        if (row.type->has_structure) return true;
    return false;
}

typedef struct tile_loop {
    const address_map *map;
    uint64_t base;
    void *graph_user;
    void (*body)(void *user, tile *part);
    void *user;
} tile_loop;

static void open_tiles(void *user, int64_t first, int64_t last) {
    const tile_loop *job = user;
    for (int64_t at = first; at < last; at += TILE_BYTES) {
        tile part =
            tile_open(job->map, job->base, job->graph_user, at, min64(TILE_BYTES, last - at));
        job->body(job->user, &part);
    }
}

void map_for_each_tile(const address_map *map, uint64_t base, void *graph_user, const workers *pool,
                       void (*body)(void *user, tile *part), void *user) {
    workers_for(pool, map->bytes, SHARE_TILE_BYTES, open_tiles,
                &(tile_loop){map, base, graph_user, body, user});
}

static difference compare_plain(const tile *self, const char *image, const tile_record *row) {
    const row_type *own = row->type;
    int64_t offset = row->bytes - own->size + own->marker.offset, bytes = own->marker.bytes;
    if (own->is_constant) offset = 0, bytes = row->bytes;
    if (!bytes || !image || !differs(self, image, row->at + offset, row->first + offset, bytes))
        return (difference){0};
    offset = max64(offset, -row->at);
    while (image[row->at + offset] == row->first[offset]) offset++;
    return (difference){own, &own->marker, row->first + offset / own->size * own->size, 0};
}

FOLDED difference compare_record(tile *self, const char *image, const tile_record *row) {
    if (!row->type->is_traversed) return compare_plain(self, image, row);
    return act_on_record(self, COMPARE_SLOTS, (char *)image, row);
}

static far_links *links_if_many_regions(const tile *self, far_links *links) {
    links->count = 0;
    links->any_differs = false;
    return self->map->region_count > CACHED_REGIONS ? links : NULL;
}

FOLDED void put_values(const tile *self, char *image, const tile_record *row) {
    for (int i = 0; i < row->type->value_count; i++) {
        const byte_run run = row->type->values[i];
        const char *host = row->first + run.offset;
        const int64_t at = row->at + run.offset;
        if (is_inside(self, row) && run.bytes >= 8 && run.bytes <= 16)
            for (uint64_t rest = row->elements; rest; rest &= rest - 1)
                copy_both_ends(image + at + step_to(rest), host + step_to(rest), run.bytes, 8);
        else
            for (uint64_t rest = row->elements; rest; rest &= rest - 1)
                put(self, image, at + step_to(rest), host + step_to(rest), run.bytes);
    }
}

/* Records may overlap, so slots come after all the plain bytes. */
difference tile_gather(tile *shared, char *image) {
    /* A copy, so that the compiler need not reload it after each store to the image. */
    tile own = *shared, *self = &own;
    bool has_slots = false;
    memset(image, 0, (size_t)self->bytes);
    for (tile_record row = before_records(self); next_record(&row, self);) {
        prefetch_after(&row, self);
        has_slots |= row.type->is_traversed;
        self->has_open_words |= has_open_words(&row);
        if (row.type->is_traversed)
            put_values(self, image, &row);
        else
            put(self, image, row.at, row.first, row.bytes);
    }
    shared->has_open_words = self->has_open_words;
    far_links links;
    self->waiting = links_if_many_regions(self, &links);
    for (tile_record row = before_records(self); has_slots && next_record(&row, self);) {
        const difference stray = act_on_record(self, WRITE_SLOTS, image, &row);
        if (stray.slot) return stray;
    }
    if (links.count) act_on_far_links(self, WRITE_SLOTS);
    return (difference){0};
}

static difference compare_records(const tile *shared, const char *image, far_links *waiting) {
    tile own = *shared, *self = &own;
    self->waiting = waiting;
    for (tile_record row = before_records(self); next_record(&row, self);) {
        if (row.type->is_traversed) prefetch_after(&row, self);
        const difference found = compare_record(self, image, &row);
        if (found.slot) return found;
    }
    if (waiting) act_on_far_links(self, COMPARE_SLOTS);
    return (difference){0};
}

/* A batch of far pointers does not know their slots, so a difference takes a second look. */
difference tile_compare(const tile *shared, const char *image) {
    far_links links;
    const difference found = compare_records(shared, image, links_if_many_regions(shared, &links));
    return links.any_differs ? compare_records(shared, image, NULL) : found;
}

difference tile_compare_record(tile *self, const char *image, record item) {
    const row_type *own = record_type(item, self->map->types);
    self->bytes = record_bytes(item, own);
    self->waiting = NULL;
    return compare_record(self, image,
                          &(tile_record){.type = own,
                                         .first = (const char *)record_address(item),
                                         .elements = item.value,
                                         .bytes = self->bytes});
}

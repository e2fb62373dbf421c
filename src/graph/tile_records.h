/* The inner steps of work on a tile: finding its records, and touching the part of each that lies
 * inside it. The loop is: for (tile_record row = before_records(tile); next_record(&row, tile);) */
#ifndef GRAPH_TILE_RECORDS_H
#define GRAPH_TILE_RECORDS_H

#include "base/simd/short.h"
#include "graph/tile.h"

/* A record that overlaps a tile, and where the next is. */
typedef struct tile_record {
    int64_t next;
    const region *region;
    const row_type *type;
    const char *first;
    uint64_t elements; /* a bit for each, if the type is traversed */
    int64_t at, bytes; /* of the record, counted from the tile's start */
} tile_record;

FOLDED tile_record before_records(const tile *self) {
    return (tile_record){.next = self->record_number, .region = self->first_region};
}

/* The elements of a traversed record that reach into the tile. */
static inline uint64_t elements_within(const tile *self, uint64_t address, int64_t size) {
    const int64_t first = divide_up((int64_t)(self->low - address) - size + 1, BIT_BYTES);
    const int64_t end = divide_up((int64_t)(self->high - address), BIT_BYTES);
    return (first > 0 ? UINT64_MAX << first : UINT64_MAX) &
           (end < 64 ? ~(UINT64_MAX << end) : UINT64_MAX);
}

FOLDED bool next_record(tile_record *row, const tile *self) {
    const address_map *map = self->map;
    while (row->next < map->records.count) {
        const record item = map->records.items[row->next];
        const uint64_t address = record_address(item);
        if (address >= self->high) break;
        if (row->next % BLOCK_RECORDS == 0) {
            const int64_t block = row->next / BLOCK_RECORDS;
            const block_reach *reach = &map->blocks[block];
            if (reach->own <= self->low) {
                row->next +=
                    BLOCK_RECORDS * (block && reach->ahead <= self->low ? blocks_ahead(block) : 1);
                continue;
            }
        }
        row->next++;
        row->type = record_type(item, map->types);
        row->bytes = record_bytes(item, row->type);
        if (address + (uint64_t)row->bytes <= self->low) continue;
        if (row->type->room_for && !self->sees_rooms) continue;
        while (row->region[1].start <= address) row->region++;
        row->first = (const char *)address;
        row->elements = item.value;
        if (row->type->is_traversed &&
            (address < self->low || address + (uint64_t)row->bytes > self->high))
            row->elements &= elements_within(self, address, row->type->size);
        row->at = region_place(row->region, address) - self->offset;
        return true;
    }
    return false;
}

FOLDED bool has_open_words(const tile_record *row) {
    return atomic_load_explicit(&row->type->open_words, memory_order_relaxed);
}

/* The distance from a traversed record's start to the first of these elements of it. */
FOLDED int64_t step_to(uint64_t elements) {
    return (int64_t)__builtin_ctzll(elements) * BIT_BYTES;
}

/* The hardware's own prefetcher stops at each page, and knows nothing of the next region. */
FOLDED void prefetch_after(const tile_record *row, const tile *self) {
    const address_map *map = self->map;
    const uint64_t start =
        (uintptr_t)row->first + (uint64_t)max64(-row->at, 0) + TILE_PREFETCH_BYTES;
    if (start < row->region->end) {
        const int64_t bytes = min64(row->bytes, TILE_PREFETCH_BYTES);
        for (int64_t at = 0; at < bytes; at += CACHE_LINE)
            __builtin_prefetch((const char *)start + at, 0, 2);
    } else if (row->next + TILE_PREFETCH_RECORDS < map->records.count) {
        const record later = map->records.items[row->next + TILE_PREFETCH_RECORDS];
        const char *first = (const char *)record_address(later);
        const int64_t last =
            min64(record_bytes(later, record_type(later, map->types)) - 1, TILE_SHORT_BYTES);
        __builtin_prefetch(first);
        __builtin_prefetch(address_plus(first, last / 2));
        __builtin_prefetch(address_plus(first, last));
    }
}

/* ---- Parts of a tile. Each takes bytes that may lie partly or wholly outside it. ---- */

FOLDED bool is_inside(const tile *self, const tile_record *row) {
    return row->at >= 0 && row->at + row->bytes <= self->bytes;
}

/* Cuts a range down to the tile, and returns how much it lost at the front. */
FOLDED int64_t clip(const tile *self, int64_t *at, int64_t *bytes) {
    if (*at >= 0 && *at + *bytes <= self->bytes) return 0;
    const int64_t lost = clamp64(-*at, 0, *bytes);
    *bytes = max64(min64(*at + *bytes, self->bytes) - (*at + lost), 0);
    *at = clamp64(*at + lost, 0, self->bytes);
    return lost;
}

FOLDED void put(const tile *self, char *image, int64_t at, const void *from, int64_t bytes) {
    const char *kept = (const char *)from + clip(self, &at, &bytes);
    if (bytes <= TILE_SHORT_BYTES)
        copy_short(image + at, kept, bytes);
    else
        memcpy(image + at, kept, (size_t)bytes);
}

FOLDED void put_pointer(const tile *self, char *image, int64_t at, uint64_t pointer) {
    if (at >= 0 && at + POINTER_BYTES <= self->bytes) {
        STORE_AS(uint64_t, image + at, pointer);
        return;
    }
    int64_t bytes = POINTER_BYTES;
    const int64_t lost = clip(self, &at, &bytes);
    memcpy(image + at, (const char *)&pointer + lost, (size_t)bytes);
}

FOLDED bool differs(const tile *self, const char *image, int64_t at, const void *from,
                    int64_t bytes) {
    const char *kept = (const char *)from + clip(self, &at, &bytes);
    if (bytes == 8) return LOAD_AS(uint64_t, image + at) != LOAD_AS(uint64_t, kept);
    if (bytes == 4) return LOAD_AS(uint32_t, image + at) != LOAD_AS(uint32_t, kept);
    return memcmp(image + at, kept, (size_t)bytes) != 0;
}

FOLDED void mark(const tile *self, tile_mask *mask, int64_t at, int64_t bytes, bool is_set) {
    clip(self, &at, &bytes);
    for (int64_t count; bytes; at += count, bytes -= count) {
        const uint64_t shift = (uint64_t)at % 64;
        count = min64(bytes, 64 - (int64_t)shift);
        const uint64_t bits = UINT64_MAX >> (64 - count) << shift;
        uint64_t *word = &mask->words[(uint64_t)at / 64];
        *word = is_set ? *word | bits : *word & ~bits;
    }
}

#endif

/* The inner steps of work on a tile: finding its records, and touching the part of each that lies
 * inside it. */
#ifndef GRAPH_CURSOR_H
#define GRAPH_CURSOR_H

#include "base/simd/short.h"
#include "graph/tile.h"

/* Steps through the records that overlap a tile. */
typedef struct cursor {
    int64_t next;
    const extent *extent;
    const kind *kind;
    const char *first;
    uint64_t shape;
    int64_t at, bytes; /* of the record, counted from the tile's start */
} cursor;

FOLDED cursor cursor_start(const tile *self) {
    return (cursor){.next = self->first_record, .extent = self->first_extent};
}

FOLDED bool cursor_next(cursor *row, const tile *self) {
    const map *places = self->map;
    while (row->next < places->record_count) {
        const record item = places->records[row->next];
        const uint64_t address = record_address(item);
        if (address >= self->high) break;
        if (row->next % BLOCK_RECORDS == 0 &&
            places->blocks[row->next / BLOCK_RECORDS].own <= self->low) {
            row->next += BLOCK_RECORDS;
            continue;
        }
        row->next++;
        row->kind = record_kind(item, places->kinds);
        row->bytes = record_bytes(item, row->kind);
        if (address + (uint64_t)row->bytes <= self->low) continue;
        while (row->extent[1].start <= address) row->extent++;
        row->first = (const char *)address;
        row->shape = item.value;
        row->at = extent_place(row->extent, address) - self->offset;
        return true;
    }
    return false;
}

/* The distance from a walked record's start to the first of these elements of it. */
FOLDED int64_t step_to(uint64_t elements) {
    return (int64_t)__builtin_ctzll(elements) * BIT_BYTES;
}

/* The hardware's own prefetcher stops at each page, and knows nothing of the next extent. */
FOLDED void prefetch_after(const cursor *row, const tile *self) {
    enum { AHEAD_BYTES = 2048, AHEAD_RECORDS = 24, SHORT_BYTES = 2 * CACHE_LINE };
    const map *places = self->map;
    const uint64_t start = (uintptr_t)row->first + (uint64_t)max64(-row->at, 0) + AHEAD_BYTES;
    if (start < row->extent->end) {
        const int64_t bytes = min64(row->bytes, AHEAD_BYTES);
        for (int64_t at = 0; at < bytes; at += CACHE_LINE)
            __builtin_prefetch((const char *)start + at, 0, 2);
    } else if (row->next + AHEAD_RECORDS < places->record_count) {
        const record later = places->records[row->next + AHEAD_RECORDS];
        const char *first = (const char *)record_address(later);
        const int64_t last =
            min64(record_bytes(later, record_kind(later, places->kinds)) - 1, SHORT_BYTES);
        __builtin_prefetch(first);
        __builtin_prefetch(address_plus(first, last / 2));
        __builtin_prefetch(address_plus(first, last));
    }
}

/* ---- Parts of a tile. Each takes bytes that may lie partly or wholly outside it. ---- */

FOLDED bool is_inside(const tile *self, const cursor *row) {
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
    enum { SHORT_BYTES = 128 };
    const char *kept = (const char *)from + clip(self, &at, &bytes);
    if (bytes <= SHORT_BYTES)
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

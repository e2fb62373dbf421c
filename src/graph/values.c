/* Which bytes of a tile are values, and writing those to the host. */
#include "base/simd/simd.h"
#include "graph/slots.h"

static void mark_selected(const tile *self, tile_mask *mask, const cursor *row,
                          const selection *only) {
    const kind *own = row->kind;
    selection part = {NULL, 0, own->size};
    if (only->type && own->type == only->type)
        part = *only;
    else if (only->type && !selection_leads_to(only, own))
        return;
    if (own->is_walked) {
        for (uint64_t rest = row->shape; rest; rest &= rest - 1)
            mark(self, mask, row->at + step_to(rest) + part.offset, part.bytes, true);
    } else if (!part.type) {
        mark(self, mask, row->at, row->bytes, true);
    } else {
        const int64_t end = min64(row->at + row->bytes, self->bytes);
        for (int64_t at = row->at < 0 ? row->at % own->size : row->at; at < end; at += own->size)
            mark(self, mask, at + part.offset, part.bytes, true);
    }
}

void tile_mark_values(tile *self, tile_mask *mask, const selection *only) {
    bool has_slots = false;
    memset(mask, 0, sizeof *mask);
    for (cursor row = cursor_start(self); cursor_next(&row, self);) {
        has_slots |= row.kind->is_walked;
        mark_selected(self, mask, &row, only);
    }
    for (cursor row = cursor_start(self); has_slots && cursor_next(&row, self);)
        act_on_record(self, UNMARK_SLOTS, mask, &row);
}

void tile_read_words(tile *self, word_reader *read, void *user) {
    tile_mask mask;
    tile_mark_values(self, &mask, &(selection){0});
    const unsigned char *marks = (const unsigned char *)mask.words;
    for (cursor row = cursor_start(self); cursor_next(&row, self);) {
        const kind *own = row.kind;
        if (!own->is_opaque || own->alignment < POINTER_BYTES) continue;
        /* A row that is not walked is read as one long element. */
        const int64_t size = own->is_walked ? own->size : row.bytes;
        if (!own->is_walked) row.shape = 1;
        for (uint64_t rest = row.shape; rest; rest &= rest - 1) {
            const int64_t start = row.at + step_to(rest), end = min64(start + size, self->bytes);
            for (int64_t at = max64(start, 0); at < end; at += POINTER_BYTES)
                if (marks[at / 8] == UINT8_MAX)
                    read(user, own, (at - start) % own->size,
                         LOAD_AS(uint64_t, row.first + (at - row.at)));
        }
    }
}

void tile_mark_pointers(tile *self, tile_mask *mask) {
    memset(mask, 0, sizeof *mask);
    for (cursor row = cursor_start(self); cursor_next(&row, self);)
        act_on_record(self, MARK_POINTERS, mask, &row);
}

FOLDED void take(const tile *self, char *host, const char *image, int64_t at, int64_t bytes) {
    host += clip(self, &at, &bytes);
    const char *from = image + at;
    if (bytes < 8 || bytes > 16) {
        if (memcmp(host, from, (size_t)bytes) != 0) memcpy(host, from, (size_t)bytes);
    } else if ((LOAD_AS(uint64_t, host) ^ LOAD_AS(uint64_t, from)) |
               (LOAD_AS(uint64_t, host + bytes - 8) ^ LOAD_AS(uint64_t, from + bytes - 8))) {
        copy_both_ends(host, from, bytes, 8);
    }
}

/* One record's pointers may be plain values to another. */
static bool has_overlaps(const tile *self) {
    int64_t reach = INT64_MIN;
    for (cursor row = cursor_start(self); cursor_next(&row, self);) {
        if (row.bytes && row.at < reach) return true;
        reach = max64(reach, row.at + row.bytes);
    }
    return false;
}

static void scatter_records(const tile *shared, const char *image) {
    const tile own = *shared, *self = &own;
    for (cursor row = cursor_start(self); cursor_next(&row, self);) {
        prefetch_after(&row, self);
        if (!row.kind->is_walked) take(self, (char *)row.first, image, row.at, row.bytes);
        for (int i = 0; i < row.kind->value_count; i++) {
            const byte_run run = row.kind->values[i];
            for (uint64_t rest = row.shape; rest; rest &= rest - 1)
                take(self, (char *)row.first + run.offset + step_to(rest), image,
                     row.at + run.offset + step_to(rest), run.bytes);
        }
    }
}

/* The first byte from `at` on whose bit is `is_set`, or `end`. */
FOLDED int64_t find_bit(const tile_mask *mask, int64_t at, int64_t end, bool is_set) {
    for (; at < end; at = (at | 63) + 1) {
        const uint64_t word = mask->words[(uint64_t)at / 64];
        const uint64_t bits = (is_set ? word : ~word) >> (uint64_t)at % 64;
        if (bits) return min64(at + __builtin_ctzll(bits), end);
    }
    return end;
}

static void scatter_marked(const tile *self, const tile_mask *mask, const char *image) {
    enum { AHEAD_BYTES = 2048, AHEAD_EXTENTS = 12 };
    const extent *last = self->map->extents + self->map->extent_count;
    for (const extent *near = self->first_extent;
         (int64_t)near->offset < self->offset + self->bytes; near++) {
        int64_t at = (int64_t)near->offset - self->offset,
                bytes = (int64_t)(near->end - near->start);
        const uint64_t host = near->start - (uint64_t)at;
        clip(self, &at, &bytes);
        if (last - near > AHEAD_EXTENTS) __builtin_prefetch((char *)near[AHEAD_EXTENTS].start, 1);
        const int64_t end = at + bytes, fetch_end = (int64_t)(near->end - host);
        for (int64_t fetched = at, stop; (at = find_bit(mask, at, end, true)) < end; at = stop) {
            stop = find_bit(mask, at, end, false);
            for (fetched = max64(fetched, at); fetched < min64(stop + AHEAD_BYTES, fetch_end);
                 fetched += CACHE_LINE)
                __builtin_prefetch((char *)(host + (uint64_t)fetched), 1, 2);
            take(self, (char *)(host + (uint64_t)at), image, at, stop - at);
        }
    }
}

void tile_scatter(tile *self, const char *image, const selection *only, bool streaming) {
    char *plain = only->type ? NULL : tile_plain_source(self);
    if (plain) {
        if (memcmp(plain, image, (size_t)self->bytes) != 0)
            simd()->copy(plain, image, self->bytes, streaming);
    } else if (only->type || has_overlaps(self)) {
        tile_mask mask;
        tile_mark_values(self, &mask, only);
        scatter_marked(self, &mask, image);
    } else {
        scatter_records(self, image);
    }
}

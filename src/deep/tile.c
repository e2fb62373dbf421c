#include "deep/tile.h"

#include "simd/short.h"
#include "simd/simd.h"

/* ---- The records in a tile ---- */

static const extent *extent_before(const map *places, int64_t offset) {
    const int64_t stride = sizeof(extent) / sizeof(uint64_t);
    return places->extents + last_at_most(&places->extents->offset, stride, places->extent_count,
                                          (uint64_t)offset);
}

static uint64_t host_address(const extent *near, int64_t offset) {
    return near->start + (uint64_t)clamp64(offset - (int64_t)near->offset, 0,
                                           (int64_t)(near->end - near->start));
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
    return (tile){places, base, offset, bytes, low, high, first_record_past(places, low),
                  first,  .hint_bytes = 0};
}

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
        row->shape = item.shape;
        row->at = extent_place(row->extent, address) - self->offset;
        return true;
    }
    return false;
}

/* Runs the statement with `step` as the distance to each element of a walked record. */
#define FOR_EACH_ELEMENT(step, row)                                                                \
    for (uint64_t rest_ = (row).shape, step;                                                       \
         rest_ && (step = (uint64_t)__builtin_ctzll(rest_) * BIT_BYTES, true); rest_ &= rest_ - 1)

/* The hardware's own prefetcher stops at each page, and knows nothing of the next extent. */
FOLDED void prefetch_after(const cursor *row, const tile *self) {
    enum { AHEAD_BYTES = 2048, AHEAD_RECORDS = 12 };
    const map *places = self->map;
    const uint64_t start = (uintptr_t)row->first + (uint64_t)max64(-row->at, 0) + AHEAD_BYTES;
    if (start < row->extent->end) {
        const int64_t bytes = min64(row->bytes, AHEAD_BYTES);
        for (int64_t at = 0; at < bytes; at += CACHE_LINE)
            __builtin_prefetch((const char *)start + at, 0, 2);
    } else if (row->next + AHEAD_RECORDS < places->record_count) {
        __builtin_prefetch((const char *)record_address(places->records[row->next + AHEAD_RECORDS]));
    }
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
        FOR_EACH_ELEMENT(step, row)
            if (address - (uintptr_t)row.first - step <= (uint64_t)row.kind->size) return true;
    }
    return false;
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

/* ---- Slots ---- */

/* 0 for an address outside the image. NULL takes no branch, since leaves come at random. */
FOLDED uint64_t translate(tile *self, uint64_t address) {
    const uint64_t kept = 0 - (uint64_t)(address != 0);
    if (((address - self->hint_start) & kept) >= self->hint_bytes) {
        const extent *near = map_extent_at(self->map, address);
        if (!near) return 0;
        self->hint_start = near->start;
        self->hint_bytes = near->end - near->start;
        self->hint_distance = self->base + near->offset - near->start;
    }
    return (address + self->hint_distance) & kept;
}

/* An end pointer follows its own row, even where the host has another object at that address. */
static uint64_t translate_end(tile *self, const slot *member, const char *element) {
    const uint64_t begin = LOAD_AS(uint64_t, element + member->begin_offset);
    const uint64_t moved = translate(self, begin);
    return moved ? moved + (LOAD_AS(uint64_t, element + member->offset) - begin) : 0;
}

typedef enum slot_action { WRITE_SLOTS, COMPARE_SLOTS, UNMARK_SLOTS, MARK_POINTERS } slot_action;

/* `at` is the slot's place, and `out` is the image or the mask. Returns the offset in the slot of a
 * pointer that is wrong, or -1. */
FOLDED int64_t act_on_pointers(tile *self, slot_action action, void *out, const slot *member,
                               const char *element, int64_t at) {
    const int64_t end = min64(member->bytes, self->bytes - at);
    for (int64_t offset = at < 0 ? -at / POINTER_BYTES * POINTER_BYTES : 0; offset < end;
         offset += POINTER_BYTES) {
        if (action == MARK_POINTERS) {
            mark(self, out, at + offset, 1, true);
            continue;
        }
        const uint64_t address = LOAD_AS(uint64_t, element + member->offset + offset);
        const uint64_t moved = member->role == SLOT_END ? translate_end(self, member, element)
                                                        : translate(self, address);
        if (member->role == SLOT_INTERIOR && address && !moved) return offset;
        if (action == WRITE_SLOTS)
            put_pointer(self, out, at + offset, moved);
        else if (out && differs(self, out, at + offset, &moved, POINTER_BYTES))
            return offset;
    }
    return -1;
}

FOLDED int64_t act_on_slot(tile *self, slot_action action, void *out, const slot *member,
                           const char *element, int64_t at) {
    int64_t bytes = member->bytes;
    if (member->role == SLOT_CONSTANT) {
        const bool compares = action == COMPARE_SLOTS && out;
        return compares && differs(self, out, at, element + member->offset, bytes) ? 0 : -1;
    }
    if (action == UNMARK_SLOTS) {
        mark(self, out, at, bytes, false);
    } else if (member->role != SLOT_HOST_ONLY) {
        return act_on_pointers(self, action, out, member, element, at);
    } else if (action == WRITE_SLOTS) {
        clip(self, &at, &bytes);
        memset((char *)out + at, 0, (size_t)bytes);
    }
    return -1;
}

/* The commonest slot, one pointer, in a record that needs no clipping. False if any is wrong. */
FOLDED bool act_on_links(tile *self, slot_action action, char *image, int64_t offset,
                         const cursor *row) {
    const char *host = row->first + offset;
    char *device = image + row->at + offset;
    uint64_t wrong = 0;
    FOR_EACH_ELEMENT(step, *row) {
        const uint64_t moved = translate(self, LOAD_AS(uint64_t, host + step));
        if (action == WRITE_SLOTS)
            STORE_AS(uint64_t, device + step, moved);
        else
            wrong |= LOAD_AS(uint64_t, device + step) ^ moved;
    }
    return !wrong;
}

FOLDED difference act_on_record(tile *self, slot_action action, void *out, const cursor *row) {
    const kind *own = row->kind;
    for (int i = 0; i < own->slot_count; i++) {
        const slot member = own->slots[i];
        if (action <= COMPARE_SLOTS && out && is_inside(self, row) && member.role == SLOT_POINTERS &&
            member.bytes == POINTER_BYTES && act_on_links(self, action, out, member.offset, row))
            continue;
        FOR_EACH_ELEMENT(step, *row) {
            const int64_t wrong = act_on_slot(self, action, out, &member, row->first + step,
                                              row->at + (int64_t)step + member.offset);
            if (wrong >= 0) return (difference){own, &own->slots[i], row->first + step, wrong};
        }
    }
    return (difference){0};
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

/* ---- Whole tiles. Records may overlap, so slots come after all the plain bytes. ---- */

FOLDED void put_values(const tile *self, char *image, const cursor *row) {
    for (int i = 0; i < row->kind->value_count; i++) {
        const byte_run run = row->kind->values[i];
        const char *host = row->first + run.offset;
        const int64_t at = row->at + run.offset;
        if (is_inside(self, row) && run.bytes >= 8 && run.bytes <= 16)
            FOR_EACH_ELEMENT(step, *row)
                copy_both_ends(image + at + step, host + step, run.bytes, 8);
        else
            FOR_EACH_ELEMENT(step, *row) put(self, image, at + (int64_t)step, host + step, run.bytes);
    }
}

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
    for (cursor row = cursor_start(self); has_slots && cursor_next(&row, self);) {
        const difference stray = act_on_record(self, WRITE_SLOTS, image, &row);
        if (stray.slot) return stray;
    }
    return (difference){0};
}

difference tile_compare(const tile *shared, const char *image) {
    tile own = *shared, *self = &own;
    for (cursor row = cursor_start(self); cursor_next(&row, self);) {
        if (row.kind->is_walked) prefetch_after(&row, self);
        const difference found = compare_record(self, image, &row);
        if (found.slot) return found;
    }
    return (difference){0};
}

difference tile_compare_row(const map *places, uint64_t base, const char *image, const kind *own,
                            const char *first, int64_t count) {
    tile self = {.map = places, .base = base, .bytes = count * own->size};
    return compare_record(&self, image,
                          &(cursor){.kind = own, .first = first, .shape = 1, .bytes = self.bytes});
}

static void mark_selected(const tile *self, tile_mask *mask, const cursor *row,
                          const selection *only) {
    const kind *own = row->kind;
    selection part = {NULL, 0, own->size};
    if (only->type && own->type == only->type)
        part = *only;
    else if (only->type && !selection_leads_to(only, own))
        return;
    if (own->is_walked) {
        FOR_EACH_ELEMENT(step, *row)
            mark(self, mask, row->at + (int64_t)step + part.offset, part.bytes, true);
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
        FOR_EACH_ELEMENT(step, row) {
            const int64_t start = row.at + (int64_t)step, end = min64(start + size, self->bytes);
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
            FOR_EACH_ELEMENT(step, row)
                take(self, (char *)row.first + run.offset + step, image,
                     row.at + run.offset + (int64_t)step, run.bytes);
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
        int64_t at = (int64_t)near->offset - self->offset, bytes = (int64_t)(near->end - near->start);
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

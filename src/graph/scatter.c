/* Which bytes of a tile are values, and writing those to the host. */
#include "graph/tile_slots.h"

/* Marks those bytes of each of the record's elements. */
static void mark_in_elements(const tile *self, tile_mask *mask, const tile_record *row,
                             byte_run run) {
    const int64_t size = row->type->size;
    if (row->type->is_traversed) {
        for (uint64_t rest = row->elements; rest; rest &= rest - 1)
            mark(self, mask, row->at + step_to(rest) + run.offset, run.bytes, true);
    } else if (run.bytes == size) {
        mark(self, mask, row->at, row->bytes, true);
    } else {
        const int64_t end = min64(row->at + row->bytes, self->bytes);
        for (int64_t at = row->at < 0 ? row->at % size : row->at; at < end; at += size)
            mark(self, mask, at + run.offset, run.bytes, true);
    }
}

void tile_unmark_slots(tile *self, tile_mask *mask) {
    for (tile_record row = before_records(self); next_record(&row, self);)
        act_on_record(self, UNMARK_SLOTS, mask, &row);
}

void tile_mark_values(tile *self, tile_mask *mask, const member_choice *choice) {
    bool has_slots = false;
    mask_clear(mask, self->bytes);
    for (tile_record row = before_records(self); next_record(&row, self);) {
        has_slots |= row.type->is_traversed;
        self->has_open_words |= has_open_words(&row);
        if (!choice || choice->is_whole[row.type->number])
            mark_in_elements(self, mask, &row, (byte_run){0, row.type->size});
        for (int i = 0; choice && i < choice->count; i++)
            if (row.type == choice->members[i].type)
                mark_in_elements(self, mask, &row, choice->members[i].run);
    }
    if (has_slots) tile_unmark_slots(self, mask);
}

void tile_mark_objects(const tile *self, tile_mask *mask) {
    mask_clear(mask, self->bytes);
    for (tile_record row = before_records(self); next_record(&row, self);)
        mark_in_elements(self, mask, &row, (byte_run){0, row.type->size});
}

void tile_mark_slots(const tile *self, tile_mask *mask, unsigned roles) {
    mask_clear(mask, self->bytes);
    for (tile_record row = before_records(self); next_record(&row, self);) {
        const row_type *own = row.type;
        if (roles >> SLOT_CONSTANT & 1) {
            if (own->is_constant) mark(self, mask, row.at, row.bytes, true);
            mark(self, mask, row.at + row.bytes - own->size + own->marker.offset, own->marker.bytes,
                 true);
        }
        for (const slot *each = own->slots; each && each < own->slots + own->slot_count; each++)
            if (roles >> each->role & 1)
                mark_in_elements(self, mask, &row, (byte_run){each->offset, each->bytes});
    }
}

void tile_mark_pointers(const tile *shared, tile_mask *mask) {
    tile own = *shared, *self = &own;
    mask_clear(mask, self->bytes);
    for (tile_record row = before_records(self); next_record(&row, self);)
        act_on_record(self, MARK_POINTERS, mask, &row);
}

/* Writes only if the bytes differ, since they may be a literal in read-only memory. */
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

bool tile_has_overlaps(tile *self) {
    int64_t reach = INT64_MIN;
    bool has_words = false;
    for (tile_record row = before_records(self); next_record(&row, self);) {
        if (row.bytes && row.at < reach) return true;
        reach = max64(reach, row.at + row.bytes);
        has_words |= has_open_words(&row);
    }
    self->has_open_words = has_words;
    return false;
}

static void take_buffers(const tile *self, const char *image, const tile_record *row) {
    for (const slot *each = row->type->slots; each < row->type->slots + row->type->slot_count;
         each++)
        for (uint64_t rest = row->elements; each->role == SLOT_BUFFER && rest; rest &= rest - 1) {
            char *element = (char *)row->first + step_to(rest);
            if (slot_holds_row(each, element))
                take(self, element + each->offset, image, row->at + step_to(rest) + each->offset,
                     each->bytes);
        }
}

void tile_scatter(const tile *shared, const char *image) {
    const tile own = *shared, *self = &own;
    for (tile_record row = before_records(self); next_record(&row, self);) {
        prefetch_after(&row, self);
        if (!row.type->is_traversed) take(self, (char *)row.first, image, row.at, row.bytes);
        if (row.type->has_buffers) take_buffers(self, image, &row);
        for (int i = 0; i < row.type->value_count; i++) {
            const byte_run run = row.type->values[i];
            for (uint64_t rest = row.elements; rest; rest &= rest - 1)
                take(self, (char *)row.first + run.offset + step_to(rest), image,
                     row.at + run.offset + step_to(rest), run.bytes);
        }
    }
}

void tile_scatter_marked(const tile *self, const char *image, const tile_mask *mask) {
    const region *last = self->map->regions + self->map->region_count;
    for (const region *near = self->first_region;
         (int64_t)near->offset < self->offset + self->bytes; near++) {
        int64_t at = (int64_t)near->offset - self->offset,
                bytes = (int64_t)(near->end - near->start);
        const uint64_t host = near->start - (uint64_t)at;
        clip(self, &at, &bytes);
        if (last - near > TILE_PREFETCH_REGIONS)
            __builtin_prefetch((char *)near[TILE_PREFETCH_REGIONS].start, 1);
        const int64_t end = at + bytes, fetch_end = (int64_t)(near->end - host);
        for (int64_t fetched = at, stop; (at = mask_find(mask, at, end, true)) < end; at = stop) {
            stop = mask_find(mask, at, end, false);
            for (fetched = max64(fetched, at);
                 fetched < min64(stop + TILE_PREFETCH_BYTES, fetch_end); fetched += CACHE_LINE)
                __builtin_prefetch((char *)(host + (uint64_t)fetched), 1, 2);
            take(self, (char *)(host + (uint64_t)at), image, at, stop - at);
        }
    }
}

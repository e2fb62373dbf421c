#include "graph/holding.h"

#include "graph/tile_records.h"

/* A tile that serves only to list the records between two host addresses. */
static tile tile_between(const address_map *map, const region *near, uint64_t low, uint64_t high) {
    return (tile){.map = map,
                  .low = low,
                  .high = high,
                  .record_number = map_first_record_past(map, low),
                  .first_region = near};
}

bool map_covers(const address_map *map, uint64_t address) {
    const region *near = map_region_at(map, address);
    if (!near) return false;
    tile around = tile_between(map, near, address - 1, address + 1);
    around.sees_rooms = true;
    for (tile_record row = before_records(&around); next_record(&row, &around);)
        if (!row.type->is_traversed || row.elements) return true;
    return false;
}

/* These take the address up to which a row is known to be held, and move it past a record. */

static uint64_t past_bytes(const tile_record *row, uint64_t held) {
    const uint64_t first = (uintptr_t)row->first;
    if (!row->type->is_traversed)
        return first <= held && first + row->bytes > held ? first + row->bytes : held;
    for (uint64_t rest = row->elements; rest && first + step_to(rest) <= held; rest &= rest - 1)
        held = (uint64_t)max64((int64_t)held, (int64_t)first + step_to(rest) + row->type->size);
    return held;
}

/* An element of the room's own type must lie in step. Any other is part of one. */
static uint64_t past_room(const tile_record *row, const row_type *type, uint64_t held) {
    const int64_t into = (int64_t)(held - (uintptr_t)row->first), size = row->type->size;
    if (into < 0 || into >= row->bytes) return held;
    if (row->type->room_for->kin == type->kin) return into % size ? held : held + row->bytes - into;
    return held + (size - into % size) / type->size * type->size;
}

static uint64_t past_elements(const tile_record *row, const row_type *type, uint64_t held) {
    if (row->type->room_for) return past_room(row, type, held);
    if (row->type->kin != type->kin) return held;
    for (uint64_t into; (into = held - (uintptr_t)row->first) < CARD_BYTES; held += type->size)
        if (into % BIT_BYTES || !(row->elements >> into / BIT_BYTES & 1)) break;
    return held;
}

bool map_holds(const address_map *map, const row_type *type, uint64_t first, int64_t count,
               bool counts_rooms) {
    const uint64_t end = first + (uint64_t)size_product(count, type->size);
    const region *near = map_region_at(map, first);
    if (!near || end > near->end) return false;
    tile around = tile_between(map, near, first, end);
    around.sees_rooms = counts_rooms;
    uint64_t held = first;
    for (tile_record row = before_records(&around); held < end && next_record(&row, &around);)
        held = type->is_traversed ? past_elements(&row, type, held) : past_bytes(&row, held);
    return held >= end;
}

typedef struct holding_check {
    const address_map *map;
    const record *items;
    int type_count;
    atomic_bool has_stray;
} holding_check;

/* Mostly the map has the very same record, or a wider one, at the first place that it could be. */
static bool is_within(record wanted, record own, const schema *types) {
    const row_type *type = record_type(wanted, types), *own_type = record_type(own, types);
    const uint64_t into = record_address(wanted) - record_address(own);
    if (type->kin != own_type->kin || into >= (uint64_t)record_bytes(own, own_type)) return false;
    if (!type->is_traversed) return into + wanted.value <= own.value;
    return into < CARD_BYTES && into % BIT_BYTES == 0 &&
           !(wanted.value & ~(own.value >> into / BIT_BYTES));
}

static bool holds_each_element(const address_map *map, record item) {
    const row_type *type = record_type(item, map->types);
    const uint64_t first = record_address(item);
    if (!type->is_traversed)
        return map_holds(map, schema_type(map->types, 0), first, (int64_t)item.value, true);
    for (uint64_t rest = item.value; rest; rest &= rest - 1)
        if (!map_holds(map, type, first + (uint64_t)step_to(rest), 1, true)) return false;
    const region *near = map_region_at(map, first);
    return first + (uint64_t)record_bytes(item, type) <= near->end;
}

/* The last record from `known` on that starts at or before `item`, by ever longer steps. */
static int64_t gallop(record_list all, int64_t known, record item) {
    const uint64_t key = item.key | UINT16_MAX;
    int64_t step = 1;
    for (; known + step < all.count && all.items[known + step].key <= key; step *= 4) known += step;
    return known + last_at_most(&all.items[known].key, sizeof(record) / sizeof(uint64_t),
                                min64(step, all.count - known), key);
}

bool map_holds_record(const address_map *map, int64_t *hint, record item) {
    if (map->records.count) {
        *hint = gallop(map->records, *hint, item);
        if (is_within(item, map->records.items[*hint], map->types)) return true;
    }
    return holds_each_element(map, item);
}

static void check_records(void *user, int64_t first, int64_t last) {
    holding_check *self = user;
    int64_t hint = 0;
    for (const record *item = self->items + first; item < self->items + last; item++) {
        if (!item->value) continue;
        if ((uint16_t)item->key < self->type_count && map_holds_record(self->map, &hint, *item))
            continue;
        self->has_stray = true;
        return;
    }
}

bool map_holds_all(const address_map *map, record_list records, int type_count,
                   const workers *pool) {
    holding_check job = {map, records.items, type_count, false};
    workers_for(pool, records.count, SHARE_LOOKUPS, check_records, &job);
    return !job.has_stray;
}

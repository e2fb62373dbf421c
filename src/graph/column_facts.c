/* What the live map says of a member that might move as a column. */
#include "graph/column.h"

#include "graph/tile_records.h"

typedef struct column_facts {
    struct column_facts *next;
    const address_map *map;
    selected_member member;
    _Atomic int64_t structs;
    atomic_bool meets_structure; /* in some struct, it is part of a slot or a marker */
} column_facts;

static bool meets_slot(byte_run member, const slot *other) {
    return member.offset < other->offset + other->bytes &&
           other->offset < member.offset + member.bytes;
}

static bool meets_own_structure(selected_member member) {
    const row_type *type = member.type;
    for (int i = 0; i < type->slot_count; i++)
        if (meets_slot(member.run, &type->slots[i])) return true;
    return type->is_constant || meets_slot(member.run, &type->marker);
}

/* Whether the member of the struct that starts at `at` has a byte that `marks` has. */
static bool is_marked(const tile *part, const tile_mask *marks, byte_run member, int64_t at) {
    int64_t first = at + member.offset, bytes = member.bytes;
    clip(part, &first, &bytes);
    return mask_find(marks, first, first + bytes, true) < first + bytes;
}

static bool meets_other_structure(const tile *part, selected_member member) {
    const row_type *type = member.type;
    tile_mask slots;
    tile_mark_slots(part, &slots, ALL_SLOTS);
    for (tile_record row = before_records(part); next_record(&row, part);) {
        if (row.type != type) continue;
        for (uint64_t rest = type->is_traversed ? row.elements : 0; rest; rest &= rest - 1)
            if (is_marked(part, &slots, member.run, row.at + step_to(rest))) return true;
        const int64_t end = type->is_traversed ? INT64_MIN : min64(row.at + row.bytes, part->bytes);
        for (int64_t at = row.at < 0 ? row.at % type->size : row.at; at < end; at += type->size)
            if (is_marked(part, &slots, member.run, at)) return true;
    }
    return false;
}

/* The record's structs that start in the tile. Plain rows may share theirs with an earlier one, the
 * furthest of which ends at `reach`. */
static int64_t new_structs(const tile *part, const tile_record *row, int64_t reach) {
    const int64_t size = row->type->size;
    int64_t before = max64(-row->at, 0);
    if (row->type->is_traversed) {
        /* __builtin_popcountll would make the library depend on libgcc_s. */
        int64_t structs = 0;
        for (uint64_t rest = row->elements; rest; rest &= rest - 1)
            structs += step_to(rest) >= before;
        return structs;
    }
    if (reach > row->at && (reach - row->at) % size == 0) before = max64(before, reach - row->at);
    const int64_t end = min64(row->bytes, part->bytes - row->at);
    return max64(divide_up(end, size) - divide_up(before, size), 0);
}

/* Returns the structs that start in the tile, or -1 if the member meets structure there. Masks are
 * made only where the structs overlap a record that has structure. Structs that overlap each other
 * need none: no runs can hold as many as are counted here. */
static int64_t count_in_tile(const tile *part, selected_member member) {
    int64_t structs = 0, own_reach = INT64_MIN, structure_reach = INT64_MIN;
    bool overlaps = false;
    for (tile_record row = before_records(part); next_record(&row, part);) {
        const bool is_own = row.type == member.type;
        overlaps |= is_own && row.at < structure_reach;
        if (row.type->has_structure || row.type->slot_count) {
            overlaps |= row.at < own_reach;
            structure_reach = max64(structure_reach, row.at + row.bytes);
        }
        if (!is_own) continue;
        structs += new_structs(part, &row, own_reach);
        own_reach = max64(own_reach, row.at + row.bytes);
    }
    return overlaps && meets_other_structure(part, member) ? -1 : structs;
}

static void count_in_share(void *user, int64_t first, int64_t last) {
    column_facts *self = user;
    const address_map *map = self->map;
    const selected_member member = self->member;
    int64_t structs = 0;
    for (int64_t at = first; at < last; at += TILE_BYTES) {
        const tile part = tile_open(map, 0, NULL, at, min64(TILE_BYTES, last - at));
        const int64_t own = count_in_tile(&part, member);
        if (own < 0) self->meets_structure = true;
        structs += own;
    }
    self->structs += structs;
}

ferry_status column_length(int64_t *structs, ferry_deep *copy, selected_member member,
                           const workers *pool) {
    column_facts *facts = copy->columns;
    while (facts && memcmp(&facts->member, &member, sizeof member) != 0) facts = facts->next;
    if (!facts) {
        if (!(facts = heap_allocate(&copy->heap, sizeof *facts))) return FAIL_BOOKKEEPING();
        *facts = (column_facts){copy->columns, copy->live, member, 0, meets_own_structure(member)};
        if (!facts->meets_structure)
            workers_for(pool, copy->live->bytes, SHARE_TILE_BYTES, count_in_share, facts);
        copy->columns = facts;
    }
    *structs = facts->meets_structure ? 0 : facts->structs;
    return FERRY_OK;
}

void column_facts_free(ferry_deep *copy) {
    for (column_facts *each = copy->columns, *next; each; each = next) {
        next = each->next;
        heap_free(&copy->heap, each);
    }
    copy->columns = NULL;
}

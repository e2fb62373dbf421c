/* An owner, such as a vector, keeps more on the host than the device has: a capacity, or a count of
 * owners. So the host's own bytes move with it, from the place that had its row to the one that has
 * it now. */
#include "graph/relink.h"

typedef struct moved_owner {
    const row_type *type;
    const owner *member;
    char *element;
    uint64_t old_row, new_row, new_bytes;
    char bytes[MOST_OWNER_BYTES]; /* the host's, from before the move */
    const struct moved_owner *source;
} moved_owner;

static bool has_moved(link_reader *reader, const owner *member, const char *host,
                      const char *twin) {
    const slot *whole = &member->whole;
    const uint64_t row = translate(&reader->part, LOAD_AS(uint64_t, host + whole->row.offset));
    if (row != LOAD_AS(uint64_t, twin + whole->row.offset)) return true;
    return member->capacity_offset && translate_with_row(&reader->part, whole, host) !=
                                          LOAD_AS(uint64_t, twin + whole->end_offset);
}

static void note_move(moved_owner *move, link_reader *reader, const char *twin) {
    const slot *whole = &move->member->whole;
    const uint64_t row = LOAD_AS(uint64_t, twin + whole->row.offset);
    move->old_row = LOAD_AS(uint64_t, move->element + whole->row.offset);
    move->new_row = link_to_host(reader, row, 0);
    if (move->member->capacity_offset)
        move->new_bytes = LOAD_AS(uint64_t, twin + whole->end_offset) - row;
    memcpy(move->bytes, move->element + whole->offset, (size_t)whole->bytes);
}

static int64_t list_moves(void *items, const void *user, int64_t first, int64_t last) {
    const relinking *self = user;
    link_reader reader = link_reader_of(self);
    moved_owner *moves = items;
    int64_t count = 0;
    for (int64_t i = first; i < last; i++) {
        const record item = self->map->records.items[i];
        const row_type *type = record_type(item, self->map->types);
        if (!type->owner_count || (self->has_changed && !self->has_changed[i])) continue;
        for (uint64_t rest = item.value; rest; rest &= rest - 1) {
            char *host = (char *)record_address(item) + step_to(rest);
            const char *twin = link_twin(&reader, (uintptr_t)host);
            for (const owner *each = type->owners; each < type->owners + type->owner_count;
                 each++) {
                if (!has_moved(&reader, each, host, twin)) continue;
                if (moves)
                    moves[count] = (moved_owner){.type = type, .member = each, .element = host};
                if (moves) note_move(&moves[count], &reader, twin);
                count++;
            }
        }
    }
    return count;
}

/* Owners of one size, whose rows are kin, can take each other's place. */
static uint64_t key_of(const moved_owner *move, uint64_t row) {
    return record_key(row, move->member->target->kin << 2 | (int)(move->member->whole.bytes / 8));
}

static uint64_t old_word(const moved_owner *move, int64_t offset) {
    return LOAD_AS(uint64_t, move->bytes + (offset - move->member->whole.offset));
}

/* No constructor or destructor runs, so only plain values can join or leave a vector. */
static bool fits_source(const moved_owner *move) {
    const moved_owner *source = move->source;
    const owner *member = source->member;
    if (!member->capacity_offset) return true;
    const uint64_t end = source->old_row + move->new_bytes;
    return member->target->is_traversed ? end == old_word(source, member->whole.end_offset)
                                        : end <= old_word(source, member->capacity_offset);
}

/* `sorted` has the moves by their old rows, and then by their new ones. */
static ferry_status pair_moves(const relinking *self, const sort_item *sorted) {
    const sort_item *by_old = sorted, *by_new = sorted + self->move_count;
    for (int64_t i = 0; i < self->move_count; i++) {
        moved_owner *move = &self->moves[by_new[i].value];
        move->source = &self->moves[by_old[i].value];
        if (by_old[i].key == by_new[i].key && fits_source(move)) continue;
        /* The lower key is the one with no partner. */
        const moved_owner *wrong = by_old[i].key < by_new[i].key ? move->source : move;
        return copy_refuse_slot(
            self->copy, self->work, self->graph,
            (difference){wrong->type, &wrong->member->whole, wrong->element, 0},
            "owns its memory, so kernels may only swap it with another, or drop plain values from "
            "its end");
    }
    return FERRY_OK;
}

static ferry_status sort_and_pair(const relinking *self, sort_item *room) {
    const int64_t count = self->move_count;
    sort_item *keys = room + 2 * count;
    for (int64_t side = 0; side < 2; side++) {
        for (int64_t i = 0; i < count; i++) {
            const moved_owner *move = &self->moves[i];
            keys[i] = (sort_item){key_of(move, side ? move->new_row : move->old_row), (uint64_t)i};
        }
        TRY(sort_array(room + side * count, keys, count, self->work->context->workers));
    }
    return pair_moves(self, room);
}

ferry_status relink_plan_owners(relinking *self) {
    if (!self->copy->types.has_owners) return FERRY_OK;
    void *moves = NULL;
    const ferry_status listed = heap_collect(
        &self->heap, &moves, &self->move_count,
        (collect_job){list_moves, self, self->map->records.count, SHARE_CARDS, sizeof(moved_owner)},
        self->work->context->workers);
    self->moves = moves;
    TRY(listed);
    sort_item *room = heap_allocate(&self->heap, 3 * self->move_count * (int64_t)sizeof *room);
    if (!room) return FAIL_BOOKKEEPING();
    const ferry_status status = sort_and_pair(self, room);
    heap_free(&self->heap, room);
    return status;
}

static void move_owners(void *moves, int64_t first, int64_t last) {
    for (int64_t i = first; i < last; i++) {
        const moved_owner *move = (const moved_owner *)moves + i;
        const slot *whole = &move->member->whole;
        memcpy(move->element + whole->offset, move->source->bytes, (size_t)whole->bytes);
        if (move->member->capacity_offset)
            STORE_AS(uint64_t, move->element + whole->end_offset, move->new_row + move->new_bytes);
    }
}

void relink_move_owners(const relinking *self) {
    workers_for(self->work->context->workers, self->move_count, SHARE_RECORDS, move_owners,
                self->moves);
}

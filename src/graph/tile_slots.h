/* The one loop over a record's slots. Each caller names its action, and the rest folds away. */
#ifndef GRAPH_TILE_SLOTS_H
#define GRAPH_TILE_SLOTS_H

#include "graph/tile_records.h"

/* The device's address, or 0 for one outside the image. NULL is handled by a mask, because a branch
 * on it would be mispredicted at every other node of a tree. */
FOLDED uint64_t translate(tile *self, uint64_t address) {
    const uint64_t kept = 0 - (uint64_t)(address != 0);
    if (((address - self->hint_start) & kept) >= self->hint_bytes) {
        const region *near = map_region_at(self->map, address);
        if (!near) return 0;
        self->hint_start = near->start;
        self->hint_bytes = near->end - near->start;
        self->hint_distance = self->base + near->offset - near->start;
    }
    return (address + self->hint_distance) & kept;
}

/* A slot from SLOT_BASE on moves with its row, whatever else the host has where it points. */
static inline uint64_t translate_with_row(tile *self, const slot *member, const char *element) {
    const uint64_t base = (uintptr_t)row_pointer_read(&member->row, element, self->user);
    const uint64_t first = base + (uint64_t)member->row.start_bytes;
    const uint64_t moved = base ? translate(self, first) : 0;
    const uint64_t address =
        member->role == SLOT_BASE ? base : LOAD_AS(uint64_t, element + member->end_offset);
    return moved ? moved + (address - first) : 0;
}

/* What the device should have for the pointer at `offset` in a slot. */
FOLDED uint64_t translate_slot(tile *self, const slot *member, const char *element,
                               int64_t offset) {
    return member->role >= SLOT_BASE
               ? translate_with_row(self, member, element)
               : translate(self, LOAD_AS(uint64_t, element + member->offset + offset));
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
        const uint64_t moved = translate_slot(self, member, element, offset);
        if (member->role == SLOT_INTERIOR && !moved && LOAD_AS(uint64_t, element + member->offset))
            return offset;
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
        /* An element with no marks may be none of the selection's, and must not be read. */
        clip(self, &at, &bytes);
        if (member->role != SLOT_BUFFER ||
            (mask_find(out, at, at + bytes, true) < at + bytes && !slot_holds_row(member, element)))
            mark(self, out, at, bytes, false);
    } else if (member->role < SLOT_BUFFER) {
        if (action != COMPARE_SLOTS || member->role != SLOT_CAPACITY)
            return act_on_pointers(self, action, out, member, element, at);
    } else if (action == WRITE_SLOTS && member->role == SLOT_BUFFER) {
        put(self, out, at, element + member->offset, bytes);
    } else if (action == WRITE_SLOTS) {
        clip(self, &at, &bytes);
        memset((char *)out + at, 0, (size_t)bytes);
    }
    return -1;
}

/* Pointers that lead out of their own region, and wait to be translated together. */
typedef struct far_links {
    int count;
    bool any_differs;
    uint64_t addresses[TRANSLATED_TOGETHER];
    char *places[TRANSLATED_TOGETHER]; /* in the image */
} far_links;

/* Returns the bits that differ. */
FOLDED uint64_t act_on_link(slot_action action, char *place, uint64_t moved) {
    if (action != WRITE_SLOTS) return LOAD_AS(uint64_t, place) ^ moved;
    STORE_AS(uint64_t, place, moved);
    return 0;
}

FOLDED void act_on_far_links(const tile *self, slot_action action) {
    far_links *links = self->waiting;
    map_translate(self->map, self->base, links->addresses, links->count);
    uint64_t wrong = 0;
    for (int i = 0, count = links->count; i < count; i++)
        wrong |= act_on_link(action, links->places[i], links->addresses[i]);
    links->any_differs |= wrong != 0;
    links->count = 0;
}

/* Treats a pointer as if it led into its own region, and if it does not, has it done again with the
 * next batch. Near, far and NULL pointers come at random, so this avoids branching on them. */
FOLDED uint64_t act_or_wait(const tile *self, slot_action action, const region *own, char *place,
                            uint64_t address) {
    far_links *links = self->waiting;
    const uint64_t kept = 0 - (uint64_t)(address != 0);
    const bool is_far = ((address - own->start) & kept) >= own->end - own->start;
    const uint64_t wrong =
        act_on_link(action, place, (self->base + (uint64_t)region_place(own, address)) & kept);
    links->addresses[links->count] = address;
    links->places[links->count] = place;
    if ((links->count += is_far) == TRANSLATED_TOGETHER) act_on_far_links(self, action);
    return wrong & ((uint64_t)is_far - 1);
}

/* The commonest slot, one pointer, in a record that needs no clipping. False if any is wrong. */
FOLDED bool act_on_links(tile *self, slot_action action, char *image, int64_t offset,
                         const tile_record *row) {
    const char *host = row->first + offset;
    char *twin = image + row->at + offset;
    uint64_t wrong = 0;
    if (self->waiting)
        for (uint64_t rest = row->elements; rest; rest &= rest - 1)
            wrong |= act_or_wait(self, action, row->region, twin + step_to(rest),
                                 LOAD_AS(uint64_t, host + step_to(rest)));
    else
        for (uint64_t rest = row->elements; rest; rest &= rest - 1)
            wrong |= act_on_link(action, twin + step_to(rest),
                                 translate(self, LOAD_AS(uint64_t, host + step_to(rest))));
    return !wrong;
}

/* The same for the end or the capacity of a container. */
FOLDED bool act_on_ends(tile *self, slot_action action, char *image, const slot *member,
                        const tile_record *row) {
    if (action == COMPARE_SLOTS && member->role == SLOT_CAPACITY) return true;
    const char *start = row->first + member->row.offset, *end = row->first + member->end_offset;
    char *twin = image + row->at + member->offset;
    uint64_t wrong = 0;
    for (uint64_t rest = row->elements; rest; rest &= rest - 1) {
        const uint64_t first = LOAD_AS(uint64_t, start + step_to(rest)),
                       moved = translate(self, first);
        wrong |= act_on_link(action, twin + step_to(rest),
                             moved ? moved + (LOAD_AS(uint64_t, end + step_to(rest)) - first) : 0);
    }
    return !wrong;
}

/* False if the slot is of another kind, or if any is wrong. */
FOLDED bool act_on_common_slot(tile *self, slot_action action, char *image, const slot *member,
                               const tile_record *row) {
    if (member->role == SLOT_POINTERS && member->bytes == POINTER_BYTES)
        return act_on_links(self, action, image, member->offset, row);
    if (member->role == SLOT_END || member->role == SLOT_CAPACITY)
        return !member->row.follow && !member->row.start_bytes &&
               act_on_ends(self, action, image, member, row);
    return action == WRITE_SLOTS ? member->role == SLOT_CONSTANT
                                 : member->role == SLOT_BUFFER || member->role == SLOT_HOST_ONLY;
}

FOLDED difference act_on_record(tile *self, slot_action action, void *out, const tile_record *row) {
    const row_type *own = row->type;
    for (int i = 0; i < own->slot_count; i++) {
        const slot *member = &own->slots[i];
        if (action <= COMPARE_SLOTS && out && is_inside(self, row) &&
            act_on_common_slot(self, action, out, member, row))
            continue;
        for (uint64_t rest = row->elements; rest; rest &= rest - 1) {
            const int64_t wrong = act_on_slot(self, action, out, member, row->first + step_to(rest),
                                              row->at + step_to(rest) + member->offset);
            if (wrong >= 0) return (difference){own, member, row->first + step_to(rest), wrong};
        }
    }
    return (difference){0};
}

#endif

/* How a visitor learns whether it is the one to read an element or a row: the first to claim it in
 * the visited table wins. */
#ifndef GRAPH_CLAIM_H
#define GRAPH_CLAIM_H

#include "graph/visitor.h"

typedef enum claim { CLAIM_WON, CLAIM_LOST, CLAIM_BLOCKED } claim;

/* NULL if the table must grow first. */
static inline visited_entry *find_entry(visitor *self, uint64_t key) {
    visited_entry *entry = visited_find(&self->shared->table, key, &self->quota);
    if (!entry) self->is_blocked = true;
    return entry;
}

static inline void publish_claims(visitor *self) {
    if (self->unpublished &&
        atomic_fetch_or(&self->entry->value, self->unpublished) & self->unpublished)
        self->found.has_repeats = true;
    self->unpublished = 0;
}

/* Claims some elements of one card, and sets `*lost` to the bits of those that were met before. It
 * is won only if there are none. `guess` may be the card's entry, or any other, or NULL. */
FOLDED claim claim_in_card(visitor *self, traversal_mode mode, uint64_t key, uint64_t bits,
                           visited_entry *guess, uint64_t *lost) {
    *lost = 0;
    if (mode == TRAVERSE_TREE) return CLAIM_WON;
    visited_entry *entry = guess;
    if (!entry || atomic_load_explicit(&entry->key, memory_order_relaxed) != key)
        entry = find_entry(self, key);
    if (!entry) return CLAIM_BLOCKED;
    if (mode == TRAVERSE_SHARED) {
        *lost = atomic_fetch_or_explicit(&entry->value, bits, memory_order_relaxed) & bits;
    } else {
        if (entry != self->entry) publish_claims(self);
        *lost = self->unpublished & bits;
        self->unpublished |= bits;
    }
    self->entry = entry;
    return *lost ? CLAIM_LOST : CLAIM_WON;
}

FOLDED claim claim_element(visitor *self, traversal_mode mode, const char *first,
                           const row_type *type, visited_entry *guess) {
    uint64_t lost;
    return claim_in_card(self, mode, card_key((uintptr_t)first, type->number),
                         card_bit((uintptr_t)first), guess, &lost);
}

/* Whether this visitor met the element a moment ago. */
FOLDED bool is_recent(visitor *self, const char *first, const row_type *type) {
    const uint64_t key = record_key((uintptr_t)first, type->number);
    uint64_t *place = &self->recent[(uintptr_t)first / 16 % RECENT_ELEMENTS];
    if (*place == key) return self->found.has_repeats = true;
    *place = key;
    return false;
}

/* Claims `count` elements as a whole. It is lost only to the very same row, and for a table only if
 * the rows below it have the same lengths. */
static inline claim claim_row(visitor *self, const pending_row *row, int64_t count) {
    if (self->mode == TRAVERSE_TREE) return CLAIM_WON;
    row_name name = {0};
    row_name_add(&name, record_key((uintptr_t)row->first, row->type->number));
    row_name_add(&name, (uint64_t)count);
    if (row->type->needs_holder) name_lengths(&name, row);
    visited_entry *entry = find_entry(self, name.key | VISITED_ROW);
    if (!entry) return CLAIM_BLOCKED;
    return atomic_exchange(&entry->value, name.check | 1) == (name.check | 1) ? CLAIM_LOST
                                                                              : CLAIM_WON;
}

#endif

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

/* `guess` may be the element's entry, or any other, or NULL. */
FOLDED claim claim_element(visitor *self, traversal_mode mode, const char *first,
                           const row_type *type, visited_entry *guess) {
    if (mode == TRAVERSE_TREE) return CLAIM_WON;
    const uint64_t key = card_key((uintptr_t)first, type->number);
    const uint64_t bit = card_bit((uintptr_t)first);
    visited_entry *entry = guess;
    if (!entry || atomic_load_explicit(&entry->key, memory_order_relaxed) != key)
        entry = find_entry(self, key);
    if (!entry) return CLAIM_BLOCKED;
    if (mode == TRAVERSE_SHARED) {
        self->entry = entry;
        return atomic_fetch_or_explicit(&entry->value, bit, memory_order_relaxed) & bit ? CLAIM_LOST
                                                                                        : CLAIM_WON;
    }
    if (entry != self->entry) publish_claims(self);
    const bool is_repeat = self->unpublished & bit;
    self->entry = entry;
    self->unpublished |= bit;
    return is_repeat ? CLAIM_LOST : CLAIM_WON;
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

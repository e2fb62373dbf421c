/* How a lane learns whether an element is its own to read. */
#ifndef GRAPH_CLAIM_H
#define GRAPH_CLAIM_H

#include "graph/lane.h"

/* A row this long is remembered whole, so that meeting it again costs one look-up. */
enum { LONG_ROW = 16 };

typedef enum claim { CLAIM_WON, CLAIM_LOST, CLAIM_BLOCKED } claim;

static inline void tell_table(lane *self) {
    if (self->untold && atomic_fetch_or(&self->entry->bits, self->untold) & self->untold)
        self->found.has_repeats = true;
    self->untold = 0;
}

/* `guess` may be the element's entry, or any other, or NULL. */
FOLDED claim claim_element(lane *self, walk_mode mode, const char *first, const kind *own,
                           visit *guess) {
    if (mode == WALK_TREE) return CLAIM_WON;
    const uint64_t key = visited_key((uintptr_t)first, own->number);
    const uint64_t bit = visited_bit((uintptr_t)first);
    visit *entry = guess;
    if (!entry || atomic_load_explicit(&entry->key, memory_order_relaxed) != key)
        entry = visited_find(&self->walk->table, key, &self->quota);
    if (!entry) {
        self->is_blocked = true;
        return CLAIM_BLOCKED;
    }
    if (mode == WALK_SHARED) {
        self->entry = entry;
        return atomic_fetch_or_explicit(&entry->bits, bit, memory_order_relaxed) & bit ? CLAIM_LOST
                                                                                       : CLAIM_WON;
    }
    if (entry != self->entry) tell_table(self);
    const bool is_repeat = self->untold & bit;
    self->entry = entry;
    self->untold |= bit;
    return is_repeat ? CLAIM_LOST : CLAIM_WON;
}

/* False if this lane has met the element a moment ago. */
FOLDED bool is_news(lane *self, const char *first, const kind *own) {
    const uint64_t key = record_key((uintptr_t)first, own->number);
    uint64_t *place = &self->lately_met[(uintptr_t)first / 16 % LATELY_MET];
    if (*place == key) {
        self->found.has_repeats = true;
        return false;
    }
    *place = key;
    return true;
}

/* Takes off the front of a long row what another pointer has led to already. */
static inline void trim_row(lane *self, task *row) {
    if (self->mode == WALK_TREE || row->count < LONG_ROW || row->kind->needs_holder) return;
    const uint64_t key = record_key((uintptr_t)row->first, row->kind->number | VISITED_ROW);
    visit *entry = visited_find(&self->walk->table, key, &self->quota);
    if (!entry) return;
    uint64_t met = entry->bits;
    while (met < (uint64_t)row->count &&
           !atomic_compare_exchange_weak(&entry->bits, &met, (uint64_t)row->count))
        continue;
    const int64_t trimmed = min64((int64_t)met, row->count);
    self->found.has_repeats |= trimmed > 0;
    row->first += trimmed * row->kind->size;
    row->count -= trimmed;
}

#endif

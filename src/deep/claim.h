/* How a lane learns whether an element is its own to read. */
#ifndef DEEP_CLAIM_H
#define DEEP_CLAIM_H

#include "deep/lane.h"

/* A row this long is remembered whole, so that meeting it again costs one look-up. */
enum { LONG_ROW = 16 };

typedef enum claim { CLAIM_WON, CLAIM_LOST, CLAIM_BLOCKED } claim;

static inline void tell_table(lane *self, recent_window *window) {
    if (!window->untold) return;
    if (atomic_fetch_or(&window->entry->bits, window->untold) & window->untold)
        self->found.has_repeats = true;
    window->untold = 0;
}

FOLDED recent_window *recent_for(lane *self, const task *item) {
    return &self->recent[((uintptr_t)item->first / WINDOW_BYTES + 7 * (size_t)item->kind->number) %
                         RECENT_WINDOWS];
}

static inline bool load_window(lane *self, recent_window *window, uint64_t key) {
    visit *entry = visited_find(&self->walk->table, key, &self->quota);
    if (!entry) {
        self->is_blocked = true;
        return false;
    }
    tell_table(self, window);
    *window =
        (recent_window){key, atomic_load_explicit(&entry->bits, memory_order_relaxed), 0, entry};
    return true;
}

FOLDED claim claim_first(lane *self, const task *item) {
    if (self->mode == WALK_TREE) return CLAIM_WON;
    const uint64_t key = visited_key((uintptr_t)item->first, item->kind->number);
    const uint64_t bit = visited_bit((uintptr_t)item->first);
    recent_window *window = recent_for(self, item);
    if (window->key != key && !load_window(self, window, key)) return CLAIM_BLOCKED;
    bool is_new = !(window->seen & bit);
    window->seen |= bit;
    if (is_new && self->mode == WALK_UNSHARED)
        window->untold |= bit;
    else if (is_new)
        is_new = !(atomic_fetch_or_explicit(&window->entry->bits, bit, memory_order_relaxed) & bit);
    self->found.has_repeats |= !is_new;
    return is_new ? CLAIM_WON : CLAIM_LOST;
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

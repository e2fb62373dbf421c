/* The inner steps of a visitor that has reached an element or a row, which it will read later. */
#ifndef GRAPH_REACH_H
#define GRAPH_REACH_H

#include "graph/claim.h"

#define COLD __attribute__((cold, noinline))

FOLDED ferry_status push(visitor *self, pending_row row) {
    if (self->depth == STACK_ROWS) TRY(traversal_share(self, OLDEST));
    self->stack[self->depth++] = row;
    return FERRY_OK;
}

FOLDED ferry_status reach_element(visitor *self, traversal_mode mode, const char *first,
                                  const row_type *type, const path_step *path) {
    if (mode == TRAVERSE_TREE) return push(self, (pending_row){first, type, path, 0});
    if (mode == TRAVERSE_SHARED && is_recent(self, first, type)) return FERRY_OK;
    visited_entry *guess =
        visited_guess(&self->shared->table, card_key((uintptr_t)first, type->number));
    self->claims[self->claim_count] = (pending_claim){first, type, path, guess};
    return ++self->claim_count == BATCH_CLAIMS ? visitor_settle_claims(self) : FERRY_OK;
}

#endif

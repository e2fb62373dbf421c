/* Claims a visitor's elements and rows, and reads them. */
#include "graph/reach.h"

/* ---- Claiming elements in batches ---- */

/* Whether a claim is won is as good as random, so nothing here branches on it. */
FOLDED void settle_claims_as(visitor *self, traversal_mode mode) {
    pending_row *top = self->stack + self->depth;
    const pending_row *all_won = top + self->claim_count;
    for (const pending_claim *each = self->claims, *end = each + self->claim_count; each < end;
         each++) {
        const claim result = claim_element(self, mode, each->first, each->type, each->guess);
        *top = (pending_row){each->first, each->type, each->path, result == CLAIM_BLOCKED};
        top += result != CLAIM_LOST;
    }
    self->found.has_repeats |= top != all_won;
    self->depth = top - self->stack;
    self->claim_count = 0;
}

/* In a large, full table many keys need several probes, and each would wait for memory in turn. */
static void prefetch_probes(visitor *self) {
    const visited_table *table = &self->shared->table;
    if (table->capacity < VISITED_UNCACHED_ENTRIES || table->most_entries < table->capacity / 2)
        return;
    for (int probe = 0; probe < VISITED_PREFETCHED_PROBES; probe++)
        for (pending_claim *each = self->claims; each < self->claims + self->claim_count; each++)
            each->guess = visited_guess_again(
                table, card_key((uintptr_t)each->first, each->type->number), each->guess);
}

ferry_status visitor_settle_claims(visitor *self) {
    prefetch_probes(self);
    if (self->depth + self->claim_count > STACK_ROWS) TRY(traversal_share(self, OLDEST));
    if (self->mode == TRAVERSE_SHARED)
        settle_claims_as(self, TRAVERSE_SHARED);
    else
        settle_claims_as(self, TRAVERSE_UNSHARED);
    return FERRY_OK;
}

/* ---- Reading rows ---- */

/* What edges.c does for an ordinary pointer to one struct, which is most of a large graph. */
FOLDED ferry_status follow_link(visitor *self, traversal_mode mode, const link_rule *via,
                                const char *element) {
    const char *at = element + via->offset, *target = LOAD_AS(const char *, at);
    if (!target) return FERRY_OK;
    summary_add_row(&self->found, at, (uintptr_t)target, 1, via->target);
    if ((uintptr_t)target < LOWEST_ADDRESS || (uintptr_t)target & via->unusual_bits)
        return visitor_reach_unusual(self, target, via->target);
    return reach_element(self, mode, target, via->target, NULL);
}

/* Reads a row's first `count` elements, which have been claimed. */
FOLDED ferry_status read_claimed(visitor *self, traversal_mode mode, const pending_row *row,
                                 int64_t count) {
    const row_type *type = row->type;
    self->found.elements += count;
    if (!self->is_plain) return visitor_follow_edges(self, row, count);
    for (const link_rule *via = type->links; via->target; via++)
        for (int64_t i = 0; i < count; i++)
            TRY(follow_link(self, mode, via, row->first + i * type->size));
    return type->has_only_links ? FERRY_OK : visitor_follow_edges(self, row, count);
}

/* Another holder may give a table's rows other lengths, so the entries whose claims were lost are
 * read again. Any other such element is passed over. */
static ferry_status read_each(visitor *self, pending_row row, int64_t count, uint64_t lost) {
    for (; count--; row.first += row.type->size) {
        const bool is_lost = lost & card_bit((uintptr_t)row.first);
        if (is_lost && !row.type->needs_holder) continue;
        self->is_rereading = is_lost;
        const ferry_status status = read_claimed(self, self->mode, &row, 1);
        self->is_rereading = false;
        TRY(status);
    }
    return FERRY_OK;
}

/* Claims and reads a row a card at a time. */
static ferry_status read_elements(visitor *self, pending_row row) {
    const traversal_job *job = &self->shared->job;
    const int64_t size = row.type->size;
    for (int64_t count; row.count; row.count -= count, row.first += count * size) {
        /* With a full table, searches for sentinels could not leave their results for the next. */
        if (self->is_blocked) return push(self, row);
        const uint64_t key = card_key((uintptr_t)row.first, row.type->number);
        uint64_t bits = 0, lost, at = (uintptr_t)row.first;
        for (count = 0; count < row.count && card_key(at, row.type->number) == key; count++) {
            bits |= card_bit(at);
            at += (uint64_t)size;
        }
        if (claim_in_card(self, self->mode, key, bits, self->entry, &lost) == CLAIM_BLOCKED)
            return push(self, row);
        self->found.has_repeats |= lost != 0;
        TRY(lost || job->inspect || job->explains ? read_each(self, row, count, lost)
                                                  : read_claimed(self, self->mode, &row, count));
    }
    return FERRY_OK;
}

/* The `count` to store for a piece that starts at element `number`. It is negated to mark an
 * aligned block, which is claimed as a whole. */
static int64_t piece_count(int64_t number, int64_t count) {
    const bool is_block = count >= CLAIMED_BLOCK_ELEMENTS && is_power_of_two((uint64_t)count) &&
                          !(number & (count - 1));
    return is_block ? -count : count;
}

/* Cuts a row in two, and returns the second piece. Elements are numbered from address 0, and the
 * cut is at the roundest number. Rows that overlap therefore fall into the same aligned blocks,
 * each of which is claimed as a whole, and so is read only once. */
static pending_row cut_row(pending_row *row) {
    const int64_t size = row->type->size, first = (int64_t)((uintptr_t)row->first / (uint64_t)size);
    const int64_t last = first + row->count - 1, cut = last & -power_of_two_at_most(first ^ last);
    row->count = piece_count(first, cut - first);
    return (pending_row){row->first + (cut - first) * size, row->type, row->path,
                         piece_count(cut, last + 1 - cut)};
}

static ferry_status read_row(visitor *self, pending_row row) {
    for (;;) {
        if (row.count < 0) {
            const claim result = claim_row(self, &row, -row.count);
            self->found.has_repeats |= result == CLAIM_LOST;
            if (result != CLAIM_WON) return result == CLAIM_LOST ? FERRY_OK : push(self, row);
            row.count = -row.count;
        }
        if (row.count <= PIECE_ELEMENTS) return read_elements(self, row);
        TRY(push(self, cut_row(&row)));
    }
}

FOLDED void prefetch_row(const pending_row *row) {
    __builtin_prefetch(row->first);
    __builtin_prefetch(row->first + row->type->last_read_offset);
    if (!row->count) return;
    const int64_t bytes = min64(abs64(row->count) * row->type->size, PREFETCHED_ROW_BYTES);
    for (int64_t at = bytes - 1; at > 0; at -= CACHE_LINE) __builtin_prefetch(row->first + at);
}

FOLDED ferry_status read_batch(visitor *self, traversal_mode mode, const pending_row *batch,
                               int64_t count) {
    for (int64_t i = 0; i < min64(count, PREFETCHED_ROWS); i++) prefetch_row(&batch[i]);
    for (const pending_row *row = batch, *end = batch + count; row < end; row++) {
        if (end - row > PREFETCHED_ROWS) prefetch_row(row + PREFETCHED_ROWS);
        TRY(row->count ? read_row(self, *row) : read_claimed(self, mode, row, 1));
    }
    return self->claim_count ? visitor_settle_claims(self) : FERRY_OK;
}

/* How many of the newest rows make a batch. It adds the elements that it will read to `*done`.
 * Below a single element there are mostly more, which are not worth a look. */
static int64_t rows_in_batch(const visitor *self, int64_t *done) {
    const pending_row *top = self->stack + self->depth;
    const int64_t most = min64(self->depth, BATCH_ROWS);
    int64_t count = top[-1].count ? 0 : most, elements = count;
    for (; count < most && elements < BATCH_ELEMENTS; count++)
        elements += clamp64(abs64(top[-1 - count].count), 1, PIECE_ELEMENTS);
    *done += elements;
    return count;
}

ferry_status visitor_advance(visitor *self) {
    pending_row batch[BATCH_ROWS];
    for (int64_t done = 0; done < BATCH_ROWS && self->depth && !self->is_blocked;) {
        const int64_t count = rows_in_batch(self, &done);
        self->depth -= count;
        memcpy(batch, self->stack + self->depth, (size_t)count * sizeof *batch);
        TRY(self->mode == TRAVERSE_TREE     ? read_batch(self, TRAVERSE_TREE, batch, count)
            : self->mode == TRAVERSE_SHARED ? read_batch(self, TRAVERSE_SHARED, batch, count)
                                            : read_batch(self, TRAVERSE_UNSHARED, batch, count));
    }
    return FERRY_OK;
}

static void release_table(visitor *self) {
    publish_claims(self);
    self->entry = NULL;
    self->is_blocked = false;
}

ferry_status visitor_pause(visitor *self) {
    if (self->claim_count) TRY(visitor_settle_claims(self));
    release_table(self);
    while (self->depth) TRY(traversal_share(self, OLDEST));
    return FERRY_OK;
}

/* The stack holds only the pieces of the oldest row, with the lowest on top. */
static ferry_status read_queue(visitor *self, const queued_row *oldest) {
    const traversal_job *job = &self->shared->job;
    for (; oldest; oldest = oldest->next)
        for (self->stack[self->depth++] = oldest->row; self->depth;) {
            TRY(read_row(self, self->stack[--self->depth]));
            if (!self->is_blocked) continue;
            release_table(self);
            TRY(visited_grow(&self->shared->table, 0, self->found.elements, job->heap, job->pool));
        }
    return FERRY_OK;
}

ferry_status visitor_explain_all(visitor *self) {
    queued_row *first = NULL;
    self->queue_end = &first;
    ferry_status status = visitor_start_at_root(self);
    if (!status) status = read_queue(self, first);
    self->queue_end = NULL;
    return status;
}

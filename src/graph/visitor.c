/* Reads elements and follows their edges. */
#include "graph/claim.h"

#include <inttypes.h>

#define COLD __attribute__((cold, noinline))

/* `at` is where the pointer lies. */
FOLDED void add_to_fingerprint(visitor *self, const char *at, const char *target, int64_t count,
                               int type_number) {
    uint64_t hash = fold_hash(record_key((uintptr_t)at, type_number), (uintptr_t)target);
    if (count != 1) hash = fold_hash(hash, (uint64_t)count);
    self->found.fingerprint += hash;
}

/* ---- Putting rows aside for later ---- */

FOLDED ferry_status push(visitor *self, pending_row row) {
    if (self->depth == STACK_ROWS) TRY(traversal_share(self, OLDEST));
    self->stack[self->depth++] = row;
    return FERRY_OK;
}

COLD static ferry_status enqueue(visitor *self, pending_row row) {
    queued_row *added = *self->queue_end = arena_take(&self->scratch, sizeof *added);
    if (!added) return FAIL_BOOKKEEPING();
    *added = (queued_row){NULL, row};
    self->queue_end = &added->next;
    return FERRY_OK;
}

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

static ferry_status settle_claims(visitor *self) {
    prefetch_probes(self);
    if (self->depth + self->claim_count > STACK_ROWS) TRY(traversal_share(self, OLDEST));
    if (self->mode == TRAVERSE_SHARED)
        settle_claims_as(self, TRAVERSE_SHARED);
    else
        settle_claims_as(self, TRAVERSE_UNSHARED);
    return FERRY_OK;
}

FOLDED ferry_status reach_element(visitor *self, traversal_mode mode, const char *first,
                                  const row_type *type, const path_step *path) {
    if (mode == TRAVERSE_TREE) return push(self, (pending_row){first, type, path, 0});
    if (mode == TRAVERSE_SHARED && is_recent(self, first, type)) return FERRY_OK;
    visited_entry *guess =
        visited_guess(&self->shared->table, card_key((uintptr_t)first, type->number));
    self->claims[self->claim_count] = (pending_claim){first, type, path, guess};
    return ++self->claim_count == BATCH_CLAIMS ? settle_claims(self) : FERRY_OK;
}

/* ---- Reaching a row ---- */

/* A traversal with no paths leaves the naming to the one that inspects the graph afterwards. */
static path_text name_row(const visitor *self, const path_step *step) {
    const traversal_job *job = &self->shared->job;
    if (self->keeps_paths) return path_of_row(job->graph, job->types->root, step);
    return (path_text){"a member"};
}

COLD static ferry_status refuse_row(const visitor *self, pending_row row, const path_step *step) {
    const path_text name = name_row(self, step);
    if (size_product(row.count, row.type->size) > self->most_bytes)
        return FAIL(FERRY_ERROR_DEVICE_MEMORY,
                    "%s has length %" PRId64 ", which at %" PRId64
                    " bytes each is more than the device's %" PRId64 " bytes",
                    name.text, row.count, row.type->size, self->most_bytes);
    return FAIL(FERRY_ERROR_ARGUMENT, "%s is %p, which is no host address", name.text,
                (const void *)row.first);
}

COLD static ferry_status refuse_null(const visitor *self, const path_step *step, int64_t count) {
    const ferry_length_rule *rule = &step->via->rule;
    const bool is_named =
        rule->kind == FERRY_LENGTH_FIELD && rule->member && !length_is_scaled(rule);
    return FAIL(FERRY_ERROR_ARGUMENT, "%s is NULL but %s is %" PRId64, name_row(self, step).text,
                is_named ? rule->member : "its length", count);
}

/* Whether another holder has led to the same row. If that cannot be known yet, it has not. */
COLD static bool is_known_row(visitor *self, pending_row row) {
    return claim_row(self, &row, row.count) == CLAIM_LOST;
}

COLD static ferry_status inspect_plain_row(visitor *self, pending_row row, const path_step *step) {
    const traversal_job *job = &self->shared->job;
    if (row.count >= CLAIMED_ROW_ELEMENTS && is_known_row(self, row)) return FERRY_OK;
    return job->inspect(job->user, row.type, row.first, row.count, step);
}

/* For a row that is empty or not traversed. */
FOLDED ferry_status record_row(visitor *self, pending_row row, int64_t bytes) {
    if (!self->keeps_records || (self->is_rereading && is_known_row(self, row))) return FERRY_OK;
    return record_keep(
        bytes < LONG_RECORD_BYTES ? &self->records : &self->long_records,
        (record){record_key((uintptr_t)row.first, row.type->number), (uint64_t)bytes});
}

/* `step` need not outlive the call. An empty row's pointer may be anything. */
FOLDED ferry_status reach_row(visitor *self, pending_row row, const path_step *step) {
    const row_type *type = row.type;
    const uintptr_t address = (uintptr_t)row.first;
    const int64_t bytes = size_product(row.count, type->size);
    if (bytes > self->most_bytes || address < LOWEST_ADDRESS ||
        (address | (address + (uintptr_t)bytes)) >> ADDRESS_BITS)
        return row.count ? refuse_row(self, row, step) : FERRY_OK;
    if (!row.count)
        return record_row(
            self, (pending_row){row.first, schema_type(self->shared->job.types, 0), NULL, 0}, 0);
    if (address & (uintptr_t)(type->alignment - 1)) self->found.has_misaligned = true;
    if (!type->is_traversed)
        return self->queue_end ? inspect_plain_row(self, row, step) : record_row(self, row, bytes);

    if (step &&
        (type->needs_holder || self->queue_end || (self->keeps_paths && type->edge_count)) &&
        !(row.path = path_keep(&self->scratch, step, self->shared->job.types->has_choosers)))
        return FAIL_BOOKKEEPING();
    if (row.count >= (type->needs_holder ? CLAIMED_TABLE_ENTRIES : CLAIMED_ROW_ELEMENTS))
        row.count = -row.count;
    if (self->queue_end) return enqueue(self, row);
    if (row.count == 1 && !type->needs_holder)
        return reach_element(self, self->mode, row.first, type, row.path);
    return push(self, row);
}

/* ---- Following edges ---- */

FOLDED ferry_status follow(visitor *self, const path_step *step, const char *at,
                           const row_type *target, int64_t count) {
    add_to_fingerprint(self, at, step->first, count, target->number);
    return reach_row(self, (pending_row){step->first, target, NULL, count}, step);
}

static ferry_status reach_length_marker(visitor *self, const path_step *step, const char *row,
                                        int64_t count) {
    const edge *via = step->via;
    if (via->rule.kind == FERRY_LENGTH_SENTINEL)
        row = step->first + (count - (via->rule.keep_end != 0)) * via->target->size;
    return reach_row(self, (pending_row){row, via->length_marker, NULL, 1}, step);
}

static ferry_status follow_rule(visitor *self, path_step step) {
    const edge *via = step.via;
    const char *at = step.from + via->pointer.offset;
    const char *row =
        via->is_indirect ? row_pointer_read(&via->pointer, step.from, self->shared->job.graph->user)
                         : at;
    if (!row && via->is_optional) return FERRY_OK;
    step.first = row ? address_plus(row, via->pointer.start_bytes) : NULL;
    int64_t count;
    const length_fault fault = visitor_measure(self, &step, row, &count);
    if (!row && count > 0) return refuse_null(self, &step, count);
    if (fault) return length_report(fault, &via->rule, count, name_row(self, &step).text);
    if (via->length_marker) TRY(reach_length_marker(self, &step, row, count));
    if (via->buffer.bytes && row == step.from + via->buffer.offset) {
        add_to_fingerprint(self, at, row, count, via->target->number);
        return FERRY_OK;
    }
    return follow(self, &step, at, via->target, count);
}

static ferry_status follow_choice(visitor *self, path_step step) {
    const traversal_job *job = &self->shared->job;
    const ferry_target target =
        step.via->chooser(&(ferry_site){step.from, job->graph->user, step.up});
    TRY(error_check_reserved(target.reserved, sizeof target.reserved, "ferry_target"));
    if (!target.type && !target.element.size && !target.element.type) return FERRY_OK;
    const char *at = step.first;
    TRY(follow(self, &step, at, step.via->target, 1));

    step.first = LOAD_AS(const char *, at);
    TRY(schema_choose(job->types, &step.via, step.via, target));
    if (!step.first && step.via->is_optional) return FERRY_OK;
    if (target.count < 0)
        return length_report(LENGTH_NEGATIVE, NULL, target.count, name_row(self, &step).text);
    if (!step.first && target.count) return refuse_null(self, &step, target.count);
    return follow(self, &step, at, step.via->target, target.count);
}

static bool is_in_case(const char *element, const edge *via) {
    const ferry_length_rule *tag = &via->rule;
    const int bytes = integer_bytes(tag->type);
    const uint64_t difference =
        load_unsigned(element + tag->offset_bytes, bytes) ^ (uint64_t)tag->count;
    return !((difference & via->tag_mask) << (64 - 8 * bytes));
}

static ferry_status follow_other(visitor *self, path_step step) {
    const edge *via = step.via;
    const char *at = step.first = step.from + via->pointer.offset;
    switch (via->kind) {
    case EDGE_CHOSEN: return follow_choice(self, step);
    case EDGE_CASE:
        return is_in_case(step.from, via) ? follow(self, &step, at, via->target, 1) : FERRY_OK;
    default: add_to_fingerprint(self, at, LOAD_AS(const char *, at), 0, 0); return FERRY_OK;
    }
}

static ferry_status follow_edge(visitor *self, const edge *via, const char *element,
                                const path_step *up) {
    path_step step = {.up = up, .via = via, .from = element};
    if (via->kind == EDGE_RULE) return follow_rule(self, step);
    if (via->kind != EDGE_FIXED) return follow_other(self, step);
    const char *at = element + via->pointer.offset;
    for (int left = via->repeat; left; left--, at += POINTER_BYTES)
        if ((step.first = LOAD_AS(const char *, at)))
            TRY(follow(self, &step, at, via->target, via->rule.count));
    return FERRY_OK;
}

COLD static ferry_status reach_unusual(visitor *self, const char *first, const row_type *target) {
    return reach_row(self, (pending_row){first, target, NULL, 1}, NULL);
}

/* What follow_edge does for an ordinary pointer to one struct, which is most of a large graph. */
FOLDED ferry_status follow_link(visitor *self, traversal_mode mode, const link_rule *via,
                                const char *element) {
    const char *at = element + via->offset, *target = LOAD_AS(const char *, at);
    if (!target) return FERRY_OK;
    add_to_fingerprint(self, at, target, 1, via->target->number);
    if ((uintptr_t)target < LOWEST_ADDRESS || (uintptr_t)target & via->unusual_bits)
        return reach_unusual(self, target, via->target);
    return reach_element(self, mode, target, via->target, NULL);
}

static ferry_status follow_edges(visitor *self, const pending_row *row) {
    const row_type *type = row->type;
    const traversal_job *job = &self->shared->job;
    if (self->queue_end) TRY(job->inspect(job->user, type, row->first, 1, row->path));
    for (int i = 0; i < type->edge_count; i++)
        if (self->keeps_paths || !type->edges[i].is_link)
            TRY(follow_edge(self, &type->edges[i], row->first, row->path));
    return FERRY_OK;
}

/* ---- Reading rows ---- */

FOLDED ferry_status read_element(visitor *self, traversal_mode mode, const pending_row *row) {
    const row_type *type = row->type;
    const char *element = row->first;
    self->found.elements++;
    if (self->keeps_paths) return follow_edges(self, row);
    for (const link_rule *via = type->links; via->target; via++)
        TRY(follow_link(self, mode, via, element));
    return type->has_only_links ? FERRY_OK : follow_edges(self, row);
}

/* Another holder may give a table's rows other lengths, so its entries are read again. */
static ferry_status read_again(visitor *self, const pending_row *entry) {
    self->is_rereading = true;
    const ferry_status status = read_element(self, self->mode, entry);
    self->is_rereading = false;
    return status;
}

static ferry_status read_elements(visitor *self, pending_row row) {
    for (; row.count; row.count--, row.first += row.type->size) {
        /* With a full table, searches for sentinels could not leave their results for the next. */
        if (self->is_blocked) return push(self, row);
        const claim result = claim_element(self, self->mode, row.first, row.type, self->entry);
        if (result == CLAIM_BLOCKED) return push(self, row);
        if (result == CLAIM_WON) {
            TRY(read_element(self, self->mode, &row));
            continue;
        }
        self->found.has_repeats = true;
        if (row.type->needs_holder) TRY(read_again(self, &row));
    }
    return FERRY_OK;
}

/* The `count` of a piece whose first element has this number. */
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

FOLDED void prefetch_element(const pending_row *row) {
    __builtin_prefetch(row->first);
    __builtin_prefetch(row->first + row->type->last_read_offset);
}

FOLDED ferry_status read_batch(visitor *self, traversal_mode mode, const pending_row *batch,
                               int64_t count) {
    for (int64_t i = 0; i < min64(count, PREFETCHED_ROWS); i++) prefetch_element(&batch[i]);
    for (const pending_row *row = batch, *end = batch + count; row < end; row++) {
        if (end - row > PREFETCHED_ROWS) prefetch_element(row + PREFETCHED_ROWS);
        TRY(row->count ? read_row(self, *row) : read_element(self, mode, row));
    }
    return self->claim_count ? settle_claims(self) : FERRY_OK;
}

ferry_status visitor_advance(visitor *self) {
    pending_row batch[BATCH_ROWS];
    for (int64_t done = 0; done < BATCH_ROWS && self->depth && !self->is_blocked;) {
        const int64_t count = min64(self->depth, BATCH_ROWS);
        done += count;
        self->depth -= count;
        memcpy(batch, self->stack + self->depth, (size_t)count * sizeof *batch);
        TRY(self->mode == TRAVERSE_TREE     ? read_batch(self, TRAVERSE_TREE, batch, count)
            : self->mode == TRAVERSE_SHARED ? read_batch(self, TRAVERSE_SHARED, batch, count)
                                            : read_batch(self, TRAVERSE_UNSHARED, batch, count));
    }
    return FERRY_OK;
}

ferry_status visitor_start_at_root(visitor *self) {
    const traversal_job *job = &self->shared->job;
    return reach_row(
        self, (pending_row){job->graph->root, job->types->root, NULL, job->graph->count}, NULL);
}

static void release_table(visitor *self) {
    publish_claims(self);
    self->entry = NULL;
    self->is_blocked = false;
}

ferry_status visitor_pause(visitor *self) {
    if (self->claim_count) TRY(settle_claims(self));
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

ferry_status visitor_inspect_all(visitor *self) {
    queued_row *first = NULL;
    self->queue_end = &first;
    ferry_status status = visitor_start_at_root(self);
    if (!status) status = read_queue(self, first);
    self->queue_end = NULL;
    return status;
}

/* Reads elements and follows their hops. */
#include "describe/length.h"
#include "graph/claim.h"
#include "graph/lines.h"

#include <inttypes.h>

enum { TASK_ELEMENTS = 32, LOWEST_ADDRESS = 4096 };

#define COLD __attribute__((cold, noinline))

FOLDED void note_pointer(lane *self, const char *at, const char *target, int64_t count,
                         int kind_number) {
    uint64_t hash = fold_hash(record_key((uintptr_t)at, kind_number), (uintptr_t)target);
    if (count != 1) hash = fold_hash(hash, (uint64_t)count);
    self->found.fingerprint += hash;
}

/* ---- Tasks ---- */

FOLDED ferry_status push(lane *self, task item) {
    if (self->depth == STACK_TASKS) TRY(walk_share(self, OLDEST));
    self->stack[self->depth++] = item;
    return FERRY_OK;
}

/* Whether a claim is won is as good as random, so nothing here branches on it. */
FOLDED void claim_meetings_as(lane *self, walk_mode mode) {
    task *top = self->stack + self->depth;
    const task *all_won = top + self->meeting_count;
    for (const meeting *met = self->meetings, *end = met + self->meeting_count; met < end; met++) {
        const claim result = claim_element(self, mode, met->first, met->kind, met->home);
        *top = (task){met->first, met->kind, met->trail, result == CLAIM_BLOCKED};
        top += result != CLAIM_LOST;
    }
    self->found.has_repeats |= top != all_won;
    self->depth = top - self->stack;
    self->meeting_count = 0;
}

/* In a tight table many keys are not at home, and each probe would wait for memory by itself. */
static void improve_guesses(lane *self) {
    enum { CACHED_ENTRIES = 1 << 20, ROUNDS = 3 };
    const visited *table = &self->walk->table;
    if (table->capacity < CACHED_ENTRIES || table->most_entries < table->capacity / 2) return;
    for (int round = 0; round < ROUNDS; round++)
        for (meeting *met = self->meetings; met < self->meetings + self->meeting_count; met++)
            met->home = visited_guess_again(
                table, visited_key((uintptr_t)met->first, met->kind->number), met->home);
}

static ferry_status claim_meetings(lane *self) {
    improve_guesses(self);
    if (self->depth + self->meeting_count > STACK_TASKS) TRY(walk_share(self, OLDEST));
    if (self->mode == WALK_SHARED)
        claim_meetings_as(self, WALK_SHARED);
    else
        claim_meetings_as(self, WALK_UNSHARED);
    return FERRY_OK;
}

FOLDED ferry_status meet_element(lane *self, walk_mode mode, const char *first, const kind *own,
                                 const trail *step) {
    if (mode == WALK_TREE) return push(self, (task){first, own, step, 0});
    if (mode == WALK_SHARED && !is_news(self, first, own)) return FERRY_OK;
    visit *home = visited_prefetch(&self->walk->table, visited_key((uintptr_t)first, own->number));
    self->meetings[self->meeting_count] = (meeting){first, own, step, home};
    return ++self->meeting_count == MOST_MEETINGS ? claim_meetings(self) : FERRY_OK;
}

FOLDED ferry_status keep_row(lane *self, const char *first, int kind_number, int64_t bytes) {
    if (!self->keeps_records) return FERRY_OK;
    record *kept = arena_take(&self->records, sizeof *kept);
    if (!kept) return FAIL_BOOKKEEPING();
    *kept = (record){record_key((uintptr_t)first, kind_number), (uint64_t)bytes};
    return FERRY_OK;
}

/* ---- Following hops ---- */

/* Without every step, the walk that explains the error will find a better name. */
static path_text name_row(const lane *self, const trail *step) {
    const walk_job *job = &self->walk->job;
    if (self->keeps_trails) return path_of_row(job->graph, job->kinds->root, step);
    return (path_text){"a member"};
}

COLD static ferry_status refuse_row(const lane *self, const task *row, const trail *step) {
    const path_text name = name_row(self, step);
    if (size_product(row->count, row->kind->size) > self->most_bytes)
        return FAIL(FERRY_ERROR_DEVICE_MEMORY,
                    "%s has length %" PRId64 ", which at %" PRId64
                    " bytes each is more than the device's %" PRId64 " bytes",
                    name.text, row->count, row->kind->size, self->most_bytes);
    return FAIL(FERRY_ERROR_ARGUMENT, "%s is %p, which is no host address", name.text,
                (const void *)row->first);
}

COLD static ferry_status refuse_null(const lane *self, const trail *step, int64_t count) {
    const hop *via = step->via;
    const bool is_named =
        via->rule.kind == FERRY_LENGTH_FIELD && via->rule_member && !length_is_scaled(&via->rule);
    return FAIL(FERRY_ERROR_ARGUMENT, "%s is NULL but %s is %" PRId64, name_row(self, step).text,
                is_named ? via->rule_member : "its length", count);
}

static ferry_status keep_trail(lane *self, const trail **kept, const trail *step) {
    trail *copy = arena_take(&self->scratch, sizeof *copy);
    if (!copy) return FAIL_BOOKKEEPING();
    *copy = *step;
    copy->other = step->up && step->up->via->owner == step->via->owner ? step->up->other : step->up;
    *kept = copy;
    return FERRY_OK;
}

COLD static ferry_status list_row(lane *self, task row) {
    listed_task *added = *self->list_end = arena_take(&self->scratch, sizeof *added);
    if (!added) return FAIL_BOOKKEEPING();
    *added = (listed_task){NULL, row};
    self->list_end = &added->next;
    return FERRY_OK;
}

/* `step` need not outlive the call. An empty row's pointer may be anything. */
FOLDED ferry_status reach(lane *self, task row, const trail *step) {
    const kind *own = row.kind;
    const uintptr_t address = (uintptr_t)row.first;
    const int64_t bytes = size_product(row.count, own->size);
    if (bytes > self->most_bytes || address < LOWEST_ADDRESS ||
        (address | (address + (uintptr_t)bytes)) >> ADDRESS_BITS)
        return row.count ? refuse_row(self, &row, step) : FERRY_OK;
    if (!row.count) return keep_row(self, row.first, 0, 0);
    if (address & (uintptr_t)(own->alignment - 1)) self->found.has_misaligned = true;
    if (!own->is_walked) {
        const walk_job *job = &self->walk->job;
        if (self->list_end) TRY(job->inspect(job->user, own, row.first, row.count, step));
        return keep_row(self, row.first, own->number, bytes);
    }
    const bool needs_trail =
        own->needs_holder || self->list_end || (self->keeps_trails && own->hop_count);
    if (step && needs_trail) TRY(keep_trail(self, &row.trail, step));
    trim_row(self, &row);
    if (self->list_end) return list_row(self, row);
    if (row.count == 1 && !own->needs_holder)
        return meet_element(self, self->mode, row.first, own, row.trail);
    return row.count ? push(self, row) : FERRY_OK;
}

/* `at` is where the pointer lies. */
FOLDED ferry_status follow(lane *self, const trail *step, const char *at, const kind *target,
                           int64_t count) {
    note_pointer(self, at, step->first, count, target->number);
    return reach(self, (task){step->first, target, NULL, count}, step);
}

static length_fault measure(const lane *self, const trail *step, const char *row, int64_t *count) {
    const hop *via = step->via;
    int64_t index[MAX_LEVELS] = {0};
    row_site site = {via->depth,   index, index,       0,
                     step->holder, row,   step->first, via->target->size};
    if (via->rule.kind == FERRY_LENGTH_FIXED || length_reads_row(&via->rule))
        return length_of_row(&via->rule, &site, count);
    for (int depth = via->depth; depth--; site.entry = step->holder) {
        step = step->up;
        index[depth] = (site.entry - step->first) / step->via->target->size;
    }
    if (length_reads_entry(&via->rule)) return length_of_row(&via->rule, &site, count);
    site.number = index[0];
    ferry_length_rule rule = via->rule;
    if (via->reads_sibling) {
        rule.data = address_plus(site.entry, (int64_t)rule.offset_bytes);
        if (!rule.count) rule.data = LOAD_AS(const void *, rule.data);
    }
    if (!rule.user) rule.user = self->walk->job.graph->user;
    return length_of_row(&rule, &site, count);
}

static ferry_status follow_marker(lane *self, const trail *step, const char *row, int64_t count) {
    const hop *via = step->via;
    if (via->rule.kind == FERRY_LENGTH_SENTINEL)
        row += (count - (via->rule.keep_end != 0)) * via->target->size;
    return reach(self, (task){row, via->marker, NULL, 1}, step);
}

static ferry_status follow_rule(lane *self, trail step) {
    const hop *via = step.via;
    const char *at = step.holder + via->offset;
    const char *row = via->indirect ? LOAD_AS(const char *, at) : at;
    if (!row && via->optional) return FERRY_OK;
    step.first = address_plus(row, (int64_t)via->rule.head_bytes);
    int64_t count;
    const length_fault fault = measure(self, &step, row, &count);
    if (!row && count > 0) return refuse_null(self, &step, count);
    if (fault) return length_report(fault, &via->rule, count, name_row(self, &step).text);
    if (via->marker) TRY(follow_marker(self, &step, row, count));
    return follow(self, &step, at, via->target, count);
}

static ferry_status follow_choice(lane *self, trail step) {
    const walk_job *job = &self->walk->job;
    const ferry_target target =
        step.via->chooser(&(ferry_site){step.holder, job->graph->user, step.up});
    TRY(error_check_reserved(target.reserved, sizeof target.reserved, "ferry_target"));
    if (!target.type && !target.element.size && !target.element.type) return FERRY_OK;
    const char *at = step.first = step.holder + step.via->offset;
    TRY(follow(self, &step, at, step.via->target, 1));

    step.first = LOAD_AS(const char *, at);
    TRY(schema_choose(job->kinds, &step.via, step.via, target));
    if (!step.first && step.via->optional) return FERRY_OK;
    if (target.count < 0)
        return length_report(LENGTH_NEGATIVE, NULL, target.count, name_row(self, &step).text);
    if (!step.first && target.count) return refuse_null(self, &step, target.count);
    return follow(self, &step, at, step.via->target, target.count);
}

static bool is_in_case(const char *element, const ferry_length_rule *tag) {
    const int bytes = integer_bytes(tag->type);
    const uint64_t difference =
        load_unsigned(element + tag->offset_bytes, bytes) ^ (uint64_t)tag->count;
    return !(difference << (64 - 8 * bytes));
}

static ferry_status follow_other(lane *self, trail step) {
    const hop *via = step.via;
    const char *at = step.first = step.holder + via->offset;
    switch (via->way) {
    case HOP_CHOSEN: return follow_choice(self, step);
    case HOP_CASE:
        return is_in_case(step.holder, &via->rule) ? follow(self, &step, at, via->target, 1)
                                                   : FERRY_OK;
    default: note_pointer(self, at, LOAD_AS(const char *, at), 0, 0); return FERRY_OK;
    }
}

static ferry_status follow_hop(lane *self, const hop *via, const char *element, const trail *up) {
    trail step = {.up = up, .via = via, .holder = element};
    if (via->way == HOP_RULE) return follow_rule(self, step);
    if (via->way != HOP_FIXED) return follow_other(self, step);
    const char *at = element + via->offset;
    for (int left = via->repeat; left; left--, at += POINTER_BYTES)
        if ((step.first = LOAD_AS(const char *, at)))
            TRY(follow(self, &step, at, via->target, via->rule.count));
    return FERRY_OK;
}

COLD static ferry_status reach_unusual(lane *self, const char *first, const kind *target) {
    return reach(self, (task){first, target, NULL, 1}, NULL);
}

/* What follow_hop does for an ordinary pointer to one struct, which is most of a large graph. */
FOLDED ferry_status follow_link(lane *self, walk_mode mode, const link_rule *via,
                                const char *element) {
    const char *at = element + via->offset, *target = LOAD_AS(const char *, at);
    if (!target) return FERRY_OK;
    note_pointer(self, at, target, 1, via->target->number);
    if ((uintptr_t)target < LOWEST_ADDRESS || (uintptr_t)target & via->unusual_bits)
        return reach_unusual(self, target, via->target);
    return meet_element(self, mode, target, via->target, NULL);
}

static ferry_status follow_hops(lane *self, const task *item) {
    const kind *own = item->kind;
    const walk_job *job = &self->walk->job;
    if (self->list_end) TRY(job->inspect(job->user, own, item->first, 1, item->trail));
    for (int i = 0; i < own->hop_count; i++)
        if (self->keeps_trails || !own->hops[i].is_link)
            TRY(follow_hop(self, &own->hops[i], item->first, item->trail));
    return FERRY_OK;
}

FOLDED ferry_status read_element(lane *self, walk_mode mode, const task *item) {
    const kind *own = item->kind;
    const char *element = item->first;
    self->found.elements++;
    if (self->keeps_trails) return follow_hops(self, item);
    for (const link_rule *via = own->links; via->target; via++)
        TRY(follow_link(self, mode, via, element));
    return own->has_only_links ? FERRY_OK : follow_hops(self, item);
}

/* Leaves in the row what it could not claim. */
static ferry_status read_elements(lane *self, task *row) {
    for (; row->count; row->count--, row->first += row->kind->size) {
        const claim result = claim_element(self, self->mode, row->first, row->kind, self->entry);
        if (result == CLAIM_BLOCKED) break;
        self->found.has_repeats |= result == CLAIM_LOST;
        if (result == CLAIM_WON || row->kind->needs_holder)
            TRY(read_element(self, self->mode, row));
    }
    return FERRY_OK;
}

/* A long row is halved again and again, so that the oldest task is worth sharing. */
static ferry_status read_row(lane *self, task row) {
    while (row.count > TASK_ELEMENTS) {
        const int64_t kept = row.count / 2;
        TRY(push(self,
                 (task){row.first + kept * row.kind->size, row.kind, row.trail, row.count - kept}));
        row.count = kept;
    }
    TRY(read_elements(self, &row));
    return row.count ? push(self, row) : FERRY_OK;
}

FOLDED void prefetch_element(const task *item) {
    __builtin_prefetch(item->first);
    __builtin_prefetch(item->first + item->kind->last_read_offset);
}

FOLDED ferry_status read_batch(lane *self, walk_mode mode, const task *batch, int64_t count) {
    enum { AHEAD = 16 };
    for (int64_t i = 0; i < min64(count, AHEAD); i++) prefetch_element(&batch[i]);
    for (const task *item = batch, *end = batch + count; item < end; item++) {
        if (end - item > AHEAD) prefetch_element(item + AHEAD);
        TRY(item->count ? read_row(self, *item) : read_element(self, mode, item));
    }
    return self->meeting_count ? claim_meetings(self) : FERRY_OK;
}

ferry_status lane_advance(lane *self) {
    task batch[BATCH_TASKS];
    for (int64_t done = 0; done < BATCH_TASKS && self->depth && !self->is_blocked;) {
        const int64_t count = min64(self->depth, BATCH_TASKS);
        done += count;
        self->depth -= count;
        memcpy(batch, self->stack + self->depth, (size_t)count * sizeof *batch);
        TRY(self->mode == WALK_TREE     ? read_batch(self, WALK_TREE, batch, count)
            : self->mode == WALK_SHARED ? read_batch(self, WALK_SHARED, batch, count)
                                        : read_batch(self, WALK_UNSHARED, batch, count));
    }
    return FERRY_OK;
}

ferry_status lane_start_at_root(lane *self) {
    const walk_job *job = &self->walk->job;
    return reach(self, (task){job->graph->root, job->kinds->root, NULL, job->graph->count}, NULL);
}

ferry_status lane_retire(lane *self) {
    if (self->meeting_count) TRY(claim_meetings(self));
    tell_table(self);
    self->entry = NULL;
    self->is_blocked = false;
    while (self->depth) TRY(walk_share(self, OLDEST));
    return FERRY_OK;
}

static ferry_status read_in_order(lane *self, listed_task *oldest) {
    const walk_job *job = &self->walk->job;
    while (oldest) {
        TRY(read_elements(self, &oldest->row));
        if (!self->is_blocked) {
            oldest = oldest->next;
            continue;
        }
        TRY(lane_retire(self));
        TRY(visited_grow(&self->walk->table, 0, self->found.elements, job->books, job->pool));
    }
    return FERRY_OK;
}

ferry_status lane_explain(lane *self) {
    listed_task *first = NULL;
    self->list_end = &first;
    ferry_status status = lane_start_at_root(self);
    if (!status) status = read_in_order(self, first);
    self->list_end = NULL;
    return status;
}

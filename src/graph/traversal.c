/* Runs a traversal's visitors. They work in rounds: one ends when the visited table must grow,
 * which no thread may be using then, or when the graph has proved large enough for more threads. */
#include "base/wait.h"
#include "graph/visitor.h"

/* The lock is held for a few instructions, and a thread that slept on it would lose far more. */
static void lock_packets(traversal *self) {
    for (int64_t waited = 0; self->is_locked || atomic_exchange(&self->is_locked, true);)
        back_off(&waited);
}

static void unlock_packets(traversal *self) {
    atomic_store_explicit(&self->is_locked, false, memory_order_release);
}

static void put_packet(traversal *self, _Atomic(packet *) *list, packet *given) {
    lock_packets(self);
    given->next = *list;
    atomic_store_explicit(list, given, memory_order_relaxed);
    unlock_packets(self);
}

static packet *take_packet(traversal *self, _Atomic(packet *) *list) {
    if (!*list) return NULL;
    lock_packets(self);
    packet *taken = *list;
    if (taken) atomic_store_explicit(list, taken->next, memory_order_relaxed);
    unlock_packets(self);
    return taken;
}

ferry_status traversal_share(visitor *from, shared_rows which) {
    traversal *self = from->shared;
    packet *shared = take_packet(self, &self->spare);
    if (!shared) shared = arena_take(&from->scratch, sizeof *shared);
    if (!shared) return FAIL_BOOKKEEPING();
    pending_row *stack = from->stack;
    if (which == OLDEST) {
        shared->count = min64(from->depth, PACKET_ROWS);
        memcpy(shared->rows, stack, (size_t)shared->count * sizeof(pending_row));
        memmove(stack, stack + shared->count,
                (size_t)(from->depth - shared->count) * sizeof(pending_row));
    } else {
        shared->count = divide_up(from->depth, 2);
        for (int64_t i = 0; i < from->depth; i++) (i % 2 ? stack : shared->rows)[i / 2] = stack[i];
    }
    from->depth -= shared->count;

    self->unfinished++;
    self->wanted--;
    put_packet(self, &self->full, shared);
    return FERRY_OK;
}

static bool must_stop(const traversal *self) {
    return self->must_pause || self->is_cut_short || self->error.failed;
}

static bool try_packet(traversal *self, visitor *taker) {
    packet *taken = take_packet(self, &self->full);
    if (!taken) return false;
    taker->depth = taken->count;
    memcpy(taker->stack, taken->rows, (size_t)taken->count * sizeof(pending_row));
    put_packet(self, &self->spare, taken);
    return true;
}

/* False once the round is over. */
static bool wait_for_packet(traversal *self, visitor *taker) {
    self->wanted++;
    for (int64_t waited = 0; self->unfinished && !must_stop(self); back_off(&waited))
        if (try_packet(self, taker)) return true;
    self->wanted--;
    return false;
}

static void report_progress(traversal *self, visitor *own, int64_t least_elements) {
    if (own->is_blocked) self->must_pause = true;
    if (own->mode == TRAVERSE_UNSHARED && own->found.has_repeats) self->is_cut_short = true;
    if (own->found.elements < least_elements) return;
    const int64_t total = atomic_fetch_add(&self->elements, own->found.elements);
    own->found.elements = 0;
    if (own->mode == TRAVERSE_TREE && total > self->job.most_elements) self->is_cut_short = true;
}

static bool has_one_visitor(const traversal *self) {
    return !self->visitors[1];
}

static bool needs_more_visitors(const traversal *self, const visitor *own) {
    return has_one_visitor(self) && self->elements + own->found.elements >= ONE_THREAD_ELEMENTS &&
           self->job.pool->threads > 1;
}

static ferry_status read_rows(traversal *self, visitor *own) {
    while (own->depth && !must_stop(self)) {
        TRY(visitor_advance(own));
        report_progress(self, own, REPORTED_ELEMENTS);
        if (needs_more_visitors(self, own)) self->must_pause = true;
        if (self->wanted > 0 && own->depth > 1) TRY(traversal_share(own, EVERY_OTHER));
    }
    return own->depth ? visitor_pause(own) : FERRY_OK;
}

static void run_visitor(void *user) {
    traversal *self = user;
    visitor *own = self->visitors[self->next_visitor++];
    while (wait_for_packet(self, own)) {
        first_error_offer(&self->error, 0, read_rows(self, own));
        self->unfinished--;
    }
    first_error_offer(&self->error, 1, visitor_pause(own));
    report_progress(self, own, 0);
}

static ferry_status add_visitor(traversal *self, int number, bool keeps_records) {
    const traversal_job *job = &self->job;
    visitor *added = self->visitors[number] = heap_allocate(job->heap, sizeof *added);
    if (!added) return FAIL_BOOKKEEPING();
    memset(added, 0, offsetof(visitor, claims));
    added->shared = self;
    added->mode = job->mode;
    added->keeps_records = keeps_records;
    added->keeps_paths = job->explains || job->types->needs_ancestors;
    added->is_plain = !added->keeps_paths && !job->inspect && !job->guides;
    added->lowest = job->mirror ? (uintptr_t)job->mirror : LOWEST_ADDRESS;
    added->highest =
        job->mirror ? added->lowest + (uint64_t)job->mirror_bytes : UINT64_MAX >> TYPE_BITS;
    added->most_bytes = job->most_bytes;
    added->records.heap = added->long_records.heap = added->scratch.heap = job->heap;
    return FERRY_OK;
}

static ferry_status prepare_round(traversal *self) {
    const traversal_job *job = &self->job;
    if (needs_more_visitors(self, self->visitors[0]))
        for (int i = 1; i < job->pool->threads; i++)
            TRY(add_visitor(self, i, self->visitors[0]->keeps_records));
    else if (self->must_pause)
        TRY(visited_grow(&self->table, 0, self->elements, job->heap, job->pool));
    self->must_pause = false;
    self->next_visitor = 0;
    return FERRY_OK;
}

static ferry_status run_rounds(traversal *self, bool keeps_records) {
    const traversal_job *job = &self->job;
    const bool is_tree = job->mode == TRAVERSE_TREE;
    TRY(visited_grow(&self->table, is_tree ? 0 : job->expected_entries, job->most_elements,
                     job->heap, job->pool));
    TRY(add_visitor(self, 0, keeps_records));
    if (job->explains) return visitor_explain_all(self->visitors[0]);
    TRY(visitor_start_at_root(self->visitors[0]));
    TRY(visitor_pause(self->visitors[0]));
    while (self->unfinished && !self->is_cut_short && !self->error.failed) {
        TRY(prepare_round(self));
        workers_run(job->pool, has_one_visitor(self) ? 0 : MAX_THREADS, run_visitor, run_visitor,
                    self);
    }
    return FERRY_OK;
}

static traversal_summary summarise(const traversal *self) {
    traversal_summary all = {.elements = self->elements,
                             .entries = self->table.promised,
                             .is_cut_short = self->is_cut_short};
    for (int i = 0; i < MAX_THREADS && self->visitors[i]; i++) {
        all.fingerprint += self->visitors[i]->found.fingerprint;
        all.contents += self->visitors[i]->found.contents;
        all.has_repeats |= self->visitors[i]->found.has_repeats;
        all.has_misaligned |= self->visitors[i]->found.has_misaligned;
    }
    return all;
}

/* Each step frees what the next does not need, to keep the peak low. */
static ferry_status make_records(record_list *records, traversal *self) {
    const traversal_job *job = &self->job;
    visitor *first = self->visitors[0];
    arena_free(&first->scratch);
    for (int i = 1; i < MAX_THREADS && self->visitors[i]; i++) {
        arena_free(&self->visitors[i]->scratch);
        arena_adopt(&first->records, &self->visitors[i]->records);
        arena_adopt(&first->long_records, &self->visitors[i]->long_records);
    }
    TRY(records_merge_long(&first->records, &first->long_records, job->types, job->pool));
    arena_free(&first->long_records);
    record_list cards;
    TRY(visited_records(&cards, &self->table, job->types, job->gap_bytes, job->heap, job->pool));
    heap_free(job->heap, self->table.entries);
    self->table.entries = NULL;
    const record_source all = {{cards.items, cards.count}, first->records.newest};
    const ferry_status status = records_sort(records, all, job->types, job->heap, job->pool);
    heap_free(job->heap, cards.items);
    return status;
}

ferry_status traverse(traversal_summary *summary, record_list *records, const traversal_job *job) {
    traversal self = {.job = *job};
    const int type_count = job->types->count;
    first_error_start(&self.error);
    first_error_offer(&self.error, 2, run_rounds(&self, records));
    ferry_status status = first_error_finish(&self.error);
    *summary = summarise(&self);
    if (job->types->count > type_count && !job->types->failure.status) schema_summarise(job->types);
    if (!status && records && !self.is_cut_short) status = make_records(records, &self);
    for (int i = 0; i < MAX_THREADS && self.visitors[i]; i++) {
        arena_free(&self.visitors[i]->records);
        arena_free(&self.visitors[i]->long_records);
        arena_free(&self.visitors[i]->scratch);
        heap_free(job->heap, self.visitors[i]);
    }
    heap_free(job->heap, self.table.entries);
    return status;
}

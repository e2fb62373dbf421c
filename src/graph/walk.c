/* Runs a walk's lanes. They work in rounds, between which the table grows. */
#include "graph/lane.h"

#include "base/wait.h"

enum {
    /* A smaller graph is done before another thread would wake. */
    LONE_ELEMENTS = 2048,
    REPORTED_ELEMENTS = 4096
};

/* The lock is held for a few instructions, and a thread that slept on it would lose far more. */
static void lock_packets(walk *self) {
    for (int waited = 0; self->is_locked || atomic_exchange(&self->is_locked, true);)
        back_off(&waited);
}

static void unlock_packets(walk *self) {
    atomic_store_explicit(&self->is_locked, false, memory_order_release);
}

static void put_packet(walk *self, _Atomic(packet *) *list, packet *given) {
    lock_packets(self);
    given->next = *list;
    atomic_store_explicit(list, given, memory_order_relaxed);
    unlock_packets(self);
}

static packet *take_packet(walk *self, _Atomic(packet *) *list) {
    if (!*list) return NULL;
    lock_packets(self);
    packet *taken = *list;
    if (taken) atomic_store_explicit(list, taken->next, memory_order_relaxed);
    unlock_packets(self);
    return taken;
}

ferry_status walk_share(lane *from, portion which) {
    walk *self = from->walk;
    packet *shared = take_packet(self, &self->spare);
    if (!shared) shared = arena_take(&from->scratch, sizeof *shared);
    if (!shared) return FAIL_BOOKKEEPING();
    task *stack = from->stack;
    if (which == OLDEST) {
        shared->count = min64(from->depth, PACKET_TASKS);
        memcpy(shared->tasks, stack, (size_t)shared->count * sizeof(task));
        memmove(stack, stack + shared->count, (size_t)(from->depth - shared->count) * sizeof(task));
    } else {
        shared->count = divide_up(from->depth, 2);
        for (int64_t i = 0; i < from->depth; i++) (i % 2 ? stack : shared->tasks)[i / 2] = stack[i];
    }
    from->depth -= shared->count;

    self->unfinished++;
    self->wanted--;
    put_packet(self, &self->full, shared);
    return FERRY_OK;
}

static bool must_stop(const walk *self) {
    return self->must_pause || self->is_cut_short || self->error.failed;
}

static bool try_packet(walk *self, lane *taker) {
    packet *taken = take_packet(self, &self->full);
    if (!taken) return false;
    taker->depth = taken->count;
    memcpy(taker->stack, taken->tasks, (size_t)taken->count * sizeof(task));
    put_packet(self, &self->spare, taken);
    return true;
}

/* False once the round is over. */
static bool wait_for_packet(walk *self, lane *taker) {
    self->wanted++;
    for (int waited = 0; self->unfinished && !must_stop(self); back_off(&waited))
        if (try_packet(self, taker)) return true;
    self->wanted--;
    return false;
}

static void report_progress(walk *self, lane *own, int64_t least_elements) {
    if (own->is_blocked) self->must_pause = true;
    if (own->mode == WALK_UNSHARED && own->found.has_repeats) self->is_cut_short = true;
    if (own->found.elements < least_elements) return;
    const int64_t total = atomic_fetch_add(&self->elements, own->found.elements);
    own->found.elements = 0;
    if (own->mode == WALK_TREE && total > self->job.most_elements) self->is_cut_short = true;
}

static bool is_alone(const walk *self) {
    return !self->lanes[1];
}

static bool wants_company(const walk *self, const lane *own) {
    return is_alone(self) && self->elements + own->found.elements >= LONE_ELEMENTS &&
           self->job.pool->threads > 1;
}

static ferry_status run_tasks(walk *self, lane *own) {
    while (own->depth && !must_stop(self)) {
        TRY(lane_advance(own));
        report_progress(self, own, REPORTED_ELEMENTS);
        if (wants_company(self, own)) self->must_pause = true;
        if (self->wanted > 0 && own->depth > 1) TRY(walk_share(own, EVERY_OTHER));
    }
    return own->depth ? lane_retire(own) : FERRY_OK;
}

static void run_lane(void *user) {
    walk *self = user;
    lane *own = self->lanes[self->next_lane++];
    while (wait_for_packet(self, own)) {
        first_error_offer(&self->error, 0, run_tasks(self, own));
        self->unfinished--;
    }
    first_error_offer(&self->error, 1, lane_retire(own));
    report_progress(self, own, 0);
}

static ferry_status add_lane(walk *self, int number, bool keeps_records) {
    const walk_job *job = &self->job;
    lane *added = self->lanes[number] = ledger_allocate(job->books, sizeof *added);
    if (!added) return FAIL_BOOKKEEPING();
    memset(added, 0, offsetof(lane, meetings));
    added->walk = self;
    added->mode = job->mode;
    added->keeps_records = keeps_records;
    added->keeps_trails = job->inspect || job->kinds->has_choosers;
    added->most_bytes = job->most_bytes;
    added->records.ledger = added->scratch.ledger = job->books;
    return FERRY_OK;
}

static ferry_status prepare_round(walk *self) {
    const walk_job *job = &self->job;
    if (wants_company(self, self->lanes[0]))
        for (int i = 1; i < job->pool->threads; i++)
            TRY(add_lane(self, i, self->lanes[0]->keeps_records));
    else if (self->must_pause)
        TRY(visited_grow(&self->table, 0, self->elements, job->books, job->pool));
    self->must_pause = false;
    self->next_lane = 0;
    return FERRY_OK;
}

static ferry_status run_rounds(walk *self, bool keeps_records) {
    const walk_job *job = &self->job;
    if (job->mode != WALK_TREE)
        TRY(visited_grow(&self->table, job->expected_entries, job->most_elements, job->books,
                         job->pool));
    TRY(add_lane(self, 0, keeps_records));
    if (job->inspect) return lane_explain(self->lanes[0]);
    TRY(lane_start_at_root(self->lanes[0]));
    TRY(lane_retire(self->lanes[0]));
    while (self->unfinished && !self->is_cut_short && !self->error.failed) {
        TRY(prepare_round(self));
        workers_run(job->pool, is_alone(self) ? 0 : MAX_THREADS, run_lane, run_lane, self);
    }
    return FERRY_OK;
}

static walk_summary summarise(const walk *self) {
    walk_summary all = {.elements = self->elements,
                        .entries = self->table.promised,
                        .is_cut_short = self->is_cut_short};
    for (int i = 0; i < MAX_THREADS && self->lanes[i]; i++) {
        all.fingerprint += self->lanes[i]->found.fingerprint;
        all.has_repeats |= self->lanes[i]->found.has_repeats;
        all.has_misaligned |= self->lanes[i]->found.has_misaligned;
    }
    return all;
}

static int64_t list_runs(sort_run *runs, const walk *self, sort_run windows) {
    int64_t count = sort_cut_runs(runs, 0, windows);
    for (int i = 0; i < MAX_THREADS && self->lanes[i]; i++)
        for (const arena_chunk *chunk = self->lanes[i]->records.newest; chunk; chunk = chunk->older)
            count = sort_cut_runs(runs, count,
                                  (sort_run){(const record *)chunk->data,
                                             chunk->used_bytes / (int64_t)sizeof(record)});
    return count;
}

static ferry_status sort_records(record **records, int64_t *count, const walk *self,
                                 sort_run windows) {
    const walk_job *job = &self->job;
    const int64_t run_count = list_runs(NULL, self, windows);
    sort_run *runs = ledger_allocate(job->books, run_count * (int64_t)sizeof *runs);
    if (!runs) return FAIL_BOOKKEEPING();
    list_runs(runs, self, windows);
    *count = 0;
    for (int64_t i = 0; i < run_count; i++) *count += runs[i].count;
    const ferry_status status =
        records_sort(records, runs, run_count, job->kinds, job->books, job->pool);
    ledger_free(job->books, runs);
    return status;
}

/* Each step frees what the next does not need, to keep the peak low. */
static ferry_status make_records(record **records, int64_t *count, walk *self) {
    const walk_job *job = &self->job;
    for (int i = 0; i < MAX_THREADS && self->lanes[i]; i++) arena_free(&self->lanes[i]->scratch);
    record *windows;
    int64_t window_count;
    TRY(visited_records(&windows, &window_count, &self->table, job->kinds, job->books, job->pool));
    ledger_free(job->books, self->table.entries);
    self->table.entries = NULL;
    const ferry_status status =
        sort_records(records, count, self, (sort_run){windows, window_count});
    ledger_free(job->books, windows);
    return status;
}

ferry_status walk_graph(walk_summary *summary, record **records, int64_t *record_count,
                        const walk_job *job) {
    walk self = {.job = *job};
    first_error_start(&self.error);
    first_error_offer(&self.error, 2, run_rounds(&self, records));
    ferry_status status = first_error_finish(&self.error);
    *summary = summarise(&self);
    if (!status && records && !self.is_cut_short)
        status = make_records(records, record_count, &self);
    for (int i = 0; i < MAX_THREADS && self.lanes[i]; i++) {
        arena_free(&self.lanes[i]->records);
        arena_free(&self.lanes[i]->scratch);
        ledger_free(job->books, self.lanes[i]);
    }
    ledger_free(job->books, self.table.entries);
    return status;
}

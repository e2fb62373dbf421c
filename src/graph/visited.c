#include "graph/visited.h"

enum { FIRST_CAPACITY = 256, SMALL_CAPACITY = 16 * KIB, QUOTA = 32, SHARE_ENTRIES = 8192 };

visit *visited_find(visited *self, uint64_t key, int64_t *quota) {
    for (int64_t at = visited_home(self, key);; at = (at + PROBE_STEP) & (self->capacity - 1)) {
        visit *entry = &self->entries[at];
        uint64_t found = atomic_load_explicit(&entry->key, memory_order_relaxed);
        if (found == key) return entry;
        if (found) continue;
        if (!*quota) {
            if (atomic_fetch_add(&self->promised, QUOTA) + QUOTA > self->most_entries) {
                self->promised -= QUOTA;
                return NULL;
            }
            *quota = QUOTA;
        }
        const bool is_added = atomic_compare_exchange_strong(&entry->key, &found, key);
        *quota -= is_added;
        if (is_added || found == key) return entry;
    }
}

static void clear_entries(void *user, int64_t first, int64_t last) {
    memset((visit *)user + first, 0, (size_t)(last - first) * sizeof(visit));
}

typedef struct move {
    const visit *old;
    visited *table;
} move;

static void move_entries(void *user, int64_t first, int64_t last) {
    enum { AHEAD = 32 };
    const move *job = user;
    int64_t quota = INT64_MAX;
    for (int64_t at = first; at < last; at++) {
        const uint64_t key = job->old[at].key, later = job->old[min64(at + AHEAD, last - 1)].key;
        if (later) visited_prefetch(job->table, later);
        if (key)
            atomic_store_explicit(&visited_find(job->table, key, &quota)->bits, job->old[at].bits,
                                  memory_order_relaxed);
    }
}

/* Each growth stops every thread, so it takes large steps, and leaves the table loose, while that
 * costs little for each element. Where the elements are a window apart, it is tight. */
static void choose_size(visited *self, int64_t entries, int64_t elements) {
    const int64_t wanted = self->capacity * (self->capacity <= SMALL_CAPACITY ? 8 : 4);
    const int64_t affordable = max64(elements / 2, SMALL_CAPACITY);
    self->capacity = max64(FIRST_CAPACITY, 2 * self->capacity);
    while (self->capacity < wanted && 2 * self->capacity <= affordable) self->capacity *= 2;
    for (;; self->capacity *= 2) {
        self->most_entries = self->capacity / 16 * (self->capacity <= affordable ? 5 : 13);
        if (self->most_entries >= entries) return;
    }
}

ferry_status visited_grow(visited *self, int64_t entries, int64_t elements, ledger *books,
                          const workers *pool) {
    visit *old = self->entries;
    const int64_t old_capacity = self->capacity;
    choose_size(self, entries, elements);
    const int64_t capacity = self->capacity;
    visit *fresh = ledger_allocate_shared(books, capacity * (int64_t)sizeof *fresh, pool);
    if (!fresh) return FAIL_BOOKKEEPING();
    workers_for(pool, capacity, SHARE_ENTRIES, clear_entries, fresh);
    self->entries = fresh;
    workers_for(pool, old_capacity, SHARE_ENTRIES / 4, move_entries, &(move){old, self});
    ledger_free(books, old);
    return FERRY_OK;
}

/* Smears each of a window's elements over the places where a close neighbour may start. */
static uint64_t smear(uint64_t bits, int64_t size) {
    const int64_t reach = (size + KEPT_GAP_BYTES) / BIT_BYTES;
    if (reach >= 63) return UINT64_MAX;
    for (int64_t smeared = 1, step; (step = min64(smeared, reach - smeared)); smeared += step)
        bits |= bits << step;
    return bits;
}

typedef struct reading {
    const visit *entries;
    const schema *kinds;
} reading;

static int64_t read_windows(void *items, const void *user, int64_t first, int64_t last) {
    const reading *job = user;
    record *records = items;
    int64_t count = 0;
    for (int64_t at = first; at < last; at++) {
        const record window = {job->entries[at].key, job->entries[at].bits};
        if (!window.key || window.key & VISITED_ROW) continue;
        const uint64_t near = smear(window.value, record_kind(window, job->kinds)->size);
        for (uint64_t rest = window.value, cluster; rest; rest ^= cluster, count++) {
            /* The carry runs from the first element to the end of its smear. */
            cluster = rest & ~(near + (rest & (0 - rest)));
            const int skipped = __builtin_ctzll(cluster);
            if (records)
                records[count] = (record){
                    window.key + record_key((uintptr_t)skipped * BIT_BYTES, 0), cluster >> skipped};
        }
    }
    return count;
}

ferry_status visited_records(record **records, int64_t *count, const visited *self,
                             const schema *kinds, ledger *books, const workers *pool) {
    const reading job = {self->entries, kinds};
    void *items = NULL;
    const ferry_status status = ledger_collect(
        books, &items, count,
        (production){read_windows, &job, self->capacity, SHARE_ENTRIES, sizeof(record)}, pool);
    *records = items;
    return status;
}

#include "graph/visited.h"

visited_entry *visited_find(visited_table *self, uint64_t key, int64_t *quota) {
    for (int64_t at = visited_home(self, key);; at = (at + PROBE_STEP) & (self->capacity - 1)) {
        visited_entry *entry = &self->entries[at];
        uint64_t found = atomic_load_explicit(&entry->key, memory_order_relaxed);
        if (found == key) return entry;
        if (found) continue;
        if (!*quota) {
            if (atomic_fetch_add(&self->promised, VISITED_QUOTA) + VISITED_QUOTA >
                self->most_entries) {
                self->promised -= VISITED_QUOTA;
                return NULL;
            }
            *quota = VISITED_QUOTA;
        }
        const bool is_added = atomic_compare_exchange_strong(&entry->key, &found, key);
        *quota -= is_added;
        if (is_added || found == key) return entry;
    }
}

static void clear_entries(void *user, int64_t first, int64_t last) {
    memset((visited_entry *)user + first, 0, (size_t)(last - first) * sizeof(visited_entry));
}

typedef struct table_move {
    const visited_entry *old;
    visited_table *table;
} table_move;

static void move_entries(void *user, int64_t first, int64_t last) {
    const table_move *job = user;
    int64_t quota = INT64_MAX;
    for (int64_t at = first; at < last; at++) {
        const uint64_t key = job->old[at].key,
                       later = job->old[min64(at + VISITED_PREFETCHED_MOVES, last - 1)].key;
        if (later) visited_guess(job->table, later);
        if (key)
            atomic_store_explicit(&visited_find(job->table, key, &quota)->value, job->old[at].value,
                                  memory_order_relaxed);
    }
}

/* Each growth stops every thread, and a full table is slow. So while the table takes under 8 bytes
 * an element, it grows in large steps and stays under 5/16 full. Elements that lie far apart need a
 * card each; then it only doubles, and fills to 13/16. */
static void choose_size(visited_table *self, int64_t entries, int64_t elements) {
    const int64_t wanted = self->capacity * (self->capacity <= VISITED_SMALL_ENTRIES ? 8 : 4);
    const int64_t affordable = max64(elements / 2, VISITED_SMALL_ENTRIES);
    self->capacity = max64(VISITED_FIRST_ENTRIES, 2 * self->capacity);
    while (self->capacity < wanted && 2 * self->capacity <= affordable) self->capacity *= 2;
    for (;; self->capacity *= 2) {
        self->most_entries = self->capacity / 16 * (self->capacity <= affordable ? 5 : 13);
        if (self->most_entries >= entries) return;
    }
}

ferry_status visited_grow(visited_table *self, int64_t entries, int64_t elements,
                          counted_heap *heap, const workers *pool) {
    visited_entry *old = self->entries;
    const int64_t old_capacity = self->capacity;
    choose_size(self, entries, elements);
    const int64_t capacity = self->capacity;
    visited_entry *fresh = heap_allocate_shared(heap, capacity * (int64_t)sizeof *fresh, pool);
    if (!fresh) return FAIL_BOOKKEEPING();
    workers_for(pool, capacity, SHARE_ENTRIES, clear_entries, fresh);
    self->entries = fresh;
    workers_for(pool, old_capacity, SHARE_ENTRIES / 4, move_entries, &(table_move){old, self});
    heap_free(heap, old);
    return FERRY_OK;
}

/* Widens each element's bit over the places where a neighbour would start within `bytes`. */
static uint64_t smear(uint64_t bits, int64_t bytes) {
    const int64_t reach = max64(bytes / BIT_BYTES, 1);
    if (reach >= 63) return UINT64_MAX;
    for (int64_t smeared = 1, step; (step = min64(smeared, reach - smeared)); smeared += step)
        bits |= bits << step;
    return bits;
}

typedef struct card_reader {
    const visited_entry *entries;
    const schema *types;
    int64_t gap_bytes;
} card_reader;

static int64_t read_cards(void *items, const void *user, int64_t first, int64_t last) {
    const card_reader *job = user;
    record *records = items;
    int64_t count = 0;
    for (int64_t at = first; at < last; at++) {
        const record card = {job->entries[at].key, job->entries[at].value};
        if (!card.key || card.key & (VISITED_ROW | VISITED_CHECKPOINT)) continue;
        const uint64_t near =
            smear(card.value, record_type(card, job->types)->size + job->gap_bytes);
        for (uint64_t rest = card.value, cluster; rest; rest ^= cluster, count++) {
            /* Adding the lowest bit clears its whole run of ones in `near`, which is its cluster.
             */
            cluster = rest & ~(near + (rest & (0 - rest)));
            const int skipped = __builtin_ctzll(cluster);
            if (records)
                records[count] = (record){card.key + record_key((uintptr_t)skipped * BIT_BYTES, 0),
                                          cluster >> skipped};
        }
    }
    return count;
}

ferry_status visited_records(record_list *records, const visited_table *self, const schema *types,
                             int64_t gap_bytes, counted_heap *heap, const workers *pool) {
    const card_reader job = {self->entries, types, gap_bytes};
    void *items = NULL;
    const ferry_status status = heap_collect(
        heap, &items, &records->count,
        (collect_job){read_cards, &job, self->capacity, SHARE_ENTRIES, sizeof(record)}, pool);
    records->items = items;
    return status;
}

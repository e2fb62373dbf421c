/* Sorts records: a sample cuts the addresses into buckets that fit a core's cache, and each bucket
 * then gets a radix sort over just the bits in which its addresses differ. */
#include "deep/record.h"

enum {
    BUCKET_RECORDS = 4096,
    MOST_BUCKETS = 1024,
    SAMPLES_PER_BUCKET = 8,
    DIGIT_BITS = 9,
    FEW_RECORDS = 48
};

static void sort_few(record *items, int64_t count) {
    for (int64_t i = 1; i < count; i++) {
        const record moved = items[i];
        int64_t at = i;
        for (; at && items[at - 1].key > moved.key; at--) items[at] = items[at - 1];
        items[at] = moved;
    }
}

static void sort_by_digit(record *to, const record *from, int64_t count, uint64_t lowest,
                          int shift) {
    enum { DIGITS = 1 << DIGIT_BITS };
    int64_t starts[DIGITS + 1] = {0};
    for (int64_t i = 0; i < count; i++)
        starts[((record_address(from[i]) - lowest) >> shift) % DIGITS + 1]++;
    for (int digit = 1; digit < DIGITS; digit++) starts[digit] += starts[digit - 1];
    for (int64_t i = 0; i < count; i++)
        to[starts[((record_address(from[i]) - lowest) >> shift) % DIGITS]++] = from[i];
}

/* False if out of memory. */
static bool sort_bucket(record *items, int64_t count, ledger *books) {
    if (count <= FEW_RECORDS) {
        sort_few(items, count);
        return true;
    }
    uint64_t lowest = UINT64_MAX, highest = 0, differing = 0;
    bool is_sorted = true;
    for (int64_t i = 0; i < count; i++) {
        const uint64_t address = record_address(items[i]);
        is_sorted &= address >= highest;
        differing |= address ^ record_address(items[0]);
        if (address < lowest) lowest = address;
        if (address > highest) highest = address;
    }
    if (is_sorted) return true;
    record *spare = ledger_allocate(books, count * (int64_t)sizeof *spare);
    if (!spare) return false;
    record *from = items, *to = spare;
    for (int shift = __builtin_ctzll(differing); (highest - lowest) >> shift; shift += DIGIT_BITS) {
        sort_by_digit(to, from, count, lowest, shift);
        record *sorted = to;
        to = from;
        from = sorted;
    }
    if (from != items) memcpy(items, from, (size_t)count * sizeof *items);
    ledger_free(books, spare);
    return true;
}

/* Without this, a table that a million structs share would be copied a million times. */
static void merge_rows(record *items, int64_t count, const schema *kinds) {
    enum { REMEMBERED = 16 };
    record *latest[REMEMBERED] = {0};
    for (record *row = items; row < items + count; row++) {
        record **place = &latest[row->key % REMEMBERED], *earlier = *place;
        *place = row;
        if (!earlier || (uint16_t)(earlier->key ^ row->key)) continue;
        const uint64_t into = record_address(*row) - record_address(*earlier);
        if (into >= earlier->shape) continue;
        const kind *own = record_kind(*row, kinds);
        const uint64_t end = into + row->shape;
        if (own->is_walked || into % (uint64_t)own->size) continue;
        if (own->guard.bytes && end != earlier->shape) continue;
        if (end > earlier->shape) earlier->shape = end;
        *row = (record){record_key(record_address(*row), 0), 0};
        *place = earlier;
    }
}

typedef struct sorter {
    const record_run *runs;
    int64_t run_count, buckets;
    uint64_t floors[MOST_BUCKETS + 1]; /* the lowest address of each bucket */
    int64_t starts[MOST_BUCKETS + 1];
    int64_t *places; /* for each run and bucket: how many records, and then where they go */
    record *sorted;
    bool is_counted;
    atomic_bool is_out_of_memory;
    const schema *kinds;
    ledger *books;
} sorter;

static bool choose_floors(sorter *self, int64_t total) {
    const int64_t count = self->buckets > 1 ? self->buckets * SAMPLES_PER_BUCKET : 0;
    const record_run *run = self->runs;
    record *samples = self->sorted;
    for (int64_t i = 0, passed = 0; i < count; i++) {
        const int64_t wanted = i * total / count;
        for (; wanted >= passed + run->count; run++) passed += run->count;
        samples[i] = run->first[wanted - passed];
    }
    if (!sort_bucket(samples, count, self->books)) return false;
    self->floors[0] = 0;
    for (int64_t bucket = 1; bucket < self->buckets; bucket++)
        self->floors[bucket] = record_address(samples[bucket * SAMPLES_PER_BUCKET]);
    self->floors[self->buckets] = UINT64_MAX;
    return true;
}

static void deal_runs(void *user, int64_t first, int64_t last) {
    const sorter *self = user;
    for (int64_t number = first; number < last; number++) {
        const record_run run = self->runs[number];
        int64_t *places = self->places + number * self->buckets, bucket = 0;
        if (!self->is_counted) memset(places, 0, (size_t)self->buckets * sizeof *places);
        for (int64_t i = 0; i < run.count; i++) {
            const uint64_t address = record_address(run.first[i]);
            if (address - self->floors[bucket] >= self->floors[bucket + 1] - self->floors[bucket])
                bucket = last_at_most(self->floors, 1, self->buckets, address);
            if (self->is_counted) self->sorted[places[bucket]] = run.first[i];
            places[bucket]++;
        }
    }
}

static void settle_places(sorter *self) {
    int64_t next[MOST_BUCKETS] = {0};
    const int64_t *end = self->places + self->run_count * self->buckets;
    for (const int64_t *counts = self->places; counts < end; counts += self->buckets)
        for (int64_t bucket = 0; bucket < self->buckets; bucket++) next[bucket] += counts[bucket];
    self->starts[0] = 0;
    for (int64_t bucket = 0; bucket < self->buckets; bucket++) {
        self->starts[bucket + 1] = self->starts[bucket] + next[bucket];
        next[bucket] = self->starts[bucket];
    }
    for (int64_t *places = self->places; places < end; places += self->buckets)
        for (int64_t bucket = 0; bucket < self->buckets; bucket++) {
            const int64_t count = places[bucket];
            places[bucket] = next[bucket];
            next[bucket] += count;
        }
    self->is_counted = true;
}

static void sort_buckets(void *user, int64_t first, int64_t last) {
    sorter *self = user;
    for (int64_t bucket = first; bucket < last; bucket++) {
        record *items = self->sorted + self->starts[bucket];
        const int64_t count = self->starts[bucket + 1] - self->starts[bucket];
        if (sort_bucket(items, count, self->books))
            merge_rows(items, count, self->kinds);
        else
            self->is_out_of_memory = true;
    }
}

ferry_status records_sort(record **sorted, const record_run *runs, int64_t run_count,
                          const schema *kinds, ledger *books, workers *pool) {
    int64_t total = 0;
    for (int64_t i = 0; i < run_count; i++) total += runs[i].count;
    sorter self = {.runs = runs,
                   .run_count = run_count,
                   .buckets = clamp64(total / BUCKET_RECORDS, 1, MOST_BUCKETS),
                   .kinds = kinds,
                   .books = books};
    self.places = ledger_allocate(books, run_count * self.buckets * (int64_t)sizeof(int64_t));
    *sorted = self.sorted = ledger_allocate_shared(books, total * (int64_t)sizeof(record), pool);
    const bool is_ready = self.places && self.sorted && choose_floors(&self, total);
    if (is_ready) {
        const int64_t grain = self.buckets > 1 ? 1 : run_count;
        workers_for(pool, run_count, grain, deal_runs, &self);
        settle_places(&self);
        workers_for(pool, run_count, grain, deal_runs, &self);
        workers_for(pool, self.buckets, 1, sort_buckets, &self);
    }
    ledger_free(books, self.places);
    return is_ready && !self.is_out_of_memory ? FERRY_OK : FAIL_BOOKKEEPING();
}

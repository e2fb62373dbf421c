/* A sample cuts the keys into buckets that fit a core's cache. The threads deal the items into
 * those, and then sort each bucket over just the bits in which its keys differ. */
#include "base/sort.h"

#include "base/error.h"
#include "tuning/core.h"

#include <stdlib.h>

enum { MOST_BUCKETS = 1024, DIGITS = 1 << SORT_DIGIT_BITS };

int64_t sort_cut_runs(sort_run *runs, int64_t count, sort_run whole) {
    for (int64_t at = 0; at < whole.count; at += SORT_RUN_ITEMS, count++)
        if (runs)
            runs[count] = (sort_run){whole.first + at, min64(SORT_RUN_ITEMS, whole.count - at)};
    return count;
}

static void sort_few(sort_item *items, int64_t count) {
    for (int64_t i = 1; i < count; i++) {
        const sort_item moved = items[i];
        int64_t at = i;
        for (; at && items[at - 1].key > moved.key; at--) items[at] = items[at - 1];
        items[at] = moved;
    }
}

static void sort_by_digit(sort_item *to, const sort_item *from, int64_t count, uint64_t lowest,
                          int shift) {
    int64_t starts[DIGITS + 1] = {0};
    for (int64_t i = 0; i < count; i++) starts[((from[i].key - lowest) >> shift) % DIGITS + 1]++;
    for (int digit = 1; digit < DIGITS; digit++) starts[digit] += starts[digit - 1];
    for (int64_t i = 0; i < count; i++)
        to[starts[((from[i].key - lowest) >> shift) % DIGITS]++] = from[i];
}

/* `kept` has the bits of a key that count. False if out of memory. */
static bool sort_bucket(sort_item *items, int64_t count, uint64_t kept) {
    if (count <= SORT_FEW_ITEMS) {
        sort_few(items, count);
        return true;
    }
    uint64_t lowest = UINT64_MAX, highest = 0, differing = 0;
    bool is_sorted = true;
    for (int64_t i = 0; i < count; i++) {
        const uint64_t key = items[i].key & kept;
        is_sorted &= key >= highest;
        differing |= key ^ (items[0].key & kept);
        if (key < lowest) lowest = key;
        if (key > highest) highest = key;
    }
    if (is_sorted) return true;
    sort_item *spare = malloc((size_t)count * sizeof *spare);
    if (!spare) return false;
    sort_item *from = items, *to = spare;
    for (int shift = __builtin_ctzll(differing); shift < 64 && (highest - lowest) >> shift;
         shift += SORT_DIGIT_BITS) {
        sort_by_digit(to, from, count, lowest, shift);
        sort_item *sorted = to;
        to = from;
        from = sorted;
    }
    if (from != items) memcpy(items, from, (size_t)count * sizeof *items);
    free(spare);
    return true;
}

typedef struct sorter {
    sort_job job;
    uint64_t kept_bits;
    sort_item *sorted;
    int64_t buckets, run_places; /* the second fills whole cache lines, so threads share none */
    bool is_counted;
    atomic_bool is_out_of_memory;
    uint64_t floors[MOST_BUCKETS + 1]; /* the lowest key of each bucket */
    int64_t starts[MOST_BUCKETS + 1], next[MOST_BUCKETS];
    /* For each run and bucket: how many items, and then where they go. */
    _Alignas(CACHE_LINE) int64_t places[];
} sorter;

static bool choose_floors(sorter *self, int64_t total) {
    const int64_t count = self->buckets > 1 ? self->buckets * SORT_SAMPLES_PER_BUCKET : 0;
    const sort_run *run = self->job.runs;
    sort_item *samples = self->sorted;
    for (int64_t i = 0, passed = 0; i < count; i++) {
        const int64_t wanted = i * total / count;
        /* NOLINTNEXTLINE(clang-analyzer-core.UndefinedBinaryOperatorResult): runs hold the total */
        for (; wanted >= passed + run->count; run++) passed += run->count;
        samples[i] = run->first[wanted - passed];
    }
    if (!sort_bucket(samples, count, self->kept_bits)) return false;
    self->floors[0] = 0;
    for (int64_t bucket = 1; bucket < self->buckets; bucket++)
        self->floors[bucket] = samples[bucket * SORT_SAMPLES_PER_BUCKET].key & self->kept_bits;
    self->floors[self->buckets] = UINT64_MAX;
    return true;
}

/* The first pass counts each bucket's items, and the second moves them. */
static void deal_runs(void *user, int64_t first, int64_t last) {
    sorter *self = user;
    const uint64_t *floors = self->floors;
    for (int64_t number = first; number < last; number++) {
        const sort_run run = self->job.runs[number];
        int64_t *places = self->places + number * self->run_places, bucket = 0;
        if (!self->is_counted) memset(places, 0, (size_t)self->buckets * sizeof *places);
        for (int64_t i = 0; i < run.count; i++) {
            const uint64_t key = run.first[i].key;
            if (key - floors[bucket] >= floors[bucket + 1] - floors[bucket])
                bucket = last_at_most(floors, 1, self->buckets, key);
            if (self->is_counted) self->sorted[places[bucket]] = run.first[i];
            places[bucket]++;
        }
    }
}

static void counts_to_places(sorter *self) {
    int64_t *next = memset(self->next, 0, (size_t)self->buckets * sizeof *next);
    const int64_t *end = self->places + self->job.run_count * self->run_places;
    for (const int64_t *counts = self->places; counts < end; counts += self->run_places)
        for (int64_t bucket = 0; bucket < self->buckets; bucket++) next[bucket] += counts[bucket];
    self->starts[0] = 0;
    for (int64_t bucket = 0; bucket < self->buckets; bucket++) {
        self->starts[bucket + 1] = self->starts[bucket] + next[bucket];
        next[bucket] = self->starts[bucket];
    }
    for (int64_t *places = self->places; places < end; places += self->run_places)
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
        sort_item *items = self->sorted + self->starts[bucket];
        const int64_t count = self->starts[bucket + 1] - self->starts[bucket];
        if (!sort_bucket(items, count, self->kept_bits))
            self->is_out_of_memory = true;
        else if (self->job.finish)
            self->job.finish(self->job.user, items, count);
    }
}

static int64_t count_buckets(int64_t items, const workers *pool) {
    const int64_t for_threads =
        min64(items / SORT_SHARED_ITEMS, (int64_t)(pool->threads - 1) * SORT_BUCKETS_PER_THREAD);
    return clamp64(max64(items / SORT_BUCKET_ITEMS, for_threads), 1, MOST_BUCKETS);
}

ferry_status sort_runs(sort_item *sorted, const sort_job *job, const workers *pool) {
    int64_t total = 0;
    for (int64_t i = 0; i < job->run_count; i++) total += job->runs[i].count;
    const int64_t buckets = count_buckets(total, pool);
    const int64_t run_places = round_up(buckets, CACHE_LINE / sizeof(int64_t));
    sorter *self = aligned_alloc(CACHE_LINE, sizeof *self + (size_t)(job->run_count * run_places) *
                                                                sizeof(int64_t));
    if (!self) return FAIL_HOST_MEMORY("sorting addresses");
    self->job = *job;
    self->kept_bits = UINT64_MAX << job->ignored_bits;
    self->sorted = sorted;
    self->buckets = buckets;
    self->run_places = run_places;
    self->is_counted = false;
    atomic_init(&self->is_out_of_memory, !choose_floors(self, total));
    if (!self->is_out_of_memory) {
        const int64_t grain = buckets > 1 ? 1 : job->run_count;
        workers_for(pool, job->run_count, grain, deal_runs, self);
        counts_to_places(self);
        workers_for(pool, job->run_count, grain, deal_runs, self);
        workers_for(pool, buckets, 1, sort_buckets, self);
    }
    const bool has_failed = self->is_out_of_memory;
    free(self);
    return has_failed ? FAIL_HOST_MEMORY("sorting addresses") : FERRY_OK;
}

ferry_status sort_array(sort_item *sorted, const sort_item *items, int64_t count,
                        const workers *pool) {
    const sort_run whole = {items, count};
    sort_run *runs = malloc((size_t)(sort_cut_runs(NULL, 0, whole) + 1) * sizeof *runs);
    if (!runs) return FAIL_HOST_MEMORY("sorting addresses");
    const sort_job job = {.runs = runs, .run_count = sort_cut_runs(runs, 0, whole)};
    const ferry_status status = sort_runs(sorted, &job, pool);
    free(runs);
    return status;
}

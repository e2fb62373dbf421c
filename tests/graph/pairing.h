/* A walker of the tests' own, which pairs a random graph's knots with their twins in a copy; and
 * the series of graphs that the random tests try. */
#ifndef TESTS_DEEP_PAIRING_H
#define TESTS_DEEP_PAIRING_H

#include "fixtures.h"

typedef struct pairing {
    const tangle *graph;
    mirror all;
    struct knot **twins; /* by number */
    short **short_twins; /* by place in the pool */
} pairing;

static inline void pair_shorts(const pairing *self, const struct knot *own,
                               const struct knot *twin) {
    CHECK(!twin->shorts == !own->shorts && !twin->cursor == !own->cursor);
    if (!own->shorts) return;
    CHECK_EQUAL(twin->shorts_end - twin->shorts, own->shorts_end - own->shorts);
    CHECK_EQUAL(twin->cursor - twin->shorts, own->cursor - own->shorts);
    for (int64_t i = 0; i <= own->shorts_end - own->shorts; i++) {
        short **known = &self->short_twins[own->shorts + i - self->graph->pool];
        CHECK(!*known || *known == twin->shorts + i);
        *known = twin->shorts + i;
        if (own->shorts + i < own->shorts_end) CHECK(*SEEN(&self->all, *known) == own->shorts[i]);
    }
}

/* Each knot has one twin, wherever it is met, and each twin has its knot's number. */
static inline void pair_knots(const pairing *self, struct knot *root) {
    int64_t *stack = MAKE(int64_t, self->graph->count), depth = 1;
    self->twins[0] = root;
    while (depth) {
        const int64_t number = stack[--depth];
        const struct knot *own = self->graph->knots[number];
        const struct knot *twin = SEEN(&self->all, self->twins[number]);
        CHECK(twin->number == number && twin->value == own->value && !twin->secret);
        CHECK(twin->run_length == own->run_length && !twin->run == !own->run);
        pair_shorts(self, own, twin);
        for (int i = 0; i < KNOT_LINKS + own->run_length; i++) {
            const struct knot *next = i < KNOT_LINKS ? own->link[i] : own->run + (i - KNOT_LINKS);
            struct knot *next_twin = i < KNOT_LINKS ? twin->link[i] : twin->run + (i - KNOT_LINKS);
            CHECK(!next == !next_twin);
            if (!next) continue;
            if (!self->twins[next->number]) self->twins[stack[depth++] = next->number] = next_twin;
            CHECK(self->twins[next->number] == next_twin);
        }
    }
}

/* Fails unless the copy has the graph's structure and values. */
static inline pairing pair_with(const tangle *graph, mirror all, struct knot *root) {
    const pairing self = {graph, all, MAKE(struct knot *, graph->count),
                          MAKE(short *, graph->pool_length + 1)};
    pair_knots(&self, root);
    return self;
}

static inline pairing pair_copy(const tangle *graph, const ferry_deep *copy) {
    return pair_with(graph, mirror_of(copy), ferry_deep_root(copy, struct knot));
}

typedef struct graph_series {
    uint64_t random;       /* chooses the sizes of the small graphs */
    uint64_t small, large; /* how many there are of each */
    int64_t large_knots;
} graph_series;

/* The last 20 small graphs have up to 1,000 knots, and the others up to 30. Every fourth of them,
 * and each large one, goes through a context with five threads and a small ring. */
static inline void try_graphs(void (*try_one)(uint64_t seed, int64_t knots, ferry_context *context),
                              graph_series series) {
    ferry_context *crowd =
        test_context(&(ferry_context_options){.threads = 5, .ring_bytes = (size_t)256 * 1024});
    for (uint64_t seed = 0; seed < series.small; seed++)
        try_one(seed, test_between(&series.random, 1, seed + 20 < series.small ? 30 : 1000),
                seed % 4 ? NULL : crowd);
    for (uint64_t seed = 200; seed < 200 + series.large; seed++)
        try_one(seed, series.large_knots, crowd);
    ferry_context_destroy(crowd);
}

#endif

/* Random selections of seeded random graphs. A walk of the test's own says which values each one
 * moves, by a refresh or download, or by a pin. */
#include "pairing.h"

typedef struct chosen {
    ferry_graph graph;
    bool *values, *shorts; /* by number, and by place in the pool */
    bool has_members, has_value, has_shorts;
} chosen;

static void choose_knot(chosen *self, const tangle *host, const struct knot *own, bool with_rows) {
    self->values[own->number] |= !self->has_members || self->has_value;
    if (self->has_members ? !self->has_shorts : !with_rows) return;
    for (const short *each = own->shorts; each && each < own->shorts_end; each++)
        self->shorts[each - host->pool] = true;
}

static void choose_under(chosen *self, const tangle *host, struct knot *root) {
    struct knot **found = MAKE(struct knot *, host->count);
    reach_knots(found, MAKE(struct knot *, host->count), root);
    for (int64_t number = 0; number < host->count; number++)
        if (found[number]) choose_knot(self, host, found[number], true);
}

static struct knot *pick_knot(const pairing *pairs, uint64_t *random) {
    int64_t number = test_between(random, 0, pairs->graph->count - 1);
    while (!pairs->twins[number]) number--;
    return pairs->graph->knots[number];
}

static chosen choose(const pairing *pairs, uint64_t *random) {
    const tangle *host = pairs->graph;
    chosen self = {ferry_graph_of(host->knots[0], 1, knot_type), MAKE(bool, host->count),
                   MAKE(bool, host->pool_length), .has_value = !test_between(random, 0, 2),
                   .has_shorts = !test_between(random, 0, 2)};
    self.has_members = self.has_value || self.has_shorts;
    if (self.has_value) self.graph = ferry_only_member(self.graph, knot_type, value);
    const int64_t subtrees = test_between(random, 0, 3) / 2, lists = test_between(random, 0, 4) / 2;
    for (int64_t i = 0; i < subtrees; i++) {
        struct knot *root = pick_knot(pairs, random);
        self.graph = ferry_only_subtree(self.graph, root, 1, knot_type);
        choose_under(&self, host, root);
    }
    for (int64_t i = 0; i < lists; i++) {
        const int64_t count = test_between(random, 0, 2 + host->count / 8);
        struct knot **list = MAKE(struct knot *, count + 1);
        for (int64_t k = 0; k < count; k++)
            choose_knot(&self, host, list[k] = pick_knot(pairs, random), false);
        self.graph = ferry_only_objects(self.graph, list, count, knot_type);
    }
    if (self.has_shorts) self.graph = ferry_only_member(self.graph, knot_type, shorts);
    const bool has_range = test_between(random, 0, 1);
    if (!subtrees && !lists && (self.has_members || !has_range))
        choose_under(&self, host, host->knots[0]);
    if (!has_range) return self;
    const struct knot *ranged = pick_knot(pairs, random);
    self.graph = ferry_only_range(self.graph, &ranged->value, 1);
    self.values[ranged->number] = true;
    return self;
}

/* Sets every value of the host's to `other`, but those that are chosen, which get `mine`. */
static void set_host(const tangle *host, const chosen *parts, short mine, short other) {
    for (int64_t number = 0; number < host->count; number++)
        host->knots[number]->value = parts->values[number] ? mine + number : other;
    for (int64_t i = 0; i < host->pool_length; i++)
        host->pool[i] = (short)(parts->shorts[i] ? mine + i % 1000 : other);
}

static void check_host(const tangle *host, const chosen *parts, short mine, short other) {
    for (int64_t number = 0; number < host->count; number++)
        CHECK_EQUAL(host->knots[number]->value, parts->values[number] ? mine + number : other);
    for (int64_t i = 0; i < host->pool_length; i++)
        CHECK_EQUAL(host->pool[i], parts->shorts[i] ? mine + i % 1000 : other);
}

static void try_parts(const tangle *host, ferry_deep *copy, const chosen *parts, bool is_pinned) {
    const ferry_graph whole = ferry_graph_of(host->knots[0], 1, knot_type);
    set_host(host, parts, 1, 2);
    CHECK_OK(ferry_deep_refresh(copy, &whole, NULL));
    ferry_pinned *pinned = NULL;
    if (is_pinned) CHECK_OK(ferry_deep_pin(&pinned, copy, &parts->graph, NULL));

    set_host(host, parts, 3, 4);
    CHECK_OK(pinned ? ferry_push(pinned, NULL) : ferry_deep_refresh(copy, &parts->graph, NULL));
    set_host(host, parts, 3, 2);
    pair_copy(host, copy);

    set_host(host, parts, 5, 6);
    CHECK_OK(pinned ? ferry_pull(pinned, NULL) : ferry_deep_download(&parts->graph, copy, NULL));
    check_host(host, parts, 3, 6);
    CHECK_OK(ferry_unpin(pinned));
}

static void try_graph(uint64_t seed, int64_t count, ferry_context *context) {
    const tangle host = make_tangle(seed, count);
    const ferry_graph graph = ferry_graph_of(host.knots[0], 1, knot_type);
    ferry_deep *copy;
    CHECK_OK(ferry_deep_upload(&copy, &graph, &(ferry_options){.context = context}));
    const pairing pairs = pair_copy(&host, copy);
    uint64_t random = seed;
    for (int round = 0; round < 5; round++) {
        const chosen parts = choose(&pairs, &random);
        try_parts(&host, copy, &parts, round == 4);
    }
    CHECK_OK(ferry_deep_free(copy));
    free_made();
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    try_graphs(try_graph,
               (graph_series){.random = 3, .small = 80, .large = 3, .large_knots = 12000});
    return test_finish();
}

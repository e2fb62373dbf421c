/* Seeded random graphs, which a walker of the test's own compares with their copies. */
#include "pairing.h"

static pairing pair(const tangle *graph, const ferry_deep *copy) {
    const pairing self = pair_copy(graph, copy);
    for (int64_t number = 0; number < graph->count; number++)
        CHECK(ferry_deep_address(copy, &graph->knots[number]->value) ==
              (self.twins[number] ? &self.twins[number]->value : NULL));
    return self;
}

/* Changes every value on the device, and expects just those changes on the host. */
static void check_download(const pairing *self, const ferry_graph *graph, const ferry_deep *copy) {
    const tangle *host = self->graph;
    struct knot *expected = MAKE(struct knot, host->count);
    short *expected_pool = MAKE(short, host->pool_length);
    memcpy(expected_pool, host->pool, (size_t)host->pool_length * sizeof(short));
    for (int64_t number = 0; number < host->count; number++) {
        const struct knot *own = host->knots[number];
        memcpy(&expected[number], own, sizeof *own);
        if (!self->twins[number]) continue;
        struct knot *twin = SEEN(&self->all, self->twins[number]);
        twin->value = expected[number].value = -number;
        twin->secret = self->twins[number];
        for (int64_t i = 0; own->shorts && i < own->shorts_end - own->shorts; i++)
            *SEEN(&self->all, twin->shorts + i) = expected_pool[own->shorts + i - host->pool] =
                (short)~own->shorts[i];
    }
    mirror_write_back(&self->all);
    CHECK_OK(ferry_deep_download(graph, copy, NULL));
    for (int64_t number = 0; number < host->count; number++)
        CHECK(memcmp((char *)host->knots[number], (char *)&expected[number], sizeof *expected) ==
              0);
    CHECK(memcmp(host->pool, expected_pool, (size_t)host->pool_length * sizeof(short)) == 0);
}

static void try_graph(uint64_t seed, int64_t count, ferry_context *context) {
    const tangle host = make_tangle(seed, count);
    ferry_graph graph = ferry_graph_of(host.knots[0], 1, knot_type);
    graph.unshared = seed % 3 == 0; /* a wrong promise must cost only time */
    ferry_deep *copy;
    CHECK_OK(ferry_deep_upload(&copy, &graph, &(ferry_options){.context = context}));
    const pairing first = pair(&host, copy);
    check_download(&first, &graph, copy);

    for (int64_t number = 0; number < count; number++) host.knots[number]->value = number + 11;
    CHECK_OK(ferry_deep_refresh(copy, &graph, NULL));
    CHECK(pair(&host, copy).twins[0] == first.twins[0]);
    CHECK_OK(ferry_deep_free(copy));
    free_made();
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    try_graphs(try_graph,
               (graph_series){.random = 1, .small = 120, .large = 3, .large_knots = 15000});
    try_graph(203, 15000, NULL);
    return test_finish();
}

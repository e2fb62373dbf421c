/* Seeded random graphs are relinked at random, on the device and on the host. A second graph from
 * the same seed has the same done to it directly, and is the reference. */
#include "pairing.h"

/* One side's knots, with the addresses that its pointers have. */
typedef struct side {
    struct knot **addresses; /* by number */
    const mirror *all;       /* NULL on the host */
} side;

static struct knot *knot_of(side own, int64_t number) {
    return own.all ? SEEN(own.all, own.addresses[number]) : own.addresses[number];
}

typedef struct number_list {
    int64_t *numbers, count;
} number_list;

static number_list list_found(struct knot **found, int64_t count) {
    number_list list = {MAKE(int64_t, count), 0};
    for (int64_t number = 0; number < count; number++)
        if (found[number]) list.numbers[list.count++] = number;
    return list;
}

static number_list list_reached(const tangle *graph) {
    struct knot **found = MAKE(struct knot *, graph->count);
    CHECK(reach_knots(found, MAKE(struct knot *, graph->count), graph->knots[0]) > 0);
    return list_found(found, graph->count);
}

static int64_t pick(uint64_t *random, number_list list) {
    return list.numbers[test_between(random, 0, list.count - 1)];
}

#define SWAP(a, b)                                                                                 \
    do {                                                                                           \
        const __typeof__(a) kept = (a);                                                            \
        (a) = (b);                                                                                 \
        (b) = kept;                                                                                \
    } while (0)

/* Changes some of the `reached` knots, and links them only to `targets`. */
static void relink(side own, uint64_t random, number_list reached, number_list targets) {
    for (int64_t left = test_between(&random, 0, 2 + reached.count / 4); left; left--) {
        struct knot *knot = knot_of(own, pick(&random, reached));
        struct knot *other = knot_of(own, pick(&random, reached));
        struct knot **link = &knot->link[test_between(&random, 0, KNOT_LINKS - 1)];
        knot->value += left;
        switch (test_between(&random, 0, 6)) {
        case 0: *link = own.addresses[pick(&random, targets)]; break;
        case 1: *link = knot->number ? NULL : *link; break;
        case 2: SWAP(*link, other->link[0]); break;
        case 3: knot->run_length /= 2; break;
        case 4:
            SWAP(knot->run, other->run);
            SWAP(knot->run_length, other->run_length);
            break;
        case 5:
            SWAP(knot->shorts, other->shorts);
            SWAP(knot->shorts_end, other->shorts_end);
            SWAP(knot->cursor, other->cursor);
            break;
        default:
            if (knot->shorts != knot->shorts_end) knot->cursor = ++knot->shorts;
        }
    }
}

static void check_same(const tangle *own, const tangle *expected) {
    for (int64_t number = 0; number < own->count; number++) {
        const struct knot *a = own->knots[number], *b = expected->knots[number];
        CHECK(a->number == number && a->value == b->value && a->secret == a);
        CHECK(a->run_length == b->run_length &&
              a->run == (b->run ? own->knots[b->run->number] : NULL));
        for (int i = 0; i < KNOT_LINKS; i++)
            CHECK(a->link[i] == (b->link[i] ? own->knots[b->link[i]->number] : NULL));
        CHECK(!a->shorts == !b->shorts);
        if (!a->shorts) continue;
        CHECK(a->shorts - own->pool == b->shorts - expected->pool);
        CHECK(a->shorts_end - a->shorts == b->shorts_end - b->shorts);
        CHECK(a->cursor - a->shorts == b->cursor - b->shorts);
    }
    CHECK(!memcmp(own->pool, expected->pool, (size_t)own->pool_length * sizeof(short)));
}

static void check_download_new(const ferry_deep *copy, const tangle *expected) {
    ferry_deep *on_host;
    CHECK_OK(ferry_deep_download_new(&on_host, copy, NULL));
    CHECK(ferry_deep_info_of(on_host).backend == FERRY_BACKEND_CPU);
    pair_copy(expected, on_host);
    CHECK_OK(ferry_deep_free(on_host));
}

static void try_graph(uint64_t seed, int64_t count, ferry_context *context) {
    const tangle host = make_tangle(seed, count), expected = make_tangle(seed, count);
    ferry_graph graph = ferry_graph_of(host.knots[0], 1, knot_type), plain = graph;
    graph.relink = 1;
    ferry_deep *copy;
    CHECK_OK(ferry_deep_upload(&copy, &graph, &(ferry_options){.context = context}));
    struct knot **twins = pair_copy(&host, copy).twins;
    const number_list uploaded = list_found(twins, count);
    /* A refresh zeroes the knots that the host does not lead to, so kernels must not revive them.
     */
    number_list on_device = uploaded;
    uint64_t random = seed;
    for (int round = 0; round < 6; round++) {
        const uint64_t changes = test_random(&random);
        const number_list reached = list_reached(&expected);
        if (test_between(&random, 0, 2)) {
            const mirror all = mirror_of(copy);
            relink((side){twins, &all}, changes, reached, on_device);
            relink((side){expected.knots, NULL}, changes, reached, on_device);
            mirror_write_back(&all);
            check_download_new(copy, &expected);
            CHECK_OK(ferry_deep_download(&graph, copy, NULL));
        } else {
            relink((side){host.knots, NULL}, changes, reached, uploaded);
            relink((side){expected.knots, NULL}, changes, reached, uploaded);
            CHECK_OK(ferry_deep_refresh(copy, &graph, NULL));
            on_device = list_reached(&expected);
        }
        /* The new structure is now the one that calls without relink expect. */
        if (test_between(&random, 0, 1)) CHECK_OK(ferry_deep_download(&plain, copy, NULL));
        check_same(&host, &expected);
        pair_copy(&expected, copy);
    }
    CHECK_OK(ferry_deep_free(copy));
    free_made();
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    try_graphs(try_graph,
               (graph_series){.random = 2, .small = 120, .large = 2, .large_knots = 12000});
    return test_finish();
}

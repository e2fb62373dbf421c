/* Deep and wide structures: no recursion, bounded bookkeeping, and several callers at once. */
#include "fixtures.h"

#include <pthread.h>

/* Sanitizers make each node cost many times more. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
enum { LIST_NODES = 500 * 1000 };
#else
enum { LIST_NODES = 10 * 1000 * 1000 };
#endif

struct item {
    struct item *next;
    int64_t value;
};

FERRY_STRUCT(item_type, struct item) {
    FERRY_LINK(next, item_type);
}

static void long_list(void) {
    struct item *items = MAKE(struct item, LIST_NODES);
    for (int i = 0; i < LIST_NODES; i++) items[i] = (struct item){i ? &items[i - 1] : NULL, i};
    const ferry_graph graph = ferry_graph_of(&items[LIST_NODES - 1], 1, item_type);
    ferry_deep *copy = upload(&graph);
    CHECK(ferry_deep_info_of(copy).peak_host_bytes < (size_t)64 * LIST_NODES);
    const mirror all = mirror_of(copy);
    int64_t left = LIST_NODES;
    for (struct item *at = ferry_deep_root(copy, struct item); at; at = at->next) {
        at = SEEN(&all, at);
        CHECK(at->value++ == --left);
    }
    CHECK_EQUAL(left, 0);
    mirror_write_back(&all);
    CHECK_OK(ferry_deep_download(&graph, copy, NULL));
    for (int i = 0; i < LIST_NODES; i++) CHECK(items[i].value == i + 1);
    ferry_deep_free(copy);
    free_made();
}

struct branch {
    struct branch *left, *right, *parent;
    int64_t key;
};

FERRY_STRUCT(branch_type, struct branch) {
    FERRY_LINK(left, branch_type);
    FERRY_LINK(right, branch_type);
    FERRY_LINK(parent, branch_type);
}

/* Node i has the children 2 i + 1 and 2 i + 2, and lies `spacing` nodes from the last. */
static void tree(ferry_context *context, int64_t spacing, bool has_parents) {
    enum { NODES = 100 * 1000 };
    struct branch *block = MAKE(struct branch, NODES * spacing);
    for (int64_t i = 0; i < NODES; i++)
        block[i * spacing] =
            (struct branch){2 * i + 1 < NODES ? &block[(2 * i + 1) * spacing] : NULL,
                            2 * i + 2 < NODES ? &block[(2 * i + 2) * spacing] : NULL,
                            i && has_parents ? &block[(i - 1) / 2 * spacing] : NULL, i};
    ferry_graph graph = ferry_graph_of(block, 1, branch_type);
    graph.unshared = !has_parents;
    ferry_deep *copy;
    CHECK_OK(ferry_deep_upload(&copy, &graph, &(ferry_options){.context = context}));
    const ferry_deep_info info = ferry_deep_info_of(copy);
    CHECK(info.peak_host_bytes <= (size_t)64 * NODES && info.host_bytes <= info.peak_host_bytes);
    CHECK(info.device_bytes <= 2 * sizeof *block * NODES);

    const mirror all = mirror_of(copy);
    struct branch **twins = MAKE(struct branch *, 2 * NODES + 1);
    twins[0] = ferry_deep_root(copy, struct branch);
    for (int64_t i = 0; i < NODES; i++) {
        struct branch *seen = SEEN(&all, twins[i]);
        CHECK(seen->key++ == i && seen->parent == (i && has_parents ? twins[(i - 1) / 2] : NULL));
        twins[2 * i + 1] = seen->left;
        twins[2 * i + 2] = seen->right;
    }
    for (int64_t i = NODES; i <= (int64_t)2 * NODES; i++) CHECK(!twins[i]);
    mirror_write_back(&all);
    CHECK_OK(ferry_deep_download(&graph, copy, NULL));
    for (int64_t i = 0; i < NODES * spacing; i++)
        CHECK(block[i].key == (i % spacing ? 0 : i / spacing + 1));
    ferry_deep_free(copy);
    free_made();
}

/* Too many extents for the caches, in clumps that lie far apart. Each node points at the next, at
 * any other or NULL, and at itself. */
static void scattered_nodes(ferry_context *context) {
    enum { NODES = 50 * 1000, CLUMP = 700, CLUMP_GAP = 20 * 1000, WIDEST_GAP = 9 };
    struct branch *block = MAKE(struct branch, NODES * WIDEST_GAP + NODES / CLUMP * CLUMP_GAP);
    struct branch **nodes = MAKE(struct branch *, NODES + 1),
                  **twins = MAKE(struct branch *, NODES + 1);
    int64_t *others = MAKE(int64_t, NODES);
    uint64_t seed = 1;
    for (int64_t i = 0; i < NODES; i++) {
        nodes[i] = block;
        block += (i + 1) % CLUMP ? test_between(&seed, 1, WIDEST_GAP) : CLUMP_GAP;
        others[i] = i % 3 ? test_between(&seed, 0, NODES - 1) : NODES;
    }
    for (int64_t i = 0; i < NODES; i++)
        *nodes[i] = (struct branch){nodes[i + 1], nodes[others[i]], nodes[i], i};
    const ferry_graph graph = ferry_graph_of(nodes[0], 1, branch_type);
    ferry_deep *copy;
    CHECK_OK(ferry_deep_upload(&copy, &graph, &(ferry_options){.context = context}));

    const mirror all = mirror_of(copy);
    twins[0] = ferry_deep_root(copy, struct branch);
    for (int64_t i = 0; i < NODES; i++) twins[i + 1] = SEEN(&all, twins[i])->left;
    CHECK(!twins[NODES]);
    for (int64_t i = 0; i < NODES; i++) {
        struct branch *seen = SEEN(&all, twins[i]);
        CHECK(seen->key++ == i && seen->right == twins[others[i]] && seen->parent == twins[i]);
    }
    mirror_write_back(&all);
    for (int64_t i = 1; i < NODES; i += NODES / 7 + 1) {
        struct branch **member = i % 2 ? &twins[i]->right : &twins[i]->parent,
                      *saved = PEEK(member);
        POKE(member, twins[0]);
        CHECK_FAILS(ferry_deep_download(&graph, copy, NULL), FERRY_ERROR_SHAPE, "on the device");
        POKE(member, saved);
    }
    for (int64_t i = 0; i < NODES; i++) CHECK_EQUAL(nodes[i]->key, i);
    CHECK_OK(ferry_deep_download(&graph, copy, NULL));
    for (int64_t i = 0; i < NODES; i++) CHECK_EQUAL(nodes[i]->key, i + 1);
    ferry_deep_free(copy);
    free_made();
}

struct user {
    int n_items, n_weights;
    struct item *items;
    float *weights;
};

FERRY_STRUCT(user_type, struct user) {
    FERRY_STRUCTS(items, item_type, FERRY_COUNT(n_items));
    FERRY_VALUES(weights, FERRY_COUNT(n_weights));
}

/* Reading the tables once for each user would take hours. */
static void shared_tables(void) {
    enum { USERS = 200 * 1000, LENGTH = 400 * 1000 };
    struct user *users = MAKE(struct user, USERS);
    struct item *items = MAKE(struct item, LENGTH);
    float *weights = MAKE(float, LENGTH);
    items[LENGTH - 1].next = items;
    weights[LENGTH - 1] = 3;
    for (int i = 0; i < USERS; i++)
        users[i] = (struct user){LENGTH - i % 100, LENGTH - i, items, weights + i};
    const ferry_graph graph = ferry_graph_of(users, USERS, user_type);
    ferry_deep *copy = upload(&graph);
    CHECK(ferry_deep_info_of(copy).device_bytes < 13 * 1000 * 1000 * 9 / 8);
    const struct user last = PEEK(ferry_deep_root(copy, struct user) + USERS - 1);
    CHECK(PEEK(&last.items[LENGTH - 1].next) == last.items);
    CHECK_TWIN(last.weights - (USERS - 1), weights, LENGTH);
    CHECK_OK(ferry_deep_download(&graph, copy, NULL));
    ferry_deep_free(copy);
    free_made();
}

/* One long row, with many records of another type within it. A tile must skip those before it. */
struct slice {
    int n_bytes, n_words;
    unsigned char *bytes;
    uint32_t *words;
};

FERRY_STRUCT(slice_type, struct slice) {
    FERRY_VALUES(bytes, FERRY_COUNT(n_bytes));
    FERRY_VALUES(words, FERRY_COUNT(n_words));
}

static void slices_of_a_pool(void) {
    enum { SLICES = 50 * 1000, STEP = 40, WORDS = SLICES * STEP };
    struct slice *slices = MAKE(struct slice, SLICES);
    uint32_t *pool = MAKE(uint32_t, WORDS), *expected = MAKE(uint32_t, WORDS);
    for (int i = 0; i < WORDS; i++) pool[i] = (uint32_t)i;
    for (int i = 0; i < SLICES; i++) {
        uint32_t *first = pool + (size_t)i * STEP;
        const int long_words = i % 9000 ? 0 : (WORDS - i * STEP) / 3;
        slices[i] = (struct slice){4 * long_words, 1, (unsigned char *)first, first};
        for (int j = 0; j == 0 || j < long_words; j++) expected[i * STEP + j] = first[j];
    }
    const ferry_graph graph = ferry_graph_of(slices, SLICES, slice_type);
    ferry_deep *copy = upload(&graph);
    memset(pool, 0, WORDS * sizeof *pool);
    CHECK_OK(ferry_deep_download(&graph, copy, NULL));
    CHECK(memcmp(pool, expected, WORDS * sizeof *pool) == 0);
    ferry_deep_free(copy);
    free_made();
}

typedef struct caller {
    pthread_t thread;
    struct mesh *mesh;
    ferry_context *context;
} caller;

static void *carry_mesh(void *user) {
    const caller *self = user;
    const ferry_graph graph = ferry_graph_of(self->mesh, 1, mesh_type);
    for (int round = 0; round < 3; round++) {
        ferry_deep *copy;
        CHECK_OK(ferry_deep_upload(&copy, &graph, &(ferry_options){.context = self->context}));
        for (int i = 0; i < self->mesh->n_cells; i++) self->mesh->cell[i].heat = -1;
        CHECK_OK(ferry_deep_download(&graph, copy, NULL));
        check_mesh_values(self->mesh);
        CHECK_OK(ferry_deep_free(copy));
    }
    return NULL;
}

static void many_callers(ferry_context *context) {
    caller callers[3];
    for (int i = 0; i < 3; i++) {
        callers[i] = (caller){.mesh = make_mesh(3000 + i), .context = context};
        CHECK(!pthread_create(&callers[i].thread, NULL, carry_mesh, &callers[i]));
    }
    for (int i = 0; i < 3; i++) CHECK(!pthread_join(callers[i].thread, NULL));
    free_made();
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    ferry_context *crowd = test_context(&(ferry_context_options){.threads = 4});
    long_list();
    tree(crowd, 1, false);
    tree(crowd, 1, true);
    tree(crowd, 7, false);
    tree(crowd, 17, true);
    scattered_nodes(crowd);
    shared_tables();
    slices_of_a_pool();
    many_callers(crowd);
    ferry_context_destroy(crowd);
    return test_finish();
}

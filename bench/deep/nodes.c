/* Ten million nodes, each from its own malloc, as trees and as a graph. */
#include "contest.h"

#include <stdlib.h>
#include <string.h>

enum { NODES = 10 * 1000 * 1000, MAP_BITS = 24, SAMPLES = 4, SAMPLE_STEPS = 32 };

typedef struct node {
    struct node *left, *right;
    uint64_t key;
} node;

FERRY_STRUCT(node_type, node) {
    FERRY_LINK(left, node_type);
    FERRY_LINK(right, node_type);
}

typedef struct shape {
    const char *name;
    bool is_shuffled; /* or else a depth-first walk meets the nodes in the order of their mallocs */
    bool is_shared;   /* the leaves point at random nodes */
} shape;

typedef struct forest {
    node **nodes;
    int64_t count;
    shape shape;
} forest;

static uint64_t key_of(const node *self) {
    return bench_hash((uintptr_t)self);
}

/* A bijection of 0 to count - 1 that scatters its arguments. */
static int64_t shuffled(int64_t number, int64_t count) {
    const int bits = 64 - __builtin_clzll((uint64_t)count);
    const uint64_t mask = ((uint64_t)1 << bits) - 1;
    uint64_t value = (uint64_t)number;
    do {
        for (int round = 0; round < 3; round++)
            value = ((value ^ value >> bits / 2) * 0x9e3779b97f4a7c15 + 1) & mask;
    } while (value >= (uint64_t)count);
    return (int64_t)value;
}

static node *node_at(const forest *self, int64_t number) {
    return self->nodes[self->shape.is_shuffled ? shuffled(number, self->count) : number];
}

static node *subtree(const forest *self, int64_t first, int64_t size, uint64_t seed) {
    if (size) return node_at(self, first);
    return self->shape.is_shared ? self->nodes[bench_hash(seed) % (uint64_t)self->count] : NULL;
}

/* Links those nodes of a balanced tree, numbered depth first, that lie from `first` to `last`. */
static void link_tree(const forest *self, int64_t root, int64_t size, int64_t first, int64_t last) {
    if (!size || root >= last || root + size <= first) return;
    const int64_t left = size / 2, right = size - 1 - left;
    if (root >= first) {
        node *own = node_at(self, root);
        *own = (node){subtree(self, root + 1, left, 2 * (uint64_t)root),
                      subtree(self, root + 1 + left, right, 2 * (uint64_t)root + 1), key_of(own)};
    }
    link_tree(self, root + 1, left, first, last);
    link_tree(self, root + 1 + left, right, first, last);
}

static void link_nodes(void *user, int64_t first, int64_t last) {
    const forest *self = user;
    link_tree(self, 0, self->count, first, last);
}

static void spoil(void *user, int64_t first, int64_t last) {
    const forest *self = user;
    for (int64_t i = first; i < last; i++) self->nodes[i]->key++;
}

static void check_host(void *user, int64_t first, int64_t last) {
    const forest *self = user;
    for (int64_t i = first; i < last; i++)
        BENCH_CHECK(self->nodes[i]->key == key_of(self->nodes[i]));
}

static void check_device(void *user, const void *root) {
    for (uint64_t sample = 0; sample < SAMPLES; sample++) {
        const node *host = node_at(user, 0), *device = root;
        for (int step = 0; host && step < SAMPLE_STEPS; step++) {
            node seen;
            bare_copy(&seen, device, sizeof seen);
            BENCH_CHECK(seen.key == key_of(host));
            const bool goes_left = bench_hash(sample) >> step & 1;
            host = goes_left ? host->left : host->right;
            device = goes_left ? seen.left : seen.right;
            BENCH_CHECK(!host == !device);
        }
    }
}

/* ---- Flatteners for this very struct, with all their memory ready ---- */

typedef struct map_entry {
    const node *host;
    node *device;
} map_entry;

typedef struct flattener {
    node *root, *pinned, *device;
    node **order; /* of the host's nodes, so that a download needs no walk and no map */
    int64_t count;
    map_entry *map;
} flattener;

static inline map_entry *map_home(const flattener *self, const node *host) {
    return &self->map[(uintptr_t)host * 0x9e3779b97f4a7c15 >> (64 - MAP_BITS)];
}

static inline node *place(flattener *self, node *host, bool uses_map) {
    if (!host) return NULL;
    if (uses_map) {
        map_entry *entry = map_home(self, host);
        while (entry->host && entry->host != host)
            entry = &self->map[(entry - self->map + 1) % (1 << MAP_BITS)];
        if (entry->host) return entry->device;
        *entry = (map_entry){host, self->device + self->count};
    }
    self->order[self->count] = host;
    return self->device + self->count++;
}

/* Breadth first, which lets it fetch ahead: best where the nodes are scattered. */
static inline void *flatten_by_levels(flattener *self, bool uses_map) {
    enum { AHEAD = 16 };
    if (uses_map) memset(self->map, 0, sizeof(map_entry) << MAP_BITS);
    self->count = 0;
    place(self, self->root, uses_map);
    for (int64_t i = 0; i < self->count; i++) {
        if (i + AHEAD < self->count) {
            __builtin_prefetch(self->order[i + AHEAD]);
            __builtin_prefetch(&self->order[i + AHEAD]->key);
            const node *soon = self->order[i + AHEAD / 2];
            if (uses_map) __builtin_prefetch(map_home(self, soon->left));
            if (uses_map) __builtin_prefetch(map_home(self, soon->right));
        }
        const node own = *self->order[i];
        node *left = place(self, own.left, uses_map);
        self->pinned[i] = (node){left, place(self, own.right, uses_map), own.key};
    }
    bare_copy(self->device, self->pinned, (size_t)self->count * sizeof(node));
    return self->device;
}

static node *flatten_subtree(flattener *self, node *host) {
    node *device = place(self, host, false), *packed = &self->pinned[device - self->device];
    packed->key = host->key;
    packed->left = host->left ? flatten_subtree(self, host->left) : NULL;
    packed->right = host->right ? flatten_subtree(self, host->right) : NULL;
    return device;
}

static void *mapped_up(void *user) {
    return flatten_by_levels(user, true);
}

static void *levels_up(void *user) {
    return flatten_by_levels(user, false);
}

/* Best where the nodes lie in this order. */
static void *depth_first_up(void *user) {
    flattener *self = user;
    self->count = 0;
    flatten_subtree(self, self->root);
    bare_copy(self->device, self->pinned, (size_t)self->count * sizeof(node));
    return self->device;
}

static void flattened_down(void *user) {
    enum { AHEAD = 32 };
    const flattener *self = user;
    bare_copy(self->pinned, self->device, (size_t)self->count * sizeof(node));
    for (int64_t i = 0; i < self->count; i++) {
        if (i + AHEAD < self->count) __builtin_prefetch(&self->order[i + AHEAD]->key, 1);
        self->order[i]->key = self->pinned[i].key;
    }
}

/* ---- The cases ---- */

static contest grow(forest *self, int64_t count) {
    self->count = count;
    in_parallel(count, link_nodes, self);
    return (contest){.graph = ferry_graph_of(node_at(self, 0), 1, node_type),
                     .items = count,
                     .objects = count,
                     .bytes = count * (int64_t)sizeof(node),
                     .spoil = spoil,
                     .check_host = check_host,
                     .check_device = check_device,
                     .user = self};
}

static void run_case(forest *self, flattener *by_hand) {
    contest data = grow(self, NODES / 10);
    const round_trip tenth = time_ferry(&data, "ferry, on a tenth");
    data = grow(self, NODES);
    by_hand->root = node_at(self, 0);
    const round_trip mapped =
        time_method(&data, (method){"hash map", mapped_up, flattened_down, NULL, by_hand, true});
    const round_trip ours = time_ferry(&data, "ferry");
    compare_trips("the hash map", mapped, ours, 2);
    bench_at_most("up, ten times the nodes", ours.up / tenth.up, 13);
    bench_at_most("down, ten times the nodes", ours.down / tenth.down, 13);
    bench_at_most("host bytes an object", ours.bookkeeping, 64);
    if (self->shape.is_shared) return;

    const round_trip plain =
        time_method(&data, (method){"no map", self->shape.is_shuffled ? levels_up : depth_first_up,
                                    flattened_down, NULL, by_hand, false});
    data.graph.unshared = true;
    compare_trips("no map", plain, time_ferry(&data, "ferry, unshared"), 1);
}

/* Before each node come up to `most_others` other blocks of 8 to 263 bytes. Half of them are freed
 * a while later, so that later blocks fill some of the holes. */
typedef struct heap {
    node **nodes;
    void **others;
    int64_t other_count;
} heap;

static heap heap_make(int most_others) {
    enum { RECENT = 4096 };
    heap made = {allocate_ready(NODES * sizeof(node *)),
                 allocate(((size_t)most_others * NODES + 1) * sizeof(void *)), 0};
    for (int64_t i = 0; i < NODES; i++) {
        for (uint64_t left = bench_hash((uint64_t)i) % (uint64_t)(most_others + 1); left; left--) {
            const uint64_t luck = bench_hash(~(uint64_t)made.other_count);
            made.others[made.other_count++] = allocate(8 + luck % 256);
            const int64_t older = made.other_count - 1 - (int64_t)(luck >> 8 & (RECENT - 1));
            if (older < 0 || luck >> 32 & 1) continue;
            free(made.others[older]);
            made.others[older] = NULL;
        }
        made.nodes[i] = allocate(sizeof(node));
    }
    return made;
}

static void run_shapes(const shape *shapes, int count, int most_others, flattener *by_hand) {
    heap all = {0};
    for (int i = 0; i < count; i++) {
        if (!bench_case("%s", shapes[i].name)) continue;
        if (!all.nodes) all = heap_make(most_others);
        run_case(&(forest){.nodes = all.nodes, .shape = shapes[i]}, by_hand);
    }
    for (int64_t i = 0; all.nodes && i < NODES; i++) free(all.nodes[i]);
    for (int64_t i = 0; i < all.other_count; i++) free(all.others[i]);
    free(all.nodes);
    free(all.others);
}

void bench_nodes(void) {
    static const shape dense[] = {{"nodes: tree in order", false, false},
                                  {"nodes: shuffled tree", true, false},
                                  {"nodes: graph with sharing", true, true}};
    static const shape sparse = {"nodes: shuffled tree in a fragmented heap", true, false};
    bool is_wanted = bench_wants(sparse.name);
    for (size_t i = 0; i < sizeof dense / sizeof *dense; i++)
        is_wanted |= bench_wants(dense[i].name);
    if (!is_wanted) return;
    flattener by_hand = {.pinned = bare_pin(NODES * sizeof(node)),
                         .device = bare_allocate(NODES * sizeof(node)),
                         .order = allocate_ready(NODES * sizeof(node *)),
                         .map = allocate_ready(sizeof(map_entry) << MAP_BITS)};
    run_shapes(dense, sizeof dense / sizeof *dense, 0, &by_hand);
    run_shapes(&sparse, 1, 4, &by_hand);
    bare_unpin(by_hand.pinned);
    bare_free(by_hand.device);
    free(by_hand.order);
    free(by_hand.map);
}

/* A kernel builds a quadtree over the points of each tile of a map, and the host walks them. The
 * first guess at the room is too small on purpose: Ferry says how much more to ask for. */
#include "example.h"

#include <ferry/deep.h>
#include <ferry/kernel.h>

enum { TILES = 256, POINTS = 500, SIDE = 1024, LEAF_SIDE = 64 };

struct point {
    int x, y;
};

/* [solution] */
struct node {
    int points; /* in its square */
    struct node *child[4];
};

struct tile {
    struct point *points;
    struct node root;
};

FERRY_STRUCT(node_type, struct node) {
    FERRY_LINKS(child, node_type);
}

FERRY_STRUCT(tile_type, struct tile) {
    FERRY_VALUES(points, ferry_fixed(POINTS));
    FERRY_EMBEDDED(root, node_type);
}

FERRY_KERNEL(build, (t), (struct tile *)tiles, (ferry_spare)spare) {
    for (int i = 0; i < POINTS; i++) {
        const struct point own = tiles[t].points[i];
        struct node *at = &tiles[t].root;
        for (int half = SIDE / 2; at; half /= 2) {
            at->points++;
            if (half < LEAF_SIDE) break;
            struct node **next = &at->child[!!(own.x & half) + 2 * !!(own.y & half)];
            if (!*next) *next = ferry_new(spare, struct node, 1);
            at = *next;
        }
    }
}

/* The result is a copy in host memory, which owns all the nodes. */
static ferry_deep *build_trees(struct tile *tiles) {
    ferry_graph graph = ferry_graph_of(tiles, TILES, tile_type);
    graph.spare_bytes = 1000;
    for (;;) {
        ferry_deep *copy, *on_host;
        check(ferry_deep_upload(&copy, &graph, NULL));
        check(ferry_for_count(
            TILES, build(ferry_deep_root(copy, struct tile), ferry_deep_spare(copy)), NULL));
        const ferry_status status = ferry_deep_download_new(&on_host, copy, NULL);
        if (status == FERRY_ERROR_CAPACITY)
            graph.spare_bytes = (size_t)ferry_last_needed();
        else
            check(status);
        ferry_deep_free(copy);
        if (on_host) return on_host;
    }
}
/* [/solution] */

/* Checks the count of each square against the points themselves, and returns the nodes. */
static int walk(const struct node *node, const struct point *points, int x, int y, int side) {
    int inside = 0, nodes = 1;
    for (int i = 0; i < POINTS; i++)
        inside += points[i].x / side == x / side && points[i].y / side == y / side;
    if (inside != (node ? node->points : 0)) die("a node has the wrong count");
    if (!node) return 0;
    for (int k = 0, half = side / 2; k < 4 && side > LEAF_SIDE; k++)
        nodes += walk(node->child[k], points, x + k % 2 * half, y + k / 2 * half, half);
    return nodes;
}

int main(void) {
    struct tile *tiles = (struct tile *)allocate(TILES, sizeof *tiles);
    struct point *points = (struct point *)allocate((size_t)TILES * POINTS, sizeof *points);
    for (int i = 0; i < TILES * POINTS; i++) {
        const int spread = 1 + i % POINTS * 2;
        points[i].x = i * 7919 % SIDE * spread / SIDE;
        points[i].y = i * 4093 % SIDE * spread / SIDE;
        if (i % POINTS == 0) tiles[i / POINTS].points = points + i;
    }

    use_any_backend();
    ferry_deep *trees = build_trees(tiles);
    const struct tile *built = ferry_deep_root(trees, struct tile);
    int nodes = 0;
    for (int t = 0; t < TILES; t++) nodes += walk(&built[t].root, tiles[t].points, 0, 0, SIDE);
    printf("a kernel made %d nodes for %d points\n", nodes - TILES, TILES * POINTS);

    ferry_deep_free(trees);
    free(points);
    free(tiles);
    return 0;
}

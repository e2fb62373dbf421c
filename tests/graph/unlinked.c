/* An object that relinking has dropped is left alone, also where it lies in or beside a live one.
 */
#include "fixtures.h"

#include <stdio.h>

struct leaf {
    float *p;
    void *log;
};

struct stack {
    int n;
    struct leaf leaves[2];
    double time;
};

FERRY_STRUCT(leaf_type, struct leaf) {
    FERRY_VALUES(p, ferry_fixed(1));
    FERRY_HOST_ONLY(log);
}

FERRY_STRUCT(stack_type, struct stack) {
    FERRY_STRUCTS(leaves, leaf_type, FERRY_COUNT(n));
}

static void past_the_count_of_an_array(int count) {
    float p[2] = {0};
    struct stack stack = {2, {{p, stdout}, {p + 1, stdout}}, 0};
    ferry_graph graph = ferry_graph_of(&stack, 1, stack_type);
    graph.relink = 1;
    const ferry_graph range = ferry_only_range(graph, &stack, 1);
    ferry_deep *copy = upload(&graph);
    struct stack *twin = ferry_deep_root(copy, struct stack);
    POKE(&twin->n, count);
    for (int turn = 1; turn <= 4; turn++) {
        POKE(&twin->time, turn);
        CHECK_OK(ferry_deep_download(turn == 3 ? &range : &graph, copy, NULL));
        CHECK(stack.n == count && stack.time == turn);
        CHECK(stack.leaves[1].p == p + 1 && stack.leaves[1].log == stdout);
    }
    const ferry_graph log = ferry_only_member(graph, stack_type, leaves[1].log);
    CHECK_OK(ferry_deep_download(&log, copy, NULL));
    CHECK(stack.leaves[1].log == stdout);
    POKE(&twin->n, 2);
    POKE(PEEK(&twin->leaves[1].p), 9);
    CHECK_OK(ferry_deep_download(&graph, copy, NULL));
    CHECK(p[1] == 9 && stack.leaves[1].p == p + 1);
    CHECK_OK(ferry_deep_free(copy));
}

struct note {
    char *name, *text;
};

FERRY_STRUCT(note_type, struct note) {
    FERRY_STRING(name);
    FERRY_VALUES(text, ferry_fixed(20));
}

/* The name and the text share a word of the copy, and a sanitizer sees any read of the first. */
static void beside_a_range(void) {
    char *name = strdup("ab");
    struct note note = {name, MAKE(char, 200) + 5};
    ferry_graph graph = ferry_graph_of(&note, 1, note_type);
    graph.relink = 1;
    ferry_deep *copy = upload(&graph);
    POKE(&ferry_deep_root(copy, struct note)->name, NULL);
    CHECK_OK(ferry_deep_download(&graph, copy, NULL));
    free(name);
    const ferry_graph range = ferry_only_range(graph, note.text, 20);
    memset(note.text, 'x', 20);
    CHECK_OK(ferry_deep_refresh(copy, &range, NULL));
    CHECK_TWIN(ferry_deep_address(copy, note.text), note.text, 20);
    CHECK_OK(ferry_deep_free(copy));
}

struct node {
    long n;
    int *row;
};

/* The node may lie in the arena, which travels as bytes. */
struct pool {
    char *arena;
    struct node *head;
};

FERRY_STRUCT(node_type, struct node) {
    FERRY_VALUES(row, FERRY_COUNT(n));
}

FERRY_STRUCT(pool_type, struct pool) {
    FERRY_VALUES(arena, ferry_fixed(64));
    FERRY_LINK(head, node_type);
}

typedef struct scene {
    struct pool *pool;
    struct node *node;
    ferry_graph graph;
    ferry_deep *copy;
} scene;

/* One side has unlinked the node, and the other has learnt of it. */
static scene unlink_node(bool is_in_arena, bool is_on_host) {
    scene self = {.pool = MAKE(struct pool, 1)};
    self.pool->arena = make(64);
    self.pool->head = self.node =
        is_in_arena ? (struct node *)self.pool->arena : MAKE(struct node, 1);
    *self.node = (struct node){3, MAKE(int, 3)};
    self.graph = ferry_graph_of(self.pool, 1, pool_type);
    self.graph.relink = 1;
    self.copy = upload(&self.graph);
    if (is_on_host) {
        self.pool->head = NULL;
        CHECK_OK(ferry_deep_refresh(self.copy, &self.graph, NULL));
    } else {
        POKE(&ferry_deep_root(self.copy, struct pool)->head, NULL);
        CHECK_OK(ferry_deep_download(&self.graph, self.copy, NULL));
    }
    return self;
}

static void linked_again_by_the_host(void) {
    const scene self = unlink_node(false, true);
    self.pool->head = self.node;
    CHECK_FAILS(ferry_deep_download(&self.graph, self.copy, NULL), FERRY_ERROR_SHAPE,
                "refresh first");
    CHECK_OK(ferry_deep_refresh(self.copy, &self.graph, NULL));
    CHECK_OK(ferry_deep_download(&self.graph, self.copy, NULL));
    CHECK(self.pool->head == self.node && self.node->n == 3 && self.node->row);
    CHECK_OK(ferry_deep_free(self.copy));
}

static void emptied_by_the_host(void) {
    const scene self = unlink_node(true, false);
    *self.node = (struct node){0, NULL};
    CHECK_OK(ferry_deep_download(&self.graph, self.copy, NULL));
    CHECK(!self.node->n && !self.node->row);
    CHECK_OK(ferry_deep_free(self.copy));
}

static void reused_and_sent(void) {
    const scene self = unlink_node(true, true);
    memset(self.pool->arena, 42, 64);
    CHECK_OK(ferry_deep_refresh(self.copy, &self.graph, NULL));
    ferry_deep *received = send_parcel(self.copy, 1 << 16);
    CHECK_TWIN(PEEK(&ferry_deep_root(received, struct pool)->arena), self.pool->arena, 64);
    CHECK_OK(ferry_deep_free(received));
    CHECK_OK(ferry_deep_free(self.copy));
}

static void pinned_with_the_arena(void) {
    const scene self = unlink_node(true, true);
    ferry_graph part = ferry_only_range(self.graph, self.pool->arena, 64);
    ferry_pinned *pinned;
    CHECK_FAILS(ferry_deep_pin(&pinned, self.copy, &part, NULL), FERRY_ERROR_UNSUPPORTED,
                "that relinking has dropped");
    part = ferry_only_range(self.graph, self.pool->arena + 16, 48);
    CHECK_OK(ferry_deep_pin(&pinned, self.copy, &part, NULL));
    POKE(ferry_deep_address(self.copy, self.pool->arena + 63), 7);
    CHECK_OK(ferry_pull(pinned, NULL));
    CHECK(self.pool->arena[63] == 7);
    CHECK_OK(ferry_unpin(pinned));
    CHECK_OK(ferry_deep_free(self.copy));
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    past_the_count_of_an_array(0);
    past_the_count_of_an_array(1);
    beside_a_range();
    linked_again_by_the_host();
    emptied_by_the_host();
    reused_and_sent();
    pinned_with_the_arena();
    free_made();
    return test_finish();
}

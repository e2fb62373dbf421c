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

int main(int argc, char **argv) {
    test_start(argc, argv);
    past_the_count_of_an_array(0);
    past_the_count_of_an_array(1);
    beside_a_range();
    free_made();
    return test_finish();
}

/* Looks up every word of a real dictionary in the copy of its trie. On a GPU, a kernel does. */
#include "trie.h"

int main(int argc, char **argv) {
    test_start(argc, argv);
    const struct trie *trie = read_trie();
    const ferry_graph graph = ferry_graph_of(trie, 1, trie_type);
    CHECK_OK(ferry_deep_check(&graph, NULL));
    ferry_deep *copy = upload(&graph);
    const struct trie *twin = ferry_deep_root(copy, struct trie);
    for (int i = 0; i < trie->n_words; i++) visit_word(twin, i);
    CHECK_EQUAL(find_word(trie, "ferry")->visits, 0);
    CHECK(strcmp(find_word(twin, "ferry")->sounds, "F EH1 R IY0") == 0);
    CHECK(ferry_deep_address(copy, find_word(trie, "ferry")) == find_word(twin, "ferry"));
    CHECK_OK(ferry_deep_download(&graph, copy, NULL));
    check_visits(trie);
    ferry_deep_free(copy);
    free_made();
    return test_finish();
}

/* A kernel looks up every word of a real dictionary in the copy of its trie. */
#include "trie.h"

static __global__ void visit_words(const struct trie *trie) {
    const int number = blockIdx.x * blockDim.x + threadIdx.x;
    if (number < trie->n_words) visit_word(trie, number);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    const struct trie *trie = read_trie();
    const ferry_graph graph = ferry_graph_of(trie, 1, trie_type);
    ferry_deep *copy = upload(&graph);
    visit_words<<<(trie->n_words + 127) / 128, 128>>>(ferry_deep_root(copy, struct trie));
    CHECK_EQUAL(cudaGetLastError(), cudaSuccess);
    CHECK_OK(ferry_deep_download(&graph, copy, nullptr));
    check_visits(trie);
    ferry_deep_free(copy);
    free_made();
    return test_finish();
}

/* Looks up many keys at once in a binary search tree, with the function that the host uses, and
 * brings back how often each node was asked for. */
#include "example.h"

#include <ferry/deep.h>
#include <ferry/kernel.h>

enum { KEYS = 10007, QUERIES = 3 * KEYS };

/* [solution] */
struct node {
    int key, hits;
    struct node *left, *right;
};

FERRY_STRUCT(node_type, struct node) {
    FERRY_LINK(left, node_type);
    FERRY_LINK(right, node_type);
}

/* The link that leads to the key, or where it would go. */
FERRY_INLINE struct node **find(struct node **link, int key) {
    while (*link && (*link)->key != key)
        link = key < (*link)->key ? &(*link)->left : &(*link)->right;
    return link;
}

FERRY_KERNEL(look_up, (query), (struct node *)root) {
    struct node *found = *find(&root, (int)(query / 2));
    if (found) ferry_atomic_add(&found->hits, 1);
}

static void count_hits(struct node *root) {
    const ferry_graph tree = ferry_graph_of(root, 1, node_type);
    ferry_deep *copy;
    check(ferry_deep_upload(&copy, &tree, NULL));
    check(ferry_for_count(QUERIES, look_up(ferry_deep_root(copy, struct node)), NULL));
    check(ferry_deep_download(&tree, copy, NULL));
    ferry_deep_free(copy);
}
/* [/solution] */

/* Each key below QUERIES / 2 was asked for twice. Returns the hits, and frees the tree. */
static int check_and_free(struct node *node) {
    if (!node) return 0;
    if (node->hits != (node->key < QUERIES / 2 ? 2 : 0)) die("a node has the wrong hits");
    const int hits = node->hits + check_and_free(node->left) + check_and_free(node->right);
    free(node);
    return hits;
}

int main(void) {
    struct node *root = NULL;
    for (int i = 0; i < KEYS; i++) {
        struct node *added = (struct node *)allocate(1, sizeof *added);
        added->key = 7 * (i * 6181 % KEYS);
        *find(&root, added->key) = added;
    }

    use_any_backend();
    count_hits(root);
    printf("%d of %d queries found one of the %d keys\n", check_and_free(root), QUERIES, KEYS);
    return 0;
}

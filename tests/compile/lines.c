/* Every line of <ferry/deep.h>, used rightly, with each qualifier that a pointer can have. It must
 * compile without a warning everywhere. With -DWRONG=<line> it also holds one that must not. */
#include <ferry/deep.h>

typedef struct leaf {
    const long value;
} leaf;

typedef struct twig {
    int tag, n;
    volatile int used;
    float weight;
    leaf inner, *__restrict one, *volatile pair[2];
    double *__restrict *__restrict rows, *__restrict first, *volatile last, *const inside;
    const volatile short *__restrict lengths;
    char *__restrict name;
    void *__restrict bytes, *volatile any, *log;
    float *table, *spare;
    struct twig *next;
} twig;

static ferry_target choose(const ferry_site *site) {
    return site->user ? ferry_target_values(float[3], 2) : ferry_target_values(leaf, 1);
}

FERRY_STRUCT(leaf_type, leaf) {}

FERRY_STRUCT(twig_type, twig) {
    FERRY_EMBEDDED(inner, leaf_type);
    FERRY_LINK(one, leaf_type);
    FERRY_LINKS(pair, leaf_type);
    FERRY_VALUES(rows, FERRY_COUNT(used), FERRY_LENGTHS(lengths));
    FERRY_VALUES(lengths, FERRY_COUNT(used));
    FERRY_VALUES(first, FERRY_END(last));
    FERRY_VALUES(table, ferry_from(-1, ferry_scaled(FERRY_COUNT(n), 1, 3)));
    FERRY_OPTIONAL(table);
    FERRY_INTERIOR(inside);
    FERRY_STRING(name);
    FERRY_BYTES(bytes, FERRY_COUNT(n));
    FERRY_HOST_ONLY(log);
    FERRY_CONSTANT(weight);
    FERRY_CASE(tag, 1);
    FERRY_CHOSEN(any, choose);
#ifdef WRONG
    WRONG;
#endif
}

ferry_graph select_parts(twig *__restrict root, const ferry_deep *copy);
ferry_graph select_parts(twig *__restrict root, const ferry_deep *copy) {
    const ferry_graph graph = ferry_graph_of(root, 1, twig_type);
    if (ferry_deep_address(copy, root->rows) || ferry_deep_address(copy, root->lengths))
        return ferry_only_range(ferry_only_range(graph, root->pair, 2), &root->used, 1);
    return ferry_only_member(ferry_only_member(graph, twig_type, rows), twig_type, weight);
}

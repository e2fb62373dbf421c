/* Descriptions that do not match their structs, one for each macro that the build may define. */
#include <ferry/deep.h>

struct leaf {
    long value;
};
struct twig {
    int n;
    float weight;
    struct leaf *leaf;
    double **rows;
};

FERRY_STRUCT(leaf_type, struct leaf) {}

FERRY_STRUCT(twig_type, struct twig) {
#if defined(OTHER_STRUCT)
    FERRY_LINK(leaf, twig_type);
#elif defined(MISSING_RULE)
    FERRY_VALUES(rows, FERRY_COUNT(n));
#elif defined(EXTRA_RULE)
    FERRY_STRUCTS(leaf, leaf_type, FERRY_COUNT(n), ferry_fixed(1));
#elif defined(FLOAT_COUNT)
    FERRY_STRUCTS(leaf, leaf_type, FERRY_COUNT(weight));
#else
    FERRY_LINK(leaf, leaf_type);
    FERRY_VALUES(rows, FERRY_COUNT(n), FERRY_COUNT(n));
#endif
}

ferry_graph describe(const struct twig *twig);
ferry_graph describe(const struct twig *twig) {
#if defined(OTHER_ROOT)
    return ferry_graph_of(twig, 1, leaf_type);
#else
    return ferry_graph_of(twig, 1, twig_type);
#endif
}

/* Every deep call, on a thread with a 64 KiB stack. Without a GPU, all but 28 KiB is taken up
 * first, as CUDA's frames and thread-local data would. */
#include "fixtures.h"

#include <limits.h>
#include <pthread.h>

/* A chain of types, each of which leads to the next. */
struct link {
    struct link *next;
};

enum { CHAIN_TYPES = 200 };

/* clang-format off */
#define TEN(F, n) F(n##0) F(n##1) F(n##2) F(n##3) F(n##4) F(n##5) F(n##6) F(n##7) F(n##8) F(n##9)
#define HUNDRED(F, n) TEN(F, n##0) TEN(F, n##1) TEN(F, n##2) TEN(F, n##3) TEN(F, n##4) \
                      TEN(F, n##5) TEN(F, n##6) TEN(F, n##7) TEN(F, n##8) TEN(F, n##9)
/* clang-format on */

static void describe_link(ferry_lines *lines, int number);
#define DEFINE_LINK(n)                                                                             \
    static void link_##n(ferry_lines *lines) {                                                     \
        describe_link(lines, (n)-100);                                                             \
    }
#define NAME_LINK(n) link_##n,
HUNDRED(DEFINE_LINK, 1)
HUNDRED(DEFINE_LINK, 2)
static ferry_struct *const chain[CHAIN_TYPES] = {HUNDRED(NAME_LINK, 1) HUNDRED(NAME_LINK, 2)};

FERRY_STRUCT(link_type, struct link) {
    FERRY_LINK(next, link_type);
}

static void describe_link(ferry_lines *lines, int number) {
    link_type(lines);
    ferry_last_line(lines)->type = chain[(number + 1) % CHAIN_TYPES];
}

static void chain_of_types(void) {
    struct link links[2] = {{&links[1]}, {NULL}};
    const ferry_graph graph = {.root = links, .count = 1, .type = chain[0]};
    ferry_deep *copy = upload(&graph);
    CHECK(PEEK(&ferry_deep_root(copy, struct link)->next) == ferry_deep_address(copy, links + 1));
    ferry_deep_free(copy);
}

/* With enough samples, the image is written past the caches. */
static void carry_mesh(int cells, int samples) {
    struct mesh *mesh = make_mesh(cells);
    mesh->cell[0].samples = MAKE(float, samples);
    mesh->cell[0].n_samples = samples;
    ferry_graph graph = ferry_graph_of(mesh, 1, mesh_type);
    CHECK_OK(ferry_deep_check(&graph, NULL));
    ferry_deep *copy = upload(&graph);
    mesh->cell[1].heat = 0;
    CHECK_OK(ferry_deep_download(&graph, copy, NULL));
    CHECK(mesh->cell[1].heat == 1);
    CHECK_OK(ferry_deep_refresh(copy, &graph, NULL));
    POKE(&ferry_deep_address(copy, mesh->cell)[2].next, NULL);
    CHECK_FAILS(ferry_deep_download(&graph, copy, NULL), FERRY_ERROR_SHAPE, "cell[2].next");
    CHECK_OK(ferry_deep_refresh(copy, &graph, NULL));

    graph = ferry_only_member(graph, cell_type, heat);
    mesh->cell[1].heat = 5;
    CHECK_OK(ferry_deep_refresh(copy, &graph, NULL));
    mesh->cell[1].heat = 0;
    CHECK_OK(ferry_deep_download(&graph, copy, NULL));
    CHECK(mesh->cell[1].heat == 5);
    ferry_deep_free(copy);
}

static void carry_changes(void) {
    struct mesh *mesh = make_mesh(20000);
    ferry_graph graph = ferry_graph_of(mesh, 1, mesh_type);
    graph.relink = 1;
    graph.spare_bytes = 100;
    ferry_deep *copy = upload(&graph), *on_host;
    POKE(&ferry_deep_address(copy, mesh->cell)[2].next, NULL);
    CHECK_OK(ferry_deep_download(&graph, copy, NULL));
    CHECK(!mesh->cell[2].next);
    mesh->cell[3].next = NULL;
    CHECK_OK(ferry_deep_refresh(copy, &graph, NULL));
    CHECK_OK(ferry_deep_download_new(&on_host, copy, NULL));
    CHECK(!ferry_deep_root(on_host, struct mesh)->cell[3].next);
    ferry_deep_free(on_host);

    graph = ferry_only_subtree(graph, mesh->cell + 1, 1, cell_type);
    ferry_pinned *pinned;
    CHECK_OK(ferry_deep_pin(&pinned, copy, &graph, NULL));
    mesh->cell[1].heat = 0;
    CHECK_OK(ferry_pull(pinned, NULL));
    CHECK(mesh->cell[1].heat == 1);
    CHECK_OK(ferry_unpin(pinned));
    ferry_deep_free(copy);
}

static size_t stack_left(void) {
    pthread_attr_t attributes;
    void *lowest;
    size_t bytes;
    CHECK(!pthread_getattr_np(pthread_self(), &attributes) &&
          !pthread_attr_getstack(&attributes, &lowest, &bytes));
    pthread_attr_destroy(&attributes);
    return (size_t)((char *)__builtin_frame_address(0) - (char *)lowest);
}

static void *make_calls(void *unused) {
    const size_t left_to_ferry = (size_t)28 * 1024;
    volatile char *taken =
        __builtin_alloca(test_backend_is("cuda") ? 1 : stack_left() - left_to_ferry);
    taken[0] = 0;
    chain_of_types();
    carry_mesh(10, 1);
    carry_mesh(20000, 9 * 1000 * 1000);
    carry_changes();
    return taken[0] ? unused : NULL;
}

int main(int argc, char **argv) {
    test_start(argc, argv);
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
    test_skip("sanitizers enlarge every frame");
#endif
    const size_t wanted = (size_t)64 * 1024, least = (size_t)PTHREAD_STACK_MIN;
    pthread_attr_t attributes;
    pthread_t thread;
    CHECK(!pthread_attr_init(&attributes) &&
          !pthread_attr_setstacksize(&attributes, wanted > least ? wanted : least));
    CHECK(!pthread_create(&thread, &attributes, make_calls, NULL) && !pthread_join(thread, NULL));
    pthread_attr_destroy(&attributes);
    free_made();
    return test_finish();
}

/* Under FERRY_CHECK_OVERRUNS, a write outside a row or an object is caught and named, and a program
 * that makes none runs as before. */
#include "pairing.h"

#include <ferry/ops.h>
#include <stdio.h>

static void in_graph(void) {
    struct mesh *mesh = make_mesh(50);
    ferry_graph graph = describe_mesh(mesh);
    ferry_deep *copy = upload(&graph), *on_host;
    check_mesh_twin(copy, mesh);
    CHECK_OK(ferry_deep_download(&graph, copy, NULL));
    struct cell *twins = ferry_deep_address(copy, mesh->cell);
    POKE(&twins[3].heat, 0);

    POKE(PEEK(&twins[43].samples) + 3, 0);
    CHECK_FAILS(ferry_deep_download(&graph, copy, NULL), FERRY_ERROR_RANGE,
                "a kernel wrote past the end of mesh->cell[43].samples");
    CHECK(mesh->cell[3].heat == 3);
    POKE(PEEK(&twins[42].samples) - 1, 0);
    CHECK_FAILS(ferry_deep_refresh(copy, &graph, NULL), FERRY_ERROR_RANGE,
                "a kernel wrote before the start of mesh->cell[42].samples");
    POKE(&PEEK(PEEK(&twins[7].face) + 2)[1].area, 1);
    CHECK_FAILS(ferry_deep_download_new(&on_host, copy, NULL), FERRY_ERROR_RANGE,
                "past the end of mesh->cell[7].face[2]");

    /* Each report has mended the guards. */
    CHECK_OK(ferry_deep_download(&graph, copy, NULL));
    CHECK(mesh->cell[3].heat == 0);
    CHECK_OK(ferry_deep_refresh(copy, &graph, NULL));
    POKE(&twins[50].n_faces, 1);
    CHECK_FAILS(ferry_deep_free(copy), FERRY_ERROR_RANGE, "past the end of mesh->cell");
}

struct tier {
    int count;
    struct cell *cells;
};

FERRY_STRUCT(tier_type, struct tier) {
    FERRY_STRUCTS(cells, cell_type, FERRY_COUNT(count));
    FERRY_ROOM(cells, ferry_fixed(1));
}

/* Structs that lie close on the host still get a whole guard, and can grow into their rooms. */
static void in_close_structs(int first_count) {
    static _Alignas(512) struct cell pool[3];
    struct tier tiers[] = {{first_count, pool}, {first_count, pool + 2}};
    ferry_graph graph = ferry_graph_of(tiers, 2, tier_type);
    graph.relink = 1;
    ferry_deep *copy = upload(&graph);
    tiers[0].count = tiers[1].count = 1;
    CHECK_OK(ferry_deep_refresh(copy, &graph, NULL));
    CHECK((char *)ferry_deep_address(copy, pool + 2) -
              (char *)(ferry_deep_address(copy, pool) + 1) >=
          64);
    CHECK_OK(ferry_deep_free(copy));
}

static void in_random_graphs(void) {
    for (uint64_t seed = 0; seed < 20; seed++) {
        const tangle host = make_tangle(seed, 1 + (int64_t)(seed * seed));
        ferry_graph graph = ferry_graph_of(host.knots[0], 1, knot_type);
        graph.relink = 1;
        ferry_deep *copy = upload(&graph);
        host.knots[0]->link[1] = NULL;
        CHECK_OK(ferry_deep_refresh(copy, &graph, NULL));
        CHECK_OK(ferry_deep_download(&graph, copy, NULL));
        pair_copy(&host, copy);
        CHECK_OK(ferry_deep_free(copy));
    }
}

/* Writes just outside each row in turn. */
static void try_rows(ferry_array *array, const ferry_host *host, const int *lengths, int count) {
    int **table = ferry_pointer(array, int, 2);
    for (int i = 0; i < count; i++) {
        char message[80];
        POKE(PEEK(table + i) + lengths[i], 0);
        snprintf(message, sizeof message, "past the end of rows[%d], which has length %d", i,
                 lengths[i]);
        CHECK_FAILS(ferry_download(host, array, NULL), FERRY_ERROR_RANGE, message);
        if (!i) continue;
        POKE(PEEK(table + i) - 1, 0);
        snprintf(message, sizeof message, "before the start of rows[%d]", i);
        ferry_array *on_host;
        CHECK_FAILS(ferry_download_new(&on_host, array, NULL), FERRY_ERROR_RANGE, message);
    }
}

static void in_array(int count, bool is_jagged) {
    int lengths[4], *rows[4];
    for (int i = 0; i < count; i++) {
        rows[i] = MAKE(int, 9);
        lengths[i] = is_jagged ? (3 + i) % 4 : 5;
        for (int j = 0; j < 9; j++) rows[i][j] = 10 * i + j;
    }
    const ferry_host host =
        is_jagged ? ferry_jagged(rows, count, lengths) : ferry_rows2(rows, count, 5);
    ferry_array *array, *zeros;
    CHECK_OK(ferry_upload(&array, &host, &(ferry_options){.capacity = 20}));
    CHECK_OK(ferry_create_like(&zeros, array, NULL));
    CHECK(!ferry_values(array) && strstr(ferry_last_error(), "FERRY_CHECK_OVERRUNS"));
    try_rows(zeros, &host, lengths, count);
    CHECK_OK(ferry_add(zeros, zeros, array, NULL));
    CHECK_OK(ferry_add(zeros, zeros, array, NULL));
    CHECK_OK(ferry_download(&host, zeros, NULL));
    for (int i = 0; i < count; i++)
        for (int j = 0; j < 9; j++) CHECK_EQUAL(rows[i][j], (10 * i + j) * (1 + (j < lengths[i])));
    CHECK_OK(ferry_free(zeros));

    for (int i = 0; is_jagged && i < count; i++) lengths[i] = 20 / count > 9 ? 9 : 20 / count;
    CHECK_OK(ferry_refresh(array, &host, NULL));
    try_rows(array, &host, lengths, count);
    POKE(PEEK(ferry_pointer(array, int, 2)) + lengths[0] + 1, 1);
    CHECK_FAILS(ferry_free(array), FERRY_ERROR_RANGE, "past the end of rows[0]");

    CHECK_OK(ferry_upload(&array, &host, &(ferry_options){.depth = 1}));
    CHECK(ferry_values(array) && ferry_shape_of(array).packed);
    CHECK_OK(ferry_free(array));
}

static void in_planes(void) {
    double **planes[2];
    for (int i = 0; i < 2; i++) {
        planes[i] = MAKE(double *, 3);
        for (int j = 0; j < 3; j++) planes[i][j] = MAKE(double, 4);
    }
    const ferry_host host = ferry_rows3(planes, 2, 3, 4);
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &host, NULL));
    POKE(PEEK(PEEK(ferry_pointer(array, double, 3) + 1) + 2) + 4, 0);
    CHECK_FAILS(ferry_download(&host, array, NULL), FERRY_ERROR_RANGE,
                "past the end of rows[1][2]");
    CHECK_OK(ferry_free(array));
}

int main(int argc, char **argv) {
    CHECK(!setenv("FERRY_CHECK_OVERRUNS", "1", 1));
    test_start(argc, argv);
    in_graph();
    in_close_structs(0);
    in_close_structs(1);
    in_random_graphs();
    for (int count = 1; count <= 4; count += 3) {
        in_array(count, true);
        in_array(count, false);
    }
    in_planes();
    free_made();
    return test_finish();
}

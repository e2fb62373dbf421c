/* Refreshing and downloading one member or one range, with no allocation. */
#include "fixtures.h"

/* Adds to every value of the host's mesh, by what kind of value it is. */
static void add_to_mesh(struct mesh *mesh, double heat, float samples, double area) {
    for (struct cell *cell = mesh->cell; cell < mesh->cell + mesh->n_cells; cell++) {
        cell->heat += heat;
        for (int j = 0; j < cell->n_samples; j++) cell->samples[j] += samples;
        for (int j = cell != mesh->cell; j < CELL_FACES; j++) cell->face[j]->area += area;
    }
}

/* With all three changed on the host, just the selected one must move, each way. */
static void try_member(struct mesh *mesh, ferry_deep *copy, ferry_graph part, const float is[3]) {
    add_to_mesh(mesh, 1, 1, 1);
    CHECK_OK(ferry_deep_refresh(copy, &part, NULL));
    add_to_mesh(mesh, is[0] - 1, is[1] - 1, is[2] - 1);
    check_mesh_twin(copy, mesh);

    add_to_mesh(mesh, 4, 4, 4);
    CHECK_OK(ferry_deep_download(&part, copy, NULL));
    add_to_mesh(mesh, 4 * is[0] - 4, 4 * is[1] - 4, 4 * is[2] - 4);
    check_mesh_twin(copy, mesh);
}

static void members(int cells) {
    struct mesh *mesh = make_mesh(cells);
    const ferry_graph graph = ferry_graph_of(mesh, 1, mesh_type);
    const ferry_graph from_elsewhere = describe_mesh(mesh);
    ferry_deep *copy = upload(&from_elsewhere);
    const int64_t allocations = ferry_counters_of(NULL).allocations;
    try_member(mesh, copy, ferry_only_member(graph, cell_type, heat), (float[]){1, 0, 0});
    try_member(mesh, copy, ferry_only_member(graph, cell_type, samples), (float[]){0, 1, 0});
    try_member(mesh, copy, ferry_only_member(graph, face_type, area), (float[]){0, 0, 1});
    ferry_graph both = ferry_only_member(graph, cell_type, heat);
    both = ferry_only_member(both, face_type, area);
    try_member(mesh, copy, both, (float[]){1, 0, 1});
    try_member(mesh, copy,
               ferry_only_member(ferry_only_member(graph, cell_type, samples), cell_type, heat),
               (float[]){1, 1, 0});
    try_member(mesh, copy, graph, (float[]){1, 1, 1});
    CHECK_EQUAL(ferry_counters_of(NULL).allocations, allocations);

    ferry_graph part = ferry_only_member(graph, cell_type, next);
    CHECK_FAILS(ferry_deep_refresh(copy, &part, NULL), FERRY_ERROR_ARGUMENT,
                "neither holds nor leads to plain values");
    part = ferry_only_member(graph, knot_type, value);
    CHECK_FAILS(ferry_deep_download(&part, copy, NULL), FERRY_ERROR_TYPE,
                "knot_type is no part of");
    part = ferry_only_range(both, &mesh->time, 1);
    mesh->time++;
    try_member(mesh, copy, part, (float[]){1, 0, 1});
    for (int count = 2; count < FERRY_MAX_PARTS; count++)
        both = ferry_only_member(both, cell_type, heat);
    try_member(mesh, copy, both, (float[]){1, 0, 1});
    part = ferry_only_member(ferry_only_member(both, cell_type, samples), cell_type, samples);
    CHECK_FAILS(ferry_deep_refresh(copy, &part, NULL), FERRY_ERROR_ARGUMENT, "at most 16 members");
    ferry_deep *other;
    CHECK_FAILS(ferry_deep_upload(&other, &part, NULL), FERRY_ERROR_ARGUMENT, "only a refresh");

    part = ferry_only_member(graph, cell_type, samples);
    POKE(&ferry_deep_address(copy, mesh->cell)[1].samples, NULL);
    CHECK_FAILS(ferry_deep_download(&part, copy, NULL), FERRY_ERROR_SHAPE, "cell[1].samples");
    ferry_deep_free(copy);
}

static void ranges(void) {
    struct mesh *mesh = make_mesh(10);
    /* With room behind it, so that a range that is too long ends in no other object. */
    mesh->cell[4].samples = memcpy(MAKE(float, 100), mesh->cell[4].samples, 4 * sizeof(float));
    const ferry_graph graph = ferry_graph_of(mesh, 1, mesh_type);
    ferry_deep *copy = upload(&graph);

    /* [parts] */
    mesh->time = 0.75;
    const ferry_graph time = ferry_only_range(graph, &mesh->time, 1);
    CHECK_OK(ferry_deep_refresh(copy, &time, NULL));

    const ferry_graph samples = ferry_only_member(graph, cell_type, samples);
    CHECK_OK(ferry_deep_download(&samples, copy, NULL));
    /* [/parts] */
    check_mesh_twin(copy, mesh);

    float *own = mesh->cell[4].samples, *twin = ferry_deep_address(copy, own);
    ferry_graph part = ferry_only_range(graph, own + 1, 2);
    for (int j = 0; j < 4; j++) own[j] = -1;
    CHECK_OK(ferry_deep_refresh(copy, &part, NULL));
    CHECK_TWIN(twin, ((float[]){4, -1, -1, 4.375F}), 4);
    part = ferry_only_range(graph, own + 2, 2);
    own[1] = own[2] = 9;
    CHECK_OK(ferry_deep_download(&part, copy, NULL));
    CHECK(own[0] == -1 && own[1] == 9 && own[2] == -1 && own[3] == 4.375F);

    /* A range of structs carries their values, and leaves a kernel's host-only member alone. */
    struct mesh *root = ferry_deep_root(copy, struct mesh);
    POKE(&root->log, root);
    mesh->time = 2;
    part = ferry_only_range(graph, mesh, 1);
    CHECK_OK(ferry_deep_refresh(copy, &part, NULL));
    CHECK(PEEK(&root->time) == 2 && PEEK(&root->log) == root && PEEK(&root->cell) != mesh->cell);
    mesh->n_cells--;
    CHECK_FAILS(ferry_deep_refresh(copy, &part, NULL), FERRY_ERROR_SHAPE,
                "mesh->n_cells is not the same on the host and on the device");
    CHECK_EQUAL(PEEK(&root->n_cells), ++mesh->n_cells);

    const int64_t wrong_counts[] = {5, -1, INT64_MAX};
    for (int i = 0; i < 3; i++) {
        part = ferry_only_range(graph, own, wrong_counts[i]);
        CHECK_FAILS(ferry_deep_refresh(copy, &part, NULL), FERRY_ERROR_ARGUMENT, "does not lie in");
    }
    part = ferry_only_range(graph, (float *)NULL, 1);
    CHECK_FAILS(ferry_deep_download(&part, copy, NULL), FERRY_ERROR_ARGUMENT, "does not lie in");
    part = ferry_only_range(graph, (float *)NULL, 0);
    CHECK_OK(ferry_deep_download(&part, copy, NULL));
    CHECK(own[1] == 9);
    ferry_deep_free(copy);
}

static void several_ranges(void) {
    struct mesh *mesh = make_mesh(10);
    const ferry_graph graph = ferry_graph_of(mesh, 1, mesh_type);
    ferry_deep *copy = upload(&graph);
    struct cell *own = mesh->cell, *twins = ferry_deep_address(copy, own);
    const ferry_graph part = ferry_only_range(
        ferry_only_range(ferry_only_range(graph, own + 1, 2), own + 2, 1), own + 7, 1);
    for (int i = 0; i < 10; i++) own[i].heat = -1;
    CHECK_OK(ferry_deep_refresh(copy, &part, NULL));
    for (int i = 0; i < 10; i++) {
        CHECK(PEEK(&twins[i].heat) == (i == 1 || i == 2 || i == 7 ? -1 : i));
        POKE(&twins[i].heat, 20);
    }
    POKE(&twins[7].n_faces, 0);
    CHECK_FAILS(ferry_deep_download(&part, copy, NULL), FERRY_ERROR_SHAPE, "cell[7].n_faces");
    CHECK(own[1].heat == -1);
    POKE(&twins[7].n_faces, CELL_FACES);
    CHECK_OK(ferry_deep_download(&part, copy, NULL));
    for (int i = 0; i < 10; i++) CHECK(own[i].heat == (i == 1 || i == 2 || i == 7 ? 20 : -1));
    ferry_deep_free(copy);
}

static int64_t bytes_to_download(const ferry_graph *part, const ferry_deep *copy) {
    const int64_t before = ferry_counters_of(NULL).bytes_received;
    CHECK_OK(ferry_deep_download(part, copy, NULL));
    return ferry_counters_of(NULL).bytes_received - before;
}

static void subtrees_and_objects(void) {
    enum { CELLS = 20000 };
    struct mesh *mesh = make_mesh(CELLS);
    struct cell *own = mesh->cell;
    for (int i = 0; i < CELLS; i++) own[i].next = NULL;
    own[4].next = own + 9;
    const ferry_graph graph = ferry_graph_of(mesh, 1, mesh_type);
    ferry_deep *copy = upload(&graph);
    add_to_mesh(mesh, 1, 1, 1);

    /* [scopes] */
    const ferry_graph under = ferry_only_subtree(graph, &mesh->cell[4], 1, cell_type);

    struct cell *listed[] = {own + 3, own + 19003, own + 703, own + 1403, own + 2103, own + 2803};
    ferry_graph their_samples = ferry_only_objects(graph, listed, 6, cell_type);
    their_samples = ferry_only_member(their_samples, cell_type, samples);
    /* [/scopes] */
    CHECK(bytes_to_download(&under, copy) < 2000);
    CHECK(own[9].heat == 9 && own[9].face[1]->area == 46 && own[8].heat == 9);
    CHECK(bytes_to_download(&their_samples, copy) < 2000);
    CHECK(own[19003].samples[0] == 19003 && own[19003].heat == 19004);
    const ferry_graph heat = ferry_only_member(graph, cell_type, heat);
    CHECK(bytes_to_download(&heat, copy) < CELLS * (int64_t)sizeof(double) + 100);
    for (int i = 0; i < CELLS; i++) CHECK(own[i].heat == i);

    /* What lies elsewhere may change, but not the way to the member. */
    own[5].face = NULL;
    CHECK_OK(ferry_deep_download(&heat, copy, NULL));
    mesh->cell = memcpy(MAKE(struct cell, CELLS), own, CELLS * sizeof *own);
    CHECK_FAILS(ferry_deep_download(&heat, copy, NULL), FERRY_ERROR_SHAPE,
                "mesh->cell has changed");
    mesh->cell = own;
    own[5].face = own[6].face;

    ferry_graph part = ferry_only_objects(graph, listed, 6, cell_type);
    POKE(&ferry_deep_address(copy, own)[3].n_samples, 0);
    CHECK_FAILS(ferry_deep_refresh(copy, &part, NULL), FERRY_ERROR_SHAPE,
                "cell[3].n_samples is not");
    POKE(&ferry_deep_address(copy, own)[3].n_samples, 3);
    own[5].face = NULL, own[5].n_faces = 0;
    listed[2] = MAKE(struct cell, 1);
    CHECK_FAILS(ferry_deep_download(&part, copy, NULL), FERRY_ERROR_SHAPE,
                "the selected object 2 is no struct cell of the copy");
    listed[2] = NULL;
    CHECK_FAILS(ferry_deep_download(&part, copy, NULL), FERRY_ERROR_ARGUMENT, "object 2 is NULL");
    part = ferry_only_member(ferry_only_objects(graph, listed, 1, cell_type), face_type, area);
    CHECK_FAILS(ferry_deep_download(&part, copy, NULL), FERRY_ERROR_ARGUMENT,
                "none of the selected members belongs to a selected struct cell");
    part = ferry_only_subtree(graph, own, -1, cell_type);
    CHECK_FAILS(ferry_deep_download(&part, copy, NULL), FERRY_ERROR_ARGUMENT, "negative count");
    ferry_deep_free(copy);
}

/* Rows far apart make many copies, and what lies between them stays off the bus. */
struct pair {
    int n_wanted, n_other;
    uint64_t *wanted, *other;
};

FERRY_STRUCT(pair_type, struct pair) {
    FERRY_VALUES(wanted, FERRY_COUNT(n_wanted));
    FERRY_VALUES(other, FERRY_COUNT(n_other));
}

static void distant_rows(void) {
    enum { PAIRS = 20, WANTED = 3000, OTHER = 50000, WORDS = PAIRS * (WANTED + OTHER) };
    struct pair pairs[PAIRS];
    uint64_t *block = MAKE(uint64_t, WORDS), *expected = MAKE(uint64_t, WORDS), random = 3;
    for (int i = 0; i < PAIRS; i++) {
        uint64_t *first = block + (size_t)i * (WANTED + OTHER);
        pairs[i] = (struct pair){WANTED, OTHER, first, first + WANTED};
    }
    const ferry_graph graph = ferry_graph_of(pairs, PAIRS, pair_type);
    const ferry_graph part = ferry_only_member(graph, pair_type, wanted);
    ferry_deep *copy = upload(&graph);
    for (int i = 0; i < WORDS; i++) {
        block[i] = test_random(&random);
        if (i % (WANTED + OTHER) < WANTED) expected[i] = block[i];
    }
    const ferry_counters before = ferry_counters_of(NULL);
    CHECK_OK(ferry_deep_refresh(copy, &part, NULL));
    CHECK_TWIN(ferry_deep_address(copy, block), expected, WORDS);
    memset(block, 0, WORDS * sizeof *block);
    CHECK_OK(ferry_deep_download(&part, copy, NULL));
    CHECK(memcmp(block, expected, WORDS * sizeof *block) == 0);
    const ferry_counters after = ferry_counters_of(NULL);
    CHECK(after.bytes_sent - before.bytes_sent < WORDS * (int64_t)sizeof *block / 4);
    CHECK(after.bytes_received - before.bytes_received < WORDS * (int64_t)sizeof *block / 4);
    ferry_deep_free(copy);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    members(10);
    members(8000);
    ranges();
    several_ranges();
    subtrees_and_objects();
    distant_rows();
    free_made();
    return test_finish();
}

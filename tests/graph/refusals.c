/* Wrong data and wrong descriptions, and the check for pointers that have no line. */
#include "fixtures.h"

static void refuse(ferry_graph graph, ferry_status status, const char *message) {
    const ferry_counters before = ferry_counters_of(NULL);
    ferry_deep *copy = (ferry_deep *)&graph;
    CHECK_FAILS(ferry_deep_upload(&copy, &graph, NULL), status, message);
    CHECK(!copy);
    CHECK_EQUAL(ferry_counters_of(NULL).device_bytes, before.device_bytes);
}

static void wrong_data(int cells) {
    struct mesh *mesh = make_mesh(cells);
    const ferry_graph graph = ferry_graph_of(mesh, 1, mesh_type);
    struct cell *cell = &mesh->cell[41];
    const struct cell saved = *cell;
    cell->face = NULL;
    refuse(graph, FERRY_ERROR_ARGUMENT, "mesh->cell[41].face is NULL but n_faces is 6");
    *cell = saved;
    cell->n_samples = -3;
    refuse(graph, FERRY_ERROR_ARGUMENT, "mesh->cell[41].samples has a negative length, -3");
    *cell = saved;
    cell->next = (struct cell *)0xdeadbeefdeadbeef;
    refuse(graph, FERRY_ERROR_ARGUMENT, "mesh->cell[41].next is 0xdeadbeefdeadbeef, which is no");
    *cell = saved;
    cell->face[2] = (struct face *)16;
    refuse(graph, FERRY_ERROR_ARGUMENT, "mesh->cell[41].face[2] is 0x10, which is no host");
}

struct long_row {
    uint64_t n;
    struct long_row *rows;
};

FERRY_STRUCT(long_row_type, struct long_row) {
    FERRY_STRUCTS(rows, long_row_type, FERRY_COUNT(n));
}

static void impossible_lengths(void) {
    struct long_row row = {(uint64_t)1 << 42, MAKE(struct long_row, 1)};
    const ferry_graph graph = ferry_graph_of(&row, 1, long_row_type);
    refuse(graph, FERRY_ERROR_DEVICE_MEMORY,
           "row.rows has length 4398046511104, which at 16 bytes each is more than the device's");
    row.n = (uint64_t)1 << 62;
    refuse(graph, FERRY_ERROR_ARGUMENT, "row.rows has length 4611686018427387904, which overflows");
    refuse(ferry_graph_of(&row, INT64_MAX, long_row_type), FERRY_ERROR_DEVICE_MEMORY, "row has");
}

static void long_path(void) {
    enum { COUNT = 5000 };
    struct cell *list = MAKE(struct cell, COUNT);
    for (int i = 0; i + 1 < COUNT; i++) list[i].next = &list[i + 1];
    list[COUNT - 1].n_samples = 2;
    refuse(ferry_graph_of(list, 1, cell_type), FERRY_ERROR_ARGUMENT,
           "list->(4990 members)->next->next->next->next->next->next->next->next->next->samples is "
           "NULL but n_samples is 2");
}

static void stray_pointers(void) {
    short *pool = MAKE(short, 1000);
    struct knot knot = {.shorts = pool, .shorts_end = pool + 10, .cursor = pool + 500};
    const ferry_graph graph = ferry_graph_of(&knot, 1, knot_type);
    refuse(graph, FERRY_ERROR_ARGUMENT, "knot.cursor points outside everything");
    knot.cursor = knot.shorts_end;
    ferry_deep *copy = upload(&graph);
    CHECK(!ferry_deep_address(copy, pool + 11) && strstr(ferry_last_error(), "in no object"));
    CHECK(!ferry_deep_address(copy, (short *)NULL));
    CHECK(!ferry_deep_root(copy, struct cell) && strstr(ferry_last_error(), "root is a struct of"));
    if (!test_backend_is("cpu")) {
        refuse(ferry_graph_of(ferry_deep_root(copy, struct knot), 1, knot_type),
               FERRY_ERROR_ARGUMENT, "is device memory");
        knot = (struct knot){.shorts = ferry_deep_address(copy, pool)};
        knot.shorts_end = knot.shorts + 1;
        refuse(graph, FERRY_ERROR_ARGUMENT, "knot.shorts is device memory");
    }
    ferry_deep_free(copy);
}

static void wrong_arguments(void) {
    struct face face = {0}, *none = NULL;
    ferry_graph graph = ferry_graph_of(&face, 1, face_type);
    ferry_deep *copy;
    refuse(ferry_graph_of(none, 3, face_type), FERRY_ERROR_ARGUMENT, "none is NULL but its count");
    refuse(ferry_graph_of(&face, -1, face_type), FERRY_ERROR_ARGUMENT, "negative count");
    refuse((ferry_graph){0}, FERRY_ERROR_ARGUMENT, "type is NULL");
    CHECK_FAILS(ferry_deep_upload(NULL, &graph, NULL), FERRY_ERROR_ARGUMENT, "copy is NULL");
    CHECK_FAILS(ferry_deep_upload(&copy, NULL, NULL), FERRY_ERROR_ARGUMENT, "graph is NULL");
    CHECK_FAILS(ferry_deep_download(&graph, NULL, NULL), FERRY_ERROR_ARGUMENT, "copy is NULL");
    CHECK_FAILS(ferry_deep_refresh(NULL, &graph, NULL), FERRY_ERROR_ARGUMENT, "copy is NULL");
    CHECK(!ferry_deep_root(NULL, struct face) && !ferry_deep_info_of(NULL).valid);
    copy = upload(&graph);
    CHECK_FAILS(ferry_deep_download(NULL, copy, NULL), FERRY_ERROR_ARGUMENT, "graph is NULL");
    CHECK_FAILS(ferry_deep_refresh(copy, NULL, NULL), FERRY_ERROR_ARGUMENT, "graph is NULL");
    ferry_deep_free(copy);
    graph.reserved[1] = 1;
    refuse(graph, FERRY_ERROR_ARGUMENT, "ferry_graph");
}

/* ---- Descriptions that compile and are wrong ---- */

FERRY_STRUCT(twice_type, struct cell) {
    FERRY_LINK(next, twice_type);
    FERRY_HOST_ONLY(next);
}

FERRY_STRUCT(foreign_field_type, struct cell) {
    FERRY_VALUES(samples, ferry_length_field(struct knot, short_count));
}

FERRY_STRUCT(negative_type, struct cell) {
    FERRY_VALUES(samples, ferry_fixed(-1));
}

FERRY_STRUCT(constant_link_type, struct cell) {
    FERRY_LINK(next, cell_type);
    FERRY_CONSTANT(next);
}

static ferry_target choose_as_told(const ferry_site *site) {
    CHECK(!ferry_ancestor(site, mesh_type));
    return *(const ferry_target *)site->user;
}

FERRY_STRUCT(told_type, struct mesh) {
    FERRY_CHOSEN(log, choose_as_told);
}

struct table {
    int tag, count, *lengths, **rows;
};

FERRY_STRUCT(bare_lengths_type, struct table) {
    FERRY_VALUES(rows, FERRY_COUNT(count), FERRY_LENGTHS(lengths));
}

FERRY_STRUCT(hidden_count_type, struct table) {
    FERRY_VALUES(lengths, FERRY_COUNT(count));
    FERRY_HOST_ONLY(count);
}

FERRY_STRUCT(hidden_tag_type, struct table) {
    FERRY_HOST_ONLY(tag);
    FERRY_CASE(tag, 1);
}

static void wrong_descriptions(void) {
    struct table table = {0};
    refuse(ferry_graph_of(&table, 1, bare_lengths_type), FERRY_ERROR_ARGUMENT,
           "the member lengths of struct table points at lengths, so it needs");
    refuse(ferry_graph_of(&table, 1, hidden_count_type), FERRY_ERROR_ARGUMENT,
           "the member count of struct table is a length or tag");
    refuse(ferry_graph_of(&table, 1, hidden_tag_type), FERRY_ERROR_ARGUMENT, "the member tag of");
    struct cell cell = {0};
    refuse(ferry_graph_of(&cell, 1, twice_type), FERRY_ERROR_ARGUMENT,
           "the member next of struct cell has two lines");
    refuse(ferry_graph_of(&cell, 1, foreign_field_type), FERRY_ERROR_ARGUMENT,
           "length rule 1 of samples in struct cell reads outside the struct");
    refuse(ferry_graph_of(&cell, 1, negative_type), FERRY_ERROR_ARGUMENT, "is negative");
    refuse(ferry_graph_of(&cell, 1, constant_link_type), FERRY_ERROR_ARGUMENT, "leads to structs");

    struct mesh mesh = {0};
    ferry_target target = ferry_target_values(int, 4);
    ferry_graph graph = ferry_graph_of(&mesh, 1, told_type);
    graph.user = &target;
    refuse(graph, FERRY_ERROR_ARGUMENT, "mesh.log is NULL but its length is 4");
    mesh.log = &cell;
    target = ferry_target_values(int, -4);
    refuse(graph, FERRY_ERROR_ARGUMENT, "mesh.log has a negative length");
    target = ferry_target_structs(twice_type, 1);
    refuse(graph, FERRY_ERROR_ARGUMENT, "has two lines");
}

/* ---- Pointers with no line ---- */

FERRY_STRUCT(forgetful_cell_type, struct cell) {
    FERRY_STRUCTS(face, face_type, FERRY_COUNT(n_faces), ferry_fixed(1));
    FERRY_LINK(next, forgetful_cell_type);
}

FERRY_STRUCT(shallow_mesh_type, struct mesh) {
    FERRY_VALUES(cell, FERRY_COUNT(n_cells));
    FERRY_STRING(name);
    FERRY_HOST_ONLY(log);
}

static void missing_lines(void) {
    struct mesh *mesh = make_mesh(1000);
    ferry_graph graph = ferry_graph_of(mesh, 1, mesh_type);
    memcpy(&mesh->cell[7].heat, &mesh, sizeof(double)); /* one number that looks like an address */
    const int64_t allocations = ferry_counters_of(NULL).allocations;
    CHECK_OK(ferry_deep_check(&graph, NULL));
    graph = ferry_graph_of(mesh, 1, shallow_mesh_type);
    CHECK_FAILS(ferry_deep_check(&graph, NULL), FERRY_ERROR_ARGUMENT,
                "the elements of cell in struct mesh hold a host address at offset 8 (1000 found)");
    graph = ferry_graph_of(mesh->cell, 1, forgetful_cell_type);
    CHECK_FAILS(ferry_deep_check(&graph, NULL), FERRY_ERROR_ARGUMENT,
                "struct cell holds a host address at offset 16 (800 found)");
    CHECK_EQUAL(ferry_counters_of(NULL).allocations, allocations);

    ferry_deep *copy = upload(&graph);
    CHECK(PEEK(&ferry_deep_root(copy, struct cell)[1].samples) == mesh->cell[1].samples);
    ferry_deep_free(copy);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    wrong_data(50);
    wrong_data(5000);
    impossible_lengths();
    long_path();
    stray_pointers();
    wrong_arguments();
    wrong_descriptions();
    missing_lines();
    free_made();
    return test_finish();
}

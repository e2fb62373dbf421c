/* Lengths that lie in another struct: behind a pointer, or on the way from the root. */
#include "fixtures.h"

/* [far] */
struct boxes {
    double size;
    int count;
};

struct atoms {
    float *mass; /* two for each of the simulation's boxes */
    int **ids;   /* for each box, one for each species */
};

struct simulation {
    short species;
    struct boxes *boxes;
    struct atoms *atoms;
    double *energy; /* one for each box */
};

FERRY_DECLARE_STRUCT(simulation_type, struct simulation);
FERRY_STRUCT(boxes_type, struct boxes) {}

FERRY_STRUCT(atoms_type, struct atoms) {
    FERRY_VALUES(mass, ferry_scaled(FERRY_COUNT_IN(simulation_type, boxes, count), 2, 0));
    FERRY_VALUES(ids, FERRY_COUNT_IN(simulation_type, boxes, count),
                 FERRY_COUNT_IN(simulation_type, species));
}

FERRY_STRUCT(simulation_type, struct simulation) {
    FERRY_LINK(boxes, boxes_type);
    FERRY_LINK(atoms, atoms_type);
    FERRY_VALUES(energy, FERRY_COUNT_IN(simulation_type, boxes, count));
}
/* [/far] */

static struct simulation make_simulation(int count, short species) {
    struct simulation made = {species, MAKE(struct boxes, 1), MAKE(struct atoms, 1),
                              MAKE(double, count)};
    made.boxes->count = count;
    *made.atoms = (struct atoms){MAKE(float, 2 * count), MAKE(int *, count)};
    for (int i = 0; i < count; i++) {
        made.energy[i] = made.atoms->mass[2 * i + 1] = (float)i;
        (made.atoms->ids[i] = MAKE(int, species))[species - 1] = i;
    }
    return made;
}

static void check_simulation(const struct simulation *own, const struct simulation *root) {
    const struct simulation twin = PEEK(root);
    const struct atoms atoms = PEEK(twin.atoms);
    const int count = own->boxes->count;
    CHECK_TWIN(twin.energy, own->energy, count);
    CHECK_TWIN(atoms.mass, own->atoms->mass, 2 * count);
    for (int i = 0; i < count; i++)
        CHECK_TWIN(PEEK(atoms.ids + i), own->atoms->ids[i], own->species);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    struct simulation own[] = {make_simulation(100, 3), make_simulation(7, 1)};
    ferry_graph graph = ferry_graph_of(own, 2, simulation_type);
    ferry_deep *copy = upload(&graph), *other;
    struct simulation *twins = ferry_deep_root(copy, struct simulation);
    for (int i = 0; i < 2; i++) check_simulation(own + i, twins + i);
    CHECK_OK(ferry_deep_download(&graph, copy, NULL));

    int *count = &PEEK(&twins[1].boxes)->count;
    POKE(count, 6);
    CHECK_FAILS(ferry_deep_download(&graph, copy, NULL), FERRY_ERROR_SHAPE,
                "the length of own[1].energy was changed on the device");
    graph.relink = 1;
    CHECK_OK(ferry_deep_download(&graph, copy, NULL));
    CHECK_EQUAL(own[1].boxes->count, 6);
    POKE(count, 8);
    CHECK_FAILS(ferry_deep_download(&graph, copy, NULL), FERRY_ERROR_SHAPE,
                "on the device, own[1]");
    CHECK_OK(ferry_deep_free(copy));

    /* A subtree knows the root as an ancestor, if that is one struct. */
    graph = ferry_graph_of(own, 1, simulation_type);
    copy = upload(&graph);
    const ferry_graph atoms = ferry_only_subtree(graph, own->atoms, 1, atoms_type);
    own->atoms->ids[99][2] = 0;
    own->energy[99] = 0;
    CHECK_OK(ferry_deep_download(&atoms, copy, NULL));
    CHECK(own->atoms->ids[99][2] == 99 && own->energy[99] == 0);

    /* The count is no value of the struct that holds it. */
    const ferry_graph boxes = ferry_only_member(graph, simulation_type, boxes);
    struct boxes *twin = ferry_deep_address(copy, own->boxes);
    POKE(twin, ((struct boxes){0.5, 1000}));
    CHECK_OK(ferry_deep_download(&boxes, copy, NULL));
    CHECK(own->boxes->size == 0.5 && own->boxes->count == 100);
    CHECK_OK(ferry_deep_free(copy));

    own->boxes = NULL;
    CHECK_FAILS(ferry_deep_upload(&other, &graph, NULL), FERRY_ERROR_ARGUMENT,
                "the length of own->energy lies in another struct, but no pointer");
    graph = ferry_graph_of(own->atoms, 1, atoms_type);
    CHECK_FAILS(ferry_deep_upload(&other, &graph, NULL), FERRY_ERROR_ARGUMENT,
                "own->atoms->mass lies in");
    free_made();
    return test_finish();
}

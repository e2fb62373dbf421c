/* A structure that has changed on either side is refused by name, before anything is written. */
#include "fixtures.h"

typedef struct scene {
    struct mesh *mesh;
    ferry_graph graph;
    ferry_deep *copy;
    struct cell *own, *twin; /* cell 41 */
} scene;

/* Every cell's heat differs on the device, so a download that wrote anything would show. */
static void heat_device(const scene *self) {
    const mirror all = mirror_of(self->copy);
    for (int i = 0; i < self->mesh->n_cells; i++) SEEN(&all, self->twin - 41 + i)->heat = -1;
    mirror_write_back(&all);
}

static void expect_refusal(const scene *self, const char *message) {
    CHECK_FAILS(ferry_deep_download(&self->graph, self->copy, NULL), FERRY_ERROR_SHAPE, message);
    for (int i = 0; i < self->mesh->n_cells; i++) CHECK(self->mesh->cell[i].heat == i);
}

static void device_changes(const scene *self) {
    struct cell *last = self->twin - 41 + self->mesh->n_cells - 1;
    const struct cell saved = PEEK(self->twin);
    POKE(&self->twin->next, self->twin);
    expect_refusal(self, "mesh->cell[41].next was changed on the device");
    POKE(self->twin, saved);
    POKE(&self->twin->n_samples, 0);
    expect_refusal(self, "mesh->cell[41].n_samples was changed on the device");
    POKE(self->twin, saved);
    struct face **faces = PEEK(&last->face);
    POKE(faces + 3, NULL);
    expect_refusal(self, ".face[3] was changed on the device");

    CHECK_OK(ferry_deep_refresh(self->copy, &self->graph, NULL));
    check_mesh_twin(self->copy, self->mesh);
    heat_device(self);
}

static void expect_host_refusal(const scene *self, const char *message) {
    expect_refusal(self, message);
    CHECK_FAILS(ferry_deep_refresh(self->copy, &self->graph, NULL), FERRY_ERROR_SHAPE, message);
    CHECK(PEEK(&self->twin->heat) == -1 && ferry_deep_info_of(self->copy).valid);
}

static void host_changes(const scene *self) {
    struct cell *own = self->own;
    const struct cell saved = *own;
    own->next = own;
    expect_host_refusal(self, "mesh->cell[41].next has changed on the host");
    *own = saved;
    own->n_faces--;
    expect_host_refusal(self, "mesh->cell[41].n_faces has changed on the host");
    *own = saved;
    own->face = NULL;
    expect_host_refusal(self, "mesh->cell[41].face has changed on the host");
    *own = saved;
    self->mesh->name[2] = 0;
    expect_host_refusal(self, "the length of mesh->name has changed on the host");
    self->mesh->name[2] = 'n';

    struct mesh moved = *self->mesh;
    const ferry_graph other = ferry_graph_of(&moved, 1, mesh_type);
    CHECK_FAILS(ferry_deep_download(&other, self->copy, NULL), FERRY_ERROR_SHAPE,
                "moved has another address or count");
    const ferry_graph part = ferry_graph_of(own, 1, cell_type);
    CHECK_FAILS(ferry_deep_refresh(self->copy, &part, NULL), FERRY_ERROR_TYPE,
                "the graph's type is cell_type, but mesh_type was uploaded");
}

static void try_mesh(int cells) {
    struct mesh *mesh = make_mesh(cells);
    scene self = {mesh, ferry_graph_of(mesh, 1, mesh_type), NULL, &mesh->cell[41], NULL};
    self.copy = upload(&self.graph);
    check_mesh_twin(self.copy, mesh);
    self.twin = ferry_deep_address(self.copy, self.own);
    heat_device(&self);
    device_changes(&self);
    host_changes(&self);
    check_mesh_values(mesh);
    CHECK_OK(ferry_deep_download(&self.graph, self.copy, NULL));
    for (int i = 0; i < cells; i++) CHECK(mesh->cell[i].heat == -1);
    ferry_deep_free(self.copy);
}

/* The old row is large enough to be unmapped when it is freed, so touching it would crash. */
static void freed_row(void) {
    enum { SAMPLES = 10 * 1000 * 1000 };
    struct cell *cell = MAKE(struct cell, 1);
    float *old = calloc(SAMPLES, sizeof *old);
    *cell = (struct cell){.n_samples = SAMPLES, .samples = old};
    const ferry_graph graph = ferry_graph_of(cell, 1, cell_type);
    ferry_deep *copy = upload(&graph);
    cell->samples = MAKE(float, SAMPLES);
    free(old);
    CHECK_FAILS(ferry_deep_download(&graph, copy, NULL), FERRY_ERROR_SHAPE,
                "cell->samples has changed on the host");
    CHECK_FAILS(ferry_deep_refresh(copy, &graph, NULL), FERRY_ERROR_SHAPE, "cell->samples");
    ferry_deep_free(copy);
}

/* A tree is checked with no account of what has been met, which must not make a cycle endless. */
static void new_cycle(void) {
    struct cell cells[3] = {{.next = &cells[1]}, {.next = &cells[2]}, {0}};
    const ferry_graph graph = ferry_graph_of(cells, 1, cell_type);
    ferry_deep *copy = upload(&graph);
    cells[2].next = cells;
    CHECK_FAILS(ferry_deep_download(&graph, copy, NULL), FERRY_ERROR_SHAPE,
                "cells->next->next->next has changed on the host");
    ferry_deep_free(copy);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    try_mesh(50);
    try_mesh(6000);
    freed_row();
    new_cycle();
    free_made();
    return test_finish();
}

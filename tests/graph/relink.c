/* With graph.relink, pointers and counts travel too, while they stay within what was uploaded. */
#include "fixtures.h"

/* [room] */
struct particle {
    int id;
    float *history;
};

struct patch {
    int n, count, capacity;
    double *u, *u_new;
    struct particle *particles; /* `count` of them, in an allocation for `capacity` */
    struct patch *child;
};

FERRY_STRUCT(particle_type, struct particle) {
    FERRY_VALUES(history, ferry_fixed(2));
}

FERRY_STRUCT(patch_type, struct patch) {
    FERRY_VALUES(u, FERRY_COUNT(n));
    FERRY_VALUES(u_new, FERRY_COUNT(n));
    FERRY_STRUCTS(particles, particle_type, FERRY_COUNT(count));
    FERRY_ROOM(particles, FERRY_COUNT(capacity));
    FERRY_LINK(child, patch_type);
}
/* [/room] */

typedef struct scene {
    struct patch *own, *twin;
    ferry_graph graph;
    ferry_deep *copy;
} scene;

/* The room holds what malloc might, which must not be followed. Extra elements keep each row from
 * touching the next object, whatever the allocator. */
static struct patch make_patch(int first_id) {
    struct patch made = {4, 2, 5, MAKE(double, 6), MAKE(double, 6), MAKE(struct particle, 6), NULL};
    memset(made.particles, 0x5a, 5 * sizeof(struct particle));
    for (int i = 0; i < 2; i++) made.particles[i] = (struct particle){first_id + i, MAKE(float, 2)};
    return made;
}

static scene open_scene(void) {
    scene self = {.own = MAKE(struct patch, 2)};
    for (int i = 0; i < 2; i++) self.own[i] = make_patch(10 * i);
    *(self.own->child = calloc(1, sizeof(struct patch))) = make_patch(20);
    self.graph = ferry_graph_of(self.own, 2, patch_type);
    self.graph.name = "patches";
    self.graph.relink = 1;
    self.copy = upload(&self.graph);
    self.twin = ferry_deep_root(self.copy, struct patch);
    return self;
}

static void close_scene(const scene *self) {
    CHECK_OK(ferry_deep_free(self->copy));
    free(self->own->child);
}

static void swapped_buffers(void) {
    const scene self = open_scene();
    const struct patch before = *self.own, twin = PEEK(self.twin);
    POKE(twin.u_new + 3, 7);
    POKE(&self.twin->u, twin.u_new);
    POKE(&self.twin->u_new, twin.u);
    const ferry_graph only_u = ferry_only_member(self.graph, patch_type, u);
    CHECK_FAILS(ferry_deep_download(&only_u, self.copy, NULL), FERRY_ERROR_SHAPE,
                "patches[0].u is not the same on the host and on the device");
    CHECK_OK(ferry_deep_download(&self.graph, self.copy, NULL));
    CHECK(self.own->u == before.u_new && self.own->u_new == before.u && self.own->u[3] == 7);

    /* A selection goes by what the member leads to now. */
    POKE(twin.u_new, 8);
    POKE(twin.u, 9);
    CHECK_OK(ferry_deep_download(&only_u, self.copy, NULL));
    CHECK(self.own->u[0] == 8 && self.own->u_new[0] == 0);

    /* Both sides may swap. */
    *self.own = before;
    POKE(self.twin, twin);
    CHECK_OK(ferry_deep_download(&self.graph, self.copy, NULL));
    CHECK(self.own->u == before.u && self.own->u[0] == 9);

    self.own[1].u = before.u + 1;
    self.own[1].n = 3;
    CHECK_OK(ferry_deep_refresh(self.copy, &self.graph, NULL));
    CHECK(PEEK(&self.twin[1].u) == twin.u + 1 && PEEK(&self.twin[1].n) == 3);
    close_scene(&self);
}

static void moved_particles(void) {
    const scene self = open_scene();
    float *history = self.own->particles[1].history;
    struct particle *from = PEEK(&self.twin[0].particles), *to = PEEK(&self.twin[1].particles);
    CHECK(!PEEK(&to[4].history));
    POKE(to + 2, PEEK(from + 1));
    POKE(&self.twin[0].count, 1);
    POKE(&self.twin[1].count, 3);
    CHECK_OK(ferry_deep_download(&self.graph, self.copy, NULL));
    CHECK(self.own[0].count == 1 && self.own[1].count == 3);
    CHECK(self.own[1].particles[2].id == 1 && self.own[1].particles[2].history == history);
    CHECK_EQUAL(self.own[1].particles[3].id, 0x5a5a5a5a);

    self.own[1].particles[self.own[1].count++] = (struct particle){99, NULL};
    CHECK_OK(ferry_deep_refresh(self.copy, &self.graph, NULL));
    CHECK(PEEK(&to[3].id) == 99 && PEEK(&to[2].history) == ferry_deep_address(self.copy, history));

    POKE(&self.twin[1].count, 6);
    CHECK_FAILS(ferry_deep_download(&self.graph, self.copy, NULL), FERRY_ERROR_SHAPE,
                "on the device, patches[1].particles has length 6, but room for only 5");
    POKE(&self.twin[1].capacity, 6);
    CHECK_FAILS(ferry_deep_download(&self.graph, self.copy, NULL), FERRY_ERROR_SHAPE,
                "on the device, patches[1].particles");
    close_scene(&self);
}

struct neighbours {
    int count, capacity;
    int *ids;
};

FERRY_STRUCT(neighbours_type, struct neighbours) {
    FERRY_VALUES(ids, FERRY_COUNT(count));
    FERRY_ROOM(ids, FERRY_COUNT(capacity));
}

/* After each relinking download, a plain one must find both sides in agreement. */
static void values_within_room(void) {
    struct neighbours own[] = {{1, 4, MAKE(int, 4)}, {0, 4, MAKE(int, 4)}};
    const ferry_graph plain = ferry_graph_of(own, 2, neighbours_type);
    ferry_graph graph = plain;
    graph.relink = 1;
    ferry_deep *copy = upload(&graph);
    struct neighbours *twin = ferry_deep_root(copy, struct neighbours);
    for (int count = 4; count >= 0; count--) {
        POKE(&twin[count % 2].count, count);
        POKE(PEEK(&twin[count % 2].ids) + count % 4, 10 + count);
        CHECK_OK(ferry_deep_download(&graph, copy, NULL));
        CHECK(own[count % 2].count == count && own[count % 2].ids[count % 4] == 10 + count);
        CHECK_OK(ferry_deep_download(&plain, copy, NULL));
    }
    own[1].count = 2;
    CHECK_FAILS(ferry_deep_refresh(copy, &plain, NULL), FERRY_ERROR_SHAPE, "own[1].");
    POKE(&twin[1].count, 5);
    CHECK_FAILS(ferry_deep_download(&graph, copy, NULL), FERRY_ERROR_SHAPE,
                "on the device, own[1].ids has length 5, but room for only 4");
    CHECK_OK(ferry_deep_free(copy));
}

/* The sanitizers see any touch of the child once it has been freed. */
static void removed_child(bool by_kernel) {
    const scene self = open_scene();
    struct patch *child = self.own->child, *twin_child = PEEK(&self.twin->child);
    if (by_kernel) {
        POKE(&self.twin->child, NULL);
        POKE(&twin_child->u, (double *)0xdead0000);
        POKE(&twin_child->n, 1);
        CHECK_OK(ferry_deep_download(&self.graph, self.copy, NULL));
        CHECK(!self.own->child && child->n == 1 && !child->u);
    }
    self.own->child = NULL;
    free(child);
    if (!by_kernel)
        CHECK_FAILS(ferry_deep_download(&self.graph, self.copy, NULL), FERRY_ERROR_SHAPE,
                    "patches[0].child leads to an object that the host has unlinked since");
    CHECK_OK(by_kernel ? ferry_deep_download(&self.graph, self.copy, NULL)
                       : ferry_deep_refresh(self.copy, &self.graph, NULL));
    CHECK_OK(ferry_deep_download(&self.graph, self.copy, NULL));
    const ferry_graph counts = ferry_only_member(self.graph, patch_type, n);
    CHECK_OK(ferry_deep_download(&counts, self.copy, NULL));
    CHECK(!PEEK(&self.twin->child));
    close_scene(&self);
}

static void shrunk_and_grown(void) {
    const scene self = open_scene();
    POKE(&self.twin->n, 1);
    for (int i = 0; i < 2; i++) CHECK_OK(ferry_deep_download(&self.graph, self.copy, NULL));
    POKE(&self.twin->n, 4);
    POKE(PEEK(&self.twin->u) + 3, 5);
    CHECK_OK(ferry_deep_download(&self.graph, self.copy, NULL));
    CHECK(self.own->n == 4 && self.own->u[3] == 5);
    close_scene(&self);
}

static void expect_refusal(const scene *self, struct patch wrong, const char *message) {
    const struct patch before[] = {self->own[0], self->own[1]}, twin = PEEK(self->twin + 1);
    POKE(self->twin + 1, wrong);
    CHECK_FAILS(ferry_deep_download(&self->graph, self->copy, NULL), FERRY_ERROR_SHAPE, message);
    for (int i = 0; i < 2; i++)
        CHECK(self->own[i].u == before[i].u && self->own[i].n == before[i].n && !before[i].u[0]);
    POKE(self->twin + 1, twin);
}

static void leading_elsewhere(void) {
    const scene self = open_scene();
    const struct patch twin = PEEK(self.twin + 1);
    POKE(PEEK(&self.twin->u), 1);
    POKE(&self.twin->n, 3);
    struct patch wrong = twin;
    wrong.u = self.own->u;
    expect_refusal(&self, wrong, "on the device, patches[1].u leads outside the objects");
    wrong = twin, wrong.u = NULL;
    expect_refusal(&self, wrong, "on the device, patches[1].u is NULL but n is 4");
    wrong = twin, wrong.u = (double *)((char *)twin.u + 1), wrong.n = 1;
    expect_refusal(&self, wrong, "patches[1].u is not aligned");
    wrong = twin, wrong.n = 5;
    expect_refusal(&self, wrong, "patches[1].u leads outside the objects that were uploaded");
    wrong = twin, wrong.n = 1 << 30;
    expect_refusal(&self, wrong, "patches[1].u runs past the end of the copy");
    wrong = twin, wrong.n = -1;
    expect_refusal(&self, wrong, "patches[1].u has a negative length");
    wrong = twin, wrong.child = (struct patch *)&self.twin->u;
    expect_refusal(&self, wrong, "patches[1].child leads outside the objects");

    double *kept = self.own[1].u;
    self.own[1].u = MAKE(double, 4);
    CHECK_FAILS(ferry_deep_refresh(self.copy, &self.graph, NULL), FERRY_ERROR_SHAPE,
                "patches[1].u leads outside the objects that were uploaded");
    CHECK_FAILS(ferry_deep_download(&self.graph, self.copy, NULL), FERRY_ERROR_SHAPE,
                "patches[1].u");
    CHECK(PEEK(&self.twin->n) == 3 && ferry_deep_info_of(self.copy).valid);
    self.own[1].u = kept;
    CHECK_OK(ferry_deep_download(&self.graph, self.copy, NULL));
    CHECK(self.own->n == 3 && self.own->u[0] == 1);
    close_scene(&self);
}

/* ---- Lengths that take a traversal to check ---- */

struct lists {
    int kind, n, *lengths, *size;
    int **near, **far; /* row i of each has lengths[i], and room for 4 */
    char *name;
    float *weights, *cursor; /* weights[1] to weights[size[0]] */
    union {
        double number;
        int *pointer;
    } as;
};

static int64_t first_size(int axis, const int64_t *index, const void *entry, void *user) {
    (void)axis, (void)index, (void)user;
    return ((const struct lists *)entry)->size[0];
}

FERRY_STRUCT(lists_type, struct lists) {
    FERRY_VALUES(lengths, FERRY_COUNT(n));
    FERRY_VALUES(near, FERRY_COUNT(n), FERRY_LENGTHS(lengths));
    FERRY_ROOM(near, FERRY_COUNT(n), ferry_fixed(4));
    FERRY_VALUES(far, FERRY_COUNT(n), FERRY_LENGTHS(lengths));
    FERRY_ROOM(far, FERRY_COUNT(n), ferry_fixed(4));
    FERRY_STRING(name);
    FERRY_ROOM(name, ferry_fixed(8));
    FERRY_VALUES(size, ferry_fixed(1));
    FERRY_CONSTANT(size);
    FERRY_VALUES(weights, ferry_from(1, ferry_length_callback(first_size, NULL)));
    FERRY_INTERIOR(cursor);
    FERRY_CASE(kind, 1);
    FERRY_VALUES(as.pointer, ferry_fixed(1));
}

static void tables_and_strings(void) {
    int **tables[] = {MAKE(int *, 2), MAKE(int *, 2)}, size = 3;
    for (int i = 0; i < 4; i++) tables[i / 2][i % 2] = MAKE(int, 4);
    float *weights = MAKE(float, 4);
    struct lists own = {
        1,       2,    MAKE(int, 2),      &size, tables[0], tables[1], memcpy(make(8), "ab", 3),
        weights, NULL, {.pointer = &size}};
    ferry_graph graph = ferry_graph_of(&own, 1, lists_type);
    graph.relink = 1;
    ferry_deep *copy = upload(&graph);
    struct lists *root = ferry_deep_root(copy, struct lists), twin = PEEK(root);
    POKE(&root->near, twin.far);
    POKE(&root->far, twin.near);
    POKE(twin.lengths + 1, 4);
    POKE(PEEK(twin.far + 1) + 3, 6);
    test_write_device(twin.name, "abcdefg", 8);
    POKE(twin.size, 2);
    POKE(&root->weights, twin.weights + 1);
    POKE(&root->cursor, twin.weights + 4);
    CHECK_OK(ferry_deep_download(&graph, copy, NULL));
    CHECK(own.near == tables[1] && own.lengths[1] == 4 && own.near[1][3] == 6 && size == 2);
    CHECK(!strcmp(own.name, "abcdefg") && own.weights == weights + 1 && own.cursor == weights + 4);

    POKE(twin.lengths, 5);
    CHECK_FAILS(ferry_deep_download(&graph, copy, NULL), FERRY_ERROR_SHAPE,
                "own.near[0] has length 5, but room for only 4");
    POKE(twin.lengths, 0);
    POKE(&root->kind, 0);
    POKE(&root->as.number, 0.5);
    CHECK_FAILS(ferry_deep_download(&graph, copy, NULL), FERRY_ERROR_SHAPE,
                "own.kind is not the same on the device, but is a tag");
    ferry_deep *on_host;
    CHECK_OK(ferry_deep_download_new(&on_host, copy, NULL));
    const struct lists *brought = ferry_deep_root(on_host, struct lists);
    CHECK(brought->as.number == 0.5 && brought->near[1][3] == 6 &&
          brought->cursor == brought->weights + 3);
    CHECK_OK(ferry_deep_free(on_host));

    own.cursor = MAKE(float, 1000) + 500;
    CHECK_FAILS(ferry_deep_refresh(copy, &graph, NULL), FERRY_ERROR_SHAPE,
                "own.cursor leads outside");
    CHECK(ferry_deep_info_of(copy).valid);
    CHECK_OK(ferry_deep_free(copy));
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    swapped_buffers();
    moved_particles();
    values_within_room();
    removed_child(true);
    removed_child(false);
    shrunk_and_grown();
    leading_elsewhere();
    tables_and_strings();
    free_made();
    return test_finish();
}

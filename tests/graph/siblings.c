/* A selected member moves without its siblings, even if they lead to structs of the same type. */
#include "fixtures.h"

struct point {
    double x, y;
};

struct buffer {
    int n;
    double *values;
};

struct body {
    struct point position, velocity;
    struct point *old, *now;
    struct buffer in, out;
    double *rows[2];
};

FERRY_STRUCT(point_type, struct point) {}

FERRY_STRUCT(buffer_type, struct buffer) {
    FERRY_VALUES(values, FERRY_COUNT(n));
}

FERRY_STRUCT(body_type, struct body) {
    FERRY_EMBEDDED(position, point_type);
    FERRY_EMBEDDED(velocity, point_type);
    FERRY_LINK(old, point_type);
    FERRY_LINK(now, point_type);
    FERRY_EMBEDDED(in, buffer_type);
    FERRY_EMBEDDED(out, buffer_type);
    FERRY_VALUES(rows, FERRY_EXTENT(rows), ferry_fixed(1));
}

/* The bits that stand for a body's numbers, in the order of number_of. */
enum { POSITION = 3, VELOCITY = 3 << 2, OLD = 3 << 4, NOW = 3 << 6, IN = 1 << 8, OUT = 1 << 9 };
enum { XS = 0x55, NUMBERS = 10 };

static double *number_of(struct body *own, int which) {
    struct point *points[] = {&own->position, &own->velocity, own->old, own->now};
    if (which >= 8) return which == 8 ? own->in.values : own->out.values;
    return which % 2 ? &points[which / 2]->y : &points[which / 2]->x;
}

typedef struct scene {
    struct body *bodies, **list;
    int count;
    ferry_graph whole;
    ferry_deep *copy;
} scene;

static scene make_scene(int count) {
    scene self = {MAKE(struct body, count), MAKE(struct body *, count), .count = count};
    struct point *points = MAKE(struct point, 2 * count);
    double *values = MAKE(double, 2 * count);
    for (int i = 0; i < count; i++) {
        self.bodies[i] = (struct body){.old = points + i,
                                       .now = points + count + i,
                                       .in = {1, values + i},
                                       .out = {1, values + count + i}};
        self.list[i] = self.bodies + i;
    }
    self.whole = ferry_graph_of(self.bodies, count, body_type);
    self.copy = upload(&self.whole);
    return self;
}

static void set_numbers(const scene *self, double value) {
    for (int i = 0; i < self->count; i++)
        for (int which = 0; which < NUMBERS; which++) *number_of(self->bodies + i, which) = value;
}

static void check_numbers(const scene *self, int selected, double theirs, double others) {
    for (int i = 0; i < self->count; i++)
        for (int which = 0; which < NUMBERS; which++)
            CHECK_EQUAL(*number_of(self->bodies + i, which),
                        selected >> which & 1 ? theirs : others);
}

static void try_part(const scene *self, ferry_graph part, int selected, bool is_pinned) {
    ferry_pinned *pinned = NULL;
    if (is_pinned) CHECK_OK(ferry_deep_pin(&pinned, self->copy, &part, NULL));
    set_numbers(self, 1);
    CHECK_OK(ferry_deep_refresh(self->copy, &self->whole, NULL));

    set_numbers(self, 2);
    CHECK_OK(pinned ? ferry_pull(pinned, NULL) : ferry_deep_download(&part, self->copy, NULL));
    check_numbers(self, selected, 1, 2);

    set_numbers(self, 3);
    CHECK_OK(pinned ? ferry_push(pinned, NULL) : ferry_deep_refresh(self->copy, &part, NULL));
    CHECK_OK(ferry_deep_download(&self->whole, self->copy, NULL));
    check_numbers(self, selected, 3, 1);
    CHECK_OK(ferry_unpin(pinned));
}

static void try_scope(const scene *self, ferry_graph scope, bool is_pinned) {
    const ferry_graph now = ferry_only_member(scope, body_type, now);
    try_part(self, now, NOW, is_pinned);
    try_part(self, ferry_only_member(now, body_type, in), NOW | IN, is_pinned);
    try_part(self, ferry_only_member(scope, body_type, out), OUT, is_pinned);
    try_part(self, ferry_only_member(scope, body_type, velocity), VELOCITY, is_pinned);
    try_part(self, ferry_only_member(scope, body_type, position.x), POSITION & XS, is_pinned);
    try_part(self, ferry_only_member(scope, body_type, out.n), 0, is_pinned);
    try_part(self, ferry_only_member(scope, buffer_type, values), IN | OUT, is_pinned);
}

static void members(int count, bool is_pinned) {
    const scene self = make_scene(count);
    try_scope(&self, self.whole, is_pinned);
    try_scope(&self, ferry_only_subtree(self.whole, self.bodies, count, body_type), is_pinned);
    try_scope(&self, ferry_only_objects(self.whole, self.list, count, body_type), is_pinned);
    try_part(&self, ferry_only_member(self.whole, point_type, x), XS, is_pinned);
    ferry_deep_free(self.copy);
}

static void parts_of_a_line(void) {
    const scene self = make_scene(1);
    ferry_graph part = ferry_only_member(self.whole, body_type, out.values);
    CHECK_FAILS(ferry_deep_download(&part, self.copy, NULL), FERRY_ERROR_ARGUMENT,
                "only part of out in struct body");
    part = ferry_only_member(self.whole, body_type, rows[0]);
    CHECK_FAILS(ferry_deep_download(&part, self.copy, NULL), FERRY_ERROR_ARGUMENT,
                "only part of rows in struct body");
    ferry_deep_free(self.copy);
}

/* A large selection first tries the whole map, which then must be let go. */
static void beside_a_changed_pointer(void) {
    struct body body = {.in = {1 << 20, MAKE(double, 1 << 20)}, .out = {1, MAKE(double, 1)}};
    const ferry_graph whole = ferry_graph_of(&body, 1, body_type);
    const ferry_graph in = ferry_only_member(whole, buffer_type, values);
    ferry_deep *copy = upload(&whole);
    POKE(ferry_deep_address(copy, &body.out.values), NULL);
    CHECK_FAILS(ferry_deep_download(&in, copy, NULL), FERRY_ERROR_SHAPE, "values");
    ferry_deep_free(copy);
}

struct text {
    long id;
    int n;
    char letters[];
};

FERRY_STRUCT(text_type, struct text) {
    FERRY_VALUES(letters, FERRY_COUNT(n));
}

static void element_of_a_flexible_array(void) {
    struct text *text = make(sizeof *text + 10);
    text->n = 10;
    const ferry_graph whole = ferry_graph_of(text, 1, text_type);
    ferry_deep *copy = upload(&whole);
    memset(text->letters, 'x', 10);
    ferry_graph part = ferry_only_member(whole, text_type, letters[0]);
    CHECK_OK(ferry_deep_download(&part, copy, NULL));
    CHECK(!text->letters[0] && text->letters[9] == 'x');
    part = ferry_only_member(whole, text_type, letters);
    CHECK_OK(ferry_deep_download(&part, copy, NULL));
    CHECK(!text->letters[9]);
    ferry_deep_free(copy);
}

struct stop {
    struct point *place;
    void *next; /* another stop, or at the last, a point */
    int is_last;
};

FERRY_DECLARE_STRUCT(stop_type, struct stop);

static ferry_target next_of(const ferry_site *site) {
    const struct stop *own = site->object;
    return own->is_last ? ferry_target_structs(point_type, 1) : ferry_target_structs(stop_type, 1);
}

FERRY_STRUCT(stop_type, struct stop) {
    FERRY_LINK(place, point_type);
    FERRY_CHOSEN(next, next_of);
    FERRY_CONSTANT(is_last);
}

static void chooser_of_both_types(void) {
    struct point points[3] = {{1, 1}, {1, 1}, {1, 1}};
    struct stop last = {points + 1, points + 2, 1}, first = {points, &last, 0};
    const ferry_graph whole = ferry_graph_of(&first, 1, stop_type);
    ferry_deep *copy = upload(&whole);
    points[0].x = points[1].x = points[2].x = 2;
    ferry_graph part = ferry_only_member(whole, stop_type, place);
    CHECK_FAILS(ferry_deep_download(&part, copy, NULL), FERRY_ERROR_UNSUPPORTED,
                "next of struct stop leads both to");
    struct stop *list[] = {&first, &last};
    part = ferry_only_objects(part, list, 2, stop_type);
    CHECK_OK(ferry_deep_download(&part, copy, NULL));
    CHECK(points[0].x == 1 && points[1].x == 1 && points[2].x == 2);
    ferry_deep_free(copy);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    members(3, false);
    members(3, true);
    members(5000, false);
    parts_of_a_line();
    beside_a_changed_pointer();
    element_of_a_flexible_array();
    chooser_of_both_types();
    free_made();
    return test_finish();
}

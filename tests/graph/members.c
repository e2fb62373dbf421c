/* Each kind of line, and each length rule. */
#include "fixtures.h"

static int *count_up(int count, int first) {
    int *values = MAKE(int, count);
    for (int i = 0; i < count; i++) values[i] = first + i;
    return values;
}

/* ---- Structs and arrays within structs ---- */

struct vector {
    int n;
    int *items;
};

FERRY_STRUCT(vector_type, struct vector) {
    FERRY_VALUES(items, FERRY_COUNT(n));
}

struct packet {
    long n;
    struct vector parts[];
};

FERRY_STRUCT(packet_type, struct packet) {
    FERRY_STRUCTS(parts, vector_type, FERRY_COUNT(n));
}

enum { WIDE = 3000 };

struct holder {
    char mark;
    struct vector one, two[2], *alias;
    int used;
    struct vector *some[4]; /* only `used` of them are set */
    int *grid[2][3];
    struct packet *packet;
    struct vector *wide[WIDE];
};

FERRY_STRUCT(holder_type, struct holder) {
    FERRY_LINK(alias, vector_type);
    FERRY_EMBEDDED(one, vector_type);
    FERRY_STRUCTS(two, vector_type, FERRY_EXTENT(two));
    FERRY_STRUCTS(some, vector_type, FERRY_COUNT(used), ferry_fixed(1));
    FERRY_VALUES(grid, ferry_fixed(2), ferry_fixed(3), FERRY_COUNT(used));
    FERRY_LINK(packet, packet_type);
    FERRY_LINKS(wide, vector_type);
}

static void check_vector(const struct vector *twin, const struct vector *own) {
    CHECK_EQUAL(PEEK(&twin->n), own->n);
    CHECK_TWIN(PEEK(&twin->items), own->items, own->n);
}

static void embedded(void) {
    struct holder *own = MAKE(struct holder, 1);
    own->one = (struct vector){3, count_up(3, 10)};
    own->alias = own->wide[WIDE - 1] = &own->two[1];
    own->used = 2;
    own->packet = make(sizeof(struct packet) + 2 * sizeof(struct vector));
    own->packet->n = 2;
    for (int i = 0; i < 2; i++) {
        own->two[i] = (struct vector){i + 1, count_up(i + 1, 20)};
        own->packet->parts[i] = (struct vector){4, count_up(4, 30 + i)};
        own->some[i] = &own->packet->parts[i];
        for (int j = 0; j < 3; j++) own->grid[i][j] = count_up(2, 10 * i + j);
    }
    own->some[2] = (struct vector *)8;
    const ferry_graph graph = ferry_graph_of(own, 1, holder_type);
    ferry_deep *copy = upload(&graph);

    struct holder *twin = ferry_deep_root(copy, struct holder);
    struct packet *packet = PEEK(&twin->packet);
    check_vector(&twin->one, &own->one);
    CHECK(PEEK(&twin->alias) == &twin->two[1] && PEEK(&twin->wide[WIDE - 1]) == &twin->two[1]);
    CHECK(!PEEK(&twin->wide[0]));
    for (int i = 0; i < 2; i++) {
        check_vector(&twin->two[i], &own->two[i]);
        check_vector(&packet->parts[i], &own->packet->parts[i]);
        CHECK(PEEK(&twin->some[i]) == &packet->parts[i]);
        for (int j = 0; j < 3; j++) CHECK_TWIN(PEEK(&twin->grid[i][j]), own->grid[i][j], 2);
    }
    int *items = own->one.items;
    POKE(&twin->mark, 'x');
    POKE(PEEK(&twin->one.items), -1);
    CHECK_OK(ferry_deep_download(&graph, copy, NULL));
    CHECK(own->mark == 'x' && own->one.items == items && items[0] == -1);

    POKE(&twin->grid[1][2], NULL);
    CHECK_FAILS(ferry_deep_download(&graph, copy, NULL), FERRY_ERROR_SHAPE,
                "own->grid[1][2] was changed on the device");
    CHECK_OK(ferry_deep_refresh(copy, &graph, NULL));
    POKE(&twin->one.n, 2);
    CHECK_FAILS(ferry_deep_download(&graph, copy, NULL), FERRY_ERROR_SHAPE,
                "own->one.n was changed on the device");
    ferry_deep_free(copy);
}

/* ---- Length rules ---- */

struct entry {
    int index;
    const char *word;
};

FERRY_STRUCT(entry_type, struct entry) {
    FERRY_STRING(word);
}

static const int outside_lengths[] = {2, 1};

struct rules {
    int rows, *lengths, inline_lengths[2];
    int **jagged, **short_jagged, **outside;
    char **argv;
    struct entry *entries;
    short *counted;
    float *normals;
    int *empty;
    void *bytes;
};

FERRY_STRUCT(rules_type, struct rules) {
    FERRY_VALUES(lengths, FERRY_COUNT(rows));
    FERRY_VALUES(jagged, FERRY_COUNT(rows), FERRY_LENGTHS(lengths));
    FERRY_VALUES(short_jagged, ferry_fixed(2), FERRY_LENGTHS(inline_lengths));
    FERRY_VALUES(outside, ferry_fixed(2), ferry_lengths(outside_lengths));
    FERRY_VALUES(argv, ferry_until_null(), ferry_until(char, 0));
    FERRY_STRUCTS(entries, entry_type, ferry_until_field(struct entry, index, -1));
    FERRY_VALUES(counted, ferry_head_count(short));
    FERRY_VALUES(normals, FERRY_COUNT(rows));
    FERRY_BYTES(bytes, FERRY_COUNT(rows));
    FERRY_OPTIONAL(normals);
    FERRY_VALUES(empty, ferry_fixed(0));
}

static int **make_rows(int count, const int *lengths) {
    int **rows = MAKE(int *, count);
    for (int i = 0; i < count; i++) rows[i] = lengths[i] ? count_up(lengths[i], 100 * i) : NULL;
    return rows;
}

#define CHECK_GUARDED(pointer, value, message)                                                     \
    (POKE(pointer, value),                                                                         \
     CHECK_FAILS(ferry_deep_download(&graph, copy, NULL), FERRY_ERROR_SHAPE, message),             \
     CHECK_OK(ferry_deep_refresh(copy, &graph, NULL)))

static void length_rules(void) {
    char *argv[] = {"literal", "", NULL}; /* in read-only memory */
    struct entry entries[] = {{4, "four"}, {5, NULL}, {-1, NULL}};
    short counted[] = {3, 7, 8, 9};
    struct rules own = {4, count_up(4, 0), {5, 6}, .argv = argv, entries, counted};
    own.jagged = make_rows(4, own.lengths);
    own.short_jagged = make_rows(2, own.inline_lengths);
    own.outside = make_rows(2, outside_lengths);
    own.bytes = count_up(1, 0x1234567);
    own.empty = (int *)UINTPTR_MAX;
    const ferry_graph graph = ferry_graph_of(&own, 1, rules_type);
    ferry_deep *copy = upload(&graph);

    struct rules *root = ferry_deep_root(copy, struct rules);
    const struct rules twin = PEEK(root);
    CHECK(!PEEK(twin.jagged) && !PEEK(twin.argv + 2) && !twin.normals && !twin.empty);
    for (int i = 1; i < 4; i++) CHECK_TWIN(PEEK(twin.jagged + i), own.jagged[i], i);
    for (int i = 0; i < 2; i++) {
        CHECK_TWIN(PEEK(twin.short_jagged + i), own.short_jagged[i], 5 + i);
        CHECK_TWIN(PEEK(twin.outside + i), own.outside[i], 2 - i);
        CHECK_TWIN(PEEK(twin.argv + i), argv[i], strlen(argv[i]) + 1);
    }
    CHECK_TWIN(PEEK(&twin.entries->word), entries[0].word, 5);
    CHECK(!PEEK(&twin.entries[1].word) && PEEK(&twin.entries[2].index) == -1);
    check_twin(twin.bytes, own.bytes, 4);
    CHECK_TWIN(twin.counted, counted, 4);
    POKE(twin.counted + 3, 1);
    CHECK_OK(ferry_deep_download(&graph, copy, NULL));
    CHECK_EQUAL(counted[3], 1);

    CHECK_GUARDED(twin.lengths + 2, 9, "own.lengths[2] is not the same on the host");
    CHECK_GUARDED(root->inline_lengths + 1, 9, "own.inline_lengths was changed on the device");
    CHECK_GUARDED(twin.counted, 9, "the length of own.counted was changed");
    CHECK_GUARDED(twin.argv + 2, argv[0], "the length of own.argv was changed");
    CHECK_GUARDED(PEEK(twin.argv) + 7, 'x', "the length of own.argv[0] was changed");
    CHECK_GUARDED(&twin.entries[2].index, 0, "the length of own.entries was changed");
    ferry_deep_free(copy);
}

/* Long searches share their results, but each keeps to its own sentinel and its own limit. */
struct texts {
    char *whole, *line, *limited;
};

FERRY_STRUCT(texts_type, struct texts) {
    FERRY_STRING(whole);
    FERRY_VALUES(line, ferry_until(char, '\n'));
    FERRY_VALUES(limited, ferry_at_most(ferry_until(char, 0), 50000));
}

static void long_strings(void) {
    enum { LENGTH = 100000, NEWLINE = 30000 };
    char *text = memset(make(LENGTH + 1), 'a', LENGTH);
    text[NEWLINE] = '\n';
    struct texts own[] = {{NULL, text + 9, NULL},
                          {NULL, text, NULL},
                          {NULL, NULL, text + 60000},
                          {NULL, NULL, text + 50001}};
    const ferry_graph graph = ferry_graph_of(own, 4, texts_type);
    ferry_deep *copy = upload(&graph);
    CHECK_TWIN(ferry_deep_address(copy, text), text, NEWLINE + 1);
    CHECK_TWIN(ferry_deep_address(copy, text + 50001), text + 50001, 50000);
    CHECK(!ferry_deep_address(copy, text + NEWLINE + 2));
    ferry_deep_free(copy);
    own[3].whole = text;
    copy = upload(&graph);
    CHECK_TWIN(ferry_deep_address(copy, text), text, LENGTH + 1);
    ferry_deep_free(copy);
    own[3].limited--;
    CHECK_FAILS(ferry_deep_upload(&copy, &graph, NULL), FERRY_ERROR_ARGUMENT,
                "own[3].limited has no sentinel in its first 50000");
}

/* ---- Two views of one table, with different widths ---- */

struct view {
    int width;
    int **rows;
};

FERRY_STRUCT(view_type, struct view) {
    FERRY_VALUES(rows, ferry_fixed(20), FERRY_COUNT(width));
}

static void views(int wide_one) {
    int **rows = MAKE(int *, 20);
    for (int i = 0; i < 20; i++) rows[i] = count_up(50, i);
    struct view both[2] = {{1, rows}, {1, rows}};
    both[wide_one].width = 50;
    const ferry_graph graph = ferry_graph_of(both, 2, view_type);
    ferry_deep *copy = upload(&graph);
    const struct view *twins = ferry_deep_root(copy, struct view);
    CHECK(PEEK(&twins[0].rows) == PEEK(&twins[1].rows));
    for (int i = 0; i < 20; i++) CHECK_TWIN(PEEK(PEEK(&twins->rows) + i), rows[i], 50);
    CHECK_OK(ferry_deep_download(&graph, copy, NULL));
    ferry_deep_free(copy);
}

/* ---- A tagged union ---- */

/* [cases] */
enum form { CIRCLE, POLYGON, GROUP };

struct figure {
    enum form form;
    union {
        double radius;
        struct {
            int n;
            int *corners;
        } polygon;
        struct figure *pair[2];
    } as;
};

FERRY_STRUCT(figure_type, struct figure) {
    FERRY_CASE(form, POLYGON);
    FERRY_VALUES(as.polygon.corners, FERRY_COUNT(as.polygon.n));
    FERRY_CASE(form, GROUP);
    FERRY_LINKS(as.pair, figure_type);
}
/* [/cases] */

static void tagged_union(void) {
    struct figure circle = {CIRCLE, {.radius = 2}};
    struct figure polygon = {POLYGON, {.polygon = {3, count_up(3, 1)}}};
    struct figure group = {GROUP, {.pair = {&circle, &polygon}}};
    const ferry_graph graph = ferry_graph_of(&group, 1, figure_type);
    ferry_deep *copy = upload(&graph);
    struct figure *root = ferry_deep_root(copy, struct figure);
    struct figure *round = PEEK(&root->as.pair[0]), *angular = PEEK(&root->as.pair[1]);
    CHECK(PEEK(&round->as.radius) == 2);
    CHECK_TWIN(PEEK(&angular->as.polygon.corners), polygon.as.polygon.corners, 3);
    POKE(&round->as.radius, 3);
    CHECK_OK(ferry_deep_download(&graph, copy, NULL));
    CHECK(circle.as.radius == 3 && group.as.pair[0] == &circle);
    CHECK_GUARDED(&round->form, GROUP, "group.as.pair[0]->form is not the same");
    CHECK_GUARDED(&angular->as.polygon.n, 1, "group.as.pair[1]->as.polygon.n was changed");
    CHECK_GUARDED(&root->as.pair[1], round, "group.as.pair[1] was changed");
    ferry_deep_free(copy);
}

/* ---- Alignment, large and none ---- */

struct page {
    _Alignas(1024) int value;
};

struct __attribute__((packed)) tight {
    char mark;
    struct tight *next;
    struct page *page;
};

FERRY_STRUCT(tight_type, struct tight) {
    FERRY_LINK(next, tight_type);
    FERRY_VALUES(page, ferry_fixed(1));
}

/* There are enough for pointers to straddle the pieces that threads work on. */
static void alignment(void) {
    enum { COUNT = 20000 };
    static struct page page = {5};
    struct tight *items = MAKE(struct tight, COUNT);
    for (int i = 0; i < COUNT; i++)
        items[i] = (struct tight){(char)i, &items[(i + 1) % COUNT], &page};
    const ferry_graph graph = ferry_graph_of(items, 1, tight_type);
    ferry_deep *copy = upload(&graph);
    const mirror all = mirror_of(copy);
    struct tight *twins = ferry_deep_root(copy, struct tight);
    struct page *page_twin = ferry_deep_address(copy, &page);
    CHECK((uintptr_t)page_twin % 1024 == 0 && PEEK(&page_twin->value) == 5);
    for (int i = 0; i < COUNT; i++) {
        struct tight *seen = SEEN(&all, twins + i);
        CHECK(seen->mark++ == (char)i && seen->next == twins + (i + 1) % COUNT);
        CHECK(seen->page == page_twin);
    }
    mirror_write_back(&all);
    CHECK_OK(ferry_deep_download(&graph, copy, NULL));
    for (int i = 0; i < COUNT; i++)
        CHECK(items[i].mark == (char)(i + 1) && items[i].next == &items[(i + 1) % COUNT]);
    ferry_deep_free(copy);
}

static void nothing_at_all(void) {
    const ferry_graph graph = ferry_graph_of((struct vector *)NULL, 0, vector_type);
    ferry_deep *copy = upload(&graph);
    CHECK(!ferry_deep_root(copy, struct vector) && !ferry_deep_find(copy, &graph));
    CHECK_OK(ferry_deep_refresh(copy, &graph, NULL));
    CHECK_OK(ferry_deep_download(&graph, copy, NULL));
    CHECK_OK(ferry_deep_check(&graph, NULL));
    CHECK_OK(ferry_deep_free(copy));
    CHECK_OK(ferry_deep_free(NULL));
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    embedded();
    length_rules();
    long_strings();
    views(0);
    views(1);
    tagged_union();
    alignment();
    nothing_at_all();
    free_made();
    return test_finish();
}

/* Pointers that have no line: a download keeps the host's new ones, and loses nothing of a
 * kernel's. */
#include "fixtures.h"

struct note {
    int64_t value;
    int *extra;
};

struct book {
    int n;
    struct note *notes;
    int *extra;
};

FERRY_STRUCT(note_type, struct note) {}

FERRY_STRUCT(book_type, struct book) {
    FERRY_STRUCTS(notes, note_type, FERRY_COUNT(n));
}

FERRY_STRUCT(plain_book_type, struct book) {
    FERRY_VALUES(notes, FERRY_COUNT(n));
}

/* The old block is large enough to be unmapped when it is freed. */
static void replace_pointer(bool starts_null, bool ends_null) {
    int *old = starts_null ? NULL : malloc((size_t)64 << 20);
    struct book own = {1, MAKE(struct note, 1), old};
    const ferry_graph graph = ferry_graph_of(&own, 1, book_type);
    ferry_deep *copy = upload(&graph);
    int *fresh = own.extra = ends_null ? NULL : MAKE(int, 1);
    free(old);
    for (int round = 1; round < 20; round++) {
        POKE(&ferry_deep_address(copy, own.notes)->value, round);
        CHECK_OK(ferry_deep_download(&graph, copy, NULL));
        CHECK(own.extra == fresh && own.notes->value == round);
    }
    ferry_deep_free(copy);
}

static void point_notes(const struct book *own, int *pool, int64_t value) {
    for (int i = 0; i < own->n; i++) own->notes[i] = (struct note){value, i % 3 ? pool + i : NULL};
}

static void check_notes(const struct book *own, const int *pool, int64_t value) {
    for (int i = 0; i < own->n; i++)
        CHECK(own->notes[i].value == value && own->notes[i].extra == (i % 3 ? pool + i : NULL));
}

/* Numbers go back to the device's, and pointers stay, whichever call sent them. */
static void many_pointers(ferry_struct *type) {
    enum { COUNT = 50000 };
    int *pools[3] = {MAKE(int, COUNT), MAKE(int, COUNT), MAKE(int, COUNT)};
    const struct book own = {COUNT, MAKE(struct note, COUNT), NULL};
    ferry_graph graph = ferry_graph_of(&own, 1, book_type);
    graph.type = type;
    /* It starts within a word, and so would every tile of it. */
    const ferry_graph range =
        ferry_only_range(graph, (char *)own.notes + 4, COUNT * sizeof(struct note) - 4);
    const ferry_graph members =
        type == book_type
            ? ferry_only_member(ferry_only_member(graph, note_type, extra), note_type, value)
            : ferry_only_member(graph, plain_book_type, notes);
    const ferry_graph *parts[] = {&graph, &range, &members};
    ferry_deep *copy = upload(&graph);
    for (int sent = 0; sent < 3; sent++)
        for (int received = 0; received < 3; received++) {
            const int64_t value = (int64_t)(3 * sent + received + 1) << 56;
            point_notes(&own, pools[received], value);
            CHECK_OK(ferry_deep_refresh(copy, parts[sent], NULL));
            CHECK(PEEK(&ferry_deep_address(copy, own.notes)[1].extra) == pools[received] + 1);
            point_notes(&own, pools[(received + 1) % 3], 0);
            CHECK_OK(ferry_deep_download(parts[received], copy, NULL));
            check_notes(&own, pools[(received + 1) % 3], value);
        }
    ferry_deep_free(copy);
}

/* A kernel that sorts structs moves their pointers, and may move them back. Two views overlap. */
static void moved_by_kernel(void) {
    int *pool = MAKE(int, 2);
    struct note notes[] = {{0, pool}, {1, pool + 1}};
    const struct book books[] = {{2, notes, NULL}, {1, notes, NULL}};
    const ferry_graph graph = ferry_graph_of(books, 2, plain_book_type);
    ferry_deep *copy = upload(&graph);
    struct note *twins = ferry_deep_address(copy, notes);
    for (int round = 1; round <= 4; round++) {
        const struct note first = PEEK(twins), second = PEEK(twins + 1);
        POKE(twins, second);
        POKE(twins + 1, first);
        CHECK_OK(ferry_deep_download(&graph, copy, NULL));
        for (int i = 0; i < 2; i++)
            CHECK(notes[i].value == (i + round) % 2 && notes[i].extra == pool + notes[i].value);
    }
    ferry_deep_free(copy);
}

static void numbers_like_addresses(void) {
    enum { COUNT = 100 };
    struct note *notes = MAKE(struct note, COUNT);
    for (int i = 0; i < COUNT; i++) notes[i].value = i == 0 || i == 50 ? (intptr_t)notes : i;
    const ferry_graph many = ferry_graph_of(notes, COUNT, note_type);
    ferry_deep *copy = upload(&many);
    notes[0].value = notes[50].value = 0;
    CHECK_OK(ferry_deep_download(&many, copy, NULL));
    CHECK(notes[0].value == (intptr_t)notes && notes[50].value == (intptr_t)notes);
    ferry_deep_free(copy);

    const ferry_graph one = ferry_graph_of(notes, 1, note_type);
    copy = upload(&one);
    POKE(&ferry_deep_root(copy, struct note)->value, notes->value + 1);
    CHECK_OK(ferry_deep_download(&one, copy, NULL));
    CHECK(notes->value == (intptr_t)notes + 1);
    ferry_deep_free(copy);
}

/* It spans many tiles. */
struct large {
    int *before;
    double values[10000];
    int *after;
};

FERRY_STRUCT(large_type, struct large) {}

static void large_structs(void) {
    int *pool = MAKE(int, 2);
    struct large *own = MAKE(struct large, 3);
    for (int i = 0; i < 3; i++) own[i].before = own[i].after = pool;
    const ferry_graph graph = ferry_graph_of(own, 3, large_type);
    ferry_deep *copy = upload(&graph);
    for (int i = 0; i < 3; i++) own[i].before = own[i].after = pool + 1, own[i].values[9999] = 1;
    CHECK_OK(ferry_deep_download(&graph, copy, NULL));
    for (int i = 0; i < 3; i++)
        CHECK(own[i].before == pool + 1 && own[i].after == pool + 1 && own[i].values[9999] == 0);
    ferry_deep_free(copy);
}

/* ---- ferry_deep_check, on memory that held pointers before ---- */

struct gappy {
    int n; /* a count, and padding */
    char *text;
    int unused; /* never set, and padding */
    int *forgotten;
    char rest[];
};

FERRY_STRUCT(gappy_type, struct gappy) {
    FERRY_VALUES(text, FERRY_COUNT(n));
    FERRY_OPTIONAL(text);
}

static void stale_padding(void) {
    void **words = MAKE(void *, 4);
    for (int i = 0; i < 4; i++) words[i] = words;
    struct gappy *own = (struct gappy *)words;
    memset(&own->text, 0, sizeof own->text);
    const ferry_graph graph = ferry_graph_of(own, 1, gappy_type);
#if __GNUC__ < 12 || defined(__clang__)
    words[2] = NULL; /* other compilers cannot say where padding is */
#endif
    CHECK_FAILS(ferry_deep_check(&graph, NULL), FERRY_ERROR_ARGUMENT, "address at offset 24");
    words[3] = NULL;
    CHECK_OK(ferry_deep_check(&graph, NULL));
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    replace_pointer(false, false);
    replace_pointer(false, true);
    replace_pointer(true, false);
    many_pointers(book_type);
    many_pointers(plain_book_type);
    moved_by_kernel();
    numbers_like_addresses();
    large_structs();
    stale_padding();
    free_made();
    return test_finish();
}

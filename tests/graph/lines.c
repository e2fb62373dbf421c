/* What lines share with an array's axes: qualified pointers, lower bounds, follow functions, and
 * one set of checks. */
#include "fixtures.h"

struct qualified {
    int n;
    int *restrict a, *volatile b, *const c, *_Atomic d;
};

FERRY_STRUCT(qualified_type, struct qualified) {
    FERRY_VALUES(a, FERRY_COUNT(n));
    FERRY_VALUES(b, FERRY_COUNT(n));
    FERRY_VALUES(c, FERRY_COUNT(n));
    FERRY_VALUES(d, FERRY_COUNT(n));
}

static void qualified_pointers(void) {
    int values[] = {1, 2, 3, 4, 5, 6, 7, 8};
    const struct qualified own = {2, values, values + 2, values + 4, values + 6};
    const ferry_graph graph = ferry_graph_of(&own, 1, qualified_type);
    ferry_deep *copy = upload(&graph);
    const struct qualified *twin = peek(ferry_deep_root(copy, struct qualified), sizeof own);
    const int *rows[] = {twin->a, twin->b, twin->c, twin->d};
    for (size_t i = 0; i < 4; i++) CHECK_TWIN(rows[i], values + 2 * i, 2);
    ferry_deep_free(copy);
}

/* ---- Lower bounds ---- */

/* [lower] */
struct table {
    int n;
    double *values; /* values[-1] to values[n + 1] */
};

FERRY_STRUCT(table_type, struct table) {
    FERRY_VALUES(values, ferry_from(-1, ferry_scaled(FERRY_COUNT(n), 1, 3)));
}
/* [/lower] */

static void interpolation_tables(void) {
    enum { COUNT = 5 };
    struct table tables[COUNT + 1] = {[COUNT] = {-3, NULL}};
    for (int i = 0; i < COUNT; i++) {
        tables[i] = (struct table){i, MAKE(double, i + 3) + 1};
        for (int j = -1; j <= i + 1; j++) tables[i].values[j] = 10 * i + j;
    }
    const ferry_graph graph = ferry_graph_of(tables, COUNT + 1, table_type);
    ferry_deep *copy = upload(&graph);
    struct table *twins = ferry_deep_root(copy, struct table);
    for (int i = 0; i < COUNT; i++) {
        double *values = PEEK(&twins[i].values);
        for (int j = -1; j <= i + 1; j++) CHECK(PEEK(values + j) == 10 * i + j);
        POKE(values - 1, -i);
    }
    CHECK(!PEEK(&twins[COUNT].values));
    CHECK_OK(ferry_deep_download(&graph, copy, NULL));
    for (int i = 0; i < COUNT; i++) CHECK(tables[i].values[-1] == -i);

    POKE(&twins[2].values, PEEK(&twins[2].values) - 1);
    CHECK_FAILS(ferry_deep_download(&graph, copy, NULL), FERRY_ERROR_SHAPE,
                "tables[2].values was changed");
    tables[1].values = NULL;
    CHECK_FAILS(ferry_deep_refresh(copy, &graph, NULL), FERRY_ERROR_SHAPE, "tables[1].values");
    ferry_deep_free(copy);
}

/* Its pointers lie far outside their rows, where the host has other objects or nothing. */
enum { FIRST_ROW = 1000, FIRST_COLUMN = 300, ROWS = 20 };

struct triangle {
    int **rows, *tail, *tail_end;
    char **words;
};

static int64_t row_length(int axis, const int64_t *index, const void *entry, void *user) {
    (void)axis, (void)entry, (void)user;
    return index[0] - FIRST_ROW;
}

FERRY_STRUCT(triangle_type, struct triangle) {
    FERRY_VALUES(rows, ferry_from(FIRST_ROW, ferry_fixed(ROWS)),
                 ferry_from(FIRST_COLUMN, ferry_length_callback(row_length, NULL)));
    FERRY_VALUES(tail, ferry_from(FIRST_COLUMN, FERRY_END(tail_end)));
    FERRY_VALUES(words, ferry_from(1, ferry_until_null()), ferry_until(char, 0));
}

#define SHIFTED(pointer, count)                                                                    \
    ((__typeof__(&*(pointer)))((uintptr_t)(pointer) + (uintptr_t)(count) * sizeof *(pointer)))

static void far_bounds(void) {
    int **rows = MAKE(int *, ROWS), *tail = MAKE(int, 3);
    char *words[] = {"one", NULL};
    for (int i = 0; i < ROWS; i++) {
        int *row = MAKE(int, i + 1);
        for (int j = 0; j < i; j++) row[j] = 100 * i + j;
        rows[i] = SHIFTED(row, -FIRST_COLUMN);
    }
    tail[2] = 6;
    const struct triangle own = {SHIFTED(rows, -FIRST_ROW), SHIFTED(tail, -FIRST_COLUMN), tail + 3,
                                 SHIFTED(words, -1)};
    const ferry_graph graph = ferry_graph_of(&own, 1, triangle_type);
    ferry_deep *copy = upload(&graph);
    const struct triangle twin = PEEK(ferry_deep_root(copy, struct triangle));
    for (int i = 0; i < ROWS; i++) {
        const int *row = PEEK(SHIFTED(twin.rows, FIRST_ROW + i));
        for (int j = 0; j < i; j++) CHECK_EQUAL(PEEK(SHIFTED(row, FIRST_COLUMN + j)), 100 * i + j);
    }
    CHECK(twin.tail_end == SHIFTED(twin.tail, FIRST_COLUMN + 3) && PEEK(twin.tail_end - 1) == 6);
    CHECK_TWIN(PEEK(SHIFTED(twin.words, 1)), words[0], 4);
    CHECK(!PEEK(SHIFTED(twin.words, 2)));
    CHECK_OK(ferry_deep_download(&graph, copy, NULL));
    ferry_deep_free(copy);

    rows[7] = NULL;
    CHECK_FAILS(ferry_deep_upload(&copy, &graph, NULL), FERRY_ERROR_ARGUMENT,
                "own.rows[1007] is NULL but its length is 7");
}

/* ---- A follow function ---- */

/* [follow] */
struct tagged {
    long value;
    struct tagged *next; /* the host keeps a flag in its lowest bit */
};

static const void *without_flag(const void *entry, void *user) {
    (void)user;
    return (const void *)((uintptr_t)((const struct tagged *)entry)->next & ~(uintptr_t)1);
}

FERRY_STRUCT(tagged_type, struct tagged) {
    FERRY_LINK(next, tagged_type)->data.axes[0].follow = without_flag;
}
/* [/follow] */

static void tagged_pointers(void) {
    enum { COUNT = 3000 };
    struct tagged *list = MAKE(struct tagged, COUNT);
    for (int i = 0; i < COUNT; i++)
        list[i] = (struct tagged){
            i, (struct tagged *)((i + 1 < COUNT ? (uintptr_t)&list[i + 1] : 0) | 1)};
    const ferry_graph graph = ferry_graph_of(list, 1, tagged_type);
    ferry_deep *copy = upload(&graph);
    const mirror all = mirror_of(copy);
    long count = 0;
    for (struct tagged *at = ferry_deep_root(copy, struct tagged); at; at = at->next) {
        at = SEEN(&all, at);
        CHECK_EQUAL(at->value++, count++);
    }
    CHECK_EQUAL(count, COUNT);
    mirror_write_back(&all);
    CHECK_OK(ferry_deep_download(&graph, copy, NULL));
    for (int i = 0; i < COUNT; i++) CHECK(list[i].value == i + 1 && (uintptr_t)list[i].next & 1);
    ferry_deep_free(copy);
}

/* An inner table of numbers, which the graph's user turns into rows. */
struct handles {
    float **rows;
};

static const void *row_by_number(const void *entry, void *user) {
    return (const float *)user + 2 * *(const uintptr_t *)entry;
}

FERRY_STRUCT(handles_type, struct handles) {
    FERRY_VALUES(rows, ferry_fixed(2), ferry_fixed(2))->data.axes[1].follow = row_by_number;
}

static void handles(void) {
    float pool[] = {1, 2, 3, 4};
    uintptr_t numbers[] = {1, 0};
    const struct handles own = {(float **)numbers};
    ferry_graph graph = ferry_graph_of(&own, 1, handles_type);
    graph.user = pool;
    ferry_deep *copy = upload(&graph);
    float **rows = PEEK(&ferry_deep_root(copy, struct handles)->rows);
    CHECK_TWIN(PEEK(rows), pool + 2, 2);
    POKE(PEEK(rows + 1), 9);
    CHECK_OK(ferry_deep_download(&graph, copy, NULL));
    CHECK(pool[0] == 9 && numbers[0] == 1 && numbers[1] == 0);
    ferry_deep_free(copy);
}

/* ---- Lines that were changed for the worse ---- */

static int mistake;

FERRY_STRUCT(spoiled_type, struct table) {
    ferry_line *line = FERRY_VALUES(values, FERRY_COUNT(n));
    ferry_axis *axis = &line->data.axes[1];
    switch (mistake) {
    case 0: axis->lower = INT64_MAX; break;
    case 1: axis->follow = without_flag; break;
    case 2: axis->length = ferry_length_callback(NULL, NULL); break;
    case 3: line->data.rank = 99; break;
    case 4: line->data.rank = 1, line->data.axes[0].indirect = 0; break;
    case 5: axis->step_bytes = 16; break;
    case 6: axis->length = ferry_fixed(1), axis->skip = 1; break;
    case 7: line->data.axes[0].offset_bytes = 12; break;
    case 8: axis->length = ferry_head_count(int64_t), axis->lower = 1; break;
    case 9: line->bytes = 9; break;
    case 10: line->member = NULL; break;
    case 11: line->type = cell_type; break;
    default: line->role = (ferry_line_role)99;
    }
}

static void spoiled_lines(void) {
    static const char *const messages[] = {
        "in the line for values of struct table, axis 1 has a step, lower bound or offset that",
        "axis 1 has a follow function but is not indirect",
        "axes[1].length has a NULL function",
        "the rank is 99",
        "the member values of struct table needs the struct as axis 0, and an axis after it",
        "has elements that are not adjacent",
        "skips entries",
        "has an offset outside its entry",
        "has both a head count and a lower bound",
        "lies outside the struct",
        "must name itself, its struct and each member",
        "the elements of values in struct table are not the size of struct cell",
        "has a line with an unknown role"};
    const struct table own = {0};
    const ferry_graph graph = ferry_graph_of(&own, 1, spoiled_type);
    ferry_deep *copy;
    for (mistake = 0; mistake < (int)(sizeof messages / sizeof *messages); mistake++)
        CHECK_FAILS(ferry_deep_upload(&copy, &graph, NULL), FERRY_ERROR_ARGUMENT,
                    messages[mistake]);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    qualified_pointers();
    interpolation_tables();
    far_bounds();
    tagged_pointers();
    handles();
    spoiled_lines();
    free_made();
    return test_finish();
}

/* Calls that succeed, against rows that every rank can work out for itself. */
#include "ranks.h"

#include <ferry/ops.h>

/* The ranges follow each other, and each boundary is within half a row of an equal share. */
static void check_balance(const ferry_array *part, ferry_mpi_range range, row_rule rule,
                          int64_t count) {
    ferry_mpi_range counted;
    CHECK_OK(ferry_mpi_range_of(&counted, part, team));
    CHECK(counted.first_row == range.first_row && counted.rows == range.rows);
    CHECK(counted.all_rows == count && range.all_rows == count);
    int64_t before = 0, total = 0;
    for (int64_t row = 0; row < count; row++) {
        total += rule_length(rule, row);
        if (row < range.first_row) before = total;
    }
    const int longest = rule.giant_length ? rule.giant_length : rule.longest;
    CHECK(llabs(before - total * rank / ranks) <= longest / 2 + 1);
    if (!total) CHECK(llabs(range.rows - count / ranks) <= 1);
}

static void check_round_trip(row_rule rule, int64_t count, int root, ferry_options options) {
    test_rows rows = rows_on(root, rule, count);
    const ferry_host host = rows_host(&rows), *own = rank == root ? &host : NULL;
    options.context = usual.context;
    ferry_array *part;
    ferry_mpi_range range;
    CHECK_OK(ferry_mpi_scatter(&part, &range, own, root, team, &options));
    check_balance(part, range, rule, count);
    CHECK_EQUAL(ferry_info_of(part).layout, options.layout);
    CHECK(options.layout == FERRY_INTERLEAVED || ferry_info_of(part).depth == 2);
    array_check_rows(part, rule, range.first_row, 1, NULL);
    CHECK_OK(ferry_scale(part, part, 3, NULL));
    CHECK_OK(ferry_mpi_gather(own, part, root, team, &usual));
    rows_check(&rows, 0, rows.count, 3);
    CHECK_OK(ferry_free(part));
    rows_free(&rows);
}

static void test_round_trips(void) {
    const ferry_options packed = {0};
    const row_rule usual_rows = {.longest = 600};
    for (int root = 0; root < ranks; root++) check_round_trip(usual_rows, 500, root, packed);
    /* More chunks than there are buffers, and one row that spans several. */
    check_round_trip((row_rule){20000, 77, 700000}, 240, 0, packed);
    check_round_trip((row_rule){.longest = 2}, 20000, ranks - 1, packed);
    check_round_trip((row_rule){0}, 1001, 0, packed);
    for (int count = 0; count <= 3; count++) check_round_trip(usual_rows, count, 0, packed);
    check_round_trip((row_rule){5, 0, 100000}, 50, 0, packed);
    check_round_trip(usual_rows, 500, 0, (ferry_options){.layout = FERRY_INTERLEAVED});
    check_round_trip(usual_rows, 1500, 0,
                     (ferry_options){.layout = FERRY_PADDED, .type = FERRY_FLOAT64});
}

/* A chunk ends inside one of these, and padding makes the device place each piece. */
static void test_odd_structs(void) {
    enum { ROWS = 12, COLUMNS = 9001 };
    typedef struct triple {
        int x, y, z;
    } triple;
    const int64_t count = rank ? 0 : ROWS * COLUMNS;
    triple *block = calloc((size_t)count + 1, sizeof *block);
    CHECK(block != NULL);
    for (int i = 0; i < count; i++) block[i] = (triple){i, -i, 7 * i};
    const ferry_host host = ferry_dense2(block, ROWS, COLUMNS);
    const ferry_options pitched = {.context = usual.context, .row_alignment = 256};
    ferry_array *whole = NULL, *part;
    if (!rank) CHECK_OK(ferry_upload(&whole, &host, &pitched));
    CHECK_OK(ferry_mpi_broadcast(&whole, 0, team, &pitched));
    ferry_row last;
    CHECK_OK(ferry_row_of(&last, whole, 1, (int64_t[]){ROWS - 1}));
    triple found;
    test_read_device(&found, (triple *)last.address + COLUMNS - 1, sizeof found);
    CHECK(found.x == ROWS * COLUMNS - 1 && found.y == -found.x && found.z == 7 * found.x);

    CHECK_OK(ferry_mpi_scatter(&part, NULL, &host, 0, team, &pitched));
    CHECK(!ferry_shape_of(part).axes[1].offsets);
    memset(block, 0, (size_t)count * sizeof *block);
    CHECK_OK(ferry_mpi_gather(&host, part, 0, team, &usual));
    for (int i = 0; i < count; i++)
        CHECK(block[i].x == i && block[i].y == -i && block[i].z == 7 * i);
    CHECK_OK(ferry_free(whole));
    CHECK_OK(ferry_free(part));
    free(block);
}

static void test_three_levels(void) {
    char *first[] = {"to", "", "ferry"}, *second[] = {"is"}, *fourth[] = {"to", "carry", "across"};
    char **lines[] = {first, second, NULL, fourth};
    const int counts[] = {3, 1, 0, 3};
    ferry_host host = ferry_nested(lines, ferry_fixed(4), ferry_lengths(counts),
                                   ferry_keep_end(ferry_until(char, 0)));
    ferry_array *part, *copy;
    ferry_mpi_range range;
    CHECK_OK(ferry_mpi_scatter(&part, &range, &host, 0, team, &usual));
    CHECK(ferry_info_of(part).text && ferry_info_of(part).depth == 3);
    CHECK_OK(ferry_download_new(&copy, part, NULL));
    for (int64_t i = 0; i < range.rows; i++) {
        CHECK_EQUAL(ferry_length(ferry_shape_of(copy), i), counts[range.first_row + i]);
        for (int j = 0; j < counts[range.first_row + i]; j++)
            CHECK(!strcmp(ferry_pointer(copy, char, 3)[i][j], lines[range.first_row + i][j]));
    }
    CHECK_OK(ferry_free(copy));
    CHECK_OK(ferry_free(part));
}

/* The kernel changes every byte, but the root's strings keep their ends. */
static void test_terminators(void) {
    char text[][8] = {"to", "", "carry", "across"}, *words[] = {text[0], text[1], text[2], text[3]};
    const ferry_host host = ferry_strings(words, 4);
    ferry_array *part, *ones;
    CHECK_OK(ferry_mpi_scatter(&part, NULL, &host, 0, team, &usual));
    CHECK_OK(ferry_create_like(&ones, part, &(ferry_options){.fill = 1}));
    CHECK_OK(ferry_add(part, part, ones, NULL));
    CHECK_OK(ferry_mpi_gather(&host, part, 0, team, &usual));
    const char expected[][8] = {"up", "", "dbssz", "bdsptt"};
    CHECK(rank || memcmp(text, expected, sizeof text) == 0);
    CHECK_OK(ferry_free(ones));
    CHECK_OK(ferry_free(part));
}

static void check_broadcast(row_rule rule, int64_t count, int root) {
    test_rows rows = rows_on(root, rule, count);
    const ferry_host host = rows_host(&rows);
    ferry_array *array = NULL;
    if (rank == root) {
        CHECK_OK(ferry_upload(&array, &host, &usual));
        CHECK_OK(ferry_scale(array, array, 3, NULL));
    }
    const ferry_array *before = array;
    CHECK_OK(ferry_mpi_broadcast(&array, root, team, &usual));
    CHECK(rank != root || array == before);
    CHECK_EQUAL(ferry_info_of(array).rows, count);
    array_check_rows(array, rule, 0, 3, NULL);
    CHECK_OK(ferry_free(array));
    rows_free(&rows);
}

/* Rank r holds the rows from cuts[r] to cuts[r + 1], and the last rank the rest. */
static void check_rebalance(row_rule rule, int64_t count, const int64_t cuts[4]) {
    const int64_t first = cuts[rank], end = rank == ranks - 1 ? count : cuts[rank + 1];
    test_rows own = rows_make(rule, first, end - first), all = rows_on(0, rule, count);
    const ferry_host own_host = rows_host(&own), all_host = rows_host(&all);
    ferry_array *part, *balanced;
    CHECK_OK(ferry_upload(&part, &own_host,
                          &(ferry_options){.context = usual.context, .type = FERRY_FLOAT32}));
    ferry_mpi_range range;
    CHECK_OK(ferry_mpi_range_of(&range, part, team));
    CHECK(range.first_row == first && range.rows == end - first && range.all_rows == count);

    CHECK_OK(ferry_scale(part, part, 3, NULL));
    CHECK_OK(ferry_mpi_rebalance(&balanced, &range, part, team, &usual));
    check_balance(balanced, range, rule, count);
    CHECK_EQUAL(ferry_info_of(balanced).element.type, FERRY_FLOAT32);
    array_check_rows(balanced, rule, range.first_row, 3, NULL);
    CHECK_OK(ferry_mpi_gather(&all_host, balanced, 0, team, &usual));
    rows_check(&all, 0, all.count, 3);
    CHECK_OK(ferry_free(balanced));
    CHECK_OK(ferry_free(part));
    rows_free(&own);
    rows_free(&all);
}

/* Rectangles of different widths make jagged rows. */
static void test_unlike_rectangles(void) {
    int block[4 * 8];
    for (int at = 0; at < 4 * 8; at++) block[at] = rank;
    const ferry_host host = ferry_dense2(block, rank ? 4 : 1, rank + 1);
    ferry_array *part, *balanced, *copy;
    ferry_mpi_range range;
    CHECK_OK(ferry_upload(&part, &host, &usual));
    CHECK_OK(ferry_mpi_rebalance(&balanced, &range, part, team, &usual));
    CHECK_OK(ferry_download_new(&copy, balanced, NULL));
    for (int64_t i = 0; i < range.rows; i++) {
        const int64_t owner = (range.first_row + i + 3) / 4;
        CHECK_EQUAL(ferry_length(ferry_shape_of(copy), i), owner + 1);
        CHECK_EQUAL(ferry_pointer(copy, int, 2)[i][owner], owner);
    }
    CHECK_OK(ferry_free(copy));
    CHECK_OK(ferry_free(balanced));
    CHECK_OK(ferry_free(part));
}

struct link {
    struct link *next;
    int count;
    int *values;
};

FERRY_STRUCT(link_type, struct link) {
    FERRY_LINK(next, link_type);
    FERRY_VALUES(values, FERRY_COUNT(count));
}

/* A ring of structs, over several chunks, walked through the device's own pointers. */
static void test_deep_broadcast(void) {
    enum { LINKS = 20 };
    const int root = ranks - 1;
    const row_rule rule = {50, 7, 600000};
    test_rows rows = rows_on(root, rule, LINKS);
    struct link ring[LINKS];
    ferry_deep *copy = NULL;
    if (rank == root) {
        for (int i = 0; i < LINKS; i++)
            ring[i] = (struct link){&ring[(i + 1) % LINKS], rows.lengths[i], rows.data[i]};
        const ferry_graph graph = ferry_graph_of(ring, 1, link_type);
        CHECK_OK(ferry_deep_upload(&copy, &graph, &usual));
    }
    CHECK_OK(ferry_mpi_broadcast_deep(&copy, root, team, &usual));
    struct link *start = ferry_deep_root(copy, struct link), at = {.next = start};
    for (int i = 0; i < LINKS; i++) {
        test_read_device(&at, at.next, sizeof at);
        CHECK_EQUAL(at.count, rule_length(rule, i));
        for (int j = at.count - 1, value; j >= 0; j -= 1 + at.count / 8) {
            test_read_device(&value, at.values + j, sizeof value);
            CHECK_EQUAL(value, rule_value(i, j));
        }
    }
    CHECK(at.next == start);
    CHECK_OK(ferry_deep_free(copy));
    rows_free(&rows);
}

void test_values(void) {
    test_round_trips();
    test_odd_structs();
    test_three_levels();
    test_terminators();
    check_broadcast((row_rule){.longest = 10000}, 270, 0);
    check_broadcast((row_rule){.longest = 10}, 7, ranks - 1);
    check_broadcast((row_rule){0}, 0, 0);
    const row_rule rule = {.longest = 4000};
    check_rebalance(rule, 500, (int64_t[]){0, 1, 1, 20});
    check_rebalance(rule, 300, (int64_t[]){0, 300, 300, 300});
    check_rebalance(rule, 300, (int64_t[]){0, 0, 290, 295});
    check_rebalance(rule, 2, (int64_t[]){0, 0, 0, 0});
    test_unlike_rectangles();
    test_deep_broadcast();
}

/* Each part is over 2 GiB as it travels. The host's rows overlap, and the devices keep the values
 * narrow, so that it takes little memory. */
void test_huge_parts(void) {
    enum { LENGTH = 1 << 20, ROWS_EACH = 257, PERIOD = 101 };
    const int count = ROWS_EACH * ranks;
    int64_t *values = malloc((LENGTH + (size_t)count) * sizeof *values);
    int64_t **rows = malloc((size_t)count * sizeof *rows);
    CHECK(values && rows);
    for (int at = 0; at < LENGTH + count; at++) values[at] = at % PERIOD;
    for (int i = 0; i < count; i++) rows[i] = values + i;
    const ferry_host host = ferry_rows2(rows, count, LENGTH);
    ferry_array *part;
    ferry_mpi_range range;
    CHECK_OK(ferry_mpi_scatter(&part, &range, &host, 0, team,
                               &(ferry_options){.context = usual.context, .type = FERRY_INT8}));
    CHECK_EQUAL(range.rows, ROWS_EACH);
    for (int64_t at = 0; at < (int64_t)ROWS_EACH * LENGTH; at += LENGTH / 3 + 1) {
        int8_t value;
        test_read_device(&value, (int8_t *)ferry_values(part) + at, 1);
        CHECK_EQUAL(value, (range.first_row + at / LENGTH + at % LENGTH) % PERIOD);
    }
    memset(values, 0xff, (LENGTH + (size_t)count) * sizeof *values);
    CHECK_OK(ferry_mpi_gather(&host, part, 0, team, &usual));
    for (int at = 0; !rank && at < LENGTH + count - 1; at++) CHECK_EQUAL(values[at], at % PERIOD);
    CHECK_OK(ferry_free(part));
    free(rows);
    free(values);
}

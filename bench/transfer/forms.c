/* Other host forms, each at about 256 MB. */
#include "race.h"

#include <stdlib.h>

static void time_form(const char *name, const sample *rows, ferry_host host) {
    race settings = FORM;
    settings.rows = rows;
    settings.host = host;
    if (bench_case("form: %s", name)) race_run(settings);
}

static int64_t look_up_length(int axis, const int64_t *index, const void *entry, void *lengths) {
    (void)axis, (void)entry;
    return ((const int *)lengths)[index[0]];
}

/* Pointer tables of 2 to 8 entries over the rows, `depth` levels in all. */
static void time_nested(const char *name, const sample *rows, int depth) {
    void *tables[FERRY_MAX_RANK] = {0};
    int *counts[FERRY_MAX_RANK] = {0};
    ferry_host host = sample_host(rows);
    host.rank = depth;
    host.axes[depth - 1] = host.axes[1];
    void **below = (void **)rows->data;
    int64_t entries = rows->rows;
    for (int axis = depth - 2; axis > 0; axis--) {
        void **table = tables[axis] = malloc((size_t)entries * sizeof *table);
        counts[axis] = malloc((size_t)entries * sizeof **counts);
        BENCH_CHECK(table && counts[axis]);
        int64_t groups = 0;
        for (int64_t at = 0; at < entries; at += counts[axis][groups++]) {
            const int64_t wanted = 2 + (int64_t)(bench_hash((uint64_t)at) % 7);
            table[groups] = below + at;
            counts[axis][groups] = (int)(wanted < entries - at ? wanted : entries - at);
        }
        host.axes[axis] = (ferry_axis){.length = ferry_lengths(counts[axis]), .indirect = 1};
        below = table;
        entries = groups;
    }
    host.root = below;
    host.axes[0].length = ferry_fixed(entries);
    time_form(name, rows, host);
    for (int axis = 0; axis < depth; axis++) {
        free(tables[axis]);
        free(counts[axis]);
    }
}

static void time_pointer_forms(void) {
    typedef struct held {
        size_t count;
        int *begin, *end;
    } held;
    sample rows = sample_make((recipe){.bytes = LARGE_BYTES, .shortest = 58, .longest = 1211});
    held *structs = malloc((size_t)rows.rows * sizeof *structs);
    BENCH_CHECK(structs != NULL);
    for (int64_t i = 0; i < rows.rows; i++) {
        int *row = (int *)rows.data[i];
        structs[i] = (held){(size_t)rows.lengths[i], row, row + rows.lengths[i]};
    }
    time_form("rows in structs", &rows, ferry_struct_rows(structs, rows.rows, begin, count));
    time_form("begin and end pointers", &rows, ferry_spans(structs, rows.rows, begin, end));
    time_form("lengths by callback", &rows,
              ferry_rows((int **)rows.data, rows.rows,
                         ferry_length_callback(look_up_length, rows.lengths)));
    time_nested("three levels", &rows, 3);
    time_nested("five levels", &rows, 5);

    /* The same rows again: their first element becomes the count of the rest. */
    for (int64_t i = 0; i < rows.rows; i++) {
        *(int *)rows.data[i] = --rows.lengths[i];
        rows.data[i] += sizeof(int);
        rows.offsets[i + 1] = rows.offsets[i] + rows.lengths[i];
    }
    rows.count = rows.offsets[rows.rows];
    rows.bytes = rows.count * (int64_t)sizeof(int);
    ferry_host counted = ferry_struct_rows(structs, rows.rows, begin, count);
    counted.axes[1].length = ferry_head_count(int);
    time_form("count at the head", &rows, counted);
    for (int64_t i = 0; i < rows.rows; i++) rows.data[i] -= sizeof(int);
    free(structs);
    sample_free(&rows);
}

static void time_block_forms(void) {
    sample rows = sample_make(
        (recipe){.bytes = LARGE_BYTES, .shortest = 58, .longest = 1211, .storage = ONE_BLOCK});
    time_form("values and offsets", &rows, ferry_csr((int *)rows.block, rows.rows, rows.offsets));
    sample_free(&rows);

    enum { WIDTH = 1920, GAP = 128 };
    rows = sample_make((recipe){.bytes = LARGE_BYTES,
                                .shortest = WIDTH,
                                .longest = WIDTH,
                                .storage = ONE_BLOCK,
                                .spare_bytes = GAP * sizeof(int)});
    const int64_t step = (WIDTH + GAP) * sizeof(int);
    time_form("strided image", &rows, ferry_strided((int *)rows.block, rows.rows, WIDTH, step));
    for (int64_t i = 0; i < rows.rows; i++) rows.data[i] = rows.block + (rows.rows - 1 - i) * step;
    time_form("flipped image", &rows, ferry_strided((int *)rows.data[0], rows.rows, WIDTH, -step));
    sample_free(&rows);
}

typedef struct node {
    int64_t index, value;
} node;

static void wipe_values(const sample *nodes) {
#pragma omp parallel for
    for (int64_t i = 0; i < nodes->rows; i++)
        for (int j = 0; j < nodes->lengths[i]; j++) ((node *)nodes->data[i])[j].value = 0;
}

static void time_field(void) {
    if (!bench_case("form: one field of 16-byte structs")) return;
    sample values =
        sample_make((recipe){.bytes = LARGE_BYTES, .shortest = 58, .longest = 1211, .size = 8});
    sample nodes = sample_make(
        (recipe){.rows = values.rows, .shortest = 58, .longest = 1211, .size = sizeof(node)});
#pragma omp parallel for
    for (int64_t i = 0; i < nodes.rows; i++)
        for (int j = 0; j < nodes.lengths[i]; j++)
            ((node *)nodes.data[i])[j].value = ((int64_t *)values.data[i])[j];
    race settings = FORM;
    settings.rows = &values;
    settings.host =
        ferry_field(ferry_jagged((node **)nodes.data, nodes.rows, nodes.lengths), node, value);
    settings.stored = &nodes;
    settings.wipe = wipe_values;
    race_run(settings);
    sample_free(&nodes);
    sample_free(&values);
}

/* Reads some elements of a packed array, and finds each on the host by its steps. */
static void check_steps(const race *self, const ferry_array *array) {
    const ferry_host *host = &self->host;
    for (uint64_t trial = 0; trial < 200; trial++) {
        const int64_t ordinal = (int64_t)(bench_hash(trial) % (uint64_t)self->rows->count);
        const char *expected = host->root;
        for (int64_t axis = host->rank - 1, rest = ordinal; axis >= 0;
             rest /= host->axes[axis--].length.count)
            expected += rest % host->axes[axis].length.count * host->axes[axis].step_bytes;
        int found;
        bare_copy(&found, (int *)ferry_values(array) + ordinal, sizeof found);
        BENCH_CHECK(found == *(const int *)expected);
    }
}

static void time_permuted(void) {
    enum { SIDE = 4608, PLANES = 3 };
    if (!bench_case("form: Fortran order, %d by %d by 3 by 1", SIDE, SIDE)) return;
    sample rows = sample_make((recipe){
        .rows = (int64_t)SIDE * PLANES, .shortest = SIDE, .longest = SIDE, .storage = ONE_BLOCK});
    const int64_t extents[] = {SIDE, SIDE, PLANES, 1}, line = SIDE * sizeof(int);
    const int64_t steps[] = {sizeof(int), line, line * SIDE, line * SIDE * PLANES};
    race settings = FORM;
    settings.rows = &rows;
    settings.host = ferry_block((int *)rows.block, 4, extents, steps);
    settings.check = check_steps;
    race_run(settings);
    sample_free(&rows);
}

static int find_minus_one(const char *row) {
    int length = 0;
    while (((const int *)row)[length] != -1) length++;
    return length;
}

static void time_sentinel(const char *name, int shortest, int longest, targets goals) {
    if (!bench_case("form: %s", name)) return;
    sample rows = sample_make((recipe){.bytes = LARGE_BYTES,
                                       .shortest = shortest,
                                       .longest = longest,
                                       .value_bits = 31,
                                       .spare_bytes = sizeof(int)});
    race_run((race){.rows = &rows,
                    .host = ferry_rows((int **)rows.data, rows.rows, ferry_until(int, -1)),
                    .goals = goals,
                    .without_flatten = true,
                    .find_length = find_minus_one});
    sample_free(&rows);
}

void time_forms(void) {
    if (bench_wants("form: ")) {
        time_pointer_forms();
        time_block_forms();
    }
    time_field();
    time_permuted();
    time_sentinel("sentinel rows of 1 to 19", 1, 19,
                  (targets){.expert_up = 1.5, .expert_down = 1.5});
    time_sentinel("sentinel rows of 58 to 1211", 58, 1211, FORM.goals);
}

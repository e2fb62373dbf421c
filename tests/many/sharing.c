/* Several members of the same rows, and arrays that share their offsets. */
#include "fixtures.h"

#include <stdatomic.h>

typedef struct entry {
    int index;
    double value;
} entry;

typedef struct sparse {
    entry **rows;
    int *lengths;
    int64_t count, total;
    atomic_llong lengths_read;
} sparse;

static int64_t counted_length(int axis, const int64_t *index, const void *at, void *user) {
    (void)axis, (void)at;
    sparse *self = user;
    self->lengths_read++;
    return self->lengths[index[0]];
}

static void sparse_make(sparse *self, uint64_t seed, int64_t count) {
    self->rows = host_allocate(count, sizeof *self->rows);
    self->lengths = host_allocate(count, sizeof *self->lengths);
    self->count = count;
    self->total = 0;
    self->lengths_read = 0;
    for (int64_t i = 0; i < count; i++) {
        self->total += self->lengths[i] = (int)test_between(&seed, 0, 30);
        self->rows[i] = host_allocate(self->lengths[i], sizeof(entry));
        for (int j = 0; j < self->lengths[i]; j++)
            self->rows[i][j] = (entry){rows_value(i, j, 0), rows_value(i, j, 1) / 2.0};
    }
}

static void sparse_free(sparse *self) {
    for (int64_t i = 0; i < self->count; i++) free(self->rows[i]);
    free(self->rows);
    free(self->lengths);
}

static void describe_members(ferry_item *items, sparse *data) {
    const ferry_host rows =
        ferry_rows(data->rows, data->count, ferry_length_callback(counted_length, data));
    items[0].host = ferry_field(rows, entry, index);
    items[1].host = ferry_field(rows, entry, value);
}

static void check_offsets(const ferry_array *array, const int *lengths, int64_t count) {
    int64_t *offsets = host_copy_of(ferry_offsets(array, 1), (size_t)(count + 1) * sizeof *offsets);
    CHECK_EQUAL(offsets[0], 0);
    for (int64_t i = 0; i < count; i++) CHECK_EQUAL(offsets[i + 1] - offsets[i], lengths[i]);
    free(offsets);
}

static void check_members(const ferry_item *items, const sparse *data) {
    int *indexes = host_copy_of(ferry_values(items[0].array), (size_t)data->total * sizeof(int));
    double *values =
        host_copy_of(ferry_values(items[1].array), (size_t)data->total * sizeof(double));
    for (int64_t i = 0, at = 0; i < data->count; i++)
        for (int j = 0; j < data->lengths[i]; j++, at++)
            CHECK(indexes[at] == rows_value(i, j, 0) && values[at] == rows_value(i, j, 1) / 2.0);
    CHECK(ferry_offsets(items[0].array, 1) == ferry_offsets(items[1].array, 1));
    check_offsets(items[0].array, data->lengths, data->count);
    free(indexes);
    free(values);
}

static void members_of_the_same_rows(int64_t count) {
    sparse first, second;
    sparse_make(&first, 1, count);
    sparse_make(&second, 2, count - 1);
    ferry_item items[2] = {0};
    describe_members(items, &first);
    CHECK_OK(ferry_upload_all(items, 2, &(ferry_options){.capacity = 30 * count}));
    CHECK(first.lengths_read < 2 * count);
    check_members(items, &first);

    const int64_t *offsets = ferry_offsets(items[0].array, 1);
    describe_members(items, &second);
    CHECK_OK(ferry_refresh_all(items, 2, NULL));
    check_members(items, &second);
    CHECK(ferry_offsets(items[1].array, 1) == offsets);

    for (int64_t i = 0; i < second.count; i++)
        memset(second.rows[i], 0, (size_t)second.lengths[i] * sizeof(entry));
    CHECK_OK(ferry_download_all(items, 2, NULL));
    for (int64_t i = 0; i < second.count; i++)
        for (int j = 0; j < second.lengths[i]; j++)
            CHECK(second.rows[i][j].index == rows_value(i, j, 0) &&
                  second.rows[i][j].value == rows_value(i, j, 1) / 2.0);
    for (int k = 0; k < 2; k++) CHECK_OK(ferry_free(items[k].array));
    sparse_free(&first);
    sparse_free(&second);
}

static void check_rows(const ferry_array *array, const int_rows *rows) {
    check_offsets(array, rows->lengths, rows->count);
    CHECK(packed_holds(ferry_values(array), rows, 0));
    const int64_t last = rows->count - 1;
    CHECK(device_pointer_at(ferry_pointer(array, int, 2), last) ==
          (int *)ferry_values(array) + rows->total - rows->lengths[last]);
}

/* Whichever sharer gets new lengths, and whichever is freed first, the others keep theirs. */
static void sharers_part(int64_t count, int leaver) {
    int_rows same[] = {rows_make(1, count, 1, 9), rows_make(1, count, 1, 9),
                       rows_make(1, count, 1, 9)};
    int_rows other = rows_make(2, count, 1, 9);
    ferry_item items[4] = {[3] = {.host = rows_host(&other)}};
    for (int k = 0; k < 3; k++) items[k].host = rows_host(&same[k]);
    CHECK_OK(ferry_upload_all(items, 4, &(ferry_options){.capacity = 9 * count}));
    const int64_t *shared = ferry_offsets(items[0].array, 1);
    for (int k = 0; k < 4; k++) CHECK_EQUAL(ferry_offsets(items[k].array, 1) == shared, k < 3);

    for (int again = 0; again < 2; again++) {
        const ferry_host host = again ? items[leaver].host : items[3].host;
        CHECK_OK(ferry_refresh(items[leaver].array, &host, NULL));
        for (int k = 0; k < 3; k++)
            check_rows(items[k].array, k == leaver && !again ? &other : &same[k]);
    }
    CHECK_OK(ferry_free(items[(leaver + 1) % 3].array));
    ferry_array *stays = items[(leaver + 2) % 3].array;
    CHECK(ferry_offsets(stays, 1) == shared);
    CHECK_OK(ferry_refresh(stays, &items[3].host, NULL));
    check_rows(stays, &other);
    CHECK_OK(ferry_free(stays));
    CHECK_OK(ferry_free(items[3].array));
    check_rows(items[leaver].array, &same[leaver]);
    CHECK_OK(ferry_free(items[leaver].array));
    for (int k = 0; k < 3; k++) rows_free(&same[k]);
    rows_free(&other);
}

static void sharers_get_different_lengths_together(void) {
    int_rows rows[] = {rows_make(1, 50, 1, 9), rows_make(2, 50, 1, 9), rows_make(3, 50, 1, 9)};
    ferry_item items[] = {{.host = rows_host(&rows[0])}, {.host = rows_host(&rows[0])}};
    CHECK_OK(ferry_upload_all(items, 2, &(ferry_options){.capacity = 450}));
    for (int k = 0; k < 2; k++) items[k].host = rows_host(&rows[k + 1]);
    CHECK_OK(ferry_refresh_all(items, 2, NULL));
    for (int k = 0; k < 2; k++) check_rows(items[k].array, &rows[k + 1]);
    for (int k = 0; k < 2; k++) CHECK_OK(ferry_free(items[k].array));
    for (int k = 0; k < 3; k++) rows_free(&rows[k]);
}

static void sharers_far_apart(void) {
    enum { ITEMS = 100 };
    int values[6] = {0}, offsets[] = {0, 1, 6};
    ferry_item items[ITEMS];
    for (int k = 0; k < ITEMS; k++) items[k] = (ferry_item){.host = ferry_dense1(&values[0], 2)};
    items[0].host = items[ITEMS - 1].host = ferry_csr(&values[0], 2, &offsets[0]);
    CHECK_OK(ferry_upload_all(items, ITEMS, NULL));
    const int64_t *shared = ferry_offsets(items[0].array, 1);
    offsets[1] = 4;
    CHECK_OK(ferry_refresh_all(items, ITEMS, NULL));
    CHECK(ferry_offsets(items[0].array, 1) == shared &&
          ferry_offsets(items[ITEMS - 1].array, 1) == shared);
    check_offsets(items[ITEMS - 1].array, (int[]){4, 2}, 2);
    for (int k = 0; k < ITEMS; k++) CHECK_OK(ferry_free(items[k].array));
}

static void each_field_keeps_its_fixed_axes(void) {
    struct couple {
        float a, b;
    } couples[6] = {{0}};
    const float zeros[8] = {0};
    const int offsets[] = {0, 1, 2};
    const ferry_host triples = ferry_split(ferry_csr(couples, 2, offsets), 3);
    ferry_item items[] = {{.host = ferry_split(ferry_csr(zeros, 2, offsets), 3)},
                          {.host = ferry_split(ferry_csr(zeros, 2, offsets), 4)}};
    CHECK_OK(ferry_upload_all(items, 2, NULL));
    items[0].host = ferry_field(triples, struct couple, a);
    items[1].host = ferry_field(triples, struct couple, b);
    CHECK_FAILS(ferry_refresh_all(items, 2, NULL), FERRY_ERROR_SHAPE, "items[1]");
    for (int k = 0; k < 2; k++) CHECK_OK(ferry_free(items[k].array));
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    members_of_the_same_rows(20);
    members_of_the_same_rows(40000);
    for (int leaver = 0; leaver < 3; leaver++) {
        sharers_part(10, leaver);
        sharers_part(9000, leaver);
    }
    sharers_get_different_lengths_together();
    sharers_far_apart();
    each_field_keeps_its_fixed_axes();
    return test_finish();
}

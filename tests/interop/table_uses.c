/* Arrow data with the rest of Ferry: options, other items, parts, and the way out again. */
#include "array/source.h"
#include "literals.h"
#include "samples.h"

#include <math.h>

static void check_same_arrays(const ferry_array *a, const ferry_array *b) {
    const ferry_info x = ferry_info_of(a), y = ferry_info_of(b);
    CHECK(x.element.type == y.element.type && x.rank == y.rank && x.text == y.text);
    CHECK(x.count == y.count && x.rows == y.rows && (!x.text || x.depth == y.depth));
    char first[256], second[256];
    test_read_device(first, ferry_values(a), (size_t)x.count * x.element.size);
    test_read_device(second, ferry_values(b), (size_t)x.count * x.element.size);
    CHECK(memcmp(first, second, (size_t)x.count * x.element.size) == 0);
    for (int axis = 1; axis < x.rank; axis++) {
        const ferry_shape_axis p = ferry_shape_of(a).axes[axis], q = ferry_shape_of(b).axes[axis];
        CHECK(p.extent == q.extent && p.total == q.total && !p.offsets == !q.offsets);
        if (!p.offsets) continue;
        const size_t bytes = (size_t)(ferry_shape_of(a).axes[axis - 1].total + 1) * sizeof(int64_t);
        test_read_device(first, p.offsets, bytes);
        test_read_device(second, q.offsets, bytes);
        CHECK(memcmp(first, second, bytes) == 0);
    }
}

/* The table is left as the last owner of the export. */
static void round_trip(ferry_array *array) {
    for (int offsets32 = 0; offsets32 < 2; offsets32++) {
        struct ArrowSchema schema;
        struct ArrowArray exported;
        CHECK_OK(
            ferry_to_arrow(&schema, &exported, array, &(ferry_options){.offsets32 = offsets32}));
        ferry_array *again;
        CHECK_OK(ferry_upload_arrow(&again, &schema, &exported, NULL));
        check_same_arrays(array, again);
        ferry_table *table;
        CHECK_OK(ferry_table_open(&table, &schema, &exported));
        CHECK(!schema.release && !exported.release);
        if (offsets32) CHECK_OK(ferry_free(array));
        ferry_item item = FERRY_DEFAULTS;
        CHECK_OK(ferry_table_select(&item, table, NULL, NULL, NULL));
        CHECK_OK(ferry_upload_all(&item, 1, NULL));
        ferry_table_close(table);
        check_same_arrays(again, item.array);
        CHECK_OK(ferry_free(again));
        CHECK_OK(ferry_free(item.array));
    }
}

static void test_round_trips(void) {
    const double volume[] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12};
    const bool flags[] = {true, false, true};
    const char *words[] = {"one", "", "three"};
    round_trip(upload_three_rows(NULL));
    round_trip(upload_sentences(NULL));
    round_trip(upload_sample(ferry_strings(words, 3), NULL));
    round_trip(upload_sample(ferry_dense3(volume, 2, 3, 2), NULL));
    round_trip(upload_sample(ferry_dense2(volume, 3, 0), NULL));
    round_trip(upload_sample(ferry_dense2(volume, 0, 3), NULL));
    round_trip(upload_sample(ferry_dense1(flags, 3), NULL));
    round_trip(upload_sample(ferry_split(ferry_csr(volume, 2, OF(int, 0, 1, 4)), 3), NULL));
}

static ferry_item selected(const ferry_table *table, const char *column,
                           const ferry_selection *rows) {
    ferry_item item = FERRY_DEFAULTS;
    CHECK_OK(ferry_table_select(&item, table, column, rows, NULL));
    return item;
}

static void test_with_other_items(const ferry_table *table) {
    ferry_item items[] = {selected(table, "hits.id", NULL),
                          selected(table, "hits.energy", NULL),
                          selected(table, "hits.id", NULL),
                          {.host = ferry_dense1(OF(short, 7, 8), 2)}};
    items[2].options = &(ferry_options){.width = 4, .fill = -1, .type = FERRY_INT8};
    size_t bytes;
    CHECK_OK(ferry_measure_all(&bytes, items, 1, NULL));
    CHECK_EQUAL(bytes, 5 * sizeof(int));
    const int64_t allocations = ferry_counters_of(NULL).allocations;
    CHECK_OK(ferry_upload_all(items, 4, NULL));
    CHECK_EQUAL(ferry_counters_of(NULL).allocations, allocations + 1);
    CHECK(ferry_offsets(items[0].array, 1) == ferry_offsets(items[1].array, 1));
    CHECK_HOLDS(ferry_offsets(items[0].array, 1), int64_t, 0, 3, 3, 5);
    CHECK_HOLDS(ferry_values(items[1].array), float, .5F, 1, 1.5F, 2, 2.5F);
    CHECK_HOLDS(ferry_values(items[2].array), int8_t, 1, 2, 3, -1, -1, -1, -1, -1, 4, 5, -1, -1);
    CHECK_HOLDS(ferry_values(items[3].array), short, 7, 8);
    CHECK_FAILS(ferry_download_all(items, 1, NULL), FERRY_ERROR_ARGUMENT,
                "nothing can be downloaded");
    for (int i = 0; i < 4; i++) CHECK_OK(ferry_free(items[i].array));
}

static void test_refreshes(const ferry_table *table) {
    int64_t indexes[] = {1, 2};
    ferry_item item = selected(table, "hits.id", &(ferry_selection){indexes, .count = 2});
    item.options = &(ferry_options){.capacity = 5, .depth = 2};
    CHECK_OK(ferry_upload_all(&item, 1, NULL));
    indexes[0] = 0;
    CHECK_OK(ferry_refresh_all(&item, 1, NULL));
    CHECK_HOLDS(ferry_values(item.array), int, 1, 2, 3, 4, 5);
    int *const values = ferry_values(item.array);
    CHECK_HOLDS(ferry_pointer(item.array, int, 2), uintptr_t, (uintptr_t)values,
                (uintptr_t)(values + 3));
    indexes[1] = 0;
    CHECK_FAILS(ferry_refresh_all(&item, 1, NULL), FERRY_ERROR_CAPACITY, "at least 6");

    /* Rows of one length go into an axis that is jagged in the array, whole and in part. */
    CHECK_OK(ferry_table_select(&item, table, "pair", &(ferry_selection){.count = 2}, NULL));
    CHECK_OK(ferry_refresh_all(&item, 1, NULL));
    CHECK_HOLDS(ferry_offsets(item.array, 1), int64_t, 0, 2, 4);
    CHECK_OK(ferry_table_select(&item, table, "pair", NULL, NULL));
    item.host = ferry_crop(item.host, 0, 2, 1);
    item.origin = OF(int64_t, 0, 0);
    CHECK_OK(ferry_refresh_all(&item, 1, NULL));
    CHECK_HOLDS(values, int, 50, 600, 30, 40);
    CHECK_OK(ferry_free(item.array));

    /* A value that does not fit is found before any is written. */
    item = selected(table, "pair", &(ferry_selection){.count = 1});
    item.options = &(ferry_options){.type = FERRY_INT8};
    CHECK_OK(ferry_upload_all(&item, 1, NULL));
    CHECK_OK(
        ferry_table_select(&item, table, "pair", &(ferry_selection){.count = 1, .first = 2}, NULL));
    CHECK_FAILS(ferry_refresh_all(&item, 1, NULL), FERRY_ERROR_RANGE,
                "rows[2][1] does not fit int8");
    CHECK_HOLDS(ferry_values(item.array), int8_t, 10, 20);
    CHECK_OK(ferry_free(item.array));
}

/* The engine copies a pinned block straight from where it is. */
static void test_one_block(const ferry_table *table, const int *ids) {
    const ferry_item item = selected(table, "hits.id", &(ferry_selection){.count = 2, .first = 1});
    plan measured;
    outline *lengths;
    segment elements;
    CHECK_OK(outline_create(&lengths));
    CHECK_OK(item.source->measure(&measured, lengths, &item.host,
                                  &(plan_tools){.workers = &(workers){1}}));
    CHECK_OK(item.source->open(&elements, &measured));
    CHECK(elements.block == (const char *)(ids + 3));
    outline_release(lengths);
}

static void test_batch(void) {
    const int ids[] = {1, 2, 3, 4, 5};
    struct ArrowSchema *hit = FIELD("+s", "item", FIELDS(FIELD("i", "id"), FIELD("f", "energy")));
    struct ArrowSchema *hits = FIELD("+l", "hits", FIELDS(hit)),
                       *pair = FIELD("+w:2", "pair", FIELDS(FIELD("i", "item")));
    struct ArrowArray *members =
        ARRAY(5, BUFFERS(NULL),
              CHILDREN(ARRAY(5, BUFFERS(NULL, ids)), NUMBERS(float, .5F, 1, 1.5F, 2, 2.5F)));
    struct ArrowArray *lists = LISTS(members, 0, 3, 3, 5),
                      *pairs =
                          ARRAY(3, BUFFERS(NULL), CHILDREN(NUMBERS(int, 10, 20, 30, 40, 50, 600)));
    ferry_table *table;
    CHECK_OK(ferry_table_open(&table, FIELD("+s", "", FIELDS(hits, pair)),
                              ARRAY(3, BUFFERS(NULL), CHILDREN(lists, pairs))));
    test_with_other_items(table);
    test_refreshes(table);
    test_one_block(table, ids);
    ferry_table_close(table);
}

/* One number of a format, and then a null. */
static ferry_array *filled(const char *format, const void *numbers, long double fill) {
    ferry_table *table;
    CHECK_OK(ferry_table_open(&table, FIELD(format, ""),
                              ARRAY(2, .null_count = 1, BUFFERS("\1", numbers))));
    ferry_item item = FERRY_DEFAULTS;
    CHECK_OK(ferry_table_select(&item, table, "", NULL, &fill));
    CHECK_OK(ferry_upload_all(&item, 1, NULL));
    ferry_table_close(table);
    return item.array;
}

static void test_fills(void) {
    ferry_array *arrays[] = {filled("L", OF(uint64_t, 1, 2), UINT64_MAX),
                             filled("tsn:", OF(int64_t, 1, 2), INT64_MIN),
                             filled("s", OF(short, 1, 2), -100),
                             filled("f", OF(float, 1, 2), -INFINITY), filled("b", "\3", 0)};
    CHECK_HOLDS(ferry_values(arrays[0]), uint64_t, 1, UINT64_MAX);
    CHECK_HOLDS(ferry_values(arrays[1]), int64_t, 1, INT64_MIN);
    CHECK_HOLDS(ferry_values(arrays[2]), short, 1, -100);
    CHECK_HOLDS(ferry_values(arrays[3]), float, 1, -INFINITY);
    CHECK_HOLDS(ferry_values(arrays[4]), bool, true, false);
    for (int i = 0; i < 5; i++) CHECK_OK(ferry_free(arrays[i]));
}

static void test_extensions(void) {
    const char *details =
        "{\"dim_names\":[\"shape\",\"x\"], \"permutation\":[0,1],\"shape\" : [ 2, 3 ]}";
    struct ArrowArray *data = ARRAY(1, .offset = 1, BUFFERS(NULL),
                                    CHILDREN(NUMBERS(short, 0, 0, 0, 0, 0, 0, 1, 2, 3, 4, 5, 6)));
    struct ArrowSchema *schema = FIELD("+w:6", "", extension("arrow.fixed_shape_tensor", details),
                                       FIELDS(FIELD("s", "item")));
    ferry_array *array,
        *expected = upload_sample(ferry_dense3(OF(short, 1, 2, 3, 4, 5, 6), 1, 2, 3), NULL);
    CHECK_OK(ferry_upload_arrow(&array, schema, data, NULL));
    check_same_arrays(array, expected);
    CHECK_OK(ferry_free(array));
    CHECK_OK(ferry_free(expected));

    schema->metadata = extension("example.other", details);
    CHECK_OK(ferry_upload_arrow(&array, schema, data, NULL));
    CHECK(ferry_info_of(array).rank == 2 && ferry_info_of(array).count == 6);
    CHECK_OK(ferry_free(array));
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    test_round_trips();
    test_batch();
    test_fills();
    test_extensions();
    return test_finish();
}

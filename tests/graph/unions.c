/* Selections and parcels of structs whose tag says what their bytes are. */
#include "fixtures.h"

struct buffer {
    int n;
    float *data;
};

struct item {
    int tag;
    union {
        double radius;
        float *samples;
        int *ids;
        struct buffer buffer;
    } as;
};

struct shelf {
    struct item items[4];
};

FERRY_STRUCT(buffer_type, struct buffer) {
    FERRY_VALUES(data, FERRY_COUNT(n));
}

FERRY_STRUCT(item_type, struct item) {
    FERRY_CASE(tag, 1);
    FERRY_VALUES(as.samples, ferry_fixed(1));
    FERRY_CASE(tag, 2);
    FERRY_VALUES(as.ids, ferry_fixed(1));
    FERRY_CASE(tag, 3);
    FERRY_EMBEDDED(as.buffer, buffer_type);
}

FERRY_STRUCT(shelf_type, struct shelf) {
    FERRY_STRUCTS(items, item_type, FERRY_EXTENT(items));
}

/* The device has 1 in each row. `rows` has a bit for each that should come down. */
static void check_download(struct item *items, const ferry_deep *copy, ferry_graph part, int rows) {
    *items[1].as.samples = *items[3].as.buffer.data = 0;
    *items[2].as.ids = 0;
    CHECK_OK(ferry_deep_download(&part, copy, NULL));
    CHECK_EQUAL(*items[1].as.samples + 2 * (float)*items[2].as.ids + 4 * *items[3].as.buffer.data,
                rows);
}

static void selections(void) {
    float sample = 1, datum = 1;
    int id = 1;
    struct shelf shelf = {{{0, {.radius = 1}},
                           {1, {.samples = &sample}},
                           {2, {.ids = &id}},
                           {3, {.buffer = {1, &datum}}}}};
    struct item *items = shelf.items;
    const ferry_graph graph = ferry_graph_of(&shelf, 1, shelf_type);
    ferry_deep *copy = upload(&graph);
    items->as.radius = 0;
    check_download(items, copy, ferry_only_member(graph, item_type, as.radius), 0);
    CHECK(items->as.radius == 1);
    items->as.radius = 0;
    check_download(items, copy, ferry_only_member(graph, shelf_type, items[0].as.radius), 0);
    CHECK(items->as.radius == 1);
    check_download(items, copy, ferry_only_member(graph, item_type, as.samples), 1);
    check_download(items, copy, ferry_only_member(graph, item_type, as.ids), 2);
    check_download(items, copy, ferry_only_member(graph, item_type, as.buffer), 4);
    check_download(items, copy, ferry_only_member(graph, item_type, as), 7);

    ferry_graph part = ferry_only_member(graph, item_type, as.buffer.data);
    CHECK_FAILS(ferry_deep_download(&part, copy, NULL), FERRY_ERROR_ARGUMENT,
                "only part of as.buffer");
    part = ferry_only_member(graph, shelf_type, items[1].as.samples);
    CHECK_FAILS(ferry_deep_download(&part, copy, NULL), FERRY_ERROR_ARGUMENT, "only part of items");
    CHECK_OK(ferry_deep_free(copy));
}

static void parcel_after_new_tag(void) {
    float sample = 1;
    struct item item = {1, {.samples = &sample}};
    ferry_graph graph = ferry_graph_of(&item, 1, item_type);
    graph.relink = 1;
    ferry_deep *copy = upload(&graph);
    item = (struct item){0, {.radius = 42}};
    CHECK_OK(ferry_deep_refresh(copy, &graph, NULL));
    ferry_deep *received = send_parcel(copy, 1 << 16);
    CHECK(PEEK(ferry_deep_root(received, struct item)).as.radius == 42);
    CHECK_OK(ferry_deep_free(received));
    CHECK_OK(ferry_deep_free(copy));
}

/* After a refused download, the host's tags do not say where the device has pointers. */
static void tag_changed_and_restored(void) {
    float sample = 1;
    const struct item original = {1, {.samples = &sample}};
    struct item item = original;
    ferry_graph graph = ferry_graph_of(&item, 1, item_type);
    graph.relink = 1;
    ferry_deep *copy = upload(&graph);
    item = (struct item){0, {.radius = 1}};
    CHECK_FAILS(ferry_deep_download(&graph, copy, NULL), FERRY_ERROR_SHAPE, "tag");
    ferry_deep *received = send_parcel(copy, 1 << 16);
    const float *twin = PEEK(ferry_deep_root(received, struct item)).as.samples;
    CHECK(twin != ferry_deep_address(copy, &sample) && PEEK(twin) == 1);
    CHECK_OK(ferry_deep_free(received));
    item = original;
    POKE(ferry_deep_address(copy, &sample), 5);
    CHECK_OK(ferry_deep_download(&graph, copy, NULL));
    CHECK(item.as.samples == &sample && sample == 5);
    CHECK_OK(ferry_deep_free(copy));
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    selections();
    parcel_after_new_tag();
    tag_changed_and_restored();
    free_made();
    return test_finish();
}

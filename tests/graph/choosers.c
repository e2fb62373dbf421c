/* A type that a chooser leads to is as good as one that a line leads to. */
#include "choosers.h"

static void in_another_file(void) {
    struct probe probes[2] = {{.heat = 1}, {.heat = 1}};
    struct socket socket = {probes + 1};
    struct board board = {1, probes, &socket};
    const ferry_graph graph = ferry_graph_of(&board, 1, board_type);
    ferry_deep *copy = upload(&graph);
    probes[0].heat = probes[1].heat = 2;
    ferry_graph part = ferry_only_member(graph, probe_type, heat);
    CHECK_OK(ferry_deep_download(&part, copy, NULL));
    CHECK(probes[0].heat == 1 && probes[1].heat == 1);

    probes[0].heat = probes[1].heat = 2;
    part = ferry_only_subtree(graph, probes + 1, 1, probe_type);
    CHECK_OK(ferry_deep_download(&part, copy, NULL));
    CHECK(probes[0].heat == 2 && probes[1].heat == 1);
    CHECK_OK(ferry_deep_free(copy));
}

enum { LOWER = 1000 };

struct rack {
    int count, capacity;
    struct probe *probes;
    double *levels; /* from levels[LOWER] */
};

FERRY_STRUCT(rack_type, struct rack) {
    FERRY_STRUCTS(probes, probe_type, FERRY_COUNT(count));
    FERRY_ROOM(probes, FERRY_COUNT(capacity));
    FERRY_VALUES(levels, ferry_from(LOWER, ferry_fixed(1)));
}

static ferry_target one_rack(const ferry_site *site) {
    (void)site;
    return ferry_target_structs(rack_type, 1);
}

FERRY_STRUCT(rack_socket_type, struct socket) {
    FERRY_CHOSEN(plugged, one_rack);
}

static void with_room_and_lower_bound(void) {
    float sample = 5;
    double level = 7;
    struct probe probes[2] = {{1, 1, &sample}};
    struct rack rack = {1, 2, probes, (double *)((uintptr_t)&level - LOWER * sizeof level)};
    struct socket socket = {&rack};
    const ferry_graph graph = ferry_graph_of(&socket, 1, rack_socket_type);
    ferry_deep *copy = upload(&graph), *on_host;
    struct probe *twins = ferry_deep_address(copy, probes);
    POKE(twins + 1, PEEK(twins));
    POKE(ferry_deep_address(copy, &rack.count), 2);

    ferry_deep *received = send_parcel(copy, 1 << 16);
    CHECK_OK(ferry_deep_free(copy));
    CHECK_OK(ferry_deep_download_new(&on_host, received, NULL));
    const struct rack *own = ferry_deep_root(on_host, struct socket)->plugged;
    CHECK(own->probes[1].samples == own->probes[0].samples && own->probes[1].samples[0] == 5);
    CHECK(own->levels[LOWER] == 7);
    CHECK_OK(ferry_deep_free(on_host));
    CHECK_OK(ferry_deep_free(received));
}

struct __attribute__((packed)) tight {
    char n;
    void *chosen;
    int *rows[2];
};

static ferry_target one_int(const ferry_site *site) {
    (void)site;
    return ferry_target_values(int, 1);
}

FERRY_STRUCT(tight_type, struct tight) {
    FERRY_CHOSEN(chosen, one_int);
    FERRY_VALUES(rows, FERRY_EXTENT(rows), FERRY_COUNT(n));
}

static void in_packed_structs(void) {
    int values[] = {10, 11, 12};
    struct tight own[2] = {{1, values, {values + 1, values + 2}},
                           {1, values + 2, {values, values}}};
    const ferry_graph graph = ferry_graph_of(own, 2, tight_type);
    ferry_deep *copy = upload(&graph);
    for (int i = 0; i < 2; i++) {
        const struct tight twin = PEEK(ferry_deep_root(copy, struct tight) + i);
        CHECK_TWIN(twin.chosen, (int *)own[i].chosen, 1);
        CHECK_TWIN(twin.rows[1], own[i].rows[1], 1);
    }
    CHECK_OK(ferry_deep_download(&graph, copy, NULL));
    CHECK_OK(ferry_deep_free(copy));
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    in_another_file();
    with_room_and_lower_bound();
    in_packed_structs();
    free_made();
    return test_finish();
}

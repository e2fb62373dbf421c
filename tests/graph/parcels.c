/* A copy travels as a stream to a receiver that has no host original. */
#include "fixtures.h"

static void travel(int cells, int64_t chunk_bytes) {
    struct mesh *mesh = make_mesh(cells);
    const ferry_graph graph = ferry_graph_of(mesh, 1, mesh_type);
    ferry_deep *copy = upload(&graph);
    /* The device's present values and links are what travel. */
    struct cell *twins = ferry_deep_address(copy, mesh->cell);
    POKE(&twins[1].heat, mesh->cell[1].heat = 77);
    POKE(&twins[1].next, twins);
    mesh->cell[1].next = mesh->cell;
    ferry_deep *received = send_parcel(copy, chunk_bytes);
    ferry_deep_free(copy);
    check_mesh_twin(received, mesh);

    CHECK_FAILS(ferry_deep_download(&graph, received, NULL), FERRY_ERROR_UNSUPPORTED, "no host");
    CHECK_FAILS(ferry_deep_refresh(received, &graph, NULL), FERRY_ERROR_UNSUPPORTED, "no host");
    CHECK(!ferry_deep_address(received, mesh));

    ferry_deep *sent_on = send_parcel(received, chunk_bytes), *on_host;
    CHECK_OK(ferry_deep_download_new(&on_host, sent_on, NULL));
    CHECK_OK(ferry_deep_free(sent_on));
    const struct mesh *own = ferry_deep_root(on_host, struct mesh);
    CHECK(strcmp(own->name, "wing") == 0 && own->cell[1].next == own->cell);
    for (int i = 0; i < cells; i++)
        CHECK(own->cell[i].heat == mesh->cell[i].heat && own->cell[i].face[2]->area == 5 * i + 2);
    ferry_deep_free(on_host);

    POKE(&PEEK(&ferry_deep_root(received, struct mesh)->cell)->next, mesh->cell);
    CHECK_FAILS(ferry_deep_download_new(&on_host, received, NULL), FERRY_ERROR_SHAPE,
                "points outside the copy");
    ferry_deep_free(received);
}

static void misuse(void) {
    const ferry_graph graph = ferry_graph_of(make_mesh(3), 1, mesh_type);
    ferry_deep *copy = upload(&graph), *received;
    ferry_parcel parcel;
    char buffer[16];
    CHECK_OK(ferry_deep_parcel_of(&parcel, copy));
    CHECK_FAILS(ferry_deep_pack(buffer, copy, parcel.bytes - 8, 16, NULL), FERRY_ERROR_ARGUMENT,
                "do not lie in a stream");
    CHECK_FAILS(ferry_deep_pack(NULL, copy, 0, 16, NULL), FERRY_ERROR_ARGUMENT, "buffer is NULL");
    CHECK_OK(ferry_deep_pack(buffer, copy, 16, 16, NULL));
    CHECK_FAILS(ferry_deep_unpack(copy, buffer, 0, 16, NULL), FERRY_ERROR_ARGUMENT, "not one that");
    CHECK_OK(ferry_deep_expect(&received, &parcel, NULL));
    CHECK_FAILS(ferry_deep_unpack(received, buffer, 16, 16, NULL), FERRY_ERROR_ARGUMENT,
                "must go on at byte 0");
    ferry_deep_free(received);
    parcel.bytes++;
    CHECK_FAILS(ferry_deep_expect(&received, &parcel, NULL), FERRY_ERROR_ARGUMENT, "not one that");
    CHECK(!received);
    ferry_deep_free(copy);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    travel(3, 7);
    travel(300, 1001);
    travel(20000, 1 << 20);
    travel(20000, 1 << 24);
    misuse();
    free_made();
    return test_finish();
}

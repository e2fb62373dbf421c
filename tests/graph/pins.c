/* Pinned selections in a stream, with the objects registered where they lie, or staged. */
#include "../core/fixtures.h"
#include "fixtures.h"

static void try_pin(int cells, int step) {
    struct mesh *mesh = make_mesh(cells);
    const ferry_graph graph = describe_mesh(mesh);
    ferry_deep *copy = upload(&graph);
    struct cell *own = mesh->cell, *twins = ferry_deep_address(copy, own);
    const int count = cells / step;
    struct cell **halo = calloc((size_t)count, sizeof *halo);
    for (int i = 0; i < count; i++) halo[i] = own + (ptrdiff_t)i * step;
    const ferry_options in_stream = {.stream = stream_create()};

    /* [pin] */
    ferry_graph heat = ferry_only_objects(graph, halo, count, cell_type);
    heat = ferry_only_member(heat, cell_type, heat);
    ferry_pinned *pinned;
    CHECK_OK(ferry_deep_pin(&pinned, copy, &heat, NULL));
    /* [/pin] */
    free(halo);
    if (!test_backend_is("cpu")) CHECK(!ferry_pin_info_of(pinned).obstacle == (step < 100));

    for (int i = 0; i < cells; i++) own[i].heat = -1;
    CHECK_OK(ferry_push(pinned, &in_stream));
    CHECK_OK(ferry_pin_wait(pinned, &in_stream));
    const mirror all = mirror_of(copy);
    for (int i = 0; i < cells; i++) {
        CHECK(SEEN(&all, twins + i)->heat == (i % step ? i : -1));
        SEEN(&all, twins + i)->heat = 2;
    }
    mirror_write_back(&all);
    CHECK_OK(ferry_pull(pinned, &in_stream));
    CHECK_OK(ferry_pin_wait(pinned, &in_stream));
    for (int i = 0; i < cells; i++) CHECK(own[i].heat == (i % step ? -1 : 2));

    if (!test_backend_is("cpu")) {
        capture_begin(in_stream.stream);
        CHECK_OK(ferry_pull(pinned, &in_stream));
        struct CUgraphExec_st *captured = capture_end(in_stream.stream);
        POKE(&twins[step].heat, 4);
        graph_launch(captured, in_stream.stream);
        stream_wait(in_stream.stream);
        CHECK(own[step].heat == 4);
        graph_destroy(captured);
    }

    /* A change on either side stops a transfer, which the next call reports. */
    own->heat = 3;
    for (int is_on_host = 0; is_on_host < 2; is_on_host++) {
        is_on_host ? (void)(own[step].n_faces = 0) : POKE(&twins[step].n_faces, 0);
        if (!test_backend_is("cpu")) {
            CHECK_OK(ferry_pull(pinned, &in_stream));
            CHECK_FAILS(ferry_pin_wait(pinned, &in_stream), FERRY_ERROR_SHAPE,
                        is_on_host ? "changed on the host after" : "changed on the device after");
        }
        CHECK_FAILS(ferry_pull(pinned, NULL), FERRY_ERROR_SHAPE, "].n_faces is not the same");
        CHECK(own->heat == 3);
        POKE(&twins[step].n_faces, own[step].n_faces = CELL_FACES);
    }

    /* The pin keeps the copy. */
    CHECK_OK(ferry_deep_free(copy));
    CHECK_OK(ferry_pull(pinned, NULL));
    CHECK(own->heat == 2);
    CHECK_OK(ferry_unpin(pinned));
    stream_destroy(in_stream.stream);
    CHECK_EQUAL(ferry_counters_of(NULL).device_bytes, 0);
}

struct clock {
    uintptr_t ticks, start;
};

FERRY_STRUCT(clock_type, struct clock) {}

/* Without PIE, a number in the millions looks like an address. */
static void numbers_like_addresses(void) {
    struct clock *clock = MAKE(struct clock, 1);
    *clock = (struct clock){(uintptr_t)clock, (uintptr_t)clock};
    ferry_graph graph = ferry_graph_of(clock, 1, clock_type);
    ferry_deep *copy = upload(&graph);
    ferry_pinned *pinned;
    CHECK_FAILS(ferry_deep_pin(&pinned, copy, &graph, NULL), FERRY_ERROR_UNSUPPORTED,
                "select them as members");
    graph = ferry_only_member(graph, clock_type, ticks);
    CHECK_OK(ferry_deep_pin(&pinned, copy, &graph, NULL));
    const ferry_options in_stream = {.stream = stream_create()};
    POKE(&ferry_deep_root(copy, struct clock)->ticks, clock->ticks + 1);
    CHECK_OK(ferry_pull(pinned, &in_stream));
    CHECK_OK(ferry_unpin(pinned));
    CHECK(clock->ticks == (uintptr_t)clock + 1);
    CHECK_OK(ferry_deep_free(copy));
    stream_destroy(in_stream.stream);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    try_pin(300, 3);
    try_pin(60000, 200);
    numbers_like_addresses();
    free_made();
    return test_finish();
}

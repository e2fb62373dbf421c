/* Whichever call of the device fails, nothing leaks and the next try works; and streams are kept.
 */
#include "fixtures.h"
#include "late_backend.h"

static void fail_each_call(int cells) {
    struct mesh *mesh = make_mesh(cells);
    const ferry_graph graph = ferry_graph_of(mesh, 1, mesh_type);
    const ferry_graph heat = ferry_only_member(graph, cell_type, heat);
    int64_t failures = 0;
    for (int64_t call = 1;; call++) {
        ferry_deep *copy;
        late_fail_call(call);
        ferry_status status = ferry_deep_upload(&copy, &graph, NULL);
        CHECK(!status == (copy != NULL));
        if (!status) status = ferry_deep_refresh(copy, &heat, NULL);
        if (!status) status = ferry_deep_refresh(copy, &graph, NULL);
        if (!status) status = ferry_deep_download(&graph, copy, NULL);
        const bool was_reached = late_has_failed();
        late_fail_call(0);
        CHECK(was_reached || !status);
        failures += status != FERRY_OK;
        check_mesh_values(mesh);
        if (copy && !ferry_deep_info_of(copy).valid)
            CHECK_FAILS(ferry_deep_download(&graph, copy, NULL), FERRY_ERROR_INVALID_ARRAY,
                        "refresh all of it");
        if (copy) CHECK_OK(ferry_deep_refresh(copy, &graph, NULL));
        if (copy && call % 8 == 0) check_mesh_twin(copy, mesh);
        CHECK_OK(ferry_deep_free(copy));
        CHECK_EQUAL(ferry_counters_of(NULL).device_bytes, 0);
        if (!was_reached) break;
    }
    CHECK(failures >= 8);
}

static void set_time(void *mesh) {
    ((struct mesh *)mesh)->time = 9;
}

static void stream_order(void) {
    struct mesh *mesh = make_mesh(5);
    const ferry_graph graph = ferry_graph_of(mesh, 1, mesh_type);
    const ferry_options options = {.stream = late_stream_create()};
    ferry_deep *copy;
    CHECK_OK(ferry_deep_upload(&copy, &graph, &options));
    struct mesh *twin = ferry_deep_root(copy, struct mesh);
    late_stream_call(options.stream, set_time, twin);
    CHECK_OK(ferry_deep_refresh(copy, &graph, &options));
    late_stream_wait(options.stream);
    CHECK(twin->time == 0.5);
    late_stream_call(options.stream, set_time, twin);
    CHECK_OK(ferry_deep_download(&graph, copy, &options));
    CHECK(mesh->time == 9);
    late_stream_call(options.stream, set_time, twin);
    CHECK_OK(ferry_deep_free_on(copy, options.stream));
    late_stream_wait(options.stream);
    late_stream_destroy(options.stream);
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    fail_each_call(10);
    fail_each_call(1200);
    stream_order();
    free_made();
    return test_finish();
}

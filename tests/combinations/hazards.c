/* Pairs of features that once gave wrong data or a crash together. */
#include "check.h"
#include "late_backend.h"

#include <ferry/deep.h>
#include <ferry/interop.h>
#include <ferry/kernel.h>
#include <ferry/ops.h>

static const int numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19};
static const int offsets[] = {0, 2, 3, 6};

static ferry_array *upload(ferry_host host) {
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &host, NULL));
    return array;
}

static void check_and_free(ferry_array *array, const int *values, size_t bytes) {
    int found[sizeof numbers / sizeof *numbers];
    CHECK_EQUAL(ferry_info_of(array).value_bytes, bytes);
    test_read_device(found, ferry_values(array), bytes);
    CHECK(memcmp(found, values, bytes) == 0);
    CHECK_OK(ferry_free(array));
}

/* Two rows of three, with ghost cells, are a block of four rows of five. */
static void ghosts_round_a_crop(void) {
    const ferry_host first_column = ferry_crop(ferry_dense2(&numbers[0], 2, 3), 1, 0, 1);
    const int expected[] = {0, 1, 2, 5, 6, 7, 10, 11, 12, 15, 16, 17};
    check_and_free(upload(ferry_ghosts(first_column, 1)), expected, sizeof expected);
}

static void offsets_that_count_pairs(void) {
    ferry_host host = ferry_csr(&numbers[0], 3, &offsets[0]);
    check_and_free(upload(ferry_split(host, 2)), numbers, 12 * sizeof(int));
    host.axes[1].length = ferry_scaled(host.axes[1].length, 2, 0);
    ferry_array *array;
    CHECK_FAILS(ferry_upload(&array, &host, NULL), FERRY_ERROR_ARGUMENT, "use ferry_split");
}

static void results_over_their_source(void) {
    ferry_array *block = upload(ferry_dense1(&numbers[0], 20)), *flipped, *result;
    int *middle = (int *)ferry_values(block) + 10;
    const ferry_host elements_4_to_15 = ferry_strided(middle + 2, 3, 4, -4 * (int64_t)sizeof(int));
    CHECK_OK(ferry_wrap(&flipped, &elements_4_to_15, NULL));
    ferry_options options = {.into = middle - 8, .into_bytes = 3 * sizeof(int)};
    CHECK_FAILS(ferry_reduce_rows(&result, flipped, FERRY_MINIMUM, &options), FERRY_ERROR_ARGUMENT,
                "overlaps");
    options.into = middle + 5;
    CHECK_FAILS(ferry_convert(&result, flipped, &options), FERRY_ERROR_ARGUMENT, "overlaps");
    for (int first = 1; first <= 16; first += 15) {
        options.into = middle - 10 + first;
        CHECK_OK(ferry_reduce_rows(&result, flipped, FERRY_MINIMUM, &options));
        check_and_free(result, (int[]){12, 8, 4}, 3 * sizeof(int));
    }
    CHECK_OK(ferry_free(flipped));
    CHECK_OK(ferry_free(block));
}

/* Text loses its last bytes in an export, so the mark must follow the contents. */
static void text_and_bytes(void) {
    const char *words[] = {"ab", "c"}, *bytes[] = {"xyz", "uv"};
    const ferry_host text = ferry_strings(&words[0], 2);
    const ferry_host raw = ferry_jagged(&bytes[0], 2, ((const int[]){3, 2}));
    ferry_array *array = upload(text);
    CHECK_OK(ferry_refresh_part(array, &text, NULL, NULL));
    CHECK(ferry_info_of(array).text);
    CHECK_OK(ferry_refresh_part(array, &raw, NULL, NULL));
    CHECK(!ferry_info_of(array).text);
    CHECK_OK(ferry_refresh(array, &text, NULL));
    CHECK(ferry_info_of(array).text);
    CHECK_OK(ferry_free(array));
}

static void new_lengths_under_an_arrow_export(void) {
    const ferry_host three_rows = ferry_csr(&numbers[0], 3, &offsets[0]);
    const ferry_host two_rows = ferry_csr(&numbers[0], 2, &offsets[1]);
    ferry_array *array = upload(three_rows);
    struct ArrowDeviceArray exported;
    CHECK_OK(ferry_to_arrow_device(NULL, &exported, array, NULL));
    CHECK_OK(ferry_refresh(array, &three_rows, NULL));
    CHECK_FAILS(ferry_refresh(array, &two_rows, NULL), FERRY_ERROR_SHAPE, "Arrow export");
    int64_t found[4];
    test_read_device(found, exported.array.buffers[1], sizeof found);
    CHECK(found[1] == 2 && found[3] == 6);
    exported.array.release(&exported.array);
    CHECK_OK(ferry_refresh(array, &two_rows, NULL));
    CHECK_OK(ferry_free(array));
}

FERRY_KERNEL(append_double, (i), (ferry_appender)rows) {
    ferry_append(rows, double, 1, 0.5);
}

FERRY_KERNEL(count_runs, (i), (int *)runs, (const void *)address) {
    ferry_atomic_add(runs, 1);
}

struct link {
    struct link *next;
};

FERRY_STRUCT(link_type, struct link) {
    FERRY_LINK(next, link_type);
}

static void launches_on_failed_queries(void) {
    ferry_array *flat = upload(ferry_dense1(&numbers[0], 3));
    struct link only = {NULL};
    const ferry_graph graph = ferry_graph_of(&only, 1, link_type);
    ferry_deep *copy;
    CHECK_OK(ferry_deep_upload(&copy, &graph, NULL));
    int runs = 0;
#define CHECK_NO_LAUNCH(query, status, message)                                                    \
    CHECK_FAILS(ferry_for_count(1, count_runs(&runs, query), NULL), status, message)
    CHECK_NO_LAUNCH(ferry_values(NULL), FERRY_ERROR_ARGUMENT, "is NULL");
    CHECK_NO_LAUNCH(ferry_shape_of(NULL).values, FERRY_ERROR_ARGUMENT, "is NULL");
    CHECK_NO_LAUNCH(ferry_offsets(flat, 0), FERRY_ERROR_ARGUMENT, "no offsets");
    CHECK_NO_LAUNCH(ferry_offsets32(flat, 0), FERRY_ERROR_ARGUMENT, "no offsets");
    CHECK_NO_LAUNCH(ferry_appender_of(flat).counts, FERRY_ERROR_ARGUMENT, "appendable");
    CHECK_NO_LAUNCH(ferry_deep_root(copy, char), FERRY_ERROR_TYPE, "the root");
    CHECK_NO_LAUNCH(ferry_deep_address(copy, &numbers[0]), FERRY_ERROR_ARGUMENT, "in no object");
    CHECK_EQUAL(runs, 0);
    CHECK_OK(ferry_deep_free(copy));
    CHECK_OK(ferry_free(flat));
}

static void appending_another_type(void) {
    ferry_array *room, *rows;
    CHECK_OK(ferry_create_appendable(&room, FERRY_ELEMENT(int), 2, 1, NULL));
    CHECK_OK(ferry_for_count(1, append_double(ferry_appender_of(room)), NULL));
    CHECK_FAILS(ferry_compact(&rows, room, NULL), FERRY_ERROR_TYPE, "elements' 4 bytes");
    check_and_free(room, (int[]){0, 0}, 2 * sizeof(int));
}

static void frees_during_a_capture(void) {
    const ferry_host host = ferry_dense1(&numbers[0], 3);
    ferry_array *plain = upload(host), *exported = upload(host), *imported, *last = upload(host);
    DLManagedTensorVersioned *tensor;
    CHECK_OK(ferry_to_dlpack(&tensor, exported, NULL));
    const ferry_options options = {.context = ferry_info_of(exported).context};
    CHECK_OK(ferry_from_dlpack(&imported, tensor, NULL, &options));
    CHECK_OK(ferry_free(exported));
    const int64_t held_bytes = ferry_counters_of(NULL).device_bytes;
    late_set_capturing(true);
    CHECK_FAILS(ferry_free(plain), FERRY_ERROR_CAPTURE, "captured");
    CHECK_FAILS(ferry_free(imported), FERRY_ERROR_CAPTURE, "captured");
    late_set_capturing(false);
    CHECK_EQUAL(ferry_counters_of(NULL).device_bytes, held_bytes);
    CHECK_OK(ferry_free(last));
    CHECK_EQUAL(ferry_counters_of(NULL).device_bytes, 0);
}

/* With no later free, a trim or the context's end gives the memory back. */
static void last_free_during_a_capture(void) {
    const ferry_host host = ferry_dense1(&numbers[0], 3);
    for (int ends = 0; ends < 2; ends++) {
        ferry_array *array = upload(host);
        late_set_capturing(true);
        CHECK_FAILS(ferry_free(array), FERRY_ERROR_CAPTURE, "captured");
        late_set_capturing(false);
        if (ends)
            ferry_shutdown();
        else
            CHECK_OK(ferry_trim(NULL));
        CHECK_EQUAL(ends ? late_live_objects() : ferry_counters_of(NULL).device_bytes, 0);
    }
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    ghosts_round_a_crop();
    offsets_that_count_pairs();
    results_over_their_source();
    text_and_bytes();
    new_lengths_under_an_arrow_export();
    launches_on_failed_queries();
    /* A C compiler makes no GPU code. */
    if (!test_backend_is("cuda")) appending_another_type();
    if (test_backend_is("late")) frees_during_a_capture();
    if (test_backend_is("late")) last_free_during_a_capture();
    return test_finish();
}

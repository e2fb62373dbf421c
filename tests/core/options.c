/* An option that a call would ignore is refused, unless the call's array was made with it. */
#include "fixtures.h"

#include <ferry/deep.h>
#include <ferry/interop.h>

typedef struct plain {
    int value;
} plain;

FERRY_STRUCT(plain_type, plain) {}

static double values[2][2] = {{1, 2}, {3, 4}};

static void check_refused(const ferry_options *options, const char *name, ferry_array *array) {
    const ferry_host host = ferry_dense2(values[0], 2, 2);
    const ferry_graph graph = ferry_graph_of(&(plain){1}, 1, plain_type);
    const ferry_status wrong = FERRY_ERROR_ARGUMENT;
    ferry_array *made;
    ferry_deep *copy;
    ferry_task *task;
    struct DLManagedTensorVersioned *tensor;
    CHECK_FAILS(ferry_deep_upload(&copy, &graph, options), wrong, name);
    CHECK_FAILS(ferry_memcpy(values[0], values[1], sizeof values[0], options), wrong, name);
    if (!options->offsets32) CHECK_FAILS(ferry_to_dlpack(&tensor, array, options), wrong, name);
    if (options->type) return;
    CHECK_FAILS(ferry_download(&host, array, options), wrong, name);
    CHECK_FAILS(ferry_download_part(&host, array, NULL, options), wrong, name);
    CHECK_FAILS(ferry_download_new(&made, array, options), wrong, name);
    CHECK_FAILS(ferry_download_async(&task, &host, array, options), wrong, name);
    CHECK_FAILS(ferry_refresh(array, &host, options), wrong, name);
    CHECK_FAILS(ferry_refresh_async(&task, array, &host, options), wrong, name);
}

#define CHECK_IDLE(field, ...)                                                                     \
    check_refused(&(ferry_options){.field = __VA_ARGS__}, "options." #field " does nothing", array)

static void idle_options_are_refused(void) {
    const ferry_host host = ferry_dense2(values[0], 2, 2);
    ferry_array *array;
    CHECK_OK(ferry_upload(&array, &host, NULL));
    CHECK_IDLE(layout, FERRY_COLUMN_MAJOR);
    CHECK_IDLE(order, {1, 0});
    CHECK_IDLE(width, 3);
    CHECK_IDLE(row_alignment, 64);
    CHECK_IDLE(fill, 1);
    CHECK_IDLE(fill_element, values);
    CHECK_IDLE(type, FERRY_FLOAT32);
    CHECK_IDLE(depth, 2);
    CHECK_IDLE(offsets32, 1);
    CHECK_IDLE(capacity, 100);
    CHECK_IDLE(row_capacity, 100);
    CHECK_IDLE(into, values);
    CHECK_IDLE(into_bytes, 100);
    CHECK_FAILS(ferry_download(&host, array, &(ferry_options){.type = FERRY_INT8}),
                FERRY_ERROR_TYPE, "options.type is int8");
    ferry_context *other = test_context(&(ferry_context_options){0});
    CHECK_FAILS(ferry_download(&host, array, &(ferry_options){.context = other}),
                FERRY_ERROR_ARGUMENT, "options.context names another");
    ferry_context_destroy(other);
    CHECK_OK(ferry_free(array));
}

static void the_makers_options_pass(void) {
    const ferry_host host = ferry_dense2(values[0], 2, 2);
    const ferry_options options = {
        .width = 4, .fill = 1, .type = FERRY_FLOAT32, .depth = 2, .row_capacity = 9};
    ferry_array *array, *rows;
    CHECK_OK(ferry_upload(&array, &host, &options));
    CHECK_OK(ferry_refresh(array, &host, &options));
    values[1][0] = 0;
    CHECK_OK(ferry_download(&host, array, &options));
    CHECK(values[1][0] == 3);
    CHECK_OK(ferry_download(&host, array, &(ferry_options){.layout = FERRY_PADDED}));
    CHECK_OK(ferry_download_new(&rows, array, &options));
    CHECK_OK(ferry_free(rows));
    CHECK_OK(ferry_free(array));
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    idle_options_are_refused();
    the_makers_options_pass();
    return test_finish();
}

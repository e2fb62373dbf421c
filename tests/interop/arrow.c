/* Arrow exports, read as the specification says. The Python tests also give them to pyarrow. */
#include "samples.h"

#include <stdio.h>

/* The formats from the root down, with a space after each. */
static void check_formats(struct ArrowSchema *root, const char *expected) {
    char formats[80] = "";
    for (const struct ArrowSchema *node = root; node;
         node = node->n_children ? node->children[0] : NULL) {
        const size_t used = strlen(formats);
        snprintf(formats + used, sizeof formats - used, "%s ", node->format);
        CHECK(node->n_children <= 1 && !node->dictionary && node->release);
    }
    if (strcmp(formats, expected) != 0) test_fail(__FILE__, __LINE__, "got %s", formats);
    root->release(root);
    CHECK(!root->release);
}

static void check_node(const struct ArrowArray *node, int length, int buffers, int children) {
    CHECK_EQUAL(node->length, length);
    CHECK_EQUAL(node->n_buffers, buffers);
    CHECK_EQUAL(node->n_children, children);
    CHECK(!node->null_count && !node->offset && !node->buffers[0] && !node->dictionary);
}

static void release(struct ArrowArray *root) {
    root->release(root);
    CHECK(!root->release);
}

/* Frees the array, so that only the export keeps it alive. */
static struct ArrowArray hand_over(ferry_array *array, int offsets32, const char *formats) {
    /* [export] */
    struct ArrowSchema schema;
    struct ArrowDeviceArray exported;
    const ferry_options options = {.offsets32 = offsets32};
    CHECK_OK(ferry_to_arrow_device(&schema, &exported, array, &options));
    /* [/export] */
    CHECK_OK(ferry_free(array));
    CHECK_EQUAL(exported.device_type, test_backend_is("cuda") ? 2 : 1);
    CHECK_EQUAL(exported.device_id, test_backend_is("cuda") ? 0 : -1);
    CHECK(!exported.sync_event && !exported.reserved[0] && !exported.reserved[2]);
    check_formats(&schema, formats);
    return exported.array;
}

static void exports_rows(ferry_options stored, int offsets32) {
    ferry_array *array = upload_three_rows(&stored);
    const void *values = ferry_values(array);
    const int is_packed = ferry_shape_of(array).packed;
    struct ArrowArray rows = hand_over(array, offsets32, offsets32 ? "+l i " : "+L i ");
    check_node(&rows, 3, 2, 1);
    check_node(rows.children[0], 5, 2, 0);
    if (offsets32)
        CHECK_HOLDS(rows.buffers[1], int32_t, 0, 3, 3, 5);
    else
        CHECK_HOLDS(rows.buffers[1], int64_t, 0, 3, 3, 5);
    CHECK_EQUAL(rows.children[0]->buffers[1] == values, is_packed);

    /* A consumer may keep a child, and release the parent at once. */
    struct ArrowArray child = *rows.children[0];
    rows.children[0]->release = NULL;
    release(&rows);
    CHECK_HOLDS(child.buffers[1], int, 1, 2, 3, 4, 5);
    release(&child);
}

static void exports_fixed_axes(ferry_layout layout) {
    const double matrix[] = {1, 2, 3, 4, 5, 6};
    struct ArrowArray rows =
        hand_over(upload_sample(ferry_dense3(matrix, 1, 2, 3), &(ferry_options){.layout = layout}),
                  0, "+w:2 +w:3 g ");
    check_node(&rows, 1, 1, 1);
    check_node(rows.children[0], 2, 1, 1);
    check_node(rows.children[0]->children[0], 6, 2, 0);
    CHECK_HOLDS(rows.children[0]->children[0]->buffers[1], double, 1, 2, 3, 4, 5, 6);
    release(&rows);
}

static void exports_strings(ferry_options stored, int offsets32) {
    struct ArrowArray sentences =
        hand_over(upload_sentences(&stored), offsets32, offsets32 ? "+l u " : "+L U ");
    const struct ArrowArray *words = sentences.children[0];
    check_node(&sentences, 3, 2, 1);
    check_node(words, 3, 3, 0);
    if (offsets32) {
        CHECK_HOLDS(sentences.buffers[1], int32_t, 0, 2, 2, 3);
        CHECK_HOLDS(words->buffers[1], int32_t, 0, 3, 3, 8);
    } else {
        CHECK_HOLDS(sentences.buffers[1], int64_t, 0, 2, 2, 3);
        CHECK_HOLDS(words->buffers[1], int64_t, 0, 3, 3, 8);
    }
    CHECK_HOLDS(words->buffers[2], char, 'o', 'n', 'e', 't', 'h', 'r', 'e', 'e');
    release(&sentences);
}

/* Enough that the device builds the offsets. The C Data interface is then read directly. */
static void exports_many_strings_to_the_host(void) {
    enum { COUNT = 20000 };
    static char texts[COUNT][8], *strings[COUNT];
    for (int i = 0; i < COUNT; i++)
        snprintf(strings[i] = texts[i], sizeof *texts, "%.0d", i % 3 * i);
    ferry_array *array = upload_sample(ferry_strings(strings, COUNT), NULL);
    struct ArrowArray on_host;
    struct ArrowDeviceArray on_device;
    CHECK_OK(ferry_to_arrow(NULL, &on_host, array, NULL));
    CHECK_OK(ferry_to_arrow_device(NULL, &on_device, array, NULL));
    CHECK_OK(ferry_free(array));
    check_node(&on_host, COUNT, 3, 0);
    const int64_t *offsets = on_host.buffers[1];
    static char bytes[sizeof texts];
    test_read_device(bytes, on_device.array.buffers[2], (size_t)offsets[COUNT]);
    CHECK(memcmp(bytes, on_host.buffers[2], (size_t)offsets[COUNT]) == 0);
    for (int i = 0; i < COUNT; i++) {
        CHECK_EQUAL(offsets[i + 1] - offsets[i], strlen(texts[i]));
        CHECK(memcmp(bytes + offsets[i], texts[i], strlen(texts[i])) == 0);
    }
    release(&on_host);
    release(&on_device.array);
}

static void exports_nothing(void) {
    struct ArrowArray none =
        hand_over(upload_sample(ferry_strings((char **)NULL, 0), NULL), 1, "u ");
    check_node(&none, 0, 3, 0);
    CHECK_HOLDS(none.buffers[1], int32_t, 0);
    release(&none);
}

static void refuses(ferry_element element, const char *message) {
    double zeros[4] = {0};
    ferry_host host = ferry_dense1(zeros, 1);
    host.element = element;
    ferry_array *array = upload_sample(host, NULL);
    struct ArrowSchema schema;
    struct ArrowArray exported;
    CHECK_FAILS(ferry_to_arrow(&schema, &exported, array, NULL), FERRY_ERROR_TYPE, message);
    CHECK(!schema.release && !exported.release);
    CHECK_FAILS(ferry_to_arrow_device(&schema, NULL, array, NULL), FERRY_ERROR_ARGUMENT, "NULL");
    CHECK_OK(ferry_free(array));
}

int main(int argc, char **argv) {
    test_start(argc, argv);
    const ferry_options layouts[] = {{0}, {.offsets32 = 1}, {.width = 7}, {.row_alignment = 32}};
    for (size_t i = 0; i < 2 * (sizeof layouts / sizeof *layouts); i++) {
        exports_rows(layouts[i / 2], (int)(i % 2));
        exports_strings(layouts[i / 2], (int)(i % 2));
    }
    exports_fixed_axes(FERRY_PACKED);
    exports_fixed_axes(FERRY_COLUMN_MAJOR);
    exports_many_strings_to_the_host();
    exports_nothing();
    refuses(ferry_make_element(24, 8, FERRY_OPAQUE), "Arrow has no type for 24-byte structs");
    refuses(ferry_element_of(FERRY_COMPLEX64), "Arrow has no type for complex64");
    refuses(ferry_element_of(FERRY_BFLOAT16), "Arrow has no type for bfloat16");
    return test_finish();
}

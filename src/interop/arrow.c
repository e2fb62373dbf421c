/* Arrow arrays over Ferry's. Each axis is one Arrow node, whose items are that axis's entries. A
 * consumer may move a node away from its parent, so each owns what it points at. */
#include "base/error.h"
#include "describe/element.h"
#include "interop/formats.h"
#include "interop/share.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static bool holds_strings(const ferry_array *array) {
    return array->text && array->shape.rank > 1;
}

/* The axis whose entries are numbers or strings. */
static int leaf_axis(const ferry_array *array) {
    return array->shape.rank - (holds_strings(array) ? 2 : 1);
}

/* ---- The schema ---- */

typedef struct schema_node {
    struct ArrowSchema child, *children[1];
    char format[24], metadata[BOOL8_METADATA_BYTES];
} schema_node;

static void release_schema(struct ArrowSchema *schema) {
    schema_node *node = schema->private_data;
    if (node->child.release) node->child.release(&node->child);
    free(node);
    schema->release = NULL;
}

static ferry_status export_schema(struct ArrowSchema *schema, const ferry_array *array, int axis,
                                  bool offsets32) {
    schema_node *node = calloc(1, sizeof *node);
    if (!node) return FAIL_HOST_MEMORY("an Arrow schema");
    /* Nothing is null, but Arrow's types are nullable by default, and a consumer that compares
     * types would find any other unequal. */
    *schema = (struct ArrowSchema){.format = node->format,
                                   .name = axis ? "item" : "",
                                   .flags = ARROW_FLAG_NULLABLE,
                                   .release = release_schema,
                                   .private_data = node};
    if (axis == leaf_axis(array)) {
        const ferry_type type = array->layout.element.type;
        const char *text_format = offsets32 ? "u" : "U";
        schema->format = holds_strings(array) ? text_format : format_of_numbers(type);
        if (type != FERRY_BOOL || holds_strings(array)) return FERRY_OK;
        format_write_bool8(node->metadata);
        schema->metadata = node->metadata;
        return FERRY_OK;
    }
    if (layout_is_jagged(&array->layout, axis + 1))
        schema->format = offsets32 ? "+l" : "+L";
    else
        snprintf(node->format, sizeof node->format, "+w:%" PRId64,
                 array->shape.axes[axis + 1].extent);
    node->children[0] = &node->child;
    schema->children = node->children;
    schema->n_children = 1;
    return export_schema(&node->child, array, axis + 1, offsets32);
}

static ferry_status check_arrow_can_hold(const ferry_array *array) {
    const ferry_element element = array->layout.element;
    if (!holds_strings(array) && !format_of_numbers(element.type))
        return FAIL(FERRY_ERROR_TYPE, "Arrow has no type for %s", element_name(element).text);
    for (int axis = 1; axis < array->shape.rank; axis++)
        if (!layout_is_jagged(&array->layout, axis) && array->shape.axes[axis].extent > INT32_MAX)
            return FAIL(FERRY_ERROR_RANGE,
                        "axis %d has length %" PRId64 ", too long for an Arrow fixed-size list",
                        axis, array->shape.axes[axis].extent);
    return FERRY_OK;
}

/* ---- The data ---- */

enum { MOST_BUFFERS = 3 };

typedef struct array_node {
    struct ArrowArray child, *children[1];
    const void *buffers[MOST_BUFFERS]; /* the first is the validity bitmap, which stays NULL */
    ferry_array *owners[MOST_BUFFERS];
    ferry_context *context; /* that made `ready`; only the root node has these two */
    event *ready;
} array_node;

static void destroy_event(const array_node *node) {
    device *target = node->context->device;
    void *saved[3];
    if (context_refuse_fork()) return;
    const ferry_status status = target->backend->enter(target, NULL, NULL, saved);
    /* An event may be destroyed during a capture. After a device reset it is gone already. */
    if (node->ready && (!status || status == FERRY_ERROR_CAPTURE))
        target->backend->event_destroy(target, node->ready);
    if (!status) target->backend->leave(target, saved);
    context_release(node->context);
}

static void release_array(struct ArrowArray *exported) {
    array_node *node = exported->private_data;
    if (node->context) destroy_event(node);
    if (node->child.release) node->child.release(&node->child);
    for (int i = 1; i < exported->n_buffers; i++) {
        node->owners[i]->arrow_buffers--;
        ferry_free(node->owners[i]);
    }
    free(node);
    exported->release = NULL;
}

static void add_buffer(struct ArrowArray *exported, shared_buffer buffer) {
    array_node *node = exported->private_data;
    buffer.owner->arrow_buffers++;
    node->owners[exported->n_buffers] = buffer.owner;
    node->buffers[exported->n_buffers++] = buffer.address;
}

static ferry_status add_offsets(struct ArrowArray *exported, const ferry_array *array, int axis,
                                const ferry_options *options) {
    shared_buffer offsets;
    TRY(share_offsets(&offsets, array, axis, options));
    add_buffer(exported, offsets);
    return FERRY_OK;
}

static ferry_status add_strings(struct ArrowArray *exported, const ferry_array *text,
                                const ferry_options *options) {
    ferry_array *strings;
    TRY(strings_without_ends(&strings, text, options));
    ferry_status status = add_offsets(exported, strings, 1, options);
    add_buffer(exported, (shared_buffer){strings, strings->values});
    return status;
}

/* After a failure, the root's `release` frees what was built, if it is set. */
static ferry_status export_axis(struct ArrowArray *exported, const ferry_array *packed, int axis,
                                const ferry_options *options) {
    array_node *node = calloc(1, sizeof *node);
    if (!node) return FAIL_HOST_MEMORY("an Arrow array");
    *exported = (struct ArrowArray){.length = packed->shape.axes[axis].total,
                                    .n_buffers = 1,
                                    .buffers = node->buffers,
                                    .release = release_array,
                                    .private_data = node};
    if (axis == leaf_axis(packed)) {
        if (holds_strings(packed)) return add_strings(exported, packed, options);
        add_buffer(exported, share_values(packed));
        return FERRY_OK;
    }
    if (layout_is_jagged(&packed->layout, axis + 1))
        TRY(add_offsets(exported, packed, axis + 1, options));
    node->children[0] = &node->child;
    exported->children = node->children;
    exported->n_children = 1;
    return export_axis(&node->child, packed, axis + 1, options);
}

/* Marks the point in the caller's stream at which the data is in place. Host memory has no events,
 * so it must be in place on return. */
static ferry_status mark_ready(struct ArrowDeviceArray *exported, const ferry_array *array,
                               const ferry_options *options) {
    if (!options->stream) return FERRY_OK;
    ferry_work work;
    TRY(work_enter(&work, array->context, options, is_on_gpu(array) ? STREAM_QUEUE : STREAM_WAIT));
    if (!is_on_gpu(array)) return work_leave(&work, FERRY_OK);
    device *target = work_device(&work);
    array_node *root = exported->array.private_data;
    root->context = context_retain(array->context);
    exported->sync_event = (void *)&root->ready;
    ferry_status status = target->backend->event_create(target, &root->ready);
    if (!status) status = target->backend->event_record(target, root->ready, work.stream);
    return work_leave(&work, status);
}

static ferry_status export_data(struct ArrowDeviceArray *exported, const ferry_array *array,
                                const ferry_options *options) {
    const ferry_options packing = {
        .stream = options->stream, .depth = 1, .offsets32 = options->offsets32};
    ferry_array *copy = NULL;
    if (!array->shape.packed) TRY(ferry_convert(&copy, array, &packing));
    ferry_status status = export_axis(&exported->array, copy ? copy : array, 0, options);
    ferry_free(copy);
    TRY(status);
    exported->device_type = is_on_gpu(array) ? ARROW_DEVICE_CUDA : ARROW_DEVICE_CPU;
    exported->device_id = is_on_gpu(array) ? array->context->device->ordinal : -1;
    return mark_ready(exported, array, options);
}

static ferry_status begin_export(struct ArrowSchema *schema, const ferry_array *array,
                                 const ferry_options **options) {
    if (schema) *schema = (struct ArrowSchema){0};
    TRY(share_begin(array, options));
    return check_arrow_can_hold(array);
}

static ferry_status export_both(struct ArrowSchema *schema, struct ArrowDeviceArray *exported,
                                const ferry_array *array, const ferry_options *options) {
    ferry_status status = export_data(exported, array, options);
    if (!status && schema) status = export_schema(schema, array, 0, options->offsets32);
    if (!status) return FERRY_OK;
    saved_error failure;
    error_save(&failure, status);
    if (schema && schema->release) schema->release(schema);
    if (exported->array.release) exported->array.release(&exported->array);
    *exported = (struct ArrowDeviceArray){0};
    return error_restore(&failure);
}

ferry_status ferry_to_arrow_device(struct ArrowSchema *schema, struct ArrowDeviceArray *exported,
                                   const ferry_array *array, const ferry_options *options) {
    REQUIRE(exported);
    *exported = (struct ArrowDeviceArray){0};
    TRY(begin_export(schema, array, &options));
    return export_both(schema, exported, array, options);
}

ferry_status ferry_to_arrow(struct ArrowSchema *schema, struct ArrowArray *exported,
                            const ferry_array *array, const ferry_options *options) {
    REQUIRE(exported);
    *exported = (struct ArrowArray){0};
    TRY(begin_export(schema, array, &options));
    ferry_array *rows = NULL;
    if (is_on_gpu(array))
        TRY(ferry_download_new(&rows, array, &(ferry_options){.stream = options->stream}));
    struct ArrowDeviceArray on_host = {0};
    ferry_status status = export_both(schema, &on_host, rows ? rows : array, options);
    ferry_free(rows);
    *exported = on_host.array;
    return status;
}

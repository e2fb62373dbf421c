/* Makes a column's nodes from the chunks, and checks all that needs no pass over the rows. */
#include "base/error.h"
#include "interop/table.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

/* `needed` is the entries that its parent may refer to. */
static ferry_status check_array(const struct ArrowArray *array, const column_step *step,
                                int64_t needed) {
    const ferry_status status = FERRY_ERROR_ARGUMENT;
    if (!array || !array->release) return FAIL(status, "an array is NULL or has been released");
    if (array->length < 0 || array->offset < 0 || array->offset > SIZE_LIMIT - array->length)
        return FAIL(status, "an array has length %" PRId64 " and offset %" PRId64, array->length,
                    array->offset);
    if (array->length < needed)
        return FAIL(status, "a child has length %" PRId64 ", but its parent needs %" PRId64,
                    array->length, needed);
    const int64_t buffers = array->buffers ? array->n_buffers : 0,
                  children = array->children ? array->n_children : 0;
    if (!buffers || buffers < step->buffers ||
        (buffers > step->buffers && step->kind != STEP_VIEWS))
        return FAIL(status, "an array has %" PRId64 " buffers, but its type has %d", buffers,
                    step->buffers);
    if (children != step->children)
        return FAIL(status, "an array has %" PRId64 " children, but its type has %" PRId64,
                    children, step->children);
    if ((array->dictionary != NULL) != (step->kind == STEP_DICTIONARY))
        return FAIL(status, "only one of an array and its schema has a dictionary");
    if (array->null_count > 0 && !array->buffers[0])
        return FAIL(status, "an array has nulls, but no validity bitmap");
    return FERRY_OK;
}

static ferry_status check_buffer(const void *buffer, int64_t entries) {
    return buffer || !entries ? FERRY_OK
                              : FAIL(FERRY_ERROR_ARGUMENT, "a buffer that is not empty is NULL");
}

/* Arrow does not say how long a buffer is, so the last offset is the only bound on the bytes. */
static ferry_status take_bytes(column_node *node, const column_step *step,
                               const struct ArrowArray *array) {
    node->data = &array->buffers[2];
    if (array->length)
        node->limit =
            node_offset_at(node, array->offset + array->length, integer_bytes(step->type));
    if (node->limit < 0 || node->limit > SIZE_LIMIT)
        return FAIL(FERRY_ERROR_ARGUMENT, "the last offset of an array is %" PRId64, node->limit);
    return check_buffer(*node->data, node->limit);
}

static ferry_status take_view_buffers(column_node *node, const column_step *step,
                                      const struct ArrowArray *array) {
    node->data = &array->buffers[2];
    node->limit = array->n_buffers - step->buffers;
    TRY(check_buffer(node->data[node->limit], node->limit));
    for (int64_t i = 0; i < node->limit; i++)
        TRY(check_buffer(node->data[i], node_buffer_bytes(node, i)));
    return FERRY_OK;
}

static ferry_status take_buffers(column_node *node, const column_step *step,
                                 const struct ArrowArray *array) {
    *node = (column_node){.offset = array->offset,
                          .validity = array->null_count ? array->buffers[0] : NULL};
    if (step->kind == STEP_STRUCT || step->kind == STEP_FIXED) return FERRY_OK;
    node->values = array->buffers[1];
    TRY(check_buffer(node->values, array->length));
    if (step->kind == STEP_BINARY || step->kind == STEP_STRINGS)
        return take_bytes(node, step, array);
    return step->kind == STEP_VIEWS ? take_view_buffers(node, step, array) : FERRY_OK;
}

/* The entries that the next step must have, for a node that has `length`. The offsets of a list and
 * the indexes of a dictionary are checked when they are selected. */
static int64_t entries_needed(const column_node *node, const column_step *step, int64_t length) {
    if (step->kind == STEP_BINARY) return node->limit;
    if (step->kind != STEP_STRUCT && step->kind != STEP_FIXED) return 0;
    return size_product(node->offset + length, step->kind == STEP_FIXED ? step->size : 1);
}

static ferry_status make_chunk_nodes(table_column *self, column_node *nodes,
                                     const struct ArrowArray *array) {
    const column_step *owner = NULL; /* of `array` */
    int64_t needed = 0;
    for (int i = 0; i < self->step_count; i++) {
        column_step *step = &self->steps[i];
        int64_t length = needed;
        if (step->buffers) {
            if (owner) array = owner->children ? array->children[owner->member] : array->dictionary;
            owner = step;
            TRY(check_array(array, step, needed));
            TRY(take_buffers(&nodes[i], step, array));
            length = array->length;
        } else {
            if (needed > SIZE_LIMIT)
                return FAIL(FERRY_ERROR_ARGUMENT, "an array overflows the limit of 2^48 entries");
            nodes[i] = (column_node){.values = array->buffers[array->n_buffers - 1]};
            if (step->kind == STEP_NUMBERS) TRY(check_buffer(nodes[i].values, length));
        }
        if (i) nodes[i - 1].limit = length;
        step->has_nulls |= nodes[i].validity != NULL;
        needed = entries_needed(&nodes[i], step, length);
    }
    return FERRY_OK;
}

ferry_status column_make_nodes(table_column *self) {
    const ferry_table *table = self->table;
    if (self->problem || !table->chunk_count) return FERRY_OK;
    self->nodes = malloc((size_t)(table->chunk_count * self->step_count) * sizeof *self->nodes);
    if (!self->nodes) return FAIL_HOST_MEMORY("a table's chunks");
    for (int64_t i = 0; i < table->chunk_count; i++) {
        const ferry_status status =
            make_chunk_nodes(self, self->nodes + i * self->step_count, &table->chunks[i]);
        if (!status) continue;
        char place[64] = "";
        if (table->chunk_count > 1)
            snprintf(place, sizeof place, ", in the chunk from row %" PRIu64, table->starts[i]);
        return column_keep_problem(self, column_blame(self, place, status));
    }
    return FERRY_OK;
}

/* What each column of the model must give, from its plain values alone. */
#include "model.h"

#include <inttypes.h>
#include <stdio.h>

static bool has_rows(const field *type) {
    return (type->kind >= BYTES && type->kind <= FIXED_BYTES) || type->kind == LIST ||
           type->kind == FIXED_LIST;
}

/* Counts the columns under a field, and lists them unless `columns` is NULL. */
static int list_columns(model_column *columns, const field *type, model_column way) {
    way.path[way.length++] = type;
    way.rank += has_rows(type);
    if (!type->child_count || way.rank > FERRY_MAX_RANK) {
        way.is_readable = type->kind != UNREADABLE && way.rank <= FERRY_MAX_RANK;
        if (columns) *columns = way;
        return 1;
    }
    int count = 0;
    const size_t used = strlen(way.name);
    for (int i = 0; i < type->child_count; i++) {
        way.members[way.length - 1] = i;
        if (type->kind == STRUCT)
            snprintf(way.name + used, sizeof way.name - used, "%s%c", used ? "." : "", "cab"[i]);
        count += list_columns(columns ? columns + count : NULL, type->children[i], way);
    }
    return count;
}

int model_columns(model_column **columns, model *self) {
    const int count = list_columns(NULL, self->root, (model_column){.rank = 1});
    *columns = model_allocate(self, (size_t)count * sizeof **columns);
    return list_columns(*columns, self->root, (model_column){.rank = 1});
}

static void append(byte_list *self, const void *bytes, size_t count) {
    if (!self->bytes || self->count + count > self->room) {
        self->room = 2 * (self->count + count) + 64;
        self->bytes = realloc(self->bytes, self->room);
        CHECK(self->bytes != NULL);
    }
    memcpy(self->bytes + self->count, bytes, count);
    self->count += count;
}

typedef struct flattening {
    expectation *out;
    const model_column *column;
    int64_t subscripts[FERRY_MAX_RANK + 1];
    int null_axis;
} flattening;

/* Ferry checks the axes from the outermost in, so it names the first null of the first that has
 * any.
 */
static void note_null(flattening *self, int axis) {
    if (axis >= self->null_axis) return;
    self->null_axis = axis;
    char *next = self->out->null_place;
    next += sprintf(next, "row %" PRId64 "%s", self->subscripts[0], axis ? ", entry " : "");
    for (int i = 1; i <= axis; i++) next += sprintf(next, "[%" PRId64 "]", self->subscripts[i]);
    sprintf(next, ": it is null");
}

static void add_number(expectation *out, const value *own) {
    uint64_t bits = out->type == FERRY_FLOAT16   ? 0x3c00
                    : out->type == FERRY_FLOAT32 ? 0x3f800000
                    : out->type == FERRY_FLOAT64 ? 0x3ff0000000000000
                                                 : 1;
    if (own) bits = out->type == FERRY_BOOL ? own->bits != 0 : own->bits;
    append(&out->values, &bits, ferry_element_of(out->type).size);
}

/* `own` is NULL within a null. */
static void flatten(flattening *self, int depth, int axis, const value *own) {
    expectation *out = self->out;
    const field *type = self->column->path[depth];
    if (own && own->is_null) {
        note_null(self, axis);
        own = NULL;
    }
    if (type->kind == STRUCT || type->kind == DICTIONARY) {
        if (own)
            own = type->kind == STRUCT ? &own->items[self->column->members[depth]]
                                       : &type->dictionary[own->bits];
        flatten(self, depth + 1, axis, own);
        return;
    }
    if (!has_rows(type)) {
        add_number(out, own);
        return;
    }
    const bool is_fixed = type->kind == FIXED_BYTES || type->kind == FIXED_LIST;
    const int count = own ? own->count : is_fixed ? type->size : 0;
    append(&out->lengths[axis + 1], &(int64_t){count + type->is_text}, sizeof(int64_t));
    for (int i = 0; i < count; i++) {
        self->subscripts[axis + 1] = i;
        if (type->child_count)
            flatten(self, depth + 1, axis + 1, own ? &own->items[i] : NULL);
        else
            append(&out->values, own ? &own->bytes[i] : "\1", 1);
    }
    append(&out->values, "", type->is_text);
}

expectation expect_rows(const model *self, const model_column *column,
                        const ferry_selection *rows) {
    const field *leaf = column->path[column->length - 1];
    expectation out = {.rank = column->rank, .is_text = leaf->is_text, .rows = rows->count};
    out.type = leaf->kind == NUMBER ? leaf->type
               : leaf->is_text      ? FERRY_ELEMENT(char).type
               : has_rows(leaf)     ? FERRY_UINT8
                                    : FERRY_BOOL;
    for (int i = 0, axis = 0; i < column->length; i++) {
        const field_kind kind = column->path[i]->kind;
        axis += has_rows(column->path[i]);
        if (kind == LIST || kind == BYTES || kind == VIEWS) out.jagged_axes |= 1U << axis;
    }
    flattening job = {&out, column, .null_axis = FERRY_MAX_RANK};
    for (int64_t i = rows->first; i < rows->first + rows->count; i++) {
        job.subscripts[0] = rows->indexes ? rows->indexes[i] : i;
        flatten(&job, 0, 0, &self->rows[job.subscripts[0]]);
    }
    return out;
}

void expectation_free(expectation *self) {
    for (int axis = 0; axis < FERRY_MAX_RANK; axis++) free(self->lengths[axis].bytes);
    free(self->values.bytes);
}

static bool device_holds(const void *device, const void *expected, size_t bytes) {
    if (!bytes) return true;
    char *actual = malloc(bytes);
    CHECK(actual != NULL);
    test_read_device(actual, device, bytes);
    const bool is_same = memcmp(actual, expected, bytes) == 0;
    free(actual);
    return is_same;
}

static bool has_lengths(ferry_shape_axis axis, const byte_list *lengths) {
    byte_list offsets = {0};
    int64_t total = 0;
    bool is_same = true;
    append(&offsets, &total, sizeof total);
    for (size_t at = 0; at < lengths->count; at += sizeof total) {
        int64_t length;
        memcpy(&length, lengths->bytes + at, sizeof length);
        total += length;
        append(&offsets, &total, sizeof total);
        is_same &= axis.offsets || axis.extent == length;
    }
    is_same &= axis.total == total &&
               (!axis.offsets || device_holds(axis.offsets, offsets.bytes, offsets.count));
    free(offsets.bytes);
    return is_same;
}

const char *expectation_difference(const expectation *self, const ferry_array *array) {
    const ferry_info info = ferry_info_of(array);
    const ferry_shape shape = ferry_shape_of(array);
    if (info.element.type != self->type || info.text != self->is_text) return "the type";
    if (info.rank != self->rank || info.rows != self->rows) return "the rank or the rows";
    for (int axis = 1; axis < self->rank; axis++) {
        if ((shape.axes[axis].offsets != NULL) != (self->jagged_axes >> axis & 1))
            return "which axes are jagged";
        if (!has_lengths(shape.axes[axis], &self->lengths[axis])) return "the lengths";
    }
    return device_holds(shape.values, self->values.bytes, self->values.count) ? NULL : "the values";
}

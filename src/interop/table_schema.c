/* Finds the columns of an Arrow schema, and the steps that lead to each. */
#include "base/error.h"
#include "interop/formats.h"
#include "interop/table.h"

#include <stdlib.h>

/* The way from the root to the field that is being read. */
typedef struct field_path {
    ferry_table *table;
    int64_t column_room;
    column_step steps[MAX_STEPS];
    int step_count;
} field_path;

static bool adds_axis(step_kind kind) {
    return kind >= STEP_LIST && kind <= STEP_VIEWS;
}

static int next_axis(const field_path *self) {
    if (!self->step_count) return 0;
    const column_step *last = &self->steps[self->step_count - 1];
    return last->axis + adds_axis(last->kind);
}

static ferry_status add_step(field_path *self, column_step step) {
    step.axis = next_axis(self);
    if (step.axis + adds_axis(step.kind) >= FERRY_MAX_RANK)
        return FAIL(FERRY_ERROR_UNSUPPORTED, "it has more than %d axes", FERRY_MAX_RANK);
    if (self->step_count == MAX_STEPS)
        return FAIL(FERRY_ERROR_UNSUPPORTED, "it is nested more than %d deep", MAX_STEPS);
    self->steps[self->step_count++] = step;
    return FERRY_OK;
}

static ferry_status add_bytes(field_path *self, column_step rows) {
    TRY(add_step(self, rows));
    return add_step(self, (column_step){.kind = STEP_NUMBERS, .type = FERRY_UINT8});
}

static ferry_status refuse_format(const char *format) {
    return FAIL(FERRY_ERROR_TYPE, "Ferry cannot read Arrow's %s (format \"%.40s\")",
                format_name(format), format);
}

static ferry_status add_fixed_list(field_path *self, const struct ArrowSchema *field,
                                   int32_t size) {
    int32_t extents[FERRY_MAX_RANK];
    int rank;
    TRY(format_list_shape(extents, &rank, field->metadata, size));
    for (int axis = 0; axis < rank; axis++)
        TRY(add_step(self, (column_step){.kind = STEP_FIXED,
                                         .size = extents[axis],
                                         .buffers = !axis,
                                         .children = !axis}));
    return FERRY_OK;
}

/* A capital letter marks the large form of a list, binary or string. */
static ferry_type offset_type(char letter) {
    return letter < 'a' ? FERRY_INT64 : FERRY_INT32;
}

/* Adds the steps of one field, but not those of its children. */
static ferry_status add_field(field_path *self, const struct ArrowSchema *field) {
    const char *format = field->format;
    if (!format) return FAIL(FERRY_ERROR_ARGUMENT, "its schema has no format");
    const ferry_type number = format_number_type(format);
    int32_t size;
    if (field->dictionary && (!type_is_integer(number) || format[1]))
        return FAIL(FERRY_ERROR_ARGUMENT,
                    "its dictionary indexes have the format \"%.40s\", which is no integer's",
                    format);
    if (number) {
        const bool is_bool8 = number == FERRY_INT8 && format_is_bool8(field->metadata);
        const step_kind kind = is_bool8 ? STEP_BOOL8 : STEP_NUMBERS;
        return add_step(
            self, (column_step){field->dictionary ? STEP_DICTIONARY : kind, number, .buffers = 2});
    }
    if (!strcmp(format, "b")) return add_step(self, (column_step){STEP_BITS, .buffers = 2});
    if (!strcmp(format, "u") || !strcmp(format, "U"))
        return add_step(self, (column_step){STEP_STRINGS, offset_type(*format), .buffers = 3});
    if (!strcmp(format, "z") || !strcmp(format, "Z"))
        return add_bytes(self, (column_step){STEP_BINARY, offset_type(*format), .buffers = 3});
    if (!strcmp(format, "vu") || !strcmp(format, "vz"))
        return add_step(self, (column_step){STEP_VIEWS, .buffers = 3});
    if (format_has_size(&size, format, "w:"))
        return add_bytes(self, (column_step){STEP_FIXED, .size = size, .buffers = 2});
    if (!strcmp(format, "+s"))
        return add_step(self,
                        (column_step){STEP_STRUCT, .buffers = 1, .children = field->n_children});
    if (!strcmp(format, "+l") || !strcmp(format, "+L"))
        return add_step(
            self, (column_step){STEP_LIST, offset_type(format[1]), .buffers = 2, .children = 1});
    if (format_has_size(&size, format, "+w:")) return add_fixed_list(self, field, size);
    return refuse_format(format);
}

static bool is_usable(const struct ArrowSchema *field) {
    return field && field->release;
}

static ferry_status check_children(const struct ArrowSchema *field, int64_t wanted) {
    if (field->n_children != wanted || wanted < 0 || (wanted && !field->children))
        return FAIL(FERRY_ERROR_ARGUMENT, "its schema has the wrong children for \"%.40s\"",
                    field->format);
    bool are_usable = !field->dictionary || is_usable(field->dictionary);
    for (int64_t i = 0; i < wanted; i++) are_usable &= is_usable(field->children[i]);
    return are_usable ? FERRY_OK
                      : FAIL(FERRY_ERROR_ARGUMENT, "a part of its schema is NULL or released");
}

static ferry_status take_steps(table_column *column, const field_path *path, const char *format) {
    const size_t bytes = (size_t)path->step_count * sizeof *column->steps;
    column->steps = malloc(bytes);
    if (!column->steps) return FAIL_HOST_MEMORY("a table's columns");
    memcpy(column->steps, path->steps, bytes);
    column->step_count = path->step_count;
    for (int i = 0; i < path->step_count; i++) column->last_steps[path->steps[i].axis] = i;
    const column_step *last = &path->steps[path->step_count - 1];
    column->rank = next_axis(path) + 1;
    column->is_text = last->kind == STEP_STRINGS || !strcmp(format, "vu");
    column->type = column->is_text              ? FERRY_ELEMENT(char).type
                   : last->kind == STEP_VIEWS   ? FERRY_UINT8
                   : last->kind == STEP_NUMBERS ? last->type
                                                : FERRY_BOOL;
    return FERRY_OK;
}

/* A new string: `inner`, after `outer` and a dot unless that is NULL. */
static char *join_names(const char *outer, const char *inner) {
    if (!inner) inner = "";
    char *joined = malloc((outer ? strlen(outer) + 1 : 0) + strlen(inner) + 1);
    if (joined) stpcpy(outer ? stpcpy(stpcpy(joined, outer), ".") : joined, inner);
    return joined;
}

/* `status` is the outcome of reading its last field. */
static ferry_status add_column(field_path *self, const char *name, const char *format,
                               ferry_status status) {
    ferry_table *table = self->table;
    if (table->column_count == self->column_room) {
        self->column_room = 2 * self->column_room + 8;
        table_column *grown = realloc(table->columns, (size_t)self->column_room * sizeof *grown);
        if (!grown) return FAIL_HOST_MEMORY("a table's columns");
        table->columns = grown;
    }
    table_column *column = &table->columns[table->column_count++];
    *column = (table_column){.table = table, .name = join_names(NULL, name)};
    if (!column->name) return FAIL_HOST_MEMORY("a table's columns");
    return status ? column_keep_problem(column, column_blame(column, "", status))
                  : take_steps(column, self, format);
}

static ferry_status read_field(field_path *self, const struct ArrowSchema *field, const char *name);

static ferry_status read_members(field_path *self, const struct ArrowSchema *field,
                                 const char *name) {
    const int step_count = self->step_count;
    self->table->has_fields = true;
    for (int64_t i = 0; i < field->n_children; i++) {
        char *dotted = join_names(name, field->children[i]->name);
        if (!dotted) return FAIL_HOST_MEMORY("a table's columns");
        self->step_count = step_count;
        self->steps[step_count - 1].member = i;
        const ferry_status status = read_field(self, field->children[i], dotted);
        free(dotted);
        TRY(status);
    }
    return FERRY_OK;
}

/* `name` is NULL outside all structs. */
static ferry_status read_field(field_path *self, const struct ArrowSchema *field,
                               const char *name) {
    const column_step *own = &self->steps[self->step_count];
    ferry_status status = add_field(self, field);
    if (!status) status = check_children(field, own->children);
    if (status) return add_column(self, name, field->format, status);
    if (own->kind == STEP_STRUCT) return read_members(self, field, name);
    if (own->kind == STEP_DICTIONARY) return read_field(self, field->dictionary, name);
    if (own->children) return read_field(self, field->children[0], name);
    return add_column(self, name, field->format, FERRY_OK);
}

ferry_status table_read_schema(ferry_table *self, const struct ArrowSchema *schema) {
    REQUIRE(schema);
    if (!schema->release) return FAIL(FERRY_ERROR_ARGUMENT, "the Arrow schema has been released");
    field_path path = {.table = self};
    return read_field(&path, schema, NULL);
}

/* Turns checked descriptions into row types, with their edges and slots. */
#include "describe/element.h"
#include "graph/unlisted.h"

#include <stdlib.h>

ferry_status schema_add_type(schema *self, row_type **made, const char *struct_name,
                             ferry_element element) {
    TRY(element_complete(&element));
    if (self->count == TYPE_PAGES * TYPES_PER_PAGE)
        return FAIL(FERRY_ERROR_UNSUPPORTED, "the structs have more than %d lines and targets",
                    self->count);
    row_type **page = &self->pages[self->count / TYPES_PER_PAGE];
    if (!*page && !(*page = malloc(TYPES_PER_PAGE * sizeof **page))) return FAIL_DESCRIPTION();
    *made = schema_type(self, self->count);
    **made = (row_type){.size = (int64_t)element.size,
                        .alignment = (int64_t)element.alignment,
                        .number = self->count,
                        .kin = self->count,
                        .struct_name = struct_name};
    self->count++;
    return FERRY_OK;
}

ferry_status schema_add_plain(schema *self, row_type **made, const edge *member,
                              const char *struct_name, ferry_element element) {
    TRY(schema_add_type(self, made, struct_name, element));
    (*made)->member = member->member;
    (*made)->is_constant = member->is_constant;
    return element.type == FERRY_OPAQUE ? votes_create(*made, NULL) : FERRY_OK;
}

/* A chooser, which runs once the schema has its root, may name another file's function for a type
 * that is known. NULL if it is not. */
static const row_type *find_same(const schema *self, const ferry_lines *lines) {
    for (int number = 0; self->root && number < self->count; number++)
        if (type_is_from(schema_type(self, number), lines)) return schema_type(self, number);
    return NULL;
}

/* A new struct's lines wait in its `source`, so that a long chain of types needs no recursion. */
static ferry_status find_struct(schema *self, const row_type **found, ferry_struct *described) {
    for (int number = 0; number < self->count; number++)
        if ((*found = schema_type(self, number))->described == described) return FERRY_OK;
    description *source = malloc(sizeof *source);
    if (!source) return FAIL_DESCRIPTION();
    const ferry_lines *lines = &source->lines;
    row_type *made = NULL;
    ferry_status status = description_read(source, described);
    if (!status && !(*found = find_same(self, lines)))
        status = schema_add_type(self, &made, "", FERRY_ELEMENT(char));
    if (!made) {
        description_free(source);
        free(source);
        return status;
    }
    made->source = source;
    made->file = lines->file;
    made->file_line = lines->file_line;
    made->size = (int64_t)lines->element.size;
    made->alignment = (int64_t)lines->element.alignment;
    made->described = described;
    made->struct_name = lines->struct_name;
    made->type_name = lines->type_name;
    *found = made;
    if (lines->is_complete) return FERRY_OK;
    TRY(votes_create(made, lines->find_padding));
    return unlisted_find_pointers(made, lines->pointer_marks, made->source);
}

/* ---- One line ---- */

typedef struct line_compiler {
    schema *schema;
    row_type *whole; /* the struct's own type */
    row_type *part;  /* that the line adds to: `whole`, or that of the last case */
    const ferry_line *line;
    const form *data, *room; /* the second may be NULL */
    edge member;             /* what all the edges of the line have in common */
} line_compiler;

static ferry_status add_slot(row_type *self, slot added) {
    slot *slots = realloc(self->slots, (size_t)(self->slot_count + 1) * sizeof added);
    if (!slots) return FAIL_DESCRIPTION();
    self->slots = slots;
    slots[self->slot_count++] = added;
    self->is_traversed = true;
    return FERRY_OK;
}

static ferry_status add_edge(row_type *self, const edge *added) {
    edge *edges = realloc(self->edges, (size_t)(self->edge_count + 1) * sizeof *added);
    if (!edges) return FAIL_DESCRIPTION();
    self->edges = edges;
    memcpy(&edges[self->edge_count++], added, sizeof *added);
    self->is_traversed = true;
    return FERRY_OK;
}

static ferry_status add_bytes_type(const line_compiler *self, row_type **made, int64_t size,
                                   int64_t alignment) {
    return schema_add_type(self->schema, made, self->whole->struct_name,
                           ferry_make_element((size_t)size, (size_t)alignment, FERRY_OPAQUE));
}

/* Part of an element can ask for no more than the element's place gives it, which in a packed
 * struct is less than its own type would have. */
static int64_t alignment_within(const row_type *whole, int64_t offset, int64_t alignment) {
    return power_of_two_in((uint64_t)(whole->alignment | offset), (uint64_t)alignment);
}

/* The integer that a rule reads. */
static slot constant_slot(const ferry_length_rule *rule, const char *name) {
    return (slot){SLOT_CONSTANT, (int64_t)rule->offset_bytes, integer_bytes(rule->type),
                  .name = name};
}

/* The pointer to the rows of axis `k`. */
static row_pointer pointer_to(const form *data, int k) {
    const form_axis *above = &data->axes[k - 1];
    return (row_pointer){above->offset_bytes, data->axes[k].start_bytes, above->follow,
                         above->rule.user};
}

/* The count that a FERRY_COUNT_IN reads is a row of its own, so that a download checks it. */
static ferry_status add_far_count(const line_compiler *self, const ferry_length_rule *rule) {
    const int bytes = integer_bytes(rule->type);
    const row_type **known = &self->schema->far_counts[__builtin_ctz((unsigned)bytes)];
    if (*known) return FERRY_OK;
    row_type *made;
    TRY(add_bytes_type(self, &made, bytes, 1));
    made->marker = (slot){.role = SLOT_CONSTANT, .bytes = bytes};
    *known = made;
    return FERRY_OK;
}

/* A rule may read a member of the struct, which then gets a slot; several may read the same. */
static ferry_status add_rule_slot(const line_compiler *self, const ferry_length_rule *rule) {
    if (rule_far_struct(rule)) return add_far_count(self, rule);
    slot read = constant_slot(rule, rule_member(rule) ? rule->member : self->line->member);
    if (rule->kind == FERRY_LENGTH_END_POINTER)
        read = (slot){SLOT_END,
                      read.offset,
                      POINTER_BYTES,
                      read.name,
                      pointer_to(self->data, 1),
                      .end_offset = read.offset};
    else if (rule_reads_member_array(rule) && rule->count)
        read.bytes = rule->count;
    else if (rule->kind != FERRY_LENGTH_FIELD)
        return FERRY_OK;
    read.is_fixed = self->line->role == FERRY_LINE_CASE;
    votes_exclude(self->whole, read.offset, read.bytes, self->part == self->whole);
    for (int i = 0; i < self->part->slot_count; i++) {
        slot *known = &self->part->slots[i];
        if (known->offset != read.offset || known->role != read.role || known->bytes != read.bytes)
            continue;
        known->is_fixed |= read.is_fixed;
        return FERRY_OK;
    }
    return add_slot(self->part, read);
}

/* Whether axis `k` has a constant length, and no pointer to it needs more than translating. */
static bool is_plain_fixed(const form *data, int k) {
    const ferry_length_rule *rule = &data->axes[k].rule;
    return rule->kind == FERRY_LENGTH_FIXED && !length_is_scaled(rule) && !rule->longest &&
           !data->axes[k].lower && !data->axes[k - 1].follow;
}

static bool reads_holder(const form *data, int first_axis) {
    for (int k = first_axis; data && k < data->rank; k++) {
        const ferry_length_rule *rule = &data->axes[k].rule;
        if (rule->kind != FERRY_LENGTH_FIXED && !length_reads_row(rule)) return true;
    }
    return false;
}

static ferry_status set_last_target(const line_compiler *self, edge *way) {
    const ferry_element element = self->data->element;
    if (self->line->type) {
        TRY(find_struct(self->schema, &way->target, self->line->type));
        if (way->target->size == (int64_t)element.size) return FERRY_OK;
        return FAIL(FERRY_ERROR_ARGUMENT, "the elements of %s in %s are not the size of %s",
                    self->line->member, self->whole->struct_name, way->target->struct_name);
    }
    row_type *made;
    TRY(schema_add_plain(self->schema, &made, &self->member, self->whole->struct_name, element));
    TRY(unlisted_find_pointers(made, self->line->pointer_marks, NULL));
    way->target = made;
    if (way->rule.kind != FERRY_LENGTH_SENTINEL) return FERRY_OK;
    way->rule.keep_end = true;
    made->marker = constant_slot(&way->rule, NULL);
    return FERRY_OK;
}

static ferry_status add_length_marker(const line_compiler *self, edge *way) {
    const ferry_length_rule *rule = &way->rule;
    row_type *marker;
    if (rule->kind == FERRY_LENGTH_HEAD)
        TRY(add_bytes_type(self, &marker, (int64_t)rule->head_bytes,
                           power_of_two_in(rule->head_bytes, (uint64_t)integer_bytes(rule->type))));
    else if (rule->kind == FERRY_LENGTH_SENTINEL && !way->target->marker.bytes)
        TRY(add_bytes_type(self, &marker, way->target->size, way->target->alignment));
    else
        return FERRY_OK;
    marker->marker = constant_slot(rule, NULL);
    way->length_marker = marker;
    return FERRY_OK;
}

/* A row whose elements have slots, or whose last has a marker, cannot be read beyond its length. */
static ferry_status add_room(const line_compiler *self, edge *way, int k) {
    way->room_rule = self->room->axes[k].rule;
    way->room_type = way->target;
    if (k + 1 == self->data->rank && !self->line->type && !way->target->marker.bytes)
        return FERRY_OK;
    row_type *room;
    TRY(add_bytes_type(self, &room, way->target->size, way->target->alignment));
    room->room_for = way->target;
    way->room_type = room;
    return FERRY_OK;
}

/* Adds to `*from` the edge to the rows of axis `k`. If those are tables, their type is the next
 * `*from`. With a `repeat`, the edge also stands for the member's own array of pointers. */
static ferry_status add_axis(const line_compiler *self, row_type **from, int k, int repeat) {
    const form *data = self->data;
    const form_axis *axis = &data->axes[k];
    const bool is_indirect = data->axes[k - 1].indirect;
    edge way = {.kind =
                    is_indirect && is_plain_fixed(data, k) && !self->room ? EDGE_FIXED : EDGE_RULE,
                .repeat = repeat ? repeat : 1,
                .pointer = pointer_to(data, repeat ? 1 : k),
                .extent = *from == self->part ? self->member.extent : (byte_run){0, (*from)->size},
                .is_indirect = is_indirect,
                .is_optional = self->member.is_optional || axis->rule.kind == FERRY_LENGTH_FIXED ||
                               length_reads_row(&axis->rule),
                .depth = k - 1,
                .lower = axis->lower,
                .rule = axis->rule,
                .holder = self->member.holder,
                .member = *from == self->part ? self->member.member : NULL};
    row_type *table = NULL;
    if (k + 1 == data->rank) {
        TRY(set_last_target(self, &way));
    } else {
        TRY(add_bytes_type(
            self, &table, axis->step_bytes,
            power_of_two_in((uint64_t)axis->step_bytes, axis->indirect ? POINTER_BYTES : 1)));
        table->needs_holder = reads_holder(data, k + 1) || reads_holder(self->room, k + 1);
        way.target = table;
    }
    row_type *target = (row_type *)way.target;
    if (!is_indirect && (table || !self->line->type))
        target->alignment = alignment_within(*from, way.pointer.offset, target->alignment);
    TRY(add_length_marker(self, &way));
    if (self->room) TRY(add_room(self, &way, k));
    if (is_indirect)
        TRY(add_slot(*from,
                     (slot){way.lower || way.pointer.follow ? SLOT_BASE : SLOT_POINTERS,
                            way.pointer.offset, (int64_t)way.repeat * POINTER_BYTES, way.member,
                            .row = way.pointer, .is_fixed = way.pointer.follow != NULL}));
    TRY(add_edge(*from, &way));
    *from = table;
    return FERRY_OK;
}

/* The length of a member such as `T *child[8]`, which needs no table of its own; or else 0. */
static int repeat_of(const form *data) {
    const form_axis *array = &data->axes[1];
    const bool is_pointer_array = data->rank == 3 && !data->axes[0].indirect && array->indirect &&
                                  array->step_bytes == POINTER_BYTES && is_plain_fixed(data, 1) &&
                                  is_plain_fixed(data, 2);
    return is_pointer_array && array->rule.count <= MOST_EDGE_REPEATS ? (int)array->rule.count : 0;
}

static ferry_status add_data(const line_compiler *self) {
    const form *data = self->data;
    row_type *from = self->part;
    for (int k = 1; k < data->rank; k++) TRY(add_rule_slot(self, &data->axes[k].rule));
    for (int k = 1; self->room && k < data->rank; k++)
        TRY(add_rule_slot(self, &self->room->axes[k].rule));
    if (repeat_of(data) && !self->room) return add_axis(self, &from, 2, repeat_of(data));
    for (int k = 1; from; k++) TRY(add_axis(self, &from, k, 0));
    return FERRY_OK;
}

/* Only some objects hold a pointer there, so the pointer is a row of its own. */
static ferry_status add_chosen(line_compiler *self) {
    row_type *pointer;
    TRY(add_bytes_type(self, &pointer, POINTER_BYTES,
                       alignment_within(self->part, self->member.pointer.offset, POINTER_BYTES)));
    TRY(add_slot(pointer, (slot){.role = SLOT_POINTERS, .bytes = POINTER_BYTES}));
    self->member.kind = EDGE_CHOSEN;
    self->member.rule = ferry_fixed(1);
    self->member.target = pointer;
    self->member.chooser = self->line->chooser;
    return add_edge(self->part, &self->member);
}

static ferry_status add_case(line_compiler *self) {
    const ferry_line *line = self->line;
    const ferry_length_rule tag = ferry_named_rule_(
        ferry_make_rule_(FERRY_LENGTH_FIELD, line->tag_type, line->offset_bytes, line->tag_value),
        line->member);
    self->part = self->whole;
    TRY(add_rule_slot(self, &tag));
    TRY(add_bytes_type(self, &self->part, self->whole->size, self->whole->alignment));
    self->part->is_case = true;
    self->part->tag_offset = (int64_t)line->offset_bytes;
    return add_edge(self->whole, &(edge){.kind = EDGE_CASE,
                                         .target = self->part,
                                         .rule = tag,
                                         .tag_mask = line->tag_mask ? line->tag_mask : UINT64_MAX,
                                         .holder = self->whole});
}

/* The member's edge, and its slots, are the last that were added. */
static ferry_status add_owner(const line_compiler *self, slot whole) {
    row_type *type = self->part;
    const edge *way = &type->edges[type->edge_count - 1];
    const bool can_move = self->line->owns == FERRY_OWNS_ROW && whole.bytes <= MOST_OWNER_BYTES;
    for (slot *each = type->slots; each < type->slots + type->slot_count; each++)
        if (each->offset >= whole.offset && each->offset < whole.offset + whole.bytes)
            *(can_move ? &each->is_owned : &each->is_fixed) = true;
    if (!can_move) return FERRY_OK;
    owner *owners = realloc(type->owners, (size_t)(type->owner_count + 1) * sizeof *owners);
    if (!owners) return FAIL_DESCRIPTION();
    type->owners = owners;
    whole.role = SLOT_END;
    whole.row = way->pointer;
    owners[type->owner_count++] = (owner){whole, 0, way->target};
    return FERRY_OK;
}

/* The container's own edge is the last that was added. */
static ferry_status add_container_part(const line_compiler *self, slot own) {
    edge *way = &self->part->edges[self->part->edge_count - 1];
    own.role = self->line->role == FERRY_LINE_BUFFER ? SLOT_BUFFER : SLOT_CAPACITY;
    own.row = way->pointer;
    own.end_offset = (int64_t)way->rule.offset_bytes;
    if (own.role == SLOT_BUFFER) way->buffer = (byte_run){own.offset, own.bytes};
    self->part->has_buffers |= own.role == SLOT_BUFFER;
    if (own.role == SLOT_CAPACITY && self->line[-1].owns && self->part->owner_count) {
        owner *container = &self->part->owners[self->part->owner_count - 1];
        container->capacity_offset = own.offset;
        container->whole.end_offset = own.end_offset;
        own.is_owned = true;
    }
    return add_slot(self->part, own);
}

static ferry_status add_line(line_compiler *self) {
    const ferry_line *line = self->line;
    const description *source = self->whole->source;
    slot own = {SLOT_HOST_ONLY, (int64_t)line->offset_bytes, (int64_t)line->bytes,
                .name = line->member};
    self->member = (edge){.pointer = {.offset = own.offset},
                          .extent = {own.offset, own.bytes},
                          .is_optional = description_has(source, line->member, FERRY_LINE_OPTIONAL),
                          .is_constant = description_holds_constant(source, line->member),
                          .holder = self->whole,
                          .member = line->member};
    votes_exclude(self->whole, own.offset, own.bytes,
                  self->part == self->whole && line->role < FERRY_LINE_CHOSEN);
    switch (line->role) {
    case FERRY_LINE_DATA: TRY(add_data(self)); return line->owns ? add_owner(self, own) : FERRY_OK;
    case FERRY_LINE_CHOSEN: return add_chosen(self);
    case FERRY_LINE_CASE: return add_case(self);
    case FERRY_LINE_HOST_ONLY: return add_slot(self->part, own);
    case FERRY_LINE_INTERIOR:
        own.role = SLOT_INTERIOR;
        self->member.kind = EDGE_INTERIOR;
        TRY(add_slot(self->part, own));
        return add_edge(self->part, &self->member);
    case FERRY_LINE_CONSTANT:
        own.role = SLOT_CONSTANT;
        own.is_fixed = true;
        return description_defines(source, line->member) ? FERRY_OK : add_slot(self->part, own);
    case FERRY_LINE_CAPACITY:
    case FERRY_LINE_BUFFER: return add_container_part(self, own);
    default: return FERRY_OK;
    }
}

static ferry_status add_lines(schema *types, row_type *whole) {
    description *source = whole->source;
    line_compiler self = {.schema = types, .whole = whole, .part = whole};
    for (int i = 0; i < source->lines.count; i++) {
        self.line = &source->lines.items[i];
        self.data = &source->forms[i];
        self.room = description_room(source, self.line->member);
        TRY(add_line(&self));
    }
    description_free(source);
    free(source);
    whole->source = NULL;
    return FERRY_OK;
}

ferry_status schema_add_struct(schema *self, const row_type **found, ferry_struct *described) {
    const int first = self->count;
    TRY(find_struct(self, found, described));
    for (int number = first; number < self->count; number++)
        if (schema_type(self, number)->source) TRY(add_lines(self, schema_type(self, number)));
    return schema_complete(self, first);
}

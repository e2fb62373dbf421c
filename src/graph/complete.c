/* What can be known of a row type only once every type has its lines. */
#include "graph/record.h"

#include <stdlib.h>

static ferry_status list_values(row_type *self) {
    self->values = malloc((size_t)(self->slot_count + 1) * sizeof *self->values);
    if (!self->values) return FAIL_DESCRIPTION();
    for (int64_t at = 0; at < self->size;) {
        byte_run next = {self->size, 0};
        for (int i = 0; i < self->slot_count; i++) {
            const slot *each = &self->slots[i];
            if (each->role != SLOT_CONSTANT && each->offset + each->bytes > at &&
                each->offset < next.offset)
                next = (byte_run){each->offset, each->bytes};
        }
        if (next.offset > at) self->values[self->value_count++] = (byte_run){at, next.offset - at};
        at = next.offset + next.bytes;
    }
    return FERRY_OK;
}

static ferry_status list_links(row_type *self) {
    size_t count = 0;
    self->has_only_links = true;
    for (edge *way = self->edges; way && way < self->edges + self->edge_count; way++) {
        way->is_link = way->kind == EDGE_FIXED && way->rule.count == 1 &&
                       way->target->is_traversed && !way->target->needs_holder;
        count += way->is_link ? (size_t)way->repeat : 0;
        self->has_only_links &= way->is_link;
        self->last_read_offset =
            clamp64(way->pointer.offset, self->last_read_offset, self->size - 1);
    }
    link_rule *next = self->links = calloc(count + 1, sizeof *next);
    if (!next) return FAIL_DESCRIPTION();
    for (const edge *way = self->edges; way && way < self->edges + self->edge_count; way++) {
        for (int64_t k = 0; way->is_link && k < way->repeat; k++)
            *next++ =
                (link_rule){way->pointer.offset + k * POINTER_BYTES, way->target,
                            UINT64_MAX << ADDRESS_BITS | (uint64_t)(way->target->alignment - 1)};
    }
    return FERRY_OK;
}

static bool rule_is_local(const ferry_length_rule *rule) {
    return rule->kind == FERRY_LENGTH_FIXED || (length_reads_entry(rule) && !rule_far_struct(rule));
}

static bool edge_is_local(const edge *way) {
    if (way->kind == EDGE_INTERIOR || way->kind == EDGE_CASE) return true;
    return way->kind != EDGE_CHOSEN && !way->target->needs_holder && rule_is_local(&way->rule) &&
           rule_is_local(&way->room_rule);
}

static bool rule_is_counted(const ferry_length_rule *rule) {
    return (rule->kind == FERRY_LENGTH_FIXED || length_reads_entry(rule)) &&
           !rule_far_struct(rule) && (uint64_t)rule->times <= 1 && !rule->longest &&
           (uint64_t)rule->plus <= (rule->kind == FERRY_LENGTH_FIELD);
}

static bool edge_is_counted(const edge *way) {
    return way->kind == EDGE_RULE && way->is_indirect && !way->depth && !way->pointer.follow &&
           !way->lower && !way->target->is_traversed && way->target->size <= INT32_MAX &&
           rule_is_counted(&way->rule) &&
           (!way->room_type || (way->room_type == way->target && rule_is_counted(&way->room_rule)));
}

static bool are_kin(const row_type *a, const row_type *b);

/* The lengths below a table that needs its holder are checked wherever it is met. */
static bool tables_are_kin(const edge *a, const edge *b) {
    const ferry_length_rule *first = &a->rule, *second = &b->rule;
    return a->is_indirect == b->is_indirect && a->pointer.offset == b->pointer.offset &&
           a->pointer.start_bytes == b->pointer.start_bytes &&
           a->pointer.follow == b->pointer.follow && first->kind == second->kind &&
           (length_reads_entry(first) ||
            (first->count == second->count && first->plus == second->plus &&
             first->times == second->times)) &&
           !a->room_type == !b->room_type && a->room_rule.count == b->room_rule.count &&
           are_kin(a->target, b->target);
}

static bool are_kin(const row_type *a, const row_type *b) {
    if (a == b || a->described || b->described || a->is_case || b->is_case) return a == b;
    if (a->size != b->size || a->alignment != b->alignment || !a->number != !b->number ||
        a->is_constant != b->is_constant || a->marker.offset != b->marker.offset ||
        a->marker.bytes != b->marker.bytes || a->slot_count != b->slot_count ||
        a->edge_count != b->edge_count || a->needs_holder != b->needs_holder ||
        !a->room_for != !b->room_for)
        return false;
    return a->room_for ? are_kin(a->room_for, b->room_for)
                       : !a->edge_count || !a->edges || tables_are_kin(a->edges, b->edges);
}

/* A struct with no lines is plain values, which can be read beyond their length after all. */
static void drop_needless_room(edge *way) {
    if (way->room_type && !way->target->is_traversed && !way->target->marker.bytes)
        way->room_type = way->target;
}

ferry_status schema_complete(schema *self, int first) {
    for (int number = first; number < self->count; number++) {
        row_type *type = schema_type(self, number);
        type->has_structure = type->is_constant || type->marker.bytes;
        for (int i = 0; i < type->slot_count; i++) {
            type->has_structure |= type->slots[i].role != SLOT_HOST_ONLY;
            type->has_fixed_slots |= type->slots[i].is_fixed;
        }
        type->is_local = !type->needs_holder;
        for (edge *way = type->edges; way && way < type->edges + type->edge_count; way++) {
            drop_needless_room(way);
            way->is_counted = edge_is_counted(way);
            if (way->is_counted)
                way->reciprocal = (uint64_t)divide_up((int64_t)1 << 32, way->target->size);
            type->is_local &= edge_is_local(way);
        }
        for (type->kin = type->described ? number : 0;
             !are_kin(type, schema_type(self, type->kin));)
            type->kin++;
        if (type->is_traversed) TRY(list_links(type));
        if (type->is_traversed) TRY(list_values(type));
    }
    return FERRY_OK;
}

static void summarise_rule(schema *self, const edge *way, const ferry_length_rule *rule) {
    ferry_struct *far = rule_far_struct(rule);
    self->needs_ancestors |= far && far != way->holder->described;
    self->has_callbacks |= rule->kind == FERRY_LENGTH_CALLBACK;
    self->has_far_lengths |= far || rule->kind == FERRY_LENGTH_CALLBACK;
}

static void summarise_edge(schema *self, const edge *way) {
    summarise_rule(self, way, &way->rule);
    summarise_rule(self, way, &way->room_rule);
    if (way->kind == EDGE_CHOSEN)
        self->needs_ancestors = self->has_callbacks = self->has_far_lengths = true;
    self->has_unions |= way->kind == EDGE_CHOSEN || way->kind == EDGE_CASE;
    self->has_struct_rooms |= way->room_type && way->target->is_traversed;
    self->has_loose_pointers |= way->kind == EDGE_INTERIOR;
    self->overhang = max64(self->overhang, abs64(way->pointer.start_bytes));
}

void schema_summarise(schema *self) {
    for (int number = 0; number < self->count; number++) {
        const row_type *type = schema_type(self, number);
        if (type->owner_count) self->has_owners = self->has_loose_pointers = true;
        for (int i = 0; i < type->edge_count; i++) summarise_edge(self, &type->edges[i]);
    }
}

/* Turns lines into kinds. */
#include "graph/compile.h"

#include "describe/element.h"
#include "describe/length.h"
#include "graph/lines.h"
#include "graph/record.h"

#include <stdlib.h>

/* A longer array of pointers becomes a row of its own, which threads can share. */
enum { MOST_REPEATS = 1024 };

static ferry_status struct_kind(schema *self, const kind **found, ferry_struct *type);

ferry_status compile_kind(schema *self, kind **made, const char *name, ferry_element element) {
    TRY(element_complete(&element));
    if (self->count == KIND_PAGES * KINDS_PER_PAGE)
        return FAIL(FERRY_ERROR_UNSUPPORTED, "the structs have more than %d lines and targets",
                    self->count);
    kind **page = &self->pages[self->count / KINDS_PER_PAGE];
    if (!*page && !(*page = malloc(KINDS_PER_PAGE * sizeof **page)))
        return FAIL_HOST_MEMORY("a struct's description");
    *made = &(*page)[self->count % KINDS_PER_PAGE];
    **made = (kind){.size = (int64_t)element.size,
                    .alignment = (int64_t)element.alignment,
                    .number = self->count++,
                    .name = name};
    return FERRY_OK;
}

static ferry_element bytes_element(int64_t size, int64_t alignment) {
    return ferry_make_element((size_t)size, (size_t)alignment, FERRY_OPAQUE);
}

static ferry_status add_slot(kind *self, slot added) {
    slot *slots = realloc(self->slots, (size_t)(self->slot_count + 1) * sizeof added);
    if (!slots) return FAIL_HOST_MEMORY("a struct's description");
    self->slots = slots;
    slots[self->slot_count++] = added;
    self->is_walked = true;
    return FERRY_OK;
}

static ferry_status add_hop(kind *self, const hop *added) {
    hop *hops = realloc(self->hops, (size_t)(self->hop_count + 1) * sizeof *added);
    if (!hops) return FAIL_HOST_MEMORY("a struct's description");
    self->hops = hops;
    memcpy(&hops[self->hop_count++], added, sizeof *added);
    self->is_walked = true;
    return FERRY_OK;
}

/* The integer that a rule reads. */
static slot constant_slot(const ferry_length_rule *rule, const char *name) {
    return (slot){SLOT_CONSTANT, (int64_t)rule->offset_bytes, integer_bytes(rule->type), 0, name};
}

ferry_status compile_plain(schema *self, kind **made, const hop *member, const char *holder,
                           ferry_element element) {
    TRY(compile_kind(self, made, holder, element));
    (*made)->owner = member->owner;
    (*made)->member = member->name;
    (*made)->member_offset = member->offset;
    (*made)->is_constant = member->constant;
    (*made)->is_opaque = element.type == FERRY_OPAQUE;
    return FERRY_OK;
}

static ferry_status add_marker(schema *self, hop *way, const char *holder) {
    const ferry_length_rule *rule = &way->rule;
    const ferry_element element =
        rule->kind == FERRY_LENGTH_HEAD
            ? bytes_element((int64_t)rule->head_bytes,
                            power_of_two_in(rule->head_bytes, (uint64_t)integer_bytes(rule->type)))
            : bytes_element(way->target->size, way->target->alignment);
    kind *marker;
    TRY(compile_kind(self, &marker, holder, element));
    marker->guard = constant_slot(rule, NULL);
    way->marker = marker;
    return FERRY_OK;
}

/* The slot of the member that a level's rule reads, if there is one. */
static ferry_status add_rule_slot(kind *holder, const line *path, const line_level *at) {
    const ferry_length_rule *rule = &at->rule;
    const char *name = at->rule_member ? at->rule_member : "(a length field)";
    slot read = constant_slot(rule, name);
    if (rule->kind == FERRY_LENGTH_END_POINTER)
        read = (slot){SLOT_END, read.offset, POINTER_BYTES, path->offset, name};
    else if (rule_reads_sibling(at) && rule->count)
        read.bytes = rule->count;
    else if (rule->kind != FERRY_LENGTH_FIELD)
        return FERRY_OK;
    for (int i = 0; i < holder->slot_count; i++)
        if (holder->slots[i].offset == read.offset && holder->slots[i].role == read.role &&
            holder->slots[i].bytes == read.bytes)
            return FERRY_OK;
    return add_slot(holder, read);
}

static bool is_fixed(const line_level *at) {
    return at->rule.kind == FERRY_LENGTH_FIXED && !length_is_scaled(&at->rule) && !at->rule.longest;
}

static bool reads_holder(const line *path, int from_depth) {
    for (int depth = from_depth; depth < path->level_count; depth++) {
        const ferry_length_rule *rule = &path->levels[depth].rule;
        if (rule->kind != FERRY_LENGTH_FIXED && !length_reads_row(rule)) return true;
    }
    return false;
}

/* What the lines of one struct are compiled with. */
typedef struct compiler {
    schema *schema;
    const lines *lines;
    const line *line;
    hop member; /* what all the hops of the line have in common */
} compiler;

static ferry_status add_level(const compiler *self, kind *from, int depth, int repeat);

static ferry_status set_target(const compiler *self, hop *way) {
    const line *path = self->line;
    const bool is_last = way->depth + 1 == path->level_count;
    if (is_last && path->type) return struct_kind(self->schema, &way->target, path->type);
    kind *made;
    if (is_last) {
        TRY(compile_plain(self->schema, &made, &self->member, self->lines->name, path->element));
        way->target = made;
        if (way->rule.kind != FERRY_LENGTH_SENTINEL) return FERRY_OK;
        way->rule.keep_end = true;
        made->guard = constant_slot(&way->rule, NULL);
        return FERRY_OK;
    }
    const int64_t step_bytes = path->levels[way->depth].step_bytes;
    TRY(compile_kind(
        self->schema, &made, self->lines->name,
        bytes_element(step_bytes,
                      power_of_two_in((uint64_t)step_bytes,
                                      path->levels[way->depth + 1].indirect ? POINTER_BYTES : 1))));
    way->target = made;
    made->needs_holder = reads_holder(path, way->depth + 1);
    return add_level(self, made, way->depth + 1, 0);
}

/* With a `repeat`, the hop also stands for the fixed array that is the level above. */
static ferry_status add_level(const compiler *self, kind *from, int depth, int repeat) {
    const line_level *at = &self->line->levels[depth];
    const bool is_first = !depth || repeat;
    hop way = {.way = at->indirect && is_fixed(at) ? HOP_FIXED : HOP_RULE,
               .repeat = repeat ? repeat : 1,
               .offset = is_first ? self->member.offset : 0,
               .indirect = at->indirect,
               .optional = self->member.optional || at->rule.kind == FERRY_LENGTH_FIXED ||
                           length_reads_row(&at->rule),
               .reads_sibling = rule_reads_sibling(at),
               .depth = depth,
               .rule = at->rule,
               .owner = self->member.owner,
               .name = is_first ? self->member.name : NULL,
               .rule_member = at->rule_member};
    TRY(set_target(self, &way));
    if (at->rule.kind == FERRY_LENGTH_HEAD ||
        (at->rule.kind == FERRY_LENGTH_SENTINEL && !way.target->guard.bytes))
        TRY(add_marker(self->schema, &way, self->lines->name));
    if (at->indirect)
        TRY(add_slot(from, (slot){SLOT_POINTERS, way.offset, (int64_t)way.repeat * POINTER_BYTES, 0,
                                  way.name}));
    return add_hop(from, &way);
}

static ferry_status add_path(const compiler *self, kind *holder) {
    const line *path = self->line;
    const line_level *levels = path->levels;
    for (int depth = 0; depth < path->level_count; depth++)
        TRY(add_rule_slot(holder, path, &levels[depth]));
    const bool folds = path->level_count == 2 && !levels[0].indirect && is_fixed(&levels[0]) &&
                       levels[0].rule.count > 0 && levels[0].rule.count <= MOST_REPEATS &&
                       levels[1].indirect && is_fixed(&levels[1]);
    return add_level(self, holder, folds, folds ? (int)levels[0].rule.count : 0);
}

/* Only some objects hold a pointer there, so the pointer is a row of its own. */
static ferry_status add_chosen(compiler *self, kind *holder) {
    kind *pointer;
    TRY(compile_kind(self->schema, &pointer, self->lines->name, FERRY_ELEMENT(uintptr_t)));
    TRY(add_slot(pointer, (slot){.role = SLOT_POINTERS, .bytes = POINTER_BYTES}));
    if (!self->schema->root) self->schema->has_choosers = true;
    self->member.way = HOP_CHOSEN;
    self->member.rule = ferry_fixed(1);
    self->member.target = pointer;
    self->member.chooser = self->line->chooser;
    return add_hop(holder, &self->member);
}

static ferry_status add_case(const compiler *self, kind *whole, kind **arm) {
    const line *item = self->line;
    TRY(compile_kind(self->schema, arm, whole->name, self->lines->element));
    TRY(add_rule_slot(whole, item, &(line_level){.rule = item->tag, .rule_member = item->name}));
    return add_hop(
        whole, &(hop){.way = HOP_CASE, .target = *arm, .rule = item->tag, .owner = whole->type});
}

/* `*holder` is the struct's own kind, or that of the last case. */
static ferry_status add_line(schema *owner, const lines *all, const line *item, kind *whole,
                             kind **holder) {
    compiler self = {owner, all, item,
                     .member = {.offset = item->offset,
                                .optional = lines_mark(all, item->name, FERRY_LINE_OPTIONAL_),
                                .constant = lines_hold_constant(all, item->name),
                                .owner = all->type,
                                .name = item->name}};
    slot own = {SLOT_HOST_ONLY, item->offset, item->bytes, 0, item->name};
    switch (item->role) {
    case FERRY_LINE_PATH_: return add_path(&self, *holder);
    case FERRY_LINE_CHOSEN_: return add_chosen(&self, *holder);
    case FERRY_LINE_CASE_: return add_case(&self, whole, holder);
    case FERRY_LINE_HOST_ONLY_: return add_slot(*holder, own);
    case FERRY_LINE_INTERIOR_:
        own.role = SLOT_INTERIOR;
        self.member.way = HOP_INTERIOR;
        TRY(add_slot(*holder, own));
        return add_hop(*holder, &self.member);
    case FERRY_LINE_CONSTANT_:
        for (ferry_line_role_ role = 0; role < FERRY_LINE_CASE_; role++)
            if (lines_mark(all, item->name, role)) return FERRY_OK;
        own.role = SLOT_CONSTANT;
        return add_slot(*holder, own);
    default: return FERRY_OK;
    }
}

static ferry_status add_struct(schema *self, const kind **added, const lines *all) {
    kind *whole;
    TRY(compile_kind(self, &whole, all->name, all->element));
    whole->type = all->type;
    whole->type_name = all->type_name;
    whole->is_opaque = true;
    *added = whole;
    kind *holder = whole;
    for (int i = 0; i < all->count; i++) TRY(add_line(self, all, &all->items[i], whole, &holder));
    return FERRY_OK;
}

static ferry_status struct_kind(schema *self, const kind **found, ferry_struct *type) {
    for (int number = 0; number < self->count; number++) {
        *found = schema_kind(self, (unsigned)number);
        if ((*found)->type == type) return FERRY_OK;
    }
    lines all;
    ferry_status status = lines_read(&all, type);
    if (!status) status = add_struct(self, found, &all);
    free(all.items);
    return status;
}

static ferry_status list_values(kind *self) {
    self->values = malloc((size_t)(self->slot_count + 1) * sizeof *self->values);
    if (!self->values) return FAIL_HOST_MEMORY("a struct's description");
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

static ferry_status list_links(kind *self) {
    size_t count = 0;
    for (int i = 0; i < self->hop_count; i++)
        count += self->hops[i].is_link ? (size_t)self->hops[i].repeat : 0;
    link_rule *next = self->links = calloc(count + 1, sizeof *next);
    if (!next) return FAIL_HOST_MEMORY("a struct's description");
    self->has_only_links = true;
    for (int i = 0; i < self->hop_count; i++) {
        const hop *way = &self->hops[i];
        self->has_only_links &= way->is_link;
        for (int64_t k = 0; way->is_link && k < way->repeat; k++)
            *next++ =
                (link_rule){way->offset + k * POINTER_BYTES, way->target,
                            UINT64_MAX << ADDRESS_BITS | (uint64_t)(way->target->alignment - 1)};
    }
    return FERRY_OK;
}

/* Works out what could not be known while the kinds referred to each other half made. */
static ferry_status finish_kind(kind *self) {
    for (int i = 0; i < self->hop_count; i++) {
        hop *way = &self->hops[i];
        way->is_link = way->way == HOP_FIXED && way->rule.count == 1 && way->target->is_walked &&
                       !way->target->needs_holder;
        self->last_read_offset = max64(self->last_read_offset, min64(way->offset, self->size - 1));
    }
    if (!self->is_walked) return FERRY_OK;
    TRY(list_links(self));
    return list_values(self);
}

ferry_status compile_struct(schema *self, const kind **found, ferry_struct *type) {
    const int first = self->count;
    TRY(struct_kind(self, found, type));
    for (int number = first; number < self->count; number++)
        TRY(finish_kind((kind *)schema_kind(self, (unsigned)number)));
    return FERRY_OK;
}

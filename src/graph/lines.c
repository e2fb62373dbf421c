/* Collects and checks the lines of a FERRY_STRUCT. */
#include "graph/lines.h"

#include "base/error.h"
#include "describe/length.h"

#include <stdio.h>
#include <stdlib.h>

void ferry_start_struct_(lines *self, const char *type_name, const char *name,
                         ferry_element element) {
    self->type_name = type_name;
    self->name = name;
    self->element = element;
}

void ferry_name_member_(lines *self, const char *name) {
    self->named = name;
}

void ferry_add_line_(lines *self, ferry_line_role_ role, const char *name, size_t offset_bytes,
                     size_t bytes) {
    line *items = realloc(self->items, (size_t)(self->count + 1) * sizeof *items);
    self->is_out_of_memory |= !items;
    if (!items) return;
    self->items = items;
    items[self->count++] = (line){
        .role = role, .name = name, .offset = (int64_t)offset_bytes, .bytes = (int64_t)bytes};
}

static line *last_line(const lines *self) {
    return self->is_out_of_memory ? NULL : &self->items[self->count - 1];
}

void ferry_add_level_(lines *self, int indirect, size_t step_bytes, ferry_length_rule rule) {
    line *last = last_line(self);
    if (!last) return;
    last->levels[last->level_count++] =
        (line_level){indirect != 0, (int64_t)step_bytes, rule, self->named};
    self->named = NULL;
}

void ferry_set_target_(lines *self, ferry_struct *type, ferry_element element) {
    line *last = last_line(self);
    if (!last) return;
    last->type = type;
    last->element = element;
}

void ferry_set_chooser_(lines *self, ferry_chooser *chooser) {
    line *last = last_line(self);
    if (last) last->chooser = chooser;
}

void ferry_set_case_(lines *self, ferry_type type, int64_t value) {
    line *last = last_line(self);
    if (last) last->tag = ferry_make_rule_(FERRY_LENGTH_FIELD, type, (size_t)last->offset, value);
}

bool lines_mark(const lines *self, const char *name, ferry_line_role_ role) {
    for (int i = 0; i < self->count; i++)
        if (self->items[i].role == role && strcmp(self->items[i].name, name) == 0) return true;
    return false;
}

bool lines_hold_constant(const lines *self, const char *name) {
    for (int i = 0; i < self->count; i++)
        for (int depth = 0; depth < self->items[i].level_count; depth++) {
            const line_level *at = &self->items[i].levels[depth];
            if (rule_reads_sibling(at) && strcmp(at->rule_member, name) == 0) return true;
        }
    return lines_mark(self, name, FERRY_LINE_CONSTANT_);
}

static const char *level_problem(const lines *self, const line_level *at, int depth) {
    const ferry_length_rule *rule = &at->rule;
    const bool is_table = rule->kind == FERRY_LENGTH_ARRAY || rule->kind == FERRY_LENGTH_OFFSETS;
    if (is_table && !depth) return "is an array of lengths, but there is only one row";
    if (length_is_flat(rule) && depth > 1) return "is a flat array, which suits only a T **";
    if (!at->indirect && (rule->kind == FERRY_LENGTH_OFFSETS || rule->kind == FERRY_LENGTH_HEAD))
        return "needs a pointer, but the member has an array there";
    if (rule->kind == FERRY_LENGTH_END_POINTER && (depth || !at->indirect))
        return "is an end pointer, which suits only the member's own pointer";
    if (rule->kind == FERRY_LENGTH_SENTINEL && length_is_scaled(rule))
        return "scales a sentinel's position";
    if (rule->kind == FERRY_LENGTH_FIXED && rule->count < 0) return "is negative";
    if (rule->head_bytes && rule->kind != FERRY_LENGTH_HEAD) return "has a head but no head count";

    const size_t end = rule->offset_bytes + (rule->kind == FERRY_LENGTH_END_POINTER
                                                 ? sizeof(void *)
                                                 : (size_t)integer_bytes(rule->type));
    if (length_reads_entry(rule) && end > self->element.size) return "reads outside the struct";
    if (rule->kind == FERRY_LENGTH_SENTINEL && end > (size_t)at->step_bytes)
        return "has a sentinel that is wider than the entries";
    if (rule->kind == FERRY_LENGTH_HEAD && end > rule->head_bytes) return "reads outside the head";
    return NULL;
}

static ferry_status check_levels(const lines *self, const line *path) {
    char name[160];
    for (int depth = 0; depth < path->level_count; depth++) {
        const line_level *at = &path->levels[depth];
        snprintf(name, sizeof name, "length rule %d of %s in %s", depth + 1, path->name,
                 self->name);
        TRY(length_check_rule(&at->rule, depth, name));
        const char *problem = level_problem(self, at, depth);
        if (problem) return FAIL(FERRY_ERROR_ARGUMENT, "%s %s", name, problem);
    }
    return FERRY_OK;
}

static bool describes_pointers(const line *item) {
    return item->role < FERRY_LINE_CASE_;
}

/* Lines under different cases may describe one member. */
static bool repeats_a_line(const lines *self, const line *item) {
    int last_case = 0, first_case = 0;
    const int number = (int)(item - self->items);
    while (first_case < number && self->items[first_case].role != FERRY_LINE_CASE_) first_case++;
    for (int i = 0; i < number; i++)
        if (self->items[i].role == FERRY_LINE_CASE_) last_case = i;
    for (int i = 0; i < number; i++)
        if ((i < first_case || i > last_case) && describes_pointers(&self->items[i]) &&
            strcmp(self->items[i].name, item->name) == 0)
            return true;
    return false;
}

/* A pointer that FERRY_LENGTHS names would otherwise reach the device as a host address. */
static bool has_pointer_line(const lines *self, const char *name) {
    for (int i = 0; i < self->count; i++)
        if (describes_pointers(&self->items[i]) && strcmp(self->items[i].name, name) == 0)
            return true;
    return false;
}

static ferry_status check_named(const lines *self, const char *name, bool is_table) {
    const char *problem = NULL;
    if (is_table && !has_pointer_line(self, name))
        problem = "points at lengths, so it needs a FERRY_VALUES or FERRY_HOST_ONLY line too";
    if (!is_table && lines_mark(self, name, FERRY_LINE_HOST_ONLY_))
        problem = "is a length or tag that a download checks, so it cannot be FERRY_HOST_ONLY";
    return problem ? FAIL(FERRY_ERROR_ARGUMENT, "the member %s of %s %s", name, self->name, problem)
                   : FERRY_OK;
}

/* Checks the members that a line's rules or case read. */
static ferry_status check_read_members(const lines *self, const line *item) {
    if (item->role == FERRY_LINE_CASE_) return check_named(self, item->name, false);
    for (const line_level *at = item->levels; at < item->levels + item->level_count; at++)
        if (at->rule_member)
            TRY(check_named(self, at->rule_member, rule_reads_sibling(at) && !at->rule.count));
    return FERRY_OK;
}

static const char *line_problem(const lines *self, const line *item) {
    if (describes_pointers(item) && repeats_a_line(self, item)) return "has two lines";
    if (item->role == FERRY_LINE_CHOSEN_ && !item->chooser) return "has a NULL chooser";
    if (item->type && lines_mark(self, item->name, FERRY_LINE_CONSTANT_))
        return "leads to structs, so FERRY_CONSTANT belongs on their members";
    if (item->role == FERRY_LINE_OPTIONAL_ && !lines_mark(self, item->name, FERRY_LINE_PATH_) &&
        !lines_mark(self, item->name, FERRY_LINE_CHOSEN_))
        return "is FERRY_OPTIONAL, but has no line that says what it leads to";
    return NULL;
}

ferry_status lines_read(lines *self, ferry_struct *type) {
    *self = (lines){.type = type};
    type(self);
    if (self->is_out_of_memory) return FAIL_HOST_MEMORY("a struct's description");
    for (int i = 0; i < self->count; i++) {
        const line *item = &self->items[i];
        const char *problem = line_problem(self, item);
        if (problem)
            return FAIL(FERRY_ERROR_ARGUMENT, "the member %s of %s %s", item->name, self->name,
                        problem);
        TRY(check_levels(self, item));
        TRY(check_read_members(self, item));
    }
    return FERRY_OK;
}

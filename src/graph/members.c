#include "graph/members.h"

#include <stdlib.h>

/* Sets of types, each an array with a flag for every type of the upload. */
typedef struct planner {
    const schema *types;
    int count;
    bool *leads;   /* it is, or leads to, the holder of the member in hand */
    bool *is_part; /* it is that holder, or one of its cases */
} planner;

/* An edge to the element's own bytes, whose slots a cutout must know of. */
static bool is_inward(const edge *way) {
    return way->kind == EDGE_CASE || (way->kind == EDGE_RULE && !way->is_indirect);
}

/* Whether any type that the edge leads to is in the set; or with `adds`, puts them all there, and
 * says whether any was new. */
static bool visit_targets(const planner *self, const edge *way, bool *set, bool adds) {
    bool result = false;
    const struct choice *given = way->choices;
    for (const row_type *target = way->target; target; target = choice_take(&given)) {
        if (target->number >= self->count) continue;
        result |= set[target->number] != adds;
        set[target->number] |= adds;
    }
    return result;
}

/* Adds all that the set's types lead to; or `backwards`, all that lead to them. */
static void spread(const planner *self, bool *set, bool backwards, bool only_inward) {
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        for (int step = 0; step < self->count; step++) {
            const int number = backwards ? self->count - 1 - step : step;
            const row_type *type = schema_type(self->types, number);
            for (int i = 0; i < type->edge_count && set[number] != backwards; i++) {
                if (only_inward && !is_inward(&type->edges[i])) continue;
                if (!visit_targets(self, &type->edges[i], set, !backwards)) continue;
                has_grown = set[number] = true;
            }
        }
    }
}

static ferry_status planner_open(planner *self, const ferry_deep *copy) {
    const size_t count = (size_t)copy->type_count;
    *self = (planner){&copy->types, copy->type_count, calloc(4 * count, sizeof(bool)), NULL};
    if (!self->leads) return FAIL_BOOKKEEPING();
    self->is_part = self->leads + count;
    return FERRY_OK;
}

/* Two more sets, for the planner's user. */
static bool *spare_set(const planner *self, int which) {
    return self->is_part + (size_t)(which + 1) * (size_t)self->count;
}

static void take_holder(const planner *self, const row_type *holder, bool only_inward) {
    memset(self->leads, 0, 2 * (size_t)self->count * sizeof(bool));
    self->leads[holder->number] = self->is_part[holder->number] = true;
    spread(self, self->leads, true, only_inward);
    for (int i = 0; i < holder->edge_count; i++)
        if (holder->edges[i].kind == EDGE_CASE)
            self->is_part[holder->edges[i].target->number] = true;
}

static bool lies_in(byte_run run, int64_t offset) {
    return offset >= run.offset && offset < run.offset + max64(run.bytes, 1);
}

/* A flexible array has no bytes, so a run that has some and starts there is one of its elements. */
static bool covers(byte_run run, byte_run part) {
    return lies_in(run, part.offset) && part.offset + part.bytes <= run.offset + run.bytes &&
           (part.bytes || !run.bytes || run.offset < part.offset);
}

static bool overlaps(byte_run run, byte_run other) {
    return lies_in(run, other.offset) || lies_in(other, run.offset);
}

/* Whether one name is the other, or that of a part of the other. */
static bool names_meet(const char *first, const char *second) {
    while (*first && *first == *second) first++, second++;
    return (!*first && strchr(".[", *second)) || (!*second && strchr(".[", *first));
}

/* A union's members share their bytes, so only names tell which case is meant. A member that holds
 * the tag as well, as a std::optional does, means them all. */
static bool goes_by_name(const row_type *type, const selected_member *member) {
    return type->is_case && !lies_in(member->run, type->tag_offset);
}

static bool may_mean(const selected_member *member, const row_type *type, const edge *way) {
    return !goes_by_name(type, member) || !member->name || names_meet(member->name, way->member);
}

/* The member as part of an element of the row that an inward edge leads to. */
static selected_member member_within(selected_member self, const edge *way) {
    const int64_t size = way->target->size, into = self.run.offset - way->extent.offset;
    if (into < 0 || into % size + self.run.bytes > size)
        return (selected_member){way->target, {0, size}, NULL};
    if (self.name && way->member) {
        const size_t length = strlen(way->member);
        const bool is_within = strncmp(self.name, way->member, length) == 0;
        self.name = is_within ? strchr(self.name + length, '.') : NULL;
        if (self.name) self.name++;
    }
    return (selected_member){way->target, {into % size, self.run.bytes}, self.name};
}

/* Whether the member's bytes hold a pointer by way of this edge of its type. */
static bool has_pointer_in(const selected_member *member, const edge *way) {
    if (!way->target || !may_mean(member, member->type, way)) return false;
    if (way->kind != EDGE_CASE && !overlaps(member->run, way->extent)) return false;
    if (!is_inward(way)) return true;
    const selected_member inner = member_within(*member, way);
    for (int i = 0; i < inner.type->edge_count; i++)
        if (has_pointer_in(&inner, &inner.type->edges[i])) return true;
    return false;
}

/* Whether two lines are of one member of the struct, as `as.left` and `as.right` are. */
static bool start_alike(const char *first, const char *second) {
    const size_t length = strcspn(first, ".[");
    return length == strcspn(second, ".[") && strncmp(first, second, length) == 0;
}

/* A traversal follows a line's pointers all or none, so `out.p` and `rows[1]` cannot be moved.
 * `*earlier` is NULL at first, and then a line of a case that a member with no name may mean. */
static ferry_status check_pointers(const selected_member *self, const char **earlier) {
    const row_type *type = self->type;
    for (const edge *way = type->edges; way && way < type->edges + type->edge_count; way++) {
        if (way->kind == EDGE_CASE)
            TRY(check_pointers(&(selected_member){way->target, self->run, self->name}, earlier));
        if (way->kind == EDGE_CASE || !has_pointer_in(self, way)) continue;
        if (!covers(self->run, way->extent))
            return FAIL(FERRY_ERROR_ARGUMENT,
                        "the selected pointer is only part of %s in %s: select all of that, or a "
                        "range of what the pointer leads to",
                        way->member, type->struct_name);
        if (self->name || !goes_by_name(type, self)) continue;
        if (*earlier && !start_alike(*earlier, way->member))
            return FAIL(FERRY_ERROR_ARGUMENT,
                        "the selected member of %s could be %s or %s, which share their bytes: "
                        "select it by name, with ferry_only_member",
                        type->struct_name, *earlier, way->member);
        *earlier = way->member;
    }
    return FERRY_OK;
}

/* Whether an edge of the holder, or of one of its cases, brings values of the member. */
static bool is_chosen(const planner *self, const selected_member *member, const row_type *type,
                      const edge *way) {
    return way->target && way->kind != EDGE_CASE && covers(member->run, way->extent) &&
           may_mean(member, type, way) && !visit_targets(self, way, self->leads, false);
}

/* Adds the types that the member leads to. `guides`, which may be NULL, get its own edges. */
static void add_reach(const planner *self, const selected_member *member, bool *is_whole,
                      type_guide *guides) {
    take_holder(self, member->type, false);
    for (int number = 0; number < self->count; number++) {
        const row_type *type = schema_type(self->types, number);
        bool *follows = guides ? (bool *)guides[number].follows : NULL;
        for (int i = 0; self->is_part[number] && i < type->edge_count; i++) {
            if (!is_chosen(self, member, type, &type->edges[i])) continue;
            visit_targets(self, &type->edges[i], is_whole, true);
            if (follows) follows[i] = true;
        }
    }
    spread(self, is_whole, false, false);
}

static bool holds_values(const selected_member *self) {
    const row_type *type = self->type;
    for (int i = 0; i < type->value_count; i++)
        if (overlaps(type->values[i], self->run)) return self->run.bytes > 0;
    return !type->is_traversed && self->run.bytes > 0;
}

ferry_status member_find(selected_member *member, member_reach *reach, const ferry_deep *copy,
                         const ferry_part *part) {
    const row_type *type;
    TRY(schema_find(&type, &copy->types, copy->type_count, part->type));
    if (part->offset_bytes > (size_t)type->size ||
        part->bytes > (size_t)type->size - part->offset_bytes)
        return FAIL(FERRY_ERROR_ARGUMENT, "the selected member lies outside %s", type->struct_name);
    *member =
        (selected_member){type, {(int64_t)part->offset_bytes, (int64_t)part->bytes}, part->member};
    TRY(check_pointers(member, &(const char *){NULL}));
    planner plan;
    TRY(planner_open(&plan, copy));
    bool *is_whole = spare_set(&plan, 0);
    add_reach(&plan, member, is_whole, NULL);
    *reach = REACHES_NOTHING;
    for (int number = 0; number < plan.count && *reach != REACHES_STRUCTS; number++)
        if (is_whole[number])
            *reach = schema_type(plan.types, number)->described ? REACHES_STRUCTS : REACHES_VALUES;
    free(plan.leads);
    if (*reach || holds_values(member)) return FERRY_OK;
    return FAIL(FERRY_ERROR_ARGUMENT,
                "the selected member of %s neither holds nor leads to plain values; if it leads to "
                "structs like its own, select a subtree or a member of theirs",
                type->struct_name);
}

/* One block holds the guides and all the flags. */
static ferry_status allocate(member_group *self, const ferry_deep *copy) {
    const size_t count = (size_t)copy->type_count;
    size_t flags = 2 * count;
    for (int number = 0; number < copy->type_count; number++)
        flags += (size_t)schema_type(&copy->types, number)->edge_count;
    if (!(self->guides = calloc(1, count * sizeof(type_guide) + flags))) return FAIL_BOOKKEEPING();
    bool *next = self->is_moved = (bool *)(self->guides + count);
    self->choice.is_whole = next += count;
    next += count;
    for (int number = 0; number < copy->type_count; number++) {
        self->guides[number].follows = next;
        next += schema_type(&copy->types, number)->edge_count;
    }
    return FERRY_OK;
}

/* `on_way` has the types that lead to a member's holder, and `is_opened` those whose every edge is
 * followed. The members' own edges are set already. Every row that is found of a whole type moves,
 * so no other edge may be followed to one. */
static ferry_status choose_edges(member_group *self, const planner *plan, bool *on_way,
                                 const bool *is_opened) {
    self->follows_all = true;
    for (int number = 0; number < plan->count; number++) {
        const row_type *type = schema_type(plan->types, number);
        bool *follows = (bool *)self->guides[number].follows;
        for (int i = 0; i < type->edge_count; i++) {
            const edge *way = &type->edges[i];
            follows[i] |= is_opened[number];
            if (follows[i]) continue;
            const bool is_on_way = visit_targets(plan, way, on_way, false);
            const bool strays = visit_targets(plan, way, (bool *)self->choice.is_whole, false);
            if (is_on_way && strays)
                return FAIL(FERRY_ERROR_UNSUPPORTED,
                            "%s of %s leads both to the structs that have the selected member and "
                            "to those that it leads to: select a list of objects",
                            way->member, type->struct_name);
            follows[i] = is_on_way || way->kind == EDGE_INTERIOR || (is_inward(way) && !strays);
            self->follows_all &= follows[i];
            self->shares_types |= strays;
        }
    }
    return FERRY_OK;
}

ferry_status member_group_plan(member_group *self, bool *applies, const ferry_deep *copy,
                               const row_type *start, bool is_list) {
    TRY(allocate(self, copy));
    planner plan;
    TRY(planner_open(&plan, copy));
    bool *is_whole = (bool *)self->choice.is_whole, *on_way = spare_set(&plan, 0);
    bool *is_opened = self->choice.count ? is_whole : spare_set(&plan, 1);
    *applies = !self->choice.count;
    for (const selected_member *each = self->choice.members;
         each < self->choice.members + self->choice.count; each++) {
        add_reach(&plan, each, is_whole, self->guides);
        if (is_list) take_holder(&plan, each->type, true);
        *applies |= plan.leads[start->number];
        for (int number = 0; !is_list && number < plan.count; number++)
            on_way[number] |= plan.leads[number];
        self->is_moved[each->type->number] |= holds_values(each) || each->type->has_buffers;
    }
    for (int number = 0; number < plan.count; number++) {
        self->is_moved[number] |= is_whole[number] || !self->choice.count;
        self->choice.leads_on |= is_whole[number];
        if (!self->choice.count) is_opened[number] = !is_list;
    }
    const ferry_status status = choose_edges(self, &plan, on_way, is_opened);
    free(plan.leads);
    return status;
}

void member_group_free(member_group *self) {
    free(self->guides);
    self->guides = NULL;
}

/* Finds the parts of a graph that ferry_only_member and ferry_only_range select. */
#include "graph/copy.h"

/* False for a member that is one slot, such as a pointer. */
static bool holds_values(const selected_member *self) {
    for (int i = 0; i < self->type->slot_count; i++) {
        const slot *each = &self->type->slots[i];
        if (each->role != SLOT_CONSTANT && each->offset == self->run.offset &&
            each->bytes == self->run.bytes)
            return false;
    }
    return self->run.bytes > 0;
}

static bool member_includes(const selected_member *self, const row_type *type) {
    return type == self->type ? holds_values(self) : member_leads_to(self, type);
}

bool selection_includes(const selection *self, const row_type *type) {
    for (int i = 0; i < self->member_count; i++)
        if (member_includes(&self->members[i], type)) return true;
    return false;
}

static ferry_status add_member(selection *self, const ferry_deep *copy, const ferry_part *part) {
    const row_type *type;
    TRY(schema_find(&type, &copy->types, copy->type_count, part->type));
    if (part->offset_bytes > (size_t)type->size ||
        part->bytes > (size_t)type->size - part->offset_bytes)
        return FAIL(FERRY_ERROR_ARGUMENT, "the selected member lies outside %s", type->struct_name);
    selected_member *added = &self->members[self->member_count++];
    *added = (selected_member){type, {(int64_t)part->offset_bytes, (int64_t)part->bytes}};
    for (int number = 0; number < copy->type_count; number++)
        if (member_includes(added, schema_type(&copy->types, number))) return FERRY_OK;
    return FAIL(FERRY_ERROR_ARGUMENT,
                "the selected member of %s neither holds nor leads to plain values; if it leads to "
                "structs, select a member of theirs",
                type->struct_name);
}

static ferry_status add_range(selection *self, const address_map *map, const ferry_part *part) {
    if (!part->bytes) return FERRY_OK;
    const uintptr_t first = (uintptr_t)part->first;
    const region *near = map_region_at(map, first);
    if (!near || part->bytes > near->end - first || !map_covers(map, first) ||
        !map_covers(map, first + part->bytes))
        return FAIL(FERRY_ERROR_ARGUMENT,
                    "the range of %zu bytes at %p does not lie in an object that was uploaded",
                    part->bytes, part->first);
    const int64_t offset = region_place(near, first);
    self->ranges[self->range_count++] = (image_range){offset, offset + (int64_t)part->bytes};
    return FERRY_OK;
}

ferry_status copy_select(selection *parts, const ferry_deep *self, const ferry_work *work,
                         const ferry_graph *graph) {
    REQUIRE(graph);
    const int count = graph->part_count;
    if (count < 0 || count > FERRY_MAX_PARTS)
        return FAIL(FERRY_ERROR_ARGUMENT, "a graph can select at most %d members or ranges",
                    FERRY_MAX_PARTS);
    parts->member_count = parts->range_count = 0;
    parts->is_by_range = count && !graph->parts[0].type;
    for (int i = 0; i < count; i++)
        if (parts->is_by_range != !graph->parts[i].type)
            return FAIL(FERRY_ERROR_ARGUMENT,
                        "a graph cannot select both members and ranges; make a call for each");
    TRY(copy_match(self, work, graph, !parts->is_by_range));
    for (int i = 0; i < count; i++)
        TRY(parts->is_by_range ? add_range(parts, &self->map, &graph->parts[i])
                               : add_member(parts, self, &graph->parts[i]));
    if (!parts->is_by_range && self->bytes)
        parts->ranges[parts->range_count++] = (image_range){0, self->bytes};
    return FERRY_OK;
}

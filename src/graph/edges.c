/* Follows an element's edges to their rows, and checks and records those. */
#include "graph/reach.h"

#include <inttypes.h>

/* ---- Reaching a row ---- */

path_text visitor_name_row(const visitor *self, const path_step *step) {
    const traversal_job *job = &self->shared->job;
    if (self->keeps_paths) return path_of_row(job->graph, job->types->root, step);
    return (path_text){"a member"};
}

ferry_status visitor_refuse_place(const visitor *self, const path_step *step, const void *first) {
    const path_text name = visitor_name_row(self, step);
    if (self->shared->job.mirror)
        return FAIL(FERRY_ERROR_ARGUMENT, "%s runs past the end of the copy", name.text);
    return FAIL(FERRY_ERROR_ARGUMENT, "%s is %p, which is no host address", name.text, first);
}

COLD static ferry_status refuse_row(const visitor *self, pending_row row, const path_step *step) {
    if (self->shared->job.mirror || size_product(row.count, row.type->size) <= self->most_bytes)
        return visitor_refuse_place(self, step, row.first);
    return FAIL(FERRY_ERROR_DEVICE_MEMORY,
                "%s has length %" PRId64 ", which at %" PRId64
                " bytes each is more than the device's %" PRId64 " bytes",
                visitor_name_row(self, step).text, row.count, row.type->size, self->most_bytes);
}

COLD static ferry_status enqueue(visitor *self, pending_row row) {
    queued_row *added = *self->queue_end = arena_take(&self->scratch, sizeof *added);
    if (!added) return FAIL_BOOKKEEPING();
    *added = (queued_row){NULL, row};
    self->queue_end = &added->next;
    return FERRY_OK;
}

COLD static ferry_status refuse_null(const visitor *self, const path_step *step, int64_t count) {
    const ferry_length_rule *rule = &step->via->rule;
    const bool is_named =
        rule->kind == FERRY_LENGTH_FIELD && rule->member && !length_is_scaled(rule);
    return FAIL(FERRY_ERROR_ARGUMENT, "%s is NULL but %s is %" PRId64,
                visitor_name_row(self, step).text, is_named ? rule->member : "its length", count);
}

/* Whether another holder has led to the same row. While the visited table is full the
 * answer is no, which only costs a second look at the row. */
COLD static bool is_known_row(visitor *self, pending_row row) {
    return claim_row(self, &row, row.count) == CLAIM_LOST;
}

COLD static ferry_status inspect_whole_row(visitor *self, pending_row row, const path_step *step) {
    const traversal_job *job = &self->shared->job;
    if (row.count >= CLAIMED_ROW_ELEMENTS && !row.type->needs_holder && is_known_row(self, row))
        return FERRY_OK;
    return job->inspect(job->user, row.type, row.first, row.count, step);
}

/* NULL for a type that a chooser has added since the upload. */
static const type_guide *guide_of(const visitor *self, const row_type *type) {
    const traversal_job *job = &self->shared->job;
    return type->number < job->guide_count ? &job->guides[type->number] : NULL;
}

/* For a row that is empty or not traversed. */
FOLDED ferry_status record_row(visitor *self, pending_row row, int64_t bytes) {
    if (!self->keeps_records || (self->is_rereading && is_known_row(self, row))) return FERRY_OK;
    return record_keep(
        bytes < LONG_RECORD_BYTES ? &self->records : &self->long_records,
        (record){record_key((uintptr_t)row.first, row.type->number), (uint64_t)bytes});
}

/* Records a row as plain bytes, of type 0. */
FOLDED ferry_status record_untyped(visitor *self, pending_row row, int64_t bytes) {
    row.type = schema_type(self->shared->job.types, 0);
    return record_row(self, row, bytes);
}

static bool is_leaf(const visitor *self, const row_type *type) {
    return guide_of(self, type) && guide_of(self, type)->is_leaf;
}

static ferry_status reach_leaf(visitor *self, pending_row row, int64_t bytes) {
    self->leaf_surplus += min64(row.count, SIZE_LIMIT - self->leaf_surplus) - COLUMN_RUN_STRUCTS;
    if (self->leaf_surplus < -COLUMN_SHORTFALL) return FERRY_STOPPED;
    return record_untyped(self, row, bytes);
}

/* `step` need not outlive the call. An empty row's pointer may be anything. */
FOLDED ferry_status reach_row(visitor *self, pending_row row, const path_step *step) {
    const row_type *type = row.type;
    const uintptr_t address = (uintptr_t)row.first;
    const int64_t bytes = size_product(row.count, type->size);
    if (bytes > self->most_bytes || !visitor_can_read(self, row.first, bytes))
        return row.count ? refuse_row(self, row, step) : FERRY_OK;
    if (!self->is_plain && self->shared->job.inspect && (!row.count || !type->is_traversed))
        TRY(inspect_whole_row(self, row, step));
    if (!row.count) return record_untyped(self, row, 0);
    if (!self->is_plain && is_leaf(self, type)) return reach_leaf(self, row, bytes);
    if (address & (uintptr_t)(type->alignment - 1)) self->found.has_misaligned = true;
    if (!type->is_traversed) return record_row(self, row, bytes);

    if (step &&
        (type->needs_holder || self->queue_end || (self->keeps_paths && type->edge_count)) &&
        !(row.path = path_keep(&self->scratch, step, self->shared->job.types->needs_ancestors)))
        return FAIL_BOOKKEEPING();
    if (row.count >= (type->needs_holder ? CLAIMED_TABLE_ENTRIES : CLAIMED_ROW_ELEMENTS))
        row.count = -row.count;
    if (self->queue_end) return enqueue(self, row);
    if (row.count == 1 && !type->needs_holder)
        return reach_element(self, self->mode, row.first, type, row.path);
    return push(self, row);
}

/* ---- Following edges ---- */

FOLDED ferry_status follow(visitor *self, const path_step *step, const char *at,
                           const row_type *target, int64_t count) {
    summary_add_row(&self->found, at, (uintptr_t)step->first, count, target);
    return reach_row(self, (pending_row){step->first, target, NULL, count}, step);
}

static ferry_status reach_length_marker(visitor *self, const path_step *step, const char *row,
                                        int64_t count) {
    const edge *via = step->via;
    if (via->rule.kind == FERRY_LENGTH_SENTINEL)
        row = step->first + (count - (via->rule.keep_end != 0)) * via->target->size;
    return reach_row(self, (pending_row){row, via->length_marker, NULL, 1}, step);
}

COLD static ferry_status reach_far_count(visitor *self, const path_step *step,
                                         const ferry_length_rule *rule, const char *count) {
    if (count == self->far_count) return FERRY_OK;
    self->far_count = count;
    const row_type *type =
        self->shared->job.types->far_counts[__builtin_ctz((unsigned)integer_bytes(rule->type))];
    return reach_row(self, (pending_row){count, type, NULL, 1}, step);
}

/* Sets `*count` to the room, if the row travels with that. */
static ferry_status reach_room(visitor *self, const path_step *step, const char *row,
                               int64_t *count) {
    const edge *via = step->via;
    const char *at = step->from + via->pointer.offset;
    row_length room;
    TRY(visitor_measure(&room, self, step, &via->room_rule, row));
    if (room.far_count) TRY(reach_far_count(self, step, &via->room_rule, room.far_count));
    if (*count > room.count)
        return FAIL(FERRY_ERROR_ARGUMENT, "%s has length %" PRId64 ", but room for only %" PRId64,
                    visitor_name_row(self, step).text, *count, room.count);
    if (via->room_type != via->target) return follow(self, step, at, via->room_type, room.count);
    summary_add_detail(&self->found, at, (uint64_t)*count);
    *count = room.count;
    return FERRY_OK;
}

static ferry_status follow_rule(visitor *self, path_step step) {
    const traversal_job *job = &self->shared->job;
    const edge *via = step.via;
    const char *at = step.from + via->pointer.offset;
    const char *row = !via->is_indirect ? at
                      : job->mirror     ? LOAD_AS(const char *, at)
                                    : row_pointer_read(&via->pointer, step.from, job->graph->user);
    if (!row && via->is_optional) return FERRY_OK;
    step.first = row ? address_plus(row, via->pointer.start_bytes) : NULL;
    row_length length;
    const ferry_status status = visitor_measure(&length, self, &step, &via->rule, row);
    int64_t count = length.count;
    if (!row && count > 0) return refuse_null(self, &step, count);
    TRY(status);
    if (length.far_count) TRY(reach_far_count(self, &step, &via->rule, length.far_count));
    if (via->length_marker) TRY(reach_length_marker(self, &step, row, count));
    if (via->room_type && row) TRY(reach_room(self, &step, row, &count));
    if (!via->buffer.bytes || row != step.from + via->buffer.offset)
        return follow(self, &step, at, via->target, count);
    summary_add_detail(&self->found, at, (uint64_t)count);
    return FERRY_OK;
}

static ferry_status follow_choice(visitor *self, path_step step) {
    const traversal_job *job = &self->shared->job;
    const ferry_target target =
        step.via->chooser(&(ferry_site){step.from, job->graph->user, step.up});
    TRY(error_check_reserved(target.reserved, sizeof target.reserved, "ferry_target"));
    if (!target.type && !target.element.size && !target.element.type) return FERRY_OK;
    const char *at = step.first;
    /* In a mirror, it is the inspector that makes the pointer one of the host's. */
    if (job->mirror && job->inspect) TRY(job->inspect(job->user, step.via->target, at, 1, &step));
    TRY(follow(self, &step, at, step.via->target, 1));

    step.first = LOAD_AS(const char *, at);
    TRY(schema_choose(job->types, &step.via, step.via, target));
    if (!step.first && step.via->is_optional) return FERRY_OK;
    if (target.count < 0)
        return length_report(LENGTH_NEGATIVE, NULL, target.count,
                             visitor_name_row(self, &step).text);
    if (!step.first && target.count) return refuse_null(self, &step, target.count);
    return follow(self, &step, at, step.via->target, target.count);
}

static bool is_in_case(const char *element, const edge *via) {
    const ferry_length_rule *tag = &via->rule;
    const int bytes = integer_bytes(tag->type);
    const uint64_t difference =
        load_unsigned(element + tag->offset_bytes, bytes) ^ (uint64_t)tag->count;
    return !((difference & via->tag_mask) << (64 - 8 * bytes));
}

static ferry_status follow_other(visitor *self, path_step step) {
    const edge *via = step.via;
    const char *at = step.first = step.from + via->pointer.offset;
    switch (via->kind) {
    case EDGE_CHOSEN: return follow_choice(self, step);
    case EDGE_CASE:
        return is_in_case(step.from, via) ? follow(self, &step, at, via->target, 1) : FERRY_OK;
    default: summary_add_detail(&self->found, at, LOAD_AS(uint64_t, at)); return FERRY_OK;
    }
}

__attribute__((noinline)) static ferry_status
follow_edge(visitor *self, const edge *via, const char *element, const path_step *up) {
    path_step step = {.up = up, .via = via, .from = element};
    if (via->kind == EDGE_RULE) return follow_rule(self, step);
    if (via->kind != EDGE_FIXED) return follow_other(self, step);
    const char *at = element + via->pointer.offset;
    for (int left = via->repeat; left; left--, at += POINTER_BYTES)
        if ((step.first = LOAD_AS(const char *, at)))
            TRY(follow(self, &step, at, via->target, via->rule.count));
    return FERRY_OK;
}

/* What follow_rule does for an ordinary row of values, which is most of many graphs. False if the
 * row takes more than that. */
FOLDED bool follow_counted(visitor *self, const edge *via, const char *element) {
    const char *at = element + via->pointer.offset, *row = LOAD_AS(const char *, at);
    const row_type *target = via->target;
    const int64_t length = counted_length(via, &via->rule, element, (uintptr_t)row);
    const int64_t count =
        via->room_type ? counted_length(via, &via->room_rule, element, (uintptr_t)row) : length;
    const int64_t bytes = size_product(count, target->size);
    if (count <= 0 || length < 0 || length > count || bytes >= LONG_RECORD_BYTES ||
        !visitor_can_read(self, row, bytes) || (uintptr_t)row & (uintptr_t)(target->alignment - 1))
        return false;
    if (via->buffer.bytes && row == element + via->buffer.offset) {
        summary_add_detail(&self->found, at, (uint64_t)count);
        return true;
    }
    if (self->keeps_records) {
        record *kept = arena_take(&self->records, sizeof *kept);
        if (!kept) return false;
        *kept = (record){record_key((uintptr_t)row, target->number), (uint64_t)bytes};
    }
    if (via->room_type) summary_add_detail(&self->found, at, (uint64_t)length);
    summary_add_row(&self->found, at, (uintptr_t)row, count, target);
    return true;
}

ferry_status visitor_follow_edges(visitor *self, const pending_row *row, int64_t count) {
    const row_type *type = row->type;
    const traversal_job *job = &self->shared->job;
    const type_guide *guide = guide_of(self, type);
    const bool inspects = job->inspect != NULL, skips_links = self->is_plain;
    const int64_t size = type->size;
    const char *end = row->first + count * size;
    if (inspects) TRY(job->inspect(job->user, type, row->first, 1, row->path));
    for (int i = 0; i < type->edge_count; i++) {
        const edge *via = &type->edges[i];
        if (guide ? !guide->follows[i] : skips_links && via->is_link) continue;
        const bool is_quick =
            via->is_counted && !inspects && !(guide && is_leaf(self, via->target));
        for (const char *element = row->first; element < end; element += size)
            if (!is_quick || !follow_counted(self, via, element))
                TRY(follow_edge(self, via, element, row->path));
    }
    return FERRY_OK;
}

/* ---- Starting ---- */

COLD ferry_status visitor_reach_unusual(visitor *self, const char *first, const row_type *target) {
    return reach_row(self, (pending_row){first, target, NULL, 1}, NULL);
}

/* Of the structs between the root and a part, none is known. */
static ferry_status start_at_part(visitor *self, const ferry_part *part) {
    const traversal_job *job = &self->shared->job;
    const bool is_list = part->kind == FERRY_PART_OBJECTS;
    self->shared->to_start = (edge){.target = job->start_type,
                                    .is_indirect = true,
                                    .holder = job->graph->count == 1 ? job->types->root : NULL,
                                    .member = "<selected>"};
    for (int64_t i = 0; i < (is_list ? part->count : 1); i++) {
        const char *first = is_list ? ((const char *const *)part->first)[i] : part->first;
        const path_step step = {
            .via = &self->shared->to_start, .from = job->graph->root, .first = first};
        TRY(reach_row(self, (pending_row){first, job->start_type, NULL, is_list ? 1 : part->count},
                      &step));
    }
    return FERRY_OK;
}

ferry_status visitor_start_at_root(visitor *self) {
    const traversal_job *job = &self->shared->job;
    if (job->start) return start_at_part(self, job->start);
    return reach_row(
        self, (pending_row){job->graph->root, job->types->root, NULL, job->graph->count}, NULL);
}

/* The lengths of a graph's rows. describe/length.c knows what each rule means; this finds what the
 * rule reads, and keeps shared data from being read again and again. */
#include "graph/claim.h"

/* The struct whose member leads to the step's row, and the row's place within that member. */
static const char *find_holder(const path_step *step, int64_t *positions, int64_t *subscripts) {
    const char *element = step->from;
    for (int depth = step->via->depth; depth--; element = step->from) {
        step = step->up;
        positions[depth] = (element - step->first) / step->via->target->size;
        subscripts[depth] = positions[depth] + step->via->lower;
    }
    return element;
}

static const char *member_array(const ferry_length_rule *rule, const char *holder) {
    const char *member = holder + rule->offset_bytes;
    return rule->count ? member : LOAD_AS(const char *, member);
}

/* The struct in which a FERRY_COUNT_IN finds its count, or NULL. `step` leads from the holder. */
static const char *find_far_struct(const ferry_length_rule *rule, const path_step *step) {
    ferry_struct *type = rule_far_struct(rule);
    const char *start = type == step->via->holder->described
                            ? step->from
                            : ferry_ancestor(&(ferry_site){.path = step->up}, type);
    return start && rule->depth ? LOAD_AS(const char *, start + rule->count) : start;
}

static const path_step *step_from_holder(const path_step *step) {
    while (step->via->depth) step = step->up;
    return step;
}

/* Many pointers may lead into one long string, and each search would run to its end. So a search
 * leaves its result at checkpoints, where later ones stop. Checkpoints are elements whose numbers,
 * counted from address 0, are ever larger powers of two apart: any two searches soon reach the same
 * one, and each passes only a few. Returns `limit` if there is no sentinel. */
static int64_t find_far_sentinel(visitor *self, const edge *via, const char *first,
                                 int64_t searched, int64_t limit) {
    const int64_t size = via->target->size,
                  first_number = (int64_t)((uintptr_t)first / (uint64_t)size);
    const int type_number = (via->length_marker ? via->length_marker : via->target)->number;
    visited_entry *passed[ADDRESS_BITS + 1];
    int passed_count = 0;
    for (int64_t checkpoint = round_up(first_number + searched, searched);;
         checkpoint += checkpoint & -checkpoint) {
        const int64_t stop = min64(checkpoint - first_number, limit);
        searched +=
            length_find_sentinel(&via->rule, first + searched * size, size, stop - searched);
        if (searched == limit) return limit;
        if (searched < stop) break;
        visited_entry *entry = find_entry(
            self, record_key((uintptr_t)(first + stop * size), type_number | VISITED_CHECKPOINT));
        if (!entry) continue;
        const uint64_t known = entry->value;
        if (known) {
            searched = (int64_t)(known - (uintptr_t)first) / size;
            break;
        }
        passed[passed_count++] = entry;
    }
    while (passed_count) passed[--passed_count]->value = (uintptr_t)(first + searched * size);
    return min64(searched, limit);
}

static length_fault measure_to_sentinel(visitor *self, const path_step *step, int64_t *count) {
    const edge *via = step->via;
    const int64_t size = via->target->size;
    int64_t limit = length_limit(&via->rule);
    if (self->shared->job.mirror)
        limit = min64(limit, (int64_t)(self->highest - (uintptr_t)step->first) / size);
    const int64_t near = max64(SENTINEL_SEARCH_BYTES >> (63 - __builtin_clzll((uint64_t)size)), 1);
    *count = length_find_sentinel(&via->rule, step->first, size, min64(near, limit));
    if (*count == near) *count = find_far_sentinel(self, via, step->first, near, limit);
    if (*count == limit) return LENGTH_UNTERMINATED;
    *count += via->rule.keep_end != 0;
    return LENGTH_OK;
}

/* For the rules that take a row's place within its member. */
static length_fault measure_by_place(const visitor *self, const path_step *step,
                                     ferry_length_rule rule, row_site site, int64_t *count) {
    int64_t positions[FERRY_MAX_RANK] = {0}, subscripts[FERRY_MAX_RANK] = {0};
    site.entry = find_holder(step, positions, subscripts);
    site.positions = positions;
    site.subscripts = subscripts;
    site.number = positions[0];
    if (rule_reads_member_array(&rule)) {
        rule.data = member_array(&rule, site.entry);
        if (!visitor_can_read(self, rule.data, (site.number + 1) * integer_bytes(rule.type)))
            return LENGTH_NULL_TABLE;
    }
    if (!rule.user) rule.user = self->shared->job.graph->user;
    return length_of_row(&rule, &site, count);
}

__attribute__((cold)) static ferry_status refuse_length(const visitor *self, const path_step *step,
                                                        const ferry_length_rule *rule,
                                                        length_fault fault, int64_t count) {
    if (fault == LENGTH_UNTERMINATED && self->shared->job.mirror)
        return visitor_refuse_place(self, step, step->first);
    return length_report(fault, rule, count, visitor_name_row(self, step).text);
}

ferry_status visitor_measure(row_length *length, visitor *self, const path_step *step,
                             const ferry_length_rule *rule, const char *row) {
    const edge *via = step->via;
    row_site site = {via->depth, NULL, NULL, 0, step->from, row, step->first, via->target->size};
    *length = (row_length){0};
    if (rule_far_struct(rule)) {
        site.entry = find_far_struct(rule, step_from_holder(step));
        length->far_count = address_plus(site.entry, (int64_t)rule->offset_bytes);
        if (!site.entry || !visitor_can_read(self, length->far_count, integer_bytes(rule->type)))
            return FAIL(FERRY_ERROR_ARGUMENT, "the length of %s lies in another struct, but %s",
                        visitor_name_row(self, step).text,
                        rule->depth ? "no pointer on the way from the root leads to that"
                                    : "that is not on the way from the root");
    } else if (length_reads_entry(rule)) {
        site.entry = step_from_holder(step)->from;
    } else if (length_reads_row(rule) && !visitor_can_read(self, row, (int64_t)rule->head_bytes)) {
        return visitor_refuse_place(self, step, row);
    }
    const length_fault fault = rule->kind == FERRY_LENGTH_SENTINEL
                                   ? measure_to_sentinel(self, step, &length->count)
                               : rule->kind == FERRY_LENGTH_FIXED ||
                                       rule->kind == FERRY_LENGTH_HEAD || length_reads_entry(rule)
                                   ? length_of_row(rule, &site, &length->count)
                                   : measure_by_place(self, step, *rule, site, &length->count);
    return fault ? refuse_length(self, step, rule, fault, length->count) : FERRY_OK;
}

/* `step` leads from the first entry of a table to a row. */
static void name_length(row_name *name, const path_step *step, const ferry_length_rule *rule) {
    int64_t positions[FERRY_MAX_RANK] = {0}, subscripts[FERRY_MAX_RANK];
    const char *holder = find_holder(step, positions, subscripts);
    if (rule_far_struct(rule)) {
        row_name_add(name, (uintptr_t)find_far_struct(rule, step_from_holder(step)));
    } else if (rule->kind == FERRY_LENGTH_FIELD) {
        row_name_add(name, (uint64_t)load_integer(holder + rule->offset_bytes, rule->type));
    } else if (rule_reads_member_array(rule)) {
        row_name_add(name, (uintptr_t)address_plus(member_array(rule, holder),
                                                   positions[0] * integer_bytes(rule->type)));
    } else if (rule->kind != FERRY_LENGTH_FIXED && !length_reads_row(rule)) {
        for (int depth = 0; depth < step->via->depth; depth++)
            row_name_add(name, (uint64_t)positions[depth]);
        /* A callback is shown the holder, so it may answer differently for each. */
        if (rule->kind == FERRY_LENGTH_CALLBACK) row_name_add(name, (uintptr_t)holder);
    }
}

void name_lengths(row_name *name, const pending_row *table) {
    const path_step step = {.up = table->path, .via = table->type->edges, .from = table->first};
    for (const row_type *type = table->type; type->needs_holder; type = type->edges->target) {
        name_length(name, &step, &type->edges->rule);
        if (type->edges->room_type) name_length(name, &step, &type->edges->room_rule);
    }
}

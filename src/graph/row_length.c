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
    const int64_t size = via->target->size, limit = length_limit(&via->rule);
    const int64_t near = max64(SENTINEL_SEARCH_BYTES >> (63 - __builtin_clzll((uint64_t)size)), 1);
    *count = length_find_sentinel(&via->rule, step->first, size, min64(near, limit));
    if (*count == near) *count = find_far_sentinel(self, via, step->first, near, limit);
    if (*count == limit) return LENGTH_UNTERMINATED;
    *count += via->rule.keep_end != 0;
    return LENGTH_OK;
}

/* For the rules that take a row's place within its member. */
static length_fault measure_by_place(const visitor *self, const path_step *step, row_site site,
                                     int64_t *count) {
    int64_t positions[FERRY_MAX_RANK] = {0}, subscripts[FERRY_MAX_RANK] = {0};
    ferry_length_rule rule = step->via->rule;
    site.entry = find_holder(step, positions, subscripts);
    site.positions = positions;
    site.subscripts = subscripts;
    site.number = positions[0];
    if (rule_reads_member_array(&rule)) rule.data = member_array(&rule, site.entry);
    if (!rule.user) rule.user = self->shared->job.graph->user;
    return length_of_row(&rule, &site, count);
}

length_fault visitor_measure(visitor *self, const path_step *step, const char *row,
                             int64_t *count) {
    const edge *via = step->via;
    const ferry_length_kind kind = via->rule.kind;
    row_site site = {via->depth, NULL, NULL, 0, step->from, row, step->first, via->target->size};
    if (length_reads_entry(&via->rule)) {
        for (const path_step *above = step; above->via->depth;)
            site.entry = (above = above->up)->from;
    } else if (kind == FERRY_LENGTH_SENTINEL) {
        return measure_to_sentinel(self, step, count);
    } else if (kind != FERRY_LENGTH_FIXED && kind != FERRY_LENGTH_HEAD) {
        return measure_by_place(self, step, site, count);
    }
    return length_of_row(&via->rule, &site, count);
}

void name_lengths(row_name *name, const pending_row *table) {
    int64_t positions[FERRY_MAX_RANK], subscripts[FERRY_MAX_RANK];
    const edge *first = table->type->edges;
    const char *holder = find_holder(
        &(path_step){.up = table->path, .via = first, .from = table->first}, positions, subscripts);
    for (const row_type *type = table->type; type->needs_holder; type = type->edges->target) {
        const ferry_length_rule *rule = &type->edges->rule;
        if (rule->kind == FERRY_LENGTH_FIELD) {
            row_name_add(name, (uint64_t)load_integer(holder + rule->offset_bytes, rule->type));
        } else if (rule_reads_member_array(rule)) {
            row_name_add(name, (uintptr_t)address_plus(member_array(rule, holder),
                                                       positions[0] * integer_bytes(rule->type)));
        } else if (rule->kind != FERRY_LENGTH_FIXED && !length_reads_row(rule)) {
            for (int depth = 0; depth < first->depth; depth++)
                row_name_add(name, (uint64_t)positions[depth]);
            /* A callback is shown the holder, so it may answer differently for each. */
            if (rule->kind == FERRY_LENGTH_CALLBACK) row_name_add(name, (uintptr_t)holder);
        }
    }
}

/* A line's axes pass the same checks as an array's, in form.c. What is left for this file is that
 * lines fit their struct and each other, and ask nothing that a struct graph cannot do. */
#include "describe/lines.h"

#include "base/error.h"
#include "describe/element.h"

#include <stdlib.h>

enum { FIRST_ROOM = 8 };

static bool defines_member(const ferry_line *line) {
    return line->role < FERRY_LINE_CASE;
}

bool description_has(const description *self, const char *member, ferry_line_role role) {
    const ferry_line *lines = self->lines.items;
    for (int i = 0; i < self->lines.count; i++)
        if (lines[i].role == role && strcmp(lines[i].member, member) == 0) return true;
    return false;
}

bool description_defines(const description *self, const char *member) {
    for (ferry_line_role role = 0; role < FERRY_LINE_CASE; role++)
        if (description_has(self, member, role)) return true;
    return false;
}

bool description_holds_constant(const description *self, const char *member) {
    for (const form *data = self->forms; data < self->forms + self->lines.count; data++)
        for (int k = 1; k < data->rank; k++) {
            const ferry_length_rule *rule = &data->axes[k].rule;
            if (rule_reads_member_array(rule) && strcmp(rule->member, member) == 0) return true;
        }
    return description_has(self, member, FERRY_LINE_CONSTANT);
}

const form *description_room(const description *self, const char *member) {
    const ferry_line *lines = self->lines.items;
    for (int i = 0; i < self->lines.count; i++)
        if (lines[i].role == FERRY_LINE_ROOM && strcmp(lines[i].member, member) == 0)
            return &self->forms[i];
    return NULL;
}

bool description_covers(const description *self, size_t offset) {
    for (int i = 0; i < self->lines.count; i++) {
        const ferry_line *line = &self->lines.items[i];
        const ferry_length_rule *rule = &self->forms[i].axes[1].rule;
        if (defines_member(line) && offset - line->offset_bytes < line->bytes) return true;
        if (self->forms[i].rank && rule->kind == FERRY_LENGTH_END_POINTER &&
            rule->offset_bytes == offset)
            return true;
    }
    return false;
}

/* ---- One line's axes ---- */

/* The bytes that a rule reads at its offset. */
static size_t bytes_read(const ferry_length_rule *rule) {
    if (rule_reads_member_array(rule)) return rule->count ? (size_t)rule->count : sizeof(void *);
    return rule->kind == FERRY_LENGTH_END_POINTER ? sizeof(void *)
                                                  : (size_t)integer_bytes(rule->type);
}

static const char *rule_problem(const form *data, int k, size_t struct_bytes) {
    const ferry_length_rule *rule = &data->axes[k].rule;
    const bool is_behind_pointer = data->axes[k - 1].indirect;
    const bool is_array = rule->kind == FERRY_LENGTH_ARRAY || rule->kind == FERRY_LENGTH_OFFSETS;
    if (is_array && k == 1) return "is an array of lengths, but there is only one row";
    if (length_is_flat(rule) && k > 2) return "is a flat array, which suits only a T **";
    if (is_array && rule->depth >= k) return "has more pointer levels than the member has above it";
    if (!is_behind_pointer &&
        (rule->kind == FERRY_LENGTH_OFFSETS || rule->kind == FERRY_LENGTH_HEAD))
        return "needs a pointer, but the member has an array there";
    if (rule->kind == FERRY_LENGTH_END_POINTER && (k > 1 || !is_behind_pointer))
        return "is an end pointer, which suits only the member's own pointer";
    if (rule->kind == FERRY_LENGTH_SENTINEL && length_is_scaled(rule))
        return "scales a sentinel's position";
    if (rule->kind == FERRY_LENGTH_FIXED && rule->count < 0) return "is negative";
    if (rule->head_bytes && rule->kind != FERRY_LENGTH_HEAD) return "has a head but no head count";
    if (rule->head_bytes && data->axes[k].lower) return "has both a head count and a lower bound";
    if (rule_far_struct(rule))
        return rule->depth && (uint64_t)rule->count > SIZE_LIMIT ? "has no pointer to follow"
                                                                 : NULL;

    const size_t room = rule->kind == FERRY_LENGTH_HEAD ? rule->head_bytes : struct_bytes;
    if (bytes_read(rule) <= room && rule->offset_bytes <= room - bytes_read(rule)) return NULL;
    if (rule->kind == FERRY_LENGTH_HEAD) return "reads outside the head";
    return length_reads_entry(rule) || rule_reads_member_array(rule) ? "reads outside the struct"
                                                                     : NULL;
}

static const char *layout_problem(const form *data, size_t struct_bytes) {
    const form_axis *first = data->axes, *last = first + data->rank - 1;
    if (first == last || first->step_bytes != (int64_t)struct_bytes)
        return "needs the struct as axis 0, and an axis after it";
    if (last->step_bytes != (int64_t)data->element.size || last->offset_bytes)
        return "has elements that are not adjacent";
    for (const form_axis *axis = first; axis <= last; axis++) {
        if (axis->skip || axis->step_bytes <= 0) return "skips entries, or runs backwards";
        if (axis->offset_bytes + axis->indirect * (int64_t)sizeof(void *) > axis->step_bytes)
            return "has an offset outside its entry";
    }
    return NULL;
}

static ferry_status refuse_member(const description *self, const char *member,
                                  const char *problem) {
    return FAIL(FERRY_ERROR_ARGUMENT, "the member %s of %s %s", member, self->lines.struct_name,
                problem);
}

static ferry_status check_data(const description *self, ferry_line *line, form *data) {
    const ferry_lines *all = &self->lines;
    /* A line's sentinels always travel, so it may ask to keep that of any axis. */
    for (int k = 0; k + 1 < min64(line->data.rank, FERRY_MAX_RANK); k++)
        line->data.axes[k].length.keep_end = 0;
    if (form_from_host(data, &line->data))
        return FAIL(FERRY_ERROR_ARGUMENT, "in the line for %s of %s, %s", line->member,
                    all->struct_name, ferry_last_error());
    const char *problem = layout_problem(data, all->element.size);
    if (problem) return refuse_member(self, line->member, problem);
    for (int k = 1; k < data->rank; k++)
        if ((problem = rule_problem(data, k, all->element.size)))
            return FAIL(FERRY_ERROR_ARGUMENT, "length rule %d of %s in %s %s", k, line->member,
                        all->struct_name, problem);
    return FERRY_OK;
}

/* ---- Lines together ---- */

/* Lines under different cases may describe one member. */
static bool repeats_a_line(const description *self, int number) {
    const ferry_line *lines = self->lines.items;
    int last_case = 0, first_case = 0;
    while (first_case < number && lines[first_case].role != FERRY_LINE_CASE) first_case++;
    for (int i = 0; i < number; i++)
        if (lines[i].role == FERRY_LINE_CASE) last_case = i;
    for (int i = 0; i < number; i++)
        if ((i < first_case || i > last_case) && defines_member(&lines[i]) &&
            lines[i].offset_bytes == lines[number].offset_bytes &&
            strcmp(lines[i].member, lines[number].member) == 0)
            return true;
    return false;
}

static bool is_part_of_container(const ferry_line *line, int number) {
    if (!number || line[-1].role != FERRY_LINE_DATA) return false;
    const ferry_host *data = &line[-1].data;
    return data->rank == 2 && data->axes[0].indirect && !data->axes[0].follow &&
           (line->role == FERRY_LINE_BUFFER ||
            (line->bytes == sizeof(void *) &&
             data->axes[1].length.kind == FERRY_LENGTH_END_POINTER));
}

static const char *line_problem(const description *self, int number) {
    const ferry_line *line = &self->lines.items[number];
    const size_t struct_bytes = self->lines.element.size;
    if ((unsigned)line->role > FERRY_LINE_BUFFER) return "has a line with an unknown role";
    if ((unsigned)line->owns > FERRY_OWNS_TEXT) return "has a line with an unknown ownership";
    if (line->role >= FERRY_LINE_CAPACITY && !is_part_of_container(line, number))
        return "is part of a container, but does not follow a line that suits it";
    if (line->bytes > struct_bytes || line->offset_bytes > struct_bytes - line->bytes)
        return "lies outside the struct";
    if (defines_member(line) && repeats_a_line(self, number)) return "has two lines";
    if ((line->role == FERRY_LINE_CHOSEN || line->role == FERRY_LINE_INTERIOR) &&
        line->bytes != sizeof(void *))
        return "is not the size of a pointer";
    if (line->role == FERRY_LINE_CHOSEN && !line->chooser) return "has a NULL chooser";
    if (line->role == FERRY_LINE_CASE &&
        (!type_is_integer(line->tag_type) || (size_t)integer_bytes(line->tag_type) != line->bytes))
        return "is a tag, but not of its integer type";
    if (line->type && description_has(self, line->member, FERRY_LINE_CONSTANT))
        return "leads to structs, so FERRY_CONSTANT belongs on their members";
    if (line->role == FERRY_LINE_ROOM && !description_has(self, line->member, FERRY_LINE_DATA))
        return "has a FERRY_ROOM, but no line that says what it leads to";
    if (line->role == FERRY_LINE_OPTIONAL &&
        !description_has(self, line->member, FERRY_LINE_DATA) &&
        !description_has(self, line->member, FERRY_LINE_CHOSEN))
        return "is FERRY_OPTIONAL, but has no line that says what it leads to";
    return NULL;
}

/* Checks a member that a rule or a case reads. */
static ferry_status check_read(const description *self, const char *member,
                               bool points_at_lengths) {
    const bool is_host_only = description_has(self, member, FERRY_LINE_HOST_ONLY);
    if (!points_at_lengths && is_host_only)
        return refuse_member(
            self, member,
            "is a length or tag that a download checks, so it cannot be FERRY_HOST_ONLY");
    if (!points_at_lengths || description_defines(self, member)) return FERRY_OK;
    return refuse_member(
        self, member, "points at lengths, so it needs a FERRY_VALUES or FERRY_HOST_ONLY line too");
}

static ferry_status check_line(description *self, int number) {
    ferry_line *line = &self->lines.items[number];
    form *data = &self->forms[number];
    data->rank = 0;
    TRY(error_check_reserved(line->reserved, sizeof line->reserved, "ferry_line"));
    const char *problem = line_problem(self, number);
    if (problem) return refuse_member(self, line->member, problem);
    if (line->role == FERRY_LINE_CASE) return check_read(self, line->member, false);
    if (line->role == FERRY_LINE_DATA || line->role == FERRY_LINE_ROOM)
        TRY(check_data(self, line, data));
    for (int k = 1; k < data->rank; k++) {
        const ferry_length_rule *rule = &data->axes[k].rule;
        if (rule_member(rule))
            TRY(check_read(self, rule->member, rule_reads_member_array(rule) && !rule->count));
    }
    return FERRY_OK;
}

static ferry_status check_room(const description *self, int number) {
    const char *member = self->lines.items[number].member;
    const form *data = &self->forms[number], *room = description_room(self, member);
    if (!room || self->lines.items[number].role != FERRY_LINE_DATA) return FERRY_OK;
    if (room->rank != data->rank)
        return refuse_member(self, member, "needs a rule for each level in its FERRY_ROOM");
    for (int k = 1; k < room->rank; k++)
        if (length_reads_row(&room->axes[k].rule))
            return refuse_member(self, member, "has a sentinel or head count as its FERRY_ROOM");
    return FERRY_OK;
}

static ferry_status collect_lines(ferry_lines *lines, ferry_struct *type) {
    for (int room = FIRST_ROOM;; room = lines->count) {
        free(lines->items);
        *lines = (ferry_lines){.items = malloc((size_t)room * sizeof(ferry_line)), .room = room};
        if (!lines->items) return FAIL_HOST_MEMORY("a struct's description");
        type(lines);
        if (lines->count <= room) return FERRY_OK;
    }
}

ferry_status description_read(description *self, ferry_struct *type) {
    *self = (description){0};
    ferry_lines *lines = &self->lines;
    TRY(collect_lines(lines, type));
    TRY(error_check_reserved(lines->reserved, sizeof lines->reserved, "ferry_lines"));
    bool has_names = lines->type_name && lines->struct_name;
    for (int i = 0; i < lines->count; i++) has_names &= lines->items[i].member != NULL;
    if (!has_names)
        return FAIL(FERRY_ERROR_ARGUMENT,
                    "a description must name itself, its struct and each member");
    if (lines->problem)
        return FAIL(FERRY_ERROR_UNSUPPORTED, "%s %s", lines->struct_name, lines->problem);
    TRY(element_complete(&lines->element));
    self->forms = malloc((size_t)(lines->count + 1) * sizeof *self->forms);
    if (!self->forms) return FAIL_HOST_MEMORY("a struct's description");
    for (int i = 0; i < lines->count; i++) TRY(check_line(self, i));
    for (int i = 0; i < lines->count; i++) TRY(check_room(self, i));
    return FERRY_OK;
}

void description_free(description *self) {
    free(self->lines.items);
    free(self->forms);
    *self = (description){0};
}

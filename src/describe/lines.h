/* A struct's description, with everything checked that needs no data. */
#ifndef DESCRIBE_LINES_H
#define DESCRIBE_LINES_H

#include "describe/form.h"

#include <ferry/deep.h>

typedef struct description {
    ferry_lines lines;
    form *forms; /* one for each line; set for FERRY_LINE_DATA and FERRY_LINE_ROOM */
} description;

/* Calls the description's function, and checks the result. Free it whatever the status. */
ferry_status description_read(description *self, ferry_struct *type);
void description_free(description *self);

/* Whether the member has a line of this role. */
bool description_has(const description *self, const char *member, ferry_line_role role);

/* Whether it has a line that says what it is, and does not just qualify it. */
bool description_defines(const description *self, const char *member);

/* Whether kernels must leave alone the elements that the member leads to. */
bool description_holds_constant(const description *self, const char *member);

/* The axes of the member's FERRY_ROOM, or NULL. */
const form *description_room(const description *self, const char *member);

/* Whether any line accounts for a pointer at this offset. */
bool description_covers(const description *self, size_t offset);

/* The member that a rule names, or NULL. */
static inline const char *rule_member(const ferry_length_rule *rule) {
    return rule->kind == FERRY_LENGTH_CALLBACK ? NULL : rule->member;
}

/* The struct that a FERRY_COUNT_IN starts from, or NULL for any other rule. */
static inline ferry_struct *rule_far_struct(const ferry_length_rule *rule) {
    return rule->kind == FERRY_LENGTH_FIELD ? (ferry_struct *)(uintptr_t)rule->data : NULL;
}

/* The rule is a FERRY_LENGTHS. That member is an array of `count` bytes, or with 0, a pointer. */
static inline bool rule_reads_member_array(const ferry_length_rule *rule) {
    return rule->kind == FERRY_LENGTH_ARRAY && rule->member;
}

#endif

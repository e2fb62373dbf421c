/* The lines of one FERRY_STRUCT, as the program wrote them. */
#ifndef GRAPH_LINES_H
#define GRAPH_LINES_H

#include <ferry/deep.h>
#include <stdbool.h>

enum { MAX_LEVELS = 4 };

/* One `*` or `[]` of a member. */
typedef struct line_level {
    bool indirect;
    int64_t step_bytes;
    ferry_length_rule rule;
    const char *rule_member; /* the member that the rule names, if it does */
} line_level;

typedef struct line {
    ferry_line_role_ role;
    const char *name;
    int64_t offset, bytes;
    line_level levels[MAX_LEVELS];
    int level_count;
    ferry_struct *type; /* that the last level holds; NULL for a plain `element` */
    ferry_element element;
    ferry_chooser *chooser;
    ferry_length_rule tag; /* of a case: where it lies, its type, and in `count` its value */
} line;

typedef struct ferry_lines {
    ferry_struct *type;
    const char *type_name, *name; /* of the FERRY_STRUCT, and of its struct */
    ferry_element element;
    line *items;
    int count;
    const char *named; /* by the rule that is being built */
    bool is_out_of_memory;
} lines;

/* Runs a description, and refuses a wrong one. Free `items` afterwards, whatever the status. */
ferry_status lines_read(lines *self, ferry_struct *type);

/* Whether the member has a line of this role too. */
bool lines_mark(const lines *self, const char *name, ferry_line_role_ role);

/* Whether kernels must leave the member's elements alone. */
bool lines_hold_constant(const lines *self, const char *name);

/* The rule is a FERRY_LENGTHS. */
static inline bool rule_reads_sibling(const line_level *at) {
    return at->rule.kind == FERRY_LENGTH_ARRAY && at->rule_member;
}

#endif

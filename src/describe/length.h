/* What each length rule means. Arrays and struct graphs share it. */
#ifndef DESCRIBE_LENGTH_H
#define DESCRIBE_LENGTH_H

#include "base/integer.h"

#include <ferry/ferry.h>

/* All that a rule may ask about one row. */
typedef struct row_site {
    int axis;
    const int64_t *subscripts; /* the host's, for each axis above */
    const int64_t *positions;  /* the same, counted from 0 */
    int64_t number;            /* among all the rows of the axis */
    const char *entry;         /* that leads to the row */
    const char *row;           /* NULL if its pointer is */
    const char *first;         /* its first entry */
    int64_t step_bytes;
} row_site;

typedef enum length_fault {
    LENGTH_OK,
    LENGTH_NEGATIVE,
    LENGTH_TOO_LONG,
    LENGTH_NULL_ROW,
    LENGTH_NULL_TABLE,
    LENGTH_UNTERMINATED,
    LENGTH_UNEVEN
} length_fault;

/* Refuses an impossible rule for `axis`. `name` says whose it is, such as "axes[1].length". */
ferry_status length_check_rule(const ferry_length_rule *rule, int axis, const char *name);

length_fault length_of_row(const ferry_length_rule *rule, const row_site *site, int64_t *length);

/* The position of the rule's sentinel among `most` entries, or `most` if they have none. */
int64_t length_find_sentinel(const ferry_length_rule *rule, const char *first, int64_t step_bytes,
                             int64_t most);

enum { RUN_ROWS = 256 };

/* Rows under neighbouring entries of the axis above. */
typedef struct row_run {
    row_site site; /* of the first, but for `row` and `first` */
    int64_t subscripts[FERRY_MAX_RANK], positions[FERRY_MAX_RANK]; /* that the site points at */
    int64_t entry_step, start_bytes;
    int count;
    /* If length_needs_row, where the rows' addresses are: in the entries, or else in `found`. */
    const char *pointers;
    int64_t pointer_step;
    const char *found[RUN_ROWS];
} row_run;

/* length_of_row for a run, several times as fast. After a fault, `*lengths` and the run's
 * subscripts are those of the row that has it. */
length_fault length_of_rows(const ferry_length_rule *rule, row_run *run, int64_t **lengths);

/* Sets the message for a fault of the row called `name`. */
ferry_status length_report(length_fault fault, const ferry_length_rule *rule, int64_t length,
                           const char *name);

/* The longest length that is not a fault. */
static inline int64_t length_limit(const ferry_length_rule *rule) {
    return rule->longest ? max64(rule->longest, 0) : SIZE_LIMIT;
}

/* The rule reads an array with one value for each row. */
static inline bool length_is_flat(const ferry_length_rule *rule) {
    return rule->kind == FERRY_LENGTH_OFFSETS ||
           (rule->kind == FERRY_LENGTH_ARRAY && rule->depth <= 1);
}

static inline bool length_is_scaled(const ferry_length_rule *rule) {
    return (rule->times && rule->times != 1) || rule->plus;
}

static inline bool length_reads_row(const ferry_length_rule *rule) {
    return rule->kind == FERRY_LENGTH_HEAD || rule->kind == FERRY_LENGTH_SENTINEL;
}

static inline bool length_needs_row(const ferry_length_rule *rule) {
    return length_reads_row(rule) || rule->kind == FERRY_LENGTH_END_POINTER;
}

/* A row whose length was read without a fault is either empty or not NULL. */
static inline bool length_proves_row(const ferry_length_rule *rule) {
    return length_reads_row(rule) || (rule->kind == FERRY_LENGTH_END_POINTER && !rule->plus);
}

static inline bool length_reads_entry(const ferry_length_rule *rule) {
    return rule->kind == FERRY_LENGTH_FIELD || rule->kind == FERRY_LENGTH_END_POINTER;
}

static inline const char *length_flat_address(const ferry_length_rule *rule, int64_t number) {
    return (const char *)rule->data + number * integer_bytes(rule->type);
}

static inline int64_t length_flat_value(const ferry_length_rule *rule, int64_t number) {
    return load_integer(length_flat_address(rule, number), rule->type);
}

#endif

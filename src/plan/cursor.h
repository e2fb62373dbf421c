/* Walks the rows of one axis of a plan, in order, from any row. */
#ifndef PLAN_CURSOR_H
#define PLAN_CURSOR_H

#include "base/simd/simd.h"
#include "plan/plan.h"

typedef struct cursor {
    const plan *plan;
    int axis;
    int64_t row; /* the next one of `axis` */
    /* For each axis above: the row that the walk is in, and the entry that it is at. */
    int64_t rows[FERRY_MAX_RANK], lengths[FERRY_MAX_RANK], indexes[FERRY_MAX_RANK];
    int64_t steps[FERRY_MAX_RANK];
    char *firsts[FERRY_MAX_RANK];
} cursor;

/* The levels above `axis` must be measured. Under a NULL root, every address is NULL. */
ferry_status cursor_seek(cursor *self, const plan *data, int axis, int64_t row);

/* The address of the first entry of the row just sought; NULL if the row's pointer is. */
char *cursor_first_entry(const cursor *self);

/* Describes the next rows, up to `most`, that lie under one row of the axis above, and moves past
 * them. */
ferry_status cursor_next_run(cursor *self, row_run *run, int most);

typedef struct span_list {
    span *next, *end;
    int64_t bytes_wanted; /* goes below 0 by what the last span has too much */
} span_list;

/* Adds the next leaf rows that are not empty: each one's first item, and the bytes of its items.
 * Stops when the list is full or has its bytes, or at `end_row`. */
ferry_status cursor_list_spans(cursor *self, span_list *list, int64_t end_row);

/* Whether cursor_show_table suits a plan: its leaf rows are behind long pointer tables, and their
 * lengths take a byte each. */
bool plan_has_row_tables(const plan *data);

/* Lists the rest of the table that the cursor is in, without moving on. */
ferry_status cursor_show_table(cursor *self, row_table *rows);
/* Moves on to the next row of the axis above that has entries. There must be one. */
ferry_status cursor_next_above(cursor *self);
void cursor_skip_rows(cursor *self, int64_t count);

/* Gives the address of the next row's first entry, as cursor_first_entry does, and moves past it.
 */
ferry_status cursor_next_row(cursor *self, char **first);

/* Writes the address of the first item of each of the next `count` leaf rows; 0 for an empty one.
 */
ferry_status cursor_list_addresses(cursor *self, uint64_t *addresses, int64_t count);

/* Moves on to `end_row`, and refuses a NULL row that has a length. */
ferry_status cursor_check_rows(cursor *self, int64_t end_row);

/* The leaf row that holds a byte of the packed stream, and the byte's offset within that row. */
ferry_status cursor_seek_byte(cursor *self, const plan *data, int64_t offset, int64_t *within);

#endif

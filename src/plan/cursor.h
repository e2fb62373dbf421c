/* Walks the rows of one axis of a plan, in order, from any row. */
#ifndef PLAN_CURSOR_H
#define PLAN_CURSOR_H

#include "plan/plan.h"
#include "simd/simd.h"

typedef struct cursor {
    const plan *plan;
    int axis;
    int64_t row; /* the next one of `axis` */
    /* For each axis above: the row that the walk is in, and the entry that it is at. */
    int64_t rows[FERRY_MAX_RANK], lengths[FERRY_MAX_RANK], indexes[FERRY_MAX_RANK];
    char *firsts[FERRY_MAX_RANK];
} cursor;

/* The levels above `axis` must be measured. Under a NULL root, every address is NULL. */
ferry_status cursor_seek(cursor *self, const plan *data, int axis, int64_t row);

/* The address of the first entry of the row just sought; NULL if the row's pointer is. */
char *cursor_first_entry(const cursor *self);

/* Describes the next row, and moves past it. The two arrays are the site's to point at. */
ferry_status cursor_next_site(cursor *self, row_site *site, int64_t *subscripts,
                              int64_t *positions);

/* Lists the next leaf rows that are not empty: each one's first item, and the bytes of its items.
 * Stops after `most` of them, at `end_row`, or once they hold `bytes`. */
ferry_status cursor_next_spans(cursor *self, span *spans, int *count, int most, int64_t end_row,
                               int64_t bytes);

/* The leaf row that holds a byte of the packed stream, and the byte's offset within that row. */
ferry_status cursor_seek_byte(cursor *self, const plan *data, int64_t offset, int64_t *within);

#endif

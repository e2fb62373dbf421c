/* Joins any number of host ranges, in any order, into few stretches of addresses. A gap is bridged
 * only if it is less than a page. So each page of a stretch holds live data, and the allocator
 * cannot give it back to the system while the GPU has it mapped. */
#ifndef PINNED_STRETCHES_H
#define PINNED_STRETCHES_H

#include <ferry/ferry.h>
#include <stdbool.h>

typedef struct stretch {
    uintptr_t first, end;
    bool has_rows, is_written;
} stretch;

typedef struct stretch_list {
    stretch *all;
    int64_t count, room;
} stretch_list;

/* Start it as zeros, and free `all` in the end. */
ferry_status stretch_list_add(stretch_list *self, stretch added);
/* Sorts it, and joins those that are less than `gap_bytes` apart. */
void stretch_list_join(stretch_list *self, uintptr_t gap_bytes);

/* Millions of rows are not listed one by one: those that start in one page first meet in a table.
 */
typedef struct stretch_finder {
    stretch *by_page;
    uintptr_t page_mask;
    stretch_list found;
} stretch_finder;

/* `ranges` is about how many will be added. Close it whatever the status. */
ferry_status stretch_finder_open(stretch_finder *self, int64_t ranges);
/* It runs once a row. Passed by value, the range would stall the core as it is copied. */
ferry_status stretch_finder_add(stretch_finder *self, const stretch *range);
/* Leaves the stretches in `found`, in address order. */
ferry_status stretch_finder_finish(stretch_finder *self);
void stretch_finder_close(stretch_finder *self);

#endif

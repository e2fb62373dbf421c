/* Host data, measured: enough to start reading or writing it at any byte of its packed stream. */
#ifndef PLAN_PLAN_H
#define PLAN_PLAN_H

#include "describe/form.h"
#include "plan/outline.h"

typedef struct plan {
    form form;
    const outline *outline;                /* borrowed */
    int64_t first_number[FERRY_MAX_RANK];  /* of each axis's first row, in a flat lengths array */
    int64_t first_offsets[FERRY_MAX_RANK]; /* of each axis that an offsets array places */
    int64_t bytes;                         /* of all elements */
    /* Inner axes whose elements are adjacent merge into the "items" of one leaf axis. */
    int leaf;
    int64_t item_bytes;
    int64_t item_offset; /* within the leaf axis's entry */
} plan;

/* What measuring needs from the layers above. */
typedef struct plan_tools {
    const workers *workers;
    void *user;
    bool (*is_on_device)(void *user, const void *address);
    /* Copies an array of lengths from the device; NULL refuses such arrays. */
    ferry_status (*fetch)(void *user, void *to, const void *from, int64_t bytes);
    bool shape_only;      /* no element will be read, so the root may be NULL or the device's */
    unsigned jagged_axes; /* a bit for each axis to keep as jagged even if its rule is fixed */
} plan_tools;

/* Checks a description and reads every length into `lengths`. */
ferry_status plan_measure(plan *self, outline *lengths, const ferry_host *host,
                          const plan_tools *tools);

void plan_merge_axes(plan *self);

/* The host's subscript of each axis's first entry. */
void plan_first_subscripts(const plan *self, int64_t *subscripts);

/* For one block whose axes are not in memory order, such as a Fortran array: reorders the axes into
 * it, with their lengths in `storage`, and sets order[k] to the old number of axis k. Returns
 * false, with nothing changed, for any other data. */
bool plan_sort_axes(plan *self, outline *storage, int *order);

typedef struct survey {
    char *block;      /* the elements are one contiguous block here; or NULL */
    bool in_sequence; /* the rows lie in address order, up or down, so none overlap */
} survey;

/* Follows every pointer, and refuses a NULL row that has a length. */
ferry_status plan_check_rows(const plan *self, const workers *pool);

/* The same, and more slowly learns where the rows lie. */
ferry_status plan_survey(survey *found, const plan *self, const workers *pool);

/* From the first and last rows alone: whether a survey could find one block. */
bool plan_may_be_block(const plan *self);

/* Whether any two rows share memory. It sorts their addresses, so survey first. */
ferry_status plan_find_overlap(bool *overlaps, const plan *self, const workers *pool);

#endif

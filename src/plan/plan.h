/* Host data, measured: enough to start reading or writing it at any byte of its packed stream. */
#ifndef PLAN_PLAN_H
#define PLAN_PLAN_H

#include "describe/form.h"
#include "plan/outline.h"

/* Host bytes that several batches of rows share, and the last batch that has them. */
typedef struct shared_range {
    uintptr_t first, end;
    int64_t last_batch;
} shared_range;

/* What a download leaves unwritten: those of the `ranges`, which are in order and apart, that a
 * batch after this one has yet to read. */
typedef struct held_back {
    const shared_range *ranges;
    int64_t count, batch;
} held_back;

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
    held_back held;
    bool is_on_device; /* the elements are, so only their addresses may be worked out here */
} plan;

/* One for each axis's lengths, and the last for the table at the root. */
typedef struct fetched_copies {
    void *blocks[FERRY_MAX_RANK + 1];
} fetched_copies;

void fetched_free(fetched_copies *self);

/* What measuring needs from the layers above. */
typedef struct plan_tools {
    const workers *workers;
    void *user;
    /* Sees a sample of the addresses that the host is about to read, and may wait for them. */
    ferry_status (*reach)(void *user, const void *address, bool *is_on_device);
    /* Copies lengths or row pointers from the device; NULL refuses them. */
    ferry_status (*fetch)(void *user, void *to, const void *from, int64_t bytes);
    /* Allows elements on the device, and gets the copies that were fetched, which the plan goes on
     * reading. The caller frees them, whatever the status. */
    fetched_copies *kept;
    bool shape_only;      /* no element will be read, so the root may be NULL or the device's */
    unsigned jagged_axes; /* a bit for each axis to keep as jagged even if its rule is fixed */
} plan_tools;

/* Checks a description and reads every length into `lengths`. */
ferry_status plan_measure(plan *self, outline *lengths, const ferry_host *host,
                          const plan_tools *tools);

/* The plan of a description that differs from the model's only in the member of the elements that
 * it takes, without reading a length again. */
ferry_status plan_of_member(plan *self, const plan *model, const ferry_host *host);
/* Whether two descriptions differ in no more than that. */
bool plan_hosts_share_rows(const ferry_host *a, const ferry_host *b);

void plan_merge_axes(plan *self);

/* The host's subscript of each axis's first entry. */
void plan_first_subscripts(const plan *self, int64_t *subscripts);

/* For one block whose axes are not in memory order, such as a Fortran array: reorders the axes into
 * it, with their lengths in `storage`, and sets order[k] to the old number of axis k. Returns
 * false, with nothing changed, for any other data. */
bool plan_sort_axes(plan *self, outline *storage, int *order);

typedef struct survey {
    char *block;         /* the elements are one contiguous block here; or NULL */
    bool in_sequence;    /* the rows lie in address order, up or down, so none overlap */
    uintptr_t low, high; /* and then between these addresses */
} survey;

/* Follows every pointer, and refuses a NULL row that has a length. */
ferry_status plan_check_rows(const plan *self, const workers *pool);

/* The same, and more slowly learns where the rows lie. */
ferry_status plan_survey(survey *found, const plan *self, const workers *pool);

/* From the first and last rows alone: whether a survey could find one block. */
bool plan_may_be_block(const plan *self);

/* Calls `visit` in order with the addresses that each leaf row spans, or with `by_item` with those
 * of each item where there are gaps between them. */
typedef void range_visitor(void *user, uintptr_t first, uintptr_t end);
ferry_status plan_visit_ranges(const plan *self, bool by_item, range_visitor *visit, void *user);
/* Whether a leaf row's items have gaps between them, or overlap. */
static inline bool plan_is_strided(const plan *self) {
    return self->form.axes[self->leaf].step_bytes != self->item_bytes &&
           self->outline->levels[self->leaf].longest > 1;
}
/* Whether any two rows share memory. It sorts their addresses, so survey first. */
ferry_status plan_find_overlap(bool *overlaps, const plan *self, const workers *pool);

#endif

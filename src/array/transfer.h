/* Host data on its way to or from part of one array. group.h runs any number of these as one
 * transfer. Each takes three steps, so that a call can check them all before it changes anything:
 *
 *     prepare   makes every check, and changes nothing that anyone can see
 *     commit    gives the array its new lengths, and sets up the segments
 *     finish    reports the outcome, and frees what it holds */
#ifndef ARRAY_TRANSFER_H
#define ARRAY_TRANSFER_H

#include "array/device_rows.h"
#include "array/index.h"
#include "array/source.h"
#include "context/addresses.h"

typedef enum array_action {
    ARRAY_UPLOAD, /* into a new array */
    ARRAY_REFRESH,
    ARRAY_DOWNLOAD
} array_action;

typedef struct array_request {
    ferry_array *array; /* NULL for an upload */
    const ferry_host *host;
    const ferry_options *options;
    bool is_part;
    const int64_t *origin;
    const struct ferry_source *source;
    const fault_word *gate; /* of a pin, which checks values only when they move; or NULL */
    bool is_reset;          /* see ferry_reset */
} array_request;

/* It points into itself, so it must not move. The fields that a group reads come first. */
typedef struct array_transfer {
    ferry_array *array;
    array_action action;
    bool is_prepared;
    bool follows_previous; /* it takes another member of the same rows as the item before it */
    bool builds_index, sends_offsets, fills_values, is_reshaped, is_text;
    bool is_fresh;     /* see array_transfer_prepare */
    bool is_deferred;  /* its kernels will not have run when the call returns */
    bool is_committed; /* so the array may have been written */
    bool is_on_device; /* the "host data" is; see device_rows.h */
    segment elements;
    index_builder index;

    const ferry_work *work;
    const struct ferry_source *source;
    const fault_word *gate;
    outline *lengths;           /* a share of the data's */
    device_buffer *own_offsets; /* for new lengths of an array that has shared its offsets */
    fetched_copies fetched;
    placement place;
    device_rows rows;
    plan data; /* its axes may be in another order than the caller's */
    int order[FERRY_MAX_RANK];
    outline sorted;
} array_transfer;

/* Starts an empty transfer. From here on, it must be finished whatever fails. */
void array_transfer_open(array_transfer *self, const ferry_work *work, array_action action,
                         ferry_array *array);

/* Where an item is being prepared. Any thread can do the usual ones, which need nothing of the
 * device; for the others it fails, and the calling thread tries again. */
typedef struct preparer {
    address_memo addresses;
    bool is_caller;
    bool is_fresh; /* nobody can see a new array's memory yet */
} preparer;

/* Measures the request's data, and prepares it. `previous` is the item before if that has the same
 * rows, or else NULL. An upload
 * lays out `self->array`, for the caller to allocate, and to keep or discard after the finish. */
ferry_status array_transfer_request(array_transfer *self, const array_request *given,
                                    const array_transfer *previous, preparer *on);
/* Prepares one whose `data` is measured and matches `part`. With `is_fresh`, faults in the data may
 * be left for the transfer to find. */
ferry_status array_transfer_prepare(array_transfer *self, array_part part, bool is_fresh);
ferry_status array_transfer_commit(array_transfer *self);
/* Refuses a value that an upload cannot convert. It makes no call to the device. */
ferry_status array_transfer_check_host(const array_transfer *self);
/* Queues the search for a value that a download cannot convert. */
ferry_status array_transfer_check_values(const array_transfer *self, queue *in);
/* Whether it has a conversion that can fail, and has not been checked yet. */
static inline bool array_transfer_may_not_fit(const array_transfer *self) {
    return self->place.conversion.fault.lowest;
}
/* The two halves of finishing. The first is the calling thread's, and has work only for an item
 * that the calling thread had to prepare or that has `own_offsets`. It takes the status so far, and
 * returns the item's. Any thread may do the second. */
ferry_status array_transfer_conclude(array_transfer *self, ferry_status status);
void array_transfer_finish(array_transfer *self, ferry_status status);

static inline direction array_direction(array_action action) {
    return action == ARRAY_DOWNLOAD ? DOWNLOAD : UPLOAD;
}

#endif

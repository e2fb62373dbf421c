/* Host data on its way to or from part of an array. It takes three steps, so that a call can check
 * before it changes anything, and the engine can run the segments at once or queue them:
 *
 *     prepare     makes every check, and changes nothing that anyone can see
 *     segments    gives the array its new lengths, and lists what the engine must move
 *     finish      reports the outcome, and frees what the transfer holds */
#ifndef ARRAY_TRANSFER_H
#define ARRAY_TRANSFER_H

#include "array/index.h"
#include "array/placement.h"

typedef enum array_action {
    ARRAY_UPLOAD, /* into a new array */
    ARRAY_REFRESH,
    ARRAY_DOWNLOAD
} array_action;

typedef struct array_request {
    array_action action;
    ferry_array *array; /* NULL for an upload */
    const ferry_host *host;
    const ferry_options *options; /* settled */
    bool is_part;
    const int64_t *origin;
} array_request;

/* It points into itself, so it must not move. */
typedef struct array_transfer {
    const ferry_work *work;
    array_action action;
    ferry_array *array;
    outline *lengths; /* a share of the plan's */
    bool builds_index, is_reshaped, is_text;
    bool has_started; /* its segments were listed, so the array may have been written */
    plan data;        /* its axes may be in another order than the caller's */
    outline sorted;
    int order[FERRY_MAX_RANK];
    placement place;
    segment elements;
    index_builder index;
} array_transfer;

/* Starts an empty transfer. From here on, it must be finished whatever fails. */
void array_transfer_open(array_transfer *self, const ferry_work *work, array_action action,
                         ferry_array *array);
/* Opens a transfer, measures the host data and prepares it. An upload makes `self->array`, which
 * the caller keeps or discards after the finish. */
ferry_status array_transfer_request(array_transfer *self, const ferry_work *work,
                                    const array_request *request);
/* Prepares one whose `data` is measured and matches `part`. With `is_fresh`, nobody can see the
 * destination yet, so faults in the data may be left for the transfer to find. */
ferry_status array_transfer_prepare(array_transfer *self, array_part part, bool is_fresh);
ferry_status array_transfer_segments(array_transfer *self, segment segments[MAX_SEGMENTS],
                                     int *count);
/* Takes the status so far, and returns the transfer's. */
ferry_status array_transfer_finish(array_transfer *self, ferry_status status);
/* The last two steps with the engine's run between them, given the status of the first. */
ferry_status array_transfer_run(array_transfer *self, ferry_status status);

static inline direction array_direction(array_action action) {
    return action == ARRAY_DOWNLOAD ? DOWNLOAD : UPLOAD;
}

#endif

/* The transfers of any number of arrays, as one transfer of the engine. Every call that moves an
 * array's elements goes through a group, most of them with one item. */
#ifndef ARRAY_GROUP_H
#define ARRAY_GROUP_H

#include "array/transfer.h"
#include "transfer/bundle.h"

enum { GROUP_SEGMENTS = 4 };

/* It points into itself, so it must not move. */
typedef struct transfer_group {
    const ferry_work *work;
    array_action action;
    array_transfer *items; /* borrowed */
    int64_t count;
    bool is_deferred;  /* see engine_run_deferred */
    bool names_items;  /* in its errors */
    bool needs_caller; /* some item may have more to finish than host memory */
    bool fills, builds_tables, has_device_rows;
    /* Indexes and the addresses of device rows go up, whichever way the elements go. */
    bundle index, elements[2];
} transfer_group;

/* The items must be opened by the first step. From here on, the group must be finished. */
void group_open(transfer_group *self, const ferry_work *work, array_action action,
                array_transfer *items, int64_t count);

/* Gives the request of an item. It is called from several threads at once. */
typedef struct request_source {
    ferry_status (*get)(const void *user, int64_t item, array_request *request);
    const void *user;
    /* For an upload: memory of the caller's that is to hold the values of all; or NULL. */
    void *into;
    size_t into_bytes;
    bool is_fresh; /* an upload that writes no memory of the caller's */
} request_source;

/* The source of one request, whose options are settled. */
request_source request_alone(const array_request *request);

/* Opens and prepares every item. An upload's arrays are laid out, but have no memory yet. */
ferry_status group_prepare(transfer_group *self, const request_source *source);
/* Gives an upload's arrays their one allocation. */
ferry_status group_allocate(transfer_group *self, const request_source *source);
/* Commits every item, after which group_segments lists what crosses the bus in each direction. */
ferry_status group_commit(transfer_group *self);
int group_segments(transfer_group *self, direction way, segment segments[GROUP_SEGMENTS]);
/* Takes the status so far, and returns the group's. */
ferry_status group_finish(transfer_group *self, ferry_status status);
/* Commits, runs the engine and finishes, given the status so far. */
ferry_status group_run(transfer_group *self, ferry_status status);

/* All of that, from the requests on. */
ferry_status group_serve(transfer_group *group, const request_source *source);

/* Adds the item's number to the message of a failure. */
ferry_status group_blame(const transfer_group *self, int64_t item, ferry_status status);

#endif

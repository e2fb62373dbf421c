/* A call's list of ferry_item, as the requests of a group. */
#ifndef ARRAY_ITEMS_H
#define ARRAY_ITEMS_H

#include "array/group.h"

/* It points into itself, so it must not move. */
typedef struct item_list {
    ferry_work work;
    array_action action;
    const ferry_item *items;
    ferry_options shared;   /* for the items that have none */
    const fault_word *gate; /* for each request */
    request_source source;
    transfer_group group;
} item_list;

/* Checks the call's arguments, enters its context and opens the group. On failure there is nothing
 * to close. */
ferry_status item_list_open(item_list *self, array_action action, const ferry_item *items,
                            int64_t count, const ferry_options *options);
/* Leaves the context, once the group is finished. Returns `status`. */
ferry_status item_list_close(item_list *self, ferry_status status);

#endif

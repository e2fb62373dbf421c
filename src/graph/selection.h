/* What a refresh, a download or a pin moves: all of a graph, or the parts that it selects. */
#ifndef GRAPH_SELECTION_H
#define GRAPH_SELECTION_H

#include "graph/column.h"
#include "graph/members.h"

/* What one traversal found, or one range. Either cutout may be empty. */
typedef struct portion {
    struct portion *next;
    cutout moved;
    cutout compared; /* unless `compares_moved` */
    bool compares_moved, is_compared;
    changed_side side; /* to blame if they differ */
    column_set columns;

    /* What the cutouts point to. */
    address_map submap;
    member_group members;
    image_span range[2];
    image_span *owned[2];
} portion;

typedef struct selection {
    ferry_deep *copy;
    const ferry_work *work;
    const ferry_graph *graph;
    counted_heap heap;
    portion *first;
} selection;

/* Checks the parts against the copy, whose root must have been matched, and finds them there. Close
 * it whatever the status. */
ferry_status selection_open(selection *self, ferry_deep *copy, const ferry_work *work,
                            const ferry_graph *graph);

/* Refuses a device copy whose pointers or constants, within the selection, are not the host's. */
ferry_status selection_compare(selection *self);

/* Returns `status`, or else its own error. */
ferry_status selection_close(selection *self, ferry_status status);

static inline cutout *portion_compared(portion *self) {
    return self->compares_moved ? &self->moved : &self->compared;
}

#endif

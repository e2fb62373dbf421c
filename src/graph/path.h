/* How a traversal came to a row. Paths serve messages, ferry_ancestor, and the tables whose lengths
 * lie in their holder; a traversal keeps only those that it needs. */
#ifndef GRAPH_PATH_H
#define GRAPH_PATH_H

#include "graph/heap.h"
#include "graph/schema.h"

/* The last step to a row. The root's row has none. */
typedef struct path_step {
    const struct path_step *up; /* the step to the row that `from` is in */
    /* With choosers, a list of the nearest step from each other struct type on the path. */
    const struct path_step *other_types;
    const edge *via;
    const char *from, *first; /* the element that leads to the row, and the row */
} path_step;

/* Copies a step into the arena. NULL if out of memory. */
const path_step *path_keep(arena *memory, const path_step *step, bool lists_types);

typedef struct path_text {
    char text[MESSAGE_BYTES / 2];
} path_text;

/* "mesh->cell[41].face". The middle of a long one is left out. */
path_text path_of_row(const ferry_graph *graph, const row_type *root, const path_step *step);

/* The same for the byte `offset` of a slot of one of the row's elements. */
path_text path_of_slot(const ferry_graph *graph, const row_type *root, const path_step *step,
                       const char *element, const slot *member, int64_t offset);

#endif

/* How a walk came to a row, and how messages spell that. */
#ifndef GRAPH_PATH_H
#define GRAPH_PATH_H

#include "graph/schema.h"

/* The last step to a row. The root's row has none. */
typedef struct trail {
    const struct trail *up;    /* to the row that `holder` is in */
    const struct trail *other; /* the nearest step that a struct of another type took */
    const hop *via;
    const char *holder, *first;
} trail;

typedef struct path_text {
    char text[MESSAGE_BYTES / 2];
} path_text;

/* "mesh->cell[41].face". The middle of a long one is left out. */
path_text path_of_row(const ferry_graph *graph, const kind *root, const trail *step);

/* The same for the byte `offset` of a slot of one of the row's elements. */
path_text path_of_slot(const ferry_graph *graph, const kind *root, const trail *step,
                       const char *element, const slot *member, int64_t offset);

#endif

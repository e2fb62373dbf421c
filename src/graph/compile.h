/* Adds kinds to a schema. After a failure it may hold one that is half made. */
#ifndef GRAPH_COMPILE_H
#define GRAPH_COMPILE_H

#include "graph/schema.h"

/* A kind with no hops or slots yet. */
ferry_status compile_kind(schema *self, kind **made, const char *name, ferry_element element);

/* The plain elements that a member of the struct called `holder` leads to. */
ferry_status compile_plain(schema *self, kind **made, const hop *member, const char *holder,
                           ferry_element element);

/* A described struct and all that it leads to, unless the schema has it already. */
ferry_status compile_struct(schema *self, const kind **found, ferry_struct *type);

#endif

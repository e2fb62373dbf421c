/* A column is one member of each struct in a run. It moves as a strided array would, with no record
 * read, so one double of each of a million cells costs little more than eight megabytes do. */
#ifndef GRAPH_COLUMN_H
#define GRAPH_COLUMN_H

#include "graph/members.h"

typedef struct column {
    char *host;     /* the member of the first struct */
    int64_t offset; /* of that in the image */
    int64_t count, member_bytes, struct_bytes;
} column;

typedef struct column_list {
    column *items; /* from malloc */
    int count;
} column_list;

/* Finds columns for a group of values of one struct type, if a few runs hold all such structs. It
 * then also gives the records on the way to the runs, by the job's traversal. Otherwise it leaves
 * both empty. */
ferry_status columns_find(column_list *columns, record_list *way, member_group *members,
                          ferry_deep *copy, traversal_job job);

ferry_status columns_move(const column_list *columns, direction way, const ferry_deep *copy,
                          const ferry_work *work);

/* Forgets what columns_find has learnt of the copy's live map. */
void column_facts_free(ferry_deep *copy);

#endif

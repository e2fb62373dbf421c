/* A column is one member of every struct of a type. The structs lie in runs, such as the elements
 * of a vector, and a column moves as a strided array for each run would, with no record read. So
 * one double of each of a million cells costs little more than eight megabytes do. */
#ifndef GRAPH_COLUMN_H
#define GRAPH_COLUMN_H

#include "graph/members.h"

/* The columns of some members of one type. It is empty if `runs.count` is 0. */
typedef struct column_set {
    const member_choice *choice;
    span_list runs; /* the place of each in the image; `packed` counts structs, and not bytes */
    char **hosts;   /* the first struct of each */
} column_set;

/* Finds the columns of a group of values of one struct type, if the runs that the job's traversal
 * leads to hold all such structs. It then also gives the records on the way to the runs. Otherwise
 * it leaves both empty. They are memory of the job's heap; free them whatever the status. */
ferry_status columns_find(column_set *self, record_list *way, member_group *members,
                          ferry_deep *copy, traversal_job job);
void columns_free(column_set *self, counted_heap *heap);

/* ---- column_move.c ---- */

ferry_status columns_move(const column_set *self, direction way, const ferry_deep *copy,
                          const ferry_work *work);

/* ---- column_facts.c ---- */

/* How many structs of the live map have the member; or 0 if in any of them it is part of a slot or
 * a marker. That takes a look at every tile, so the copy keeps the answer. */
ferry_status column_length(int64_t *structs, ferry_deep *copy, selected_member member,
                           const workers *pool);

/* Forgets those answers. */
void column_facts_free(ferry_deep *copy);

#endif

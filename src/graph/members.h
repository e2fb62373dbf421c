/* Works out from the schema alone which values some selected members are, and which edges a
 * traversal must follow to find them. */
#ifndef GRAPH_MEMBERS_H
#define GRAPH_MEMBERS_H

#include "graph/copy.h"

/* Members that one traversal finds. With none, it finds every value. */
typedef struct member_group {
    member_choice choice;
    type_guide *guides; /* for each type */
    bool *is_moved;     /* for each type: it has any of the values */
    bool follows_all;
    bool shares_types; /* other members lead to rows of the types that these lead to */
} member_group;

/* What a member leads to. */
typedef enum member_reach {
    REACHES_NOTHING, /* it is values of the struct itself */
    REACHES_VALUES,
    REACHES_STRUCTS /* whose type the way to another member may pass through too */
} member_reach;

/* Refuses a part that is no member with anything to move. */
ferry_status member_find(selected_member *member, member_reach *reach, const ferry_deep *copy,
                         const ferry_part *part);

/* Completes a group whose `choice` has its members, for a traversal from structs of `start`. If
 * those are a list, it goes no further than their own members. `*applies` says whether it can meet
 * any of the members. Free it whatever the status. */
ferry_status member_group_plan(member_group *self, bool *applies, const ferry_deep *copy,
                               const row_type *start, bool is_list);
void member_group_free(member_group *self);

#endif

/* The schema: a graph's descriptions, compiled into a row type for everything that it can hold.
 * There is one for each described struct, for each member's plain elements, and for each inner
 * table of a member. Each case of a union has one too, whose rows overlap their struct. */
#ifndef GRAPH_SCHEMA_H
#define GRAPH_SCHEMA_H

#include "base/error.h"
#include "describe/lines.h"
#include "tuning/graph.h"

enum { POINTER_BYTES = sizeof(void *), TYPES_PER_PAGE = 32, TYPE_PAGES = 256 };
enum { MOST_OWNER_BYTES = 3 * POINTER_BYTES };

#define FAIL_DESCRIPTION() FAIL_HOST_MEMORY("a struct's description")

/* How an element points to a row. */
typedef struct row_pointer {
    int64_t offset;
    int64_t start_bytes; /* from where it points to the row's first element */
    const void *(*follow)(const void *entry, void *user);
    void *user;
} row_pointer;

FOLDED const char *row_pointer_read(const row_pointer *self, const char *element,
                                    void *graph_user) {
    if (self->follow) return self->follow(element, self->user ? self->user : graph_user);
    return LOAD_AS(const char *, element + self->offset);
}

typedef enum slot_role {
    SLOT_POINTERS, /* one or several, each to the start of a row */
    SLOT_INTERIOR,
    /* These may point outside their row, so they move by as much as its first element does. */
    SLOT_BASE, /* a row's own pointer, with a lower bound or a follow function */
    SLOT_END,
    SLOT_CAPACITY, /* of a container: on the device, a copy of its SLOT_END */
    /* The rest hold no pointers. */
    SLOT_BUFFER, /* of a container: values if its row lies there, and else never downloaded */
    SLOT_HOST_ONLY,
    SLOT_CONSTANT /* a value that the structure depends on */
} slot_role;

/* Bytes of an element that are not ordinary values. */
typedef struct slot {
    slot_role role;
    int64_t offset, bytes;
    const char *name;   /* NULL if the slot is the element itself */
    row_pointer row;    /* that it belongs to, from SLOT_BASE to SLOT_BUFFER */
    int64_t end_offset; /* of the SLOT_END that a SLOT_END or SLOT_CAPACITY is made from */
    bool is_fixed;      /* kernels must not change it even if the graph relinks */
    bool is_owned;      /* it is part of an `owner` */
} slot;

static inline bool slot_holds_row(const slot *buffer, const char *element) {
    return LOAD_AS(const char *, element + buffer->row.offset) == element + buffer->offset;
}

typedef struct byte_run {
    int64_t offset, bytes;
} byte_run;

/* A member that frees its row, such as a vector. The offsets are in the element. */
typedef struct owner {
    slot whole;              /* its bytes, its name and its row */
    int64_t capacity_offset; /* or 0, if it has neither that nor an end */
    const struct row_type *target;
} owner;

typedef enum edge_kind {
    EDGE_FIXED, /* `repeat` plain pointers, each to rule.count elements */
    EDGE_RULE,
    EDGE_INTERIOR,
    EDGE_CHOSEN,
    EDGE_CASE /* to the element itself, if the tag that `rule` reads is rule.count */
} edge_kind;

/* A way from an element to a row. */
typedef struct edge {
    edge_kind kind;
    int repeat;
    row_pointer pointer; /* for a row that lies within the element, just its offset */
    byte_run extent;     /* of the member in the element; for a table, the whole entry */
    const struct row_type *target;
    const struct row_type *length_marker; /* a head count or sentinel that is not in the target */
    bool is_link;                         /* EDGE_FIXED, to one element that is traversed */
    bool is_counted; /* a plain pointer to plain values, whose length and room counted_length can
                        read */
    uint64_t reciprocal; /* of such a value's size: 2^32 over that, rounded up */
    bool is_indirect, is_optional;
    int depth; /* among the member's levels, from 0 */
    int64_t lower;
    byte_run buffer;   /* the SLOT_BUFFER in which the row may lie; or no bytes */
    uint64_t tag_mask; /* of an EDGE_CASE */
    ferry_length_rule rule;
    /* Of a FERRY_ROOM. Plain values travel with their room, so the type is then `target` itself. */
    ferry_length_rule room_rule;
    const struct row_type *room_type;
    const struct row_type *holder; /* the struct whose line this is */
    const char *member;            /* NULL below the member's first level, and for a case */
    ferry_chooser *chooser;
    bool is_constant;                 /* of the plain values that the chooser gives */
    _Atomic(struct choice *) choices; /* the targets that it has given so far */
} edge;

/* One pointer of an edge that `is_link`, with just what the traversal's inner loop reads. */
typedef struct link_rule {
    int64_t offset;
    const struct row_type *target; /* NULL ends a list */
    uint64_t unusual_bits;         /* that no aligned host address has */
} link_rule;

typedef struct row_type {
    int64_t size, alignment;
    int number;
    int kin; /* the first type whose rows could stand in for these, as `u_new`'s can for `u`'s */
    bool is_traversed; /* it has edges or slots. The traversal never reads any other row */
    bool needs_holder; /* a table whose rows' lengths depend on the struct that led to it */
    bool has_only_links, has_buffers, has_fixed_slots;
    bool is_case;
    bool has_structure; /* it holds something that a download must compare with the host's */
    bool is_local; /* an element alone says which rows it leads to, and those depend on no other */
    int64_t tag_offset;              /* of a case */
    const struct row_type *room_for; /* it is no data, but a place for elements of that type */
    int edge_count, slot_count, value_count, owner_count;
    owner *owners;
    edge *edges;
    link_rule *links;
    slot *slots;
    byte_run *values;         /* what lies outside all slots but the constant ones */
    int64_t last_read_offset; /* of the bytes that edges read, for prefetching */
    /* In a row that is not traversed, kernels must not change `marker` of the last element, which
     * is a sentinel or head count; or with `is_constant`, anything. */
    slot marker;
    bool is_constant;
    /* For unlisted.h: a score for each word, or NULL if it cannot hold a pointer; and how many
     * words are not sure to be numbers. These alone change once the type is made. */
    _Atomic signed char *votes;
    _Atomic int64_t open_words;
    /* The offsets of the pointers that the compiler knows of, and that have no line. */
    int64_t *unlisted, unlisted_count;

    ferry_struct *described; /* the struct that it is, if any */
    const char *struct_name, *member, *type_name;
    const char *file; /* as in ferry_lines */
    int file_line;
    description *source; /* until its lines are compiled */
} row_type;

/* The length or the room of the row of an edge that `is_counted`, or -1 if it takes a closer look.
 */
FOLDED int64_t counted_length(const edge *way, const ferry_length_rule *rule, const char *element,
                              uint64_t row) {
    if (rule->kind == FERRY_LENGTH_FIXED) return rule->count;
    const char *at = element + rule->offset_bytes;
    if (rule->kind == FERRY_LENGTH_END_POINTER) {
        /* Quicker than a division, and exact for whole elements of under 4 GiB in all. */
        const uint64_t bytes = LOAD_AS(uint64_t, at) - row, count = bytes * way->reciprocal >> 32;
        return count * (uint64_t)way->target->size == bytes ? (int64_t)count : -1;
    }
    const int64_t count =
        rule->type == FERRY_INT32 ? LOAD_AS(int32_t, at) : load_integer(at, rule->type);
    return (uint64_t)count > INT32_MAX ? -1 : count + rule->plus;
}

typedef struct schema {
    row_type *pages[TYPE_PAGES]; /* types never move, as choosers add to them during a traversal */
    int count;
    const row_type *root;
    const row_type *far_counts[4]; /* of 1, 2, 4 and 8 bytes: what a FERRY_COUNT_IN reads */
    int64_t overhang; /* how far outside its row a lower bound or a head can put a pointer */
    /* These take in a chooser's types when the traversal that added them ends. */
    bool needs_ancestors; /* so that a traversal must keep its paths */
    bool has_callbacks;   /* choosers, or length callbacks */
    bool has_unions;      /* cases, or choosers */
    bool has_far_lengths; /* a length may depend on any struct */
    bool has_struct_rooms, has_owners;
    bool has_loose_pointers; /* that may point one past an object, and belong to no row there */
    pthread_mutex_t lock;
    saved_error failure; /* which left a type half made */
} schema;

/* Type 0 is that of an empty row. Close the schema whatever the status. */
ferry_status schema_open(schema *self, ferry_struct *root);
void schema_close(schema *self);
int64_t schema_bytes(const schema *self);

static inline row_type *schema_type(const schema *self, int number) {
    return &self->pages[(unsigned)number / TYPES_PER_PAGE][(unsigned)number % TYPES_PER_PAGE];
}

/* Whether the type was made from the same FERRY_STRUCT, by this file's function or another's. */
bool type_is_from(const row_type *self, const ferry_lines *lines);

/* A described struct among the first `count` types, with the same names and size. */
ferry_status schema_find(const row_type **found, const schema *self, int count,
                         ferry_struct *described);

/* The edge that stands for an EDGE_CHOSEN with this target. Any thread may ask. */
ferry_status schema_choose(schema *self, const edge **chosen, const edge *via, ferry_target target);

/* Gives the target of one of an edge's `choices`, and moves on to the next. NULL after the last. */
const row_type *choice_take(const struct choice **list);

/* ---- Adding types, in compile.c. After a failure the schema may hold one that is half made. ----
 */

/* A type with no edges or slots yet. */
ferry_status schema_add_type(schema *self, row_type **made, const char *struct_name,
                             ferry_element element);

/* The plain elements that a member leads to. */
ferry_status schema_add_plain(schema *self, row_type **made, const edge *member,
                              const char *struct_name, ferry_element element);

/* Works out, in complete.c, what follows from the lines of the types from `first` on. */
ferry_status schema_complete(schema *self, int first);

/* Sets the schema's flags. No traversal may be under way. */
void schema_summarise(schema *self);

/* A described struct and all that it leads to, unless the schema has it already. */
ferry_status schema_add_struct(schema *self, const row_type **found, ferry_struct *described);

#endif

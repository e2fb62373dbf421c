/* Descriptions, compiled for the walk. Everything that a graph holds is a row of some kind: of a
 * described struct, of one member's plain elements, or of one member's inner pointers. Embedded
 * structs and the cases of a union are rows too, which overlap the struct that holds them. */
#ifndef GRAPH_SCHEMA_H
#define GRAPH_SCHEMA_H

#include "base/error.h"

#include <ferry/deep.h>

enum { POINTER_BYTES = sizeof(void *), KINDS_PER_PAGE = 32, KIND_PAGES = 256 };

typedef enum slot_role {
    SLOT_POINTERS, /* one or several */
    SLOT_INTERIOR,
    SLOT_END,
    SLOT_HOST_ONLY,
    SLOT_CONSTANT /* a value that the structure depends on */
} slot_role;

/* Bytes of an element that are not ordinary values. */
typedef struct slot {
    slot_role role;
    int64_t offset, bytes;
    int64_t begin_offset; /* of the pointer that a SLOT_END belongs to */
    const char *name;     /* NULL if the slot is the element itself */
} slot;

typedef struct byte_run {
    int64_t offset, bytes;
} byte_run;

typedef enum hop_way {
    HOP_FIXED, /* `repeat` pointers, each to rule.count elements */
    HOP_RULE,
    HOP_INTERIOR,
    HOP_CHOSEN,
    HOP_CASE /* to the element itself, if the tag that `rule` reads is rule.count */
} hop_way;

/* A way from an element to a row. */
typedef struct hop {
    hop_way way;
    int repeat;
    int64_t offset;
    const struct kind *target;
    const struct kind *marker; /* a head count or sentinel that is no part of the target */
    bool is_link;              /* HOP_FIXED, to one element that is walked */
    bool indirect, optional, constant, reads_sibling;
    int depth; /* among the member's levels */
    ferry_length_rule rule;
    ferry_struct *owner;
    const char *name; /* NULL below the member's first level, and for a case */
    const char *rule_member;
    ferry_chooser *chooser;
    _Atomic(struct choice *) choices; /* the targets that the chooser has given */
} hop;

/* One pointer of a hop that `is_link`, in the form that the walk's inner loop reads. */
typedef struct link_rule {
    int64_t offset;
    const struct kind *target; /* NULL ends a list */
    uint64_t unusual_bits;     /* that no aligned host address has */
} link_rule;

typedef struct kind {
    int64_t size, alignment;
    int number;
    bool is_walked;    /* it has hops or slots. The walk never reads a row that has neither */
    bool needs_holder; /* its lengths depend on the struct by which it was reached */
    bool is_opaque;
    int hop_count, slot_count;
    hop *hops;
    link_rule *links;
    bool has_only_links;
    slot *slots;
    byte_run *values; /* what lies outside all slots but the constant ones */
    int value_count;
    int64_t last_read_offset; /* of the bytes that hops read, for prefetching */
    /* In a row that is not walked: constant bytes of the last element, or all of the row. */
    slot guard;
    bool is_constant;

    ferry_struct *type;  /* that it is, */
    ferry_struct *owner; /* or whose member at `member_offset` leads to these plain elements */
    int64_t member_offset;
    const char *name, *member; /* of that struct and that member */
    const char *type_name;     /* of its FERRY_STRUCT */
} kind;

typedef struct schema {
    kind *pages[KIND_PAGES]; /* kinds never move, as choosers add to them during a walk */
    int count;
    const kind *root;
    bool has_choosers; /* if the root leads to any */
    pthread_mutex_t lock;
    saved_error failure; /* which left a kind half made */
} schema;

/* Kind 0 is that of an empty row. Close the schema whatever the status. */
ferry_status schema_open(schema *self, ferry_struct *root);
void schema_close(schema *self);
int64_t schema_bytes(const schema *self);

static inline const kind *schema_kind(const schema *self, unsigned number) {
    return &self->pages[number / KINDS_PER_PAGE][number % KINDS_PER_PAGE];
}

/* A described struct among the first `count` kinds. Each file that includes a FERRY_STRUCT has its
 * own function for it, so their names count too. */
ferry_status schema_find(const kind **found, const schema *self, int count, ferry_struct *type);

/* The hop that stands for a HOP_CHOSEN with this target. Any thread may ask. */
ferry_status schema_choose(schema *self, const hop **chosen, const hop *via, ferry_target target);

/* Kernels could change something in it that a download must not ignore. */
bool kind_is_guarded(const kind *self);

#endif

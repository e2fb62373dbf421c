/* The axes of an array, or of a line of a struct, with their defaults filled in and everything
 * checked that needs no data. */
#ifndef DESCRIBE_FORM_H
#define DESCRIBE_FORM_H

#include "describe/length.h"

typedef struct form_axis {
    ferry_length_rule rule;
    int64_t step_bytes;   /* 0 if unused: the next axis is empty, or its offsets place its rows */
    int64_t start_bytes;  /* from a row's address to the first entry that moves */
    int64_t offset_bytes; /* within an entry */
    int64_t lower, skip;
    bool indirect;
    /* The step differs between blocks: it is in `steps`, or else follows from the axis below. */
    bool varies;
    const int64_t *steps;
    const void *(*follow)(const void *entry, void *user);
} form_axis;

typedef struct form {
    const char *root;
    ferry_element element;
    int rank;
    bool has_blocks; /* see ferry_blocks */
    form_axis axes[FERRY_MAX_RANK];
} form;

ferry_status form_from_host(form *checked, const ferry_host *host);

/* The stars that the program's own subscripts go through; 1 if no axis is indirect. */
int form_depth(const form *checked);

/* The rows of the last axis are C strings with their NULs. */
bool form_is_text(const form *checked);

/* An offsets array places this axis's rows, and not only measures them. */
static inline bool form_is_placed_by_offsets(const form *checked, int axis) {
    return checked->axes[axis].rule.kind == FERRY_LENGTH_OFFSETS &&
           !(axis && checked->axes[axis - 1].indirect);
}

#endif
